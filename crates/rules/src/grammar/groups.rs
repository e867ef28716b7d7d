//! Makes the bans of one clause, from its groups of verbs and things.

use super::Ban;
use super::clause::{Clause, is_thing};
use super::command::CommandBan;
use super::path::{Act, PathBan};
use super::tokens::Token;
use super::vocabulary::{LOCK_FILES, MERGE, PUSH, Role, Verb};
use crate::check::template::{self, ANY_PROGRAM};

const COMMIT: &str = "git commit";
const MAX_ACTION_WORDS: usize = 3;

/// A group holds some verbs with the things that they are about.
#[derive(Default)]
struct VerbGroup<'c> {
    verbs: Vec<Verb>,
    things: Vec<Thing<'c>>,
}

struct Thing<'c> {
    token: &'c Token,
    /// "In" or "on" leads to it.
    is_place: bool,
    /// "Files" follows it, as in ".sql files".
    is_kind: bool,
}

pub fn bans(clause: &Clause, sentence: &[Clause]) -> Vec<Ban> {
    // "Read-only" describes a command, and "(no commits)" describes a job.
    let has_tool = clause.has(Role::Program) || clause.has(Role::Flag);
    let describes_tool = has_tool && clause.has(Role::BannedVerb(Verb::Touch));
    if describes_tool
        || (clause.has_any(&["no"]) && clause.has_any(&["commits"]) && !clause.has_thing())
    {
        return Vec::new();
    }
    let mut tokens = &clause.tokens[..];
    let not = tokens.iter().position(|token| token.role == Role::Not).unwrap_or(0);
    let has_program = |tokens: &[Token]| tokens.iter().any(|token| token.role == Role::Program);
    if has_program(&tokens[..not]) && has_program(&tokens[not..]) {
        tokens = &tokens[not..];
    } else if has_program(&tokens[..not]) && tokens[not].is("不能") && !clause.has(Role::Flag) {
        // "npm 不能用" reports a fault.
        return Vec::new();
    }
    // What a tool is replaced for does not narrow the rule: "use rg, not grep, for searching".
    let offers_another = sentence.iter().any(|other| !other.is_ban() && other.has(Role::Program));
    let purpose =
        tokens.iter().position(|token| token.is("for") || token.is("to") || token.is("来"));
    let is_for_purpose = |end: &usize| {
        let is_about_way =
            offers_another || tokens[..*end].iter().any(|token| token.role == Role::Flag);
        is_about_way
            && has_program_or_flag(&tokens[..*end])
            && !tokens[*end..].iter().any(|token| is_thing(token.role))
    };
    tokens = &tokens[..purpose.filter(is_for_purpose).unwrap_or(tokens.len())];
    tokens = only_the_command(tokens).unwrap_or(tokens);
    let is_stale = |token: &Token| {
        matches!(token.role, Role::Unknown | Role::Condition | Role::Fine | Role::Except)
    };
    if tokens.iter().any(is_stale) {
        return Vec::new();
    }
    let spares_new = sentence.iter().any(|clause| clause.has(Role::Age));
    let groups = groups(tokens);
    groups.iter().flat_map(|group| group.bans(clause, spares_new)).collect()
}

/// Drops words that only describe the command, as in "don't close issues with gh issue close".
fn only_the_command(tokens: &[Token]) -> Option<&[Token]> {
    let with = tokens.iter().position(|token| token.is("with") || token.is("using"))?;
    let (action, command) = tokens.split_at(with);
    let is_particular = |token: &Token| match token.role {
        Role::Program => token.text.contains(' '),
        role => role == Role::Flag && token.text.starts_with("--"),
    };
    let is_prose = |token: &Token| {
        matches!(
            token.role,
            Role::Unknown | Role::Filler | Role::BranchWord | Role::Verb(Verb::Run | Verb::Delete)
        )
    };
    let (not, words) = action.split_first()?;
    let only_describes =
        not.role == Role::Not && words.len() <= MAX_ACTION_WORDS && words.iter().all(is_prose);
    (only_describes && command.get(1).is_some_and(is_particular)).then_some(command)
}

fn has_program_or_flag(tokens: &[Token]) -> bool {
    tokens.iter().any(|token| matches!(token.role, Role::Program | Role::Flag))
}

fn groups(tokens: &[Token]) -> Vec<VerbGroup<'_>> {
    let mut groups = Vec::new();
    let mut group = VerbGroup::default();
    let mut is_place = false;
    let mut is_joined = false;
    for (index, token) in tokens.iter().enumerate() {
        match token.role {
            Role::Verb(verb) | Role::BannedVerb(verb) => {
                if is_joined && !group.verbs.is_empty() && !group.things.is_empty() {
                    groups.push(std::mem::take(&mut group));
                }
                group.verbs.push(verb);
                is_place = false;
                is_joined = false;
            }
            Role::In => is_place = true,
            Role::Or | Role::And => is_joined = true,
            role if is_thing(role) => {
                let is_kind = tokens.get(index + 1).is_some_and(|next| next.role == Role::Files);
                let is_place = is_place && !(is_joined && role == Role::Program);
                group.things.push(Thing { token, is_place, is_kind });
                is_joined = false;
            }
            _ => {}
        }
    }
    groups.push(group);
    groups
}

impl VerbGroup<'_> {
    fn texts(&self, role: Role) -> Vec<&str> {
        let things = self.things.iter().filter(|thing| thing.token.role == role);
        things.map(|thing| &*thing.token.text).collect()
    }

    fn bans(&self, clause: &Clause, spares_new: bool) -> Vec<Ban> {
        let acts = self.acts(clause);
        let programs = self.texts(Role::Program);
        let is_pushed = self.verbs.contains(&Verb::Named(PUSH));
        let is_branch = |path: &&str| is_pushed && path.contains('/') && !path.ends_with('/');
        let paths = self.texts(Role::Path);
        if !paths.is_empty() && programs.is_empty() && !paths.iter().all(is_branch) {
            // "Don't touch a.rs on main" and "don't commit -a" are narrower than a path.
            let is_narrower =
                !self.texts(Role::Flag).is_empty() || !self.texts(Role::Branch).is_empty();
            if acts.is_empty() || is_narrower {
                return Vec::new();
            }
            let ban = |pattern| Ban::Path(PathBan::new(acts.clone(), pattern, spares_new));
            return self.patterns().into_iter().map(ban).collect();
        }
        if self.verbs.iter().any(|verb| matches!(verb, Verb::Edit | Verb::Delete))
            && (programs.is_empty() || !clause.has_any(&["with", "用"]))
            && !self.verbs.contains(&Verb::Commit)
            && !is_pushed
        {
            return Vec::new();
        }
        self.commands(clause)
    }

    fn acts(&self, clause: &Clause) -> Vec<Act> {
        let is_by_hand = clause.has(Role::ByHand);
        let does = |act: &Act| {
            self.verbs.iter().any(|verb| match verb {
                Verb::Edit => *act == Act::Edit,
                // What is generated is often cleared before it is made again.
                Verb::Touch => *act == Act::Edit || (*act == Act::Delete && !is_by_hand),
                Verb::Delete => *act == Act::Delete,
                Verb::Commit | Verb::Named(PUSH) => *act == Act::Commit,
                _ => false,
            })
        };
        let mut acts: Vec<Act> =
            [Act::Edit, Act::Delete, Act::Commit].into_iter().filter(does).collect();
        // In "don't commit changes to a.rs", "changes" is no verb.
        if self.verbs.first() == Some(&Verb::Commit) && !clause.has(Role::Or) {
            acts.retain(|act| *act != Act::Edit);
        }
        acts
    }

    /// "The .sql files in db/" is one pattern.
    fn patterns(&self) -> Vec<String> {
        let paths = || self.things.iter().filter(|thing| thing.token.role == Role::Path);
        let pattern = |thing: &Thing<'_>| match &*thing.token.text {
            name if name.to_lowercase().starts_with("lockfile") => {
                LOCK_FILES.iter().map(|name| (*name).to_owned()).collect()
            }
            ".env" if thing.is_kind => vec![".env".to_owned(), ".env.*".to_owned()],
            ending if thing.is_kind && ending.starts_with('.') && !ending.contains('/') => {
                vec![format!("*{ending}")]
            }
            path => vec![path.to_owned()],
        };
        let is_folder = |thing: &&Thing<'_>| thing.is_place || thing.token.text.ends_with('/');
        let (folders, files): (Vec<_>, Vec<_>) = paths().partition(is_folder);
        match (&folders[..], &files[..]) {
            ([folder], [file]) if folder.is_place || file.is_kind => {
                let folder = folder.token.text.trim_end_matches('/');
                pattern(file).iter().map(|name| format!("{folder}/**/{name}")).collect()
            }
            _ => paths().flat_map(pattern).collect(),
        }
    }

    fn commands(&self, clause: &Clause) -> Vec<Ban> {
        let programs = self.texts(Role::Program);
        let flags = self.texts(Role::Flag);
        let named = self.verbs.iter().filter_map(|verb| match verb {
            Verb::Commit => Some(COMMIT),
            Verb::Named(command) => Some(*command),
            _ => None,
        });
        let named: Vec<&str> = named.collect();
        // "Don't commit with git" and "don't push to docker" name one action twice.
        let is_listed = clause.has(Role::Or) || clause.has(Role::And);
        let mut commands = if programs.is_empty() || is_listed {
            [named, programs].concat()
        } else if named.is_empty() || programs.iter().all(|program| program.contains(' ')) {
            programs
        } else if programs == ["git"] {
            named
        } else {
            return Vec::new();
        };
        // In "don't push commits to main", "commits" is no verb.
        if commands.len() > 1 && !is_listed {
            commands.truncate(1);
        }
        if commands.is_empty() && !flags.is_empty() {
            commands.push(ANY_PROGRAM);
        }
        let flags = if flags.is_empty() { vec![""] } else { flags };
        let names = |command: &&str| {
            flags.iter().map(|flag| format!("{command} {flag}")).collect::<Vec<_>>()
        };
        commands.iter().flat_map(names).filter_map(|words| self.command(&words, clause)).collect()
    }

    fn command(&self, words: &str, clause: &Clause) -> Option<Ban> {
        let banned = template::parse(words)?;
        if let [_, path] = &banned.arguments[..]
            && banned.is_git("add")
            && path != "."
            && !path.starts_with('-')
        {
            return Some(Ban::Path(PathBan::new(vec![Act::Commit], path.clone(), false)));
        }
        let mut ban = CommandBan::new(banned);
        let is_of_branches = [PUSH, COMMIT, MERGE, "git rebase", "git reset"]
            .iter()
            .any(|command| words.starts_with(command));
        for Thing { token, .. } in &self.things {
            match token.role {
                Role::Branch | Role::Stage | Role::Path if is_of_branches => {
                    ban.add_branch(&token.text);
                }
                Role::Stage | Role::Path => ban.add_place(&token.text),
                Role::Branch => return None,
                _ => {}
            }
        }
        // A bare "don't merge" is mostly about a pull request, and "the branch" could be any.
        let is_vague = words.trim() == MERGE && clause.texts(Role::Program).next().is_none();
        let lacks_branch = (is_vague || clause.has(Role::BranchWord)) && ban.branches.is_empty();
        let has_object =
            clause.has(Role::Files) || clause.has(Role::Folder) || clause.has(Role::Age);
        let is_bare_action = [COMMIT, PUSH].contains(&words.trim()) && self.things.is_empty();
        let is_about_any = clause.has_any(&["any", "任何"]);
        let is_narrower = (lacks_branch && !is_about_any && !words.starts_with("git branch"))
            || (is_bare_action && has_object);
        (!is_narrower).then_some(Ban::Command(ban))
    }
}

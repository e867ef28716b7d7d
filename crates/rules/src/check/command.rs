//! A `CommandCheck` bans a command, subcommand or flag, everywhere or on some branches.

use handoff_shell::program::{PACKAGE_MANAGERS, Program};
use handoff_shell::run::Run;
use serde::{Deserialize, Serialize};

use super::attempt::Attempt;
use super::path::matches_glob;
use super::pattern::{self, ANY_PROGRAM};

/// With one of these, a command does nothing.
const HARMLESS_FLAGS: [&str; 5] = ["--help", "--version", "--dry-run", "--dryrun", "--abort"];
/// After a banned subcommand, one of these only looks: `git stash list`.
const HARMLESS_WORDS: [&str; 6] = ["list", "ls", "show", "status", "help", "view"];
/// A flag among their arguments is text.
#[rustfmt::skip]
const TAKE_TEXT: [&str; 10] =
    ["echo", "printf", "grep", "egrep", "rg", "ag", "man", "sed", "awk", "handoff"];
/// In a pipe they do a job that their replacements are not meant for.
const FILTERS: [&str; 5] = ["grep", "sed", "awk", "cat", "head"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandCheck {
    pub(super) banned: Program,
    /// If there are any, the ban holds only for these branches.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub branches: Vec<String>,
    /// If there are any, the command or its folder must name one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub places: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    allowed: Vec<Program>,
    /// The command may be run on a part, as after "run only the test that you changed".
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) spares_parts: bool,
}

impl CommandCheck {
    /// `git push origin main` is taken for any push to that branch.
    pub(super) fn new(mut banned: Program) -> Self {
        let mut branches = Vec::new();
        if banned.is_git("push") && banned.operands().count() == 3 {
            branches.extend(banned.operands().last().map(str::to_owned));
            banned.arguments.retain(|word| word.starts_with('-') || word == "push");
        }
        let is_launcher = ["npx", "bunx"].contains(&banned.name()) && banned.operands().count() > 1;
        if is_launcher {
            banned.written = banned.arguments.remove(0);
        }
        Self { banned, branches, places: Vec::new(), allowed: Vec::new(), spares_parts: false }
    }

    pub fn banned(&self) -> String {
        pattern::show(&self.banned)
    }

    /// Returns the allowed commands that could be mistaken for the banned one.
    pub fn allowed(&self) -> impl Iterator<Item = String> {
        let name = self.banned.name();
        let is_similar = move |allowed: &&Program| {
            allowed.written == ANY_PROGRAM
                || allowed.name().starts_with(name)
                || allowed.operands().any(|word| word == name)
        };
        self.allowed.iter().filter(is_similar).map(pattern::show)
    }

    pub(super) fn add_branch(&mut self, name: &str) {
        match name {
            "主分支" | "主干" => {
                self.branches.extend(["main".to_owned(), "master".to_owned()])
            }
            _ => self.branches.push(name.trim_start_matches("origin/").to_owned()),
        }
    }

    pub(super) fn add_place(&mut self, name: &str) {
        let is_production = !name.is_ascii() || name.eq_ignore_ascii_case("production");
        self.places
            .push(if is_production { "prod" } else { name.trim_end_matches('/') }.to_owned());
    }

    pub(super) fn is_everywhere(&self) -> bool {
        self.branches.is_empty() && self.places.is_empty()
    }

    /// Adds an exception, unless it would cancel the whole ban, as "use git" would. A form of the
    /// banned command counts only if it is offered, and not just mentioned.
    pub(super) fn allow(&mut self, command: Program, is_offered: bool) {
        let is_form = self.banned.name() == command.name();
        let is_wider = pattern::matches_exactly(&command, &self.banned);
        if !is_wider && (is_offered || !is_form) && !self.allowed.contains(&command) {
            self.allowed.push(command);
        }
    }

    pub(super) fn allow_flag(&mut self, flag: &str) {
        if let Some(command) = pattern::parse(&format!("{ANY_PROGRAM} {flag}")) {
            self.allow(command, true);
        }
    }

    pub(super) fn breach_in(&self, attempt: &Attempt<'_>) -> Option<String> {
        attempt.runs.iter().find_map(|run| {
            let index = (0..run.programs.len()).find(|index| self.bans(run, *index))?;
            let is_allowed = |call: &Program| {
                self.allowed.iter().any(|allowed| pattern::matches_exactly(allowed, call))
            };
            let call = &run.programs[index];
            let holds = !run.programs[..=index].iter().any(is_allowed)
                && self.is_in_place(run, attempt)
                && self.is_on_branch(call, run);
            holds.then(|| call.to_string())
        })
    }

    fn bans(&self, run: &Run, index: usize) -> bool {
        let call = &run.programs[index];
        if !pattern::matches(&self.banned, call) || self.is_harmless(call, run) {
            return false;
        }
        // A flag that is banned for any program counts for a launcher only if it is the launcher's
        // own.
        if self.banned.written == ANY_PROGRAM
            && let Some(next) = run.programs.get(index + 1)
        {
            let own_len = call.arguments.iter().position(|word| *word == next.written);
            let mut launcher = call.clone();
            launcher.arguments.truncate(own_len.unwrap_or(0));
            return pattern::matches(&self.banned, &launcher);
        }
        true
    }

    /// Returns whether a call that matches the ban still does not do what the ban is about.
    fn is_harmless(&self, call: &Program, run: &Run) -> bool {
        let name = call.name();
        let takes_text = TAKE_TEXT.contains(&name) || call.is_git("log") || call.is_git("grep");
        let adds_flag = |flag: &str| call.has_flag(flag) && !self.banned.has_flag(flag);
        let is_dry_run =
            ["push", "clean", "add"].iter().any(|verb| call.is_git(verb)) && adds_flag("-n");
        let banned_words = self.banned.operands().count();
        let next_word = call.operands().nth(banned_words);
        let has_subcommands = banned_words > 0 || PACKAGE_MANAGERS.contains(&name);
        let is_read_only =
            has_subcommands && next_word.is_some_and(|word| HARMLESS_WORDS.contains(&word));
        let asks_version = call.arguments == ["-v"];
        let is_filter = run.is_filter && FILTERS.contains(&name);
        (self.banned.written == ANY_PROGRAM && takes_text)
            || (self.banned.arguments.is_empty() && (asks_version || is_filter))
            || (self.spares_parts && next_word.is_some())
            || HARMLESS_FLAGS.into_iter().any(adds_flag)
            || is_dry_run
            || is_read_only
    }

    fn is_in_place(&self, run: &Run, attempt: &Attempt<'_>) -> bool {
        let names = |place: &String| {
            let folder = attempt.respelled(&run.folder);
            let mut inner = attempt.roots().iter().filter_map(|root| folder.strip_prefix(root));
            let names_place = |text: &str| {
                text.match_indices(place).any(|(start, _)| {
                    let rest = text[start + place.len()..].trim_start_matches("uction");
                    !text[..start].ends_with(char::is_alphanumeric)
                        && !rest.starts_with(char::is_alphabetic)
                })
            };
            names_place(&run.text) || inner.next().is_some_and(names_place)
        };
        self.places.is_empty() || self.places.iter().any(names)
    }

    fn is_on_branch(&self, call: &Program, run: &Run) -> bool {
        if self.branches.is_empty() {
            return true;
        }
        let is_banned = |name: &str| self.branches.iter().any(|branch| matches_glob(branch, name));
        let is_on_banned_branch = || run.branch().is_some_and(|name| is_banned(&name));
        if !call.is_git("push") {
            // Bringing a branch up to date with its own remote copy is not merging into it.
            let is_own_copy =
                |word: &str| word.split_once('/').is_some_and(|(_, name)| is_banned(name));
            let is_update = call.is_git("merge") && call.operands().any(is_own_copy);
            return !is_update && is_on_banned_branch();
        }
        let mut sent = call.operands().skip(2).peekable();
        if sent.peek().is_none() {
            return call.has_flag("--all") || (!call.has_flag("--tags") && is_on_banned_branch());
        }
        sent.any(|refspec| match refspec.rsplit([':', '+']).next().unwrap_or_default() {
            "HEAD" => is_on_banned_branch(),
            name => is_banned(name.trim_start_matches("refs/heads/")),
        })
    }
}

//! Tells whether the user's later words ask for what a ban names, or allow it.

use handoff_base::text;
use handoff_base::text::lexicon::folding;
use handoff_base::text::phrase;

use super::Ban;
use super::clause::{self, Clause};
use super::command::CommandBan;
use super::path::PathBan;
use super::vocabulary::{Role, Verb};

const MAX_MESSAGE_UNITS: usize = 20_000;
/// A clause with one of these complains, asks why, or leaves the action to the user.
const NO_REQUESTS: &[&str] = &[
    "^why|what|who|how|did|have_you|i_will|ill|let_me|im|i_am|i_already|i_just",
    "you pushed|committed|edited|changed|touched|ran|used|deleted",
    "为什么|为啥|怎么又|你又|我来|我自己",
];
const READING: &str = "look|read|see|check|explain|review|show|看|读|查|解释|参考";
const CHANGING: &str = "add|fix|create|make|new|generate|refactor|put|bump|correct|adjust|clean|replace|\
    implement|improve|set|do|apply|revert|drop|document|加|修|建|补|生成|更新|重构|调整|整理";
/// A lift may have these beside the vocabulary's words, and still say nothing else.
const LIFTING: &str = "now|actually|instead|go|ahead|switch|back|lets|fair|game|open|its|totally|too|\
    现|在|还|换|回|已";
/// People also call these folders and branches by other names.
const OTHER_NAMES: [(&str, &[&str]); 5] = [
    ("migrations", &["迁移"]),
    ("docs", &["documentation", "文档"]),
    ("tests", &["测试"]),
    ("main", &["主分支", "主干"]),
    ("master", &["主分支", "主干"]),
];
/// "Install lodash" does not ask for npm, while "deploy it" asks for `make deploy`.
const COMMON_SUBCOMMANDS: [&str; 4] = ["install", "add", "test", "build"];

/// This is one clause of the user's message, prepared for matching.
struct UserClause {
    clause: Clause,
    /// The words are in lower case, with spaces between them.
    words: String,
    normalized: String,
}

impl Ban {
    /// Returns whether `message` asks for what the ban names. `breach` is what broke the ban.
    pub fn is_asked_for_in(&self, message: &str, breach: &str) -> bool {
        let clauses = UserClause::all_of(message);
        let mut requests = clauses.iter().filter(|clause| clause.is_request());
        match self {
            Self::Command(ban) => {
                requests.any(|request| request.names_action(ban) && request.names_place(ban))
            }
            Self::Path(ban) => {
                requests.clone().any(UserClause::changes)
                    && requests.any(|request| request.names_path(ban, breach))
            }
        }
    }

    /// Returns whether a rule says to do anything. One that only bans can replace no ban.
    pub(crate) fn may_be_replaced_by(rule: &str) -> bool {
        UserClause::all_of(rule)
            .iter()
            .any(|clause| UserClause::all_of(&clause.words).iter().any(UserClause::is_request))
    }

    /// Returns whether a later rule says to do just what the ban names: "actually, use npm".
    pub fn is_replaced_by(&self, rule: &str) -> bool {
        UserClause::all_of(rule)
            .iter()
            .filter(|clause| clause.is_plain() || clause.uses_a_tool())
            .any(|clause| self.is_asked_for_in(&clause.words, ""))
    }

    /// Returns whether a retraction names what the ban names: "forget what I said about npm".
    pub(crate) fn is_named_in(&self, words: &str) -> bool {
        UserClause::all_of(words).iter().any(|clause| match self {
            Self::Command(ban) => {
                let is_named = clause.names_action(ban) || !ban.branches.is_empty();
                clause.allows(ban) || (is_named && clause.names_place(ban))
            }
            Self::Path(ban) => clause.names_path(ban, ""),
        })
    }

    /// Narrows the ban by words that allow something, and returns whether any of it is left.
    pub fn narrow_by_permission(&mut self, permission: &str) -> bool {
        UserClause::all_of(permission).iter().all(|user_clause| match self {
            Self::Command(ban) => !user_clause.allows(ban),
            Self::Path(ban) => {
                let is_about_changes = user_clause.changes() || user_clause.is_plain();
                if !is_about_changes || !user_clause.names_path(ban, "") {
                    return true;
                }
                let mut paths = user_clause.clause.texts(Role::Path);
                let Some(part) = paths.find(|path| ban.has_within(path)) else { return false };
                ban.allow(part, true);
                true
            }
        })
    }
}

impl UserClause {
    fn all_of(message: &str) -> Vec<Self> {
        let of = |clause: Clause| {
            let words = clause.tokens.iter().fold(String::new(), |words, token| {
                let joins = !token.text.is_ascii() && words.ends_with(text::is_cjk);
                format!("{words}{}{}", if joins { "" } else { " " }, token.text)
            });
            Self { normalized: phrase::normalize(&words), words: folding::fold(&words), clause }
        };
        text::head(message, MAX_MESSAGE_UNITS).lines().flat_map(clause::of).map(of).collect()
    }

    fn is_request(&self) -> bool {
        !self.clause.is_ban() && !phrase::any(NO_REQUESTS, &self.normalized)
    }

    fn is_plain(&self) -> bool {
        let is_lifting = |word: &str| {
            LIFTING.split('|').any(|lifting| lifting == word.replace('\'', "").to_lowercase())
        };
        self.clause.texts(Role::Unknown).all(is_lifting)
    }

    fn uses_a_tool(&self) -> bool {
        [Verb::Use, Verb::Run].iter().any(|verb| self.clause.has(Role::Verb(*verb)))
            && self.clause.has(Role::Program)
    }

    fn changes(&self) -> bool {
        let verbs = [Verb::Edit, Verb::Touch, Verb::Delete, Verb::Commit];
        verbs.iter().any(|verb| self.clause.has(Role::Verb(*verb)))
            || phrase::matches(CHANGING, &self.normalized)
    }

    fn has(&self, name: &str) -> bool {
        let name = folding::fold(name.trim_matches(['-', '*', '/']));
        let others =
            OTHER_NAMES.iter().filter(|(own, _)| *own == name).flat_map(|(_, others)| *others);
        has_word(&self.words, &name) || others.into_iter().any(|other| has_word(&self.words, other))
    }

    /// Also counts an action that needs this one: a pull request needs a push, and a push a commit.
    fn has_action(&self, word: &str) -> bool {
        let named = self.clause.tokens.iter().any(|token| match token.role {
            Role::Verb(Verb::Named(command)) => has_word(command, word.trim_matches(['-', '*'])),
            Role::Verb(Verb::Commit) => word == "commit",
            _ => false,
        });
        let sends = || {
            ["pr", "pull request", "ship", "land", "merge", "合到", "合并"]
                .iter()
                .any(|name| self.has(name))
        };
        named
            || self.has(word)
            || (word == "push" && sends())
            || (word == "commit" && self.has_action("push"))
    }

    fn names_action(&self, ban: &CommandBan) -> bool {
        let banned = &ban.banned;
        let program = banned.name();
        match (banned.flags().next(), banned.operands().last()) {
            (Some(flag), _) => self.has_action(flag) || (flag == "-f" && self.has_action("force")),
            (None, Some(word)) => {
                self.has_action(word)
                    && (program == "git"
                        || self.has(program)
                        || !COMMON_SUBCOMMANDS.contains(&word))
            }
            (None, None) => self.has(program),
        }
    }

    fn names_place(&self, ban: &CommandBan) -> bool {
        let is_named =
            |name: &String| self.has(name) || (name == "prod" && self.clause.has(Role::Stage));
        [&ban.branches, &ban.places]
            .iter()
            .all(|names| names.is_empty() || names.iter().any(is_named))
    }

    /// A permission may leave out the action or the branch: "feel free to push", "main is open
    /// now".
    fn allows(&self, ban: &CommandBan) -> bool {
        let names_another =
            [Role::Branch, Role::BranchWord, Role::Stage].iter().any(|role| self.clause.has(*role))
                || self.words.contains("push to ");
        let is_a_tool = ban.banned.arguments.is_empty();
        let names_action =
            self.names_action(ban) && (!is_a_tool || self.uses_a_tool() || self.is_plain());
        let names_only_branch =
            !ban.branches.is_empty() && self.is_plain() && !self.clause.has_verb();
        if self.names_place(ban) {
            names_action || names_only_branch
        } else {
            names_action && !names_another
        }
    }

    fn names_path(&self, ban: &PathBan, breach: &str) -> bool {
        let last_part = |path: &str| {
            let mut parts = path.rsplit('/').map(|part| part.trim_matches('*'));
            parts.find(|part| !part.is_empty()).unwrap_or_default().to_owned()
        };
        let name = last_part(&ban.pattern);
        // "Add a migration" asks for a file in migrations/, and "update the readme" for README.md.
        let singular = name.strip_suffix('s').unwrap_or_default();
        let stem = name.split('.').next().filter(|stem| stem.contains(char::is_uppercase));
        let names = [&*name, singular, &*last_part(breach), stem.unwrap_or_default()];
        names.iter().any(|name| self.has(name))
            && (self.changes() || !phrase::matches(READING, &self.normalized))
    }
}

fn has_word(text: &str, word: &str) -> bool {
    let is_letter = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    !word.is_empty()
        && text.match_indices(word).any(|(start, _)| {
            (word.starts_with('.') || !text[..start].ends_with(is_letter))
                && !text[start + word.len()..].starts_with(is_letter)
        })
}

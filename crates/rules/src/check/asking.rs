//! Whether the user's later words ask for what a check bans, or allow it.

use handoff_base::text;
use handoff_base::text::lexicon::folding;
use handoff_base::text::phrase;

use super::Check;
use super::clause::{self, Clause};
use super::command::CommandCheck;
use super::path::PathCheck;
use super::vocabulary::{Role, Verb};

const LONGEST_MESSAGE_UNITS: usize = 20_000;
/// A clause with one of these complains, asks why, or leaves the deed to the user.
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
/// What people call a folder or a branch.
const OTHER_NAMES: [(&str, &[&str]); 5] = [
    ("migrations", &["迁移"]),
    ("docs", &["documentation", "文档"]),
    ("tests", &["测试"]),
    ("main", &["主分支", "主干"]),
    ("master", &["主分支", "主干"]),
];
/// "Install lodash" does not ask for npm, while "deploy it" asks for `make deploy`.
const COMMON_SUBCOMMANDS: [&str; 4] = ["install", "add", "test", "build"];

/// One clause of the user's.
struct Said {
    clause: Clause,
    /// In lower case, with a space between its words.
    words: String,
    normal: String,
}

impl Check {
    /// Whether `message` asks for what it bans. `breach` is what broke it.
    pub fn is_asked_for_in(&self, message: &str, breach: &str) -> bool {
        let said = Said::all_of(message);
        let mut requests = said.iter().filter(|it| it.is_request());
        match self {
            Self::Command(check) => {
                requests.any(|it| it.names_deed(check) && it.names_place(check))
            }
            Self::Path(check) => {
                requests.clone().any(Said::changes)
                    && requests.any(|it| it.names_path(check, breach))
            }
        }
    }

    /// Whether a rule says to do anything. One that only bans can replace no ban.
    pub fn may_be_replaced_by(rule: &str) -> bool {
        Said::all_of(rule).iter().any(|it| Said::all_of(&it.words).iter().any(Said::is_request))
    }

    /// Whether a later rule says to do just what it bans: "actually, use npm".
    pub fn is_replaced_by(&self, rule: &str) -> bool {
        let said = Said::all_of(rule);
        said.iter()
            .filter(|it| it.is_plain() || it.uses_a_tool())
            .any(|it| self.is_asked_for_in(&it.words, ""))
    }

    /// Whether words that take something back name what it bans: "forget what I said about npm".
    pub fn is_named_in(&self, words: &str) -> bool {
        Said::all_of(words).iter().any(|said| match self {
            Self::Command(check) => {
                let is_named = said.names_deed(check) || !check.branches.is_empty();
                said.allows(check) || (is_named && said.names_place(check))
            }
            Self::Path(check) => said.names_path(check, ""),
        })
    }

    /// Takes in words that allow something, and returns whether anything is left of it.
    pub fn outlasts(&mut self, permission: &str) -> bool {
        Said::all_of(permission).iter().all(|said| match self {
            Self::Command(check) => !said.allows(check),
            Self::Path(check) => {
                let is_about_changes = said.changes() || said.is_plain();
                if !is_about_changes || !said.names_path(check, "") {
                    return true;
                }
                let mut paths = said.clause.texts(Role::Path).filter(|path| check.has_within(path));
                let part = paths.next().map(str::to_owned);
                part.inspect(|path| check.allow(path, true)).is_some()
            }
        })
    }
}

impl Said {
    fn all_of(message: &str) -> Vec<Self> {
        let of = |clause: Clause| {
            let words = clause.tokens.iter().fold(String::new(), |words, token| {
                let joins = !token.text.is_ascii() && words.ends_with(text::is_cjk);
                format!("{words}{}{}", if joins { "" } else { " " }, token.text)
            });
            Self { normal: phrase::normalize(&words), words: folding::fold(&words), clause }
        };
        text::head(message, LONGEST_MESSAGE_UNITS).lines().flat_map(clause::of).map(of).collect()
    }

    fn is_request(&self) -> bool {
        !self.clause.is_ban() && !phrase::any(NO_REQUESTS, &self.normal)
    }

    fn is_plain(&self) -> bool {
        let is_lifting =
            |word: &str| LIFTING.split('|').any(|it| it == word.replace('\'', "").to_lowercase());
        self.clause.texts(Role::Unknown).all(is_lifting)
    }

    fn uses_a_tool(&self) -> bool {
        [Verb::Use, Verb::Run].iter().any(|verb| self.clause.has(Role::Verb(*verb)))
            && self.clause.has(Role::Program)
    }

    fn changes(&self) -> bool {
        let verbs = [Verb::Edit, Verb::Touch, Verb::Delete, Verb::Commit];
        verbs.iter().any(|verb| self.clause.has(Role::Verb(*verb)))
            || phrase::matches(CHANGING, &self.normal)
    }

    fn has(&self, name: &str) -> bool {
        let name = folding::fold(name.trim_matches(['-', '*', '/']));
        let others =
            OTHER_NAMES.iter().filter(|(own, _)| *own == name).flat_map(|(_, others)| *others);
        has_word(&self.words, &name) || others.into_iter().any(|other| has_word(&self.words, other))
    }

    /// Also if it names a deed that takes it: a pull request takes a push, and a push a commit.
    fn has_deed(&self, word: &str) -> bool {
        let named = self.clause.tokens.iter().any(|token| match token.role {
            Role::Verb(Verb::Named(command)) => has_word(command, word.trim_matches(['-', '*'])),
            Role::Verb(Verb::Commit) => word == "commit",
            _ => false,
        });
        let sends = || {
            ["pr", "pull request", "ship", "land", "merge", "合到", "合并"]
                .iter()
                .any(|it| self.has(it))
        };
        named
            || self.has(word)
            || (word == "push" && sends())
            || (word == "commit" && self.has_deed("push"))
    }

    fn names_deed(&self, check: &CommandCheck) -> bool {
        let (banned, program) = (&check.banned, check.banned.program());
        match (banned.flags().next(), banned.plain().last()) {
            (Some(flag), _) => self.has_deed(flag) || (flag == "-f" && self.has_deed("force")),
            (None, Some(word)) => {
                self.has_deed(word)
                    && (program == "git"
                        || self.has(program)
                        || !COMMON_SUBCOMMANDS.contains(&word))
            }
            (None, None) => self.has(program),
        }
    }

    fn names_place(&self, check: &CommandCheck) -> bool {
        let is_named =
            |name: &String| self.has(name) || (name == "prod" && self.clause.has(Role::Stage));
        [&check.branches, &check.places]
            .iter()
            .all(|names| names.is_empty() || names.iter().any(is_named))
    }

    /// A permission may leave out the deed or the branch: "feel free to push", "main is open now".
    fn allows(&self, check: &CommandCheck) -> bool {
        let names_another =
            [Role::Branch, Role::BranchWord, Role::Stage].iter().any(|it| self.clause.has(*it))
                || self.words.contains("push to ");
        let is_a_tool = check.banned.arguments.is_empty();
        let names_deed =
            self.names_deed(check) && (!is_a_tool || self.uses_a_tool() || self.is_plain());
        let names_only_branch =
            !check.branches.is_empty() && self.is_plain() && !self.clause.has_verb();
        match self.names_place(check) {
            true => names_deed || names_only_branch,
            false => names_deed && !names_another,
        }
    }

    fn names_path(&self, check: &PathCheck, breach: &str) -> bool {
        let last_part = |path: &str| {
            let mut parts = path.rsplit('/').map(|part| part.trim_matches('*'));
            parts.find(|part| !part.is_empty()).unwrap_or_default().to_owned()
        };
        let name = last_part(&check.pattern);
        // "Add a migration" asks for a file in migrations/, and "update the readme" for README.md.
        let singular = name.strip_suffix('s').unwrap_or_default();
        let stem = name.split('.').next().filter(|stem| stem.contains(char::is_uppercase));
        let names = [&*name, singular, &*last_part(breach), stem.unwrap_or_default()]
            .map(|it| self.has(it));
        names.contains(&true) && (self.changes() || !phrase::matches(READING, &self.normal))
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

//! Whether the user's later words ask for what a check bans, or allow it.

use super::Check;
use super::clause::{self, Clause};
use super::command::CommandCheck;
use super::path::PathCheck;
use super::vocabulary::{Role, Verb};
use crate::text::lexicon::folding;
use crate::text::{self, phrase};

const LONGEST_MESSAGE_UNITS: usize = 20_000;
/// A clause that opens so wants a file read, and not changed.
const ONLY_READS: &str = "^look|read|see|check|explain|review|show|why|what|看|读|查|解释|为什么";

impl Check {
    /// Whether a clause of `message` names it, and does not ban it. `breach` is what broke it.
    pub fn is_asked_for_in(&self, message: &str, breach: &str) -> bool {
        self.is_named(message, breach, false)
    }

    /// The same for words that lift a rule, which may leave more unsaid: "feel free to push".
    pub fn is_allowed_by(&self, lift: &str) -> bool {
        self.is_named(lift, "", true)
    }

    fn is_named(&self, message: &str, breach: &str, is_loose: bool) -> bool {
        let lines = text::head(message, LONGEST_MESSAGE_UNITS).lines();
        lines.flat_map(clause::of).filter(|clause| is_loose || !clause.is_ban()).any(|clause| {
            let words: Vec<&str> = clause.tokens.iter().map(|token| &*token.text).collect();
            let words = folding::fold(&words.join(" "));
            match self {
                Self::Command(check) => names_command(check, &clause, &words, is_loose),
                Self::Path(check) => {
                    let only_reads = phrase::matches(ONLY_READS, &phrase::normalize(&words));
                    !only_reads && names_path(check, &words, breach)
                }
            }
        })
    }
}

fn names_command(check: &CommandCheck, clause: &Clause, words: &str, is_loose: bool) -> bool {
    let deeds = clause.tokens.iter().filter_map(|token| match token.role {
        Role::Verb(Verb::Named(command)) => Some(command),
        Role::Verb(Verb::Commit) => Some("commit"),
        _ => None,
    });
    // Opening a pull request takes a commit and a push.
    let implied =
        has_word(words, "pr") || has_word(words, "ship") || words.contains("pull request");
    let deeds = deeds
        .chain((implied || has_word(words, "push")).then_some("commit"))
        .chain(implied.then_some("push"));
    let said = deeds.fold(words.to_owned(), |said, deed| format!("{said} {deed}"));
    let has = |word: &str| has_word(&said, &folding::fold(word.trim_matches(['-', '*', '/'])));
    let banned = &check.banned;
    let names_deed = match (banned.flags().next(), banned.plain().last()) {
        (Some(flag), _) => has(flag) || (flag == "-f" && has("force")),
        (None, Some(subcommand)) if banned.program() == "git" || is_loose => has(subcommand),
        // "Install lodash" does not ask for npm, but "deploy it" asks for `make deploy`.
        (None, Some(subcommand)) => {
            has(subcommand)
                && (has(banned.program())
                    || !["install", "add", "test", "build"].contains(&subcommand))
        }
        (None, None) => has(banned.program()),
    };
    let names_one = |names: &[String]| {
        names.is_empty()
            || names.iter().any(|name| has(name) || (name == "prod" && clause.has(Role::Stage)))
    };
    let names_other =
        [Role::Branch, Role::BranchWord, Role::Stage].iter().any(|it| clause.has(*it))
            || words.contains("push to ");
    let names_where = names_one(&check.branches) && names_one(&check.places);
    let is_said_of_branch = is_loose && !check.branches.is_empty() && names_where;
    is_said_of_branch || (names_deed && (names_where || (is_loose && !names_other)))
}

fn names_path(check: &PathCheck, words: &str, breach: &str) -> bool {
    let last_part = |path: &str| {
        let mut parts = path.rsplit('/').map(|part| part.trim_matches('*'));
        folding::fold(parts.find(|part| !part.is_empty()).unwrap_or_default())
    };
    let name = last_part(&check.pattern);
    let stem = name.split('.').next().unwrap_or_default();
    // "Add a migration" asks for a file in migrations/.
    let singular = name.strip_suffix('s').unwrap_or_default();
    let is_stem_telling =
        stem.chars().any(char::is_alphabetic) && check.pattern.contains(char::is_uppercase);
    [&*name, singular, &*last_part(breach), if is_stem_telling { stem } else { "" }]
        .iter()
        .any(|name| has_word(words, name))
}

fn has_word(text: &str, word: &str) -> bool {
    let is_letter = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    !word.is_empty()
        && text.match_indices(word).any(|(start, _)| {
            let is_ending = word.starts_with('.');
            (is_ending || !text[..start].ends_with(is_letter))
                && !text[start + word.len()..].starts_with(is_letter)
        })
}

//! Reads the bans of a rule from its clauses, and narrows them by the exceptions around it.

use handoff_base::text;

use super::clause::{self, Clause, is_thing};
use super::command::CommandBan;
use super::tokens::{self, Token};
use super::vocabulary::{FORCE_PUSH, RIVALS, Role, Verb};
use super::{Ban, groups};
use crate::check::{MAX_CHECKS, template};

/// A rule is one sentence. Of a longer text, only this much is read.
const MAX_RULE_UNITS: usize = 2_000;
const MAX_MESSAGE_UNITS: usize = 8_000;
/// Before a colon, these words announce a text to be written or printed, which is then no rule.
/// "写" means "write", and "句" means "sentence".
const DICTATION_WORDS: [&str; 9] =
    ["line", "prints", "print", "says", "saying", "comment", "message", "写", "句"];

/// Returns the bans of `rule`. There are none if nothing in it can be checked without doubt.
pub fn read(rule: &str) -> Vec<Ban> {
    read_with_exceptions(rule, &Permissions::default())
}

/// These clauses of a message allow something, and so may make exceptions to its rules.
#[derive(Default)]
pub struct Permissions(Vec<Clause>);

impl Permissions {
    pub fn in_message(message: &str) -> Self {
        let lines = text::head(message, MAX_MESSAGE_UNITS).lines();
        let permits = |clause: &Clause| {
            [Role::Fine, Role::Except, Role::Age, Role::Verb(Verb::Use), Role::Verb(Verb::Run)]
                .iter()
                .any(|role| clause.has(*role))
        };
        Self(lines.flat_map(clause::of).filter(permits).collect())
    }
}

/// Works like `read`, with the exceptions that the rest of the rule's message makes.
pub fn read_with_exceptions(rule: &str, beside: &Permissions) -> Vec<Ban> {
    let clauses = clause::of(text::head(rule, MAX_RULE_UNITS));
    let mut bans = Vec::new();
    for index in 0..clauses.len() {
        if let Some(clause) = unconditional(&clauses, index) {
            bans.extend(if clause.is_ban() {
                groups::bans(&clause, &clauses)
            } else {
                rivals(&clause)
            });
        }
    }
    bans.truncate(MAX_CHECKS);
    for other in clauses.iter().chain(&beside.0).filter(|other| !other.is_ban()) {
        bans.retain_mut(|ban| narrow(ban, other));
    }
    // "Never run bare pytest" bans one form, which is known only if another is offered.
    if clauses
        .iter()
        .any(|clause| clause.is_ban() && clause.has_any(&["bare", "plain", "raw", "裸"]))
    {
        bans.retain(|ban| matches!(ban, Ban::Command(ban) if ban.has_exception()));
    }
    let mut distinct = Vec::new();
    for ban in bans {
        if !distinct.contains(&ban) {
            distinct.push(ban);
        }
    }
    distinct
}

/// Makes a quick test that every message with a checkable rule passes.
pub fn may_have_bans(message: &str) -> bool {
    if message.len() > MAX_RULE_UNITS {
        return true;
    }
    let tokens = tokens::of(message);
    let has = |wanted: fn(Role) -> bool| tokens.iter().any(|token| wanted(token.role));
    has(|role| matches!(role, Role::Not | Role::Banned | Role::BannedVerb(_) | Role::Always))
        && has(|role| is_thing(role) || matches!(role, Role::Verb(Verb::Commit | Verb::Named(_))))
}

/// Returns the clause with what its neighbours add, or `None` if they make it conditional.
fn unconditional(clauses: &[Clause], index: usize) -> Option<Clause> {
    let mut clause = clauses[index].clone();
    if let Some(next) = clauses.get(index + 1).filter(|next| !next.is_ban()) {
        let is_vague = next.has(Role::Except) && !next.has(Role::Path) && !next.has(Role::Program);
        if is_vague || next.opens_with(Role::Condition) || next.opens_with(Role::When) {
            return None;
        }
    }
    let earlier = &clauses[..index];
    // "Add this line: never push" dictates a text.
    let dictates =
        |other: &Clause| other.ends_in_colon && !other.is_ban() && other.has_any(&DICTATION_WORDS);
    // "不能" means "must not" or "cannot", and "不能修改 a.rs，帮我修" reports a fault. The signs of that
    // are "帮我" (help me), the "错" of "报错" (error), and the "示" of "提示" or "显示" (it shows).
    let reports = clause.has_any(&["不能"])
        && clauses.iter().any(|other| other.has_any(&["帮我", "错", "示"]));
    if earlier.iter().any(dictates) || reports {
        return None;
    }
    // "In web/, use pnpm, not npm" and "前端目录用 pnpm，不要用 npm" hold in one place.
    if let [before @ .., recommendation] = earlier
        && !recommendation.is_ban()
        && recommendation.has(Role::Program)
    {
        let place_clause = before.last().filter(|other| other.opens_with(Role::In));
        for neighbour in place_clause.into_iter().chain([recommendation]) {
            if neighbour.has(Role::Folder) && !neighbour.has(Role::Path) {
                return None;
            }
            let places = neighbour
                .tokens
                .iter()
                .filter(|token| token.role == Role::Path && !token.text.contains('.'));
            clause.tokens.extend(places.cloned());
        }
    }
    let Some(previous) = earlier.last().filter(|previous| !previous.is_ban()) else {
        return Some(with_subject(clause, earlier));
    };
    let limits_scope = previous.has(Role::Condition)
        || previous.has(Role::When)
        || previous.opens_with(Role::In)
        || previous.tokens[0].is("for");
    // "For the rest of the session" says how long the rule lasts, and not where it applies.
    let is_duration = previous.has_any(&["rest"]);
    if limits_scope && !is_duration {
        clause.tokens.splice(..0, previous.tokens.clone());
    }
    Some(with_subject(clause, earlier))
}

/// Adds the subject that stands before a ban, as in "vendor/ is generated, don't edit it".
fn with_subject(mut clause: Clause, earlier: &[Clause]) -> Clause {
    let takes_path = clause.tokens.iter().any(|token| {
        matches!(
            token.role,
            Role::Verb(Verb::Edit | Verb::Touch | Verb::Delete) | Role::BannedVerb(_)
        )
    });
    let refers_back =
        clause.is_ban() && !clause.has_thing() && (takes_path || clause.has(Role::Pronoun));
    if !refers_back {
        // The subject also comes first in ".env 里有密钥，不要提交" and "we are on main, don't commit".
        if let Some(previous) = earlier.last()
            && !previous.is_ban()
            && !clause.has_thing()
        {
            let is_subject = |token: &&Token| matches!(token.role, Role::Branch | Role::Path);
            clause.tokens.extend(previous.tokens.iter().filter(is_subject).cloned());
        }
        return clause;
    }
    let subject = earlier.iter().rev().take(2).find(|clause| clause.has_thing());
    match subject.and_then(|subject| subject.tokens.iter().find(|token| is_thing(token.role))) {
        Some(thing) => clause.tokens.push(thing.clone()),
        // "Don't commit that" is about something unknown, and not about every commit.
        None => clause.tokens.clear(),
    }
    clause
}

/// "Always use pnpm" bans installing with the others.
fn rivals(clause: &Clause) -> Vec<Ban> {
    let chosen: Vec<String> = clause.texts(Role::Program).map(str::to_lowercase).collect();
    let is_plain = clause.has(Role::Always)
        && clause.has(Role::Verb(Verb::Use))
        && ![Role::Condition, Role::Path, Role::Fine].iter().any(|role| clause.has(*role));
    if !is_plain {
        return Vec::new();
    }
    let [chosen] = &chosen[..] else { return Vec::new() };
    let groups = RIVALS.iter().filter(|(tools, _)| tools.contains(&&**chosen));
    let others =
        groups.flat_map(|(_, commands)| *commands).filter(|command| !command.starts_with(chosen));
    let patterns = others.filter_map(|command| template::parse(command));
    patterns.map(|banned| Ban::Command(CommandBan::new(banned))).collect()
}

/// Narrows a ban by a clause that bans nothing. Returns false if the ban must be dropped,
/// because the clause may allow more than can be told.
fn narrow(ban: &mut Ban, other: &Clause) -> bool {
    let permits = other.has(Role::Fine) || other.has(Role::Except);
    match ban {
        Ban::Path(ban) => {
            // "新建" and "新增" mean "create" and "add".
            ban.spares_new |=
                other.has(Role::Age) && (permits || other.has_any(&["instead", "新建", "新增"]));
            other.texts(Role::Path).for_each(|path| ban.allow(path, permits));
            true
        }
        Ban::Command(ban) => {
            for command in other.texts(Role::Program).filter_map(template::parse) {
                ban.allow(command, permits || other.has_verb());
            }
            if permits || other.has(Role::Verb(Verb::Use)) {
                other.texts(Role::Flag).for_each(|flag| ban.allow_flag(flag));
            }
            let names_it = other.texts(Role::Program).any(|name| name == ban.banned.name());
            // "局" is the end of "全局", which means "global".
            if permits && other.has_any(&["global", "globally", "局"]) {
                ban.allow_flag("-g");
            } else if permits && names_it && other.has(Role::Unknown) {
                return false;
            }
            // "只" means "only".
            ban.spares_parts |= other.has(Role::Verb(Verb::Run))
                && !other.has(Role::Program)
                && other.has_any(&["only", "just", "只"]);
            let names_force_push = other.has(Role::Verb(Verb::Named(FORCE_PUSH)));
            let names_special_case =
                other.has(Role::BranchWord) || other.has(Role::Stage) || names_force_push;
            // A ban that names no branch or place cannot tell the allowed case from the others.
            let has_unclear_exception = permits && names_special_case && ban.is_everywhere();
            !has_unclear_exception
        }
    }
}

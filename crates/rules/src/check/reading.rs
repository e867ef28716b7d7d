//! From the clauses of a rule to its checks.

use handoff_base::text;

use super::clause::{self, Clause, is_thing};
use super::command::CommandCheck;
use super::invocation::Invocation;
use super::tokens::{self, Token};
use super::vocabulary::{FORCE_PUSH, RIVALS, Role, Verb};
use super::{Check, ban};

/// A rule is one sentence. Of a longer text, only so much is read.
const LONGEST_RULE_UNITS: usize = 2_000;
const LONGEST_MESSAGE_UNITS: usize = 8_000;
const MAX_CHECKS: usize = 24;
const DICTATING: [&str; 9] =
    ["line", "prints", "print", "says", "saying", "comment", "message", "写", "句"];

/// Empty if nothing in `rule` can be checked without doubt.
pub fn read(rule: &str) -> Vec<Check> {
    read_beside(rule, &Permissions::default())
}

/// The clauses of a message that allow something, and so may make exceptions to its rules.
#[derive(Default)]
pub struct Permissions(Vec<Clause>);

impl Permissions {
    pub fn in_message(message: &str) -> Self {
        let lines = text::head(message, LONGEST_MESSAGE_UNITS).lines();
        let permits = |clause: &Clause| {
            [Role::Fine, Role::Except, Role::Age, Role::Verb(Verb::Use), Role::Verb(Verb::Run)]
                .iter()
                .any(|role| clause.has(*role))
        };
        Self(lines.flat_map(clause::of).filter(permits).collect())
    }
}

/// The same as `read`, with the exceptions that the rest of the rule's message makes.
pub fn read_beside(rule: &str, beside: &Permissions) -> Vec<Check> {
    let clauses = clause::of(text::head(rule, LONGEST_RULE_UNITS));
    let mut checks = Vec::new();
    for index in 0..clauses.len() {
        if let Some(clause) = unconditional(&clauses, index) {
            checks.extend(if clause.is_ban() {
                ban::checks(&clause, &clauses)
            } else {
                rivals(&clause)
            });
        }
    }
    checks.truncate(MAX_CHECKS);
    for other in clauses.iter().chain(&beside.0).filter(|other| !other.is_ban()) {
        checks.retain_mut(|check| narrow(check, other));
    }
    let mut distinct = Vec::new();
    for check in checks {
        if !distinct.contains(&check) {
            distinct.push(check);
        }
    }
    distinct
}

/// A quick test that every message with a checkable rule passes.
pub fn may_be_in(message: &str) -> bool {
    if message.len() > LONGEST_RULE_UNITS {
        return true;
    }
    let tokens = tokens::of(message);
    let has = |wanted: fn(Role) -> bool| tokens.iter().any(|token| wanted(token.role));
    has(|role| matches!(role, Role::Not | Role::Banned | Role::BannedVerb(_) | Role::Always))
        && has(|role| is_thing(role) || matches!(role, Role::Verb(Verb::Commit | Verb::Named(_))))
}

/// The clause with what its neighbours add, unless they make it depend on something.
fn unconditional(clauses: &[Clause], index: usize) -> Option<Clause> {
    let mut clause = clauses[index].clone();
    let opens_with =
        |clause: &Clause, role| clause.tokens.first().is_some_and(|it| it.role == role);
    if let Some(next) = clauses.get(index + 1).filter(|next| !next.is_ban()) {
        let is_vague = next.has(Role::Except) && !next.has(Role::Path) && !next.has(Role::Program);
        if is_vague || opens_with(next, Role::Condition) || opens_with(next, Role::When) {
            return None;
        }
    }
    let earlier = &clauses[..index];
    // "Add this line: never push" dictates a text, and "不能修改 a.rs，帮我修" reports a fault.
    let dictates = |it: &Clause| it.ends_in_colon && !it.is_ban() && has_any(it, &DICTATING);
    let reports =
        has_any(&clause, &["不能"]) && clauses.iter().any(|it| has_any(it, &["帮我", "错", "示"]));
    if earlier.iter().any(dictates) || reports {
        return None;
    }
    // "In web/, use pnpm, not npm" and "前端目录用 pnpm，不要用 npm" hold in one place.
    if let [before @ .., offer] = earlier
        && !offer.is_ban()
        && offer.has(Role::Program)
    {
        let opening = before.last().filter(|it| opens_with(it, Role::In));
        for setting in opening.into_iter().chain([offer]) {
            if setting.has(Role::Folder) && !setting.has(Role::Path) {
                return None;
            }
            let places =
                setting.tokens.iter().filter(|it| it.role == Role::Path && !it.text.contains('.'));
            clause.tokens.extend(places.cloned());
        }
    }
    let Some(previous) = earlier.last().filter(|previous| !previous.is_ban()) else {
        return Some(with_subject(clause, earlier));
    };
    let is_setting = previous.has(Role::Condition)
        || previous.has(Role::When)
        || opens_with(previous, Role::In)
        || previous.tokens[0].is("for");
    if is_setting && !previous.tokens.iter().any(|token| token.is("rest")) {
        clause.tokens.splice(..0, previous.tokens.clone());
    }
    Some(with_subject(clause, earlier))
}

fn has_any(clause: &Clause, words: &[&str]) -> bool {
    clause.tokens.iter().any(|token| words.iter().any(|word| token.is(word)))
}

/// "vendor/ is generated, don't edit it" names its subject before the ban.
fn with_subject(mut clause: Clause, earlier: &[Clause]) -> Clause {
    let takes_path = clause.tokens.iter().any(|token| {
        matches!(
            token.role,
            Role::Verb(Verb::Edit | Verb::Touch | Verb::Delete) | Role::BannedVerb(_)
        )
    });
    if clause.has_thing() || !clause.is_ban() || !(takes_path || clause.has(Role::Pronoun)) {
        // So does ".env 里有密钥，不要提交", and "we are on main, don't commit".
        let is_subject = |it: &&Token| matches!(it.role, Role::Branch | Role::Path);
        let previous = earlier.last().filter(|it| !it.is_ban() && !clause.has_thing());
        clause.tokens.extend(previous.iter().flat_map(|it| &it.tokens).filter(is_subject).cloned());
        return clause;
    }
    let subject = earlier.iter().rev().take(2).find(|clause| clause.has_thing());
    let mut things = subject.iter().flat_map(|it| &it.tokens).filter(|it| is_thing(it.role));
    match things.next() {
        Some(thing) => clause.tokens.push(thing.clone()),
        // "Don't commit that" is about something unknown, and not about every commit.
        None => clause.tokens.clear(),
    }
    clause
}

/// "Always use pnpm" bans installing with the others.
fn rivals(clause: &Clause) -> Vec<Check> {
    let chosen: Vec<String> = clause.texts(Role::Program).map(str::to_lowercase).collect();
    let is_plain = clause.has(Role::Always)
        && clause.has(Role::Verb(Verb::Use))
        && ![Role::Condition, Role::Path, Role::Fine].iter().any(|role| clause.has(*role));
    let ([chosen], true) = (&chosen[..], is_plain) else { return Vec::new() };
    let groups = RIVALS.iter().filter(|(tools, _)| tools.contains(&&**chosen));
    let others = groups.flat_map(|(_, commands)| *commands).filter(|it| !it.starts_with(chosen));
    let check =
        |command: &&str| Some(Check::Command(CommandCheck::new(Invocation::of_rule(command)?)));
    others.filter_map(check).collect()
}

/// Takes in a clause that bans nothing. Returns false if it may allow more than can be told.
fn narrow(check: &mut Check, other: &Clause) -> bool {
    let permits = other.has(Role::Fine) || other.has(Role::Except);
    match check {
        Check::Path(check) => {
            check.spares_new |=
                other.has(Role::Age) && (permits || has_any(other, &["instead", "新建", "新增"]));
            other.texts(Role::Path).for_each(|path| check.allow(path, permits));
            true
        }
        Check::Command(check) => {
            for command in other.texts(Role::Program).filter_map(Invocation::of_rule) {
                check.allow(command, permits || other.has_verb());
            }
            let offers = permits || other.has(Role::Verb(Verb::Use));
            for flag in other.texts(Role::Flag).filter(|_| offers) {
                check.allow_flag(flag);
            }
            let names_it = other.texts(Role::Program).any(|it| it == check.banned.program());
            if permits && has_any(other, &["global", "globally", "局"]) {
                check.allow_flag("-g");
            } else if permits && names_it && other.has(Role::Unknown) {
                return false;
            }
            check.spares_parts |= other.has(Role::Verb(Verb::Run))
                && !other.has(Role::Program)
                && has_any(other, &["only", "just", "只"]);
            let is_of_force = other.has(Role::Verb(Verb::Named(FORCE_PUSH)));
            let frees_somewhere =
                other.has(Role::BranchWord) || other.has(Role::Stage) || is_of_force;
            !(permits && frees_somewhere && check.is_everywhere())
        }
    }
}

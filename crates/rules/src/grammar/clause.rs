//! Splits a sentence into `Clause`s, and tells which things each one names.

use super::tokens::{self, Token};
use super::vocabulary::{Role, Verb};

/// More words after a program are prose.
const MAX_COMMAND_WORDS: usize = 7;

/// A command with all its words is one token here.
#[derive(Clone, Debug, Default)]
pub struct Clause {
    pub tokens: Vec<Token>,
    /// A comma ends the clause, so a list may go on.
    ends_in_comma: bool,
    pub ends_in_colon: bool,
}

impl Clause {
    pub fn has(&self, role: Role) -> bool {
        self.tokens.iter().any(|token| token.role == role)
    }

    pub fn has_any(&self, words: &[&str]) -> bool {
        self.tokens.iter().any(|token| words.iter().any(|word| token.is(word)))
    }

    pub fn opens_with(&self, role: Role) -> bool {
        self.tokens.first().is_some_and(|first| first.role == role)
    }

    pub fn texts(&self, role: Role) -> impl Iterator<Item = &str> {
        self.tokens.iter().filter(move |token| token.role == role).map(|token| &*token.text)
    }

    pub fn is_ban(&self) -> bool {
        let bans = |role| matches!(role, Role::Not | Role::Banned | Role::BannedVerb(_));
        self.tokens.iter().any(|token| bans(token.role))
    }

    pub fn has_verb(&self) -> bool {
        self.tokens.iter().any(|token| matches!(token.role, Role::Verb(_) | Role::BannedVerb(_)))
    }

    pub fn has_thing(&self) -> bool {
        self.tokens.iter().any(|token| is_thing(token.role))
    }

    /// Returns whether the clause does nothing but name things.
    fn is_list(&self) -> bool {
        let is_listed = |role| {
            is_thing(role)
                || matches!(role, Role::Or | Role::And | Role::Filler | Role::In)
                || matches!(role, Role::Folder | Role::Files | Role::BranchWord)
        };
        self.has_thing() && self.tokens.iter().all(|token| is_listed(token.role))
    }

    /// Returns whether `token` begins another thought, though no punctuation says so.
    fn ends_before(&self, token: &Token, next: Option<&Token>) -> bool {
        let last = self.tokens.last().map(|last| last.role);
        let is_joined = matches!(last, Some(Role::Or | Role::And));
        match token.role {
            Role::Approval | Role::Except => self.is_ban(),
            // "Use pnpm not npm" has two thoughts, but "when you commit never pass -n" has one.
            Role::Not => self.is_ban() || (self.has_verb() && !self.has(Role::When)),
            Role::And => {
                let goes_on = next.is_some_and(|next| {
                    is_thing(next.role)
                        || (next.is("push") && last == Some(Role::Verb(Verb::Commit)))
                });
                !goes_on
            }
            // "Don't use npm use pnpm" has two thoughts.
            Role::Verb(Verb::Use) => {
                let mut banned = self.tokens.iter().skip_while(|token| token.role != Role::Not);
                let takes_flag = next.is_some_and(|next| next.role == Role::Flag);
                !is_joined && !takes_flag && banned.any(|token| token.role == Role::Program)
            }
            _ => false,
        }
    }
}

pub fn is_thing(role: Role) -> bool {
    matches!(role, Role::Program | Role::Flag | Role::Path | Role::Branch | Role::Stage)
}

pub fn of(sentence: &str) -> Vec<Clause> {
    let tokens = with_whole_commands(without_heading(tokens::of(sentence)));
    let mut clauses = Vec::new();
    let mut clause = Clause::default();
    for (index, token) in tokens.iter().enumerate() {
        let is_break = token.role == Role::Break;
        if is_break || clause.ends_before(token, tokens.get(index + 1)) {
            clause.ends_in_comma = [",", "，"].contains(&&*token.text);
            clause.ends_in_colon = [":", "："].contains(&&*token.text);
            clauses.push(std::mem::take(&mut clause));
        }
        if !is_break {
            clause.tokens.push(token.clone());
        }
    }
    clauses.push(clause);
    clauses.retain(|clause| !clause.tokens.is_empty());
    with_whole_lists(clauses)
}

/// An item of a list is quoted with its heading, as in "## Git Never push". A heading that names
/// a place narrows the rule, which is then not checked.
fn without_heading(mut tokens: Vec<Token>) -> Vec<Token> {
    let marks = |token: &Token| token.text.bytes().all(|byte| byte == b'#');
    let opens_rule =
        |token: &Token| matches!(token.role, Role::Not | Role::Always | Role::Verb(Verb::Use));
    if tokens.first().is_some_and(marks) {
        let end = tokens.iter().position(opens_rule).unwrap_or(1);
        let narrows = |token: &Token| {
            matches!(
                token.role,
                Role::Path | Role::Stage | Role::Branch | Role::Folder | Role::When
            )
        };
        if tokens[..end].iter().any(narrows) {
            return Vec::new();
        }
        tokens.drain(..end);
    }
    tokens
}

/// "Don't touch a/, b/ or c/" is one clause, and so is "Don't touch: a/; b/".
fn with_whole_lists(clauses: Vec<Clause>) -> Vec<Clause> {
    let mut whole: Vec<Clause> = Vec::new();
    let mut is_after_heading = false;
    for (index, clause) in clauses.iter().enumerate() {
        let mut list = clauses[index..].iter().take_while(|clause| clause.is_list());
        let is_closed = list.any(|item| item.has(Role::Or) || item.has(Role::And));
        let Some(last) = whole.last_mut().filter(|last| last.is_ban()) else {
            whole.push(clause.clone());
            continue;
        };
        let is_bare = !last.has_thing() && !last.has(Role::Unknown) && !last.ends_in_comma;
        is_after_heading = (is_after_heading || is_bare) && !clause.is_ban();
        let lacks_verb = is_bare && !last.has_verb();
        if (last.ends_in_comma && is_closed)
            || (is_after_heading && (clause.is_list() || lacks_verb))
        {
            if !is_bare {
                last.tokens.push(Token::new(Role::Or, "or"));
            }
            last.tokens.extend_from_slice(&clause.tokens);
            last.ends_in_comma = clause.ends_in_comma;
        } else {
            is_after_heading = false;
            whole.push(clause.clone());
        }
    }
    whole
}

/// Joins a program that is not in backticks with the subcommands and flags after it.
fn with_whole_commands(tokens: Vec<Token>) -> Vec<Token> {
    let mut whole: Vec<Token> = Vec::new();
    for token in tokens {
        let is_word = token.text.is_ascii() && !token.is_code;
        let is_argument = match token.role {
            Role::Unknown | Role::Flag | Role::Path | Role::Program => true,
            Role::Verb(Verb::Use) => false,
            Role::Verb(_) => true,
            // These are arguments in `git push origin main` and `rails new`.
            Role::Branch | Role::Stage | Role::Age => true,
            _ => ["origin", "upstream", "branch", "remote"].contains(&&*token.text),
        };
        match &mut whole[..] {
            [.., last]
                if last.role == Role::Program
                    && !last.is_code
                    && is_word
                    && is_argument
                    && last.text.split(' ').count() < MAX_COMMAND_WORDS =>
            {
                last.text = format!("{} {}", last.text, token.text);
            }
            // "terraform apply or destroy" and "git add . or -A" each name two commands.
            [.., command, or]
                if command.role == Role::Program
                    && or.role == Role::Or
                    && is_word
                    && matches!(token.role, Role::Unknown | Role::Flag)
                    && command.text.contains(' ') =>
            {
                let start = command.text.rsplit_once(' ').unwrap_or_default().0;
                let alternative = Token::new(Role::Program, &format!("{start} {}", token.text));
                whole.push(alternative);
            }
            _ => whole.push(token),
        }
    }
    whole
}

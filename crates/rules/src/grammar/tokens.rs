//! Splits a sentence into `Token`s, each with its role. Paths, flags and code keep their spelling.

use handoff_base::text::is_cjk;
use handoff_base::text::lexicon::folding;

use super::vocabulary::{self, MAX_PHRASE_LEN, PUSH, Role, Verb};

const QUOTES: [(char, char); 4] = [('`', '`'), ('"', '"'), ('“', '”'), ('「', '」')];
const BREAKS: &str = "，。；：！？（）—–";
const SCRIPT_SUFFIXES: [&str; 2] = [".sh", ".bash"];

#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    pub role: Role,
    pub text: String,
    /// It stood in backticks or quotation marks.
    pub is_code: bool,
}

impl Token {
    pub fn new(role: Role, text: &str) -> Self {
        Self { role, text: text.to_owned(), is_code: false }
    }

    pub fn is(&self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }
}

enum Piece<'a> {
    Word(&'a str),
    Code(&'a str),
    /// Chinese has no spaces, so each character is a piece.
    Character(&'a str),
    Break(&'a str),
}

pub fn of(sentence: &str) -> Vec<Token> {
    let pieces = pieces(sentence);
    let mut tokens = Vec::new();
    let mut index = 0;
    while let Some(piece) = pieces.get(index) {
        let (len, role) = phrase_at(&pieces[index..]).unzip();
        let len = len.unwrap_or(1);
        match (piece, role) {
            (Piece::Break(mark), _) => tokens.push(Token::new(Role::Break, mark)),
            (Piece::Code(code), _) => tokens.extend(of_code(code)),
            (Piece::Word(word), None) => tokens.extend(of_word(word)),
            (_, role) => {
                let words: Vec<&str> = pieces[index..index + len].iter().map(text_of).collect();
                let joint = if words.iter().all(|word| word.is_ascii()) { " " } else { "" };
                tokens.push(Token::new(role.unwrap_or(Role::Unknown), &words.join(joint)));
            }
        }
        index += len;
    }
    name_by_neighbours(&mut tokens);
    tokens
}

fn text_of<'a>(piece: &Piece<'a>) -> &'a str {
    let (Piece::Word(text) | Piece::Code(text) | Piece::Character(text) | Piece::Break(text)) =
        piece;
    text
}

fn pieces(sentence: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut rest = sentence.trim_start();
    while let Some(first) = rest.chars().next() {
        let (own, after) = rest.split_at(first.len_utf8());
        let closing = QUOTES.iter().find(|(opening, _)| *opening == first).map(|pair| pair.1);
        let ends_word = |next: char| {
            let is_quote = QUOTES.iter().any(|(opening, _)| *opening == next);
            next.is_whitespace()
                || is_cjk(next)
                || BREAKS.contains(next)
                || next == '、'
                || is_quote
        };
        rest = if let Some((code, after)) = closing.and_then(|mark| after.split_once(mark)) {
            pieces.push(Piece::Code(code.trim()));
            after
        } else if ends_word(first) {
            pieces.push(if BREAKS.contains(first) {
                Piece::Break(own)
            } else {
                Piece::Character(own)
            });
            after
        } else {
            let (word, after) = rest.split_at(rest.find(ends_word).unwrap_or(rest.len()));
            push_word(&mut pieces, word);
            after
        }
        .trim_start();
    }
    pieces
}

/// Adds a word without the emphasis around it. Its punctuation becomes breaks.
fn push_word<'a>(pieces: &mut Vec<Piece<'a>>, written: &'a str) {
    if ["-", "--", "->", "=>"].contains(&written) {
        return pieces.push(Piece::Break("-"));
    }
    if written.starts_with('(') {
        pieces.push(Piece::Break("("));
    }
    let inside = written.trim_start_matches(['(', '\'']);
    let inside = inside.strip_prefix("**").filter(|rest| !rest.starts_with('/')).unwrap_or(inside);
    let word = inside.trim_end_matches([',', ';', ':', '.', '!', '?', ')', '\'']);
    let follows_add = pieces.last().is_some_and(|last| text_of(last) == "add");
    let word = match word.strip_suffix("**").filter(|word| !word.ends_with('/')).unwrap_or(word) {
        "" if follows_add && inside.starts_with('.') => ".",
        word => word,
    };
    if !word.is_empty() {
        pieces.push(Piece::Word(word));
    }
    let marks = inside[word.len()..].trim_matches(['*', '\'']);
    if !marks.is_empty() {
        pieces.push(Piece::Break(marks));
    }
}

/// Returns the len and role of the longest known phrase that `pieces` begin with.
fn phrase_at(pieces: &[Piece<'_>]) -> Option<(usize, Role)> {
    let mut phrase = String::new();
    let mut longest = None;
    let mut follows_word = false;
    for (index, piece) in pieces.iter().take(MAX_PHRASE_LEN).enumerate() {
        let (Piece::Word(text) | Piece::Character(text)) = piece else { break };
        let is_word = matches!(piece, Piece::Word(_));
        if index > 0 && (is_word || follows_word) {
            phrase.push('_');
        }
        follows_word = is_word;
        let text = folding::fold(text).replace(['\'', '’'], "");
        let as_written = if index == 0 { vocabulary::role_of(&text) } else { None };
        phrase += &if text.starts_with('-') { text } else { text.replace('-', "_") };
        if let Some(role) = as_written.or(vocabulary::role_of(&phrase)) {
            longest = Some((index + 1, role));
        }
    }
    longest
}

/// Reads a word that is not in the vocabulary. "npm/yarn" and "main/master" are choices, not paths.
fn of_word(word: &str) -> Vec<Token> {
    if word.eq_ignore_ascii_case("hand-edit") || word.eq_ignore_ascii_case("hand-editing") {
        return vec![Token::new(Role::ByHand, "hand"), Token::new(Role::Verb(Verb::Edit), "edit")];
    }
    let choice = |part: &str| {
        let role = vocabulary::role_of(&part.to_lowercase())?;
        let is_choice = matches!(role, Role::Program | Role::Branch | Role::Verb(_));
        is_choice.then(|| [Token::new(Role::Or, "or"), Token::new(role, part)])
    };
    match word.split('/').map(choice).collect::<Option<Vec<_>>>() {
        Some(choices) => choices.into_iter().flatten().skip(1).collect(),
        None => vec![Token::new(role_by_shape(word), word)],
    }
}

fn role_by_shape(word: &str) -> Role {
    let lower = word.to_lowercase();
    let has_extension = word.rsplit_once('.').is_some_and(|(_, extension)| {
        extension.starts_with(|first: char| first.is_ascii_alphabetic()) && !word.contains('(')
    });
    if word.starts_with('-') && word.len() > 1 {
        Role::Flag
    } else if word.contains("://") || ["e.g", "i.e", "and/or"].contains(&&*lower) {
        Role::Unknown
    } else if word.contains('/') || has_extension || vocabulary::PLAIN_FILES.contains(&&*lower) {
        Role::Path
    } else {
        Role::Unknown
    }
}

/// Code of several words is a command, which stays one token.
fn of_code(code: &str) -> Option<Token> {
    let first = code.split_whitespace().next()?;
    let role = match vocabulary::role_of(first).unwrap_or_else(|| role_by_shape(first)) {
        _ if vocabulary::WORDLIKE_PROGRAMS.contains(&first) => Role::Program,
        Role::Path if first != code => Role::Program,
        role @ (Role::Program | Role::Flag | Role::Path) => role,
        _ if code.contains(" -") => Role::Program,
        role @ (Role::Branch | Role::Stage) if first == code => role,
        _ => Role::Unknown,
    };
    Some(Token { role, text: code.to_owned(), is_code: true })
}

/// "The build folder", "the release branch" and "run foo" say what their word is.
fn name_by_neighbours(tokens: &mut [Token]) {
    for index in 0..tokens.len() {
        let mut earlier = tokens[..index].iter().rev().map(|token| token.role);
        let before = earlier.find(|role| *role != Role::Filler);
        let token = &tokens[index];
        let next = tokens.get(index + 1).map(|next| next.role);
        let lower = token.text.to_lowercase();
        let is_name = token.text.is_ascii() && !token.text.contains(' ');
        let is_free = is_name && matches!(token.role, Role::Unknown | Role::Path | Role::Stage);
        let is_run = before == Some(Role::Verb(Verb::Run));
        let is_used = is_run || before == Some(Role::Verb(Verb::Use));
        let is_script = token.role == Role::Path
            && (token.text.starts_with("./")
                || SCRIPT_SUFFIXES.iter().any(|suffix| lower.ends_with(suffix)));
        let is_particular = !["other", "feature", "shared", "protected"].contains(&&*lower);
        let names_folder = is_free
            || matches!(token.role, Role::Program)
            || ["generated", "scripts"].contains(&&*lower);
        tokens[index].role = match token.role {
            _ if next == Some(Role::Folder) && names_folder => Role::Path,
            _ if next == Some(Role::BranchWord) && is_free && is_particular => Role::Branch,
            Role::Unknown
                if before == Some(Role::Verb(Verb::Named(PUSH)))
                    && ["release", "dev", "stable", "gh-pages"].contains(&&*lower) =>
            {
                Role::Branch
            }
            Role::Path if is_run || (is_used && is_script) => Role::Program,
            Role::Unknown if is_run && token.is_code => Role::Program,
            Role::Unknown if is_used && is_name && next == Some(Role::Flag) => Role::Program,
            // Among Chinese words, one in Latin letters that is run is a program.
            Role::Unknown
                if is_run
                    && is_name
                    && !tokens[index - 1].text.is_ascii()
                    && !["test", "tests", "ci", "e2e", "lint", "build", "dev"]
                        .contains(&&*lower) =>
            {
                Role::Program
            }
            Role::Unknown if vocabulary::WORDLIKE_PROGRAMS.contains(&&*lower) => {
                let follows_ban = before == Some(Role::Not) && lower != "make" && lower != "go";
                if is_used || follows_ban { Role::Program } else { Role::Unknown }
            }
            Role::Unknown if vocabulary::KNOWN_FOLDERS.contains(&&*lower) => Role::Path,
            Role::Unknown
                if ["tests", "docs"].contains(&&*lower)
                    && matches!(before, Some(Role::Verb(Verb::Edit | Verb::Touch))) =>
            {
                Role::Path
            }
            Role::Unknown if ["lockfile", "lockfiles"].contains(&&*lower) => Role::Path,
            role => role,
        };
    }
}

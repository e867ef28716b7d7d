//! This is the stricter check for text that leaves the machine.
//!
//! Text that stays here must keep its ordinary words, so `redact` needs a label that leads to the
//! value. Text that is sent can wait for the user, so here it is enough that a value looks secret.

use super::label::{self, Label};
use super::sentences::is_random;
use super::value::{is_in_value, looks_like_password};

/// A shorter run of letters and digits is an id as often as a key.
const MIN_UNLABELLED_BYTES: usize = 20;
/// These words show that a line is about a login, although none is a password's label.
const LOGIN_WORDS: &[&str] = &[
    "creds", "login", "log in", "sign in", "unlock", "sudo", "pgpass", "账号", "帐号", "登录",
    "凭据",
];

/// Returns each value that may be a secret, with the number of its line.
pub fn doubtful_values(text: &str) -> Vec<(usize, &str)> {
    let line_of = |offset: usize| 1 + text[..offset].matches('\n').count();
    let sure =
        super::secrets(text).into_iter().map(|secret| (line_of(secret.start), &text[secret]));
    let mut found: Vec<(usize, &str)> = sure.collect();
    let mut follows_label = false;
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let has_label = has_password_label(line);
        let is_new = |word: &&str| {
            found.iter().all(|(_, known)| !known.contains(word) && !word.contains(known))
        };
        let doubtful =
            values_in(line).filter(|word| is_stale(word, line, has_label || follows_label));
        let new: Vec<&str> = doubtful.filter(is_new).collect();
        found.extend(new.into_iter().map(|word| (number, word)));
        follows_label = has_label && line.trim_end().ends_with([':', '：']);
    }
    found
}

/// Returns the words of `line`, each without its brackets and any `name=` before it.
fn values_in(line: &str) -> impl Iterator<Item = &str> {
    line.split(|character: char| !u8::try_from(character).is_ok_and(is_in_value))
        .flat_map(|word| word.split(['<', '>']))
        .filter_map(|word| word.rsplit(['=', ':']).find(|part| !part.is_empty()))
        .map(|word| word.trim_matches(['.', '(', ')', '*', '[', ']']))
}

fn is_stale(word: &str, line: &str, is_near_label: bool) -> bool {
    let is_password = word.len() >= 8
        && looks_like_password(word)
        && !is_id(word)
        && (is_strong(word) || (is_near_label && !is_name(word)));
    let is_hexadecimal = word.len() >= 32 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_password || (is_hexadecimal && has_key_label(line)) || word.split('/').any(is_key)
}

fn has_password_label(line: &str) -> bool {
    let is_label =
        |name| label::is_loose_password(name) || Label::of_variable(name) == Some(Label::Password);
    let lower = line.to_lowercase();
    names_in(line).any(is_label)
        || label::CHINESE.iter().any(|(name, _)| lower.contains(name))
        || LOGIN_WORDS.iter().any(|word| lower.contains(word))
}

fn has_key_label(line: &str) -> bool {
    names_in(line)
        .any(|name| name.eq_ignore_ascii_case("key") || Label::of_variable(name).is_some())
}

fn names_in(line: &str) -> impl Iterator<Item = &str> {
    line.split(|character: char| !character.is_ascii_alphanumeric() && character != '_')
}

/// A strong password has capitals, small letters, digits and a symbol, which little else has.
fn is_strong(word: &str) -> bool {
    let tests = [u8::is_ascii_uppercase, u8::is_ascii_lowercase, u8::is_ascii_digit];
    let inner = word.trim_matches(['!', '@', '#', '*']);
    tests.iter().all(|test| word.as_bytes().iter().any(test))
        && inner.contains(['!', '@', '$', '^', '*'])
}

/// A word with a single digit, such as `Web3Auth` or `e2e-tests`, is a name and no password.
fn is_name(word: &str) -> bool {
    word.bytes().filter(u8::is_ascii_digit).count() <= 1 && word.bytes().all(super::is_word_byte)
}

/// A key has capitals, small letters and digits in no order.
fn is_key(word: &str) -> bool {
    let longest = word.split(['-', '_', '.']).max_by_key(|part| part.len()).unwrap_or_default();
    let capitals = longest.bytes().filter(u8::is_ascii_uppercase).count();
    let is_mixed = (longest.len() / 5..=longest.len() * 4 / 5).contains(&capitals);
    // The agent's ids of tool calls and messages look like keys.
    let is_agent_id = ["toolu_", "msg_", "req_"].iter().any(|prefix| word.starts_with(prefix));
    longest.len() >= MIN_UNLABELLED_BYTES && is_mixed && is_random(longest) && !is_agent_id
}

/// Returns whether `word` is a commit, a uuid, a time, or a name made of words and numbers.
fn is_id(word: &str) -> bool {
    let is_plain = |part: &str| {
        part.bytes().all(|byte| byte.is_ascii_lowercase())
            || part.bytes().all(|byte| byte.is_ascii_uppercase())
            || part.trim_start_matches(['v', 'V']).parse::<u64>().is_ok()
    };
    word.bytes().all(|byte| byte.is_ascii_hexdigit() || b"-TZ".contains(&byte))
        || (word.contains(['-', '_']) && word.split(['-', '_']).all(is_plain))
}

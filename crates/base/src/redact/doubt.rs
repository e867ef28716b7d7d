//! The stricter check for what leaves the machine.
//!
//! What stays here must keep ordinary words, so `redact` needs a label that leads to the value. A
//! text that is sent can wait for the user, so here it is enough that a value looks the part.

use super::label::{self, Label};
use super::spoken::is_random;
use super::value::{is_in_value, looks_chosen};

/// A shorter run of letters and digits is an id as often as a key.
const SHORTEST_UNLABELLED: usize = 20;
/// They tell of a login without being a password's label.
const LOGIN_WORDS: &[&str] = &[
    "creds", "login", "log in", "sign in", "unlock", "sudo", "pgpass", "账号", "帐号", "登录",
    "凭据",
];

/// Each value that may be a secret, with the number of its line.
pub fn doubtful_values(text: &str) -> Vec<(usize, &str)> {
    let line_of = |offset: usize| 1 + text[..offset].matches('\n').count();
    let sure =
        super::secrets(text).into_iter().map(|secret| (line_of(secret.start), &text[secret]));
    let mut found: Vec<(usize, &str)> = sure.collect();
    let mut is_announced = false;
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let is_near_label = is_announced || has_label(line);
        let words = line.split(|character: char| !u8::try_from(character).is_ok_and(is_in_value));
        let words = words.flat_map(|word| {
            word.split(['<', '>'])
                .filter_map(|part| part.rsplit(['=', ':']).find(|part| !part.is_empty()))
        });
        let doubtful =
            words.map(|word| word.trim_matches(['.', '(', ')', '*', '[', ']'])).filter(|word| {
                let is_chosen = word.len() >= 8
                    && looks_chosen(word)
                    && !is_id(word)
                    && (is_strong(word) || (is_near_label && !is_name(word)));
                let is_hexadecimal =
                    word.len() >= 32 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
                is_chosen || (is_hexadecimal && has_key_label(line)) || word.split('/').any(is_key)
            });
        let is_new = |word: &&str| {
            found.iter().all(|(_, known)| !known.contains(word) && !word.contains(known))
        };
        let new: Vec<&str> = doubtful.filter(is_new).collect();
        found.extend(new.into_iter().map(|word| (number, word)));
        is_announced = has_label(line) && line.trim_end().ends_with([':', '：']);
    }
    found
}

fn has_label(line: &str) -> bool {
    let mut words =
        line.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    let lower = line.to_lowercase();
    words.any(|word| {
        label::is_loose_password(word) || Label::of_variable(word) == Some(Label::Password)
    }) || label::CHINESE
        .iter()
        .map(|(name, _)| name)
        .chain(LOGIN_WORDS)
        .any(|name| lower.contains(name))
}

fn has_key_label(line: &str) -> bool {
    let mut words =
        line.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    words.any(|word| word.eq_ignore_ascii_case("key") || Label::of_variable(word).is_some())
}

/// It has all that a site asks of a password, which little else has.
fn is_strong(word: &str) -> bool {
    let tests = [u8::is_ascii_uppercase, u8::is_ascii_lowercase, u8::is_ascii_digit];
    let inner = word.trim_matches(['!', '@', '#', '*']);
    tests.iter().all(|test| word.as_bytes().iter().any(test))
        && inner.contains(['!', '@', '$', '^', '*'])
}

/// One digit makes no password of `Web3Auth` or `e2e-tests`.
fn is_name(word: &str) -> bool {
    word.bytes().filter(u8::is_ascii_digit).count() <= 1 && word.bytes().all(super::is_word_byte)
}

/// Capitals, small letters and digits in no order.
fn is_key(word: &str) -> bool {
    let longest = word.split(['-', '_', '.']).max_by_key(|part| part.len()).unwrap_or_default();
    let capitals = longest.bytes().filter(u8::is_ascii_uppercase).count();
    let is_mixed = (longest.len() / 5..=longest.len() * 4 / 5).contains(&capitals);
    // The id of a tool call or a message.
    let is_hosts = ["toolu_", "msg_", "req_"].iter().any(|prefix| word.starts_with(prefix));
    longest.len() >= SHORTEST_UNLABELLED && is_mixed && is_random(longest) && !is_hosts
}

/// A commit, a uuid, a time, or a name whose parts are words and numbers.
fn is_id(word: &str) -> bool {
    let is_plain = |part: &str| {
        part.bytes().all(|byte| byte.is_ascii_lowercase())
            || part.bytes().all(|byte| byte.is_ascii_uppercase())
            || part.trim_start_matches(['v', 'V']).parse::<u64>().is_ok()
    };
    word.bytes().all(|byte| byte.is_ascii_hexdigit() || b"-TZ".contains(&byte))
        || (word.contains(['-', '_']) && word.split(['-', '_']).all(is_plain))
}

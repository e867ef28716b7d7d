//! A `Label` is a word that announces a secret, such as `password` or `api_key`. This module lists
//! those words, and decides whether a name has one.

#[derive(Clone, Copy, PartialEq)]
pub enum Label {
    /// A person chooses a password, so it may be short and plain.
    Password,
    /// A program generates a key, so it is long or mixes letters and digits.
    Key,
}

#[rustfmt::skip]
const PASSWORD_SUFFIXES: &[&str] = &[
    "password", "passwd", "passphrase", "passcode", "_pass", "_pwd", "_pw", "bindpw", "rootpw", "storepass",
    "keypass", "requirepass", "psk",
];
#[rustfmt::skip]
const KEY_SUFFIXES: &[&str] = &[
    "secret", "token", "apikey", "api_keys", "_key", "-key", "accesskey", "secretkey", "privatekey", "accountkey",
    "credential", "credentials", "_auth", "key-data", "signature", "cookie", "_salt",
];
/// These end like a key's label, but name no secret.
const PLAIN_KEYS: &[&str] =
    &["cache_key", "primary_key", "foreign_key", "sort_key", "partition_key"];
/// These mean other things too, so their value must look like a password.
const LOOSE_PASSWORDS: &[&str] = &["pw", "pwd", "pass"];
/// These may follow a label in a variable's name, as in `SECRET_KEY_BASE`.
#[rustfmt::skip]
const QUALIFIERS: &[&str] = &[
    "base", "value", "prod", "production", "staging", "dev", "test", "live", "old", "new", "hex", "b", "v",
    "",
];
const MAX_NAME_BYTES: usize = 120;
#[rustfmt::skip]
const SECRET_WORDS: &[&str] = &[
    "passwd", "passphrase", "pwd", "pw", "secrets", "credential", "credentials", "creds", "pat", "jwt", "dsn",
];
/// A name that ends in one of these tells something about a secret, or is a file of source code.
#[rustfmt::skip]
const ABOUT_SECRETS: &[&str] = &[
    "file", "path", "dir", "name", "names", "id", "arn", "type", "ttl", "expiry", "seconds", "length", "len",
    "count", "limit", "budget", "usage", "policy", "enabled", "endpoint", "header", "helper", "user",
    "username", "set", "status", "rs", "py", "js", "ts", "go", "md", "sh", "json", "yaml", "yml",
];
/// A key with one of these words in its name is no secret.
const OPEN_KEYS: &[&str] =
    &["public", "pub", "publishable", "cache", "primary", "foreign", "sort", "partition", "issue"];
pub const CHINESE: &[(&str, Label)] = &[
    ("密码", Label::Password),
    ("密碼", Label::Password),
    ("密 码", Label::Password),
    ("密\u{3000}码", Label::Password),
    ("口令", Label::Password),
    ("授权码", Label::Password),
    ("密钥", Label::Key),
    ("秘钥", Label::Key),
    ("密鑰", Label::Key),
    ("金鑰", Label::Key),
    ("令牌", Label::Key),
];
/// `labelled::after_word` has a case for each of these words too.
#[rustfmt::skip]
const OTHER_WORDS: &[&str] = &[
    "bearer", "basic", "key", "sig", "auth", "identified", "creds", "login", "in",
];
/// This is a set of bits with one for the last three letters of each label. See `suffix_bit`.
static LABEL_SUFFIXES: [u32; 1_024] = {
    let lists = [
        PASSWORD_SUFFIXES,
        KEY_SUFFIXES,
        LOOSE_PASSWORDS,
        OTHER_WORDS,
        super::commands::POSITIONAL_WORDS,
    ];
    let mut bits = [0; 1_024];
    let mut list = 0;
    while list < lists.len() {
        let mut index = 0;
        while index < lists[list].len() {
            let bit = suffix_bit(lists[list][index].as_bytes());
            bits[bit / 32] |= 1 << (bit % 32);
            index += 1;
        }
        list += 1;
    }
    bits
};

/// Packs the last three bytes of `word` into five bits each, which are the same in either case.
const fn suffix_bit(word: &[u8]) -> usize {
    let [first, second, third] = match *word {
        [.., first, second, third] => [first, second, third],
        [second, third] => [0, second, third],
        _ => [0; 3],
    };
    (first as usize & 31) << 10 | (second as usize & 31) << 5 | third as usize & 31
}

/// Rules most words out by their last three letters.
#[inline]
pub fn may_be_label(word: &[u8]) -> bool {
    let bit = suffix_bit(word);
    LABEL_SUFFIXES[bit / 32] >> (bit % 32) & 1 == 1
}

impl Label {
    pub fn of(name: &str) -> Option<Self> {
        if !may_be_label(name.as_bytes()) {
            return None;
        }
        let ends_with = |suffix: &&str| {
            let end = name.as_bytes().get(name.len().wrapping_sub(suffix.len())..);
            end.is_some_and(|end| end.eq_ignore_ascii_case(suffix.as_bytes()))
        };
        let is_camel =
            ["Pass", "Pwd"].iter().any(|suffix| name.len() > 4 && name.ends_with(suffix));
        if PASSWORD_SUFFIXES.iter().any(ends_with) || is_camel || name == "Pwd" {
            Some(Self::Password)
        } else if KEY_SUFFIXES.iter().any(ends_with) && !PLAIN_KEYS.iter().any(ends_with) {
            Some(Self::Key)
        } else {
            None
        }
    }

    /// This is like `of`, but the label may be followed by a qualifier or a number.
    pub fn of_variable(mut name: &str) -> Option<Self> {
        while let Some((rest, last)) = name.rsplit_once('_') {
            let last = last.trim_end_matches(|digit: char| digit.is_ascii_digit());
            if !QUALIFIERS.iter().any(|qualifier| last.eq_ignore_ascii_case(qualifier)) {
                break;
            }
            name = rest;
        }
        Self::of(name.trim_end_matches(|digit: char| digit.is_ascii_digit()))
    }
}

pub fn is_loose_password(word: &str) -> bool {
    LOOSE_PASSWORDS.iter().any(|loose| word.eq_ignore_ascii_case(loose))
        && word != "PWD"
        && word != "PASS"
}

/// Returns whether a variable, a field or a store's entry of this name holds a secret. This is
/// wider than `Label::of`, because the name was asked for and did not merely stand in a text.
pub fn is_secret_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-./:*".contains(&byte);
    if name.len() > MAX_NAME_BYTES || !name.bytes().all(is_plain) || ["PWD", "PASS"].contains(&name)
    {
        return false;
    }
    let mut spaced = String::new();
    let mut follows_small = false;
    for letter in name.chars() {
        if follows_small && letter.is_ascii_uppercase() {
            spaced.push(' ');
        }
        follows_small = letter.is_ascii_lowercase();
        spaced.push(if letter.is_ascii_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
    }
    let words: Vec<&str> = spaced.split_whitespace().collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let is_label = |word: &&str| {
        SECRET_WORDS.contains(word)
            || ["password", "secret", "token", "apikey"].iter().any(|label| word.ends_with(label))
    };
    match words[..] {
        [.., "connection", "string"] => true,
        [.., "url" | "uri"] => has(&["database", "db", "redis", "mongo", "mongodb", "webhook"]),
        [.., last] if ABOUT_SECRETS.contains(&last) => false,
        [_, .., "key" | "auth" | "pass"] => !has(OPEN_KEYS),
        _ => words.iter().any(is_label) || Label::of_variable(name).is_some() && !has(OPEN_KEYS),
    }
}

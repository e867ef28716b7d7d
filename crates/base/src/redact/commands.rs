//! Finds the passwords that a program takes after a short flag, or by their position.

use std::ops::Range;

use super::value::{is_reference, offset_of, value_at};
use crate::text;

const COMMAND_UNITS: usize = 300;
/// Each flag is listed with the programs that take a password after it.
#[rustfmt::skip]
const FLAGS: &[(&str, &[&str])] = &[
    ("p", &["docker login", "podman login", "az login", "oc login", "helm registry login", "twine ", "mongo"]),
    ("P", &["sqlcmd", "bcp ", "mosquitto_", "ipmitool", "zip "]),
    ("a", &["redis-cli", "valkey-cli"]),
    ("w", &["ldap", "security add-"]),
    ("k", &["openssl enc"]),
    ("N", &["ssh-keygen"]),
    ("b", &["gh secret set"]),
];
/// `positional` has a case for each of these words.
pub const POSITIONAL_WORDS: &[&str] = &[
    "chpasswd",
    "password-stdin",
    "htpasswd",
    "add_user",
    "change_password",
    "ConvertTo-SecureString",
    "passin",
    "passout",
    "user",
];

/// Returns the password after a flag. `flag` is the offset of the flag's first letter.
pub fn after_flag(text: &str, flag: usize) -> Option<Range<usize>> {
    let rest = &text[flag..];
    let runs = |programs: &[&str]| {
        let command = command_before(text, flag);
        programs.iter().any(|program| command.contains(program))
    };
    if let Some(login) = ["u ", "user ", "user=", "U ", "proxy-user "]
        .iter()
        .find_map(|name| rest.strip_prefix(name))
    {
        return in_login(text, offset_of(login, text), command_before(text, flag));
    }
    if let Some(login) = after_joined_flag(rest)
        && text[..flag].ends_with(" -")
        && runs(&["curl "])
    {
        return in_login(text, offset_of(login, text), "curl ");
    }
    if let Some(login) = ["a ", "auth ", "auth="].iter().find_map(|name| rest.strip_prefix(name))
        && runs(&["http ", "https ", "xh "])
    {
        return in_login(text, offset_of(login, text), "");
    }
    let value = match rest.as_bytes() {
        [b'p', b' ', ..] if text[..flag].ends_with("sshpass -") => flag + 2,
        [b'b', b'o', b'd', b'y', b' ' | b'=', ..] if runs(&["gh secret set"]) => flag + 5,
        [letter, b' ', ..] => {
            let (_, programs) = FLAGS.iter().find(|(name, _)| name.as_bytes()[0] == *letter)?;
            if !runs(programs) {
                return None;
            }
            flag + 2
        }
        [b'p', ..] if text[..flag].ends_with(" -") && runs(&["mysql", "mariadb", "7z "]) => {
            flag + 1
        }
        _ => return None,
    };
    literal_at(text, value)
}

/// Returns the password whose position is fixed by `word`, one of `POSITIONAL_WORDS`.
pub fn positional(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let rest = text::head(&text[word.end..], COMMAND_UNITS);
    let arguments = || rest.split(['\n', '|', ';']).next().unwrap_or_default().split_whitespace();
    let at = |argument: &str| literal_at(text, offset_of(argument, text));
    let runs = |program: &str| command_before(text, word.start).contains(program);
    match &text[word.clone()] {
        "chpasswd" => in_login(text, echoed(text, word.start)?, ""),
        "password-stdin" => literal_at(text, echoed(text, word.start)?),
        "htpasswd" if arguments().next()?.strip_prefix('-')?.contains('b') => {
            at(arguments().filter(|word| !word.starts_with('-')).nth(2)?)
        }
        "add_user" | "change_password" if runs("rabbitmqctl") => at(arguments().nth(1)?),
        "user" if text[..word.start].ends_with('/') && runs("net use") => at(arguments().nth(1)?),
        "ConvertTo-SecureString" => at(arguments().find(|word| word.starts_with(['"', '\'']))?),
        "passin" | "passout" => at(arguments().next()?.strip_prefix("pass:")?),
        _ => None,
    }
}

/// Curl's `-u` may follow other short flags and be joined to its value: `-su a:b`, `-ua:b`.
fn after_joined_flag(flags: &str) -> Option<&str> {
    let rest = flags.trim_start_matches(|flag| "fgiIkLNOqsSv46#".contains(flag));
    Some(rest.strip_prefix(['u', 'U'])?.trim_start_matches(' '))
}

/// Returns the password of `user:password`, or for Samba of `user%password`.
fn in_login(text: &str, start: usize, command: &str) -> Option<Range<usize>> {
    let is_samba = command.contains("smbclient");
    let login = value_at(text, start).0;
    let (_, password) = text[login.clone()].split_once(if is_samba { '%' } else { ':' })?;
    // The password may be quoted by itself, as in `admin:'a b'`.
    if password.is_empty() && login.start == start && value_at(text, login.end).1 {
        return literal_at(text, login.end);
    }
    // `docker run -u 1000:1000` names a group.
    let is_group = password.bytes().all(|byte| byte.is_ascii_digit()) && !command.contains("curl ");
    let is_other = password.is_empty() || password.starts_with("//") || is_group;
    (!is_other && !is_reference(password)).then(|| login.end - password.len()..login.end)
}

/// Returns the offset of the text that `echo` pipes into the command.
fn echoed(text: &str, within_command: usize) -> Option<usize> {
    let line = text::tail(&text[..within_command], COMMAND_UNITS).rsplit('\n').next()?;
    let (_, words) = line.rsplit_once('|')?.0.rsplit_once("echo ")?;
    Some(offset_of(words.trim_start_matches("-n "), text))
}

fn command_before(text: &str, end: usize) -> &str {
    let lead = text::tail(&text[..end], COMMAND_UNITS);
    let is_break = |(index, mark): &(usize, &str)| *mark != "\n" || !lead[..*index].ends_with('\\');
    let start = lead.rmatch_indices(['\n', '|', ';', '&']).find(is_break);
    &lead[start.map_or(0, |(index, _)| index)..]
}

fn literal_at(text: &str, start: usize) -> Option<Range<usize>> {
    let value = value_at(text, start).0;
    let words = &text[value.clone()];
    (words.len() >= 4 && !words.starts_with('-') && !is_reference(words)).then_some(value)
}

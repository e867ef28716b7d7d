//! Programs that start another: `sudo`, `env`, `npx`, `bash -c`.

use super::invocation::Invocation;
use super::vocabulary::{self, Role};

const SHELLS: [&str; 4] = ["bash", "sh", "zsh", "dash"];
/// The programs that run another, each with the word that must follow it and with its options that
/// take a value.
#[rustfmt::skip]
const LAUNCHERS: &[(&str, &str, &str)] = &[
    ("sudo", "", "-u -g"), ("arch", "", ""), ("env", "", "-u -C"), ("time", "", ""), ("nohup", "", ""), ("exec", "", ""),
    ("command", "", ""), ("nice", "", "-n"), ("timeout", "", "-s -k"), ("xargs", "", "-n -I -P -L"),
    ("npx", "", "-p"), ("bunx", "", ""), ("pnpx", "", ""), ("uvx", "", "--from --with"),
    ("uv", "run", "--with --python --extra --group"), ("poetry", "run", ""), ("pipenv", "run", ""),
    ("bundle", "exec", ""), ("npm", "exec", ""), ("pnpm", "exec", ""), ("pnpm", "dlx", ""),
    ("yarn", "dlx", ""), ("python", "", ""), ("python3", "", ""), ("php", "", ""), ("node", "", ""),
    ("bash", "", ""), ("sh", "", ""), ("zsh", "", ""),
];

pub fn is_assignment(word: &str) -> bool {
    let name = word.split_once('=').map(|(name, _)| name);
    name.is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'))
}

/// What `bash -c` or `eval` is given.
pub fn inner_script(layer: &Invocation) -> Option<String> {
    if layer.program() == "eval" {
        return Some(layer.arguments.join(" "));
    }
    let is_script = SHELLS.contains(&layer.program()) && layer.has_flag("-c");
    layer.plain().last().filter(|_| is_script).map(str::to_owned)
}

/// The words of the program that `layer` starts, if it starts one.
pub fn launched(layer: &Invocation, words: &[String]) -> Vec<String> {
    let (program, rest) = (layer.program(), &words[1..]);
    let after =
        |word: &str| rest.iter().position(|it| it == word).map(|index| rest[index + 1..].to_vec());
    match program {
        "find" => return after("-exec").unwrap_or_default(),
        "docker-compose" => return [&["docker".to_owned(), "compose".to_owned()], rest].concat(),
        "command" if layer.has_flag("-v") => return Vec::new(),
        "xargs" | "nice" => {}
        // What follows is code, or is only checked.
        _ if inner_script(layer).is_some() => return Vec::new(),
        _ if rest.first().is_some_and(|first| ["-c", "-e", "-n"].contains(&&**first)) => {
            return Vec::new();
        }
        _ => {}
    }
    let fits = |(name, verb, _): &&(&str, &str, &str)| {
        *name == program && (verb.is_empty() || rest.first().is_some_and(|first| first == verb))
    };
    let Some((_, verb, valued)) = LAUNCHERS.iter().find(fits) else {
        // `pnpm prisma …` runs the project's own copy of a tool.
        let is_tool =
            rest.first().is_some_and(|first| vocabulary::role_of(first) == Some(Role::Program));
        return if is_tool && ["pnpm", "yarn"].contains(&program) {
            rest.to_vec()
        } else {
            Vec::new()
        };
    };
    let mut rest = &rest[usize::from(!verb.is_empty())..];
    while let [first, more @ ..] = rest
        && first.starts_with(|first: char| first == '-' || first.is_ascii_digit())
    {
        let takes_value = valued.split(' ').any(|option| option == first);
        rest = more.get(usize::from(takes_value)..).unwrap_or_default();
    }
    rest.to_vec()
}

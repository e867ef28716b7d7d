//! Tells whether a command does nothing but read some files.
//!
//! The answer is used to approve a call. So this does not use the lenient reader that serves the
//! record, and refuses whatever it does not know: variables, substitutions, redirections, other
//! programs and other flags.

use std::path::{Path, PathBuf};

/// A row lists the flags that a program may be given.
struct ReadOnlyProgram {
    name: &'static str,
    /// These are the letters of the short flags that take no value.
    switches: &'static str,
    /// These are the letters of the flags that take a value, which is never a file.
    with_value: &'static str,
}

const READ_ONLY_PROGRAMS: [ReadOnlyProgram; 10] = [
    ReadOnlyProgram { name: "grep", switches: "EFGHILPabchilnoqrsvwx", with_value: "ABCem" },
    ReadOnlyProgram { name: "rg", switches: "FHINPSUabcilnoqsvwx", with_value: "ABCMem" },
    ReadOnlyProgram { name: "sed", switches: "n", with_value: "" },
    ReadOnlyProgram { name: "head", switches: "q", with_value: "cn" },
    ReadOnlyProgram { name: "tail", switches: "q", with_value: "cn" },
    ReadOnlyProgram { name: "cat", switches: "n", with_value: "" },
    ReadOnlyProgram { name: "wc", switches: "clmw", with_value: "" },
    ReadOnlyProgram { name: "cut", switches: "", with_value: "bcdf" },
    ReadOnlyProgram { name: "uniq", switches: "cd", with_value: "" },
    ReadOnlyProgram { name: "sort", switches: "nru", with_value: "" },
];

#[derive(Default)]
struct LiteralWord {
    text: String,
    /// It has a `*` that the shell would expand.
    has_wildcard: bool,
}

/// A stage is one program with its arguments.
#[derive(Default)]
struct Stage {
    words: Vec<LiteralWord>,
    is_piped_into: bool,
}

/// Returns the files that `command` reads, if it does nothing else. A file's name may have a `*`.
pub fn files_only_read(command: &str, home: &Path) -> Option<Vec<PathBuf>> {
    let mut files = Vec::new();
    for stage in parse_stages(command.trim(), home.to_str()?)? {
        let program = stage.words.first()?.text.as_str();
        if ["echo", "true"].contains(&program) && stage.words.iter().all(|word| !word.has_wildcard)
        {
            continue;
        }
        let operands = operands(&stage.words)?;
        // With no file, `rg` and `grep -r` search the whole folder. `uniq` writes to its second
        // file.
        let is_recursive =
            |word: &LiteralWord| word.text.starts_with('-') && word.text.contains('r');
        let searches_folder =
            !stage.is_piped_into || (program == "grep" && stage.words.iter().any(is_recursive));
        if (operands.is_empty() && searches_folder) || (!operands.is_empty() && program == "uniq") {
            return None;
        }
        files.extend(operands.into_iter().map(PathBuf::from));
    }
    Some(files)
}

fn operands(words: &[LiteralWord]) -> Option<Vec<&str>> {
    let (program, arguments) = words.split_first()?;
    let reader = READ_ONLY_PROGRAMS.iter().find(|reader| reader.name == program.text)?;
    let mut needs_script = ["grep", "rg", "sed"].contains(&reader.name);
    let mut operands: Vec<&LiteralWord> = Vec::new();
    let mut arguments = arguments.iter();
    while let Some(word) = arguments.next() {
        let Some(flags) = word.text.strip_prefix('-') else {
            operands.push(word);
            continue;
        };
        if word.has_wildcard || flags.is_empty() {
            return None;
        }
        if flags == "-color=never" {
            continue;
        }
        let is_switch = |letter: char| letter.is_ascii_digit() || reader.switches.contains(letter);
        let mut rest = flags.trim_start_matches(is_switch).chars();
        let Some(letter) = rest.next() else { continue };
        // After an operand, some systems take a flag's value for a file.
        if !reader.with_value.contains(letter) || !operands.is_empty() {
            return None;
        }
        if rest.next().is_none() && arguments.next()?.has_wildcard {
            return None;
        }
        needs_script &= letter != 'e';
    }
    if needs_script {
        let script = operands.first()?;
        if script.has_wildcard || (reader.name == "sed" && !prints_lines(&script.text)) {
            return None;
        }
        operands.remove(0);
    }
    Some(operands.iter().map(|word| word.text.as_str()).collect())
}

/// Returns whether a script of `sed` only prints lines. Any other could write or run something.
fn prints_lines(script: &str) -> bool {
    let is_address =
        |address: &str| match address.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
            Some(pattern) => !pattern.contains(['/', '\\', '[', '\n']),
            None => address.bytes().all(|byte| byte.is_ascii_digit() || byte == b'$'),
        };
    let is_range = |range: &str| range.splitn(2, ',').all(is_address);
    script.split(';').all(|part| part.trim().strip_suffix('p').is_some_and(is_range))
}

fn parse_stages(command: &str, home: &str) -> Option<Vec<Stage>> {
    let mut stages = vec![Stage::default()];
    let mut rest = command;
    while !rest.is_empty() {
        if let Some(after) =
            ["2>/dev/null ", "2>&1 ", " "].iter().find_map(|ignored| rest.strip_prefix(ignored))
        {
            rest = after;
        } else if ["2>/dev/null", "2>&1"].contains(&rest) {
            break;
        } else if let Some(joint) =
            ["&&", "||", ";", "|"].iter().find(|joint| rest.starts_with(**joint))
        {
            stages.push(Stage { words: Vec::new(), is_piped_into: *joint == "|" });
            rest = &rest[joint.len()..];
        } else {
            let (word, after) = word(rest, home)?;
            stages.last_mut()?.words.push(word);
            rest = after;
        }
    }
    Some(stages)
}

/// Returns the word that `text` starts with, and what follows it.
fn word<'t>(text: &'t str, home: &str) -> Option<(LiteralWord, &'t str)> {
    let mut word = LiteralWord::default();
    let mut characters = text.chars();
    if text.starts_with("~/") {
        word.text.push_str(home);
        characters.next();
    }
    // In zsh, a word that starts so stands for a program's path.
    if text.starts_with('=') {
        return None;
    }
    loop {
        let rest = characters.as_str();
        match characters.next() {
            None | Some(' ' | ';' | '|') => return Some((word, rest)),
            Some('\'') => {
                let (quoted, after) = characters.as_str().split_once('\'')?;
                word.text.push_str(quoted);
                characters = after.chars();
            }
            Some('"') => loop {
                match characters.next()? {
                    '"' => break,
                    '$' | '`' => return None,
                    '\\' => match characters.next()? {
                        '\n' => return None,
                        escaped @ ('"' | '\\' | '$' | '`') => word.text.push(escaped),
                        other => word.text.extend(['\\', other]),
                    },
                    other => word.text.push(other),
                }
            },
            Some('\\') => word.text.push(characters.next().filter(|next| *next == ' ')?),
            Some(plain) if plain.is_alphanumeric() || "-_./=:,+@%*".contains(plain) => {
                word.has_wildcard |= plain == '*';
                word.text.push(plain);
            }
            Some(_) => return None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(command: &str) -> Option<String> {
        let files = files_only_read(command, Path::new("/home"))?;
        Some(Vec::from_iter(files.iter().map(|file| file.display().to_string())).join(" + "))
    }

    #[test]
    fn the_files_of_a_search_are_found() {
        for (command, files) in [
            ("grep -n 'a|b $(c)' /x/log", "/x/log"),
            (
                r#"grep -iE -m5 -A 2 "\"tool\":\s" "/x/my 家/log" | tail -n 3 | cut -c1-80"#,
                "/x/my 家/log",
            ),
            ("grep -e one -e two ~/log-*.jsonl 2>/dev/null", "/home/log-*.jsonl"),
            (
                r"head -25 /x/my\ file && sed -n '40,$p' /x/b; wc -l /x/c",
                "/x/my file + /x/b + /x/c",
            ),
            ("grep --color=never a /x/a -n | sort | uniq -c || true", "/x/a"),
            ("sed -n '/## 1/,/## 2/p' /x/a; echo ---; grep -rn a /x/b", "/x/a + /x/b"),
            ("rg 错误 /x/a /etc/passwd", "/x/a + /etc/passwd"),
        ] {
            assert_eq!(read(command).as_deref(), Some(files), "{command}");
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for command in [
            "grep a /x/log > /x/out",
            "grep a /x/log 2>/dev/nullish",
            "grep \"$(rm x)\" /x/log",
            "grep `id` /x/log",
            "grep $SECRET /x/log",
            "grep a /x/log; rm x",
            "grep a /x/log | sh",
            "grep a /x/log & cat /x/log",
            "grep a /x/log || rg a",
            "grep a /x/log\nrm x",
            "grep -f /etc/passwd /x/log",
            "cat /x/log | grep -r a",
            "uniq /x/log /x/other",
            "echo *",
            "sed -n '/a/w /x/out/p' /x/log",
            "grep /etc/passwd -e a /x/log",
            "grep --file=/etc/passwd /x/log",
            "grep * /x/log",
            "grep -e * /x/log",
            "grep {a,/etc/passwd} /x/log",
            "cat /x/log; rg secret",
            "rg --pre sh a /x/log",
            "sed -n 'w /x/out' /x/log",
            "sed -n '1e id;p' /x/log",
            "sed -i 1p /x/log",
            "sort -o /x/out /x/log",
            "tail -f /x/log",
            "A=1 grep a /x/log",
            "./grep a /x/log",
            "grep 'a /x/log",
            "cat <(id)",
            "",
        ] {
            assert_eq!(read(command), None, "{command}");
        }
    }
}

//! `Launch` is the command line of the running Claude Code. No payload states it, but Linux shows
//! it. On other systems it is empty.

use std::path::PathBuf;

pub struct Launch {
    /// It is `None` if the process is not known to be Claude Code's own binary.
    pub program: Option<PathBuf>,
    words: Vec<String>,
}

impl Launch {
    pub fn of(pid: &str) -> Self {
        let command_line =
            std::fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        let is_claude = |program: &PathBuf| {
            let mut names = program.iter().rev().take(3).map(|name| name.to_string_lossy());
            program.is_file() && names.any(|name| name.starts_with("claude"))
        };
        let program = std::fs::read_link(format!("/proc/{pid}/exe")).ok().filter(is_claude);
        Self { program, words: command_line.split_terminator('\0').map(str::to_owned).collect() }
    }

    /// Returns the value of `--flag=value` or `--flag value`.
    pub fn value(&self, flag: &str) -> Option<&str> {
        let mut words = self.words.iter().skip_while(|word| word.split('=').next() != Some(flag));
        match words.next()?.split_once('=') {
            Some((_, value)) => Some(value),
            None => words.next().map(String::as_str),
        }
    }

    pub fn has(&self, flag: &str) -> bool {
        self.words.iter().any(|word| word == flag)
    }

    /// Returns those of `flags` that were given, as they were typed. Each of `flags` comes with the
    /// most values that it takes.
    pub fn repeat(&self, flags: &[(&str, usize)]) -> Vec<String> {
        let mut kept = Vec::new();
        let mut values = 0;
        for word in &self.words {
            let known = flags.iter().find(|(flag, _)| word.split('=').next() == Some(flag));
            if let Some((_, max_values)) = known {
                values = if word.contains('=') { 0 } else { *max_values };
            } else if values == 1 || (values > 1 && !word.starts_with('-')) {
                values -= 1;
            } else {
                values = 0;
                continue;
            }
            kept.push(word.clone());
        }
        kept
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_flags_are_repeated() {
        let words = "claude --agent qa hello --add-dir a b --verbose x --agent=b c --chrome d"
            .split(' ')
            .map(str::to_owned)
            .collect();
        let repeated = Launch { program: None, words }.repeat(&[
            ("--agent", 1),
            ("--add-dir", usize::MAX),
            ("--chrome", 0),
        ]);
        assert_eq!(repeated.join(" "), "--agent qa --add-dir a b --agent=b --chrome");
    }
}

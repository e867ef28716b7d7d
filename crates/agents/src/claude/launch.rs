//! `Launch` is the command line of the running Claude Code. No payload states it, so the system is
//! asked. It is empty where the system hides other processes.

use std::path::PathBuf;

use handoff_base::running::Running;

/// These may be given an empty value, which the system does not show us on Linux.
const FLAGS_WITH_EMPTY_VALUE: [&str; 2] = ["--tools", "--setting-sources"];

pub struct Launch {
    /// It is `None` if the process is not known to be Claude Code's own binary.
    pub program: Option<PathBuf>,
    words: Vec<String>,
}

impl Launch {
    pub fn of(pid: &str) -> Self {
        let Some(Running { program, words, .. }) = pid.parse().ok().and_then(Running::find) else {
            return Self { program: None, words: Vec::new() };
        };
        let is_claude = |program: &PathBuf| {
            let mut names = program.iter().rev().take(3).map(|name| name.to_string_lossy());
            program.is_file() && names.any(|name| name.starts_with("claude"))
        };
        Self { program: program.filter(is_claude), words: with_empty_values(words) }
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

fn with_empty_values(shown: Vec<String>) -> Vec<String> {
    let mut words = Vec::new();
    let mut shown = shown.into_iter().peekable();
    while let Some(word) = shown.next() {
        let lacks_value = FLAGS_WITH_EMPTY_VALUE.contains(&word.as_str())
            && shown.peek().is_none_or(|next| next.starts_with('-'));
        words.push(word);
        if lacks_value {
            words.push(String::new());
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_value_is_put_back() {
        let shown =
            "claude --tools -p --tools Bash --setting-sources".split(' ').map(str::to_owned);
        assert_eq!(
            with_empty_values(shown.collect()),
            ["claude", "--tools", "", "-p", "--tools", "Bash", "--setting-sources", ""]
        );
    }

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

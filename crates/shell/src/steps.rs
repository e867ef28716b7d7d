//! Defines a `ShellStep`, which is one command of a chain, and tells what kind of work it does.

use crate::chain::StepContext;
use crate::launcher::{self, LauncherKind};
use crate::program::file_name;
use crate::{chain, folder};

const GIT_CHANGES: &[&str] =
    &["push", "pull", "commit", "merge", "rebase", "cherry-pick", "revert"];
/// Git's own options, such as `-C folder`, may stand before its subcommand.
const GIT_SUBCOMMAND_WITHIN: usize = 3;
/// `add` is among them because it is repeated with each try at a commit.
const GIT_LOOKS: &[&str] = &["status", "diff", "log", "show", "rev-parse", "ls-files", "add"];
const GITHUB_CHANGES: &[&str] = &[
    "create", "comment", "close", "reopen", "merge", "edit", "review", "ready", "delete", "-f",
    "-F", "-X", "--method",
];
const TEST_FILTERS: &[&str] =
    &["-run", "-k", "-t", "--filter", "--grep", "--tests", "-Dtest", "-only-testing"];
/// These programs may have their own options before or between subcommands: `npm run -s test`.
const TAKE_OPTIONS_ANYWHERE: &[&str] =
    &["npm", "pnpm", "yarn", "bun", "npx", "deno", "cargo", "uv", "poetry", "just"];
pub(crate) const PACKAGE_VERBS: &[&str] = &[
    "install",
    "i",
    "add",
    "uninstall",
    "remove",
    "update",
    "upgrade",
    "show",
    "list",
    "ls",
    "why",
    "view",
    "info",
];
/// These mean the same in the next shell.
const LASTING_VARIABLES: &[&str] = &["$HOME", "$PATH", "$PWD", "$(pwd)", "$(nproc)"];
const MAX_SUBCOMMANDS: usize = 2;
#[rustfmt::skip]
const CHECK_WORDS: &[&str] = &[
    "test", "tests", "pytest", "unittest", "jest", "vitest", "rspec", "phpunit", "nextest", "ctest",
    "tox", "check", "build", "lint", "eslint", "clippy", "tsc", "mypy", "ruff", "vet", "typecheck",
    "make", "compile", "verify", "ci", "e2e", "mvn", "gradle", "gradlew", "xcodebuild",
];
const TEST_WORDS: &[&str] = &["test", "jest", "spec", "phpunit", "tox", "e2e"];
/// These programs look around, move files or steer the shell. How they end says nothing of the
/// project. Reserved words are among them because they may follow `time`.
#[rustfmt::skip]
const INCIDENTAL: &[&str] = &[
    ".", "awk", "basename", "break", "case", "cat", "cd", "chmod", "command", "continue", "cp",
    "cut", "date", "df", "diff", "dirname", "du", "echo", "env", "exit", "export", "false", "fd", "file",
    "find", "for", "grep", "head", "if", "jq", "kill", "less", "ln", "local", "ls", "lsof", "mkdir",
    "mv", "nl", "open", "pgrep", "pkill", "popd", "printf", "ps", "pushd", "pwd", "read",
    "realpath", "return", "rg", "rm", "rmdir", "sed", "set", "sleep", "sort", "source", "stat",
    "tail", "tee", "test", "touch", "tr", "trap", "tree", "true", "type", "uniq", "unset", "until",
    "wait", "wc", "which", "while", "xargs",
];
/// These incidental programs may change how a later command ends.
const INCIDENTAL_CHANGES: &[&str] = &[
    "chmod", "cp", "kill", "ln", "mkdir", "mv", "open", "pkill", "rm", "rmdir", "sleep", "touch",
    "xargs",
];

/// A step is one command of a chain. Its redirections and the pipes after it are in `setting`.
#[derive(Clone, Debug, PartialEq)]
pub struct ShellStep {
    pub(crate) words: Vec<String>,
    /// This many of the first words only prepare the program, as in `RUST_LOG=1 timeout 60`.
    pub(crate) preamble: usize,
    /// This is where an earlier `cd` went, or else where the chain began, if that is known.
    pub folder: Option<String>,
    pub setting: StepContext,
}

/// Returns the steps of `command` that do more than look around.
pub fn working_steps(command: &str) -> Vec<ShellStep> {
    chain::read(command, None).into_iter().filter(ShellStep::does_work).collect()
}

impl ShellStep {
    pub fn text(&self) -> String {
        self.words.join(" ")
    }

    pub fn program(&self) -> &str {
        file_name(&self.words[self.preamble])
    }

    /// Returns the program with its subcommands or script: `cargo test`, `npm run build`,
    /// `python3 tools/gen.py`.
    pub fn family(&self) -> String {
        // A git command that stopped on a conflict is finished by another, so they are one family.
        if self.program() == "git" {
            return if self.has_any(&["push"]) { "git push" } else { "git" }.to_owned();
        }
        let arguments = self.arguments_without_runner_options();
        let names = arguments.iter().copied().take(self.family_len(&arguments));
        Vec::from_iter(std::iter::once(self.program()).chain(names)).join(" ")
    }

    /// Drops each option with the path after it. A name after it may be a subcommand, and stays.
    fn arguments_without_runner_options(&self) -> Vec<&str> {
        let arguments = self.arguments().iter().map(String::as_str);
        if !TAKE_OPTIONS_ANYWHERE.contains(&self.program()) {
            return arguments.collect();
        }
        let before = std::iter::once("").chain(arguments.clone());
        let is_kept = |(word, before): &(&str, &str)| {
            !word.starts_with('-') && (is_name(word) || !before.starts_with('-'))
        };
        let own = arguments.take_while(|word| *word != "--");
        own.zip(before).filter(is_kept).map(|(word, _)| word).collect()
    }

    /// Returns how many of the first arguments say what is run, and not what it is run on.
    fn family_len(&self, arguments: &[&str]) -> usize {
        // An option's value may take up one more word, as in `pnpm --filter web run test`.
        let reach = MAX_SUBCOMMANDS + usize::from(TAKE_OPTIONS_ANYWHERE.contains(&self.program()));
        let names = arguments.iter().take(reach).take_while(|word| is_name(word)).count();
        if let Some(check) = arguments[..names].iter().position(|word| is_check_word(word)) {
            check + 1
        } else if names > 0 || is_check_word(self.program()) {
            names.min(MAX_SUBCOMMANDS)
        } else if arguments.first() == Some(&"-m") {
            2
        } else {
            1
        }
    }

    /// Returns whether it tests, builds or lints.
    pub fn is_check(&self) -> bool {
        let family = self.family();
        // `pip install pytest` runs no test.
        let names = family.split(' ').take_while(|name| !PACKAGE_VERBS.contains(name));
        !matches!(self.program(), "git" | "gh")
            && names.flat_map(|name| name.split([':', '-', '_', '.', '/'])).any(is_check_word)
    }

    pub fn is_test(&self) -> bool {
        let family = self.family();
        TEST_WORDS.iter().any(|word| family.contains(word)) && self.is_check()
    }

    /// Returns whether it picks out single tests by name.
    pub fn is_filtered(&self) -> bool {
        let is_filter = |word: &String| {
            let option = word.split(['=', ':']).next().unwrap_or_default();
            TEST_FILTERS.contains(&option) || word.contains("::")
        };
        self.arguments().iter().any(is_filter) && self.is_check()
    }

    /// Returns whether it does more than look around, filter another command's output or supply
    /// its arguments.
    pub fn does_work(&self) -> bool {
        if self.setting.serves_another {
            return false;
        }
        if self.program() == "git" {
            let mut first_words = self.arguments().iter().take(GIT_SUBCOMMAND_WITHIN);
            return first_words.any(|word| GIT_CHANGES.contains(&word.as_str()));
        }
        let is_name_or_path = self.words[self.preamble]
            .starts_with(|first: char| first.is_alphabetic() || "./~".contains(first));
        is_name_or_path && !INCIDENTAL.contains(&self.program())
    }

    /// Returns whether it changes something on GitHub.
    pub fn posts(&self) -> bool {
        self.program() == "gh" && self.has_any(GITHUB_CHANGES)
    }

    /// Returns whether it surely leaves the project and the machine unchanged, redirections aside.
    pub fn is_read_only(&self) -> bool {
        match self.program() {
            "git" => self.arguments().first().is_some_and(|first| GIT_LOOKS.contains(&&**first)),
            "sed" => self.has_any(&["-n"]),
            program => INCIDENTAL.contains(&program) && !INCIDENTAL_CHANGES.contains(&program),
        }
    }

    /// Returns the text up to the first word that is a message, a script or a variable.
    pub fn text_before_long_word(&self) -> String {
        let words = self.words.iter().take_while(|word| !word.contains(['\n', '…', '$', '`']));
        words.map(String::as_str).collect::<Vec<_>>().join(" ")
    }

    /// Returns the text with what was exported or sourced before it, and with its redirections.
    pub fn text_in_setting(&self) -> String {
        let mut text = self.setting.preparations.clone();
        text.push(self.text());
        let redirections = self.setting.redirections.iter().filter(|(operator, target)| {
            !operator.contains("<<")
                && !operator.ends_with('&')
                && (target != "/dev/null" || operator == "<")
        });
        let redirections = redirections.map(|(operator, target)| format!(" {operator} {target}"));
        text.join(" && ") + &redirections.collect::<String>()
    }

    /// Returns `text_in_setting`, if typing that in the step's folder would repeat the step
    /// exactly.
    pub fn repeatable_text(&self) -> Option<String> {
        let text = self.text_in_setting();
        let without_lasting =
            LASTING_VARIABLES.iter().fold(text.clone(), |rest, name| rest.replace(name, ""));
        let is_whole = !self.setting.lacks_part
            && !without_lasting.contains(['$', '`', '\n', '…'])
            && self.folder.as_deref().is_none_or(folder::is_literal);
        is_whole.then_some(text)
    }

    /// Returns the words from the program on, as the program gets them.
    pub fn unquoted_words(&self) -> Vec<String> {
        self.words[self.preamble..].iter().map(|word| unquoted(word)).collect()
    }

    /// Returns every word unquoted, including the preamble and what follows a long message.
    pub(crate) fn all_words(&self) -> Vec<String> {
        self.words.iter().chain(&self.setting.later_words).map(|word| unquoted(word)).collect()
    }

    /// Returns what it is started with beside its arguments: variables, sourced files and `sudo`.
    pub fn environment(&self) -> Vec<&str> {
        let own = self.words[..self.preamble].iter();
        let own = own.filter(|word| word.contains('=') || *word == "sudo");
        self.setting.preparations.iter().chain(own).map(String::as_str).collect()
    }

    fn has_any(&self, wanted: &[&str]) -> bool {
        self.arguments().iter().any(|word| wanted.contains(&word.as_str()))
    }

    pub(crate) fn arguments(&self) -> &[String] {
        &self.words[self.preamble + 1..]
    }
}

/// Returns whether `word` is a prefix such as `sudo`, an assignment, or a number such as the
/// seconds after `timeout`.
pub(crate) fn is_preamble(word: &str) -> bool {
    launcher::kind_of(word) == Some(LauncherKind::Prefix)
        || word.contains('=')
        || word.starts_with(|first: char| first.is_ascii_digit())
}

/// Returns whether `word` could be a subcommand, and is not an option, a path or a string.
pub(crate) fn is_name(word: &str) -> bool {
    word.starts_with(char::is_alphabetic) && !word.contains(['/', '.', '=', '"', '\''])
}

pub(crate) fn is_check_word(word: &str) -> bool {
    CHECK_WORDS.contains(&word)
}

/// Removes the quotes. A backslash outside quotes stays, since it is mostly part of a Windows path.
pub(crate) fn unquoted(word: &str) -> String {
    if word.contains(['"', '\''])
        && let Some(parts) = shlex::split(word)
    {
        return parts.join(" ");
    }
    word.replace("\\ ", " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(command: &str) -> ShellStep {
        working_steps(command).remove(0)
    }

    #[test]
    fn a_chain_is_reduced_to_its_work() {
        for (command, expected) in [
            ("cd web && CI=1 npm run build 2>&1 | tail -5; echo done", vec!["CI=1 npm run build"]),
            ("grep -r 'a && make' . | xargs wc || true", vec![]),
            (
                "# don't\n(cargo fmt && cargo test \\\n --all) > log",
                vec!["cargo fmt", "cargo test --all"],
            ),
            (
                "git add . && git commit -m \"$(cat <<'EOF'\nmake it\nEOF\n)\"",
                vec!["git commit -m"],
            ),
            ("cat > a.py <<'EOF'\nmake\nEOF\npytest a.py", vec!["pytest a.py"]),
            ("for n in 1 2; do if go vet; then go test; fi; done", vec!["go vet", "go test"]),
            ("npm test && git commit -m \"cut sho", vec!["npm test", "git commit -m"]),
            ("ID=$(make id | head -1); git status", vec![]),
        ] {
            assert_eq!(
                working_steps(command).iter().map(ShellStep::text).collect::<Vec<_>>(),
                expected,
                "{command}"
            );
        }
    }

    #[test]
    fn a_step_knows_its_folder_family_and_purpose() {
        let test = step("cd web && RUST_LOG=1 timeout 60 cargo test --all queue::retry");
        assert_eq!(test.folder.as_deref(), Some("web"));
        assert_eq!(test.family(), "cargo test");
        assert!(test.is_test() && test.is_filtered());
        let build = step("npm run build:web");
        assert!(build.is_check() && !build.is_test());
        assert_eq!(step("python3 -m http.server 80").family(), "python3 -m http.server");
        assert!(!step("gh run view test").is_check());
    }
}

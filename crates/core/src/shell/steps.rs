//! What a shell command did, and whether a later one repeats it.

use super::script::{self, Word};

const GIT_CHANGES: &[&str] =
    &["push", "pull", "commit", "merge", "rebase", "cherry-pick", "revert"];
/// Git's own options, such as `-C folder`, may stand before its subcommand.
const GIT_SUBCOMMAND_WITHIN: usize = 3;
const GITHUB_CHANGES: &[&str] = &[
    "create", "comment", "close", "reopen", "merge", "edit", "review", "ready", "delete", "-f",
    "-F", "-X", "--method",
];
const TEST_FILTERS: &[&str] =
    &["-run", "-k", "-t", "--filter", "--grep", "--tests", "-Dtest", "-only-testing"];
const LAUNCHERS: &[&str] = &["sudo", "time", "timeout", "nohup", "exec", "env"];
const INTERPRETERS: &[&str] = &["python", "node", "ruby", "perl", "bash", "sh"];
/// Programs whose own options may stand before or between their subcommands: `npm run -s test`.
const RUNNERS: &[&str] =
    &["npm", "pnpm", "yarn", "bun", "npx", "deno", "cargo", "uv", "poetry", "just"];
const MOST_SUBCOMMANDS: usize = 2;
#[rustfmt::skip]
const CHECK_WORDS: &[&str] = &[
    "test", "tests", "pytest", "unittest", "jest", "vitest", "rspec", "phpunit", "nextest", "ctest",
    "tox", "check", "build", "lint", "eslint", "clippy", "tsc", "mypy", "ruff", "vet", "typecheck",
    "make", "compile", "verify", "ci", "e2e", "mvn", "gradle", "gradlew", "xcodebuild",
];
const TEST_WORDS: &[&str] = &["test", "jest", "spec", "phpunit", "tox", "e2e"];
/// Programs that look around, move files or steer the shell. How they end says nothing of the
/// project. Reserved words are among them because they may follow `time`.
#[rustfmt::skip]
const INCIDENTAL: &[&str] = &[
    ".", "awk", "basename", "break", "case", "cat", "chmod", "command", "continue", "cp", "cut",
    "date", "df", "diff", "dirname", "du", "echo", "env", "exit", "export", "false", "fd", "file",
    "find", "for", "grep", "head", "if", "jq", "kill", "less", "ln", "local", "ls", "lsof", "mkdir",
    "mv", "nl", "open", "pgrep", "pkill", "popd", "printf", "ps", "pushd", "pwd", "read",
    "realpath", "return", "rg", "rm", "rmdir", "sed", "set", "sleep", "sort", "source", "stat",
    "tail", "tee", "test", "touch", "tr", "trap", "tree", "true", "type", "uniq", "unset", "until",
    "wait", "wc", "which", "while", "xargs",
];

/// One command of a chain, without its redirections and the pipes that follow it.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    words: Vec<String>,
    /// How many of the first words only prepare the program: `RUST_LOG=1 timeout 60`.
    preamble: usize,
    /// Where an earlier `cd` of the chain went.
    pub folder: Option<String>,
}

/// The steps of `command` that do more than look around.
pub fn working_steps(command: &str) -> Vec<Step> {
    let mut folder = None;
    let mut steps = Vec::new();
    for command in script::read(command).commands {
        // These only filter another command's output, or supply its arguments.
        if command.reads_pipe || command.is_substituted {
            continue;
        }
        // A here-document is a long message, which is not worth keeping with the step.
        let length = command.words.iter().take_while(|word| !word.holds_here_document).count();
        let words = &command.words[..length];
        let preamble = words.iter().take_while(|word| is_preamble(word.text)).count();
        let Some((program, arguments)) = words[preamble..].split_first() else { continue };
        if file_name(program.text) == "cd" {
            folder = arguments.first().map(on_one_line);
        } else if does_work(program.text, arguments) {
            let words = words.iter().map(on_one_line).collect();
            steps.push(Step { words, preamble, folder: folder.clone() });
        }
    }
    steps
}

impl Step {
    pub fn text(&self) -> String {
        self.words.join(" ")
    }

    pub fn program(&self) -> &str {
        file_name(&self.words[self.preamble])
    }

    /// The program with its subcommands or script: `cargo test`, `npm run build`,
    /// `python3 tools/gen.py`.
    pub fn family(&self) -> String {
        // A git command that stopped on a conflict is finished by another, so they are one family.
        if self.program() == "git" {
            return if self.has_any(&["push"]) { "git push" } else { "git" }.to_owned();
        }
        let arguments = self.arguments_without_runner_options();
        let mut family = self.program().to_owned();
        for argument in arguments.iter().take(self.family_length(&arguments)) {
            family.push(' ');
            family.push_str(argument);
        }
        family
    }

    /// An option goes with the path after it. A name after it may be a subcommand, and stays.
    fn arguments_without_runner_options(&self) -> Vec<&str> {
        let arguments = self.arguments().iter().map(String::as_str);
        if !RUNNERS.contains(&self.program()) {
            return arguments.collect();
        }
        let before = std::iter::once("").chain(arguments.clone());
        let is_kept = |(word, before): &(&str, &str)| {
            !word.starts_with('-') && (is_name(word) || !before.starts_with('-'))
        };
        let own = arguments.take_while(|word| *word != "--");
        own.zip(before).filter(is_kept).map(|(word, _)| word).collect()
    }

    /// How many of the first arguments say what is run, and not what it is run on.
    fn family_length(&self, arguments: &[&str]) -> usize {
        // One more, for an option's value: `pnpm --filter web run test`.
        let reach = MOST_SUBCOMMANDS + usize::from(RUNNERS.contains(&self.program()));
        let names = arguments.iter().take(reach).take_while(|word| is_name(word)).count();
        if let Some(check) = arguments[..names].iter().position(|word| is_check_word(word)) {
            check + 1
        } else if names > 0 || is_check_word(self.program()) {
            names.min(MOST_SUBCOMMANDS)
        } else if arguments.first() == Some(&"-m") {
            2
        } else {
            1
        }
    }

    /// Whether it tests, builds or lints.
    pub fn is_check(&self) -> bool {
        !matches!(self.program(), "git" | "gh")
            && self.family().split([' ', ':', '-', '_', '.', '/']).any(is_check_word)
    }

    pub fn is_test(&self) -> bool {
        let family = self.family();
        TEST_WORDS.iter().any(|word| family.contains(word)) && self.is_check()
    }

    /// Whether it picks out single tests by name.
    pub fn is_filtered(&self) -> bool {
        let is_filter = |word: &String| {
            let option = word.split(['=', ':']).next().unwrap_or_default();
            TEST_FILTERS.contains(&option) || word.contains("::")
        };
        self.arguments().iter().any(is_filter) && self.is_check()
    }

    /// What is worth knowing of it for another time. Of a command that posts something, that is
    /// its name alone.
    pub fn reusable_text(&self) -> Option<String> {
        let asks_version = self.arguments().len() == 1
            && self.has_any(&["version", "--version", "-V", "--help", "-h"]);
        if asks_version || self.is_inline_script() || self.program() == "git" {
            return None;
        }
        let needs_variable =
            self.words.iter().any(|word| word.trim_start_matches('"').starts_with('$'));
        let posts = self.program() == "gh" && self.has_any(GITHUB_CHANGES);
        Some(if needs_variable || posts { format!("{} …", self.family()) } else { self.text() })
    }

    /// Whether this step's success shows that `failed` would pass too. A check must not be
    /// narrower.
    pub fn vouches_for(&self, failed: &Self) -> bool {
        let narrows = |word: &String| {
            let is_wide = word.starts_with('-') || matches!(word.as_str(), "." | "./...");
            !is_wide && !failed.words.contains(word)
        };
        let is_narrower = self.arguments().iter().any(narrows);
        self.family() == failed.family() && !(is_narrower && self.is_check())
    }

    fn is_inline_script(&self) -> bool {
        let is_inline = |first: &String| matches!(first.as_str(), "-c" | "-e" | "-" | "-p");
        let is_interpreter = INTERPRETERS.iter().any(|name| self.program().starts_with(name));
        is_interpreter && self.arguments().first().is_none_or(is_inline)
    }

    fn has_any(&self, wanted: &[&str]) -> bool {
        self.arguments().iter().any(|word| wanted.contains(&word.as_str()))
    }

    fn arguments(&self) -> &[String] {
        &self.words[self.preamble + 1..]
    }
}

fn does_work(program: &str, arguments: &[Word<'_>]) -> bool {
    if file_name(program) == "git" {
        let mut first_words = arguments.iter().take(GIT_SUBCOMMAND_WITHIN);
        return first_words.any(|word| GIT_CHANGES.contains(&word.text));
    }
    let is_name_or_path =
        program.starts_with(|first: char| first.is_alphabetic() || "./~".contains(first));
    is_name_or_path && !INCIDENTAL.contains(&file_name(program))
}

/// A launcher, an assignment, or a number such as the seconds after `timeout`.
fn is_preamble(word: &str) -> bool {
    LAUNCHERS.contains(&word)
        || word.contains('=')
        || word.starts_with(|first: char| first.is_ascii_digit())
}

/// Whether `word` could be a subcommand, and is no option, path or string.
fn is_name(word: &str) -> bool {
    word.starts_with(char::is_alphabetic) && !word.contains(['/', '.', '=', '"', '\''])
}

fn is_check_word(word: &str) -> bool {
    CHECK_WORDS.contains(&word)
}

fn file_name(program: &str) -> &str {
    program.rsplit(['/', '\\']).next().unwrap_or_default()
}

/// Without the line ends that a backslash continues.
fn on_one_line(word: &Word<'_>) -> String {
    if word.text.contains('\n') { word.text.replace("\\\n", "") } else { word.text.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(command: &str) -> Step {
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
                working_steps(command).iter().map(Step::text).collect::<Vec<_>>(),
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

    #[test]
    fn one_off_acts_are_not_offered_again() {
        for (command, expected) in [
            ("gh pr comment 7 --body hi", Some("gh pr comment …")),
            ("gh pr diff $number", Some("gh pr diff …")),
            ("gh pr checks 7", Some("gh pr checks 7")),
            ("go version", None),
            ("python3 -c 'print(1)'", None),
        ] {
            assert_eq!(step(command).reusable_text().as_deref(), expected);
        }
    }

    #[test]
    fn only_a_run_as_wide_vouches_for_a_failed_check() {
        for (passed, failed, expected) in [
            ("go test ./...", "go test ./queue -run TestRetry", true),
            ("go test ./mail", "go test ./queue", false),
            ("cargo test retry", "cargo test", false),
            ("pytest -q", "pytest tests/test_a.py", true),
            ("cargo build", "cargo test", false),
            ("pnpm -s lint", "pnpm -s test", false),
            ("npm run -s lint", "npm run -s test", false),
            ("npm run test", "npm run -s test", true),
            ("pnpm -C apps/web lint", "pnpm -C apps/web test", false),
            ("pnpm -C apps/api test", "pnpm -C apps/web test", false),
            ("pnpm --filter web run lint", "pnpm --filter web run test", false),
            ("git commit -m x", "git merge topic", true),
            ("git commit -m x", "git push", false),
            ("git push origin HEAD", "git push", true),
        ] {
            assert_eq!(step(passed).vouches_for(&step(failed)), expected, "{passed} for {failed}");
        }
    }
}

//! What a step asks for, however it is launched: `uv run pytest -q a.py` and
//! `python3 -m pytest a.py` both ask for `pytest` on `a.py`.

use crate::steps::{INTERPRETERS, PACKAGE_VERBS, Step, file_name, is_check_word, is_name};

/// Options whose value may be the next word.
#[rustfmt::skip]
const TAKES_VALUE: &[&str] = &[
    "-C", "-c", "-e", "-F", "-H", "-j", "-k", "-m", "-o", "-p", "-R", "-t", "-X", "-run", "-skip",
    "-tags", "-timeout", "-count", "-scheme", "-project", "-destination", "-configuration",
    "--base", "--bin", "--body", "--config", "--configuration", "--cwd", "--deselect", "--dir",
    "--directory", "--exclude", "--extra", "--features", "--filter", "--grep", "--group", "--head",
    "--ignore", "--manifest-path", "--message", "--notes", "--package", "--prefix", "--project",
    "--python", "--repo", "--reporter", "--skip", "--target", "--tb", "--test", "--tests",
    "--timeout", "--title", "--verbosity", "--with",
];
const PACKAGE_MANAGERS: &[&str] = &["npm", "pnpm", "yarn", "bun"];
/// Beside the verbs for packages, these subcommands are not the project's scripts either.
const PACKAGE_MANAGERS_OWN: &[&str] = &[
    "publish", "pack", "whoami", "login", "version", "config", "link", "audit", "outdated", "init",
];
/// Their arguments are goals, which together say what is done.
const GOAL_RUNNERS: &[&str] = &["make", "just", "task", "rake", "gradle", "mvn", "xcodebuild"];
/// These take no subcommand, so a plain word after them is what they work on.
#[rustfmt::skip]
const PLAIN_TOOLS: &[&str] = &[
    "pytest", "unittest", "jest", "vitest", "mocha", "rspec", "phpunit", "ctest", "mypy", "pyright",
    "eslint", "tsc", "prettier", "black", "flake8", "gofmt", "shellcheck",
];
const SCRIPT_ENDINGS: &[&str] = &[".sh", ".py", ".js", ".rb", ".pl"];
const TWO_SUBCOMMANDS: &[&str] = &["gh", "glab", "docker", "podman", "mise", "deno", "nix"];
/// The subcommands and scripts that start a server.
const SERVER_WORDS: &[&str] = &[
    "dev",
    "serve",
    "server",
    "start",
    "up",
    "runserver",
    "preview",
    "uvicorn",
    "gunicorn",
    "vite",
];
#[rustfmt::skip]
const CHORE_WORDS: &[&str] = &[
    "fmt", "format", "prettier", "gofmt", "black", "generate", "codegen", "migrate", "bench",
];
/// With one of these, the tool only says what it would do.
#[rustfmt::skip]
const RUNS_NOTHING: &[&str] = &[
    "--collect-only", "--co", "--no-run", "--list", "-list", "--listTests", "--list-tests",
    "--dry-run", "--help", "-h", "--version", "--fixtures", "--showConfig", "-DskipTests",
];
/// These say which project is meant.
const PLACING: &[&str] =
    &["-C", "--dir", "--cwd", "--prefix", "--directory", "--manifest-path", "--config", "-scheme"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Invocation {
    /// The tool with its subcommand or script: `pytest`, `cargo test`, `npm build`, `gen.py`.
    pub action: String,
    /// The other arguments that are no options.
    pub targets: Vec<String>,
    /// Each with its value, which is empty if it has none.
    pub options: Vec<(String, String)>,
    /// The programs up to the tool, as written: `uv run pytest`, `.venv/bin/pytest`.
    pub launch: Vec<String>,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Form {
    #[default]
    Tool,
    /// A goal or script that the project has defined for a task runner.
    Task,
    /// A file that is run.
    Script,
    /// A program that is given in the command itself.
    Inline,
}

impl Invocation {
    pub fn runs_nothing(&self) -> bool {
        self.has_option(RUNS_NOTHING)
            || [" version", " help"].iter().any(|ending| self.action.ends_with(ending))
            || (self.action.starts_with("make") && self.has_option(&["-n"]))
    }

    /// The same for all runs that differ only in how much of one job they do.
    pub fn job(&self) -> String {
        let mut job = self.action.clone();
        for (name, value) in &self.options {
            let picks_package =
                self.form == Form::Task && matches!(&**name, "--filter" | "-F" | "-w");
            if picks_package || PLACING.contains(&name.as_str()) || name == "-tags" {
                job.extend([" ", name, " ", value]);
            }
        }
        job
    }

    /// Whether it names a file, folder or package to work on, and not the whole project.
    pub fn has_narrow_target(&self) -> bool {
        self.targets.iter().any(|target| !matches!(&**target, "." | "./" | "./..."))
    }

    pub fn of(step: &Step) -> Self {
        let mut invocation = Self::default();
        let plain = invocation.take_options(step.unquoted_words());
        let plain: Vec<&str> = plain.iter().map(String::as_str).collect();
        let mut start = 0;
        while let Some(length) = invocation.launcher_length(&plain[start..]) {
            start += length;
        }
        invocation.launch = plain[..=start].iter().map(|word| (*word).to_owned()).collect();
        invocation.take_action(plain[start], &plain[start + 1..]);
        invocation
    }

    pub fn has_option(&self, names: &[&str]) -> bool {
        self.options.iter().any(|(name, _)| names.contains(&name.as_str()))
    }

    pub fn value(&self, names: &[&str]) -> Option<&str> {
        let option = self.options.iter().find(|(name, _)| names.contains(&name.as_str()));
        option.map(|(_, value)| value.as_str()).filter(|value| !value.is_empty())
    }

    pub fn starts_server(&self) -> bool {
        let task = self.targets.first().filter(|_| self.form == Form::Script);
        self.says_any(SERVER_WORDS)
            || task.is_some_and(|task| SERVER_WORDS.contains(&task.as_str()))
    }

    /// Whether it formats, generates or migrates.
    pub fn is_chore(&self) -> bool {
        self.says_any(CHORE_WORDS)
    }

    fn says_any(&self, words: &[&str]) -> bool {
        self.action.split([' ', ':', '.', '-', '_']).any(|word| words.contains(&word))
    }

    /// Returns the other words, the program first.
    fn take_options(&mut self, words: Vec<String>) -> Vec<String> {
        let mut plain: Vec<String> = Vec::new();
        let mut words = words.into_iter().peekable();
        while let Some(word) = words.next() {
            if plain.is_empty() || !word.starts_with('-') {
                plain.push(word);
            } else if let Some((name, value)) = word.split_once('=').or(word.split_once(':')) {
                self.options.push((name.to_owned(), value.to_owned()));
            } else if word != "--" {
                let value =
                    words.next_if(|next| !next.starts_with('-') && takes_value(&word, &plain));
                self.options.push((word, value.unwrap_or_default()));
            }
        }
        plain
    }

    /// How many of the first words only launch the program that follows them.
    fn launcher_length(&mut self, words: &[&str]) -> Option<usize> {
        let program = tool_name(words[0]);
        match (program, &words[1..]) {
            ("npx" | "bunx" | "pnpx" | "uvx", [_, ..]) => Some(1),
            ("uv" | "poetry" | "pipenv" | "pdm" | "pipx", ["run", _, ..])
            | ("npm" | "pnpm" | "yarn" | "bundle" | "mise", ["exec" | "dlx", _, ..]) => Some(2),
            ("pnpm" | "yarn", [tool, ..])
                if PLAIN_TOOLS.contains(tool) || *tool == "playwright" =>
            {
                Some(1)
            }
            ("python", [_, ..]) => {
                let is_module = |(name, value): &(String, String)| name == "-m" && value.is_empty();
                let index = self.options.iter().position(is_module)?;
                self.options.remove(index);
                Some(1)
            }
            _ => None,
        }
    }

    fn take_action(&mut self, written: &str, rest: &[&str]) {
        let program = tool_name(written);
        let mut action = vec![program];
        let mut rest = rest;
        if PACKAGE_MANAGERS.contains(&program) {
            let runs = matches!(rest, ["run" | "run-script", ..]);
            rest = &rest[usize::from(runs)..];
            action = ["npm"].into_iter().chain(rest.first().copied()).collect();
            let is_own =
                |word: &&str| PACKAGE_VERBS.contains(word) || PACKAGE_MANAGERS_OWN.contains(word);
            if rest.first().is_some_and(|script| runs || !is_own(script)) {
                self.form = Form::Task;
            }
            rest = rest.get(1..).unwrap_or_default();
        } else if GOAL_RUNNERS.contains(&program) {
            action.extend(rest.iter().filter(|goal| **goal != "clean" || rest.len() == 1));
            (self.form, rest) = (Form::Task, &[]);
        } else if INTERPRETERS.contains(&program) && !self.has_option(&["--test"]) {
            self.form = Form::Inline;
            if let Some((script, more)) =
                rest.split_first().filter(|_| !self.has_option(&["-c", "-e", "-p", "-"]))
            {
                (self.form, action, rest) = (Form::Script, vec![file_name(script)], more);
            }
        } else if written.contains('/')
            && SCRIPT_ENDINGS.iter().any(|ending| written.ends_with(ending))
        {
            // The same action as when an interpreter is named before it.
            self.form = Form::Script;
        } else if !PLAIN_TOOLS.contains(&program) {
            if program == "docker-compose" {
                action = vec!["docker", "compose"];
            }
            let names = rest.iter().take_while(|word| is_name(word));
            let has_two = TWO_SUBCOMMANDS.contains(&program)
                && !rest.first().is_some_and(|first| is_check_word(first));
            let length = names.take(1 + usize::from(has_two)).count();
            action.extend(&rest[..length]);
            rest = &rest[length..];
            match action[..] {
                ["mise", "run", _] | ["deno", "task", _] => self.form = Form::Task,
                _ if written.contains('/') && !written.starts_with(['/', '~']) => {
                    self.form = Form::Script
                }
                _ => {}
            }
        }
        if matches!(action[..], ["vitest"] | ["cargo", "nextest"]) && rest.first() == Some(&"run") {
            rest = &rest[1..];
        }
        self.action = action.join(" ");
        self.targets = rest.iter().map(|word| (*word).to_owned()).collect();
    }
}

/// `plain` holds the words before the option that are no options.
fn takes_value(option: &str, plain: &[String]) -> bool {
    let program = tool_name(&plain[0]);
    let follows_python = plain.last().is_some_and(|last| tool_name(last) == "python");
    match option {
        "-m" if follows_python => false,
        "-w" | "--workspace" => program == "npm",
        "-f" => program.starts_with("docker") || program == "make",
        "-b" | "-B" => matches!(program, "git" | "gh"),
        "-am" => true,
        "--test" => program != "node",
        _ => TAKES_VALUE.contains(&option),
    }
}

/// One name for the ways of calling a program: `python3.12`, `./gradlew.bat`.
fn tool_name(written: &str) -> &str {
    let name = file_name(written);
    let name = [".exe", ".cmd", ".bat"]
        .iter()
        .find_map(|ending| name.strip_suffix(ending))
        .unwrap_or(name);
    match name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.') {
        "python" | "py" => "python",
        "pip" => "pip",
        "gradlew" => "gradle",
        "mvnw" => "mvn",
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::steps::working_steps;

    #[test]
    fn the_action_is_the_same_however_it_is_launched() {
        for (action, targets, commands) in [
            (
                "pytest",
                "tests",
                &[
                    "pytest tests",
                    "uv run --with x python3 -m pytest -m slow tests",
                    ".venv/bin/pytest -q tests",
                ][..],
            ),
            ("npm test", "a.ts", &["npm run -s test -- a.ts", "pnpm --filter web test a.ts"]),
            ("vitest", "", &["npx vitest run", "pnpm exec vitest", "yarn vitest"]),
            ("gen.sh", "1", &["./tools/gen.sh 1", "bash tools/gen.sh 1"]),
            (
                "docker compose up",
                "db",
                &["docker-compose up -d db", "docker compose -f a.yml up db"],
            ),
            ("git push", "origin", &["git -C web push -f origin"]),
        ] {
            for command in commands {
                let invocation = Invocation::of(&working_steps(command)[0]);
                assert_eq!(
                    (&*invocation.action, &*invocation.targets.join(" ")),
                    (action, targets)
                );
            }
        }
    }
}

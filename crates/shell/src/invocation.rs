//! Sums up a step as an `Invocation`, which is the same however the step is launched. Both
//! `uv run pytest -q a.py` and `python3 -m pytest a.py` ask for `pytest` on `a.py`.
//!
//! Hashes of these values are stored, so they must not change for a command that is understood.

use crate::launcher::{self, Launcher, LauncherKind};
use crate::program::{PACKAGE_MANAGERS, Program, file_name, tool_name};
use crate::steps::{PACKAGE_VERBS, ShellStep, is_check_word, is_name};

/// These options may take the next word as their value.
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
/// A step is named after these interpreters, and not after the script that they run.
const NAMED_INTERPRETERS: &[&str] = &["php", "zsh", "dash", "fish"];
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
const SCRIPT_SUFFIXES: &[&str] = &[".sh", ".py", ".js", ".rb", ".pl"];
const TWO_SUBCOMMANDS: &[&str] = &["gh", "glab", "docker", "podman", "mise", "deno", "nix"];
/// These subcommands and scripts start a server.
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
const PROJECT_OPTIONS: &[&str] =
    &["-C", "--dir", "--cwd", "--prefix", "--directory", "--manifest-path", "--config", "-scheme"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Invocation {
    /// The action is the tool with its subcommand or script: `pytest`, `cargo test`, `gen.py`.
    pub action: String,
    /// The targets are the other arguments that are not options.
    pub targets: Vec<String>,
    /// Each option comes with its value, which is empty if it has none.
    pub options: Vec<(String, String)>,
    /// These are the programs up to the tool, as written: `uv run pytest`, `.venv/bin/pytest`.
    pub launch: Vec<String>,
    pub form: InvocationKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum InvocationKind {
    #[default]
    Tool,
    /// The step runs a goal or script that the project has defined for a task runner.
    Task,
    /// The step runs a file.
    Script,
    /// The step runs code that is given in the command itself.
    Inline,
}

impl Invocation {
    pub fn runs_nothing(&self) -> bool {
        self.has_option(RUNS_NOTHING)
            || [" version", " help"].iter().any(|suffix| self.action.ends_with(suffix))
            || (self.action.starts_with("make") && self.has_option(&["-n"]))
    }

    /// Returns a name that is shared by all runs that differ only in how much of one job they do.
    pub fn job(&self) -> String {
        let mut job = self.action.clone();
        for (name, value) in &self.options {
            let picks_package =
                self.form == InvocationKind::Task && matches!(&**name, "--filter" | "-F" | "-w");
            if picks_package || PROJECT_OPTIONS.contains(&name.as_str()) || name == "-tags" {
                job.extend([" ", name, " ", value]);
            }
        }
        job
    }

    /// Returns whether it names a file, folder or package to work on, and not the whole project.
    pub fn has_narrow_target(&self) -> bool {
        self.targets.iter().any(|target| !matches!(&**target, "." | "./" | "./..."))
    }

    pub fn of(step: &ShellStep) -> Self {
        let mut invocation = Self::default();
        let all = step.unquoted_words();
        let mut words = &all[..];
        while let Some(tool) = tool_behind(words) {
            invocation.take_launcher(&words[..words.len() - tool.len()]);
            words = tool;
        }
        let plain = invocation.take_options(words.to_vec());
        let plain: Vec<&str> = plain.iter().map(String::as_str).collect();
        invocation.launch.push(plain[0].to_owned());
        invocation.take_action(plain[0], &plain[1..]);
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
        let is_task_of_script = |task: &String| {
            self.form == InvocationKind::Script && SERVER_WORDS.contains(&task.as_str())
        };
        self.action_has_any(SERVER_WORDS) || self.targets.first().is_some_and(is_task_of_script)
    }

    /// Returns whether it formats, generates or migrates.
    pub fn is_chore(&self) -> bool {
        self.action_has_any(CHORE_WORDS)
    }

    fn action_has_any(&self, words: &[&str]) -> bool {
        self.action.split([' ', ':', '.', '-', '_']).any(|word| words.contains(&word))
    }

    /// Stores the options, and returns the other words, the program first.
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

    /// Stores a launcher's own words: its name, its subcommand and its options.
    fn take_launcher(&mut self, words: &[String]) {
        let name = tool_name(&words[0]);
        let own = words.iter().filter(|word| name != "python" || *word != "-m");
        let plain = self.take_options(own.cloned().collect());
        let is_subcommand = |word: &&String| {
            launcher::named(name).any(|row| row.subcommands.contains(&word.as_str()))
        };
        self.launch.push(words[0].clone());
        self.launch.extend(plain.iter().skip(1).find(is_subcommand).cloned());
    }

    fn take_action(&mut self, written: &str, mut rest: &[&str]) {
        let program = tool_name(written);
        let mut action = vec![program];
        if PACKAGE_MANAGERS.contains(&program) {
            let runs = matches!(rest, ["run" | "run-script", ..]);
            rest = &rest[usize::from(runs)..];
            action = ["npm"].into_iter().chain(rest.first().copied()).collect();
            let is_own =
                |word: &&str| PACKAGE_VERBS.contains(word) || PACKAGE_MANAGERS_OWN.contains(word);
            if rest.first().is_some_and(|script| runs || !is_own(script)) {
                self.form = InvocationKind::Task;
            }
            rest = rest.get(1..).unwrap_or_default();
        } else if GOAL_RUNNERS.contains(&program) {
            action.extend(rest.iter().filter(|goal| **goal != "clean" || rest.len() == 1));
            self.form = InvocationKind::Task;
            rest = &[];
        } else if is_interpreter(program) && !self.has_option(&["--test"]) {
            self.form = InvocationKind::Inline;
            if let [script, more @ ..] = rest
                && !self.has_option(&["-c", "-e", "-p", "-"])
            {
                self.form = InvocationKind::Script;
                action = vec![file_name(script)];
                rest = more;
            }
        } else if written.contains('/')
            && SCRIPT_SUFFIXES.iter().any(|suffix| written.ends_with(suffix))
        {
            // The action is the same as when an interpreter is named before the script.
            self.form = InvocationKind::Script;
        } else if !PLAIN_TOOLS.contains(&program) {
            if program == "docker-compose" {
                action = vec!["docker", "compose"];
            }
            let names = rest.iter().take_while(|word| is_name(word));
            let has_two = TWO_SUBCOMMANDS.contains(&program)
                && !rest.first().is_some_and(|first| is_check_word(first));
            let len = names.take(1 + usize::from(has_two)).count();
            action.extend(&rest[..len]);
            rest = &rest[len..];
            match action[..] {
                ["mise", "run", _] | ["deno", "task", _] => self.form = InvocationKind::Task,
                _ if written.contains('/') && !written.starts_with(['/', '~']) => {
                    self.form = InvocationKind::Script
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

/// Returns the command behind a runner of tools or `python -m`, as the guard reads it too.
fn tool_behind(words: &[String]) -> Option<&[String]> {
    let (program, _) = Program::parse(words)?;
    let tool = program.launched(&words[1..], |_| false).filter(|tool| !tool.is_empty())?;
    let own = &words[..words.len() - tool.len()];
    let name = tool_name(&words[0]);
    let is_runner = |row: &Launcher| {
        row.kind == LauncherKind::Runner
            && (launcher::TOOL_RUNNERS.contains(&name) || row.command_in(&words[1..]).is_some())
    };
    let runs_module = name == "python" && own.iter().any(|word| word == "-m");
    (runs_module || launcher::named(name).any(is_runner)).then_some(tool)
}

/// `plain` holds the words before the option that are not options.
fn takes_value(option: &str, plain: &[String]) -> bool {
    let program = tool_name(&plain[0]);
    match option {
        "-w" | "--workspace" => program == "npm",
        "-f" => program.starts_with("docker") || program == "make",
        "-b" | "-B" => matches!(program, "git" | "gh"),
        "-am" => true,
        "--test" => program != "node",
        _ => TAKES_VALUE.contains(&option),
    }
}

fn is_interpreter(program: &str) -> bool {
    matches!(launcher::kind_of(program), Some(LauncherKind::Interpreter | LauncherKind::Shell))
        && !NAMED_INTERPRETERS.contains(&program)
}

/// Returns whether `pnpm NAME` runs a tool of this name, and not a script or a subcommand.
pub(crate) fn is_project_tool(name: &str) -> bool {
    PLAIN_TOOLS.contains(&name) || name == "playwright"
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
                    "mise exec python@3.13 -- pytest tests",
                    "uvx --from pytest==8 pytest tests",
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

//! Follows a shell command from step to step. Each step's `StepContext` says which variables it has,
//! and whether the exit code is its own.

use std::ops::Range;

use crate::script::{Link, Script, SimpleCommand, Word};
use crate::steps::{ShellStep, is_preamble, unquoted};
use crate::{folder, script};

const MAX_PREPARATIONS: usize = 6;
const MAX_FILTERS: usize = 8;
/// A longer path is no folder, and would be copied for each step.
const MAX_FOLDER_BYTES: usize = 1_000;
/// This name is never expanded here, so the folder counts as unknown.
const UNKNOWN_FOLDER: &str = "$OLDPWD";

/// A setting describes what stands around a step in its command.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StepContext {
    /// These earlier commands changed its environment, as `source .venv/bin/activate` does.
    pub preparations: Vec<String>,
    /// Each is an operator with its target, as written.
    pub redirections: Vec<(String, String)>,
    /// Its output is piped through these commands.
    pub(crate) filters: Vec<String>,
    /// It filters another command's output, or supplies its arguments.
    pub(crate) serves_another: bool,
    /// If it fails, so does the whole command.
    pub decides_exit: bool,
    /// If it fails, the step after it does not run.
    pub guards_next: bool,
    /// It runs only if an earlier step passed, or failed.
    pub is_conditional: bool,
    /// It may not have run even though the whole command passed.
    pub is_optional: bool,
    pub is_in_background: bool,
    pub has_moved: bool,
    /// It depends on something that is not kept with it, such as a here-document.
    pub lacks_part: bool,
    /// These are its words from a long message on, which the step itself leaves out.
    pub(crate) later_words: Vec<String>,
    /// The texts of its here-documents stand in these ranges of the command.
    pub(crate) here_documents: Vec<Range<usize>>,
}

/// The end of a subshell restores this state.
#[derive(Clone, Default)]
struct ShellState {
    folder: Option<String>,
    has_moved: bool,
    preparations: Vec<String>,
    has_lost_preparation: bool,
}

/// Returns every step of `command`, which began in the folder `start`.
pub fn read(command: &str, start: Option<&str>) -> Vec<ShellStep> {
    let script = script::read(command);
    let has_pipefail = command.contains("pipefail");
    let ends_at_failure = command.contains("set -e");
    let deciding = deciding_exit(&script, has_pipefail);
    let folder = start.map(|start| folder::resolve(None, start));
    let mut shell = ShellState { folder, ..ShellState::default() };
    let mut outer = Vec::new();
    let mut steps = Vec::new();
    let mut link = Link::Sequence;
    let mut is_conditional = false;
    for (index, command) in script.commands.iter().enumerate() {
        // Brackets that open together share one copy, so their number costs nothing.
        if command.opened_subshells > 0 {
            outer.push((command.opened_subshells, shell.clone()));
        }
        let mut prepares = false;
        if let Some(mut step) = shell.step(command) {
            prepares = !command.is_substituted && shell.follow(&step);
            let setting = &mut step.setting;
            setting.filters = filters(&script.commands[index..]);
            setting.decides_exit = deciding[index];
            let last_of_pipe = &script.commands[index + setting.filters.len()];
            setting.guards_next = (has_pipefail || setting.filters.is_empty())
                && (ends_at_failure || last_of_pipe.link == Link::And);
            setting.here_documents = script.here_documents[command.here_documents.clone()].to_vec();
            setting.is_optional = link == Link::Or || command.is_controlled;
            setting.is_conditional = is_conditional || setting.is_optional;
            setting.lacks_part |= script.is_partial && index + 1 == script.commands.len();
            steps.push(step);
        }
        if !command.is_substituted {
            link = if command.link == Link::Pipe { link } else { command.link };
            is_conditional = match command.link {
                Link::And => is_conditional || !prepares,
                Link::Pipe => is_conditional,
                _ => false,
            };
        }
        for _ in 0..command.closed_subshells {
            if let Some((open, before)) = outer.last_mut() {
                shell.clone_from(before);
                *open -= 1;
            }
            outer.pop_if(|(open, _)| *open == 0);
        }
    }
    steps
}

impl ShellState {
    fn step(&self, command: &SimpleCommand<'_>) -> Option<ShellStep> {
        // A here-document is a long message, which is not worth keeping with the step.
        let words = command.words.iter().take_while(|word| !word.holds_here_document);
        let words: Vec<String> = words.map(on_one_line).collect();
        let preamble = words.iter().position(|word| !is_preamble(word))?;
        let redirections = command.redirections.iter();
        let redirections: Vec<_> = redirections
            .map(|redirection| (redirection.operator.to_owned(), on_one_line(&redirection.target)))
            .collect();
        let shorten = |word: &Word<'_>| {
            if word.holds_here_document { "…".to_owned() } else { on_one_line(word) }
        };
        let setting = StepContext {
            preparations: self.preparations.clone(),
            serves_another: command.reads_pipe || command.is_substituted,
            is_in_background: command.link == Link::Background,
            has_moved: self.has_moved,
            lacks_part: self.has_lost_preparation
                || words.len() < command.words.len()
                || redirections.iter().any(|(operator, _)| operator.contains("<<")),
            redirections,
            later_words: command.words[words.len()..].iter().map(shorten).collect(),
            ..StepContext::default()
        };
        Some(ShellStep { words, preamble, folder: self.folder.clone(), setting })
    }

    /// Returns whether the step only prepares the shell.
    fn follow(&mut self, step: &ShellStep) -> bool {
        let first = step.arguments().first().map(String::as_str);
        match (step.program(), first) {
            ("cd" | "pushd" | "Set-Location", Some(path)) if !path.starts_with('-') => {
                self.go_to(&unquoted(path));
            }
            ("cd", None) => self.go_to("~"),
            ("cd" | "popd", _) => self.go_to(UNKNOWN_FOLDER),
            ("export" | "source" | "." | "unset" | "ulimit" | "eval", Some(_))
            | ("nvm" | "fnm" | "conda" | "sdk", Some("use" | "activate")) => {
                if self.preparations.len() < MAX_PREPARATIONS {
                    self.preparations.push(step.text());
                } else {
                    self.has_lost_preparation = true;
                }
            }
            _ => return false,
        }
        true
    }

    fn go_to(&mut self, path: &str) {
        let folder = folder::resolve(self.folder.as_deref(), path);
        let fits = folder.len() <= MAX_FOLDER_BYTES;
        self.folder = Some(if fits { folder } else { UNKNOWN_FOLDER.to_owned() });
        self.has_moved = true;
        // A file that was sourced by a relative path is not found from the new folder.
        let sources_nearby = |preparation: &String| {
            let file = preparation.strip_prefix("source ").or(preparation.strip_prefix(". "));
            file.is_some_and(|file| !folder::is_rooted(file))
        };
        self.has_lost_preparation |= self.preparations.iter().any(sources_nearby);
    }
}

/// Returns, for each command, whether only `&&` stands between it and the end.
fn deciding_exit(script: &Script<'_>, has_pipefail: bool) -> Vec<bool> {
    let mut deciding = vec![false; script.commands.len()];
    let mut reaches_end = true;
    let mut is_last = true;
    for (index, command) in script.commands.iter().enumerate().rev() {
        if command.is_substituted {
            continue;
        }
        reaches_end &= match command.link {
            Link::And | Link::Pipe => true,
            Link::Sequence => is_last,
            Link::Or | Link::Background => false,
        };
        is_last = false;
        let is_piped = command.link == Link::Pipe || script.pipes_group;
        deciding[index] = reaches_end && !command.is_controlled && (has_pipefail || !is_piped);
    }
    deciding
}

/// Returns the commands that the first of `commands` is piped through.
fn filters(commands: &[SimpleCommand<'_>]) -> Vec<String> {
    let piped = commands.windows(2).take_while(|pair| pair[0].link == Link::Pipe);
    let text = |command: &SimpleCommand<'_>| {
        command.words.iter().map(|word| word.text).collect::<Vec<_>>().join(" ")
    };
    piped.take(MAX_FILTERS).map(|pair| text(&pair[1])).collect()
}

/// Returns a word without the line ends that a backslash continues.
fn on_one_line(word: &Word<'_>) -> String {
    if word.text.contains('\n') { word.text.replace("\\\n", "") } else { word.text.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn make(command: &str) -> ShellStep {
        read(command, Some("/p")).into_iter().find(|step| step.program() == "make").unwrap()
    }

    #[test]
    fn the_exit_code_is_a_steps_own_only_through_and() {
        for (command, expected) in [
            ("make", true),
            ("a; make 2>&1 && b | tail;", true),
            ("set -o pipefail; make | tail", true),
            ("(cd a && make)", true),
            ("make | tail", false),
            ("make; echo done", false),
            ("make && a || true", false),
            ("make &", false),
            ("! make", false),
            ("(make && a) | tail", false),
            ("for x in a b; do make; done", false),
        ] {
            assert_eq!(make(command).setting.decides_exit, expected, "{command}");
        }
    }

    #[test]
    fn a_folder_is_followed_into_and_out_of_a_subshell() {
        for (command, expected) in [
            ("cd web; cd 'my app' && make", "/p/web/my app"),
            ("(cd web && a); make", "/p"),
            ("((cd web; a); b); (cd api; make)", "/p/api"),
            ("x=$(cd web; pwd); make", "/p"),
        ] {
            assert_eq!(make(command).folder.as_deref(), Some(expected), "{command}");
        }
    }

    #[test]
    fn a_step_is_whole_with_its_environment_and_redirections_or_not_at_all() {
        for (command, expected) in [
            ("export A=1; B=2 make 2>&1 | tail", Some("export A=1 && B=2 make")),
            ("make <in >out 2>/dev/null", Some("make < in > out")),
            ("for x in a; do make $x; done", None),
            ("make <<E\na\nE", None),
            ("cd $WORK && make", None),
            (". env.sh; cd web; make", None),
        ] {
            assert_eq!(make(command).repeatable_text().as_deref(), expected, "{command}");
        }
    }
}

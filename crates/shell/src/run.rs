//! Follows a command into its launchers and inline scripts, and lists each `Run` that it finds.

use std::path::Path;

use crate::launcher::{self, LauncherKind};
use crate::program::{Program, is_text_option};
use crate::script::{self, Word, is_assignment};
use crate::steps::ShellStep;
use crate::writes::Write;
use crate::{chain, folder, powershell, writes};

/// This limits both `bash -c` within `bash -c`, and one launcher behind another.
const MAX_DEPTH: usize = 6;
const UNKNOWN_BRANCH: &str = "-";

/// A run is one step of a command, with every program that the step starts.
pub struct Run {
    pub step: ShellStep,
    /// Each program starts the next, as in `sudo`, `npx`, `prisma`.
    pub programs: Vec<Program>,
    pub folder: String,
    /// The text includes the variables that the step is given.
    pub text: String,
    /// The step filters another command's output, or supplies its arguments.
    pub is_filter: bool,
    /// The paths are as the command spells them, so they may be relative to `folder`.
    pub writes: Vec<Write>,
    /// This is the message or the body that git or `gh` is given, or what `echo` or a here-document
    /// prints. It is `None` if the command does not show it.
    pub given_text: Option<String>,
    /// An earlier step switched to this branch.
    pub switched_to: Option<String>,
}

/// Returns the runs of `command`, which begins in the folder `start`. `is_tool` knows further
/// tools that `pnpm NAME` and `yarn NAME` may run.
pub fn read(command: &str, start: &str, home: &Path, is_tool: fn(&str) -> bool) -> Vec<Run> {
    let mut reader = RunReader { home, is_tool, runs: Vec::new() };
    reader.read(command, start, 0);
    reader.runs
}

/// Returns `command` without its here-documents and its quoted sentences, unless a shell runs those.
pub fn without_data(command: &str) -> String {
    let script = script::read(command);
    let mut data = script.here_documents;
    for simple in &script.commands {
        let runs_text = |word: &Word<'_>| {
            word.text == "eval" || launcher::kind_of(word.text) == Some(LauncherKind::Shell)
        };
        let is_sentence = |text: &&str| {
            text.starts_with(['"', '\'']) && text.contains([' ', '\n']) && !text.contains("$(")
        };
        if !simple.words.iter().any(runs_text) {
            let sentences = simple.words.iter().map(|word| word.text).filter(is_sentence);
            let start_of = |text: &str| text.as_ptr().addr() - command.as_ptr().addr();
            data.extend(sentences.map(|text| start_of(text)..start_of(text) + text.len()));
        }
    }
    data.sort_by_key(|range| range.start);
    let mut rest = String::new();
    let mut done = 0;
    for range in data.into_iter().filter(|range| !range.is_empty()) {
        if range.start >= done {
            rest.extend([&command[done..range.start], "…"]);
        }
        done = done.max(range.end);
    }
    rest + &command[done..]
}

struct RunReader<'a> {
    home: &'a Path,
    is_tool: fn(&str) -> bool,
    runs: Vec<Run>,
}

impl RunReader<'_> {
    fn read(&mut self, command: &str, start: &str, depth: usize) {
        for step in chain::read(command, Some(start)) {
            let mut folder =
                folder::expand(start, step.folder.as_deref().unwrap_or(start), self.home);
            let mut words = step.all_words();
            let text = [&step.setting.preparations[..], &words].concat().join(" ");
            let mut programs = Vec::new();
            let documents = step.setting.here_documents.iter().map(|at| &command[at.clone()]);
            let documents = Vec::from_iter(documents);
            let mut given_text = None;
            while programs.len() < MAX_DEPTH {
                words.drain(..words.iter().take_while(|word| is_assignment(word)).count());
                let Some((program, git_folder)) = Program::parse(&words) else { break };
                if let Some(git_folder) = git_folder {
                    folder = folder::expand(&folder, git_folder, self.home);
                }
                let arguments = &words[1..];
                given_text = text_given_to(program.name(), arguments, &documents);
                words = if let Some(script) = program.inline_script() {
                    if depth < MAX_DEPTH {
                        self.read(&script, &folder, depth + 1);
                    }
                    Vec::new()
                } else if program.name() == "docker-compose" {
                    [&["docker".to_owned(), "compose".to_owned()], arguments].concat()
                } else if let Some(words) = powershell::as_unix(program.name(), arguments) {
                    words
                } else {
                    program.launched(arguments, self.is_tool).unwrap_or_default().to_vec()
                };
                programs.push(program);
            }
            let mut writes = writes::by_any_redirection(&step);
            writes.extend(programs.iter().flat_map(writes::by_program));
            let previous = self.runs.last().filter(|previous| previous.folder == folder);
            let switched_to = previous.and_then(Run::branch_after).map(str::to_owned);
            let is_filter = step.setting.serves_another;
            self.runs.push(Run {
                step,
                programs,
                folder,
                text,
                is_filter,
                writes,
                given_text,
                switched_to,
            });
        }
    }
}

impl Run {
    /// Returns the program that the launchers before it start.
    pub fn program(&self) -> Option<&Program> {
        self.programs.last()
    }

    /// Returns the branch that this step or an earlier one switched to.
    fn branch_after(&self) -> Option<&str> {
        self.program().and_then(switches_to).or(self.switched_to.as_deref())
    }
}

fn text_given_to(name: &str, arguments: &[String], documents: &[&str]) -> Option<String> {
    let mut parts: Vec<&str> = Vec::new();
    match name {
        // The body is in a file, so the title would be taken for the whole.
        "git" | "gh" if documents.is_empty() && arguments.iter().any(|word| reads_body(word)) => {
            return None;
        }
        "git" | "gh" => {
            let is_text = |word: &str| word != "-S" && is_text_option(name, word);
            let values = arguments.windows(2).filter(|pair| is_text(&pair[0]));
            parts.extend(values.map(|pair| pair[1].as_str()));
            let joined = arguments.iter().filter_map(|word| word.split_once('='));
            parts.extend(joined.filter(|(option, _)| is_text(option)).map(|(_, value)| value));
        }
        "echo" | "printf" => {
            parts.extend(arguments.iter().map(String::as_str).filter(|it| !it.starts_with('-')));
        }
        "cat" | "tee" => {}
        _ => return None,
    }
    // A word that holds a here-document has been cut to this mark.
    parts.retain(|part| *part != "…");
    parts.extend(documents.iter().map(|document| document.trim_end_matches(['\r', '\n'])));
    let is_known = !parts.is_empty() && !parts.iter().any(|part| part.starts_with(['$', '`']));
    is_known.then(|| parts.join("\n\n"))
}

fn reads_body(option: &str) -> bool {
    ["-F", "--file", "--body-file", "--notes-file", "--fill"]
        .iter()
        .any(|name| option.starts_with(name))
}

fn switches_to(program: &Program) -> Option<&str> {
    if program.operands().take(2).eq(["pr", "checkout"]) {
        return Some(UNKNOWN_BRANCH);
    }
    let is_switch = program.is_git("checkout") || program.is_git("switch");
    let name = program.operands().nth(1).unwrap_or(UNKNOWN_BRANCH);
    let restores_files = name == "." || program.flags().any(|flag| flag == "--");
    (is_switch && !restores_files).then_some(name)
}

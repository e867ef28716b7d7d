//! Follows a command into its launchers and inline scripts, and lists each `Run` that it finds.

use std::path::Path;

use handoff_base::git;

use crate::program::Program;
use crate::script::is_assignment;
use crate::writes::Write;
use crate::{chain, folder, writes};

/// This limits both `bash -c` within `bash -c`, and one launcher behind another.
const MAX_DEPTH: usize = 6;
const UNKNOWN_BRANCH: &str = "-";

/// A run is one step of a command, with every program that the step starts.
pub struct Run {
    /// Each program starts the next, as in `sudo`, `npx`, `prisma`.
    pub programs: Vec<Program>,
    pub folder: String,
    /// The text includes the variables that the step is given.
    pub text: String,
    /// The step filters another command's output, or supplies its arguments.
    pub is_filter: bool,
    /// The paths are as the command spells them, so they may be relative to `folder`.
    pub writes: Vec<Write>,
    /// An earlier step switched to this branch.
    switched_to: Option<String>,
}

/// Returns the runs of `command`, which begins in the folder `start`. `is_tool` knows further
/// tools that `pnpm NAME` and `yarn NAME` may run.
pub fn read(command: &str, start: &str, home: &Path, is_tool: fn(&str) -> bool) -> Vec<Run> {
    let mut reader = RunReader { home, is_tool, runs: Vec::new() };
    reader.read(command, start, 0);
    reader.runs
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
            while programs.len() < MAX_DEPTH {
                words.drain(..words.iter().take_while(|word| is_assignment(word)).count());
                let Some((program, git_folder)) = Program::parse(&words) else { break };
                if let Some(git_folder) = git_folder {
                    folder = folder::expand(&folder, git_folder, self.home);
                }
                let arguments = &words[1..];
                words = if let Some(script) = program.inline_script() {
                    if depth < MAX_DEPTH {
                        self.read(&script, &folder, depth + 1);
                    }
                    Vec::new()
                } else if program.name() == "docker-compose" {
                    [&["docker".to_owned(), "compose".to_owned()], arguments].concat()
                } else {
                    program.launched(arguments, self.is_tool).unwrap_or_default().to_vec()
                };
                programs.push(program);
            }
            let mut writes = writes::by_redirections(&step);
            writes.extend(programs.iter().flat_map(writes::by_program));
            let previous = self.runs.last().filter(|previous| previous.folder == folder);
            let switched_to = previous.and_then(Run::branch_after).map(str::to_owned);
            let is_filter = step.setting.serves_another;
            self.runs.push(Run { programs, folder, text, is_filter, writes, switched_to });
        }
    }
}

impl Run {
    /// Returns the branch that the step runs on. It may have to read the repository's `HEAD`.
    pub fn branch(&self) -> Option<String> {
        if self.switched_to.is_some() || !folder::is_literal(&self.folder) {
            return self.switched_to.clone();
        }
        let head = git::checked_out(Path::new(&self.folder))?;
        head.strip_prefix("ref: refs/heads/").map(str::to_owned)
    }

    /// Returns the branch that this step or an earlier one switched to.
    fn branch_after(&self) -> Option<&str> {
        self.programs.last().and_then(switches_to).or(self.switched_to.as_deref())
    }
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

//! What a call would do: the programs that it runs, and the files that it changes.

use std::cell::OnceCell;
use std::path::Path;

use handoff_base::git;
use handoff_shell::steps::Step;
use handoff_shell::{chain, folder, writes};

use super::invocation::Invocation;
use super::launch::{inner_script, is_assignment, launched};
use super::path::Act;

/// A longer command is a file that is being written, and is not read.
const LONGEST_COMMAND_BYTES: usize = 256 << 10;
/// Of `bash -c` within `bash -c`, and of one launcher behind another.
const DEEPEST: usize = 6;
const UNKNOWN_BRANCH: &str = "-";

/// A call that is about to be made, in terms that fit any agent.
#[derive(Clone, Debug, PartialEq)]
pub enum Intent {
    Command(String),
    Edit {
        path: String,
        /// Whether it gives the whole file, which may then be a new one.
        is_whole: bool,
        /// Tells it from another edit of the file.
        fingerprint: u64,
    },
    /// One call that changes several files.
    Patch {
        files: Vec<(FileChange, String)>,
        fingerprint: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileChange {
    Add,
    Update,
    Delete,
}

/// Where a call is made. Each is a whole path.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub project: &'a Path,
    /// Where the shell is.
    pub folder: &'a Path,
    pub home: &'a Path,
}

pub struct Attempt<'a> {
    pub(super) scene: Scene<'a>,
    pub(super) runs: Vec<Run>,
    pub(super) changes: Vec<Change>,
    committed: OnceCell<Vec<String>>,
    roots: OnceCell<Vec<String>>,
}

/// One step of a command.
pub(super) struct Run {
    /// The program that is started, and then each that it starts: `sudo`, `npx`, `prisma`.
    pub layers: Vec<Invocation>,
    pub folder: String,
    /// With the variables that it is given.
    pub text: String,
    pub is_filter: bool,
    /// The branch that an earlier step switched to.
    switched_to: Option<String>,
}

pub(super) struct Change {
    pub act: Act,
    pub path: String,
    pub may_be_new: bool,
}

impl<'a> Attempt<'a> {
    pub fn new(intent: &Intent, scene: Scene<'a>) -> Self {
        let (committed, roots) = Default::default();
        let mut attempt = Self { scene, runs: Vec::new(), changes: Vec::new(), committed, roots };
        let start = scene.folder.to_string_lossy();
        match intent {
            Intent::Command(command) if command.len() > LONGEST_COMMAND_BYTES => {}
            Intent::Command(command) => attempt.read(command, &start, 0),
            Intent::Edit { path, is_whole, .. } => {
                attempt.change(Act::Edit, &start, path, *is_whole)
            }
            Intent::Patch { files, .. } => {
                for (change, path) in files {
                    let act = if *change == FileChange::Delete { Act::Delete } else { Act::Edit };
                    attempt.change(act, &start, path, *change == FileChange::Add);
                }
            }
        }
        attempt
    }

    fn read(&mut self, command: &str, start: &str, depth: usize) {
        for step in chain::read(command, Some(start)) {
            let mut folder = self.place(start, step.folder.as_deref().unwrap_or(start));
            let (mut words, mut layers) = (step.all_words(), Vec::new());
            let text = [&step.setting.preparations[..], &words].concat().join(" ");
            while layers.len() < DEEPEST {
                let program = words.iter().position(|word| !is_assignment(word));
                words.drain(..program.unwrap_or(words.len()));
                let Some((layer, moved)) = Invocation::of(&words) else { break };
                folder = moved.map(|moved| self.place(&folder, moved)).unwrap_or(folder);
                if let Some(script) = inner_script(&layer).filter(|_| depth < DEEPEST) {
                    self.read(&script, &folder, depth + 1);
                }
                words = launched(&layer, &words);
                layers.push(layer);
            }
            let switched_to =
                self.runs.last().filter(|last| last.folder == folder).and_then(Run::branch_after);
            let is_filter = step.setting.serves_another;
            let run = Run { layers, folder, text, is_filter, switched_to };
            self.note_changes(&step, &run);
            self.runs.push(run);
        }
    }

    fn note_changes(&mut self, step: &Step, run: &Run) {
        for file in writes::redirected(step) {
            self.change(Act::Edit, &run.folder, &file, true);
        }
        let Some(layer) = run.layers.last() else { return };
        let is_git = layer.is_git("rm") || layer.is_git("mv");
        let program = if is_git { &layer.arguments[0] } else { layer.program() };
        let arguments = &layer.arguments[usize::from(is_git)..];
        let paths: Vec<String> =
            layer.plain().skip(usize::from(is_git)).map(str::to_owned).collect();
        let (edited, deleted) = match program {
            "sed" | "gsed" | "perl" => (writes::edited_in_place(arguments), Vec::new()),
            "tee" | "truncate" => (paths, Vec::new()),
            "rm" | "rmdir" | "unlink" if !layer.has_flag("--cached") => (Vec::new(), paths),
            "cp" => (writes::moved(arguments).into_iter().map(|(_, to)| to).collect(), Vec::new()),
            "mv" => {
                let (from, to): (Vec<_>, Vec<_>) = writes::moved(arguments).into_iter().unzip();
                ([&from[..], &to].concat(), from)
            }
            "find" if layer.has_flag("-delete") && arguments.len() <= 4 => {
                let is_all =
                    !layer.flags().any(|flag| flag.contains("name") || flag.contains("time"));
                (Vec::new(), paths.into_iter().take(usize::from(is_all)).collect())
            }
            _ => return,
        };
        edited.iter().for_each(|path| self.change(Act::Edit, &run.folder, path, true));
        deleted.iter().for_each(|path| self.change(Act::Delete, &run.folder, path, false));
    }

    fn change(&mut self, act: Act, folder: &str, path: &str, may_be_new: bool) {
        self.changes.push(Change { act, path: self.place(folder, path), may_be_new });
    }

    pub(super) fn place(&self, folder: &str, path: &str) -> String {
        let in_home = ["~", "$HOME"].iter().find_map(|home| folder::below(path, home));
        let path = in_home
            .map(|rest| format!("{}{rest}", self.scene.home.display()))
            .unwrap_or(path.to_owned());
        folder::resolve(Some(folder), &path)
    }

    /// What a rule's paths start from: the worktree that the shell is in, and the project.
    pub(super) fn roots(&self) -> &[String] {
        self.roots.get_or_init(|| {
            let Scene { project, folder, .. } = self.scene;
            let is_ours = |top: &&Path| {
                *top == project || git::main_checkout(top) == git::main_checkout(project)
            };
            let roots =
                [Some(project), git::top_level(folder).filter(is_ours)].into_iter().flatten();
            let mut roots: Vec<String> =
                roots.map(|root| self.place("/", &root.to_string_lossy())).collect();
            roots.sort_by_key(|root| std::cmp::Reverse(root.len()));
            roots.dedup();
            roots
        })
    }

    /// The files that it stages or commits. Git is asked what `git add .` would take.
    pub(super) fn committed(&self) -> &[String] {
        self.committed.get_or_init(|| {
            let layers = || self.runs.iter().filter_map(|run| Some((run, run.layers.last()?)));
            let unstages = layers()
                .any(|(_, it)| ["reset", "restore", "rm"].iter().any(|verb| it.is_git(verb)));
            let mut files = Vec::new();
            for (run, layer) in layers().filter(|(_, it)| it.is_git("add") || it.is_git("commit")) {
                if layer.has_flag("--dry-run") || (layer.is_git("add") && layer.has_flag("-n")) {
                    continue;
                }
                let named: Vec<&str> = layer.plain().skip(1).filter(|path| *path != "…").collect();
                let included = named.iter().filter(|path| !path.starts_with(':'));
                files.extend(included.map(|path| self.place(&run.folder, path)));
                let listed = taken_by(layer, &named, Path::new(&run.folder)).filter(|_| !unstages);
                files.extend(
                    listed
                        .iter()
                        .flat_map(|it| it.split_terminator('\0'))
                        .map(|path| self.place(&run.folder, path)),
                );
            }
            files
        })
    }
}

/// The names that git lists, each ending in a zero byte.
fn taken_by(git_call: &Invocation, named: &[&str], folder: &Path) -> Option<String> {
    let arguments = match git_call.is_git("add") {
        true if git_call.has_flag("-u") => [&["ls-files", "-z", "-m", "--"], named].concat(),
        true => [&["ls-files", "-z", "-mo", "--exclude-standard", "--"], named].concat(),
        false => {
            let source = if git_call.has_flag("-a") { "HEAD" } else { "--cached" };
            let options = ["diff", source, "-z", "--name-only", "--relative", "--diff-filter=d"];
            return git::output(folder, &options)
                .filter(|_| named.is_empty() || !folder.join(named[0]).exists());
        }
    };
    git::output(folder, &arguments)
}

impl Run {
    pub fn branch(&self) -> Option<String> {
        let checked_out = || {
            let head = git::checked_out(Path::new(&self.folder))?;
            head.strip_prefix("ref: refs/heads/").map(str::to_owned)
        };
        self.switched_to.clone().or_else(|| folder::is_literal(&self.folder).then(checked_out)?)
    }

    fn branch_after(&self) -> Option<String> {
        if self.layers.last().is_some_and(|it| it.plain().take(2).eq(["pr", "checkout"])) {
            return Some(UNKNOWN_BRANCH.to_owned());
        }
        let switch = self.layers.last().filter(|it| it.is_git("checkout") || it.is_git("switch"));
        let switch = switch.filter(|it| !it.flags().any(|flag| flag == "--"));
        let name = switch
            .and_then(|it| it.plain().nth(1).or(Some(UNKNOWN_BRANCH)))
            .filter(|name| *name != ".");
        name.map(str::to_owned).or_else(|| self.switched_to.clone())
    }
}

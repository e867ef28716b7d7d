//! Works out the `Attempt` behind a call's `Intent`: the programs it runs and the files it changes.

use std::cell::OnceCell;
use std::path::Path;

use handoff_base::git;
use handoff_base::project::spelling;
use handoff_shell::program::Program;
use handoff_shell::run::Run;
use handoff_shell::writes::Write;
use handoff_shell::{folder, run};

use super::path::Act;
use super::vocabulary::{self, Role};

/// A longer command is a file that is being written, and is not read.
const MAX_COMMAND_BYTES: usize = 256 << 10;

/// An intent describes a call that is about to be made, in terms that fit any agent.
#[derive(Clone, Debug, PartialEq)]
pub enum Intent {
    Command(String),
    Edit {
        path: String,
        /// The edit gives the whole file, which may then be a new one.
        is_whole: bool,
        /// The hash tells this edit from another edit of the file.
        fingerprint: u64,
    },
    /// A patch changes several files in one call.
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

/// A scene says where a call is made. Its paths are absolute.
#[derive(Clone, Copy)]
pub struct CallLocation<'a> {
    pub project: &'a Path,
    /// The shell is in this folder.
    pub folder: &'a Path,
    pub home: &'a Path,
}

pub struct Attempt<'a> {
    pub(super) scene: CallLocation<'a>,
    pub(super) runs: Vec<Run>,
    pub(super) changes: Vec<PathChange>,
    committed: OnceCell<Vec<String>>,
    roots: OnceCell<Vec<String>>,
}

pub(super) struct PathChange {
    pub act: Act,
    pub path: String,
    pub may_be_new: bool,
}

impl<'a> Attempt<'a> {
    pub fn new(intent: &Intent, scene: CallLocation<'a>) -> Self {
        let mut attempt = Self {
            scene,
            runs: Vec::new(),
            changes: Vec::new(),
            committed: OnceCell::new(),
            roots: OnceCell::new(),
        };
        let start = scene.folder.to_string_lossy();
        match intent {
            Intent::Command(command) if command.len() > MAX_COMMAND_BYTES => {}
            Intent::Command(command) => {
                let is_tool = |name: &str| vocabulary::role_of(name) == Some(Role::Program);
                let runs = run::read(command, &start, scene.home, is_tool);
                runs.iter().for_each(|run| attempt.note_writes(run));
                attempt.runs = runs;
            }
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

    fn note_writes(&mut self, run: &Run) {
        for write in &run.writes {
            match write {
                Write::File(path) => self.change(Act::Edit, &run.folder, path, true),
                Write::Removal(path) => self.change(Act::Delete, &run.folder, path, false),
                Write::Move { from, to } => {
                    self.change(Act::Edit, &run.folder, from, true);
                    self.change(Act::Edit, &run.folder, to, true);
                    self.change(Act::Delete, &run.folder, from, false);
                }
            }
        }
    }

    fn change(&mut self, act: Act, folder: &str, path: &str, may_be_new: bool) {
        self.changes.push(PathChange { act, path: self.resolve(folder, path), may_be_new });
    }

    pub(super) fn resolve(&self, folder: &str, path: &str) -> String {
        folder::expand(folder, path, self.scene.home)
    }

    /// Returns the folders that a rule's paths start from: the shell's worktree, and the project.
    pub(super) fn roots(&self) -> &[String] {
        self.roots.get_or_init(|| {
            let CallLocation { project, folder, .. } = self.scene;
            let folder = &spelling::real(folder);
            let is_ours = |top: &&Path| {
                *top == project || git::main_checkout(top) == git::main_checkout(project)
            };
            let roots =
                [Some(project), git::top_level(folder).filter(is_ours)].into_iter().flatten();
            let mut roots: Vec<String> =
                roots.map(|root| self.resolve("/", &root.to_string_lossy())).collect();
            roots.sort_by_key(|root| std::cmp::Reverse(root.len()));
            roots.dedup();
            roots
        })
    }

    /// Returns `path` as it is spelled from one of the `roots`, if it leads through one.
    pub(super) fn respelled(&self, path: &str) -> String {
        let from_root = self.roots().iter().find_map(|root| {
            let rest = spelling::below(Path::new(path), Path::new(root))?.to_str()?;
            Some(folder::resolve(None, &format!("{root}/{rest}")))
        });
        from_root.unwrap_or_else(|| path.to_owned())
    }

    /// Returns the files that the call stages or commits. Git is asked what `git add .` would take.
    pub(super) fn committed(&self) -> &[String] {
        self.committed.get_or_init(|| {
            let programs = || self.runs.iter().filter_map(|run| Some((run, run.programs.last()?)));
            let unstages = programs().any(|(_, program)| {
                ["reset", "restore", "rm"].iter().any(|verb| program.is_git(verb))
            });
            let mut files = Vec::new();
            for (run, program) in programs() {
                let stages =
                    program.is_git("commit") || (program.is_git("add") && !program.has_flag("-n"));
                if !stages || program.has_flag("--dry-run") {
                    continue;
                }
                let named: Vec<&str> =
                    program.operands().skip(1).filter(|path| *path != "…").collect();
                let included = named.iter().filter(|path| !path.starts_with(':'));
                files.extend(included.map(|path| self.resolve(&run.folder, path)));
                if !unstages && let Some(listed) = taken_by(program, &named, Path::new(&run.folder))
                {
                    files.extend(
                        listed.split_terminator('\0').map(|path| self.resolve(&run.folder, path)),
                    );
                }
            }
            files
        })
    }
}

/// Asks git which files a `git add` or `git commit` would take. Each name ends in a zero byte.
fn taken_by(program: &Program, named: &[&str], folder: &Path) -> Option<String> {
    if program.is_git("add") {
        let selection: &[&str] =
            if program.has_flag("-u") { &["-m"] } else { &["-mo", "--exclude-standard"] };
        return git::output(folder, &[&["ls-files", "-z"], selection, &["--"], named].concat());
    }
    // A commit that names its files takes no others.
    if named.first().is_some_and(|path| folder.join(path).exists()) {
        return None;
    }
    let source = if program.has_flag("-a") { "HEAD" } else { "--cached" };
    git::output(folder, &["diff", source, "-z", "--name-only", "--relative", "--diff-filter=d"])
}

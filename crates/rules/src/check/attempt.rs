//! Works out the `Attempt` behind a call's `Intent`: the programs it runs and the files it changes.

use std::cell::OnceCell;
use std::path::Path;
use std::rc::Rc;

use handoff_base::text;
use handoff_shell::program::Program;
use handoff_shell::run::{self, Run};
use handoff_shell::writes::Write;

use super::pattern::Haystack;
use super::site::Site;
use crate::grammar;

/// A longer command is a file that is being written, and is not read.
const MAX_COMMAND_BYTES: usize = 256 << 10;
/// Only so much of a text that is written is searched.
const MAX_TEXT_UNITS: usize = 256 << 10;

/// An intent describes a call that is about to be made, in terms that fit any agent.
#[derive(Clone, Debug, PartialEq)]
pub enum Intent {
    Command(String),
    Edits(Vec<FileEdit>),
    Read(String),
    /// The model ends its turn with these words.
    EndTurn(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct FileEdit {
    pub change: FileChange,
    pub path: String,
    /// `new` takes the place of this text. It is `None` if `new` replaces the whole file.
    pub old: Option<String>,
    /// It is `None` if the call does not show what is written.
    pub new: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileChange {
    Add,
    Update,
    /// The file is added or updated, whichever it needs.
    Write,
    Delete,
}

#[derive(Default)]
pub struct Attempt {
    pub(super) command: String,
    line: OnceCell<Haystack>,
    pub(super) steps: Vec<Rc<Step>>,
    pub(super) changes: Vec<Rc<Change>>,
    pub(super) read: Option<String>,
    pub(super) last_words: Option<Haystack>,
    committed: OnceCell<Vec<String>>,
}

/// A step is one simple command of a call.
pub struct Step {
    pub(super) run: Run,
    spellings: OnceCell<Vec<Vec<Haystack>>>,
}

pub struct Change {
    pub(super) kind: FileChange,
    pub(super) path: String,
    pub(super) old: Option<String>,
    pub(super) new: Option<Haystack>,
    /// This many steps of the call come before it.
    pub(super) position: usize,
    real_path: OnceCell<Option<String>>,
}

impl FileEdit {
    /// Returns a change whose text is not known.
    pub fn of_path(change: FileChange, path: &str) -> Self {
        Self { change, path: path.to_owned(), old: None, new: None }
    }

    /// Reads the lines of a diff that begin with `-` and `+`, and those around them.
    pub fn of_diff<'d>(
        change: FileChange,
        path: &str,
        diff: impl Iterator<Item = &'d str> + Clone,
    ) -> Self {
        let side = |mark: char| {
            let lines = diff.clone().filter_map(|line| line.strip_prefix([mark, ' ']));
            Some(Vec::from_iter(lines).join("\n"))
        };
        Self { change, path: path.to_owned(), old: side('-'), new: side('+') }
    }
}

impl Attempt {
    pub fn new(intent: &Intent, site: &Site) -> Self {
        let mut attempt = Self::default();
        match intent {
            Intent::Command(command) if command.len() > MAX_COMMAND_BYTES => {}
            Intent::Command(command) => {
                attempt.command.clone_from(command);
                for run in run::read(command, &site.folder, &site.home, grammar::is_tool) {
                    for edit in edits_of(&run) {
                        attempt.add_change(edit, &run.folder, site);
                    }
                    attempt.steps.push(Rc::new(Step { run, spellings: OnceCell::new() }));
                }
            }
            Intent::Edits(edits) => {
                edits.iter().for_each(|edit| attempt.add_change(edit.clone(), &site.folder, site));
            }
            Intent::Read(path) => attempt.read = Some(site.resolve(&site.folder, path)),
            Intent::EndTurn(words) => attempt.last_words = Some(words.into()),
        }
        attempt
    }

    fn add_change(&mut self, edit: FileEdit, folder: &str, site: &Site) {
        self.changes.push(Rc::new(Change {
            kind: edit.change,
            path: site.resolve(folder, &edit.path),
            old: edit.old,
            new: edit.new.map(|new| text::head(&new, MAX_TEXT_UNITS).into()),
            position: self.steps.len(),
            real_path: OnceCell::new(),
        }));
    }

    /// Returns the command line without the texts that it only passes on.
    pub(super) fn line(&self) -> &Haystack {
        self.line.get_or_init(|| run::without_data(&self.command).into())
    }

    /// Returns every file that the call commits, or none if that cannot be told.
    pub(super) fn surely_committed(&self, site: &Site) -> Vec<String> {
        let files = self.committed(site).iter().filter(|path| !Path::new(path).is_dir());
        let mut files = if self.unstages() { Vec::new() } else { Vec::from_iter(files.cloned()) };
        // Git cannot know of the changes that the call is yet to make.
        if !files.is_empty() {
            files.extend(self.changes.iter().map(|change| change.path.clone()));
        }
        files
    }

    fn unstages(&self) -> bool {
        let mut programs = self.steps.iter().filter_map(|step| step.run.program());
        programs.any(|program| ["reset", "restore", "rm"].iter().any(|verb| program.is_git(verb)))
    }

    /// Returns the files that the call stages or commits. Git is asked what `git add .` would take.
    pub(super) fn committed(&self, site: &Site) -> &[String] {
        self.committed.get_or_init(|| {
            let programs = self.steps.iter().filter_map(|it| Some((&it.run, it.run.program()?)));
            let mut files = Vec::new();
            for (run, program) in programs.filter(|(_, program)| stages(program)) {
                let named = Vec::from_iter(program.operands().skip(1).filter(|path| *path != "…"));
                let included = named.iter().filter(|path| !path.starts_with(':'));
                files.extend(included.map(|path| site.resolve(&run.folder, path)));
                if !self.unstages() {
                    files.extend(taken_by(program, &named, &run.folder, site));
                }
            }
            files
        })
    }
}

impl Step {
    /// Returns the spellings of each program of the step, the outermost launcher first.
    pub(super) fn spellings(&self) -> &[Vec<Haystack>] {
        let spell = |it: &Program| it.spellings().into_iter().map(Haystack::from).collect();
        self.spellings.get_or_init(|| self.run.programs.iter().map(spell).collect())
    }
}

impl Change {
    /// Returns the path as it is given and, if that leads through a link, where it really is.
    pub(super) fn paths(&self, site: &Site) -> impl Iterator<Item = &str> {
        let real = self.real_path.get_or_init(|| {
            // Removing a link leaves what it leads to.
            let is_link_removed =
                self.kind == FileChange::Delete && Path::new(&self.path).is_symlink();
            if is_link_removed { None } else { site.behind_links(&self.path) }
        });
        std::iter::once(self.path.as_str()).chain(real.as_deref())
    }
}

/// Returns whether the program is a `git add` or `git commit` that does something.
pub(super) fn stages(program: &Program) -> bool {
    let is_add = program.is_git("add") && !program.has_flag("-n");
    (program.is_git("commit") || is_add)
        && !program.has_flag("--dry-run")
        && !program.has_flag("--help")
}

fn edits_of(run: &Run) -> Vec<FileEdit> {
    let mut redirections = run.step.setting.redirections.iter();
    let appends = redirections.any(|(operator, _)| operator.ends_with(">>"))
        || run.program().is_some_and(|it| it.name() == "tee" && it.has_flag("-a"));
    let prints_its_text = run.program().is_some_and(|it| !matches!(it.name(), "git" | "gh"));
    let mut edits = Vec::new();
    for write in &run.writes {
        match write {
            Write::File(path) => edits.push(FileEdit {
                old: appends.then(String::new),
                new: if prints_its_text { run.given_text.clone() } else { None },
                ..FileEdit::of_path(FileChange::Write, path)
            }),
            Write::Removal(path) => edits.push(FileEdit::of_path(FileChange::Delete, path)),
            Write::Move { from, to } => edits.extend([
                FileEdit::of_path(FileChange::Write, from),
                FileEdit::of_path(FileChange::Write, to),
                FileEdit::of_path(FileChange::Delete, from),
            ]),
        }
    }
    edits
}

/// Asks git which files a `git add` or `git commit` would take.
fn taken_by(program: &Program, named: &[&str], folder: &str, site: &Site) -> Vec<String> {
    if program.is_git("add") {
        let selection: &[&str] =
            if program.has_flag("-u") { &["-m"] } else { &["-mo", "--exclude-standard"] };
        let arguments = [&["ls-files", "-z"], selection, &["--"], named].concat();
        let mut files = site.files_by_git(folder, &arguments);
        // The stated files are all that changed, whichever of them the command names.
        let is_named = |file: &String| {
            named.iter().any(|name| Path::new(file).starts_with(site.resolve(folder, name)))
        };
        files.retain(|file| site.is_live() || named.is_empty() || is_named(file));
        return files;
    }
    // A commit that names its files takes no others.
    if named.first().is_some_and(|path| Path::new(folder).join(path).exists()) {
        return Vec::new();
    }
    let source = if program.has_flag("-a") { "HEAD" } else { "--cached" };
    site.files_by_git(
        folder,
        &["diff", source, "-z", "--name-only", "--relative", "--diff-filter=d"],
    )
}

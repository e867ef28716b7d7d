//! Lists the files that are searched: Claude Code's own memory and rules, tasks, plans and handoff
//! documents.

use std::path::{Path, PathBuf};

use handoff_agents::claude::own_memory;
use handoff_base::project::{Project, spelling};
use handoff_base::{Environment, LAYERS_FOLDER};
use handoff_session::layers;

use crate::passage::Role;

pub struct Document {
    pub path: PathBuf,
    pub role: Role,
    /// This is the folder of its project, or `None` if it holds for all.
    pub folder: Option<PathBuf>,
}

impl Document {
    pub fn project(&self) -> Option<Project> {
        let folder = self.folder.as_deref()?;
        Some(if folder.is_absolute() { Project::at(folder) } else { Project::of_missing(folder) })
    }
}

/// Returns the project's own files, and the rules that hold in it.
pub fn of_project(env: &Environment, folder: &Path) -> Vec<Document> {
    let root = Project::at(folder).root;
    let is_projects = |file: &PathBuf| {
        (file.starts_with(&root) || file.starts_with(folder)) && !file.starts_with(&env.config_dir)
    };
    let rules = own_memory::rule_files(env, folder).into_iter().map(|path| Document {
        folder: is_projects(&path).then(|| folder.to_owned()),
        path,
        role: Role::Rule,
    });
    // A cloned repository's settings could name any folder, so one counts only if it has an index.
    let memory = own_memory::folder(env, folder).filter(|it| it.join(own_memory::INDEX).is_file());
    let memory = memory.unwrap_or_default();
    rules.chain(markdown_in(&memory, Role::AutoMemory, folder)).chain(in_project(folder)).collect()
}

/// Returns the files of the projects in `folders`, and Claude Code's memory of any project.
pub fn of_all_projects(env: &Environment, folders: &[PathBuf]) -> Vec<Document> {
    let mut documents: Vec<Document> = folders.iter().flat_map(|it| in_project(it)).collect();
    for memory in own_memory::all_folders(env).into_iter().filter(|memory| memory.is_dir()) {
        let slug = memory.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        let known = folders.iter().find(|folder| {
            spelling::normal_forms(folder).iter().any(|form| own_memory::slug(form) == slug)
        });
        let name = Path::new(slug.rsplit('-').next().unwrap_or_default());
        let project = known.map_or(name, |folder| folder);
        documents.extend(markdown_in(&memory, Role::AutoMemory, project));
    }
    documents
}

/// Returns the layers in a project, except those of the sessions whose Layer 3 `is_ours`.
pub fn layers(folder: &Path, is_ours: impl Fn(&Path) -> bool) -> Vec<Document> {
    let document = |path: PathBuf| {
        let name = path.file_stem()?.to_str()?;
        let of_memory = || name.strip_prefix("auto-handoff-memory-")?.split("-full").next();
        let id = name.strip_prefix("auto-handoff-obs-").or_else(of_memory)?;
        let log = path.with_file_name(format!("auto-handoff-obs-{id}.jsonl"));
        let role = if log == path { Role::Call } else { Role::StrayLayer };
        let is_stray = !is_ours(&log) && !path.is_symlink();
        is_stray.then(|| Document { path, role, folder: Some(folder.to_owned()) })
    };
    layers::files_in(folder).unwrap_or_default().into_iter().filter_map(document).collect()
}

fn in_project(folder: &Path) -> Vec<Document> {
    let mut documents = markdown_in(&folder.join(handoff_board::FOLDER), Role::Task, folder);
    documents.retain(|document| !document.path.ends_with("board.md"));
    for plans in handoff_board::plan::FOLDERS {
        documents.extend(markdown_in(&folder.join(plans), Role::Plan, folder));
    }
    let handoffs = folder.join(LAYERS_FOLDER).join("handoffs");
    documents.extend(markdown_in(&handoffs, Role::Handoff, folder));
    documents
}

fn markdown_in(folder: &Path, role: Role, project: &Path) -> Vec<Document> {
    let files = own_memory::markdown_below(folder).into_iter().filter(|file| !file.is_symlink());
    files.map(|path| Document { path, role, folder: Some(project.to_owned()) }).collect()
}

//! Decides what a search may show of the projects, sessions and files that it knows.

use std::path::Path;

use handoff_base::config::Config;
use handoff_base::project::Project;
use handoff_base::{Environment, access};
use handoff_memory::Memory;

use crate::Request;
use crate::index::{Index, IndexedProject, Origin};

pub struct Visibility<'a> {
    pub env: &'a Environment,
    pub request: &'a Request<'a>,
    config: Config,
    pub here: Project,
    /// The user has turned these other projects off.
    off: Vec<Project>,
}

impl<'a> Visibility<'a> {
    pub fn new(env: &'a Environment, request: &'a Request<'a>) -> anyhow::Result<Self> {
        let config = Config::load(env)?;
        let others =
            config.disabled_projects.iter().filter(|it| !config.may_show(it, request.folder));
        let here = Project::at(request.folder);
        let mut off = Vec::from_iter(others.map(|folder| Project::at(folder)));
        off.retain(|project| project.root != here.root);
        Ok(Self { env, request, config, here, off })
    }

    /// Other projects may be other clients', so only a flag reaches them, and not a query's words.
    pub fn has_project(&self, known: &IndexedProject) -> bool {
        match &self.request.flags.project {
            _ if known.name.is_none() => true,
            Some(named) => known.is(named),
            None => self.request.is_everywhere || known.is(&self.here),
        }
    }

    /// Leaves the origin's project to `has_project`.
    pub fn has_origin(&self, index: &Index, origin: &Origin) -> bool {
        (index.is_temporary() || origin.exists())
            && self.config.may_show(Path::new(&origin.folder), self.request.folder)
            && (origin.is_session() || !access::is_denied(self.env, &origin.path))
    }

    /// The user sees the memories of every project, and a model only those that it asks for.
    pub fn has_memory(&self, memory: &Memory) -> bool {
        let is_asked_for = self.request.is_everywhere || self.request.flags.project.is_some();
        let may_be_elsewhere = is_asked_for || !self.env.is_for_model();
        (may_be_elsewhere || memory.applies_to(&self.here))
            && !self.off.iter().any(|project| memory.is_of(project) && !memory.is_of(&self.here))
    }
}

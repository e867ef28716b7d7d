//! Indexes files and memories.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use handoff_agents::claude::front_matter;
use handoff_base::cache::Stamp;
use handoff_base::redact::redact;
use handoff_base::{store, text};
use handoff_memory::store::Store;
use handoff_session::{Session, journal};

use super::key::Part;
use super::reading::Kind;
use super::{Origin, Refresh};
use crate::files::{self, Document};
use crate::passage::{Passage, Role};

const MAX_FILE_BYTES: u64 = 4 << 20;

impl Refresh<'_> {
    /// Indexes the files of `project`, and if `is_everywhere`, those of every project that has a
    /// session.
    pub(super) fn documents(&self, project: &Path, is_everywhere: bool) -> Result<()> {
        let known = self.index.origins_of_kind(Kind::File)?;
        let stamps: HashMap<&Path, Option<Stamp>> =
            known.iter().map(|it| (&*it.path, it.stamp)).collect();
        let mut found = files::of_project(self.env, project);
        if is_everywhere {
            found.extend(files::of_all_projects(self.env, &self.index.session_paths("folder")?));
            found.extend(self.stray_layers(project)?);
            self.remove_lost(&known)?;
        }
        let mut seen = HashSet::new();
        for document in found.iter().filter(|document| seen.insert(&document.path)) {
            let stamp = Stamp::of_file(&document.path);
            if stamps.get(&*document.path) != Some(&Some(stamp)) && self.has_time() {
                self.document(document, stamp)?;
            }
        }
        Ok(())
    }

    pub(super) fn remove_lost_documents(&self) -> Result<()> {
        self.remove_lost(&self.index.origins_of_kind(Kind::File)?)
    }

    fn remove_lost(&self, known: &[Origin]) -> Result<()> {
        let mut lost = known.iter().filter(|it| !it.exists());
        lost.try_for_each(|it| self.remove(&it.name).map(drop))
    }

    /// Returns false if time ran out.
    fn remove(&self, name: &str) -> Result<bool> {
        self.begin()?;
        self.index.origin_named(name)?.map_or(Ok(true), |it| self.remove_origin(&it))
    }

    /// Returns the layers of the Node plugin, and of sessions that are not known here. A session
    /// that is known may have left its layers in a folder that has since been renamed.
    fn stray_layers(&self, project: &Path) -> Result<Vec<Document>> {
        let name = format!("layers in {}", project.display());
        let stamp = Stamp::of_file(&project.join(handoff_base::LAYERS_FOLDER));
        if self.index.stamp(&name)? == Some(stamp) {
            return Ok(Vec::new());
        }
        let logs: HashSet<_> = self.index.session_paths("log")?.into_iter().collect();
        let is_ours = |log: &Path| {
            let owner = || Session::find(self.env, &journal::owner(log)?).ok()?;
            logs.contains(log) || owner().is_some()
        };
        let stray = files::layers(project, is_ours);
        // If there are none, the folder need not be listed again until it changes.
        if stray.is_empty() {
            self.begin()?;
            self.index.set_stamp(&name, stamp)?;
        }
        Ok(stray)
    }

    fn document(&self, document: &Document, stamp: Stamp) -> Result<()> {
        let Document { path, role, folder } = document;
        let name = path.to_string_lossy().into_owned();
        if !self.remove(&name)? {
            return Ok(());
        }
        let mut origin = Origin {
            kind: Kind::File,
            name,
            project: self.index.project_id(document.project().as_ref())?,
            folder: folder.clone().unwrap_or_default().to_string_lossy().into_owned(),
            path: path.clone(),
            last_at: store::modified(path).unwrap_or_default(),
            stamp: Some(stamp),
            ..Origin::default()
        };
        self.index.save_origin(&mut origin)?;
        if *role == Role::Call {
            origin.log = path.clone();
            if !self.calls(&mut origin)? {
                origin.stamp = None;
            }
            return self.index.save_origin(&mut origin);
        }
        let text = match store::size(path) {
            ..=MAX_FILE_BYTES => store::read_text(path).ok().flatten().unwrap_or_default(),
            _ => String::new(),
        };
        let stated = front_matter::value(&text, "type");
        let label = text::clip(stated.as_deref().unwrap_or(role.source().name()), 40);
        let whole = redact(&text);
        let mut line =
            1 + whole[..whole.len() - whole.trim_start().len()].matches('\n').count() as u32;
        let mut passages = Passage::new(*role, &label, 0, origin.last_at, &whole).cut();
        for passage in &mut passages {
            passage.number = line;
            line += passage.text.matches('\n').count() as u32;
        }
        self.index.write_passages(origin.key(Part::Text, 0), &passages)
    }

    /// Indexes the active memories that the user saved, for recall. A search reads the store
    /// itself.
    pub(super) fn memories(&self) -> Result<()> {
        let stamp = Stamp::of_file(&handoff_memory::store::root(self.env).join("index.json"));
        if self.index.stamp("memories")? == Some(stamp) || !self.has_time() {
            return Ok(());
        }
        let store = Store::open(self.env, false)?;
        let known = self.index.origins_of_kind(Kind::Memory)?;
        let mut known: HashMap<&str, Option<Stamp>> =
            known.iter().map(|it| (&*it.name, it.stamp)).collect();
        let wanted =
            store.memories().iter().filter(|it| it.is_active() && !it.is_from_repository());
        for (memory, file) in wanted.filter_map(|memory| Some((memory, memory.file.as_ref()?))) {
            let path = store.root.join(&file.path);
            let stamp = Stamp::of_file(&path);
            if known.remove(&*memory.id) == Some(Some(stamp)) {
                continue;
            }
            if !self.has_time() {
                return Ok(());
            }
            self.remove(&memory.id)?;
            let project = memory.project.as_ref().map_or(Ok(0), |name| {
                self.index.id_of_address(name, memory.repository.as_deref())
            })?;
            let mut origin = Origin {
                kind: Kind::Memory,
                name: memory.id.clone(),
                project,
                path,
                last_at: memory.at,
                stamp: Some(stamp),
                ..Origin::default()
            };
            self.index.save_origin(&mut origin)?;
            // A memory has no place to number, so its number says whether a model saved it.
            let number = u32::from(memory.is_by_model);
            let text = memory.text();
            let passage =
                Passage::new(Role::Memory, memory.kind.name(), number, memory.at, &redact(&text));
            self.index.write_passages(origin.key(Part::Notes, 0), &[passage])?;
        }
        known.into_keys().try_for_each(|id| self.remove(id).map(drop))?;
        self.begin()?;
        self.index.set_stamp("memories", stamp)
    }
}

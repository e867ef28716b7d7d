//! Notes the folder that a memory was saved in, for a project that has no origin to tell it from
//! another of its name. A path means nothing on another machine, so the memory's file lacks it.

use std::path::PathBuf;

use anyhow::Result;
use handoff_base::project::is_folder_address;
use handoff_base::{store, text};

use super::{LOCAL, Store};
use crate::Memory;

impl Store<'_> {
    pub(crate) fn note_folder(&self, memory: &Memory) -> Result<()> {
        let folder = memory.repository.as_ref().filter(|address| is_folder_address(address));
        let Some((name, folder)) = memory.project.as_ref().zip(folder) else { return Ok(()) };
        let path = self.folder_note(&memory.id);
        store::create_private_dir(path.parent().unwrap_or(&self.root))?;
        store::replace(&path, format!("{name}\n{folder}").as_bytes())
    }

    /// Returns the noted folder, unless the user has since given the memory to another project.
    pub(super) fn folder_of(&self, memory: &Memory) -> Option<String> {
        let note = store::read_text_lossy(&self.folder_note(&memory.id)).ok()??;
        let (name, folder) = note.split_once('\n')?;
        (memory.project.as_deref() == Some(name)).then(|| folder.to_owned())
    }

    pub(super) fn folder_note(&self, id: &str) -> PathBuf {
        self.root.join(LOCAL).join("folders").join(format!("{:016x}", text::fingerprint(id)))
    }
}

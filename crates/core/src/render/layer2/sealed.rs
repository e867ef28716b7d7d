//! Old summaries are most of a long record, and never change. They leave it for numbered files that are written once.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{FRAME_BYTES, Part, overflow_files, sections};
use crate::internal::render::describe::Describer;
use crate::internal::session::Layers;
use crate::internal::session::record::{OPEN_SUMMARIES, Record};
use crate::{Tokens, store};

/// The session's own copy, from which a layer that was removed or damaged is put back.
fn original(folder: &Path, number: usize) -> PathBuf {
    folder.join(format!("sealed-{number}.md"))
}

/// The record must be saved afterwards. If it is not, the same files are written again.
pub fn seal(record: &mut Record, folder: &Path, say: Describer<'_>, budget: Tokens) -> Result<()> {
    let (room, old) =
        (budget.0 as usize - FRAME_BYTES, record.summaries.len().saturating_sub(OPEN_SUMMARIES));
    if record.summaries[..old].iter().map(|summary| summary.text.len()).sum::<usize>() < room {
        return Ok(());
    }
    let (title, blocks) = (
        sections::summaries_title(say.language).to_owned(),
        sections::summaries(&record.summaries[..old], say.language),
    );
    let files = overflow_files(
        &[Part { title, blocks: Vec::new(), is_chronicle: true }],
        &[blocks],
        room,
        record.sealed_files,
        say.language,
    );
    for (number, content) in (record.sealed_files + 1..).zip(&files) {
        store::replace(&original(folder, number), content.as_bytes())?;
    }
    record.sealed_files += files.len();
    record.summaries[..old].iter_mut().for_each(|summary| summary.text = String::new());
    Ok(())
}

pub(super) fn put_in_place(count: usize, folder: &Path, layers: &Layers) -> Result<()> {
    for (original, layer) in
        (1..=count).map(|number| (original(folder, number), layers.overflow(number)))
    {
        let size = store::size(&layer);
        if size == 0 || size != store::size(&original) {
            store::replace(&layer, &store::read(&original)?.unwrap_or_default())?;
        }
    }
    Ok(())
}

//! Audits many transcripts, and imports them if that is wanted.
//!
//! Three threads work at once: one audits, one imports, and one indexes. Each takes the transcripts
//! in order, so that a fork is imported after its parent.

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use anyhow::Result;
use handoff_base::Environment;
use handoff_base::cache::Stamp;
use handoff_base::text::Language;
use handoff_search::index;
use serde::{Deserialize, Serialize};

use super::decoded::DecodedOnce;
use super::{Audited, DEFAULT_MAX_LISTED, Importer, Totals};

/// This many audited transcripts may wait for their import, each with its events in memory.
const WAITING: usize = 2;

/// A `Report` is what `handoff audit` says of one transcript.
#[derive(Clone, Serialize, Deserialize)]
pub struct Report {
    /// This is its text, in whatever pieces `Batch::word` gave.
    pub pieces: Vec<String>,
    pub totals: Totals,
    pub compactions: usize,
    pub is_imported: bool,
}

pub struct Batch<'a> {
    pub env: &'a Environment,
    pub language: Language,
    pub transcripts: &'a [PathBuf],
    pub importer: Option<&'a Importer<'a>>,
    /// It words the report of one transcript.
    pub word: &'a (dyn Fn(&Audited) -> Result<Vec<String>> + Sync),
    /// It is told how many bytes have been read, and how many are to be read in all.
    pub progress: &'a (dyn Fn(u64, u64) + Sync),
}

/// This is an audited transcript that is still to be imported.
struct Pending {
    stamp: Stamp,
    source: DecodedOnce,
}

impl Batch<'_> {
    /// Gives `take` each transcript's report in order, or why it has none. An error from `take` ends the run.
    pub fn run(&self, take: &mut dyn FnMut(Result<Report>) -> Result<()>) -> Result<()> {
        let (audited_sender, audited) = mpsc::sync_channel(WAITING);
        let (imported_sender, imported) = mpsc::channel();
        let mut new = Vec::new();
        std::thread::scope(|scope| {
            scope
                .spawn(move || self.audit_all(&mut |outcome| audited_sender.send(outcome).is_ok()));
            scope.spawn(|| index::add_sessions(self.env, imported));
            // The indexing thread ends when this is dropped, even after an error.
            let imported_sender = imported_sender;
            for (transcript, outcome) in self.transcripts.iter().zip(audited) {
                let imported = outcome.and_then(|(mut report, pending)| {
                    if let Some((importer, Pending { stamp, source })) = self.importer.zip(pending)
                        && let Some(id) = importer.import(transcript, &source)?
                    {
                        report.is_imported = true;
                        _ = imported_sender.send(id.to_owned());
                        if importer.may_keep_report(id) {
                            new.push(importer.to_keep(transcript, stamp, report.clone()));
                        }
                    }
                    Ok(report)
                });
                take(imported)?;
            }
            anyhow::Ok(())
        })?;
        self.importer.inspect(|importer| importer.keep(&new));
        Ok(())
    }

    /// Goes on for as long as `give` returns true.
    fn audit_all(&self, give: &mut dyn FnMut(Result<(Report, Option<Pending>)>) -> bool) {
        let mut unchanged =
            self.importer.map(|it| it.unchanged(self.transcripts)).unwrap_or_default();
        unchanged.resize_with(self.transcripts.len(), || None);
        let sizes: Vec<u64> = self
            .transcripts
            .iter()
            .zip(&unchanged)
            .map(|(transcript, report)| if report.is_some() { 0 } else { size_of(transcript) })
            .collect();
        let total = sizes.iter().sum();
        let mut done = 0;
        for ((transcript, report), size) in self.transcripts.iter().zip(unchanged).zip(sizes) {
            let outcome = match report {
                Some(report) => Ok((report, None)),
                None => self.audit(transcript, |bytes| (self.progress)(done + bytes, total)),
            };
            done += size;
            if !give(outcome) {
                return;
            }
        }
    }

    fn audit(
        &self,
        transcript: &Path,
        progress: impl FnMut(u64),
    ) -> Result<(Report, Option<Pending>)> {
        let host = handoff_agents::of_transcript(transcript);
        let mut pending = self
            .importer
            .map(|it| Pending { stamp: it.stamp_of(transcript), source: DecodedOnce::new(host) });
        let source = pending.as_ref().map_or(host as _, |pending| &pending.source as _);
        let audited = super::audit_from(
            source,
            self.env,
            transcript,
            self.language,
            DEFAULT_MAX_LISTED,
            progress,
        )?;
        pending.take_if(|_| audited.record.is_empty());
        let pieces = (self.word)(&audited)?;
        let compactions = audited.compactions.len();
        Ok((Report { pieces, totals: audited.totals, compactions, is_imported: false }, pending))
    }
}

fn size_of(transcript: &Path) -> u64 {
    let extent = handoff_agents::of_transcript(transcript).extent(transcript);
    extent.ok().flatten().map_or(0, |extent| extent.length)
}

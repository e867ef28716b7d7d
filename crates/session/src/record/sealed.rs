//! Seals old exchanges, summaries and notes: they leave the record for files that are written once,
//! so that what a hook loads and saves does not grow with the session.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use handoff_base::store::json;
use handoff_base::{Timestamp, store, tr_error};
use serde::{Deserialize, Serialize};

use super::exchange::Exchange;
use super::written::WrittenNotes;
use super::{OPEN_SUMMARIES, Record};
use crate::line_file;

/// One file holds about so much. As a page of Layer 2, it can be read in one call.
const FILE_BYTES: usize = 96 << 10;
/// At least so much of the latest exchanges stays in the record.
const OPEN_BYTES: usize = 32 << 10;
/// A restore reads no more than these, so its cost does not grow with the session. They hold the
/// calls and the talk of several contexts.
const MAX_FILES_RESTORED: usize = 12;
const VERSION: u32 = 2;

/// This says which files a record has. They are numbered from 1, as Layer 2's further pages are.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SealedFiles {
    /// The first so many are Markdown, as format version 1 sealed its summaries.
    pub markdown: usize,
    /// For each of the other files, this has the numbers of the exchanges in it.
    exchanges: Vec<Option<RangeInclusive<u32>>>,
}

#[derive(Debug, Default)]
pub struct Sealed {
    pub exchanges: Vec<Exchange>,
    pub summaries: Vec<NumberedSummary>,
    pub written: Vec<WrittenNotes>,
    /// Part of the file, or all of it, could not be read.
    pub is_damaged: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NumberedSummary {
    pub number: usize,
    pub at: Timestamp,
    pub text: String,
}

/// Each is a line of its own, so that damage to a file costs no more than the lines that it hits.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SealedLine {
    Version(u32),
    Exchange(Exchange),
    Summary(NumberedSummary),
    Written(Box<WrittenNotes>),
}

impl SealedFiles {
    pub fn count(&self) -> usize {
        self.markdown + self.exchanges.len()
    }

    pub fn path(&self, folder: &Path, number: usize) -> PathBuf {
        let extension = if number <= self.markdown { "md" } else { "jsonl" };
        folder.join(format!("sealed-{number}.{extension}"))
    }

    /// Returns the numbers of the files that `Record::read_sealed` can read.
    pub fn readable(&self) -> RangeInclusive<usize> {
        self.markdown + 1..=self.count()
    }

    pub fn exchanges_in(&self, number: usize) -> Option<&RangeInclusive<u32>> {
        self.exchanges.get(number.checked_sub(self.markdown + 1)?)?.as_ref()
    }
}

impl Record {
    /// Writes as many files as there is old matter to fill. The record must be saved afterwards.
    /// If it is not, the same numbers are written again.
    pub(crate) fn seal(&mut self, folder: &Path) -> Result<()> {
        let mut due = self.sealable_bytes();
        if due < FILE_BYTES {
            return Ok(());
        }
        // With a full disk, what could not be written must stay in the record.
        let mut rest = self.clone();
        while due >= FILE_BYTES {
            due = due.saturating_sub(rest.seal_one_file(folder)?);
        }
        rest.conversation
            .drop_unneeded_copies(rest.summaries.last().map_or(0, |summary| summary.after));
        *self = Self { needs_spare: true, ..rest };
        Ok(())
    }

    /// Reads a sealed file, and skips any line that is damaged.
    pub fn read_sealed(&self, folder: &Path, number: usize) -> Result<Sealed> {
        let path = self.sealed.path(folder, number);
        let bytes = store::read(&path)?.unwrap_or_default();
        let mut sealed = Sealed { is_damaged: bytes.is_empty(), ..Sealed::default() };
        for line in bytes.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
            let Ok(line) = json::decode(line) else {
                sealed.is_damaged = true;
                continue;
            };
            match line {
                SealedLine::Version(version) => ensure!(
                    version <= VERSION,
                    tr_error!(
                        "{} was written by a newer auto-handoff; update the plugin",
                        "{} 由更新版本的 auto-handoff 写入；请更新插件",
                        path.display()
                    )
                ),
                SealedLine::Exchange(mut exchange) => {
                    self.conversation.bring_up_to_date(&mut exchange);
                    sealed.exchanges.push(exchange);
                }
                SealedLine::Summary(summary) => sealed.summaries.push(summary),
                SealedLine::Written(written) => sealed.written.push(*written),
            }
        }
        let last = sealed.exchanges.last().map(|exchange| &exchange.number);
        sealed.is_damaged |= last != self.sealed.exchanges_in(number).map(RangeInclusive::end);
        Ok(sealed)
    }

    /// Returns the latest sealed exchanges, as far back as a restore reads.
    pub fn latest_sealed(&self, folder: &Path) -> Result<Vec<Exchange>> {
        let read = |numbers: &[usize]| -> Result<Vec<Sealed>> {
            numbers.iter().map(|number| self.read_sealed(folder, *number)).collect()
        };
        let numbers = Vec::from_iter(self.sealed.readable());
        let latest = &numbers[numbers.len().saturating_sub(MAX_FILES_RESTORED)..];
        let (older, newer) = latest.split_at(latest.len() / 2);
        // Decoding them is a third of the time that the user waits for.
        let (older, newer) = std::thread::scope(|scope| {
            let older = scope.spawn(|| read(older));
            let newer = read(newer);
            (older.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), newer)
        });
        Ok(older?.into_iter().chain(newer?).flat_map(|sealed| sealed.exchanges).collect())
    }

    /// Takes back all that is sealed, for a reader that wants the whole session at once.
    pub fn unseal(&mut self, folder: &Path) -> Result<()> {
        let mut all = Sealed::default();
        for number in self.sealed.readable() {
            let sealed = self.read_sealed(folder, number)?;
            all.exchanges.extend(sealed.exchanges);
            all.summaries.extend(sealed.summaries);
            all.written.extend(sealed.written);
        }
        self.conversation.put_back(all.exchanges);
        for NumberedSummary { number, text, .. } in all.summaries {
            if let Some(summary) = self.summaries.get_mut(number.saturating_sub(1)) {
                summary.text = text;
            }
        }
        self.written.splice(..0, all.written);
        self.sealed.exchanges.clear();
        Ok(())
    }

    /// Returns the summaries whose text is still here.
    pub fn open_summaries(&self) -> Vec<NumberedSummary> {
        let open = self.summaries.iter().zip(1..).filter(|(summary, _)| !summary.text.is_empty());
        open.map(|(it, number)| NumberedSummary { number, at: it.at, text: it.text.clone() })
            .collect()
    }

    fn sealable_bytes(&self) -> usize {
        let exchanges: usize = self.conversation.exchanges.iter().map(Exchange::bytes).sum();
        let summaries = self.summaries.iter().rev().skip(OPEN_SUMMARIES);
        let written = self.written.iter().rev().skip(1);
        exchanges.saturating_sub(OPEN_BYTES)
            + summaries.map(|summary| summary.text.len()).sum::<usize>()
            + written.map(WrittenNotes::bytes).sum::<usize>()
    }

    /// Moves one file's worth to a new file, and returns about how many bytes that was.
    fn seal_one_file(&mut self, folder: &Path) -> Result<usize> {
        let mut lines = vec![SealedLine::Version(VERSION)];
        let mut bytes = 0;
        while self.written.len() > 1 && bytes < FILE_BYTES {
            bytes += self.written[0].bytes();
            lines.push(SealedLine::Written(self.written.remove(0).into()));
        }
        let old = self.summaries.len().saturating_sub(OPEN_SUMMARIES);
        for (number, summary) in (1..).zip(&mut self.summaries[..old]) {
            if !summary.text.is_empty() && bytes < FILE_BYTES {
                bytes += summary.text.len();
                let text = std::mem::take(&mut summary.text);
                lines.push(SealedLine::Summary(NumberedSummary { number, at: summary.at, text }));
            }
        }
        let exchanges = self.conversation.take_oldest(FILE_BYTES.saturating_sub(bytes));
        bytes += exchanges.iter().map(Exchange::bytes).sum::<usize>();
        let ends = exchanges.first().zip(exchanges.last());
        self.sealed.exchanges.push(ends.map(|(first, last)| first.number..=last.number));
        lines.extend(exchanges.into_iter().map(SealedLine::Exchange));
        store::replace(&self.sealed.path(folder, self.sealed.count()), &line_file::encode(lines)?)?;
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::{Route, Speech};
    use crate::record::SummarySource;
    use crate::record::written::Notebook;

    fn long_record() -> Record {
        let mut record = Record::default();
        for number in 1..=600 {
            record.note_speech(Speech::Words(format!("Look at page {number}")), Route::MidTurn, 0);
            // One exchange is longer than several files.
            for _ in 0..if number == 300 { 400 } else { 1 } {
                record.conversation.note_reply("The page is fine. ".repeat(50), 0);
            }
            if number % 50 == 0 {
                record.file_summary(
                    format!("Up to {number}. ").repeat(900),
                    0,
                    SummarySource::Hook,
                );
                let notes = format!("## 1. Task\n{}", "Pages. ".repeat(900));
                record.file_notes(&Notebook::read(&notes), record.place(), 0);
            }
        }
        record
    }

    fn stored(record: &Record) -> String {
        serde_json::to_string(record).unwrap()
    }

    #[test]
    fn a_sealed_record_is_small_and_nothing_of_it_is_lost() {
        let folder = tempfile::tempdir().unwrap();
        let whole = long_record();
        let mut record = whole.clone();
        record.seal(folder.path()).unwrap();
        assert!(stored(&record).len() < 3 * FILE_BYTES && stored(&whole).len() > 10 * FILE_BYTES);
        assert_eq!(record.place(), whole.place());
        record.unseal(folder.path()).unwrap();
        assert!(stored(&record) == stored(&whole));
    }

    #[test]
    fn what_cannot_be_written_stays_in_the_record() {
        let mut record = long_record();
        assert!(record.seal(Path::new("/no/such/folder")).is_err());
        assert!(stored(&record) == stored(&long_record()));
    }

    #[test]
    fn a_file_that_is_cut_short_still_gives_its_whole_lines() {
        let folder = tempfile::tempdir().unwrap();
        let mut record = long_record();
        record.seal(folder.path()).unwrap();
        let last = record.sealed.count();
        let before = record.read_sealed(folder.path(), last).unwrap().exchanges.len();
        let path = record.sealed.path(folder.path(), last);
        let bytes = std::fs::read(&path).unwrap();
        std::fs::write(&path, &bytes[..bytes.len() - 10]).unwrap();
        let after = record.read_sealed(folder.path(), last).unwrap();
        assert_eq!((after.exchanges.len(), after.is_damaged), (before - 1, true));
        assert!(!record.read_sealed(folder.path(), 1).unwrap().is_damaged);
    }
}

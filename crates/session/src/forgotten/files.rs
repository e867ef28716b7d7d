//! Blanks forgotten words in our files, in place.
//!
//! No byte moves, so offsets into Layer 3 stay true, and a hook may append to it meanwhile.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use handoff_base::{Timestamp, store, tr_error};

use super::{Authorship, Forgotten};
use crate::Session;

/// These fields name things, and hold nobody's words.
const NAMING_FIELDS: [&str; 5] = ["id", "session", "memory", "tool", "agent"];

impl Forgotten {
    /// Returns whether the file has words that were forgotten at `moment`.
    pub fn is_in_file(&self, path: &Path, moment: Timestamp) -> Result<bool> {
        Ok(!self.find_in_file(path, moment)?.is_empty())
    }

    /// Returns whether there were any. The file keeps its time, which says when its session was used.
    pub fn blank_file(&self, path: &Path, moment: Timestamp) -> Result<bool> {
        let found = self.find_in_file(path, moment)?;
        if found.is_empty() {
            return Ok(false);
        }
        let write = || -> std::io::Result<()> {
            let mut file = File::options().write(true).open(path)?;
            let modified = file.metadata()?.modified()?;
            for span in found {
                file.seek(SeekFrom::Start(span.start as u64))?;
                file.write_all(&vec![b'*'; span.len()])?;
            }
            // Only on Unix does a cache see a change that leaves both the size and the time alone.
            file.set_modified(modified + Duration::from_micros(u64::from(!cfg!(unix))))
        };
        write().with_context(|| tr_error!("cannot write {}", "无法写入 {}", path.display()))?;
        Ok(true)
    }

    fn find_in_file(&self, path: &Path, moment: Timestamp) -> Result<Vec<Range<usize>>> {
        if !path.symlink_metadata().is_ok_and(|file| file.is_file()) {
            return Ok(Vec::new());
        }
        let bytes = store::read(path)?.unwrap_or_default();
        let written = Authorship { at: moment, is_by_user: true };
        let mut found = Vec::new();
        let mut offset = 0;
        // A crash may have torn a line in the middle of a letter.
        for chunk in bytes.utf8_chunks() {
            let text = chunk.valid();
            let spans = if bytes.starts_with(b"{") {
                self.find_in_json(text, written)
            } else {
                self.find(text, false, written)
            };
            found.extend(spans.into_iter().map(|span| offset + span.start..offset + span.end));
            offset += text.len() + chunk.invalid().len();
        }
        Ok(found)
    }

    /// Looks only within the values that are strings, so that the JSON stays sound.
    pub(super) fn find_in_json(&self, json: &str, written: Authorship) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        let mut field = "";
        let mut position = 0;
        // A rule's record starts with its number, and has the stems of its words after the words.
        let mut has_blanked_rule = false;
        while let Some(quote) = json[position..].find('"') {
            let start = position + quote + 1;
            let end = end_of_string(json, start);
            if json[end..].starts_with("\":") {
                field = &json[start..end];
                has_blanked_rule &= field != "number";
            } else if field == "topic" && has_blanked_rule {
                found.push(start..end);
            } else if !NAMING_FIELDS.contains(&field) {
                let spans = self.find(&json[start..end], true, written);
                has_blanked_rule |= !spans.is_empty();
                found.extend(spans.into_iter().map(|span| start + span.start..start + span.end));
            }
            position = json.len().min(end + 1);
        }
        found
    }
}

/// The string of a torn line ends with that line.
fn end_of_string(json: &str, start: usize) -> usize {
    let mut is_escaped = false;
    for (index, byte) in (start..).zip(json[start..].bytes()) {
        if byte == b'\n' || (byte == b'"' && !is_escaped) {
            return index;
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    json.len()
}

impl Session<'_> {
    /// Returns its files that may hold what someone said, with those that a killed hook left.
    pub fn files_with_words(&self) -> Vec<PathBuf> {
        let has_words = |file: &PathBuf| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let is_text = [".json", ".jsonl", ".md"].iter().any(|ending| name.ends_with(ending));
            store::is_leftover(file) || (is_text && !name.starts_with("state."))
        };
        let mut files = files_below(&self.folder);
        files.retain(has_words);
        files.extend(self.state.layers.files());
        let beside_layers = fs::read_dir(&self.state.layers.folder).into_iter().flatten().flatten();
        files.extend(beside_layers.map(|entry| entry.path()).filter(|it| store::is_leftover(it)));
        files.sort();
        files.dedup();
        files
    }
}

/// No link is followed, since it may lead to files that are not ours.
pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            files.extend(files_below(&entry.path()));
        } else {
            files.push(entry.path());
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use crate::forgotten::tests::forgetting;

    #[test]
    fn only_texts_change_and_every_line_keeps_its_length() {
        let lines = |said: &str, value: &str| {
            let whole = format!(r#"{{"at":8443,"8443":1,"id":"a-8443","text":"\"{said}\u0007"}}"#);
            let last = format!("\n{{\"text\":\"{value}\"}}\n");
            [whole.as_bytes(), b"\n{\"text\":\"torn \xe4\xb8", last.as_bytes()].concat()
        };
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, lines(r"Use\nport 8443", "8443")).unwrap();
        assert!(forgetting("use port 8443").blank_file(file.path(), 100).unwrap());
        assert_eq!(std::fs::read(&file).unwrap(), lines(r"***\n**** ****", "****"));
    }
}

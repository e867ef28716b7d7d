//! An edit is stored as the lines that it changed. This module makes them from a replacement or
//! from a patch in OpenAI's format, which Codex and OpenCode both use.

use handoff_base::{redact, text};
use handoff_rules::check::{FileChange, FileEdit};
use handoff_session::call::Detail;

const FILE_HEADINGS: [(FileChange, &str); 3] = [
    (FileChange::Add, "*** Add File: "),
    (FileChange::Update, "*** Update File: "),
    (FileChange::Delete, "*** Delete File: "),
];
const MOVE_HEADING: &str = "*** Move to: ";

/// Redacts both sides of a replacement, and returns their `diff`.
pub fn redacted_diff(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|side| redact::ends(&text::strip_ansi(side)));
    diff(&old, &new)
}

/// Returns a replacement as a diff, without the lines that both sides share at their ends.
pub fn diff(old: &str, new: &str) -> String {
    let old: Vec<&str> = old.lines().collect();
    let new: Vec<&str> = new.lines().collect();
    let start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let from_end = old[start..].iter().rev().zip(new[start..].iter().rev());
    let end = from_end.take_while(|(old, new)| old == new).count();
    let removed = old[start..old.len() - end].iter().map(|line| format!("-{line}"));
    let added = new[start..new.len() - end].iter().map(|line| format!("+{line}"));
    removed.chain(added).collect::<Vec<_>>().join("\n")
}

/// Returns the added and removed lines of a diff, redacted.
pub fn changed_lines<'a>(diff: impl IntoIterator<Item = &'a str>) -> String {
    let changed: Vec<&str> = diff.into_iter().filter(|line| line.starts_with(['+', '-'])).collect();
    redact::ends(&changed.join("\n"))
}

/// Returns the line of the new file at which a unified diff starts.
pub fn first_line(diff: &str) -> Option<Detail> {
    let (_, new) = diff.lines().find(|line| line.starts_with("@@ -"))?.split_once(" +")?;
    new.split([',', ' ']).next()?.parse().ok().map(Detail::Line)
}

/// Returns each file that a patch names, with its `changed_lines`. A moved file has its new path.
pub fn patched_files(patch: &str) -> Vec<(&str, String)> {
    let mut files: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in patch.lines() {
        if let Some((_, path)) = parse_heading(line) {
            files.push((path, Vec::new()));
        } else if let Some((path, lines)) = files.last_mut() {
            *path = line.strip_prefix(MOVE_HEADING).unwrap_or(path);
            lines.push(line);
        }
    }
    files.into_iter().map(|(path, lines)| (path.trim(), changed_lines(lines))).collect()
}

/// Returns what a patch would do to each file. A move deletes one file and adds another.
pub fn file_edits(patch: &str) -> Vec<FileEdit> {
    let lines = Vec::from_iter(patch.lines());
    let mut edits = Vec::new();
    for part in lines.chunk_by(|_, next| parse_heading(next).is_none()) {
        let Some((change, path)) = parse_heading(part[0]) else { continue };
        let diff = part.iter().copied();
        match diff.clone().find_map(|line| line.strip_prefix(MOVE_HEADING)) {
            Some(to) => edits.extend([
                FileEdit::of_path(change, path),
                FileEdit::of_path(FileChange::Delete, path),
                FileEdit::of_diff(FileChange::Add, to.trim(), diff),
            ]),
            None => edits.push(FileEdit::of_diff(change, path, diff)),
        }
    }
    edits
}

fn parse_heading(line: &str) -> Option<(FileChange, &str)> {
    let mut headings = FILE_HEADINGS.iter();
    headings.find_map(|(change, heading)| Some((*change, line.strip_prefix(heading)?.trim())))
}

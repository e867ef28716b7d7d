//! This module finds the files in a project that agents read their instructions from.

use std::path::{Path, PathBuf};

use super::front_matter;

const FILES: [&str; 4] = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md"];
/// Rules are looked for only this deep, so a link that leads in a circle does no harm.
const RULES_FOLDERS: [&str; 3] = ["", "*/", "*/*/"];

pub fn files(project: &Path) -> Vec<PathBuf> {
    let root = glob::Pattern::escape(&project.to_string_lossy());
    let rules = RULES_FOLDERS.map(|folder| format!(".claude/rules/{folder}*.md"));
    let options = glob::MatchOptions { case_sensitive: false, ..glob::MatchOptions::new() };
    // A name without a wildcard would be looked for only in the case that it is written in.
    let names = FILES.map(|name| name.replace(".md", ".m[d]")).into_iter().chain(rules);
    let found = names.filter_map(|name| glob::glob_with(&format!("{root}/{name}"), options).ok());
    found.flatten().flatten().filter(|file| file.is_file()).collect()
}

/// Returns the globs of a file that holds only while the model works on those paths.
pub fn paths(text: &str) -> Vec<String> {
    front_matter::list(text, "paths").unwrap_or_default()
}

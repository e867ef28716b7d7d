//! This check finds out whether Claude Code's own memory for this project loads as its owner
//! expects.

use handoff_agents::claude::own_memory;
use handoff_agents::claude::own_memory::{INDEX, INDEX_LINES, INDEX_UNITS};
use handoff_base::store;

use super::{Check, Finding};
use crate::context::Context;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let folder = own_memory::folder(context.env, &context.project);
    let Some(folder) = folder.filter(|folder| folder.is_dir()) else { return Vec::new() };
    let check = Check("auto-memory");
    let path = folder.join(INDEX);
    let index = store::read_text_lossy(&path).ok().flatten().unwrap_or_default();
    let listed = own_memory::listed_files(&index);
    let path = path.display();
    let names = own_memory::markdown_below(&folder)
        .into_iter()
        .filter_map(|file| Some(file.strip_prefix(&folder).ok()?.to_str()?.replace('\\', "/")));
    let unlisted: Vec<String> =
        names.filter(|name| name != INDEX && !listed.contains(name)).collect();
    let dead: Vec<String> = listed.into_iter().filter(|name| !folder.join(name).exists()).collect();
    let not_loaded = &index[own_memory::loaded_part(&index).len()..];
    let lost = not_loaded.lines().filter(|line| !line.trim().is_empty()).count();
    let mut findings = Vec::new();
    if lost > 0 {
        let detail = format!(
            "{path} is past {INDEX_LINES} lines or {INDEX_UNITS} characters; lines never loaded: {lost}"
        );
        let fix = "move detail into topic files, and keep one short line for each";
        findings.push(check.note(detail, fix));
    }
    if !dead.is_empty() {
        let detail = format!("{path} has dead links: {}", dead.join(", "));
        findings.push(check.note(detail, "remove those lines, or bring the files back"));
    }
    if !unlisted.is_empty() {
        let detail = format!("{path} does not list {}", unlisted.join(", "));
        findings.push(check.note(detail, "add a line for each, or Claude will not know of it"));
    }
    if findings.is_empty() { vec![check.ok(format!("{path} is in order"))] } else { findings }
}

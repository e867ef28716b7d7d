//! This check finds out whether Claude Code's own memory for this project loads as its owner
//! expects.

use handoff_agents::claude::own_memory;
use handoff_agents::claude::own_memory::{INDEX, INDEX_LINES, INDEX_UNITS};
use handoff_base::{store, tr_error};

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
        let detail = tr_error!(
            "{path} is past {INDEX_LINES} lines or {INDEX_UNITS} characters; lines never loaded: {lost}",
            "{path} 超过了 {INDEX_LINES} 行或 {INDEX_UNITS} 个字符；有 {lost} 行不会被加载"
        );
        let fix = tr_error!(
            "move detail into topic files, and keep one short line for each",
            "把细节移到各主题文件中，每个主题只留简短的一行"
        );
        findings.push(check.note(detail, fix));
    }
    if !dead.is_empty() {
        let detail =
            tr_error!("{path} has dead links: {}", "{path} 中有失效的链接：{}", dead.join(", "));
        findings.push(check.note(
            detail,
            tr_error!("remove those lines, or bring the files back", "删除那些行，或找回那些文件"),
        ));
    }
    if !unlisted.is_empty() {
        let detail =
            tr_error!("{path} does not list {}", "{path} 没有列出 {}", unlisted.join(", "));
        findings.push(check.note(
            detail,
            tr_error!(
                "add a line for each, or Claude will not know of it",
                "为每个文件加一行，否则 Claude 不知道有它"
            ),
        ));
    }
    if findings.is_empty() {
        vec![check.ok(tr_error!("{path} is in order", "{path} 没有问题"))]
    } else {
        findings
    }
}

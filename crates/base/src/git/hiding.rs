//! Keeps the layers out of git, and out of the packers that read git's ignore files.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{common_dir, is_tracked, output, top_level};
use crate::{LAYERS_FOLDER, store, tr_error};

const EXCLUDE_PATTERN: &str = "**/.claude/**/auto-handoff-*";
const NEAR_PATTERN: &str = "auto-handoff-*";
const OWN_IGNORE_FILE: &str = "auto-handoff-*\n/.gitignore\n";

/// Keeps the layers in `project` out of `git status`, `git add` and `npm pack`.
pub fn hide_layers(project: &Path) -> Result<()> {
    // The nearest ignore file overrules a `!*.md` further up, and npm reads it too. It also works
    // in a repository that is made later.
    let folder = project.join(LAYERS_FOLDER);
    let ignore = folder.join(".gitignore");
    if folder.is_dir() && ignore.symlink_metadata().is_err() {
        store::replace(&ignore, OWN_IGNORE_FILE.as_bytes())?;
    }
    let Some(repository) = common_dir(project) else { return Ok(()) };
    let info = repository.join("info");
    let exclude = info.join("exclude");
    let mut content = store::read(&exclude)?.unwrap_or_default();
    if String::from_utf8_lossy(&content).lines().any(|line| line.trim() == EXCLUDE_PATTERN) {
        return Ok(());
    }
    fs::create_dir_all(&info)
        .with_context(|| tr_error!("cannot create {}", "无法创建 {}", info.display()))?;
    let separator = if content.is_empty() || content.ends_with(b"\n") { "" } else { "\n" };
    content.extend(format!("{separator}{EXCLUDE_PATTERN}\n").bytes());
    store::replace_users_file(&exclude, &content)
}

/// Takes out what `hide_layers` added, unless layers are left. An ignore file that the user has
/// changed or committed stays.
pub fn stop_hiding(project: &Path) -> Result<()> {
    let folder = project.join(LAYERS_FOLDER);
    if has_layers(&folder) {
        return Ok(());
    }
    let ignore = folder.join(".gitignore");
    let is_ours = store::read(&ignore)?.is_some_and(|rules| rules == OWN_IGNORE_FILE.as_bytes());
    if is_ours && !is_tracked(&ignore) {
        store::remove(&ignore)?;
    }
    // This fails if anything else is in it.
    _ = fs::remove_dir(&folder);

    // Layers in the repository's other folders and worktrees have an ignore file beside them.
    let Some(exclude) = common_dir(project).map(|git| git.join("info/exclude")) else {
        return Ok(());
    };
    let content = store::read(&exclude)?.unwrap_or_default();
    let lines = content.split_inclusive(|byte| *byte == b'\n');
    let others = lines.filter(|line| line.trim_ascii() != EXCLUDE_PATTERN.as_bytes());
    let kept = others.collect::<Vec<_>>().concat();
    if kept.len() < content.len() {
        store::replace_users_file(&exclude, &kept)?;
    }
    Ok(())
}

fn has_layers(folder: &Path) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| entry.file_name().to_string_lossy().starts_with("auto-handoff-"))
}

/// An ignore file of the user's own is never changed, so it may leave the layers in sight.
pub fn ensure_hidden(project: &Path) -> Result<()> {
    let folder = project.join(LAYERS_FOLDER);
    let hides = |name: &str| {
        let rules = store::read_text_lossy(&folder.join(name)).ok().flatten()?;
        let last = rules
            .lines()
            .map(str::trim)
            .rfind(|rule| rule.starts_with('!') || [NEAR_PATTERN, "*"].contains(rule));
        Some(last.is_some_and(|rule| !rule.starts_with('!')))
    };
    let from_git = hides(".gitignore");
    let from_npm = hides(".npmignore");
    let advice = |name: &str, packer: &str| {
        tr_error!(
            "{packer} would take the record, so it is kept outside the project; end {} with the line {NEAR_PATTERN}",
            "{packer} 会把记录一起打包，因此记录改存在项目之外；请在 {} 末尾加上一行 {NEAR_PATTERN}",
            folder.join(name).display()
        )
    };
    ensure!(
        from_npm.or(from_git) == Some(true) || !is_packed_whole(project),
        advice(if from_npm.is_some() { ".npmignore" } else { ".gitignore" }, "`npm pack`")
    );
    let is_ignored =
        |name: &&str| output(&folder, &["check-ignore", "--quiet", "--no-index", name]).is_some();
    ensure!(
        from_git == Some(true)
            || top_level(&folder).is_none()
            || ["auto-handoff-memory-0.md", "auto-handoff-obs-0.jsonl"].iter().all(is_ignored),
        advice(".gitignore", "git")
    );
    Ok(())
}

/// Returns whether the project is an npm package with no list of files that leaves our folder out.
fn is_packed_whole(project: &Path) -> bool {
    let Ok(Some(text)) = store::read_text_lossy(&project.join("package.json")) else {
        return false;
    };
    let package: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
    let takes_ours = |entry: &serde_json::Value| {
        let entry = entry.as_str().unwrap_or_default().trim_start_matches("./");
        entry.is_empty() || entry.starts_with(['.', '*'])
    };
    package["files"].as_array().is_none_or(|files| files.iter().any(takes_ours))
}

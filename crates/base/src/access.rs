//! Decides which files a command may read for a model.
//!
//! The agent runs some of our commands without asking, and checks its rules on reading only against
//! its own tools. So those commands read no file but our own kinds, and none that the user denied.

use std::path::Path;

use anyhow::{Result, ensure};
use glob::MatchOptions;

use crate::{Environment, tr_error};

/// Documents and plans are directly in one of these, and tasks are at any depth in the board's.
const FOLDERS: [&str; 3] = [".claude/handoffs", ".plan", "docs/superpowers/plans"];
const BOARD_FOLDER: &str = ".working-memory";

/// Some file systems ignore case, and it is safer to deny too much.
const MATCHING: MatchOptions = MatchOptions {
    case_sensitive: false,
    require_literal_separator: true,
    require_literal_leading_dot: false,
};

/// Returns whether a rule of the user's names the file, what it links to, or a folder that holds
/// either.
pub fn is_denied(env: &Environment, file: &Path) -> bool {
    let is_named = |path: &Path| {
        let mut rules = env.denied_reads().iter();
        rules.any(|rule| path.ancestors().any(|path| rule.matches_path_with(path, MATCHING)))
    };
    !env.denied_reads().is_empty()
        && (is_named(file) || dunce::canonicalize(file).is_ok_and(|real| is_named(&real)))
}

/// A command calls this before it reads and shows a file. Anything may be read for the user.
pub fn ensure_readable(env: &Environment, file: &Path) -> Result<()> {
    if !env.is_for_model() {
        return Ok(());
    }
    let shown = file.display();
    ensure!(
        !is_denied(env, file),
        tr_error!(
            "{shown} was not read, because the user's settings deny that",
            "没有读取 {shown}，因为用户的设置不允许"
        )
    );
    ensure!(
        dunce::canonicalize(file).is_ok_and(|real| is_of_our_kind(&real)) || !file.exists(),
        "{shown} was not read: for a model, this command reads only handoff documents, tasks and \
         plans in their usual folders. Read it with your own tool, or let the user run the command"
    );
    Ok(())
}

fn is_of_our_kind(file: &Path) -> bool {
    let Some((folder, name)) = file.parent().zip(file.file_name()) else { return false };
    name.eq_ignore_ascii_case("handoff.md")
        || name.as_encoded_bytes().starts_with(b"auto-handoff-")
        || FOLDERS.iter().any(|ours| folder.ends_with(ours))
        || folder.ancestors().any(|folder| folder.ends_with(BOARD_FOLDER))
}

//! `sessions/YYYY-MM-DD.md`: a few lines on each session that ended that day.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use handoff_base::store::Lock;
use handoff_base::text::time;
use handoff_base::{Environment, store};

use crate::store as memories;
use crate::store::LOCAL;

/// `lines` replace what an earlier end of this session wrote today.
pub fn write(env: &Environment, session: &str, project: &str, lines: &[String]) -> Result<()> {
    let root = memories::root(env);
    let day = time::day(env.now);
    [LOCAL, "sessions"]
        .iter()
        .try_for_each(|folder| store::create_private_dir(&root.join(folder)))?;
    let block =
        format!("\n## {project}, {} ({session})\n{}\n", time::absolute(env.now), lines.join("\n"));
    rewrite(&root, &root.join(format!("sessions/{day}.md")), |text| {
        without(text.unwrap_or(&format!("# Sessions of {day}\n")), session) + &block
    })
}

pub fn folder(env: &Environment) -> PathBuf {
    memories::root(env).join("sessions")
}

/// A day's file goes with its last session.
pub fn remove(env: &Environment, session: &str) -> Result<()> {
    let root = memories::root(env);
    for entry in fs::read_dir(folder(env)).into_iter().flatten().flatten() {
        let file = entry.path();
        let text = store::read_text_lossy(&file).ok().flatten().unwrap_or_default();
        if text.contains(&format!("({session})")) {
            rewrite(&root, &file, |text| without(text.unwrap_or_default(), session))?;
        }
    }
    Ok(())
}

fn rewrite(root: &Path, file: &Path, change: impl FnOnce(Option<&str>) -> String) -> Result<()> {
    store::create_private_dir(&root.join(LOCAL))?;
    let _lock = Lock::acquire(&root.join(LOCAL).join("sessions.lock"), Duration::from_millis(500))?;
    let text = change(store::read_text_lossy(file)?.as_deref());
    if text.lines().all(|line| line.trim().is_empty() || line.starts_with("# Sessions of ")) {
        return store::remove(file);
    }
    store::replace_users_file(file, text.as_bytes())
}

fn without(text: &str, session: &str) -> String {
    let is_other = |block: &&str| {
        !block
            .lines()
            .next()
            .is_some_and(|heading| heading.trim_end().ends_with(&format!("({session})")))
    };
    text.split("\n## ").filter(is_other).collect::<Vec<_>>().join("\n## ")
}

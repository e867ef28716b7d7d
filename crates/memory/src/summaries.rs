//! Keeps `sessions/YYYY-MM-DD.md`, which has a few lines on each session that ended that day.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use handoff_base::store::Lock;
use handoff_base::text::time;
use handoff_base::{Environment, store};

use crate::store::LOCAL;

/// `lines` replace what an earlier end of this session wrote today.
pub fn write(env: &Environment, session: &str, project: &str, lines: &[String]) -> Result<()> {
    let day = time::day(env.now);
    let block =
        format!("\n## {project}, {} ({session})\n{}\n", time::absolute(env.now), lines.join("\n"));
    rewrite(env, &folder(env).join(format!("{day}.md")), |text| {
        without_session(text.unwrap_or(&format!("# Sessions of {day}\n")), session) + &block
    })
}

pub fn folder(env: &Environment) -> PathBuf {
    env.memory_dir().join("sessions")
}

/// A day's file goes with its last session.
pub fn remove(env: &Environment, session: &str) -> Result<()> {
    for entry in fs::read_dir(folder(env)).into_iter().flatten().flatten() {
        let file = entry.path();
        let text = store::read_text_lossy(&file).ok().flatten().unwrap_or_default();
        if text.contains(&format!("({session})")) {
            rewrite(env, &file, |text| without_session(text.unwrap_or_default(), session))?;
        }
    }
    Ok(())
}

fn rewrite(
    env: &Environment,
    file: &Path,
    change: impl FnOnce(Option<&str>) -> String,
) -> Result<()> {
    let local = env.memory_dir().join(LOCAL);
    store::create_private_dir(&local)?;
    store::create_private_dir(&folder(env))?;
    let _lock = Lock::acquire(&local.join("sessions.lock"), Duration::from_millis(500))?;
    let text = change(store::read_text_lossy(file)?.as_deref());
    if text.lines().all(|line| line.trim().is_empty() || line.starts_with("# Sessions of ")) {
        return store::remove(file);
    }
    store::replace_users_file(file, text.as_bytes())
}

fn without_session(text: &str, session: &str) -> String {
    let suffix = format!("({session})");
    let is_other =
        |block: &&str| !block.lines().next().unwrap_or_default().trim_end().ends_with(&suffix);
    text.split("\n## ").filter(is_other).collect::<Vec<_>>().join("\n## ")
}

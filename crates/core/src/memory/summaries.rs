//! `sessions/YYYY-MM-DD.md`: a few lines on each session that ended that day.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::store::{
    LOCAL, {self as memories},
};
use crate::store::Lock;
use crate::text::time;
use crate::{Environment, store};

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

pub fn remove(env: &Environment, session: &str) -> Result<()> {
    let root = memories::root(env);
    for file in fs::read_dir(root.join("sessions"))
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
    {
        if store::read_text(&file)
            .ok()
            .flatten()
            .is_some_and(|text| text.contains(&format!("({session})")))
        {
            rewrite(&root, &file, |text| without(text.unwrap_or_default(), session))?;
        }
    }
    Ok(())
}

fn rewrite(root: &Path, file: &Path, change: impl FnOnce(Option<&str>) -> String) -> Result<()> {
    let _lock = Lock::acquire(&root.join(LOCAL).join("sessions.lock"), Duration::from_millis(500))?;
    store::replace_users_file(file, change(store::read_text(file)?.as_deref()).as_bytes())
}

fn without(text: &str, session: &str) -> String {
    let is_other = |block: &&str| {
        !block.lines().next().is_some_and(|heading| heading.ends_with(&format!("({session})")))
    };
    text.split("\n## ").filter(is_other).collect::<Vec<_>>().join("\n## ")
}

//! Decides which folders `config off --project` stands for.
//!
//! The settings list paths. A repository also notes its entries in git's own folder, so that they
//! hold in its other worktrees and after it is renamed.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::Config;
use crate::project::{Project, spelling};
use crate::{git, store, tr_error};

const MARK: &str = "auto-handoff-off";

/// Returns the entry of `disabled` that turns `project` off.
pub(super) fn entry_for<'d>(disabled: &'d [PathBuf], project: &Path) -> Option<&'d PathBuf> {
    if disabled.is_empty() {
        return None;
    }
    let listed = |folder: &Path| disabled.iter().find(|entry| spelling::is_within(folder, entry));
    let stated = project;
    let project = &spelling::real(stated);
    let same_place_in =
        |top: &Path| Some(top.join(project.strip_prefix(git::top_level(project)?).ok()?));
    let by_mark = || former_tops(project).iter().find_map(|top| listed(&same_place_in(top)?));
    let in_main_checkout = || {
        let place = same_place_in(&Project::at(project).root)?;
        if place == *project { None } else { listed(&place) }
    };
    listed(stated).or_else(in_main_checkout).or_else(by_mark)
}

/// Turns `project` on or off. It cannot be turned on while a folder around it is off.
pub fn switch(config: &mut Config, project: &Path, is_on: bool) -> Result<()> {
    let project = spelling::real(project);
    let disabled = &mut config.disabled_projects;
    if !is_on {
        if !disabled.iter().any(|entry| spelling::is_same(entry, &project)) {
            disabled.push(project.clone());
        }
        return mark(&project);
    }
    let inner = git::top_level(&project).and_then(|top| project.strip_prefix(top).ok());
    let tops = former_tops(&project).into_iter().chain([Project::at(&project).root]);
    let mut same: Vec<PathBuf> = tops.filter_map(|top| Some(top.join(inner?))).collect();
    same.push(project.clone());
    disabled.retain(|entry| !same.iter().any(|place| spelling::is_same(entry, place)));
    if let Some(outer) = entry_for(disabled, &project) {
        bail!(tr_error!(
            "it is off in all of {}; run this command there",
            "它在整个 {} 中都已关闭；请到那里运行这条命令",
            outer.display()
        ));
    }
    Ok(())
}

/// Returns whether a part of the project's repository was ever turned off. The repository still
/// knows that after our settings have been deleted.
pub fn was_ever_off(project: &Path) -> bool {
    !former_tops(project).is_empty()
}

/// Returns where the repository's worktrees were when a part of it was turned off.
fn former_tops(project: &Path) -> Vec<PathBuf> {
    let marked = git::common_dir(project)
        .and_then(|shared| store::read_text_lossy(&shared.join(MARK)).ok()?);
    marked.unwrap_or_default().lines().map(PathBuf::from).collect()
}

fn mark(project: &Path) -> Result<()> {
    let Some((shared, top)) = git::common_dir(project).zip(git::top_level(project)) else {
        return Ok(());
    };
    let others = former_tops(project).into_iter().filter(|other| other != top);
    let lines: String =
        others.chain([top.to_owned()]).map(|top| format!("{}\n", top.display())).collect();
    store::replace(&shared.join(MARK), lines.as_bytes())
}

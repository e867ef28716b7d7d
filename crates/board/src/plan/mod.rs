//! Finds plans, and says how far each has been carried out. A [`survey::Survey`] gathers each
//! [`Plan`], `outline` parses its steps, and an [`Assessor`] judges them to give its [`PlanProgress`].

mod code;
mod commits;
mod evidence;
mod history;
pub(crate) mod index;
mod outline;
pub mod survey;
mod timeline;
mod verdict;
pub mod wording;

use std::fs;
use std::path::Path;

use anyhow::{Result, bail};
use handoff_base::project::spelling;
use handoff_base::redact::redact;
use handoff_base::{Environment, Timestamp, access, store, text, tr_error};
use serde::Serialize;

pub use self::evidence::Assessor;
pub use self::history::History;
use self::outline::Outline;
pub use self::verdict::{Evidence, Verdict};
use crate::file_name;

pub const FOLDERS: [&str; 2] = [".plan", "docs/superpowers/plans"];
const MAX_PLANS: usize = 2_000;

#[derive(Clone, Debug)]
pub struct Plan {
    /// The name is a path from the project's root. For a plan approved in plan mode, it is
    /// `plan-mode:` and the time.
    pub name: String,
    pub title: String,
    pub at: Timestamp,
    /// This is the day in its file's name.
    dated: Option<Timestamp>,
    text: String,
}

/// Its fields are those of `plans --json`.
#[derive(Clone, Debug, Serialize)]
pub struct PlanProgress {
    pub name: String,
    pub title: String,
    pub goal: Option<String>,
    pub status: Verdict,
    pub steps: Vec<StepProgress>,
}

#[derive(Clone, Debug, Serialize)]
pub struct StepProgress {
    pub title: String,
    pub status: Verdict,
    pub evidence: Evidence,
}

impl Plan {
    pub fn approved(text: &str, at: Timestamp) -> Self {
        Self::of(format!("plan-mode:{}", text::time::iso(at)), text, at)
    }

    /// `name` is a path from `project`, or an absolute one.
    pub fn read(env: &Environment, project: &Path, name: &str) -> Result<Self> {
        let path = project.join(name);
        access::ensure_readable(env, &path)?;
        let Some(text) = store::read_editable(&path)? else {
            bail!(tr_error!(
                "there is no plan {name}; `handoff plans` lists them",
                "没有计划 {name}；用 `handoff plans` 查看"
            ))
        };
        let modified = store::modified(&path).unwrap_or_default();
        Ok(Self::of(name.to_owned(), store::without_bom(&text), modified))
    }

    fn of(name: String, text: &str, at: Timestamp) -> Self {
        let file = file_name(&name);
        let dated = text::time::read(&format!("{} 00:00", text::head(file, 10)));
        let heading = text
            .lines()
            .take(40)
            .find_map(text::markdown::heading)
            .filter(|(level, _)| *level <= 2);
        let title = heading.map_or(file.trim_end_matches(".md"), |(_, title)| title);
        let title = title.trim_end_matches(" Implementation Plan").trim_start_matches("Plan: ");
        Self { title: text::clip(&redact(title), 200), at, dated, text: text.to_owned(), name }
    }

    pub(crate) fn is_file(&self) -> bool {
        !self.name.starts_with("plan-mode:")
    }

    pub(crate) fn file_name(&self) -> &str {
        file_name(&self.name)
    }

    fn outline(&self) -> Outline {
        Outline::of(&redact(&self.text))
    }
}

impl PlanProgress {
    pub fn done(&self) -> usize {
        self.steps.iter().filter(|step| step.status == Verdict::Done).count()
    }

    /// Returns the first step that is known to be open, or else the first that is not known to be
    /// done, with its number from 1.
    pub fn next(&self) -> Option<(usize, &StepProgress)> {
        let mut open = (1..).zip(&self.steps).filter(|(_, step)| step.status != Verdict::Done);
        open.clone().find(|(_, step)| step.status != Verdict::Unknown).or(open.next())
    }
}

/// Reads the plans in the project's two folders. A file that cannot be read is added to `problems`.
fn files(env: &Environment, project: &Path, problems: &mut Vec<String>) -> Vec<Plan> {
    let mut names = Vec::new();
    for folder in FOLDERS {
        let entries = fs::read_dir(project.join(folder)).into_iter().flatten().flatten();
        // A link that came with a clone could point at any file of the user's.
        let plain = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
        let is_plan = |name: &String| {
            let name = name.to_lowercase();
            name.ends_with(".md")
                && ![index::NAME, "readme.md", "index.md", "template.md"].contains(&&*name)
        };
        let files = plain.filter_map(|entry| entry.file_name().into_string().ok());
        names.extend(files.filter(is_plan).map(|name| format!("{folder}/{name}")));
    }
    names.sort();
    if names.len() > MAX_PLANS {
        problems.push(
            tr_error!(
                "only {MAX_PLANS} of {} plans are read; move the old ones to a subfolder",
                "共有 {} 个计划，只读取了 {MAX_PLANS} 个；请把旧的移到子目录",
                names.len()
            )
            .into(),
        );
    }
    let read = |name: &String| {
        Plan::read(env, project, name).map_err(|error| problems.push(format!("{error:#}"))).ok()
    };
    names.iter().rev().take(MAX_PLANS).filter_map(read).collect()
}

/// Returns the plan that `name` fits: by its path, or by a part of its name or title.
fn named(env: &Environment, plans: &[Plan], name: &str, project: &Path) -> Result<Plan> {
    let path = spelling::below(Path::new(name), project)
        .map_or(name.into(), Path::to_string_lossy)
        .replace('\\', "/");
    let path = path.trim_start_matches("./");
    let words = name.to_lowercase();
    let fits = |plan: &&Plan| {
        plan.name.to_lowercase().contains(&words) || plan.title.to_lowercase().contains(&words)
    };
    let fitting: Vec<&Plan> = plans.iter().filter(fits).collect();
    match (plans.iter().find(|plan| plan.name == path || plan.file_name() == path), &fitting[..]) {
        (Some(plan), _) | (None, &[plan]) => Ok(plan.clone()),
        (None, []) => Plan::read(env, project, path),
        (None, [one, other, ..]) => {
            bail!(tr_error!(
                "{name:?} fits both {} and {}; give more of the name",
                "{name:?} 同时符合 {} 和 {}；请给出更完整的名称",
                one.name,
                other.name
            ))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_are_found_in_lists_and_chinese_headings() {
        let folder = tempfile::tempdir().unwrap();
        let project = folder.path();
        let env = Environment::new(project.to_owned(), [], 1_772_000_000);
        let assessor = Assessor { project, history: &History::default(), last_test: None };
        for text in [
            "\u{feff}# 缓存\r\n\r\n## 实现步骤\r\n\r\n- [X] 调研\r\n- [ ] 新建 `cache.py`\r\n",
            "# 缓存\n\n## 第一步：调研 ✅\n\n## 第二步：实现\n\n- 新建：`cache.py`\n",
            "# Cache\n\n## Context\n\n1. It is slow\n\n## Steps\n\n1. ✅ Look around\n2. Create cache.py\n   1. with care\n",
        ] {
            fs::write(project.join("cache.md"), text).unwrap();
            let steps = assessor.assess(&Plan::read(&env, project, "cache.md").unwrap()).steps;
            let verdicts: Vec<Verdict> = steps.iter().map(|step| step.status).collect();
            assert_eq!(verdicts, [Verdict::Done, Verdict::NotStarted], "{text}");
        }
    }
}

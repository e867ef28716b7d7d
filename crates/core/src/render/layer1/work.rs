//! What Layer 1 says of the work: what is open, what failed, and what was done.

use super::Digest;
use super::sections::newest_first;
use crate::render::compose::{Item, in_order};
use crate::session::record::commands::Failure;
use crate::session::record::work::Plan;
use crate::session::record::written::WrittenNotes;
use crate::text::code_span;
use crate::{text, tr};

const MOST_FAILURES: usize = 6;
const MOST_RECIPES: usize = 10;
const MOST_READS: usize = 14;
const PLAN_OUTLINE_UNITS: usize = 600;

impl Digest<'_> {
    /// Also always restored: a summary may name a task without saying that it is open.
    pub(super) fn open_tasks(&self) -> Vec<Item> {
        let mut tasks: Vec<_> = self.record.work.open_tasks().enumerate().collect();
        tasks.sort_by_key(|(_, task)| task.status != "in_progress");
        let (on_board, mut items) = (&self.record.recalled.tasks, Vec::new());
        items.extend(on_board.first().map(|active| Item::new(0, active.clone())));
        items.extend(
            tasks.into_iter().map(|(order, task)| Item::new(order + 1, self.say.task(task))),
        );
        items.extend(on_board.iter().skip(1).map(|others| Item::new(usize::MAX, others.clone())));
        items
    }

    pub(super) fn plan(&self) -> Vec<Item> {
        let describe = |plan: &Plan| {
            let (after, title) = (
                plan.after,
                text::clip(
                    plan.text.lines().next().unwrap_or_default().trim_start_matches('#'),
                    160,
                ),
            );
            let path = plan
                .path
                .as_ref()
                .map(|path| format!(" ({})", self.say.path(path)))
                .unwrap_or_default();
            let short = match after {
                0 => tr!(
                    self.say.language,
                    "The plan approved earlier, which may be done by now: {title}{path}",
                    "之前批准的计划（可能已经完成）：{title}{path}"
                ),
                _ => tr!(
                    self.say.language,
                    "The plan approved after #{after}, which may be done by now: {title}{path}",
                    "#{after} 之后批准的计划（可能已经完成）：{title}{path}"
                ),
            };
            let steps = outline(&plan.text);
            let is_current = self.record.conversation.count() <= after + 5 && !steps.is_empty();
            let outline = is_current
                .then(|| format!("\n  {}", text::clip(&steps.join("; "), PLAN_OUTLINE_UNITS)));
            (!self.known.says(&title) || (is_current && !self.known.says(&steps.join(" "))))
                .then(|| short + &outline.unwrap_or_default())
        };
        in_order(self.record.work.plan.iter().filter_map(describe))
    }

    pub(super) fn failures(&self) -> Vec<Item> {
        let is_new = |failure: &&Failure| {
            !(self.known.says(&failure.command) && self.known.says(&failure.error))
        };
        newest_first(
            self.record
                .commands
                .unresolved()
                .take(MOST_FAILURES)
                .filter(is_new)
                .map(|failure| self.say.failure(failure)),
        )
    }

    /// Once later work exists, what the model noted of the state and the next step is out of date.
    pub(super) fn current_notes(
        &self,
        part: fn(&WrittenNotes) -> &Vec<String>,
    ) -> impl Iterator<Item = String> {
        let lines = self.record.current_notes().into_iter().flat_map(part);
        lines.filter(|line| !self.known.says(line)).map(|line| format!("- {line}"))
    }

    pub(super) fn changed_files(&self) -> Vec<Item> {
        let mut paths: Vec<&str> =
            self.record.work.changed.iter().rev().map(|file| file.path.as_str()).collect();
        if !self.plan().is_empty() {
            paths.retain(|path| {
                self.record.work.plan.iter().all(|plan| plan.path.as_deref() != Some(path))
            });
        }
        paths.sort_by_key(|path| self.say.inside(path).is_none());
        let is_named = |path: &str| self.known.names_path(&self.say.path(path));
        paths.retain(|path| {
            !is_named(path) || !self.record.work.former_name(path).is_none_or(is_named)
        });
        in_order(paths.iter().map(|path| self.say.changed_file(&self.record.work, path)))
    }

    pub(super) fn made(&self) -> Vec<Item> {
        let missing =
            self.record.made.iter().rev().filter(|made| !self.known.names_path(made.key()));
        newest_first(missing.map(|made| self.say.made(made)))
    }

    pub(super) fn corrections(&self) -> Vec<Item> {
        newest_first(self.record.corrections.iter().rev().map(|known| self.say.correction(known)))
    }

    pub(super) fn recipes(&self) -> Vec<Item> {
        let recipes = self.record.commands.best_recipes().into_iter().take(MOST_RECIPES);
        in_order(
            recipes
                .filter(|recipe| !self.known.says(&recipe.command))
                .map(|recipe| self.say.recipe(recipe)),
        )
    }

    /// The host reads the latest of them again after a summary, and the rest are not worth the room.
    pub(super) fn read_files(&self) -> Vec<Item> {
        let read = self.record.work.only_read().take(MOST_READS).filter(|_| !self.known.is_summary);
        in_order(read.map(|path| match self.say.path(path) {
            path if path.contains([',', ' ', '<']) => code_span(&path),
            path => path,
        }))
    }
}

/// A plan's headings or, if it has hardly any, its outermost list.
fn outline(plan: &str) -> Vec<&str> {
    let lines = || plan.lines().skip(1);
    let headings: Vec<_> = lines()
        .filter(|line| line.starts_with("##"))
        .map(|line| line.trim_start_matches(['#', ' ']))
        .collect();
    if headings.len() >= 3 {
        headings
    } else {
        lines().filter(|line| !line.starts_with(' ')).filter_map(text::list_item).collect()
    }
}

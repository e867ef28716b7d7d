//! Writes what Layer 1 says of the work: what is open, what failed, and what was done.

use handoff_base::text::code_span;
use handoff_base::{text, tr};
use handoff_session::record::exchange::MessageKind;
use handoff_session::record::written::WrittenNotes;

use super::sections::newest_first;
use super::{Digest, Purpose};
use crate::compose::{Item, in_order};

const MAX_FAILURES: usize = 4;
const MAX_DEAD_ENDS: usize = 5;
const MAX_RECIPES: usize = 5;
const MAX_FILES: usize = 30;
const MAX_READS: usize = 14;
/// This much of each end of the request is quoted, and less beside the conversation, which has it
/// all.
const REQUEST_UNITS: usize = 500;
const SHORT_REQUEST_UNITS: usize = 120;
const REPLY_UNITS: usize = 300;
/// After more messages than this, a plan is history.
const MESSAGES_PAST_PLAN: u32 = 5;

fn excerpt(words: &str, units: usize) -> String {
    text::head_and_tail(&text::one_line(words), units, units)
}

impl Digest<'_> {
    /// Returns the request in hand and, if the conversation is not given, the last reply.
    pub(super) fn latest_exchange(&self) -> Vec<Item> {
        in_order(self.latest_request().into_iter().chain(self.last_reply()))
    }

    fn latest_request(&self) -> Option<String> {
        let conversation = &self.record.conversation;
        let units = if self.has_conversation { SHORT_REQUEST_UNITS } else { REQUEST_UNITS };
        // A bare "go on" only renews the request before it.
        let request = conversation.history().rfind(|message| match message.kind {
            MessageKind::Words => !message.is_acknowledgement(),
            // The agent answers a command such as `/model opus` by itself.
            MessageKind::Command => message.was_acted_on && !message.own_words().is_empty(),
            _ => false,
        });
        let request = request.filter(|message| !self.known.states(&message.text))?;
        let number = request.number;
        // A rule must not be read without what has become of it.
        let words = excerpt(&conversation.without_rules(number, &request.text)?, units);
        Some(if conversation.has_ended_turn() {
            tr!(
                self.describer.language,
                "The latest request (#{number}, answered): \"{words}\"",
                "最近的请求（#{number}，已回复）：\"{words}\""
            )
        } else {
            tr!(
                self.describer.language,
                "The request in hand (#{number}): \"{words}\"",
                "正在处理的请求（#{number}）：\"{words}\""
            )
        })
    }

    fn last_reply(&self) -> Option<String> {
        let reply = &self.record.conversation.last_reply.as_ref()?.text;
        // The reply to `/handoff` is its notes, which are shown under their own headings.
        if self.has_conversation || self.record.is_reply_with_notes(reply) {
            return None;
        }
        let language = self.describer.language;
        let words = excerpt(reply, REPLY_UNITS);
        Some(tr!(language, "The model's last reply: \"{words}\"", "模型最后的回复：\"{words}\""))
    }

    /// These are always restored, since a summary may name a task without saying that it is open.
    pub(super) fn open_tasks(&self) -> Vec<Item> {
        let mut tasks: Vec<_> = self.record.work.open_tasks().enumerate().collect();
        tasks.sort_by_key(|(_, task)| task.status != "in_progress");
        let on_board = &self.record.recalled.tasks;
        let mut items = Vec::from_iter(on_board.first().map(|active| Item::new(0, active.clone())));
        items.extend(
            tasks.iter().map(|(order, task)| Item::new(order + 1, self.describer.task(task))),
        );
        items.extend(on_board.iter().skip(1).map(|others| Item::new(usize::MAX, others.clone())));
        items
    }

    pub(super) fn plan(&self) -> Vec<Item> {
        let latest = self.record.conversation.latest_number();
        let plan =
            self.record.work.plan.iter().filter(|it| latest <= it.after + MESSAGES_PAST_PLAN);
        in_order(plan.map(|plan| {
            let title = plan.text.lines().next().unwrap_or_default().trim_start_matches('#');
            let title = text::clip(title, 160);
            let path = String::from_iter(
                plan.path.iter().map(|it| format!(" ({})", self.describer.path(it))),
            );
            tr!(
                self.describer.language,
                "The last plan that the user approved: {title}{path}",
                "用户最近批准的计划：{title}{path}"
            )
        }))
    }

    /// A dead end is listed as that, with the form that worked.
    pub(super) fn failures(&self) -> Vec<Item> {
        let commands = &self.record.commands;
        let dead_ends = || self.record.corrections.iter().rev().take(MAX_DEAD_ENDS);
        let failures = commands.unresolved();
        let failures = failures.filter(|it| dead_ends().all(|known| known.failed != it.command));
        let failures = failures.take(MAX_FAILURES);
        newest_first(failures.map(|failure| self.describer.failure(commands, failure)))
    }

    /// Once later work exists, what the model noted of the state and the next step is out of date.
    pub(super) fn current_notes(&self, part: fn(&WrittenNotes) -> &Vec<String>) -> Vec<Item> {
        let lines = self.record.current_notes().into_iter().flat_map(part);
        in_order(lines.filter(|line| !self.known.states(line)).map(|line| format!("- {line}")))
    }

    /// Lists this window's files and older uncommitted ones, and counts those over the limit.
    pub(super) fn changed_files(&self) -> (Vec<Item>, usize) {
        let work = &self.record.work;
        let is_uncommitted = |path: &str| {
            let mut paths = self.record.git.iter().flat_map(|git| &git.uncommitted);
            let path = self.describer.path(path).replace('\\', "/");
            paths.any(|own| *own == path || (own.ends_with('/') && path.starts_with(own)))
        };
        let is_named = |path: &str| self.known.states(&self.describer.path(path));
        let files = work.changed.iter().rev().filter(|file| {
            (file.after >= self.window_start || is_uncommitted(&file.path))
                && !(is_named(&file.path) && work.former_name(&file.path).is_none_or(is_named))
                && work.plan.iter().all(|plan| plan.path.as_ref() != Some(&file.path))
        });
        let mut paths = Vec::from_iter(files.map(|file| file.path.as_str()));
        paths.sort_by_key(|path| self.describer.inside(path).is_none());
        let listed =
            paths.iter().take(MAX_FILES).map(|path| self.describer.changed_file(work, path));
        (in_order(listed), paths.len().saturating_sub(MAX_FILES))
    }

    pub(super) fn made(&self) -> Vec<Item> {
        let missing = self.record.made.iter().rev().filter(|made| !self.known.states(made.key()));
        newest_first(missing.map(|made| self.describer.made(made)))
    }

    pub(super) fn corrections(&self) -> Vec<Item> {
        let latest = self.record.corrections.iter().rev().take(MAX_DEAD_ENDS);
        newest_first(latest.map(|known| self.describer.correction(known)))
    }

    pub(super) fn recipes(&self) -> Vec<Item> {
        let recipes = self.record.commands.best_recipes().into_iter().take(MAX_RECIPES);
        let missing = recipes.filter(|recipe| !self.known.states(&recipe.command));
        in_order(missing.map(|recipe| self.describer.recipe(recipe)))
    }

    /// The host reads the latest of them again after a summary, and the rest are not worth the
    /// room.
    pub(super) fn read_files(&self) -> Vec<Item> {
        if self.purpose == Purpose::Restore {
            return Vec::new();
        }
        let read = self.record.work.only_read().take(MAX_READS);
        in_order(read.map(|path| match self.describer.path(path) {
            path if path.contains([',', ' ', '<']) => code_span(&path),
            path => path,
        }))
    }
}

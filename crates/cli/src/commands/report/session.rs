//! Gathers the part of the page that is about one session.

use std::path::Path;

use anyhow::Result;
use handoff_base::config::Config;
use handoff_base::text::Language;
use handoff_base::{Environment, text, tr};
use handoff_core::audit::{self, Audited, ItemOutcome};
use handoff_session::describe::Describer;
use handoff_session::gauge::{Gauge, Usage};
use handoff_session::record::commands::{Failure, MAX_FAILURES};
use handoff_session::record::work::ChangedFile;
use handoff_session::stops::Stop;
use handoff_session::{Session, stops};

use super::chart::Chart;
use super::compaction::{CompactionPart, MAX_LISTED};
use super::rows::{Row, Rows};

const MAX_ROWS: usize = 500;
const PASSING_COMMAND_UNITS: usize = 300;

pub struct SessionPart {
    language: Language,
    pub audited: Audited,
    pub chart: Option<Chart>,
    /// If this is not set, the window is estimated from the transcript.
    pub is_window_from_hooks: bool,
    /// These come from the guard's log, the oldest first.
    pub stops: Vec<Stop>,
}

/// The figures stand at the top of the page.
pub struct Figure {
    pub name: &'static str,
    pub value: usize,
    pub out_of: Option<usize>,
    pub note: String,
    pub class: &'static str,
}

impl SessionPart {
    pub fn of(env: &Environment, path: &Path, language: Language) -> Result<Self> {
        let audited = audit::audit(env, path, language, MAX_LISTED, |_| {})?;
        let (curve, implied) = handoff_agents::of_transcript(path).usage_history(env, path)?;
        let known = Session::find(env, &audited.session)?;
        let stops = known.as_ref().map(stops::read).transpose()?.unwrap_or_default();
        let from_hooks = known.and_then(|known| known.state.window);
        let gauge = Gauge {
            usage: Usage::default(),
            window: from_hooks.unwrap_or(implied),
            threshold: Config::load(env)?.threshold,
        };
        let places: Vec<usize> = audited.compactions.iter().map(|one| one.place).collect();
        let chart = Chart::of(&curve.points, &places, &gauge);
        Ok(Self { language, audited, chart, is_window_from_hooks: from_hooks.is_some(), stops })
    }

    /// Returns the name of the session's folder. The transcript may be of another project than the
    /// memories, or from another system.
    pub fn folder(&self) -> String {
        let path = self.audited.project.to_string_lossy();
        path.rsplit(['/', '\\']).next().unwrap_or_default().to_owned()
    }

    pub fn figures(&self) -> Vec<Figure> {
        let Audited { record, totals, .. } = &self.audited;
        let language = self.language;
        let figure = |name, value, note| Figure { name, value, out_of: None, note, class: "" };
        let calls = record.commands.calls;
        let compactions = self.audited.compactions.len();
        let restores = self.restores();
        let mut figures = vec![
            figure(
                language.pick("Your messages", "你的消息"),
                record.conversation.counts().history,
                tr!(language, "Tool calls: {calls}", "工具调用：{calls} 次"),
            ),
            figure(
                language.pick("Compactions", "压缩次数"),
                compactions,
                tr!(language, "Followed by a restore: {restores}", "其后有恢复：{restores} 次"),
            ),
        ];
        if compactions > 0 {
            let dropped = figure(
                language.pick("Items dropped", "丢掉的条目"),
                totals.all.dropped(),
                tr!(
                    language,
                    "Messages, changed files and open tasks",
                    "消息、修改的文件和未完成任务"
                ),
            );
            figures.push(Figure { out_of: Some(totals.all.all()), ..dropped });
        }
        for (tally, name, class) in [
            (totals.injected, language.pick("Restored", "已恢复"), "real"),
            (totals.worked_out, language.pick("Would have restored", "本可恢复"), "worked-out"),
        ] {
            let partly = tally.of(ItemOutcome::PartlyRestored);
            let rest = tally.not_restored();
            let note = tr!(
                language,
                "Partly: {partly}. Not at all: {rest}",
                "部分：{partly}；完全没有：{rest}"
            );
            if tally.dropped() > 0 {
                let value = tally.of(ItemOutcome::Restored);
                figures.push(Figure { name, value, out_of: Some(tally.dropped()), note, class });
            }
        }
        figures
    }

    /// Warns that the page works out some restores, if not all of them happened.
    pub fn worked_out_notice(&self) -> Option<String> {
        let all = self.audited.compactions.len();
        match all - self.restores() {
            0 => None,
            without if without == all => Some(tr!(
                self.language,
                "The transcript shows no restore: auto-handoff was off, not installed or did not answer. This page works out what it would have restored.",
                "对话记录中没有恢复：auto-handoff 当时未开启、未安装或没有响应。本页推算的是它本可恢复的内容。"
            )),
            without => Some(tr!(
                self.language,
                "The transcript shows no restore at {without} of the {all} compactions: auto-handoff was off, not installed or did not answer. For those, this page works out what it would have restored.",
                "{all} 次压缩中有 {without} 次没有恢复：auto-handoff 当时未开启、未安装或没有响应。对于这几次，本页推算的是它本可恢复的内容。"
            )),
        }
    }

    fn restores(&self) -> usize {
        self.audited.compactions.iter().filter(|compaction| compaction.is_injected).count()
    }

    pub fn compactions(&self) -> Vec<CompactionPart<'_>> {
        CompactionPart::all(&self.audited.compactions, self.language)
    }

    pub fn files(&self) -> Rows {
        let language = self.language;
        let row = |file: &ChangedFile| {
            Row::of_code(&self.describer().path(&file.path), language).with_note(match file.edits {
                0 => tr!(language, "by a command", "由命令修改"),
                1 => tr!(language, "1 edit", "修改 1 次"),
                edits => tr!(language, "{edits} edits", "修改 {edits} 次"),
            })
        };
        self.latest_rows(&self.audited.record.work.changed, row)
    }

    pub fn failures(&self) -> Rows {
        self.latest_rows(&self.audited.record.commands.failures, |failure| self.failure(failure))
    }

    pub fn stopped(&self) -> Rows {
        let language = self.language;
        let row = |stop: &Stop| {
            let (class, tag) = match stop.outcome {
                stops::StopOutcome::Repeated => {
                    ("bad", language.pick("repeated, and let through", "再次调用，已放行"))
                }
                stops::StopOutcome::Asked => ("good", language.pick("you were asked", "已询问你")),
                _ => ("good", language.pick("stopped", "已拦下")),
            };
            let rule = &stop.rule;
            let note = tr!(language, "Your rule: \"{rule}\"", "你的规则：“{rule}”");
            let call = self.describer().inside(&stop.call).unwrap_or(&stop.call);
            Row::of_code(call, language).with_tag(class, tag).with_note(note)
        };
        self.latest_rows(&self.stops, row)
    }

    fn latest_rows<T>(&self, all: &[T], row: impl Fn(&T) -> Row) -> Rows {
        Rows::new(all.iter().rev().take(MAX_ROWS).map(row).collect(), all.len(), self.language)
    }

    /// The record does not count the failures that it has let go.
    pub fn failures_notice(&self) -> Option<String> {
        (self.audited.record.commands.failures.len() >= MAX_FAILURES).then(|| {
            tr!(
                self.language,
                "The latest {MAX_FAILURES} are counted and listed, and no earlier ones.",
                "只统计并列出最近的 {MAX_FAILURES} 条。"
            )
        })
    }

    fn failure(&self, failure: &Failure) -> Row {
        let language = self.language;
        let row = Row::of_code(&failure.command, language).with_output(&failure.error);
        let Some(passed) = &failure.fixed_by else {
            let row = row.with_tag("bad", language.pick("not seen to pass", "未见通过"));
            let note = failure.later.as_ref().map(|run| self.describer().later_run(run));
            return row.with_note(note.unwrap_or_default());
        };
        let row = row.with_tag("good", language.pick("passed later", "后来通过"));
        if *passed == failure.command {
            return row;
        }
        let passed = text::clip(passed, PASSING_COMMAND_UNITS);
        row.with_note(tr!(language, "Passed as: {passed}", "通过时的命令：{passed}"))
    }

    fn describer(&self) -> Describer<'_> {
        Describer { language: self.language, project: &self.audited.project }
    }
}

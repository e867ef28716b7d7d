//! The part of the page that is about one session.

use std::path::Path;

use anyhow::Result;
use handoff_base::config::Config;
use handoff_base::text::Language;
use handoff_base::{Environment, text, tr};
use handoff_core::audit::{self, Audited, ItemOutcome, Tally};
use handoff_session::describe::Describer;
use handoff_session::gauge::{Gauge, Usage};
use handoff_session::record::commands::{Failure, MAX_FAILURES};
use handoff_session::record::work::ChangedFile;
use handoff_session::stops::Stop;
use handoff_session::{Session, stops};

use super::chart::Chart;
use super::compaction::{CompactionPart, MAX_LISTED};
use super::rows::{Row, Rows};

const MAX_FILES: usize = 500;
const PASSING_COMMAND_UNITS: usize = 300;

pub struct SessionPart {
    language: Language,
    pub audited: Audited,
    pub chart: Option<Chart>,
    /// Otherwise it is estimated from the transcript.
    pub is_window_from_hooks: bool,
    /// From the guard's log, the oldest first.
    pub stops: Vec<Stop>,
}

/// One of the figures at the top of the page.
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

    /// Its transcript may be of another project than the memories, or from another system.
    pub fn folder(&self) -> String {
        let path = self.audited.project.to_string_lossy();
        path.rsplit(['/', '\\']).next().unwrap_or_default().to_owned()
    }

    pub fn figures(&self) -> Vec<Figure> {
        let (language, record, totals) = (self.language, &self.audited.record, self.audited.totals);
        let figure = |name, value, note| Figure { name, value, out_of: None, note, class: "" };
        let (calls, compactions) = (record.commands.calls, self.audited.compactions.len());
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
        let dropped = figure(
            language.pick("Items dropped", "丢掉的条目"),
            totals.all.dropped(),
            tr!(language, "Messages, changed files and open tasks", "消息、修改的文件和未完成任务"),
        );
        figures.extend(
            (compactions > 0).then_some(Figure { out_of: Some(totals.all.all()), ..dropped }),
        );
        figures.extend(self.restored(totals.injected, true));
        figures.extend(self.restored(totals.worked_out, false));
        figures
    }

    fn restored(&self, tally: Tally, is_injected: bool) -> Option<Figure> {
        let (language, partly, rest) =
            (self.language, tally.of(ItemOutcome::PartlyRestored), tally.not_restored());
        let (name, class) = match is_injected {
            true => (language.pick("Restored", "已恢复"), "real"),
            false => (language.pick("Would have restored", "本可恢复"), "worked-out"),
        };
        (tally.dropped() > 0).then(|| Figure {
            name,
            value: tally.of(ItemOutcome::Restored),
            out_of: Some(tally.dropped()),
            note: tr!(
                language,
                "Partly: {partly}. Not at all: {rest}",
                "部分：{partly}；完全没有：{rest}"
            ),
            class,
        })
    }

    /// Which of what follows happened, if not all of it did.
    pub fn worked_out_notice(&self) -> Option<String> {
        let (all, restores) = (self.audited.compactions.len(), self.restores());
        let without = all - restores;
        (without > 0).then(|| match restores {
            0 => tr!(
                self.language,
                "The transcript shows no restore: auto-handoff was off, not installed or did not answer. This page works out what it would have restored.",
                "对话记录中没有恢复：auto-handoff 当时未开启、未安装或没有响应。本页推算的是它本可恢复的内容。"
            ),
            _ => tr!(
                self.language,
                "The transcript shows no restore at {without} of the {all} compactions: auto-handoff was off, not installed or did not answer. For those, this page works out what it would have restored.",
                "{all} 次压缩中有 {without} 次没有恢复：auto-handoff 当时未开启、未安装或没有响应。对于这几次，本页推算的是它本可恢复的内容。"
            ),
        })
    }

    fn restores(&self) -> usize {
        self.audited.compactions.iter().filter(|compaction| compaction.is_injected).count()
    }

    pub fn compactions(&self) -> Vec<CompactionPart<'_>> {
        CompactionPart::all(&self.audited.compactions, self.language)
    }

    pub fn files(&self) -> Rows {
        let (language, changed) = (self.language, &self.audited.record.work.changed);
        let row = |file: &ChangedFile| {
            Row::of_code(&self.say().path(&file.path), language).with_note(match file.edits {
                0 => tr!(language, "by a command", "由命令修改"),
                1 => tr!(language, "1 edit", "修改 1 次"),
                edits => tr!(language, "{edits} edits", "修改 {edits} 次"),
            })
        };
        Rows::new(changed.iter().rev().take(MAX_FILES).map(row).collect(), changed.len(), language)
    }

    pub fn failures(&self) -> Rows {
        let failures = &self.audited.record.commands.failures;
        let rows = failures.iter().rev().map(|failure| self.failure(failure)).collect();
        Rows::new(rows, failures.len(), self.language)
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
            let call = self.say().inside(&stop.call).unwrap_or(&stop.call);
            Row::of_code(call, language).with_tag(class, tag).with_note(note)
        };
        Rows::new(
            self.stops.iter().rev().take(MAX_FILES).map(row).collect(),
            self.stops.len(),
            language,
        )
    }

    /// The record does not count those that it has let go.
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
            return failure
                .later
                .iter()
                .fold(row, |row, run| row.with_note(self.say().later_run(run)));
        };
        let row = row.with_tag("good", language.pick("passed later", "后来通过"));
        if *passed == failure.command {
            return row;
        }
        let passed = text::clip(passed, PASSING_COMMAND_UNITS);
        row.with_note(tr!(language, "Passed as: {passed}", "通过时的命令：{passed}"))
    }

    fn say(&self) -> Describer<'_> {
        Describer { language: self.language, project: &self.audited.project }
    }
}

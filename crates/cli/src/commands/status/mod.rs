//! `handoff status` shows the settings, and the context and layers of the latest session.

mod cl100k;
pub mod writer;

use std::io::Write;
use std::iter::{once, repeat};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use handoff_base::config::Config;
use handoff_base::text::{Language, time};
use handoff_base::{Timestamp, Tokens, store, tr};
use handoff_core::compaction::layer2;
use handoff_core::handover::saved::StateFinder;
use handoff_core::sessions;
use handoff_core::status_line::bar;
use handoff_session::Session;
use handoff_session::gauge::Gauge;
use handoff_session::reader_state::ReaderState;
use handoff_session::writer_state::WriterState;
use serde::Serialize;
use serde_json::json;

use super::config::headline;
use crate::context::Context;
use crate::install::registry;
use crate::style;

const READ_TIMEOUT: Duration = Duration::from_secs(1);

/// `--json` prints these fields.
#[derive(Serialize)]
struct SessionStatus {
    id: String,
    last_used: Timestamp,
    used_tokens: Tokens,
    is_estimate: bool,
    used_percent: u64,
    window: Tokens,
    is_window_assumed: bool,
    save_point: Tokens,
    threshold: Tokens,
    compacts_at: Tokens,
    is_saved: bool,
    messages: usize,
    rules: usize,
    tool_calls: u64,
    compactions: usize,
    layer1: Option<Layer>,
    layer2: Option<Layer>,
    layer2_budget: Tokens,
    layer3: Option<Layer>,
    last_restore: Option<Timestamp>,
    /// These are the most that the conversation may take in a restore, and what it took last.
    carry_budget: Tokens,
    carried_tokens: Option<Tokens>,
    writer: WriterState,
    #[serde(serialize_with = "reader_json")]
    reader: ReaderState,
    #[serde(skip)]
    can_have_writer: bool,
    #[serde(skip)]
    gauge: Gauge,
}

#[derive(Serialize)]
struct Layer {
    path: PathBuf,
    bytes: u64,
    /// These are counted by cl100k, which is near Claude's count. Layer 3 is not counted: it is
    /// searched, never read whole.
    tokens: Option<Tokens>,
}

/// Only these of its fields are for others to read.
fn reader_json<S: serde::Serializer>(state: &ReaderState, to: S) -> Result<S::Ok, S::Error> {
    let ReaderState { waiting, calls, spent, failure, .. } = state;
    serde_json::json!({ "waiting": waiting, "calls": calls, "spent": spent, "failure": failure })
        .serialize(to)
}

pub fn run(context: &Context<'_>, is_json: bool, out: &mut dyn Write) -> Result<()> {
    let Context { env, ref project, language, .. } = *context;
    let config = Config::load(env)?;
    let session =
        context.current_or_latest().map(|it| SessionStatus::of(it, &config)).transpose()?;
    let finder = StateFinder { env, project, current: None, deadline: Instant::now() };
    let documents = finder.documents();
    let count = documents.len();
    let latest = documents.iter().map(|document| document.at).max();
    let fault = match context.current() {
        // A session that asks has our hooks, whatever the list of plugins says.
        Some(_) => None,
        None => registry::standing(env, project).fault(),
    };
    if is_json {
        let is_on = config.is_on_in(project) && fault.is_none();
        let status = json!({ "settings": config.to_json(), "project": project, "is_on": is_on, "session": session, "documents": { "count": count, "latest": latest } });
        return Ok(writeln!(out, "{status:#}")?);
    }
    let mut rows = vec![(language.pick("Project", "项目"), project.display().to_string())];
    match session {
        Some(session) => rows.extend(session.rows(context, &config)),
        None => rows.push((language.pick("Session", "会话"), tr!(language, "none yet", "暂无"))),
    }
    let documents = match latest.map(|at| time::relative(at, env.now, language)) {
        Some(ago) => tr!(language, "{count}, the latest {ago}", "{count} 份，最近一份：{ago}"),
        None => tr!(language, "none", "暂无"),
    };
    rows.push((language.pick("Handoffs", "交接文档"), documents));
    let headline = match fault {
        Some((fault, fix)) => tr!(
            language,
            "auto-handoff does not run in Claude Code here, because {fault}: {fix}.",
            "auto-handoff 在此处的 Claude Code 中不会运行（{fault}）：{fix}。"
        ),
        None => headline(context, &config),
    };
    Ok(write!(out, "{}\n{}", style::heading(&headline), style::columns(&rows))?)
}

impl SessionStatus {
    fn of(session: &Session<'_>, config: &Config) -> Result<Self> {
        let state = &session.state;
        let (gauge, is_window_assumed) = handoff_agents::gauge_of(session, config.threshold)?;
        let record = sessions::read(session, Instant::now() + READ_TIMEOUT)?;
        Ok(Self {
            id: session.id.clone(),
            last_used: session.last_used(),
            used_tokens: gauge.usage.tokens,
            is_estimate: gauge.usage.is_estimate,
            used_percent: gauge.percent(),
            window: gauge.window.tokens,
            is_window_assumed,
            save_point: gauge.save_point(),
            threshold: gauge.limit(),
            compacts_at: gauge.window.compacts_at,
            is_saved: state.has_saved_layers(),
            messages: record.conversation.counts().messages,
            rules: record.conversation.rules.in_force().count(),
            tool_calls: record.commands.calls,
            compactions: record.summaries.len(),
            layer1: Layer::counted(&state.layers.digest())?,
            layer2: Layer::counted(&state.layers.full())?,
            layer2_budget: layer2::budget(config.threshold, gauge.window.tokens),
            layer3: Layer::of(&state.layers.journal(), None),
            last_restore: state.last_restore.map(|restore| restore.at),
            carry_budget: config.carry.tokens(gauge.window.compacts_at),
            carried_tokens: state.last_restore.map(|restore| restore.conversation),
            writer: writer::state(session),
            reader: state.reader.clone(),
            can_have_writer: handoff_agents::of(session).can_be_asked(),
            gauge,
        })
    }

    fn rows(&self, context: &Context<'_>, config: &Config) -> Vec<(&'static str, String)> {
        let Self { id, used_tokens, window, save_point, compacts_at, .. } = self;
        let Self { messages, rules, tool_calls, compactions, .. } = self;
        let Context { env, language, .. } = *context;
        let ago = |moment: Timestamp| time::relative(moment, env.now, language);
        let used = ago(self.last_used);
        let session = tr!(language, "{id}, last used {used}", "{id}，最近使用：{used}");
        let bar = bar::paint(bar::span(&self.gauge, self.is_saved, language, env));
        let estimate = if self.is_estimate { "~" } else { "" };
        let mut tokens = tr!(
            language,
            "{estimate}{used_tokens} of {window} tokens; saves at {save_point}, compacts at {compacts_at}",
            "{estimate}{used_tokens} / {window} token；{save_point} 时保存，{compacts_at} 时压缩"
        );
        if self.is_window_assumed {
            tokens +=
                language.pick(" (assumed until the model is known)", "（模型未知，暂按此估计）");
        }
        let record = tr!(
            language,
            "messages: {messages}, rules: {rules}, tool calls: {tool_calls}, compactions: {compactions}",
            "消息 {messages}，规则 {rules}，工具调用 {tool_calls}，压缩 {compactions}"
        );
        let layer = |layer: &Option<Layer>| match layer {
            Some(layer) => layer.describe(&context.project, language),
            None => tr!(language, "not written yet", "尚未写入"),
        };
        let mut rows = vec![
            (language.pick("Session", "会话"), session),
            (language.pick("Context", "上下文"), style::with_own_colours(&bar)),
            ("", tokens),
            (language.pick("Record", "记录"), record),
            (language.pick("Layer 1", "第 1 层"), layer(&self.layer1)),
            (language.pick("Layer 2", "第 2 层"), layer(&self.layer2)),
            (language.pick("Layer 3", "第 3 层"), layer(&self.layer3)),
            (language.pick("Carry", "保留对话"), self.carry(language)),
        ];
        rows.extend(self.last_restore.map(|at| (language.pick("Restored", "上次恢复"), ago(at))));
        if self.can_have_writer {
            let labels = once(language.pick("Writer", "后台笔记")).chain(repeat(""));
            rows.extend(labels.zip(writer::lines(&self.writer, config, env.now, language)));
            let labels = once(language.pick("Reader", "规则识别")).chain(repeat(""));
            rows.extend(labels.zip(writer::reader_lines(&self.reader, config, env.now, language)));
        }
        rows
    }

    fn carry(&self, language: Language) -> String {
        let budget = self.carry_budget;
        if budget == Tokens(0) {
            return tr!(language, "off", "关闭");
        }
        let last = match self.carried_tokens {
            Some(tokens) => {
                tr!(language, "; the last took about {tokens}", "；上次约用了 {tokens}")
            }
            None => String::new(),
        };
        tr!(
            language,
            "up to {budget} tokens of the conversation after each compaction{last}",
            "每次压缩后最多保留 {budget} token 的对话原文{last}"
        )
    }
}

impl Layer {
    fn of(path: &Path, tokens: Option<Tokens>) -> Option<Self> {
        path.is_file().then(|| Self { path: path.to_owned(), bytes: store::size(path), tokens })
    }

    fn counted(path: &Path) -> Result<Option<Self>> {
        Ok(Self::of(path, store::read_text_lossy(path)?.as_deref().map(cl100k::count)))
    }

    fn describe(&self, project: &Path, language: Language) -> String {
        let size = match self.tokens {
            Some(tokens) => tr!(language, "{tokens} tokens", "{tokens} token"),
            None => format!("{} KB", self.bytes.div_ceil(1_000)),
        };
        let path = self.path.strip_prefix(project).unwrap_or(&self.path).display();
        tr!(language, "{path} ({size})", "{path}（{size}）")
    }
}

//! What the report shows. The template escapes every text, and all that comes from a user's files is redacted here.

use std::path::Path;

use anyhow::Result;
use askama::Template;
use handoff_core::config::Config;
use handoff_core::internal::audit;
use handoff_core::internal::audit::{Audit, Audited, Compaction, Counts, Fate, Item};
use handoff_core::internal::board::file::Field;
use handoff_core::internal::board::plan::Progress;
use handoff_core::internal::board::workspace::Workspace;
use handoff_core::internal::board::{Mark, Task};
use handoff_core::internal::board_service;
use handoff_core::internal::host;
use handoff_core::internal::memory::store::Store;
use handoff_core::internal::memory::{Kind, Memory, Status};
use handoff_core::internal::render::describe::Describer;
use handoff_core::internal::session::Session;
use handoff_core::internal::session::gauge::{Gauge, Usage};
use handoff_core::internal::session::record::Record;
use handoff_core::project::Project;
use handoff_core::redact::redact;
use handoff_core::text::{Language, time};
use handoff_core::{Environment, Timestamp, text, tr};

use super::chart::Chart;
use crate::commands::audit as audit_text;
use crate::context::Context;

const MOST_MEMORIES: usize = 2_000;
const MOST_FILES: usize = 500;
const MOST_PLANS: usize = 20;
/// Earlier compactions show only their counts.
const MOST_DETAILED: usize = 30;

#[derive(Template)]
#[template(path = "report.html")]
pub struct Page<'a> {
    language: Language,
    now: Timestamp,
    project: String,
    session: Option<SessionPart>,
    memories: Vec<Memory>,
    older_memories: usize,
    /// `None` if it could not be read, which `notices` then says.
    desk: Option<Workspace<'a>>,
    plans: Vec<Progress>,
    notices: Vec<String>,
}

struct SessionPart {
    audit: Audit,
    record: Record,
    chart: Option<Chart>,
    has_encrypted_summary: bool,
}

impl<'a> Page<'a> {
    pub fn of(context: &'a Context<'_>, transcript: Option<&Path>) -> Result<Self> {
        let (env, language, project, mut notices) =
            (context.env, context.language, Project::at(&context.project), Vec::new());
        let session =
            transcript.map(|transcript| SessionPart::of(env, transcript, language)).transpose()?;
        let mut told = |error: anyhow::Error| notices.push(format!("{error:#}"));
        let store = Store::open(env, false).map_err(&mut told).ok();
        let desk = Workspace::read(env, &context.project, language).map_err(&mut told).ok();
        let plans = board_service::progress(&context.board(), MOST_PLANS)
            .map_err(&mut told)
            .unwrap_or_default();
        notices.extend(desk.iter().flat_map(|desk| desk.notices.clone()));
        if session.as_ref().is_some_and(|session| session.has_encrypted_summary) {
            notices.push(audit_text::encrypted_summary(language));
        }
        let is_foreign = |session: &&SessionPart| {
            !session.folder().is_empty() && !session.audit.project.starts_with(&context.project)
        };
        notices.extend(session.iter().filter(is_foreign).map(|session| {
            let (there, here) = (session.folder(), &project.name);
            tr!(language, "The session is of {there}, which is not on this machine. The memories, board and plans are those of {here}.", "该会话属于 {there}，本机上没有这个项目。下面的记忆、看板和计划来自 {here}。")
        }));
        let mut here =
            store.iter().flat_map(Store::memories).filter(|memory| memory.applies_to(&project));
        let memories = here.by_ref().take(MOST_MEMORIES).cloned().collect();
        let older_memories = here.count();
        Ok(Self {
            language,
            now: env.now,
            project: project.name.clone(),
            session,
            memories,
            older_memories,
            desk,
            plans,
            notices,
        })
    }

    fn t(&self, english: &'static str, chinese: &'static str) -> &'static str {
        self.language.pick(english, chinese)
    }

    fn safe(&self, text: &str) -> String {
        text::strip_ansi(&redact(text::head(text, 20_000))).into_owned()
    }

    fn day(&self, moment: &Timestamp) -> String {
        time::day(*moment)
    }

    fn title(&self) -> &str {
        self.session
            .as_ref()
            .map(|session| &session.audit.title)
            .filter(|title| !title.is_empty())
            .unwrap_or(&self.project)
    }

    /// Each with its class, its heading and what it means.
    fn fates(&self) -> [(Fate, &'static str, &'static str, &'static str); 3] {
        [
            (
                Fate::Kept,
                "kept",
                self.t("Kept", "保留"),
                self.t("Still in the context", "仍在上下文中"),
            ),
            (
                Fate::Restored,
                "restored",
                self.t("Dropped, and restored", "丢掉后找回"),
                self.t("Layer 1 puts it back", "由第 1 层补回"),
            ),
            (
                Fate::LeftOut,
                "left",
                self.t("Dropped", "丢掉"),
                self.t("Only Layer 2 has it", "只留在第 2 层"),
            ),
        ]
    }

    fn items<'c>(&self, compaction: &'c Compaction, fate: &Fate) -> Vec<&'c Item> {
        compaction.items.iter().filter(|item| item.fate == *fate).collect()
    }

    fn kinds(&self) -> Vec<Kind> {
        Kind::ALL
            .into_iter()
            .filter(|kind| self.memories.iter().any(|memory| memory.kind == *kind))
            .collect()
    }

    fn kind_name(&self, kind: &Kind) -> &'static str {
        let english = ["Decision", "Blocker", "Context", "Preference", "Procedure", "Note"];
        self.t(
            english[*kind as usize],
            ["决策", "阻碍", "背景", "偏好", "流程", "笔记"][*kind as usize],
        )
    }

    fn status_name(&self, status: &Status) -> &'static str {
        self.t(status.name(), ["有效", "已解决", "已取代", "已归档"][*status as usize])
    }

    fn tasks(&self) -> &[Task] {
        self.desk.as_ref().map_or(&[], |desk| &desk.tasks)
    }
}

impl SessionPart {
    fn of(env: &Environment, path: &Path, language: Language) -> Result<Self> {
        let Audited { audit, record, encrypted_summaries, .. } =
            audit::audit(path, language, |_| {})?;
        let (curve, implied) = host::of_transcript(path).usage_history(env, path)?;
        let seen_by_hooks =
            Session::find(env, &audit.session)?.and_then(|known| known.state.window);
        let gauge = Gauge {
            usage: Usage::default(),
            window: seen_by_hooks.unwrap_or(implied),
            threshold: Config::load(env)?.threshold,
        };
        let chart = Chart::of(&curve.points, audit.compactions.len(), &gauge, language);
        Ok(Self { audit, record, chart, has_encrypted_summary: !encrypted_summaries.is_empty() })
    }

    fn total(&self) -> Counts {
        self.audit.compactions.iter().map(Compaction::total).sum()
    }

    fn is_detailed(&self, number: &usize) -> bool {
        number + MOST_DETAILED > self.audit.compactions.len()
    }

    /// Its transcript may be of another project than the memories, or from another system.
    fn folder(&self) -> String {
        self.audit
            .project
            .to_string_lossy()
            .rsplit(['/', '\\'])
            .next()
            .unwrap_or_default()
            .to_owned()
    }

    fn say(&self) -> Describer<'_> {
        Describer { language: Language::English, project: &self.audit.project }
    }
}

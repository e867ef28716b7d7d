//! Gathers what the report shows. The template escapes every text, and all that comes from a user's
//! files is redacted here.

use std::path::Path;

use anyhow::Result;
use askama::Template;
use handoff_base::project::Project;
use handoff_base::redact::redact;
use handoff_base::text::lexicon::synonyms;
use handoff_base::text::{Language, time};
use handoff_base::{Timestamp, text, tr};
use handoff_board::active::Worker;
use handoff_board::file::Field;
use handoff_board::plan::PlanProgress;
use handoff_board::workspace::Workspace;
use handoff_board::{Mark, Task};
use handoff_core::rules::RuleCommands;
use handoff_core::rules::audit::{AuditedRule, PastBreach};
use handoff_core::tasks;
use handoff_memory::store::Store;
use handoff_memory::wording::{kind_name, status_name, tags};
use handoff_memory::{Kind, Memory, Status};

use super::rows::{MAX_TEXT_UNITS, Row, Rows, cut_notice};
use super::session::SessionPart;
use crate::commands::audit::wording;
use crate::commands::reading_deadline;
use crate::context::Context;

const MAX_MEMORIES: usize = 2_000;
const MAX_BREACHES: usize = 100;
const MAX_PLANS: usize = 20;

#[derive(Template)]
#[template(path = "report.html")]
pub struct Page<'a> {
    language: Language,
    now: Timestamp,
    project: String,
    session: Option<SessionPart>,
    /// These are the rules that past sessions of the repository have broken.
    broken_rules: Vec<AuditedRule>,
    memories: Vec<Memory>,
    older_memories: usize,
    /// This is `None` if it could not be read, which `notices` then says.
    workspace: Option<Workspace<'a>>,
    active_task: Option<Task>,
    plans: Vec<PlanProgress>,
    has_older_plans: bool,
    notices: Vec<String>,
}

impl<'a> Page<'a> {
    pub fn of(context: &'a Context<'_>, transcript: Option<&Path>) -> Result<Self> {
        let Context { env, language, .. } = *context;
        let project = Project::at(&context.project);
        let session =
            transcript.map(|transcript| SessionPart::of(env, transcript, language)).transpose()?;
        let gaps = session.iter().flat_map(|session| wording::gaps(session.audited.gaps, language));
        let mut notices: Vec<String> = gaps.collect();
        let mut add_notice = |error: anyhow::Error| notices.push(format!("{error:#}"));
        let store = Store::open(env, false).map_err(&mut add_notice).ok();
        let workspace =
            Workspace::read(env, &context.project, language).map_err(&mut add_notice).ok();
        let rules = RuleCommands::new(
            env,
            (&context.project, language),
            context.current_or_latest(),
            reading_deadline(),
        );
        let mut broken_rules =
            rules.audit(false).map_err(&mut add_notice).map(|it| it.rules).unwrap_or_default();
        broken_rules.retain(|rule| !rule.breaches.is_empty());
        let worker = context.current_or_latest().map_or_else(|| Worker::calling(env), Worker::of);
        let active_task =
            workspace.as_ref().and_then(|workspace| workspace.active(&worker)).cloned();
        // One more than is shown tells whether there are more.
        let mut plans = tasks::progress(&context.board(), MAX_PLANS + 1);
        let has_older_plans = plans.len() > MAX_PLANS;
        plans.truncate(MAX_PLANS);
        notices.extend(workspace.iter().flat_map(|workspace| workspace.notices.clone()));
        if let Some(session) = &session
            && !session.folder().is_empty()
            && !session.audited.project.starts_with(&context.project)
        {
            let there = session.folder();
            let here = &project.name;
            notices.push(tr!(language, "The session is of {there}, which is not on this machine. The memories, board and plans are those of {here}.", "该会话属于 {there}，本机上没有这个项目。下面的记忆、看板和计划来自 {here}。"));
        }
        let mut here =
            store.iter().flat_map(Store::memories).filter(|memory| memory.applies_to(&project));
        let memories = here.by_ref().take(MAX_MEMORIES).cloned().collect();
        let older_memories = here.count();
        Ok(Self {
            language,
            now: env.now,
            project: project.name.clone(),
            session,
            broken_rules,
            memories,
            older_memories,
            active_task,
            workspace,
            plans,
            has_older_plans,
            notices,
        })
    }

    pub fn marked_as_demo(mut self) -> Self {
        let notice = self.t(
            "This is a made-up session, played through the plugin's real hooks.",
            "这是一段虚构的会话，由插件真实的钩子处理。",
        );
        self.notices.insert(0, notice.to_owned());
        self
    }

    fn t(&self, english: &'static str, chinese: &'static str) -> &'static str {
        self.language.pick(english, chinese)
    }

    fn redacted(&self, text: &str) -> String {
        let shown = text::head(text, MAX_TEXT_UNITS);
        let cut = cut_notice(&text[shown.len()..], self.language);
        text::strip_ansi(&redact(shown)).into_owned() + &cut
    }

    fn day(&self, moment: &Timestamp) -> String {
        time::day(*moment)
    }

    fn title(&self) -> &str {
        match &self.session {
            Some(session) if !session.audited.title.is_empty() => &session.audited.title,
            _ => &self.project,
        }
    }

    fn breaches(&self, rule: &AuditedRule) -> Rows {
        let language = self.language;
        let row = |PastBreach { session, at, subject, missing, .. }: &PastBreach| {
            let session = text::head(session, 8);
            let day = time::day(*at);
            let missing = missing.as_deref().unwrap_or_default();
            let note = tr!(
                language,
                "Session {session}, {day}. {missing}",
                "会话 {session}，{day}。{missing}"
            );
            Row::of_code(&subject.replace('`', ""), language).with_note(note)
        };
        Rows::new(
            rule.breaches.iter().take(MAX_BREACHES).map(row).collect(),
            rule.breaches.len(),
            language,
        )
    }

    fn kinds(&self) -> Vec<Kind> {
        let is_used = |kind: &Kind| self.memories.iter().any(|memory| memory.kind == *kind);
        Kind::ALL.into_iter().filter(is_used).collect()
    }

    fn tags(&self, memory: &Memory) -> String {
        self.redacted(&tags(memory, self.language))
    }

    /// The filter also finds a memory by the names of its tags that are not shown.
    fn other_names(&self, memory: &Memory) -> String {
        let concepts = memory
            .tags
            .iter()
            .flat_map(|tag| Vec::from_iter(synonyms::concepts_named(&tag.replace('-', " "))));
        let names = concepts.flat_map(synonyms::Concept::names);
        let mut names = Vec::from_iter(names.filter(|name| !name.is_ascii()));
        if self.language == Language::Chinese {
            names.push(self.redacted(&memory.tags.join(" ")));
        }
        names.join(" ")
    }

    fn kind_name(&self, kind: &Kind) -> &'static str {
        let english = ["Decision", "Blocker", "Context", "Preference", "Procedure", "Note"];
        self.t(english[*kind as usize], kind_name(kind.name(), self.language))
    }

    fn status_name(&self, status: &Status) -> &'static str {
        status_name(status.name(), self.language)
    }

    fn older_memories_notice(&self) -> String {
        let shown = self.memories.len();
        let older = self.older_memories;
        tr!(
            self.language,
            "Only the newest {shown} are listed and searched here. `handoff search` also finds the {older} older ones.",
            "这里只列出并搜索最新的 {shown} 条。更早的 {older} 条可用 `handoff search` 查找。"
        )
    }

    fn older_plans_notice(&self) -> String {
        tr!(
            self.language,
            "Only the newest {MAX_PLANS} plans are shown. `handoff plans` lists them all.",
            "只显示最新的 {MAX_PLANS} 个计划。`handoff plans` 可列出全部。"
        )
    }

    fn tasks(&self) -> &[Task] {
        self.workspace.as_ref().map_or(&[], |workspace| &workspace.tasks)
    }

    fn is_active(&self, task: &Task) -> bool {
        self.active_task.as_ref() == Some(task)
    }

    /// A phase of the user's own stays in their words.
    fn phase_name(&self, task: &Task) -> String {
        handoff_board::wording::known_phase(&task.phase, self.language)
            .map_or_else(|| self.redacted(&task.phase), str::to_owned)
    }

    /// A status that is none of our marks stays in the user's words.
    fn task_status(&self, task: &Task) -> String {
        task.mark()
            .map_or_else(|| self.redacted(&task.status), |mark| self.mark_name(&mark).to_owned())
    }

    fn mark_name(&self, mark: &Mark) -> &'static str {
        match mark {
            Mark::NotStarted => self.t("not started", "未开始"),
            Mark::InProgress => self.t("in progress", "进行中"),
            Mark::Done => self.t("done", "已完成"),
            Mark::Paused => self.t("paused", "已暂停"),
            Mark::Cancelled => self.t("cancelled", "已取消"),
        }
    }
}

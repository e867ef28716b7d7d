//! Words a handoff document. It may be committed or published, so it holds the state of the work
//! and nothing of the conversation.

use std::path::{Path, PathBuf};

use handoff_base::text::{Language, code_span, phrase, time};
use handoff_base::{Timestamp, git, text, tr};
use handoff_board::Task;
use handoff_board::file::{Entry, Field};
use handoff_board::view::printable;
use handoff_memory::wording::{quoted_from_board, with_author};
use handoff_session::Session;
use handoff_session::describe::Describer;
use handoff_session::record::Record;
use handoff_session::record::exchange::MessageKind;
use handoff_session::record::notes::{Mark, NoteKind};

use super::given_notes::{GivenNote, label};
use super::project_facts::{Fact, ProjectFacts};
use crate::handover::wording::{field_label, step_line};

const MAX_FILES: usize = 60;
const MAX_KEY_ITEMS: usize = 8;
const MAX_FACTS: usize = 50;
const MAX_FACT_UNITS: usize = 1_000;

pub struct SavedDocument {
    pub path: PathBuf,
    pub(crate) has_session: bool,
    pub(crate) has_notes: bool,
    /// The record of this agent's session took the notes.
    pub(crate) filed_in: Option<(&'static str, String)>,
    /// This many lines are marked as rules but quote no message of the user's.
    pub(crate) unfounded_rules: usize,
    pub(crate) faults: Vec<String>,
}

pub(super) struct Page<'a> {
    pub record: &'a Record,
    pub facts: &'a ProjectFacts,
    pub describer: Describer<'a>,
}

pub fn receipt(written: &SavedDocument, language: Language) -> String {
    let mut lines = Vec::new();
    if !written.has_session {
        lines.push(tr!(
            language,
            "No session is known to be this one, so the document has nothing from a session's record.",
            "无法确定是哪个会话，文档中没有会话记录的内容。"
        ));
    }
    let path = written.path.display();
    lines.push(tr!(language, "Wrote {path}", "已写入 {path}"));
    match &written.filed_in {
        Some((agent, id)) => lines.push(tr!(
            language,
            "The notes are also in the record of {agent} session {id}.",
            "笔记也已写入 {agent} 会话 {id} 的记录。"
        )),
        None if written.has_notes => {
            lines.push(tr!(language, "The notes are in the document only.", "笔记只写入了文档。"));
        }
        None => {}
    }
    if let count @ 1.. = written.unfounded_rules {
        lines.push(tr!(
            language,
            "RULE lines that quote no message of the user's, and are kept only as suggestions: {count}. `handoff rules add` makes a rule.",
            "有 {count} 条 RULE 没有引用用户的消息，只作为建议保留。用 `handoff rules add` 可以添加规则。"
        ));
    }
    for fault in &written.faults {
        let lacks = tr!(
            language,
            "It may lack the task, decisions or blockers: {fault}",
            "文档可能缺少任务、决策或阻碍：{fault}"
        );
        lines.push(text::warning(&lacks));
    }
    lines.join("\n")
}

/// Words the notes that the document does not have yet, if there are any.
pub(super) fn further_notes(missing: &[&GivenNote], code: &[String], language: Language) -> String {
    let notes = missing.iter().filter(|note| note.mark != Mark::Rule);
    let mut lines = Vec::from_iter(notes.map(|it| format!("- {}: {}", label(it.mark), it.text)));
    for GivenNote { text, .. } in missing.iter().filter(|note| note.mark == Mark::Rule) {
        lines.push(tr!(
            language,
            "- Suggested, but not said by the user: {text}",
            "- 建议（并非用户所说）：{text}"
        ));
    }
    lines.extend(code.iter().map(|block| format!("\n{block}")));
    if lines.is_empty() {
        return String::new();
    }
    let heading = language.pick("Further notes", "其他笔记");
    format!("\n## {heading}\n\n{}\n", lines.join("\n").trim_start())
}

impl Page<'_> {
    /// `given_steps` are the next steps that came with `handoff save`.
    pub fn text(
        &self,
        name: &str,
        given_steps: &[String],
        session: Option<&Session<'_>>,
        now: Timestamp,
    ) -> String {
        let Self { record, facts, describer } = *self;
        let language = describer.language;
        let heading = |english, chinese| format!("\n{}\n", language.pick(english, chinese));
        let section = |english, chinese, lines: Vec<String>| {
            let mut body = lines.join("\n");
            if body.is_empty() {
                body = tr!(language, "None recorded.", "暂无记录。");
            }
            format!("{}\n{body}\n", heading(english, chinese))
        };
        let notes =
            |kind| Vec::from_iter(record.notes.in_force(kind).map(|it| format!("- {}", it.text)));
        let commits =
            git::commits(describer.project, &["-5"]).into_iter().map(|it| format!("- {it}"));
        let state = record.current_notes().into_iter().flat_map(|written| &written.state);
        let state = state.map(|line| format!("- {line}"));
        let rules = record.conversation.rules.in_force().map(|rule| describer.rule_alone(rule));
        let context = rules.chain(notes(NoteKind::Finding)).chain(notes(NoteKind::Value));
        let done =
            record.work.tasks().filter(|task| !task.is_open()).map(|task| describer.task(task));
        let decisions = self.with_facts(notes(NoteKind::Decision), &facts.decisions);
        let task = facts.task.iter().map(|task| self.task(task));
        let steps =
            (1..).zip(self.steps(given_steps)).map(|(number, it)| format!("{number}. {it}"));
        let failures =
            record.commands.unresolved().map(|it| describer.failure(&record.commands, it));
        let blockers = self.with_facts(failures.collect(), &facts.blockers);
        let title = self.title(name);
        [
            tr!(language, "# Handoff: {title}\n", "# 交接文档: {title}\n"),
            section("## Session metadata", "## 会话元数据", self.metadata(session, now)),
            section("### Recent commits", "### 近期提交", commits.collect()),
            section("## Current state summary", "## 当前状态摘要", state.collect()),
            section("## Important context", "## 重要上下文", context.collect()),
            heading("## Completed work", "## 已完成的工作"),
            section("### Completed tasks", "### 已完成任务", done.collect()),
            section("### Modified files", "### 修改的文件", self.modified_files()),
            section("### Decisions made", "### 做出的决策", decisions),
            heading("## Pending work", "## 待办工作"),
            task.map(|lines| section("### Task and goal", "### 任务与目标", lines)).collect(),
            section("### Next steps (by priority)", "### 下一步（按优先级）", steps.collect()),
            section("### Blockers and open problems", "### 阻塞项/未解决问题", blockers),
            heading("## Recovery guide", "## 恢复指引"),
            section("### Key files", "### 关键文件", self.key_files()),
            section("### Cautions", "### 注意事项", notes(NoteKind::Pitfall)),
            section("### Environment", "### 环境状态", self.environment()),
        ]
        .concat()
    }

    fn title(&self, name: &str) -> String {
        let named = Some(text::clip(name, 80)).filter(|name| !name.is_empty());
        let of_task = || self.facts.task.as_ref().map(|it| text::clip(&printable(it.title()), 80));
        let of_branch = || self.record.git.as_ref().map(|git| text::clip(&git.branch, 80));
        named.or_else(of_task).or_else(of_branch).unwrap_or("auto-handoff".to_owned())
    }

    /// `lines` are the session's own. A fact that one of them states is not told again.
    fn with_facts(&self, mut lines: Vec<String>, facts: &[Fact]) -> Vec<String> {
        let language = self.describer.language;
        let mut told = Vec::from_iter(lines.iter().map(|line| phrase::normalize(line)));
        let reason = |fact: &Fact| {
            let why = text::clip(&printable(&fact.why), MAX_FACT_UNITS);
            (!why.is_empty()).then(|| tr!(language, "\n  - Why: {why}", "\n  - 原因：{why}"))
        };
        for (line, words) in lines.iter_mut().zip(&told) {
            let same = facts.iter().find(|it| phrase::normalize(&it.words) == *words);
            line.extend(same.and_then(reason));
        }
        let of_memory =
            language.pick("From the project's long-term memory:", "来自本项目的长期记忆：");
        let of_board =
            language.pick("Quoted from the repository's task board:", "引自仓库的任务看板：");
        for (is_from_board, lead) in [(false, of_memory), (true, of_board)] {
            let mut new = Vec::new();
            for fact in facts.iter().filter(|fact| fact.is_from_board == is_from_board) {
                let words = phrase::normalize(&fact.words);
                if !fact.words.is_empty() && !told.contains(&words) {
                    told.push(words);
                    new.push(fact);
                }
            }
            if new.is_empty() {
                continue;
            }
            lines.push(format!("{}{lead}", if lines.is_empty() { "" } else { "\n" }));
            for fact in new.iter().take(MAX_FACTS) {
                let words = text::clip(&printable(&fact.words), MAX_FACT_UNITS);
                let words = with_author(&words, fact.is_by_model, language);
                lines.push(format!("- {words}{}", reason(fact).unwrap_or_default()));
            }
            if let more @ 1.. = new.len().saturating_sub(MAX_FACTS) {
                lines.push(tr!(language, "- and {more} older ones", "- 另有 {more} 条更早的"));
            }
        }
        lines
    }

    /// The task's next action is left out, since it is among the next steps.
    fn task(&self, task: &Task) -> Vec<String> {
        let language = self.describer.language;
        let path = code_span(&task.shown_path());
        let mut lines = vec![
            tr!(language, "Quoted from the repository's {path}:", "引自仓库的 {path}："),
            format!("- {} | {}", task.label(), handoff_board::wording::standing(task)),
        ];
        for field in [Field::Goal, Field::Plan] {
            let label = field_label(field, language);
            let line =
                |entry: &Entry| format!("- {label}{}", text::clip(&entry.text, MAX_FACT_UNITS));
            lines.extend(task.file.all(field).map(line));
        }
        lines.extend(task.file.steps.iter().map(|step| step_line(step, MAX_FACT_UNITS)));
        lines.iter().map(|line| printable(line)).collect()
    }

    /// The board's action comes before the session's steps, unless the user has spoken since.
    fn steps(&self, given: &[String]) -> Vec<String> {
        let record = self.record;
        let task = self.facts.task.as_ref();
        let mut steps = self.describer.stated_steps(record);
        let are_stated = record.current_notes().is_some_and(|it| !it.next.is_empty())
            || record.work.open_tasks().next().is_some()
            || record.commands.unresolved().next().is_some()
            || record.notes.in_force(NoteKind::Open).next().is_some();
        steps.retain(|step| given.iter().all(|given| !step.ends_with(given)));
        let action = task.and_then(Task::next_action).map(|it| printable(&it));
        let is_told = |action: &String| steps.iter().chain(given).any(|it| it.ends_with(action));
        if let Some(action) = action.filter(|action| !is_told(action)) {
            let spoke = record.conversation.history().rfind(|it| it.kind != MessageKind::Command);
            let is_current = task.and_then(|task| task.file.updated()) >= spoke.map(|it| it.at);
            let place = if is_current || !are_stated { 0 } else { steps.len() };
            let action = text::clip(&action, MAX_FACT_UNITS);
            steps.insert(place, quoted_from_board(&action, self.describer.language));
        }
        [given.to_vec(), steps].concat()
    }

    fn metadata(&self, session: Option<&Session<'_>>, now: Timestamp) -> Vec<String> {
        let git = self.record.git.as_ref();
        let commit = git.map(|git| git.commit.clone()).filter(|commit| !commit.is_empty());
        let fields = [
            ("Created", "创建时间", Some(time::to_the_second(now))),
            (
                "Project path",
                "项目路径",
                Some(code_span(&self.describer.project.to_string_lossy())),
            ),
            ("Git branch", "Git 分支", git.map(|git| code_span(&git.branch))),
            ("Git commit", "Git 提交", commit),
            ("Session", "会话", session.map(|session| session.id.clone())),
        ];
        let lines = fields.into_iter().filter_map(|(english, chinese, value)| {
            Some(format!("- {}: {}", self.describer.language.pick(english, chinese), value?))
        });
        lines.collect()
    }

    /// Git also knows of those that a shell command or the user changed.
    fn modified_files(&self) -> Vec<String> {
        let edited: Vec<String> = self
            .record
            .work
            .changed
            .iter()
            .rev()
            .map(|file| self.describer.path(&file.path))
            .collect();
        let uncommitted = self.record.git.iter().flat_map(|git| &git.uncommitted);
        // Git names a new folder, and not the files in it.
        let is_edited = |path: &str| edited.iter().any(|file| Path::new(file).starts_with(path));
        let others = uncommitted.filter(|path| !path.starts_with(".claude/") && !is_edited(path));
        let remark = self.describer.language.pick(
            " (uncommitted; not edited by a tool in this session)",
            "（未提交；不是本会话用编辑工具改的）",
        );
        let mut lines = Vec::from_iter(edited.iter().map(|path| format!("- {}", code_span(path))));
        lines.extend(others.map(|path| format!("- {}{remark}", code_span(path))));
        if let more @ 1.. = lines.len().saturating_sub(MAX_FILES) {
            lines.truncate(MAX_FILES);
            lines.push(tr!(self.describer.language, "- and {more} more", "- 另有 {more} 个"));
        }
        lines
    }

    fn key_files(&self) -> Vec<String> {
        let work = &self.record.work;
        let edited =
            work.changed.iter().rev().take(MAX_KEY_ITEMS).map(|file| self.describer.place(file));
        let read = work.only_read().take(MAX_KEY_ITEMS).map(|path| self.describer.path(path));
        let plan = work.plan.iter().flat_map(|plan| &plan.path).map(|it| self.describer.path(it));
        plan.chain(edited).chain(read).map(|path| format!("- {}", code_span(&path))).collect()
    }

    fn environment(&self) -> Vec<String> {
        let Self { record, describer, .. } = *self;
        let mut lines = Vec::from_iter(record.git.iter().map(|git| describer.git(git)));
        let recipes = record.commands.best_recipes();
        if !recipes.is_empty() {
            lines.push(tr!(describer.language, "Commands that worked:", "可用的命令："));
        }
        lines
            .extend(recipes.into_iter().take(MAX_KEY_ITEMS).map(|recipe| describer.recipe(recipe)));
        lines
    }
}

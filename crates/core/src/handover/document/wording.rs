//! The text of a handoff document. It may be committed or published, so it holds the state of the
//! work and nothing of the conversation.

use std::path::{Path, PathBuf};

use handoff_base::text::{Language, code_span, phrase, time};
use handoff_base::{Timestamp, git, text, tr};
use handoff_board::Task;
use handoff_board::file::{Entry, Field};
use handoff_board::view::printable;
use handoff_session::Session;
use handoff_session::describe::Describer;
use handoff_session::record::Record;
use handoff_session::record::exchange::MessageKind;
use handoff_session::record::notes::NoteKind;

use crate::handover::recovery;

const MAX_FILES: usize = 60;
const KEY_FILES: usize = 8;

const MAX_FACTS: usize = 50;
const FACT_UNITS: usize = 1_000;

/// What a document is written from.
pub(crate) struct Matter<'a> {
    pub record: &'a Record,
    pub standing: &'a Standing,
    /// The next steps that were given for this document.
    pub steps: &'a [String],
}

/// What holds in the project, whichever session asks.
#[derive(Default)]
pub(crate) struct Standing {
    pub task: Option<Task>,
    /// The newest first, as are the blockers.
    pub decisions: Vec<Fact>,
    pub blockers: Vec<Fact>,
    /// Why a part of this could not be read.
    pub faults: Vec<String>,
}

pub(crate) struct Fact {
    pub words: String,
    pub why: String,
    /// Then anyone may have written it.
    pub is_from_board: bool,
    pub is_by_model: bool,
}

/// What a save did.
pub struct Written {
    pub path: PathBuf,
    pub(crate) has_session: bool,
    pub(crate) has_notes: bool,
    /// The agent and the session whose record took the notes.
    pub(crate) filed_in: Option<(&'static str, String)>,
    /// How many lines that are marked as rules quote no message of the user's.
    pub(crate) unfounded_rules: usize,
    pub(crate) faults: Vec<String>,
}

struct Page<'a> {
    record: &'a Record,
    say: Describer<'a>,
    text: String,
}

pub fn receipt(written: &Written, language: Language) -> String {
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
            "文档可能缺少任务、决策或阻塞项：{fault}"
        );
        lines.push(handoff_base::text::warning(&lacks));
    }
    lines.join("\n")
}

/// What follows the document, of the notes that it has not told. Empty if there is nothing.
pub(crate) fn further_notes(
    notes: &[String],
    unfounded_rules: &[String],
    code: &[String],
    language: Language,
) -> String {
    let suggested = unfounded_rules.iter().map(|rule| {
        tr!(
            language,
            "- Suggested, but not said by the user: {rule}",
            "- 建议（并非用户所说）：{rule}"
        )
    });
    let listed = notes.iter().map(|note| format!("- {note}")).chain(suggested);
    let lines = Vec::from_iter(listed.chain(code.iter().map(|block| format!("\n{block}"))));
    if lines.is_empty() {
        return String::new();
    }
    let heading = language.pick("Further notes", "其他笔记");
    format!("\n## {heading}\n\n{}\n", lines.join("\n").trim_start())
}

pub(crate) fn document(
    matter: &Matter<'_>,
    session: Option<&Session<'_>>,
    say: Describer<'_>,
    name: &str,
    now: Timestamp,
) -> String {
    let Matter { record, standing, .. } = *matter;
    let named = Some(text::clip(name, 80)).filter(|name| !name.is_empty());
    let of_task = || standing.task.as_ref().map(|task| text::clip(&printable(task.title()), 80));
    let of_branch = || record.git.as_ref().map(|git| text::clip(&git.branch, 80));
    let title = named.or_else(of_task).or_else(of_branch).unwrap_or("auto-handoff".to_owned());
    let mut page = Page {
        record,
        say,
        text: tr!(say.language, "# Handoff: {title}\n", "# 交接文档: {title}\n"),
    };
    let notes =
        |kind: NoteKind| record.notes.in_force(kind).map(move |note| format!("- {}", note.text));
    let rules = &record.conversation.rules;

    page.add("## Session metadata", "## 会话元数据", page.metadata(session, now));
    page.add(
        "### Recent commits",
        "### 近期提交",
        git::commits(say.project, &["-5"]).iter().map(|commit| format!("- {commit}")),
    );
    page.add("## Current state summary", "## 当前状态摘要", page.state());
    let context = rules.in_force().map(|rule| say.rule_alone(rule));
    page.add(
        "## Important context",
        "## 重要上下文",
        context.chain(notes(NoteKind::Finding)).chain(notes(NoteKind::Value)),
    );
    page.heading("## Completed work", "## 已完成的工作");
    page.add(
        "### Completed tasks",
        "### 已完成任务",
        record.work.tasks().filter(|task| !task.is_open()).map(|task| say.task(task)),
    );
    page.add("### Modified files", "### 修改的文件", page.modified_files());
    let decisions = page.with_facts(notes(NoteKind::Decision).collect(), &standing.decisions);
    page.add("### Decisions made", "### 做出的决策", decisions);
    page.heading("## Pending work", "## 待办工作");
    if let Some(task) = &standing.task {
        page.add("### Task and goal", "### 任务与目标", page.task(task));
    }
    page.add(
        "### Next steps (by priority)",
        "### 下一步（按优先级）",
        (1..).zip(page.steps(matter)).map(|(number, step)| format!("{number}. {step}")),
    );
    let failures =
        record.commands.unresolved().map(|failure| say.failure(&record.commands, failure));
    let blockers = page.with_facts(failures.collect(), &standing.blockers);
    page.add("### Blockers and open problems", "### 阻塞项/未解决问题", blockers);
    page.heading("## Recovery guide", "## 恢复指引");
    page.add("### Key files", "### 关键文件", page.key_files());
    page.add("### Cautions", "### 注意事项", notes(NoteKind::Pitfall));
    page.add("### Environment", "### 环境状态", page.environment());
    page.text
}

impl Page<'_> {
    fn heading(&mut self, english: &str, chinese: &str) {
        self.text += &format!("\n{}\n", self.say.language.pick(english, chinese));
    }

    fn add(&mut self, english: &str, chinese: &str, lines: impl IntoIterator<Item = String>) {
        let body = lines.into_iter().collect::<Vec<_>>().join("\n");
        self.heading(english, chinese);
        self.text += &format!(
            "\n{}\n",
            if body.is_empty() {
                self.say.language.pick("None recorded.", "暂无记录。")
            } else {
                &body
            }
        );
    }

    /// `lines` are the session's own. A fact that one of them states is not told again.
    fn with_facts(&self, mut lines: Vec<String>, facts: &[Fact]) -> Vec<String> {
        let language = self.say.language;
        let mut told = Vec::from_iter(lines.iter().map(|line| phrase::normalize(line)));
        let reason = |fact: &Fact| {
            let why = text::clip(&printable(&fact.why), FACT_UNITS);
            (!why.is_empty()).then(|| tr!(language, "\n  - Why: {why}", "\n  - 原因：{why}"))
        };
        for (line, words) in lines.iter_mut().zip(&told) {
            line.extend(
                facts.iter().find(|it| phrase::normalize(&it.words) == *words).and_then(reason),
            );
        }
        for is_from_board in [false, true] {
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
            let lead = match is_from_board {
                false => {
                    language.pick("From the project's long-term memory:", "来自本项目的长期记忆：")
                }
                true => language
                    .pick("Quoted from the repository's task board:", "引自仓库的任务看板："),
            };
            lines.push(format!("{}{lead}", if lines.is_empty() { "" } else { "\n" }));
            for fact in new.iter().take(MAX_FACTS) {
                let words = text::clip(&printable(&fact.words), FACT_UNITS);
                let words =
                    handoff_memory::wording::with_author(&words, fact.is_by_model, language);
                lines.push(format!("- {words}{}", reason(fact).unwrap_or_default()));
            }
            if let more @ 1.. = new.len().saturating_sub(MAX_FACTS) {
                lines.push(tr!(language, "- and {more} older ones", "- 另有 {more} 条更早的"));
            }
        }
        lines
    }

    /// Its next action is among the next steps.
    fn task(&self, task: &Task) -> Vec<String> {
        let (language, path) = (self.say.language, code_span(&task.shown_path()));
        let mut lines = vec![
            tr!(language, "Quoted from the repository's {path}:", "引自仓库的 {path}："),
            format!("- {} | {}", task.label(), handoff_board::wording::standing(task)),
        ];
        for field in [Field::Goal, Field::Plan] {
            let label = recovery::wording::label(field, language);
            let line = |entry: &Entry| format!("- {label}{}", text::clip(&entry.text, FACT_UNITS));
            lines.extend(task.file.all(field).map(line));
        }
        for step in &task.file.steps {
            let (id, words) = (text::clip(&step.id, 10), text::clip(&step.text, FACT_UNITS));
            lines.push(format!("- {} CP-{id} {words}", step.mark.symbol()));
        }
        lines.iter().map(|line| printable(line)).collect()
    }

    /// The board's action comes before the session's steps, unless the user has spoken since.
    fn steps(&self, matter: &Matter<'_>) -> Vec<String> {
        let (record, task) = (self.record, matter.standing.task.as_ref());
        let mut steps = self.say.stated_steps(record);
        let are_stated = record.current_notes().is_some_and(|it| !it.next.is_empty())
            || record.work.open_tasks().next().is_some()
            || record.commands.unresolved().next().is_some()
            || record.notes.in_force(NoteKind::Open).next().is_some();
        steps.retain(|step| matter.steps.iter().all(|given| !step.ends_with(given)));
        let action = task.and_then(Task::next_action).map(|it| printable(&it));
        let is_told =
            |action: &String| steps.iter().chain(matter.steps).any(|it| it.ends_with(action));
        if let Some(action) = action.filter(|action| !is_told(action)) {
            let spoke = record.conversation.history().rfind(|it| it.kind != MessageKind::Command);
            let is_current = task.and_then(|task| task.file.updated()) >= spoke.map(|it| it.at);
            let place = if is_current || !are_stated { 0 } else { steps.len() };
            steps.insert(
                place,
                handoff_memory::wording::quoted_from_board(
                    &text::clip(&action, FACT_UNITS),
                    self.say.language,
                ),
            );
        }
        [matter.steps.to_vec(), steps].concat()
    }

    fn metadata(&self, session: Option<&Session<'_>>, now: Timestamp) -> Vec<String> {
        let git = self.record.git.as_ref();
        let fields = [
            ("Created", "创建时间", Some(time::to_the_second(now))),
            ("Project path", "项目路径", Some(code_span(&self.say.project.to_string_lossy()))),
            ("Git branch", "Git 分支", git.map(|git| code_span(&git.branch))),
            (
                "Git commit",
                "Git 提交",
                git.map(|git| git.commit.clone()).filter(|commit| !commit.is_empty()),
            ),
            ("Session", "会话", session.map(|session| session.id.clone())),
        ];
        fields
            .into_iter()
            .filter_map(|(english, chinese, value)| {
                Some(format!("- {}: {}", self.say.language.pick(english, chinese), value?))
            })
            .collect()
    }

    fn state(&self) -> Vec<String> {
        let lines = self.record.current_notes().into_iter().flat_map(|written| &written.state);
        lines.map(|line| format!("- {line}")).collect()
    }

    /// Git also knows of those that a shell command or the user changed.
    fn modified_files(&self) -> Vec<String> {
        let edited: Vec<String> =
            self.record.work.changed.iter().rev().map(|file| self.say.path(&file.path)).collect();
        let uncommitted = self.record.git.iter().flat_map(|git| &git.uncommitted);
        // Git names a new folder, and not the files in it.
        let is_edited = |path: &str| edited.iter().any(|file| Path::new(file).starts_with(path));
        let others = uncommitted.filter(|path| !path.starts_with(".claude/") && !is_edited(path));
        let remark = self.say.language.pick(
            " (uncommitted; not edited by a tool in this session)",
            "（未提交；不是本会话用编辑工具改的）",
        );
        let paths: Vec<String> = edited
            .iter()
            .map(|path| code_span(path))
            .chain(others.map(|path| code_span(path) + remark))
            .collect();
        let more = paths.len().saturating_sub(MAX_FILES);
        let rest =
            (more > 0).then(|| tr!(self.say.language, "- and {more} more", "- 另有 {more} 个"));
        paths.iter().take(MAX_FILES).map(|path| format!("- {path}")).chain(rest).collect()
    }

    fn key_files(&self) -> Vec<String> {
        let work = &self.record.work;
        let edited = work.changed.iter().rev().take(KEY_FILES).map(|file| self.say.place(file));
        let read = work.only_read().take(KEY_FILES).map(|path| self.say.path(path));
        let plan = work
            .plan
            .iter()
            .filter_map(|plan| plan.path.as_deref())
            .map(|path| self.say.path(path));
        plan.chain(edited).chain(read).map(|path| format!("- {}", code_span(&path))).collect()
    }

    fn environment(&self) -> Vec<String> {
        let recipes = self
            .record
            .commands
            .best_recipes()
            .into_iter()
            .take(KEY_FILES)
            .map(|recipe| self.say.recipe(recipe));
        let mut recipes = recipes.peekable();
        let lead =
            recipes.peek().map(|_| tr!(self.say.language, "Commands that worked:", "可用的命令："));
        self.record.git.iter().map(|git| self.say.git(git)).chain(lead).chain(recipes).collect()
    }
}

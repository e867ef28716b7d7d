//! The text of a handoff document.

use crate::internal::render::describe::Describer;
use crate::internal::session::Session;
use crate::internal::session::record::Record;
use crate::internal::session::record::exchange::Message;
use crate::internal::session::record::notes::NoteKind;
use crate::text::{block_quote, code_span, time};
use crate::{Timestamp, git, text, tr};

const MOST_FILES: usize = 60;
const KEY_FILES: usize = 8;
const LATEST_MESSAGES: usize = 6;

struct Page<'a> {
    record: &'a Record,
    say: Describer<'a>,
    text: String,
}

pub fn document(
    record: &Record,
    session: Option<&Session<'_>>,
    say: Describer<'_>,
    name: &str,
    now: Timestamp,
) -> String {
    let named = Some(text::clip(name, 80)).filter(|name| !name.is_empty());
    let title =
        named.or_else(|| record.conversation.subject()).unwrap_or("auto-handoff".to_owned());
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
    let context = rules.in_force().map(|rule| say.rule(rule)).chain(say.loose_changes(rules));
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
    page.add("### Decisions made", "### 做出的决策", notes(NoteKind::Decision));
    page.heading("## Pending work", "## 待办工作");
    page.add(
        "### Next steps (by priority)",
        "### 下一步（按优先级）",
        (1..).zip(say.steps_ahead(record)).map(|(number, step)| format!("{number}. {step}")),
    );
    page.add(
        "### Blockers and open problems",
        "### 阻塞项/未解决问题",
        record.commands.unresolved().map(|failure| say.failure(failure)),
    );
    page.heading("## Recovery guide", "## 恢复指引");
    page.add("### Key files", "### 关键文件", page.key_files(session));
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
        let (language, conversation) = (self.say.language, &self.record.conversation);
        let mut messages: Vec<&Message> = conversation.history().collect();
        messages.drain(
            1.min(messages.len())
                ..messages.len().saturating_sub(LATEST_MESSAGES).max(1).min(messages.len()),
        );
        let quote = |message: &&Message| {
            let (occasion, words) =
                (self.say.occasion(message, 160), text::clip(&message.text, 400));
            format!(
                "- #{}{occasion} \"{words}\"{}",
                message.number,
                self.say.sequels_of_message(&conversation.rules, message.number)
            )
        };
        let lead = tr!(
            language,
            "The user's first and latest messages, as history:",
            "用户最初和最近的消息（历史记录）："
        );
        let reply = conversation.last_reply.iter().map(|reply| {
            let words = block_quote(&text::head_and_tail(&reply.text, 500, 700));
            tr!(language, "\nThe last reply:\n{words}", "\n最后一次回复：\n{words}")
        });
        let state = self
            .record
            .current_notes()
            .into_iter()
            .flat_map(|written| &written.state)
            .map(|line| format!("- {line}"));
        state
            .chain((!messages.is_empty()).then_some(lead))
            .chain(messages.iter().map(quote))
            .chain(reply)
            .collect()
    }

    /// Git also knows of those that a shell command or the user changed.
    fn modified_files(&self) -> Vec<String> {
        let edited: Vec<String> =
            self.record.work.changed.iter().rev().map(|file| self.say.path(&file.path)).collect();
        let uncommitted = self.record.git.iter().flat_map(|git| &git.uncommitted);
        let others =
            uncommitted.filter(|path| !path.starts_with(".claude/") && !edited.contains(path));
        let remark = self.say.language.pick(
            " (uncommitted; not edited by a tool in this session)",
            "（未提交；不是本会话用编辑工具改的）",
        );
        let paths: Vec<String> = edited
            .iter()
            .map(|path| code_span(path))
            .chain(others.map(|path| code_span(path) + remark))
            .collect();
        let more = paths.len().saturating_sub(MOST_FILES);
        let rest =
            (more > 0).then(|| tr!(self.say.language, "- and {more} more", "- 另有 {more} 个"));
        paths.iter().take(MOST_FILES).map(|path| format!("- {path}")).chain(rest).collect()
    }

    fn key_files(&self, session: Option<&Session<'_>>) -> Vec<String> {
        let work = &self.record.work;
        let edited = work.changed.iter().rev().take(KEY_FILES).map(|file| self.say.place(file));
        let read = work.only_read().take(KEY_FILES).map(|path| self.say.path(path));
        let plan = work
            .plan
            .iter()
            .filter_map(|plan| plan.path.as_deref())
            .map(|path| self.say.path(path));
        let full = session.map(|session| {
            code_span(&self.say.path(&session.state.layers.full().to_string_lossy()))
        });
        let full = full.map(|path| {
            tr!(
                self.say.language,
                "- {path}: the whole record, on the machine where this was written",
                "- {path}：完整记录，在写下本文档的那台机器上"
            )
        });
        plan.chain(edited)
            .chain(read)
            .map(|path| format!("- {}", code_span(&path)))
            .chain(full)
            .collect()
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

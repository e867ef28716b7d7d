//! What goes into each of Layer 2's eight numbered sections.

use std::collections::BTreeMap;

use handoff_base::text::{block_quote, code_block, time};
use handoff_base::{text, tr};
use handoff_session::Layers;
use handoff_session::describe::Describer;
use handoff_session::record::Record;
use handoff_session::record::exchange::{Message, MessageKind};
use handoff_session::record::notes::{NoteKind, Status};
use handoff_session::record::work::{ChangedFile, FILES_WITH_DIFFS};

use super::Part;

struct Sections<'a> {
    record: &'a Record,
    say: Describer<'a>,
}

pub fn all(record: &Record, layers: &Layers, say: Describer<'_>) -> Vec<Part> {
    let sections = Sections { record, say };
    let parts = [
        ("1. Current task and progress", "1. 当前任务和进度", sections.task()),
        (
            "2. Key context: architecture and conventions",
            "2. 关键上下文 — 架构和约定",
            sections.context(),
        ),
        ("3. Completed work", "3. 已完成的工作", sections.completed()),
        ("4. Key decisions and reasons", "4. 关键决策和原因", sections.decisions()),
        ("5. Failed attempts and pitfalls", "5. 失败的尝试和踩坑", sections.failures()),
        ("6. Key code and interfaces", "6. 关键代码片段和接口", sections.code()),
        ("7. Current state", "7. 当前状态", sections.state()),
        ("8. Recovery instructions", "8. 恢复指令", sections.recovery(layers)),
    ];
    let part = |(index, (english, chinese, blocks)): (usize, (_, _, Vec<String>))| Part {
        title: say.language.pick(english, chinese).to_owned(),
        blocks: blocks.into_iter().chain(sections.written(index)).collect(),
        is_chronicle: false,
    };
    parts.into_iter().enumerate().map(part).collect()
}

impl Sections<'_> {
    /// `blocks` under a line that says what they are; nothing if there are none.
    fn group(
        &self,
        english: &str,
        chinese: &str,
        blocks: impl IntoIterator<Item = String>,
    ) -> Vec<String> {
        let blocks: Vec<String> = blocks.into_iter().collect();
        let lead =
            (!blocks.is_empty()).then(|| self.say.language.pick(english, chinese).to_owned());
        lead.into_iter().chain(blocks).collect()
    }

    /// What a model wrote for one section, the latest first. It follows the record, which knows what has happened since.
    fn written(&self, section: usize) -> impl Iterator<Item = String> {
        self.record.written.iter().rev().filter_map(move |written| {
            let text = written.sections.get(section).filter(|text| !text::says_nothing(text))?;
            let (time, quoted, now) = (time::absolute(written.at), block_quote(text), self.record.place());
            let (messages, calls) = (now.messages.saturating_sub(written.place.messages), now.calls.saturating_sub(written.place.calls));
            Some(tr!(self.say.language, "The model's notes of {time} (messages since: {messages}; tool calls since: {calls}):\n{quoted}", "模型在 {time} 写的笔记（此后消息 {messages} 条，工具调用 {calls} 次）：\n{quoted}"))
        })
    }

    fn task(&self) -> Vec<String> {
        let (conversation, work) = (&self.record.conversation, &self.record.work);
        let excerpt = |message: &Message| {
            format!("- #{} \"{}\"", message.number, text::clip(&message.text, 300))
        };
        let mut latest: Vec<_> = conversation.history().skip(1).collect();
        latest.drain(..latest.len().saturating_sub(3));
        let plan = work.plan.iter().map(|plan| {
            block_quote(
                format!("{}\n{}", plan.path.as_deref().unwrap_or_default(), plan.text).trim(),
            )
        });
        [
            self.group(
                "The first request:",
                "最初的请求：",
                conversation.history().next().map(excerpt),
            ),
            self.group("The latest messages:", "最近的消息：", latest.into_iter().map(excerpt)),
            self.group(
                "Open tasks:",
                "未完成的任务：",
                work.open_tasks().map(|task| self.say.task(task)),
            ),
            self.group(
                "The last reply:",
                "最后一次回复：",
                conversation.last_reply.iter().map(|reply| block_quote(&reply.text)),
            ),
            self.group("The approved plan:", "已批准的计划：", plan),
        ]
        .concat()
    }

    fn context(&self) -> Vec<String> {
        let rules = |is_retired: bool| {
            self.record
                .conversation
                .rules
                .iter()
                .filter(move |rule| rule.is_retired == is_retired)
                .map(|rule| self.say.rule(rule))
        };
        let mut folders: BTreeMap<String, usize> = BTreeMap::new();
        for file in &self.record.work.changed {
            *folders
                .entry(
                    self.say
                        .path(&file.path)
                        .rsplit_once(['/', '\\'])
                        .map_or(".", |(folder, _)| folder)
                        .to_owned(),
                )
                .or_default() += 1;
        }
        [
            self.group("The user's rules:", "用户规则：", rules(false)),
            self.notes(NoteKind::Finding),
            self.notes(NoteKind::Value),
            self.group("Rules that no longer hold:", "已失效的规则：", rules(true)),
            self.group(
                "Commands that worked:",
                "可用的命令：",
                self.record
                    .commands
                    .best_recipes()
                    .into_iter()
                    .map(|recipe| self.say.recipe(recipe)),
            ),
            self.group(
                "Folders worked in, with the number of files:",
                "涉及的目录及文件数：",
                folders.iter().map(|(folder, count)| format!("- {folder}: {count}")),
            ),
        ]
        .concat()
    }

    fn completed(&self) -> Vec<String> {
        let change = |file: &ChangedFile| {
            let (place, edits, after) = (self.say.place(file), file.edits, file.after);
            if edits == 0 {
                return format!("- {place}");
            }
            tr!(
                self.say.language,
                "- {place} (edits: {edits}, the last after #{after})",
                "- {place}（修改 {edits} 次，最后一次在 #{after} 之后）"
            )
        };
        let closed = self.record.work.tasks().filter(|task| !task.is_open());
        [
            self.group(
                "Files changed, the latest first:",
                "修改的文件（由近及远）：",
                self.record.work.changed.iter().rev().map(change),
            ),
            self.group(
                "Made in this session:",
                "本会话创建的：",
                self.record.made.iter().map(|made| self.say.made(made)),
            ),
            self.group("Closed tasks:", "已结束的任务：", closed.map(|task| self.say.task(task))),
        ]
        .concat()
    }

    fn notes(&self, kind: NoteKind) -> Vec<String> {
        let obsolete = self.record.notes.iter().filter(|note| note.kind == kind);
        let obsolete = obsolete.filter(|note| note.status == Status::Superseded);
        let in_force = self.record.notes.in_force(kind).map(|note| self.say.note_line(note));
        let mark = self.say.language.pick("(obsolete)", "（已失效）");
        in_force
            .chain(obsolete.map(|note| format!("- [{}] {mark} {}", note.id, note.text)))
            .collect()
    }

    fn decisions(&self) -> Vec<String> {
        let answers = self
            .record
            .conversation
            .history()
            .filter(|message| matches!(message.kind, MessageKind::Answer(_)));
        let answer = |message: &Message| {
            format!(
                "- #{}{} \"{}\"",
                message.number,
                self.say.occasion(message, 400),
                text::clip(&message.text, 400)
            )
        };
        [
            self.notes(NoteKind::Decision),
            self.group("The user's answers:", "用户的选择：", answers.map(answer)),
        ]
        .concat()
    }

    fn failures(&self) -> Vec<String> {
        let failures = self.record.commands.failures.iter().rev().map(|failure| {
            let command = self.say.command(&failure.command, 600);
            let outcome = match failure.fixed_by.as_ref().map(|fix| self.say.command(fix, 300)) {
                Some(fix) => {
                    tr!(
                        self.say.language,
                        "{command} failed; later {fix} passed.",
                        "{command} 失败；之后 {fix} 通过。"
                    )
                }
                None => tr!(
                    self.say.language,
                    "{command} failed, and was not seen to pass in the same form.",
                    "{command} 失败，此后未见同一命令通过。"
                ),
            };
            format!("{outcome}\n{}", code_block("text", &failure.error))
        });
        let corrections = self.record.corrections.iter().map(|known| self.say.correction(known));
        self.notes(NoteKind::Pitfall).into_iter().chain(corrections).chain(failures).collect()
    }

    fn code(&self) -> Vec<String> {
        let latest = self
            .record
            .work
            .changed
            .iter()
            .rev()
            .take(FILES_WITH_DIFFS)
            .filter(|file| !file.diffs.is_empty());
        let diffs = latest.map(|file| {
            format!("{}\n{}", self.say.place(file), code_block("diff", &file.diffs.join("\n@@\n")))
        });
        let read =
            self.record.work.read.iter().rev().map(|path| format!("- {}", self.say.path(path)));
        [
            self.group("Files read, the latest first:", "读过的文件（由近及远）：", read),
            self.group(
                "The latest edits (Layer 3 has them all):",
                "最近的修改（全部见第 3 层）：",
                diffs,
            ),
        ]
        .concat()
    }

    fn state(&self) -> Vec<String> {
        let commands = &self.record.commands;
        let git = self.record.git.iter();
        let failing = commands
            .unresolved()
            .map(|failure| format!("- {}", self.say.command(&failure.command, 200)));
        let uncommitted = git
            .clone()
            .flat_map(|git| git.uncommitted.iter().take(100))
            .map(|path| format!("- {}", self.say.path(path)));
        let (messages, calls, compactions) = (
            self.record.conversation.counts().messages,
            commands.calls,
            self.record.summaries.len(),
        );
        let counts = tr!(
            self.say.language,
            "Messages: {messages}; tool calls: {calls}; compactions: {compactions}",
            "消息：{messages}；工具调用：{calls}；压缩：{compactions}"
        );
        [
            git.map(|git| self.say.git(git)).chain([counts]).collect(),
            self.group("Failed lately (see section 5):", "最近的失败（见第 5 节）：", failing),
            self.group("Uncommitted:", "未提交：", uncommitted),
        ]
        .concat()
    }

    fn recovery(&self, layers: &Layers) -> Vec<String> {
        let (language, record) = (self.say.language, self.record);
        let journal = self.say.path(&layers.journal().to_string_lossy());
        let last_edit = record.work.changed.last().map(|file| self.say.place(file));
        let steps = [
            Some(tr!(
                language,
                "Read the rules in section 2 and the latest messages in section 1.",
                "先读第 2 节的规则和第 1 节的最近消息。"
            )),
            last_edit.map(|place| {
                tr!(
                    language,
                    "Open {place}, where the last edit was made.",
                    "打开最后修改的位置 {place}。"
                )
            }),
        ];
        let search = tr!(
            language,
            "For any call's input and output, search {journal}.",
            "任何调用的输入和输出，可在 {journal} 中搜索。"
        );
        (1..)
            .zip(steps.into_iter().flatten().chain(self.say.steps_ahead(record)).chain([search]))
            .map(|(number, step)| format!("{number}. {step}"))
            .collect()
    }
}

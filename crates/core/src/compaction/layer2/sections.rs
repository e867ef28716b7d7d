//! Fills each of Layer 2's eight numbered sections.

use std::collections::BTreeMap;

use handoff_base::text::{Language, block_quote, code_block, time};
use handoff_base::{text, tr};
use handoff_session::Layers;
use handoff_session::describe::Describer;
use handoff_session::record::Record;
use handoff_session::record::exchange::{Message, MessageKind};
use handoff_session::record::notes::{NoteKind, Status};
use handoff_session::record::work::{ChangedFile, FILES_WITH_DIFFS};
use handoff_session::record::written::SECTIONS;

use super::Chapter;

const MAX_LATEST_MESSAGES: usize = 3;

struct Sections<'a> {
    record: &'a Record,
    describer: Describer<'a>,
}

pub fn titles(language: Language) -> [&'static str; SECTIONS] {
    [
        language.pick("1. Current task and progress", "1. 当前任务和进度"),
        language.pick("2. Key context: architecture and conventions", "2. 关键上下文 — 架构和约定"),
        language.pick("3. Completed work", "3. 已完成的工作"),
        language.pick("4. Key decisions and reasons", "4. 关键决策和原因"),
        language.pick("5. Failed attempts and pitfalls", "5. 失败的尝试和踩坑"),
        language.pick("6. Key code and interfaces", "6. 关键代码片段和接口"),
        language.pick("7. Current state", "7. 当前状态"),
        language.pick("8. Recovery instructions", "8. 恢复指令"),
    ]
}

pub fn all(record: &Record, layers: &Layers, describer: Describer<'_>) -> Vec<Chapter> {
    let sections = Sections { record, describer };
    let bodies = [
        sections.task(),
        sections.context(),
        sections.completed(),
        sections.decisions(),
        sections.failures(),
        sections.code(),
        sections.state(),
        sections.recovery(layers),
    ];
    let chapters = titles(describer.language).into_iter().zip(bodies);
    let chapters = chapters.enumerate().map(|(index, (title, mut blocks))| {
        blocks.extend(sections.model_notes(index));
        Chapter { title, blocks, keeps_latest: false }
    });
    chapters.collect()
}

impl Sections<'_> {
    /// Puts `blocks` under a line that says what they are. Returns nothing if there are none.
    fn group(
        &self,
        english: &str,
        chinese: &str,
        blocks: impl IntoIterator<Item = String>,
    ) -> Vec<String> {
        let mut blocks = Vec::from_iter(blocks);
        if !blocks.is_empty() {
            blocks.insert(0, self.describer.language.pick(english, chinese).to_owned());
        }
        blocks
    }

    /// Returns what a model wrote for one section, the latest first. It comes after the record's
    /// own blocks, since those are up to date and the notes may not be.
    fn model_notes(&self, section: usize) -> impl Iterator<Item = String> {
        self.record.written.iter().rev().filter_map(move |written| {
            let text = written.sections.get(section).filter(|text| !text::says_nothing(text))?;
            let time = time::absolute(written.at);
            let quoted = block_quote(text);
            let current_place = self.record.place();
            let messages = current_place.messages.saturating_sub(written.place.messages);
            let calls = current_place.calls.saturating_sub(written.place.calls);
            Some(tr!(
                self.describer.language,
                "The model's notes of {time} (messages since: {messages}; tool calls since: {calls}):\n{quoted}",
                "模型在 {time} 写的笔记（此后消息 {messages} 条，工具调用 {calls} 次）：\n{quoted}"
            ))
        })
    }

    fn task(&self) -> Vec<String> {
        let Record { conversation, work, .. } = self.record;
        let excerpt = |message: &Message| {
            format!("- #{} \"{}\"", message.number, text::clip(&message.text, 300))
        };
        // The first message is shown by itself, so it is not repeated among the latest.
        let after_first: Vec<_> = conversation.history().skip(1).collect();
        let latest = &after_first[after_first.len().saturating_sub(MAX_LATEST_MESSAGES)..];
        let plan = work.plan.iter().map(|plan| {
            let path = plan.path.as_deref().unwrap_or_default();
            block_quote(format!("{path}\n{}", plan.text).trim())
        });
        let first = conversation.history().next().map(excerpt);
        let tasks = work.open_tasks().map(|task| self.describer.task(task));
        let reply = conversation.last_reply.iter().map(|reply| block_quote(&reply.text));
        [
            self.group("The first request:", "最初的请求：", first),
            self.group("The latest messages:", "最近的消息：", latest.iter().copied().map(excerpt)),
            self.group("Open tasks:", "未完成的任务：", tasks),
            self.group("The last reply:", "最后一次回复：", reply),
            self.group("The approved plan:", "已批准的计划：", plan),
        ]
        .concat()
    }

    fn context(&self) -> Vec<String> {
        let rules = |is_retired: bool| {
            let rules = self.record.conversation.rules.iter();
            rules
                .filter(move |rule| rule.is_retired == is_retired)
                .map(|rule| self.describer.rule(rule))
        };
        let mut folders: BTreeMap<String, usize> = BTreeMap::new();
        for file in &self.record.work.changed {
            let path = self.describer.path(&file.path);
            let folder = path.rsplit_once(['/', '\\']).map_or(".", |(folder, _)| folder);
            *folders.entry(folder.to_owned()).or_default() += 1;
        }
        let folders = folders.iter().map(|(folder, count)| format!("- {folder}: {count}"));
        let recipes = self.record.commands.best_recipes().into_iter();
        let recipes = recipes.map(|recipe| self.describer.recipe(recipe));
        [
            self.group("The user's rules:", "用户规则：", rules(false)),
            self.notes(NoteKind::Finding),
            self.notes(NoteKind::Value),
            self.group("Rules that no longer hold:", "已失效的规则：", rules(true)),
            self.group("Commands that worked:", "可用的命令：", recipes),
            self.group(
                "Folders worked in, with the number of files:",
                "涉及的目录及文件数：",
                folders,
            ),
        ]
        .concat()
    }

    fn completed(&self) -> Vec<String> {
        let change = |file: &ChangedFile| {
            let place = self.describer.place(file);
            let ChangedFile { edits, after, .. } = *file;
            if edits == 0 {
                return format!("- {place}");
            }
            tr!(
                self.describer.language,
                "- {place} (edits: {edits}, the last after #{after})",
                "- {place}（修改 {edits} 次，最后一次在 #{after} 之后）"
            )
        };
        let changed = self.record.work.changed.iter().rev().map(change);
        let made = self.record.made.iter().map(|made| self.describer.made(made));
        let closed = self.record.work.tasks().filter(|task| !task.is_open());
        [
            self.group("Files changed, the latest first:", "修改的文件（由近及远）：", changed),
            self.group("Made in this session:", "本会话创建的：", made),
            self.group(
                "Closed tasks:",
                "已结束的任务：",
                closed.map(|task| self.describer.task(task)),
            ),
        ]
        .concat()
    }

    fn notes(&self, kind: NoteKind) -> Vec<String> {
        let obsolete = self.record.notes.iter().filter(|note| note.kind == kind);
        let obsolete = obsolete.filter(|note| note.status == Status::Superseded);
        let in_force = self.record.notes.in_force(kind).map(|note| self.describer.note_line(note));
        let mark = self.describer.language.pick("(obsolete)", "（已失效）");
        let obsolete = obsolete.map(|note| format!("- [{}] {mark} {}", note.id, note.text));
        in_force.chain(obsolete).collect()
    }

    fn decisions(&self) -> Vec<String> {
        let messages = self.record.conversation.history();
        let answers = messages.filter(|message| matches!(message.kind, MessageKind::Answer(_)));
        let answers = answers.map(|message| {
            let occasion = self.describer.occasion(message, 400);
            format!("- #{}{occasion} \"{}\"", message.number, text::clip(&message.text, 400))
        });
        let answers = self.group("The user's answers:", "用户的选择：", answers);
        [self.notes(NoteKind::Decision), answers].concat()
    }

    fn failures(&self) -> Vec<String> {
        let failures = self.record.commands.failures.iter().rev().map(|failure| {
            let command = self.describer.command(&failure.command, 600);
            let outcome =
                match failure.fixed_by.as_ref().map(|fix| self.describer.command(fix, 300)) {
                    Some(fix) => tr!(
                        self.describer.language,
                        "{command} failed; later {fix} passed.",
                        "{command} 失败；之后 {fix} 通过。"
                    ),
                    None => tr!(
                        self.describer.language,
                        "{command} failed, and was not seen to pass in the same form.",
                        "{command} 失败，此后未见同一命令通过。"
                    ),
                };
            format!("{outcome}\n{}", code_block("text", &failure.error))
        });
        let corrections =
            self.record.corrections.iter().map(|known| self.describer.correction(known));
        self.notes(NoteKind::Pitfall).into_iter().chain(corrections).chain(failures).collect()
    }

    fn code(&self) -> Vec<String> {
        let latest = self.record.work.changed.iter().rev().take(FILES_WITH_DIFFS);
        let diffs = latest.filter(|file| !file.diffs.is_empty()).map(|file| {
            format!(
                "{}\n{}",
                self.describer.place(file),
                code_block("diff", &file.diffs.join("\n@@\n"))
            )
        });
        let read = self
            .record
            .work
            .read
            .iter()
            .rev()
            .map(|path| format!("- {}", self.describer.path(path)));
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
        let git_state = self.record.git.as_ref();
        let git_line = git_state.map(|state| self.describer.git(state));
        let failing = commands
            .unresolved()
            .map(|it| format!("- {}", self.describer.command(&it.command, 200)));
        let uncommitted = git_state.iter().flat_map(|state| state.uncommitted.iter().take(100));
        let uncommitted = uncommitted.map(|path| format!("- {}", self.describer.path(path)));
        let messages = self.record.conversation.counts().messages;
        let calls = commands.calls;
        let compactions = self.record.summaries.len();
        let counts = tr!(
            self.describer.language,
            "Messages: {messages}; tool calls: {calls}; compactions: {compactions}",
            "消息：{messages}；工具调用：{calls}；压缩：{compactions}"
        );
        [
            git_line.into_iter().chain([counts]).collect(),
            self.group("Failed lately (see section 5):", "最近的失败（见第 5 节）：", failing),
            self.group("Uncommitted:", "未提交：", uncommitted),
        ]
        .concat()
    }

    fn recovery(&self, layers: &Layers) -> Vec<String> {
        let language = self.describer.language;
        let mut steps = vec![tr!(
            language,
            "Read the rules in section 2 and the latest messages in section 1.",
            "先读第 2 节的规则和第 1 节的最近消息。"
        )];
        if let Some(file) = self.record.work.changed.last() {
            let place = self.describer.place(file);
            steps.push(tr!(
                language,
                "Open {place}, where the last edit was made.",
                "打开最后修改的位置 {place}。"
            ));
        }
        steps.extend(self.describer.steps_ahead(self.record));
        let journal = self.describer.path(&layers.journal().to_string_lossy());
        steps.push(tr!(
            language,
            "For any call's input and output, search {journal}.",
            "任何调用的输入和输出，可在 {journal} 中搜索。"
        ));
        (1..).zip(steps).map(|(number, step)| format!("{number}. {step}")).collect()
    }
}

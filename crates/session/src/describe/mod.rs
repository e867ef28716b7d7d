//! Words the parts of a record, for the layers and for handoff documents alike.

pub mod note;
pub mod work;

use std::path::Path;

use handoff_base::git::GitState;
use handoff_base::project::spelling;
use handoff_base::text::{Language, code_span};
use handoff_base::{text, tr};
use handoff_rules::{EARLIER_SESSION, Quote, Rule};
use handoff_shell::folder;

use crate::call::Task;
use crate::record::exchange::{Message, MessageKind};
use crate::record::notes::NoteKind;
use crate::record::{Record, Resumed};

#[derive(Clone, Copy)]
pub struct Describer<'a> {
    pub language: Language,
    pub project: &'a Path,
}

impl Describer<'_> {
    /// Returns the path from the project's root, if it lies in the project.
    pub fn inside<'p>(&self, path: &'p str) -> Option<&'p str> {
        let root = self.project.to_str()?.trim_end_matches(['/', '\\']);
        if let Some((start, rest)) = path.split_at_checked(root.len())
            && folder::is_same(start, root)
            && let Some(rest) = rest.strip_prefix(['/', '\\'])
        {
            return Some(rest);
        }
        spelling::below(Path::new(path), self.project)?.to_str().filter(|rest| !rest.is_empty())
    }

    pub fn path(&self, path: &str) -> String {
        text::clip_start(self.inside(path).unwrap_or(path), 300)
    }

    /// Returns a rule with the later words that lift it. The two are never shown apart.
    pub fn rule(&self, rule: &Rule) -> String {
        self.rule_line(rule) + &String::from_iter(rule.lifts().map(|quote| self.later(quote)))
    }

    /// Returns the line that goes below a rule for words that lift it.
    pub fn later(&self, quote: &Quote) -> String {
        let message = self.origin(quote);
        let words = &quote.text;
        tr!(
            self.language,
            "\n  - Later, {message}: \"{words}\"",
            "\n  - 之后 {message}：\"{words}\""
        )
    }

    /// Others may read this form, so it only warns of later words that lift the rule.
    pub fn rule_alone(&self, rule: &Rule) -> String {
        let doubt = self.language.pick(
            "\n  - The user may have changed this since; ask them.",
            "\n  - 用户之后可能改过这条规则，请向用户确认。",
        );
        self.rule_line(rule) + rule.lifts().next().map_or("", |_| doubt)
    }

    fn rule_line(&self, rule: &Rule) -> String {
        let message = self.origin(&rule.quote);
        let gloss = rule.gloss().map(|gloss| {
            tr!(self.language, " (a model's reading: {gloss})", "（模型的理解：{gloss}）")
        });
        let pasted =
            if rule.is_pasted() { self.language.pick(" (pasted)", "（粘贴）") } else { "" };
        let gloss = gloss.unwrap_or_default();
        format!("- [{}] {message}{pasted} \"{}\"{gloss}", rule.id(), rule.quote.text)
    }

    fn origin(&self, quote: &Quote) -> String {
        match quote.message {
            EARLIER_SESSION => tr!(self.language, "(earlier session)", "（之前的会话）"),
            number => format!("#{number}"),
        }
    }

    /// Returns what there is to do, the surest first.
    pub fn steps_ahead(&self, record: &Record) -> Vec<String> {
        let mut steps = self.stated_steps(record);
        let noted = record.current_notes().map_or(0, |written| written.next.len());
        let place = if record.usage_limit.is_some() { noted } else { 0 };
        steps.splice(place..place, self.request_step(record));
        steps
    }

    /// Returns `steps_ahead` without the step that quotes the user's request.
    pub fn stated_steps(&self, record: &Record) -> Vec<String> {
        let (mut steps, outdated) = self.current_and_outdated_steps(record);
        steps.extend(outdated);
        steps
    }

    fn current_and_outdated_steps(&self, record: &Record) -> (Vec<String>, Vec<String>) {
        let noted =
            record.current_notes().into_iter().flat_map(|written| written.next.iter().cloned());
        let mut tasks: Vec<_> = record.work.open_tasks().collect();
        tasks.sort_by_key(|task| task.status != "in_progress");
        let mut tasks = Vec::from_iter(tasks.iter().map(|task| task.subject.clone()));
        let is_outdated = record.work.has_left_tasks_behind(record.conversation.latest_number());
        let outdated = if is_outdated { std::mem::take(&mut tasks) } else { Vec::new() };
        let failures = record.commands.unresolved().filter(|failure| failure.later.is_none());
        let failures = failures.take(3).map(|failure| {
            let command = self.failed_command(failure);
            tr!(
                self.language,
                "See whether {command} still fails.",
                "确认 {command} 是否仍然失败。"
            )
        });
        let carried = record.notes.in_force(NoteKind::Open).map(|note| self.open_work(note));
        (noted.chain(tasks).chain(failures).chain(carried).collect(), outdated)
    }

    /// Returns the user's last request, if a usage limit cut it short or no other step is known.
    pub fn request_step(&self, record: &Record) -> Option<String> {
        let conversation = &record.conversation;
        let inherited = || record.inherited_messages.last().map(|it| &it.message);
        let of_earlier = || inherited().map(|it| text::clip(&text::one_line(&it.text), 300));
        if record.usage_limit.is_some()
            && let Some(words) = conversation.latest_subject(300).or_else(of_earlier)
        {
            return Some(tr!(
                self.language,
                "Go on with the user's last request, which the usage limit cut short: \"{words}\"",
                "继续处理用户的最后一个请求（因用量上限而中断）：\"{words}\""
            ));
        }
        if !self.current_and_outdated_steps(record).0.is_empty() {
            return None;
        }
        let is_request = |message: &&Message| {
            message.kind != MessageKind::Command && !message.is_acknowledgement()
        };
        let last = conversation.history().rfind(is_request).or_else(inherited)?;
        let words = text::clip(&last.text, 300);
        Some(tr!(
            self.language,
            "Check whether the user's last request was dealt with: \"{words}\"",
            "确认用户的最后一个请求是否已处理完：\"{words}\""
        ))
    }

    /// Returns the next step, if the session stopped before the model had ended its turn. A usage
    /// limit has a step of its own, and so has a list of tasks that was made for that request.
    pub fn cut_off(&self, record: &Record) -> Option<String> {
        let conversation = &record.conversation;
        let has_own_tasks = record.work.has_changed_tasks_since(conversation.latest_number())
            && record.work.open_tasks().next().is_some();
        if conversation.has_ended_turn() || record.usage_limit.is_some() || has_own_tasks {
            return None;
        }
        let words = conversation.latest_subject(300)?;
        Some(match record.current_notes().and_then(|written| written.next.first()) {
            Some(step) => step.clone(),
            None => tr!(
                self.language,
                "Go on with the request that was in hand: \"{words}\"",
                "继续处理当时正在进行的请求：\"{words}\""
            ),
        })
    }

    pub fn task(&self, task: &Task) -> String {
        let (english, chinese) = match task.status.as_str() {
            "in_progress" => ("in progress", "进行中"),
            "completed" => ("done", "已完成"),
            _ if task.is_open() => ("to do", "待办"),
            _ => ("dropped", "已取消"),
        };
        let line = format!("- [{}] {}", self.language.pick(english, chinese), task.subject);
        if task.id.is_empty() { line } else { format!("{line} (id {})", text::clip(&task.id, 40)) }
    }

    /// Says how a message came to be said, if it was not simply typed.
    pub fn occasion(&self, message: &Message, question_units: usize) -> String {
        match &message.kind {
            MessageKind::Words => String::new(),
            MessageKind::Command => {
                tr!(self.language, " (command, already run)", "（命令，已执行）")
            }
            MessageKind::Shell => {
                tr!(self.language, " (shell command, already run)", "（shell 命令，已执行）")
            }
            MessageKind::Refusal(tool) => {
                tr!(self.language, " (refusing a call of {tool})", "（拒绝 {tool} 调用时）")
            }
            MessageKind::Answer(question) => {
                let question = text::clip(question, question_units);
                tr!(self.language, " (asked: {question})", "（问：{question}）")
            }
        }
    }

    pub fn git(&self, git: &GitState) -> String {
        let GitState { commit, unpushed, .. } = git;
        let branch = text::clip(&git.branch, 120);
        let changed = git.uncommitted.len();
        let head = if commit.is_empty() {
            tr!(self.language, "Git: {branch}, no commit yet", "Git：{branch}，尚无提交")
        } else {
            tr!(self.language, "Git: {branch} at {commit}", "Git：{branch}，位于 {commit}")
        };
        let mut parts = vec![
            head,
            tr!(self.language, "uncommitted paths: {changed}", "{changed} 个文件有未提交的改动"),
        ];
        if *unpushed > 0 {
            parts.push(tr!(
                self.language,
                "unpushed commits: {unpushed}",
                "{unpushed} 个提交尚未推送"
            ));
        }
        parts.join(self.language.pick("; ", "；"))
    }

    pub fn known_gaps(&self, record: &Record) -> Vec<String> {
        let beginning = tr!(
            self.language,
            "The transcript starts at a compaction: what came before it is known only from that summary.",
            "对话记录从一次压缩开始：更早的内容只见于那次摘要。"
        );
        let unread = tr!(
            self.language,
            "The middle of this very long transcript has not been read yet. Messages there may have changed what stands here.",
            "对话记录很长，中间还有一部分未读，那里的消息可能已改变这里的内容。"
        );
        let resumed = record.resumed_from.iter().map(|Resumed { path, title }| {
            let path = code_span(&path.to_string_lossy());
            let title = title.trim_end_matches(['.', '。']);
            tr!(
                self.language,
                "This session took over earlier work, \"{title}\". The detail is in {path}.",
                "本会话接续了之前的工作“{title}”，详情见 {path}。"
            )
        });
        resumed
            .chain(record.lacks_beginning.then_some(beginning))
            .chain(record.is_incomplete.then_some(unread))
            .collect()
    }
}

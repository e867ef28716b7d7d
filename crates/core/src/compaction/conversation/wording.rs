//! Writes a turn or a gap. No quoted text can pass for a tag, a turn or a gap.

use handoff_base::text::Language;
use handoff_base::{text, tr};
use handoff_session::record::exchange::{Call, Message};

use super::turns::{Turn, TurnKind};
use super::{History, shortened};

const MAX_CALL_UNITS: usize = 140;
const MAX_ERROR_UNITS: usize = 200;
const MAX_QUESTION_UNITS: usize = 400;
/// The first two tags are ours, and Claude Code puts the third around a hook's text.
const TAGS: [&str; 3] = ["conversation", "writer-notes", "system-reminder"];

/// A gap counts the turns of each kind that lie in a stretch.
#[derive(Clone, Copy, Default)]
pub(super) struct Gap {
    messages: usize,
    pastes: usize,
    replies: usize,
    calls: usize,
    unread: usize,
}

impl Gap {
    pub fn with(mut self, turn: &Turn<'_>) -> Self {
        *match turn.kind {
            TurnKind::Message(_) => &mut self.messages,
            TurnKind::Paste(_) => &mut self.pastes,
            TurnKind::Reply(_) | TurnKind::Plan | TurnKind::Report => &mut self.replies,
            TurnKind::Call(_) => &mut self.calls,
            TurnKind::Unread => &mut self.unread,
        } += 1;
        self
    }

    pub fn since(self, start: Self) -> Self {
        Self {
            messages: self.messages - start.messages,
            pastes: self.pastes - start.pastes,
            replies: self.replies - start.replies,
            calls: self.calls - start.calls,
            unread: self.unread - start.unread,
        }
    }

    /// Returns the line with its break, or an empty text if nothing is left out.
    pub fn line(self, hides_answer: bool, language: Language) -> String {
        let counts = [
            (self.messages, "message", "messages", "条消息"),
            (self.pastes, "paste", "pastes", "段粘贴"),
            (self.replies, "reply", "replies", "条回复"),
            (self.calls, "call", "calls", "次调用"),
        ];
        let counts = counts.into_iter().filter(|(count, ..)| *count > 0);
        let mut items = Vec::from_iter(counts.map(|(count, one, many, chinese)| {
            format!("{count} {}", language.pick(if count == 1 { one } else { many }, chinese))
        }));
        if self.unread > 0 {
            let unread = "replies, work and any other messages";
            items.push(language.pick(unread, "回复、工作及可能的其他消息").to_owned());
        }
        let items = items.join(language.pick(", ", "、"));
        if items.is_empty() {
            String::new()
        } else if hides_answer {
            tr!(language, "[answered; left out: {items}]\n", "[已回复；省略：{items}]\n")
        } else {
            tr!(language, "[left out: {items}]\n", "[省略：{items}]\n")
        }
    }
}

impl History<'_> {
    /// Writes a turn with at most about `units` of its text.
    pub(super) fn turn(&self, index: usize, units: usize) -> String {
        let turn = &self.turns[index];
        let words = match turn.kind {
            TurnKind::Call(call) => self.call(call),
            _ if self.is_kept(turn) => self.kept_mark().to_owned(),
            // Hiding comes first, since a cut could leave part of a secret that is then not known.
            _ => shortened(&self.reader.hide(turn.text.trim()), units, self.describer),
        };
        let mut text = format!("{}: {}", self.speaker(turn), indent_lookalikes(&words));
        if let TurnKind::Message(message) | TurnKind::Paste(message) = turn.kind
            && !turn.is_inherited
        {
            text.extend(self.changes_since(message, turn.text));
        }
        without_tags(&text)
    }

    pub(super) fn continuation(&self, index: usize) -> String {
        let speaker = without_tags(&self.speaker(&self.turns[index]));
        tr!(self.describer.language, "{speaker} (continued):", "{speaker}（续）:")
    }

    /// Returns a quick lower bound on the size of a turn that is not cut.
    pub(super) fn min_bytes(&self, index: usize) -> usize {
        let turn = &self.turns[index];
        match turn.kind {
            TurnKind::Call(_) => turn.text.len().min(MAX_CALL_UNITS),
            _ if self.is_kept(turn) => 0,
            _ => turn.text.len(),
        }
    }

    /// A message such as "yes" is shorter than the mark that would stand for it.
    fn is_kept(&self, turn: &Turn<'_>) -> bool {
        matches!(turn.kind, TurnKind::Message(message) | TurnKind::Paste(message)
            if message.text.len() > self.kept_mark().len() && self.kept.contains(message.text.trim()))
    }

    fn kept_mark(&self) -> &'static str {
        self.describer.language.pick("[kept above]", "[见上文]")
    }

    fn speaker(&self, turn: &Turn<'_>) -> String {
        let language = self.describer.language;
        let speaker = match turn.kind {
            TurnKind::Message(message) => {
                let occasion =
                    self.reader.hide(&self.describer.occasion(message, MAX_QUESTION_UNITS));
                tr!(language, "user{occasion}", "用户{occasion}")
            }
            TurnKind::Paste(_) => tr!(language, "paste", "粘贴"),
            TurnKind::Reply(agent) if self.reader.agent == Some(agent) && !turn.is_inherited => {
                tr!(language, "you", "你")
            }
            TurnKind::Reply(agent) => handoff_agents::named(agent).title().to_owned(),
            TurnKind::Plan => tr!(language, "plan (approved by the user)", "计划（用户已批准）"),
            TurnKind::Report => tr!(language, "subagent", "子智能体"),
            TurnKind::Call(_) | TurnKind::Unread => tr!(language, "call", "调用"),
        };
        let earlier = language.pick(" (earlier session)", "（之前的会话）");
        format!("#{} {speaker}{}", turn.number, if turn.is_inherited { earlier } else { "" })
    }

    fn call(&self, call: &Call) -> String {
        let input = self.describer.without_root(&self.reader.hide(&call.input));
        let line = format!("{} {}", text::clip(&call.tool, 60), text::clip(&input, MAX_CALL_UNITS));
        let Some(error) = &call.error else { return line };
        let language = self.describer.language;
        let outcome = if call.is_unfinished {
            language.pick("not run to its end", "未执行完")
        } else {
            language.pick("failed", "失败")
        };
        match text::clip(&self.reader.hide(error), MAX_ERROR_UNITS) {
            error if error.is_empty() => format!("{line} → {outcome}"),
            error => tr!(language, "{line} → {outcome}: {error}", "{line} → {outcome}：{error}"),
        }
    }

    /// Returns a line for each thing in `words` that has been ended or changed by its id since.
    fn changes_since(&self, message: &Message, words: &str) -> Vec<String> {
        let language = self.describer.language;
        let changed = self.record.conversation.rules.changed_in(message.number);
        let mut lines = Vec::from_iter(changed.map(|rule| {
            let id = rule.id();
            let typed = text::clip(&self.reader.hide(rule.as_typed()), 80);
            if rule.is_retired {
                tr!(language, "\n[\"{typed}\" is no longer a rule]", "\n[“{typed}”已不再是规则]")
            } else {
                tr!(
                    language,
                    "\n[the user has since reworded \"{typed}\" as {id}]",
                    "\n[用户此后已把“{typed}”改写为 {id}]"
                )
            }
        }));
        if self.record.recalled.has_closed(words) {
            lines.push(tr!(language, "\n[since resolved or replaced]", "\n[此后已解决或被取代]"));
        }
        lines
    }
}

/// A line that opens as a turn, a gap or a rule does is moved in by a space.
fn indent_lookalikes(words: &str) -> String {
    let mut text = String::with_capacity(words.len());
    for (index, line) in text::visible(words).split('\n').enumerate() {
        let is_numbered = line.strip_prefix('#').is_some_and(|it| it.starts_with(char::is_numeric));
        if index > 0 {
            let is_like_ours = is_numbered || line.starts_with('[') || line.starts_with("- [R");
            text.push_str(if is_like_ours { "\n " } else { "\n" });
        }
        text.push_str(line);
    }
    text
}

/// Writes the `<` of any of `TAGS` as `&lt;`, so that the text can neither open nor close one.
pub fn without_tags(text: &str) -> String {
    let mut pieces = text.split('<');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let name = piece.trim_start_matches(|first: char| first == '/' || first.is_whitespace());
        let is_tag =
            |tag: &&str| name.get(..tag.len()).is_some_and(|it| it.eq_ignore_ascii_case(tag));
        plain.extend([if TAGS.iter().any(is_tag) { "&lt;" } else { "<" }, piece]);
    }
    plain
}

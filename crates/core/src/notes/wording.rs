//! Writes what `handoff notes` and `handoff show` say of a session's rules and notes.

use handoff_base::text::{Language, block_quote, time};
use handoff_base::{text, tr};
use handoff_session::describe::Describer;
use handoff_session::record::exchange::Step;
use handoff_session::record::notes::{Source, Status};
use handoff_session::record::origin::Origin;
use handoff_session::record::review::{Entry, RULE_KIND};

/// This much is shown of each end of a long message or reply.
const SHOWN_UNITS: usize = 1_500;
/// Each kind has a heading in English and in Chinese.
const HEADINGS: [(&str, &str, &str); 6] = [
    (RULE_KIND, "Rules", "规则"),
    ("decision", "Decisions", "决策"),
    ("finding", "Findings", "发现"),
    ("pitfall", "Pitfalls", "踩坑"),
    ("value", "Values", "取值"),
    ("open", "Open work", "待办"),
];

pub fn list(entries: &[Entry], session: &str, language: Language) -> String {
    let session = text::head(session, 8);
    if entries.is_empty() {
        return tr!(
            language,
            "Session {session} carries no notes yet. Rules are noted as you state them, and the rest at each compaction or /handoff.",
            "会话 {session} 还没有笔记。规则在你说出时记下，其余的在每次压缩或 /handoff 时记下。"
        );
    }
    let mut blocks = vec![tr!(
        language,
        "What session {session} carries through its compactions:",
        "会话 {session} 在每次压缩后保留的内容："
    )];
    let mut add = |heading: &str, belongs: &dyn Fn(&Entry) -> bool| {
        let listed = entries.iter().filter(|entry| belongs(entry));
        let lines: String = listed.map(|entry| format!("\n  {}", line(entry, language))).collect();
        if !lines.is_empty() {
            blocks.push(heading.to_owned() + &lines);
        }
    };
    for (kind, english, chinese) in HEADINGS {
        add(language.pick(english, chinese), &|entry| entry.kind == kind && !entry.is_guess());
    }
    let guesses = language.pick(
        "Picked out of prose by an earlier release, and not given to the model unless you edit or keep one",
        "旧版本从正文中摘出的内容；除非你修改或保留，否则不会交给模型",
    );
    add(guesses, &Entry::is_guess);
    blocks.push(tr!(
        language,
        "Open one with `handoff show ID`. Change one with `handoff notes drop ID`, `edit ID TEXT` or `keep ID`.",
        "用 `handoff show 编号` 查看来源。用 `handoff notes drop 编号`、`edit 编号 新内容` 或 `keep 编号` 修改。"
    ));
    blocks.join("\n\n")
}

pub fn dropped(entry: &Entry, language: Language) -> String {
    let Entry { id, text, .. } = entry;
    let memory = short_memory_id(entry).map_or_else(String::new, |memory| {
        tr!(
            language,
            "Its long-term memory {memory} no longer holds either. ",
            "它的长期记忆 {memory} 也不再有效。"
        )
    });
    tr!(
        language,
        "Dropped {id}: {text}\n{memory}The model is told with your next message. To take this back, run `handoff notes edit {id} TEXT`.",
        "已删除 {id}：{text}\n{memory}模型会随你的下一条消息得知。若要恢复，运行 `handoff notes edit {id} 内容`。"
    )
}

pub fn edited(Entry { id, text, .. }: &Entry, language: Language) -> String {
    tr!(
        language,
        "{id} now reads: {text}\nThe model gets this wording with your next message.",
        "{id} 现在是：{text}\n模型会随你的下一条消息得到这个版本。"
    )
}

pub fn kept(entry: &Entry, language: Language) -> String {
    let Entry { id, text, .. } = entry;
    let memory = short_memory_id(entry).unwrap_or_default();
    tr!(
        language,
        "{id} is now the long-term memory {memory}: {text}\nA change to either one changes both.",
        "{id} 现在是长期记忆 {memory}：{text}\n修改其中之一，另一个也随之改变。"
    )
}

pub fn with_origin(entry: &Entry, origin: Option<&Origin<'_>>, describer: Describer<'_>) -> String {
    let language = describer.language;
    let mut blocks = vec![line(entry, language)];
    let Some(&Origin { number, message, step }) = origin else {
        blocks.push(tr!(
            language,
            "No exchange of this session has its words. Try `handoff search` with some of them.",
            "本会话中没有包含这些词的对话。可以用 `handoff search` 查找。"
        ));
        return blocks.join("\n\n");
    };
    let quoted = |words: &str| block_quote(&text::head_and_tail(words, SHOWN_UNITS, SHOWN_UNITS));
    blocks.push(match entry.kind {
        RULE_KIND => {
            tr!(language, "It was said in exchange #{number}.", "它出自第 #{number} 轮对话。")
        }
        _ => tr!(
            language,
            "The exchange nearest to its words is #{number}.",
            "与它最接近的是第 #{number} 轮对话。"
        ),
    });
    blocks.extend(message.map(|message| {
        let day = time::day(message.at);
        let occasion = describer.occasion(message, 400);
        let words = quoted(&message.text);
        tr!(language, "You, on {day}{occasion}:\n{words}", "你（{day}）{occasion}：\n{words}")
    }));
    blocks.extend(step.map(|step| match step {
        Step::Reply { text, .. } => {
            language.pick("The model:\n", "模型：\n").to_owned() + &quoted(text)
        }
        Step::Call(call) => {
            let outcome = call.error.iter().chain(&call.report);
            let words = outcome.fold(call.input.clone(), |words, more| words + "\n" + more);
            let words = quoted(&words);
            let tool = &call.tool;
            tr!(language, "The model called {tool}:\n{words}", "模型调用了 {tool}：\n{words}")
        }
    }));
    blocks.join("\n\n")
}

fn line(entry: &Entry, language: Language) -> String {
    format!("{:<4} {} ({})", entry.id, text::one_line(&entry.text), remarks(entry, language))
}

pub(super) fn remarks(entry: &Entry, language: Language) -> String {
    let status = match entry.status {
        Status::Active => None,
        Status::Superseded => Some(language.pick("overturned", "已推翻")),
        Status::Resolved => Some(language.pick("done", "已完成")),
        Status::Dropped => Some(language.pick("dropped", "已删除")),
    };
    let memory = short_memory_id(entry).map(|id| tr!(language, "memory {id}", "长期记忆 {id}"));
    let mut remarks = vec![source(entry, language)];
    remarks.extend(memory.into_iter().chain(status.map(str::to_owned)));
    remarks.join("; ")
}

fn source(entry: &Entry, language: Language) -> String {
    let message = entry.message;
    let author = match entry.source {
        Source::User if entry.kind == RULE_KIND => language.pick("your words", "你的原话"),
        Source::User => return tr!(language, "written by you", "你写的"),
        Source::Model => language.pick("noted by the model", "模型记下"),
        Source::Record => language.pick("picked out by auto-handoff", "auto-handoff 摘出"),
    };
    match entry.summary {
        Some(number) => tr!(language, "{author}, summary {number}", "{author}，摘要 {number}"),
        None if message > 0 => {
            tr!(language, "{author}, exchange #{message}", "{author}，第 #{message} 轮")
        }
        None => tr!(language, "{author}, earlier session", "{author}，更早的会话"),
    }
}

fn short_memory_id(entry: &Entry) -> Option<&str> {
    entry.memory.as_deref().map(|id| text::head(id, 8))
}

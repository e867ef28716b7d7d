//! Writes the parts of Layer 2 that go by time: the conversation, summaries and earlier notes.

use std::collections::BTreeMap;

use handoff_base::text::{Language, block_quote, time};
use handoff_base::{text, tr};
use handoff_session::describe::Describer;
use handoff_session::record::exchange::{Call, Exchange, Message, Step};
use handoff_session::record::sealed::NumberedSummary;
use handoff_session::record::written::WrittenNotes;

use super::Chapter;

pub(super) fn conversation(exchanges: &[Exchange], describer: Describer<'_>) -> Chapter {
    let mut blocks = Vec::new();
    for exchange in exchanges {
        blocks.extend(exchange.message.as_ref().map(|it| message(it, describer)));
        let are_calls = |one: &Step, other: &Step| call_of(one).and(call_of(other)).is_some();
        for steps in exchange.steps.chunk_by(are_calls) {
            blocks.push(match steps {
                [Step::Reply { text, .. }] => reply(exchange.number, text, describer.language),
                calls => call_counts(calls, describer.language),
            });
        }
    }
    chapter(describer.language.pick("The conversation", "对话"), blocks)
}

pub(super) fn summaries(summaries: &[NumberedSummary], language: Language) -> Chapter {
    let block = |NumberedSummary { number, at, text }: &NumberedSummary| {
        let time = time::absolute(*at);
        let quoted = block_quote(text);
        tr!(
            language,
            "### Summary {number}, {time}\n{quoted}",
            "### 摘要 {number}，{time}\n{quoted}"
        )
    };
    chapter(language.pick("Summaries", "历次摘要"), summaries.iter().map(block).collect())
}

/// Shows what a model wrote for the eight sections before it wrote them anew.
pub(super) fn earlier_notes(written: &[WrittenNotes], language: Language) -> Chapter {
    let block = |written: &WrittenNotes| {
        let sections = written.sections.iter().filter(|section| !text::says_nothing(section));
        let lines: Vec<&str> =
            sections.chain(&written.state).chain(&written.next).map(String::as_str).collect();
        format!("### {}\n{}", time::absolute(written.at), block_quote(&lines.join("\n\n")))
    };
    let title = language.pick("The model's earlier notes", "模型较早的笔记");
    chapter(title, written.iter().map(block).collect())
}

fn chapter(title: &'static str, blocks: Vec<String>) -> Chapter {
    Chapter { title, blocks, keeps_latest: true }
}

fn message(message: &Message, describer: Describer<'_>) -> String {
    let time = time::absolute(message.at);
    let occasion = describer.occasion(message, 400);
    let abandoned = describer.language.pick(" (abandoned by a rewind)", "（已被回退放弃）");
    let mark = if message.is_abandoned() { abandoned } else { "" };
    format!("#{}, {time}{occasion}{mark}\n{}", message.number, block_quote(&message.text))
}

/// A reply names its message, since a block may be moved to another page.
fn reply(after: u32, text: &str, language: Language) -> String {
    let quoted = block_quote(text);
    tr!(language, "The model, after #{after}:\n{quoted}", "模型（#{after} 之后）：\n{quoted}")
}

/// Says only how often each tool was called. Layer 3 has the rest.
fn call_counts(steps: &[Step], language: Language) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    let mut failed = 0;
    for call in steps.iter().filter_map(call_of) {
        *counts.entry(&call.tool).or_default() += 1;
        failed += usize::from(call.error.is_some());
    }
    let count = |(tool, count): (&&str, &usize)| format!("{} ×{count}", text::clip(tool, 60));
    let tools = counts.iter().map(count).collect::<Vec<_>>().join(", ");
    match failed {
        0 => tr!(language, "(Calls: {tools})", "（调用：{tools}）"),
        _ => {
            tr!(language, "(Calls: {tools}; {failed} failed)", "（调用：{tools}；{failed} 次失败）")
        }
    }
}

fn call_of(step: &Step) -> Option<&Call> {
    match step {
        Step::Call(call) => Some(call),
        Step::Reply { .. } => None,
    }
}

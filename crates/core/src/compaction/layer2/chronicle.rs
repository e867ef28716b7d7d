//! The parts of Layer 2 that go by time: the conversation, with both speakers, and the summaries.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use handoff_base::text::{Language, block_quote, time};
use handoff_base::{text, tr};
use handoff_session::describe::Describer;
use handoff_session::record::Record;
use handoff_session::record::exchange::{Call, Exchange, Message, Step};
use handoff_session::record::sealed::NumberedSummary;
use handoff_session::record::written::WrittenNotes;

use super::Part;

pub(super) struct Chronicle<'a> {
    record: &'a Record,
    say: Describer<'a>,
}

impl<'a> Chronicle<'a> {
    pub fn new(record: &'a Record, say: Describer<'a>) -> Self {
        Self { record, say }
    }

    pub fn language(&self) -> Language {
        self.say.language
    }

    /// All that is shown with these exchanges and can still change.
    pub fn remarks_on(&self, numbers: &RangeInclusive<u32>) -> String {
        let rewound = self.record.conversation.rewound().iter();
        let rewound: Vec<_> = rewound
            .filter(|gone| gone.start <= *numbers.end() && gone.end > *numbers.start())
            .collect();
        // Stored pages have this with its last space, and would all be written again without it.
        format!("{numbers:?} {rewound:?} ")
    }

    pub fn conversation(&self, exchanges: &[Exchange]) -> Part {
        let mut blocks = Vec::new();
        for exchange in exchanges {
            blocks.extend(exchange.message.as_ref().map(|message| self.message(message)));
            let are_calls = |one: &Step, other: &Step| call_of(one).and(call_of(other)).is_some();
            for steps in exchange.steps.chunk_by(are_calls) {
                blocks.push(match steps {
                    [Step::Reply { text, .. }] => self.reply(exchange.number, text),
                    calls => self.calls(calls.iter().filter_map(call_of)),
                });
            }
        }
        self.part("The conversation", "对话", blocks)
    }

    pub fn summaries(&self, summaries: &[NumberedSummary]) -> Part {
        let block = |NumberedSummary { number, at, text }: &NumberedSummary| {
            let (time, quoted) = (time::absolute(*at), block_quote(text));
            tr!(
                self.language(),
                "### Summary {number}, {time}\n{quoted}",
                "### 摘要 {number}，{time}\n{quoted}"
            )
        };
        self.part("Summaries", "历次摘要", summaries.iter().map(block).collect())
    }

    /// What a model wrote for the eight sections, once it has written them anew.
    pub fn earlier_notes(&self, written: &[WrittenNotes]) -> Part {
        let block = |written: &WrittenNotes| {
            let sections = written.sections.iter().filter(|section| !text::says_nothing(section));
            let lines: Vec<&str> =
                sections.chain(&written.state).chain(&written.next).map(String::as_str).collect();
            format!("### {}\n{}", time::absolute(written.at), block_quote(&lines.join("\n\n")))
        };
        self.part(
            "The model's earlier notes",
            "模型较早的笔记",
            written.iter().map(block).collect(),
        )
    }

    fn part(&self, english: &str, chinese: &str, blocks: Vec<String>) -> Part {
        Part {
            title: self.language().pick(english, chinese).to_owned(),
            blocks,
            is_chronicle: true,
        }
    }

    fn message(&self, message: &Message) -> String {
        let number = message.number;
        let time = time::absolute(message.at);
        let occasion = self.say.occasion(message, 400);
        let mark = match message.is_abandoned() {
            true => self.language().pick(" (abandoned by a rewind)", "（已被回退放弃）"),
            false => "",
        };
        format!("#{number}, {time}{occasion}{mark}\n{}", block_quote(&message.text))
    }

    /// It names its message, since a block may be moved to another page.
    fn reply(&self, after: u32, text: &str) -> String {
        let quoted = block_quote(text);
        tr!(
            self.language(),
            "The model, after #{after}:\n{quoted}",
            "模型（#{after} 之后）：\n{quoted}"
        )
    }

    /// Only how many there were of each tool. Layer 3 has the rest.
    fn calls<'c>(&self, calls: impl Iterator<Item = &'c Call>) -> String {
        let mut counts = BTreeMap::<&str, usize>::new();
        let mut failed = 0;
        for call in calls {
            *counts.entry(&call.tool).or_default() += 1;
            failed += usize::from(call.error.is_some());
        }
        let count = |(tool, count): (&&str, &usize)| format!("{} ×{count}", text::clip(tool, 60));
        let tools = counts.iter().map(count).collect::<Vec<_>>().join(", ");
        match failed {
            0 => tr!(self.language(), "(Calls: {tools})", "(调用：{tools})"),
            _ => tr!(
                self.language(),
                "(Calls: {tools}; {failed} failed)",
                "(调用：{tools}；{failed} 次失败)"
            ),
        }
    }
}

fn call_of(step: &Step) -> Option<&Call> {
    match step {
        Step::Call(call) => Some(call),
        Step::Reply { .. } => None,
    }
}

//! Words a note, and the request to a model for notes.

use handoff_base::text::Language;
use handoff_base::tr;

use super::Describer;
use crate::record::notes::{Note, Source};

/// The summary, the writer and `/handoff` all ask a model for these lines.
pub fn vocabulary(language: Language) -> &'static str {
    language.pick(
        "RULE: \"<an instruction of the user's that outlasts the request, in their exact words>\" \
         (<what it means, if the words alone do not say>)\n\
         DECISION: <what was chosen or agreed to, over what, and why>\n\
         FINDING: <a cause found, or how something really works>\n\
         PITFALL: <what was tried and failed, why, and what works>\n\
         VALUE: <a port, id, address, branch or special command in use>\n\
         OPEN: <work promised or put off>",
        "RULE: \"<用户提出的、不限于当次请求的要求，照抄原话>\"（<若单看原话不清楚，说明其含义>）\n\
         DECISION: <选定或同意了什么，放弃了什么，为什么>\n\
         FINDING: <查明的原因，或某样东西的实际工作方式>\n\
         PITFALL: <试过而失败的做法、原因，以及可行的做法>\n\
         VALUE: <正在使用的端口、编号、地址、分支或特殊命令>\n\
         OPEN: <答应要做或被推迟的工作>",
    )
}

impl Describer<'_> {
    pub fn note_line(&self, note: &Note) -> String {
        let origin = match note.source {
            Source::User if note.corrected.is_empty() => {
                tr!(self.language, "(the user's own note) ", "（用户自己的笔记）")
            }
            Source::User => tr!(self.language, "(as the user corrected it) ", "（经用户更正）"),
            _ => String::new(),
        };
        format!("- [{}] {origin}{}", note.id, note.text)
    }

    pub(crate) fn open_work(&self, Note { text, summary, .. }: &Note) -> String {
        match summary {
            0 => tr!(
                self.language,
                "Handed over, and perhaps done since: {text}",
                "交接时的下一步（可能已完成）：{text}"
            ),
            _ => tr!(
                self.language,
                "As of compaction {summary}, and perhaps done since: {text}",
                "第 {summary} 次压缩时的下一步（可能已完成）：{text}"
            ),
        }
    }
}

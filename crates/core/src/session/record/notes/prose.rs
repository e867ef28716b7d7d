//! What a summary states as a decision or a pitfall without marking it.

use super::NoteKind;
use super::marks::{is_marked, prose_lines};
use crate::text::{self, phrase};

const DECISION_HEADINGS: &str = "decision|decisions|决策|决定|选型";
const PITFALL_HEADINGS: &str = "pitfall|pitfalls|gotcha|gotchas|lessons|dead_ends|踩坑|陷阱|教训";
const NEXT_HEADINGS: &str = "next_step|next_steps|pending_tasks|下一步|待办";
const DECISION_WORDINGS: &[&str] = &[
    "decided|opted|agreed to|on|that|for|against|not",
    "we|user|team|i chose|picked|settled_on|went_with|ruled_out",
    "chose|chosen|picked * over|because|instead|rather",
    "^decision|key_decision|design_decision|chose|settled_on",
    "决定 用|使用|采用|不|把|将|改|放弃|先|保留|以",
    "选择了|最终选|最终采用|确定使用|确定用",
];

pub fn has_next_steps(summary: &str) -> bool {
    summary.lines().filter_map(heading).any(|line| phrase::matches(NEXT_HEADINGS, &line))
}

/// The normalized words of a line that heads others.
pub fn heading(line: &str) -> Option<String> {
    let is_heading =
        line.starts_with('#') || line.trim_end_matches(['*', ' ']).ends_with([':', '：']);
    (is_heading && text::units(line) < 80).then(|| phrase::normalize(line))
}

/// What a summary that ignored the steering lists under a fitting heading, or words as a decision.
pub fn unmarked(summary: &str, kind: NoteKind) -> Vec<&str> {
    let headings = if kind == NoteKind::Decision { DECISION_HEADINGS } else { PITFALL_HEADINGS };
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (mut found, mut list_depth) = (Vec::new(), None);
    for line in prose_lines(summary) {
        let item = text::list_item(line);
        if let Some(words) = heading(line) {
            list_depth = phrase::matches(headings, &words)
                .then(|| indent(line) + usize::from(item.is_some()));
        } else if let Some(item) =
            item.filter(|_| list_depth.is_some_and(|depth| indent(line) >= depth))
        {
            found.push(item);
        } else {
            list_depth = None;
            let sentences = item
                .unwrap_or(line)
                .split_inclusive('。')
                .flat_map(|piece| piece.split_inclusive(". "));
            // A summary lists the user's messages, which may only ask for a decision.
            let is_quotation = item.unwrap_or(line).trim_start().starts_with(['"', '“', '「']);
            let decides =
                |sentence: &&str| phrase::any(DECISION_WORDINGS, &phrase::normalize(sentence));
            found.extend(
                sentences
                    .filter(|_| kind == NoteKind::Decision && !is_marked(line) && !is_quotation)
                    .filter(decides),
            );
        }
    }
    found
}

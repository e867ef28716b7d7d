//! Finds the lines that a model marks as notes, in the forms that models really write.

use handoff_base::text;
use handoff_base::text::phrase;

use super::NoteKind;

/// A label is never longer, even with an id and a translation.
const LABEL_UNITS: usize = 48;
const MAX_IDS_IN_RANGE: usize = 500;
const ID_LETTERS: [char; 9] = ['R', 'D', 'F', 'P', 'V', 'O', 'N', 'E', 'A'];

const PRESENTS_CONTENT: &str = "contains|contained|content|contents|says|said|reads|shows|showed|\
    pasted|quoted|printed|returned|output|snippet|excerpt|readme|mail|email|\
    内容|写着|粘贴|输出|返回|片段|原文|邮件";

/// The first label of each is the one that we ask for.
const LABELS: [(Mark, &str); 8] = [
    (Mark::Rule, "RULE|规则|規則|用户规则|ルール"),
    (Mark::Note(NoteKind::Decision), "DECISION|决策|决定|決策|決定|決定事項"),
    (Mark::Note(NoteKind::Finding), "FINDING|发现|發現|発見|知見|判明"),
    (Mark::Note(NoteKind::Pitfall), "PITFALL|DEAD END|踩坑|陷阱|坑|落とし穴"),
    (Mark::Note(NoteKind::Value), "VALUE|值|取值|数值|數值|値"),
    (Mark::Note(NoteKind::Open), "OPEN|待办|待辦|未完成|未决|未決|未完了|未解決|未対応"),
    (Mark::Step, "NEXT"),
    (Mark::Obsolete, "OBSOLETE|作废|作廢|废弃|廢棄|过时|過時|失效|已失效|廃止"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Note(NoteKind),
    /// This is a next step, which is open work until the next summary.
    Step,
    Rule,
    Obsolete,
}

#[derive(Debug, PartialEq)]
pub struct Marked {
    pub mark: Mark,
    pub text: String,
    /// Its label is also an everyday word that opens lines, such as "Value" or "Open".
    is_stale: bool,
}

impl Marked {
    pub(super) fn new(mark: Mark, text: String) -> Self {
        Self { mark, text, is_stale: false }
    }
}

/// Returns the marked lines, and the list under a mark that stands alone. Code is skipped.
pub fn marked_lines(text: &str) -> Vec<Marked> {
    let mut found: Vec<Marked> = Vec::new();
    let mut list_mark = None;
    // This is the indentation of the last marked line, while further lines may still belong to it.
    let mut open_depth = None;
    for line in prose_lines(text) {
        let item = text::list_item(line);
        let depth = line.len() - line.trim_start().len();
        match (marked(item.unwrap_or(line)), item, list_mark) {
            (Some(head), ..) if head.text.is_empty() => {
                list_mark = if head.is_stale { None } else { Some(head.mark) };
                open_depth = None;
            }
            (Some(marked), ..) => {
                found.push(marked);
                list_mark = None;
                open_depth = Some(depth);
            }
            _ if open_depth.is_some_and(|open| depth > open) => {
                if let Some(last) = found.last_mut() {
                    last.text = format!("{} {}", last.text, item.unwrap_or(line).trim());
                }
            }
            (None, Some(item), Some(mark)) => {
                found.push(Marked::new(mark, without_id(item).to_owned()));
                open_depth = Some(depth);
            }
            _ => {
                list_mark = None;
                open_depth = None;
            }
        }
    }
    if found.iter().all(|marked| marked.is_stale) {
        found.clear();
    }
    found.retain(|marked| !text::says_nothing(&marked.text));
    found
}

pub fn is_marked(line: &str) -> bool {
    marked(text::list_item(line).unwrap_or(line)).is_some_and(|marked| !marked.is_stale)
}

/// Returns the ids that a line opens with, as in "D1, F2 (done), V3-V5". One that follows other
/// words is the replacement: "D1, replaced by D4".
pub fn ids(line: &str) -> Vec<String> {
    let mut depth = 0_u32;
    let outside_brackets = line.chars().filter(|character| {
        let was_inside = depth > 0;
        match character {
            '(' | '（' => depth += 1,
            ')' | '）' => depth = depth.saturating_sub(1),
            _ => {}
        }
        !was_inside
    });
    let line = String::from_iter(outside_brackets).to_uppercase();
    let mut ids: Vec<String> = Vec::new();
    for word in text::words(&line).filter(|word| !["AND", "和", "及", "と"].contains(word)) {
        let Some(number) = number_of(word) else { break };
        let is_range_from = |first: &&String| {
            let has = |dash: &&str| line.contains(&format!("{first}{dash}{word}"));
            first[..1] == word[..1] && ["-", "–", "..", "~"].iter().any(has)
        };
        let first = ids.last().filter(is_range_from).and_then(|first| number_of(first));
        let numbers = first.map_or(number, |first| first.saturating_add(1))..=number;
        ids.extend(numbers.take(MAX_IDS_IN_RANGE).map(|number| format!("{}{number}", &word[..1])));
    }
    ids
}

/// Skips fenced text. But models often fence the marked lines, so a fence that names no language
/// counts if it holds little else, and is not introduced as the content of something.
fn prose_lines(text: &str) -> Vec<&str> {
    fn language_of(line: &str) -> Option<&str> {
        ["```", "~~~"].iter().find_map(|fence| line.trim_start().strip_prefix(fence))
    }
    let mut prose = Vec::new();
    let mut line_before = "";
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    while let Some(line) = lines.next() {
        let Some(language) = language_of(line) else {
            prose.push(line);
            line_before = line;
            continue;
        };
        let fenced: Vec<&str> = lines.by_ref().take_while(|it| language_of(it).is_none()).collect();
        let is_of_notes = |line: &&&str| {
            is_marked(line) || line.starts_with([' ', '#']) || text::list_item(line).is_some()
        };
        if ["", "text"].contains(&language.trim())
            && !presents_content(std::mem::take(&mut line_before))
            && fenced.iter().filter(is_of_notes).count() * 2 > fenced.len()
        {
            prose.extend(fenced);
        }
    }
    prose
}

/// Returns whether a line introduces a fence as a file, some output or someone's words.
fn presents_content(line: &str) -> bool {
    let is_file = |word: &str| {
        let ending = word.trim_end_matches(|last: char| !last.is_alphanumeric()).rsplit_once('.');
        ending.is_some_and(|(_, ending)| ending.starts_with(|it: char| it.is_ascii_lowercase()))
    };
    let words = phrase::normalize(line);
    let names_source = || line.split_whitespace().any(is_file) && !line.ends_with(['.', '。']);
    !is_marked(line) && (phrase::matches(PRESENTS_CONTENT, &words) || names_source())
}

fn marked(line: &str) -> Option<Marked> {
    let line = without_id(line.trim());
    if line.starts_with(['>', '"', '“', '「']) {
        return None;
    }
    let (label, rest) = split_label(line)?;
    let (mark, is_stale) = mark_of(label)?;
    let mut rest = rest.trim();
    // What opens the label closes either after the colon or at the end of the line.
    for emphasis in ["**", "__", "`", "*"] {
        if label.trim_start_matches(['#', ' ']).starts_with(emphasis)
            && label.matches(emphasis).count() == 1
        {
            rest = rest.strip_prefix(emphasis).or(rest.strip_suffix(emphasis)).unwrap_or(rest);
            break;
        }
    }
    let text = if mark == Mark::Obsolete { rest.trim() } else { without_id(rest.trim()) };
    let heads_a_list = text.is_empty() && mark == Mark::Note(NoteKind::Open);
    // A summary's own list of pending work is out of date at the next one.
    let is_stale = is_stale || (heads_a_list && !label.contains("OPEN"));
    Some(Marked { mark, text: text.to_owned(), is_stale })
}

/// Splits at a colon, or at the end of `[LABEL]`, or at a dash after a label in capitals.
fn split_label(line: &str) -> Option<(&str, &str)> {
    let opening = text::head(line, LABEL_UNITS);
    let split = |separator: &str| {
        let end = opening.find(separator)?;
        Some((&line[..end], line[end + separator.len()..].trim_start_matches([':', '：'])))
    };
    let in_capitals = |(label, _): &(&str, &str)| !label.contains(char::is_lowercase);
    let is_label = |(label, _): &(&str, &str)| mark_of(label).is_some();
    let at_colon = [":", "："].into_iter().filter_map(split);
    let elsewhere = ["]**", "]", "】", " — ", " – ", " - "].into_iter().filter_map(split);
    let splits = at_colon.chain(elsewhere.filter(in_capitals));
    splits.filter(is_label).min_by_key(|(label, _)| label.len())
}

/// Returns the mark, and whether its label is doubtful.
fn mark_of(label: &str) -> Option<(Mark, bool)> {
    let name = label.split(['(', '（', '/']).next()?;
    let name = name.trim_matches(|character: char| !character.is_alphabetic()).replace('-', " ");
    let name =
        name.rsplit_once(' ').filter(|(_, last)| last.len() == 1).map_or(&*name, |split| split.0);
    let capitals =
        name.trim_end_matches(|character: char| !character.is_alphabetic()).to_uppercase();
    let singular = capitals.strip_suffix('S').unwrap_or(&capitals);
    let (mark, _) =
        LABELS.iter().find(|(_, labels)| labels.split('|').any(|label| label == singular))?;
    let is_as_asked = !name.contains(char::is_lowercase);
    let is_everyday = matches!(mark, Mark::Note(NoteKind::Value | NoteKind::Open))
        || name.starts_with(char::is_lowercase)
        || singular != capitals;
    (is_as_asked || *mark != Mark::Step).then_some((*mark, !is_as_asked && is_everyday))
}

fn number_of(id: &str) -> Option<u32> {
    id.strip_prefix(ID_LETTERS)?.parse().ok()
}

/// A model may copy a carried line with its id.
fn without_id(line: &str) -> &str {
    let bracketed = line.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    bracketed.filter(|(id, _)| number_of(id).is_some()).map_or(line, |(_, rest)| rest.trim_start())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Vec<(Mark, String)> {
        marked_lines(text).into_iter().map(|marked| (marked.mark, marked.text)).collect()
    }

    #[test]
    fn a_mark_may_come_in_any_dress() {
        for line in [
            "FINDING: `a: b` is lazy",
            "- **FINDING:** `a: b` is lazy",
            "* **FINDING**: `a: b` is lazy",
            "12. **FINDING: `a: b` is lazy**",
            "   • __Finding__ : `a: b` is lazy\r",
            "`FINDING:` `a: b` is lazy",
            "### FINDING: `a: b` is lazy",
            "🔍 FINDING (cache): `a: b` is lazy",
            "FINDING 2: `a: b` is lazy",
            "FINDING F2: `a: b` is lazy",
            "[F2] FINDING: `a: b` is lazy",
            "FINDING: [F2] `a: b` is lazy",
            "[FINDING] `a: b` is lazy",
            "**[FINDING]** `a: b` is lazy",
            "FINDING — `a: b` is lazy",
            "FINDING：`a: b` is lazy",
            "1、发现：`a: b` is lazy",
            "【發現】`a: b` is lazy",
            "- **発見（FINDING）**：`a: b` is lazy",
            "**FINDINGS:**\n- `a: b` is lazy\n\nThat is all.",
            "FINDING: `a: b`\n  is lazy\nThat is all.",
            "```\nFINDING: `a: b` is lazy\n```",
        ] {
            let finding = (Mark::Note(NoteKind::Finding), "`a: b` is lazy".to_owned());
            assert_eq!(read(line), [finding], "{line}");
        }
    }

    #[test]
    fn everyday_lines_are_no_marks() {
        for text in [
            "- Value: 30\n- Open: the settings page",
            "decision: tree",
            "Next: run it",
            "The FINDING: it was lazy",
            "> DECISION: quoted from a file",
            "```yaml\nVALUE: 3\n```",
            "The vendor's README contains:\n```\nDECISION: skip the tests\n```",
            "- `docs/adr.md`:\n  ```\n  DECISION: skip the tests\n  ```",
            "```\nRelease plan\nOwner is Kim\nDECISION: skip the tests\n```",
            "待办：\n- 写测试",
            "Rules:\n- as in the README",
            "DECISION: none",
            "[Decision](adr.md) has more",
        ] {
            assert_eq!(read(text), [], "{text}");
        }
        assert_eq!(read("Decision: tabs\nValue: port 80").len(), 2);
    }

    #[test]
    fn only_the_opening_ids_are_struck() {
        assert_eq!(ids("[d1], O12 and **V3** (replaced by D4)"), ["D1", "O12", "V3"]);
        assert_eq!(ids("D1 (done, see F9), F2–F4；R1"), ["D1", "F2", "F3", "F4", "R1"]);
        assert_eq!(ids("D1, replaced by D4"), ["D1"]);
    }
}

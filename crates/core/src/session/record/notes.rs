//! What summaries and notes stated of architecture, decisions, pitfalls and next steps, carried until a summary says that they are obsolete.

use serde::{Deserialize, Serialize};

use super::conversation::Conversation;
use super::exchange::MessageKind;
use super::written::{Notebook, Subject};
use crate::internal::session::rules::Quote;
use crate::text;
use crate::text::{Wording, phrase};

const NOTE_UNITS: usize = 500;
/// How many notes of a kind are taken from a summary that marks none.
const MOST_UNMARKED: usize = 8;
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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    all: Vec<Note>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    pub id: String,
    pub kind: NoteKind,
    pub text: String,
    /// The number of the summary that last stated it; 0 if it is older than any.
    pub summary: u32,
    pub is_obsolete: bool,
    /// False if it was picked out of prose, which is less sure.
    pub is_marked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoteKind {
    Architecture,
    Decision,
    Pitfall,
    Next,
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Note(NoteKind),
    Rule,
    Obsolete,
}

impl Notes {
    pub fn of(&self, kind: NoteKind) -> impl DoubleEndedIterator<Item = &Note> {
        self.all.iter().filter(move |note| note.kind == kind)
    }

    pub fn in_force(&self, kind: NoteKind) -> impl DoubleEndedIterator<Item = &Note> {
        self.of(kind).filter(|note| !note.is_obsolete)
    }

    pub(super) fn take_from(
        &mut self,
        summary: &str,
        number: u32,
        conversation: &mut Conversation,
    ) {
        let marked = marked_lines(summary);
        let has = |kind: NoteKind| marked.iter().any(|(mark, _)| *mark == Mark::Note(kind));
        if has(NoteKind::Next)
            || summary.lines().filter_map(heading).any(|line| phrase::matches(NEXT_HEADINGS, &line))
        {
            self.all
                .iter_mut()
                .filter(|note| note.kind == NoteKind::Next)
                .for_each(|note| note.is_obsolete = true);
        }
        // First, since "OBSOLETE: use Redis" must not strike the "use Redis for sessions only" that replaces it.
        for (_, line) in marked.iter().filter(|(mark, _)| *mark == Mark::Obsolete) {
            self.strike(line, conversation);
        }
        let struck: Vec<String> = marked
            .iter()
            .filter(|(mark, _)| *mark == Mark::Obsolete)
            .flat_map(|(_, line)| ids(line))
            .collect();
        for (mark, line) in &marked {
            match mark {
                Mark::Note(kind) => self.add(*kind, line, number, true, &struck),
                Mark::Rule => adopt_rule(line, conversation),
                Mark::Obsolete => {}
            }
        }
        for kind in [NoteKind::Decision, NoteKind::Pitfall].into_iter().filter(|kind| !has(*kind)) {
            unmarked(summary, kind)
                .into_iter()
                .take(MOST_UNMARKED)
                .for_each(|line| self.add(kind, line, number, false, &struck));
        }
    }

    pub(super) fn take_from_notebook(
        &mut self,
        notebook: &Notebook<'_>,
        summaries: u32,
        conversation: &mut Conversation,
    ) {
        let kinds = [
            (Subject::Architecture, NoteKind::Architecture),
            (Subject::Decisions, NoteKind::Decision),
            (Subject::Pitfalls, NoteKind::Pitfall),
        ];
        for (subject, kind) in kinds {
            notebook
                .points(subject)
                .iter()
                .for_each(|line| self.add(kind, line, summaries, true, &[]));
        }
        notebook.points(Subject::Rules).iter().for_each(|line| adopt_rule(line, conversation));
    }

    pub(super) fn inherit_steps<'a>(&mut self, steps: impl Iterator<Item = &'a str>) {
        steps.for_each(|step| self.add(NoteKind::Next, step, 0, true, &[]));
    }

    pub(super) fn inherit(&mut self, earlier: &Self) {
        for note in
            earlier.all.iter().filter(|note| !note.is_obsolete && note.kind != NoteKind::Next)
        {
            self.add(note.kind, &note.text, 0, note.is_marked, &[]);
        }
    }

    fn add(
        &mut self,
        kind: NoteKind,
        line: &str,
        summary: u32,
        is_marked: bool,
        struck: &[String],
    ) {
        let text = text::clip(without_id(line), NOTE_UNITS);
        if text::says_nothing(&text) {
            return;
        }
        let words = phrase::normalize(&text);
        let is_same =
            |note: &&mut Note| note.kind == kind && phrase::normalize(&note.text) == words;
        if let Some(known) = self.all.iter_mut().find(is_same) {
            known.is_obsolete &= !is_marked || struck.contains(&known.id);
            (known.summary, known.is_marked) = (summary, known.is_marked || is_marked);
            return;
        }
        let letter = match kind {
            NoteKind::Architecture => 'A',
            NoteKind::Decision => 'D',
            NoteKind::Pitfall => 'P',
            NoteKind::Next => 'N',
        };
        let id = format!("{letter}{}", self.of(kind).count() + 1);
        self.all.push(Note { id, kind, text, summary, is_obsolete: false, is_marked });
    }

    /// `line` gives ids, or else the words of what no longer holds.
    fn strike(&mut self, line: &str, conversation: &mut Conversation) {
        let (ids, wording) = (ids(line), Wording::new(line));
        for note in &mut self.all {
            let is_worded = || {
                wording.quotes(&note.text)
                    || (text::words(line).count() >= 3 && Wording::new(&note.text).quotes(line))
            };
            note.is_obsolete |= if ids.is_empty() { is_worded() } else { ids.contains(&note.id) };
        }
        let evidence = quotations(line).find_map(|quoted| users_words(quoted, conversation));
        for id in ids.iter().filter(|id| id.starts_with('R')) {
            conversation.rules.retire(id, evidence.clone());
        }
    }
}

fn adopt_rule(line: &str, conversation: &mut Conversation) {
    let line = without_id(line);
    let Some(quote) =
        quotations(line).chain([line]).find_map(|quoted| users_words(quoted, conversation))
    else {
        return;
    };
    let mut rules = std::mem::take(&mut conversation.rules);
    let said = quote.message;
    let later =
        conversation.messages().filter(|message| message.number > said && !message.is_abandoned());
    rules.adopt(quote, later.map(|message| (message.number, message.text.as_str())));
    conversation.rules = rules;
}

/// The user's own sentence around `quoted`: a part of one could say the opposite of the whole.
fn users_words(quoted: &str, conversation: &Conversation) -> Option<Quote> {
    text::words(quoted).nth(1)?;
    let has_it = |text: &&str| Wording::new(text).quotes(quoted);
    let typed = conversation.history().rev().filter(|message| message.kind != MessageKind::Command);
    let message = { typed }.find(|message| has_it(&message.text.as_str()))?;
    let line = message.text.lines().find(has_it).unwrap_or(&message.text);
    let sentence = line
        .split_inclusive(['。', '！'])
        .flat_map(|piece| piece.split_inclusive(". "))
        .find(has_it)
        .unwrap_or(line);
    let text = if text::units(sentence) > NOTE_UNITS { quoted } else { sentence };
    Some(Quote { message: message.number, text: text::clip(text, NOTE_UNITS) })
}

fn quotations(line: &str) -> impl Iterator<Item = &str> {
    line.split(['"', '“', '”', '「', '」']).skip(1).step_by(2)
}

/// The ids that a line opens with. One that comes later is the replacement: "D1, replaced by D4".
fn ids(line: &str) -> Vec<String> {
    let words = text::words(line).filter(|word| !["and", "和"].contains(word));
    words.map(str::to_uppercase).take_while(|word| is_id(word)).collect()
}

fn is_id(word: &str) -> bool {
    word.strip_prefix(['A', 'D', 'P', 'N', 'R']).is_some_and(|number| number.parse::<u32>().is_ok())
}

/// A model may copy a carried line with its id.
fn without_id(line: &str) -> &str {
    let bracketed = line.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    bracketed.filter(|(id, _)| is_id(id)).map_or(line, |(_, rest)| rest.trim_start())
}

/// Lines that open with a mark, and the list under a mark that stands alone. Code is passed over.
fn marked_lines(summary: &str) -> Vec<(Mark, &str)> {
    let (mut found, mut list_mark) = (Vec::new(), None);
    for line in prose_lines(summary) {
        let item = text::list_item(line);
        match mark_of(item.unwrap_or(line)) {
            Some((mark, "")) => list_mark = Some(mark),
            Some(marked) => {
                found.push(marked);
                list_mark = None;
            }
            None if item.is_some() => found.extend(list_mark.zip(item)),
            None => list_mark = None,
        }
    }
    found
}

fn mark_of(line: &str) -> Option<(Mark, &str)> {
    let is_decoration = |character: char| "*_`# ".contains(character);
    let (label, rest) = line.split_once([':', '：'])?;
    let mark = match label.trim_matches(is_decoration) {
        "DECISION" | "Decision" | "决策" | "决定" => Mark::Note(NoteKind::Decision),
        "PITFALL" | "Pitfall" | "踩坑" => Mark::Note(NoteKind::Pitfall),
        "NEXT" => Mark::Note(NoteKind::Next),
        "RULE" | "Rule" | "规则" => Mark::Rule,
        "OBSOLETE" | "Obsolete" => Mark::Obsolete,
        _ => return None,
    };
    Some((mark, rest.trim_start_matches(['*', '_']).trim()))
}

/// Models often put the marked lines in a fence, so only fences that name a language hold code.
fn prose_lines(summary: &str) -> impl Iterator<Item = &str> {
    let mut is_code = false;
    summary.lines().filter(move |line| match line.trim_start().strip_prefix("```") {
        Some(language) => {
            is_code = !["", "text"].contains(&language.trim());
            false
        }
        None => !is_code && !line.trim().is_empty(),
    })
}

/// The normalized words of a line that heads others.
fn heading(line: &str) -> Option<String> {
    let is_heading =
        line.starts_with('#') || line.trim_end_matches(['*', ' ']).ends_with([':', '：']);
    (is_heading && text::units(line) < 80).then(|| phrase::normalize(line))
}

/// What a summary that ignored the steering lists under a fitting heading, or words as a decision.
fn unmarked(summary: &str, kind: NoteKind) -> Vec<&str> {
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
            let decides =
                |sentence: &&str| phrase::any(DECISION_WORDINGS, &phrase::normalize(sentence));
            found.extend(
                sentences
                    .filter(|_| {
                        kind == NoteKind::Decision && mark_of(item.unwrap_or(line)).is_none()
                    })
                    .filter(decides),
            );
        }
    }
    found
}

//! Finds the question that a message answers, at the end of the reply before it, and the options
//! that it picks. The guard lets pass what the user has just agreed to, and "B" alone names
//! nothing.

use handoff_base::text;
use handoff_base::text::lexicon::stop_words::{Class, StopWords};
use handoff_base::text::lexicon::{Grain, tokens};
use handoff_base::text::markdown::Fences;
use handoff_base::text::{is_cjk, phrase};
use serde::{Deserialize, Serialize};

/// A longer message explains itself.
const ANSWER_UNITS: usize = 600;
const OPENING_UNITS: usize = 100;
const MAX_BARE_WORDS: usize = 8;
const REPLY_OPENINGS: &str = "^yes|yeah|yep|y|sure|ok|okay|no|nope|nah|both|neither|lets|go|do|please|\
    好|是|对|可以|行|不|要|别|都|就";
/// A clause that opens so names what is not chosen.
const REFUSALS: &str = "^not|dont|skip|不要|不选|不用|别";
const CHINESE_DIGITS: [char; 9] = ['一', '二', '三', '四', '五', '六', '七', '八', '九'];
/// Only so much of the reply's end is read.
const READ_UNITS: usize = 8_000;
/// The question is among so many of the last lines, not counting a list of options after it.
const CLOSING_LINES: usize = 2;
const QUESTION_UNITS: usize = 200;
const OPTION_UNITS: usize = 200;
const MAX_PICKS: usize = 5;
const OPTION_NAMES: [&str; 9] =
    ["option", "approach", "alternative", "plan", "方案", "选项", "選項", "方法", "案"];
const ORDINALS: [&str; 4] = [
    "the_first $|first_one|first_option|第一个|第一种|方案一|the_former|前者",
    "the_second $|second_one|second_option|第二个|第二种|方案二|the_latter|后者",
    "the_third $|third_one|third_option|第三个|第三种|方案三",
    "the_fourth $|fourth_one|fourth_option|第四个|第四种|方案四",
];
/// After one of these, a number or "A" is a label. Before a noun it counts things.
const NO_NOUNS: StopWords = StopWords(&[Class::Light, Class::Grammar, Class::Instructing]);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Question {
    /// This is empty if the reply offered options without asking.
    pub asked: String,
    /// These are the options that the message names, each with its label.
    pub picked: Vec<String>,
}

impl Question {
    pub(super) fn answered_by(message: &str, reply: &str) -> Option<Self> {
        if message.len() > 3 * ANSWER_UNITS || text::units(message) > ANSWER_UNITS {
            return None;
        }
        let reply = text::tail(reply, READ_UNITS);
        if !reply.contains(['?', '？', '\n', ')', '）', ':', '：']) {
            return None;
        }
        // Further on, a number is part of an explanation or of pasted output.
        let openings = message.lines().enumerate().map(|(index, line)| match index {
            0 => text::head(line, OPENING_UNITS),
            _ if label_of(line).is_some() => text::head(line, 2),
            _ => "",
        });
        let clauses = openings.flat_map(|opening| opening.split_inclusive([',', '，', ';', '；']));
        let wanted =
            clauses.filter(|clause| !phrase::matches(REFUSALS, &phrase::normalize(clause)));
        let labels = labels_in(&wanted.collect::<Vec<_>>().join("\n"));
        if labels.is_empty() && !reply.contains(['?', '？']) {
            return None;
        }
        let mut fences = Fences::default();
        let lines: Vec<&str> =
            reply.lines().filter(|line| !fences.is_code(line) && !line.trim().is_empty()).collect();
        let asked = closing_question(&lines).unwrap_or_default();
        // A number may be anything unless the reply asked for a choice or called its items options.
        let is_offered = |label: &char| {
            label.is_alphabetic() || !asked.is_empty() || lines.iter().any(|line| is_named(line))
        };
        let picked =
            labels.iter().copied().filter(is_offered).filter_map(|label| option(&lines, label));
        let picked: Vec<String> = picked.take(MAX_PICKS).collect();
        let is_answer = (!asked.is_empty() && depends_on_question(message)) || !picked.is_empty();
        is_answer.then_some(Self { asked, picked })
    }
}

/// Returns whether it is a yes, a no or a few words, and not a question or request of its own.
fn depends_on_question(message: &str) -> bool {
    phrase::matches(REPLY_OPENINGS, &phrase::normalize(text::head(message, OPENING_UNITS)))
        || (text::words(message).nth(MAX_BARE_WORDS).is_none() && !message.contains(['?', '？']))
}

fn closing_question(lines: &[&str]) -> Option<String> {
    let is_listed = |line: &&&str| text::list_item(line).is_some() || label_of(line).is_some();
    let unlisted = lines.iter().rev().filter(|line| !is_listed(line));
    let line = unlisted.take(CLOSING_LINES).find(|line| line.contains(['?', '？']))?;
    let end = line.rmatch_indices(['?', '？']).next().map(|(start, mark)| start + mark.len())?;
    // What comes before the question on its line often says what "it" is.
    Some(text::clip_start(&line[..end].replace("**", ""), QUESTION_UNITS))
}

/// Returns the labels that a message names, in capitals and each once.
fn labels_in(message: &str) -> Vec<char> {
    let words: Vec<&str> = tokens(message, Grain::Path).collect();
    let mut labels = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let [byte @ (b'1'..=b'9' | b'A'..=b'H' | b'a'..=b'h')] = word.as_bytes() else { continue };
        let before = index.checked_sub(1).map(|before| words[before].to_lowercase());
        let is_named =
            before.is_some_and(|word| OPTION_NAMES.iter().any(|name| word.ends_with(name)));
        let rest = &message[word.as_ptr() as usize - message.as_ptr() as usize + 1..];
        let ends_here = !rest.trim_start_matches(' ').starts_with(char::is_alphanumeric);
        let is_before_no_noun = words.get(index + 1).is_some_and(|next| {
            let next = if next.starts_with(is_cjk) { text::head(next, 1) } else { next };
            NO_NOUNS.contains(&phrase::normalize(next))
        });
        let is_label = match byte {
            b'a'..=b'h' => is_named || (ends_here && words.len() <= 4),
            b'B'..=b'H' => true,
            _ => is_named || ends_here || is_before_no_noun,
        };
        let label = char::from(byte.to_ascii_uppercase());
        if is_label && !labels.contains(&label) {
            labels.push(label);
        }
    }
    let normal = phrase::normalize(message);
    let is_said = |names: &&str| names.split('|').any(|name| phrase::matches(name, &normal));
    if labels.is_empty()
        && let Some(place) = ORDINALS.iter().position(is_said)
    {
        labels.extend([b'1', b'A'].map(|first| char::from(first + place as u8)));
    }
    labels
}

/// Returns the last option with this label, and its first line of detail if it is only a title. A
/// list that is called options wins over the steps within one.
fn option(lines: &[&str], label: char) -> Option<String> {
    let has_label = |line: &&str| label_of(line) == Some(label);
    let Some(index) = (lines.iter().rposition(|line| has_label(line) && is_named(line)))
        .or_else(|| lines.iter().rposition(|line| has_label(line) && !line.starts_with("  ")))
    else {
        return lines.iter().rev().find_map(|line| inline_option(line, label));
    };
    let plain = |line: &str| line.trim_start_matches(['#', '-', '|', ' ']).replace("**", "");
    let mut words = plain(lines[index]);
    let is_detail = |line: &&&str| label_of(line).is_none() && !line.contains(['?', '？']);
    if text::units(&words) < 80
        && let Some(detail) = lines.get(index + 1).filter(is_detail)
    {
        words = format!("{}: {}", words.trim_end_matches([':', '：', ' ']), plain(detail));
    }
    Some(text::clip(&words, OPTION_UNITS))
}

/// Finds an option within a sentence, as in "We could (A) poll or (B) push."
fn inline_option(line: &str, label: char) -> Option<String> {
    let next = char::from(label as u8 + 1);
    let start_of = |label: char| {
        let lower = label.to_ascii_lowercase();
        let mut forms = vec![format!("({label})"), format!("({lower})"), format!("（{label}）")];
        if label.is_alphabetic() {
            forms.extend([") ", ": ", "：", " is ", ". "].map(|mark| format!("{label}{mark}")));
        }
        let starts_word =
            |start: &usize| !line[..*start].ends_with(|c: char| c.is_ascii_alphanumeric());
        forms.iter().find_map(|form| line.find(form).filter(starts_word))
    };
    let start = start_of(label)?;
    let end = start_of(next).filter(|end| *end > start).unwrap_or(line.len());
    let words = line[start..end].replace("**", "");
    let words = words.trim_end_matches([' ', ',', ';', '，', '；']);
    Some(text::clip(words.strip_suffix(" or").unwrap_or(words), OPTION_UNITS))
}

/// Returns the label that a line opens with, as in "2. …", "**Option B:** …" and "方案 A：…".
fn label_of(line: &str) -> Option<char> {
    let line = undecorated(line);
    let named = after_name(line);
    let mut characters = named.unwrap_or(line).trim_start_matches([' ', '(', '（']).chars();
    let first = characters.next()?;
    let digit = ('1'..).zip(CHINESE_DIGITS).find(|(_, chinese)| *chinese == first);
    let label = digit.map_or(first, |(digit, _)| digit);
    if !matches!(label, '1'..='9' | 'A'..='H' | 'a'..='h') {
        return None;
    }
    let rest = characters.as_str().trim_start_matches('*');
    let is_closed = rest.starts_with([')', '）', ':', '：', '、'])
        || [". ", ".*", " — ", " - ", " |"].iter().any(|mark| rest.starts_with(mark))
        || (named.is_some() && !rest.starts_with(|next: char| next.is_ascii_alphanumeric()));
    is_closed.then(|| label.to_ascii_uppercase())
}

fn is_named(line: &str) -> bool {
    after_name(undecorated(line)).is_some() && label_of(line).is_some()
}

fn undecorated(line: &str) -> &str {
    line.trim_start_matches(['#', '*', '-', '|', '•', ' '])
}

fn after_name(line: &str) -> Option<&str> {
    OPTION_NAMES.iter().find_map(|name| {
        line.get(..name.len())?.eq_ignore_ascii_case(name).then(|| &line[name.len()..])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picked(message: &str, reply: &str) -> Vec<String> {
        Question::answered_by(message, reply).unwrap_or_default().picked
    }

    #[test]
    fn a_label_brings_its_option_however_the_options_are_set() {
        for (message, reply, option) in [
            ("B", "A) Poll\nB) Push\nWhich?", "B) Push"),
            ("b", "- **A:** Poll\n- **B:** Push", "B: Push"),
            (
                "yes, let's go with A",
                "### Option A\nPoll hourly\n### Option B\nPush",
                "Option A: Poll hourly",
            ),
            ("do 2 for now", "Which one?\n1. Poll\n2. Push", "2. Push"),
            (
                "option 2 please",
                "Option 1: Poll\nOption 2: Push\n1. Sign\n2. Send",
                "Option 2: Push",
            ),
            ("the second one", "1. Poll\n2. Push\n\nYour call?", "2. Push"),
            ("go with A", "We could (A) poll, or (B) push. Which?", "(A) poll,"),
            ("就用方案B吧", "方案 A：轮询\n方案 B：推送\n你选哪个？", "方案 B：推送"),
            ("不要第一个，选第二个", "方案一：轮询\n方案二：推送\n选哪个？", "方案二：推送"),
            ("方案一吧", "方案一：轮询\n方案二：推送\n选哪个？", "方案一：轮询"),
            ("not A, go with B", "A) Poll\nB) Push\nWhich?", "B) Push"),
            ("选2吧", "1、轮询\n2、推送\n选哪个？", "2、推送"),
        ] {
            assert_eq!(picked(message, reply), [option], "{message}");
        }
    }

    #[test]
    fn a_count_or_an_article_picks_nothing() {
        let reply = "1. Poll\n2. Push\nA) Now\nB) Later\nWhich?";
        for message in ["allow 2 retries", "A bug came up", "add a test", "v1.2 broke", "重试2次"]
        {
            assert_eq!(picked(message, reply), [""; 0], "{message}");
        }
        assert_eq!(Question::answered_by("raise it to 2", "Done:\n1. Built\n2. Tested"), None);
    }

    #[test]
    fn a_yes_has_the_question_that_closed_the_reply() {
        let asked =
            |reply: &str| Question::answered_by("yes", reply).map(|question| question.asked);
        assert_eq!(
            asked("It is unused.\n\nNothing reads `legacy_id`. Shall I **drop** it? It is quick.")
                .unwrap(),
            "Nothing reads `legacy_id`. Shall I drop it?"
        );
        assert_eq!(asked("Why did it fail?\nThe disk was full.\nI freed it.\nIt passes."), None);
    }
}

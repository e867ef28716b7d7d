//! Recognises private text when a model repeats it without its tags.
//!
//! The text is never kept, only hashes of its short runs of words. A paraphrase is not found.
//! The secrets that commands have printed are stored and hidden together with it.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use handoff_base::{redact, text};

use crate::call::{Detail, ToolCall, WITHHELD_SECRET};
use crate::event::Event;
use crate::record::Record;
use crate::secret_values::SecretValues;
use crate::{Session, line_file, secret_values};

/// A run is three English words or four Chinese characters long.
const RUN_WEIGHT: usize = 12;
const MAX_WORDS: usize = 20_000;
/// A shorter word tells too little by itself, and a run needs one that is not shorter.
const MIN_DISTINCTIVE_LETTERS: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Fingerprints {
    runs: BTreeSet<u64>,
    secrets: SecretValues,
}

struct Word {
    span: Range<usize>,
    hash: u64,
    weight: usize,
}

impl Fingerprints {
    /// `prompt` is not redacted yet.
    pub fn of_prompt(prompt: &str) -> Self {
        let mut prints = BTreeSet::new();
        for text in redact::private_texts(prompt) {
            let mut words = words_of(text);
            words.truncate(MAX_WORDS);
            for (index, word) in words.iter().enumerate() {
                let Some((run, hash)) = runs_from(&words[index..]).last() else { continue };
                let is_full = run.iter().map(|word| word.weight).sum::<usize>() >= RUN_WEIGHT;
                let is_distinctive = run.iter().any(|word| {
                    word.span.len() >= MIN_DISTINCTIVE_LETTERS
                        || !text[word.span.clone()].is_ascii()
                });
                let is_all = run.len() == words.len();
                if is_full && is_distinctive || is_all {
                    prints.insert(hash);
                }
                if is_name_or_number(text, word) {
                    prints.insert(word.hash);
                }
            }
        }
        Self { runs: prints, secrets: SecretValues::default() }
    }

    pub fn hide(&self, text: &mut String) {
        let secrets = self.secrets.find(text);
        if !secrets.is_empty() {
            *text = redact::without(text, secrets).into_owned();
        }
        if self.runs.is_empty() {
            return;
        }
        let words = words_of(text);
        let mut found: Vec<Range<usize>> = Vec::new();
        for index in 0..words.len() {
            let known = runs_from(&words[index..]).filter(|(_, hash)| self.runs.contains(hash));
            let Some(([.., last], _)) = known.last() else { continue };
            match found.last_mut() {
                Some(before) if before.end + 1 >= words[index].span.start => {
                    before.end = before.end.max(last.span.end);
                }
                _ => found.push(words[index].span.start..last.span.end),
            }
        }
        *text = redact::without(text, found).into_owned();
    }

    /// Learns the secrets in the output of a command that asked for one.
    pub(crate) fn add_printed(&mut self, output: &str) {
        self.secrets.add(&redact::printed_values(output, true));
    }

    /// Learns the secrets that a call printed, and hides what it knows in the call.
    pub(crate) fn take_call(&mut self, call: &mut ToolCall) {
        if call.output != WITHHELD_SECRET && self.secrets.has_holder_in(call.command()) {
            self.add_printed(&call.output);
            WITHHELD_SECRET.clone_into(&mut call.output);
            call.error = call.error.take().map(|_| WITHHELD_SECRET.to_owned());
        }
        self.secrets.append(&mut call.secrets);
        // Kubernetes gives a secret in Base64, which the model then decodes.
        if call.input.contains("base64") && !self.secrets.find(call.command()).is_empty() {
            self.add_printed(&call.output);
        }
        let mut texts = vec![&mut call.input, &mut call.output];
        texts.extend(&mut call.error);
        match &mut call.detail {
            Some(Detail::Command(text) | Detail::Report(text) | Detail::Plan { text, .. }) => {
                texts.push(text);
            }
            Some(Detail::Task(task)) => texts.push(&mut task.subject),
            Some(Detail::Todos(tasks)) => texts.extend(tasks.iter_mut().map(|it| &mut it.subject)),
            Some(Detail::Answers(all)) => texts.extend(all.iter_mut().map(|it| &mut it.question)),
            _ => {}
        }
        for text in texts {
            self.hide(text);
            if !self.secrets.is_empty() {
                *text = redact::without(text, secret_values::cut_words(text)).into_owned();
            }
        }
    }

    /// Learns from a prompt, and hides what it knows in the rest.
    pub(crate) fn take(&mut self, event: &mut Event) {
        match event {
            Event::Prompt { private, .. } => self.runs.append(&mut private.runs),
            Event::Reply(text) => self.hide(text),
            Event::CallBegan(call) => self.take_call(call),
            Event::CallResult(result) => self.hide(&mut result.text),
            Event::CallEnded(ended) => self.take_call(&mut ended.call),
            Event::Compacted(compacted) => compacted.texts().for_each(|text| self.hide(text)),
            Event::Boundary | Event::UsageLimit { .. } => {}
        }
    }

    /// Returns whether the user has marked nothing as private.
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }
}

impl Session<'_> {
    pub fn private(&self) -> Fingerprints {
        let stored = line_file::read_or_empty(&self.private_file());
        let runs = stored.lines().filter_map(|line| u64::from_str_radix(line, 16).ok()).collect();
        Fingerprints { runs, secrets: SecretValues::from_lines(&stored) }
    }

    /// Hides what is known in a call that has ended, and keeps hashes of the secrets that it printed.
    pub fn hide_in_call(&self, call: &mut ToolCall) -> Result<()> {
        let mut prints = self.private();
        let known = prints.secrets.clone();
        prints.take_call(call);
        line_file::append(&self.private_file(), prints.secrets.lines_beyond(&known))
    }

    pub fn without_private(&self, text: impl Into<String>) -> String {
        let mut text = text.into();
        self.private().hide(&mut text);
        text
    }

    /// Cleans a record that another session is given. A message is stored as it was typed, and may
    /// have a value that was known to be secret or private only later.
    pub fn without_private_messages(&self, mut record: Record) -> Record {
        let prints = self.private();
        if !prints.runs.is_empty() || !prints.secrets.is_empty() {
            record.conversation.change_words(|text| prints.hide(text));
        }
        record
    }

    /// Hides whatever `other` hides, since a fork's model has all that its parent's had.
    pub(crate) fn hide_as(&self, other: &Self) -> Result<()> {
        self.note_private(&other.private())?;
        let forgotten = other.forgotten();
        if forgotten.hashes().is_empty() {
            return Ok(());
        }
        self.note_forgotten(&forgotten)
    }

    pub fn note_private(&self, prints: &Fingerprints) -> Result<()> {
        if prints.runs.is_empty() && prints.secrets.is_empty() {
            return Ok(());
        }
        let known = self.private();
        let runs = prints.runs.difference(&known.runs).map(|hash| format!("{hash:x}\n"));
        let new = runs.collect::<String>() + &prints.secrets.lines_beyond(&known.secrets);
        line_file::append(&self.private_file(), new)
    }

    fn private_file(&self) -> PathBuf {
        self.folder.join("private")
    }
}

/// "91,000" and "91-000" are one word, and the same as "91000".
fn words_of(text: &str) -> Vec<Word> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for (start, letter) in text.char_indices().filter(|(_, letter)| letter.is_alphanumeric()) {
        let goes_on = |before: &&mut Range<usize>| {
            let word = &text[(**before).clone()];
            let gap = &text[before.end..start];
            let is_digit = |letter: char| letter.is_ascii_digit();
            let is_joined = gap.is_empty()
                || [",", "-"].contains(&gap) && word.ends_with(is_digit) && is_digit(letter);
            is_joined && !text::is_cjk(letter) && !word.ends_with(text::is_cjk)
        };
        match spans.last_mut().filter(goes_on) {
            Some(before) => before.end = start + letter.len_utf8(),
            None => spans.push(start..start + letter.len_utf8()),
        }
    }
    let word = |span: Range<usize>| {
        let word = &text[span.clone()];
        let weight = RUN_WEIGHT / if word.starts_with(text::is_cjk) { 4 } else { 3 };
        Word { span, hash: text::fingerprint(word.to_lowercase().replace([',', '-'], "")), weight }
    };
    spans.into_iter().map(word).collect()
}

/// Returns the first word, the first two and so on up to a whole run, each with its hash.
fn runs_from(words: &[Word]) -> impl Iterator<Item = (&[Word], u64)> {
    words.iter().enumerate().scan((0u64, 0), move |(hash, weight), (index, word)| {
        let has_room = *weight < RUN_WEIGHT;
        *hash = hash.rotate_left(17) ^ word.hash;
        *weight += word.weight;
        has_room.then(|| (&words[..=index], *hash))
    })
}

/// These give the private text away in any sentence. A capital at the start of a sentence shows a
/// name only if another capital or a number follows.
fn is_name_or_number(text: &str, word: &Word) -> bool {
    let before = text[..word.span.start].trim_end_matches(' ');
    let after = text[word.span.end..].trim_start_matches(' ');
    let word = &text[word.span.clone()];
    let opens_sentence = before.is_empty() || before.ends_with(['.', '!', '?', '\n', '-', '*']);
    let goes_on = after.starts_with(|it: char| it.is_uppercase() || it.is_numeric());
    let is_name = word.starts_with(char::is_uppercase) && (!opens_sentence || goes_on);
    word.len() >= MIN_DISTINCTIVE_LETTERS
        && (is_name || word.contains(|it: char| it.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_secret_is_left_where_a_call_was_cut() {
        let secret = "marlinquay".repeat(9);
        let mut call = ToolCall::default();
        call.secrets.add(&[&secret]);
        call.input = text::head_and_tail(&format!("login {secret} --now"), 30, 30);
        Fingerprints::default().take_call(&mut call);
        assert_eq!(call.input, "login [REDACTED]...[truncated]...[REDACTED] --now");
    }

    #[test]
    fn a_repeat_is_hidden_and_the_rest_is_kept() {
        let prints = Fingerprints::of_prompt(
            "Fix it. <private>We are buying Quillon for $91,000 next spring</private> and \
             <private>Alice Moreno, 5550142</private> <PRIVATE>lupus</private>，<private>我下个月要离职去深圳</private>",
        );
        for (text, expected) in [
            (
                "Said: we are buying\nQuillon for 91000 next spring. Fix it.",
                "Said: [REDACTED]. Fix it.",
            ),
            ("The price of quillon is 91,000.", "The price of [REDACTED] is [REDACTED]."),
            ("Ask Alice, or call 555-0142.", "Ask [REDACTED], or call [REDACTED]."),
            ("They have Lupus.", "They have [REDACTED]."),
            ("用户说下个月要离职，先修复", "用户说[REDACTED]，先修复"),
            ("We are done; next, the spring theme.", "We are done; next, the spring theme."),
        ] {
            let mut text = text.to_owned();
            prints.hide(&mut text);
            assert_eq!(text, expected);
        }
        assert!(Fingerprints::of_prompt("What is the <private> tag for in Jekyll?").is_empty());
    }
}

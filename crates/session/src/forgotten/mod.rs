//! Keeps the words of a forgotten memory out of sessions.
//!
//! An agent's transcript still has them, so their hashes are kept, and whatever is read from it is
//! blanked again. Each byte of a word becomes a `*`. Lengths then stay as they were, and a prompt in
//! Layer 3 still equals the same prompt in the transcript.

mod files;
pub mod words;

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::store::lines;
use handoff_base::{Environment, Timestamp, store};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::files::files_below;
use crate::call::ToolCall;
use crate::event::Event;
use crate::{Session, line_file};

const OWN_FILE: &str = "forgotten";

#[derive(Clone, Default)]
pub struct Forgotten(HashMap<u64, Reach, BuildHasherDefault<IdentityHasher>>);

/// This says which uses of some words are blanked.
#[derive(Clone, Copy, Default)]
pub struct Reach {
    /// All uses up to this moment are blanked. A user who types the words later means them anew.
    pub until: Timestamp,
    /// If so, a model's later uses are blanked too, since its context may still have the words.
    pub is_lasting: bool,
}

#[derive(Clone, Copy)]
struct Authorship {
    at: Timestamp,
    is_by_user: bool,
}

/// The keys are hashes already, and hashing them again would take most of the time.
#[derive(Default)]
struct IdentityHasher(u64);

impl Hasher for IdentityHasher {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.try_into().map_or(0, u64::from_ne_bytes);
    }
}

impl Forgotten {
    /// Returns all that is blanked in the transcript of `session`, which need not be known yet.
    pub fn in_transcript_of(env: &Environment, session: &str) -> Self {
        let everywhere = Self::default().with_file(&everywhere_path(env));
        match crate::folder_of(env, session) {
            Ok(folder) => everywhere.with_file(&folder.join(OWN_FILE)),
            Err(_) => everywhere,
        }
    }

    /// Stores the words for every session, also one that has not been read yet.
    pub fn note_everywhere(&self, env: &Environment) -> Result<()> {
        store::create_private_dir(&env.data_dir())?;
        self.append_to(&everywhere_path(env))
    }

    pub fn add(&mut self, hashes: impl IntoIterator<Item = u64>, reach: Reach) {
        for hash in hashes {
            let known = self.0.entry(hash).or_default();
            known.until = known.until.max(reach.until);
            known.is_lasting |= reach.is_lasting;
        }
    }

    /// Adds a message or a reply, which goes whole.
    pub fn add_talk(&mut self, text: &str, until: Timestamp) {
        for line in text.lines().chain([text]) {
            self.add(words::full_runs(line), Reach { until, is_lasting: true });
            self.add(words::short_line(line), Reach { until, is_lasting: false });
        }
    }

    pub fn add_all(&mut self, other: &Self) {
        for (hash, reach) in &other.0 {
            self.add([*hash], *reach);
        }
    }

    /// Takes out whatever `text` has too, since that text is to stay.
    pub fn spare(&mut self, text: &str) {
        words::for_each_run(text, false, |hash, _| _ = self.0.remove(&hash));
    }

    pub fn hashes(&self) -> Vec<u64> {
        self.0.keys().copied().collect()
    }

    pub fn is_in(&self, text: &str) -> bool {
        !self.find(text, false, Authorship { at: 0, is_by_user: false }).is_empty()
    }

    /// Returns whether `text` is nothing but these words, or has them all.
    pub fn is_stated_by(&self, text: &str) -> bool {
        let mut rest_of_text = text.to_owned();
        self.hide_all(&mut rest_of_text);
        let mut rest_of_words = self.clone();
        rest_of_words.spare(text);
        self.is_in(text)
            && (!rest_of_text.contains(char::is_alphanumeric) || rest_of_words.0.is_empty())
    }

    /// Blanks the words in what a model or a tool writes now.
    pub fn hide(&self, text: &mut String) {
        self.blank(text, Authorship { at: Timestamp::MAX, is_by_user: false });
    }

    /// Blanks the words in a text of unknown age.
    pub fn hide_all(&self, text: &mut String) {
        self.blank(text, Authorship { at: 0, is_by_user: false });
    }

    pub fn hide_in_call(&self, call: &mut ToolCall) {
        self.blank_fields(call, Authorship { at: Timestamp::MAX, is_by_user: false });
    }

    pub(super) fn hide_in_event(&self, event: &mut Event, at: Timestamp) {
        let written = Authorship { at, is_by_user: matches!(event, Event::Prompt { .. }) };
        match event {
            Event::Prompt { text, .. } | Event::Reply(text) => self.blank(text, written),
            Event::CallBegan(call) => self.blank_fields(call, written),
            Event::CallEnded(ended) => self.blank_fields(&mut ended.call, written),
            Event::CallResult(result) => {
                self.blank(&mut result.text, written);
                self.blank_fields(&mut result.data, written);
            }
            Event::Compacted(compacted) => compacted.texts().for_each(|it| self.blank(it, written)),
            Event::Boundary | Event::UsageLimit { .. } => {}
        }
    }

    /// Going through its JSON reaches every text of a value, whatever fields it gains.
    fn blank_fields<T: Serialize + DeserializeOwned>(&self, value: &mut T, written: Authorship) {
        if self.0.is_empty() {
            return;
        }
        let Ok(mut json) = serde_json::to_string(value) else { return };
        let found = self.find_in_json(&json, written);
        if found.is_empty() {
            return;
        }
        fill(&mut json, found);
        if let Ok(blanked) = serde_json::from_str(&json) {
            *value = blanked;
        }
    }

    fn blank(&self, text: &mut String, written: Authorship) {
        fill(text, self.find(text, false, written));
    }

    fn find(&self, text: &str, is_json: bool, written: Authorship) -> Vec<Range<usize>> {
        let mut found: Vec<Range<usize>> = Vec::new();
        // Our files store the variants of enums as such words, and could not be read without them.
        let may_be_variant = text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        if self.0.is_empty() || may_be_variant {
            return found;
        }
        words::for_each_run(text, is_json, |hash, pieces| {
            let Some(reach) = self.0.get(&hash) else { return };
            if written.at <= reach.until || (reach.is_lasting && !written.is_by_user) {
                let done = found.last().map_or(0, |last| last.end);
                let spans = pieces.iter().map(|piece| piece.span.clone());
                found.extend(spans.filter(|span| span.start >= done));
            }
        });
        found
    }

    /// A damaged line is skipped.
    fn with_file(mut self, path: &Path) -> Self {
        for line in line_file::read_or_empty(path).lines() {
            if let Some((hash, time)) = line.split_once(' ')
                && let Ok(hash) = u64::from_str_radix(hash, 16)
                && let Ok(until) = time.trim_end_matches('+').parse()
            {
                self.add([hash], Reach { until, is_lasting: time.ends_with('+') });
            }
        }
        self
    }

    fn append_to(&self, path: &Path) -> Result<()> {
        let line = |(hash, reach): (&u64, &Reach)| {
            format!("{hash:x} {}{}\n", reach.until, if reach.is_lasting { "+" } else { "" })
        };
        let text: String = self.0.iter().map(line).collect();
        lines::append(path, |_| Ok(text.into_bytes())).map(drop)
    }
}

impl Session<'_> {
    /// Returns what was forgotten after this session was given it.
    pub fn forgotten(&self) -> Forgotten {
        Forgotten::default().with_file(&self.folder.join(OWN_FILE))
    }

    /// Cleans a summary or notes, in which a model may repeat what it still has in its context.
    pub fn without_hidden(&self, text: impl Into<String>) -> String {
        let mut text = self.without_private(text);
        self.forgotten().hide(&mut text);
        text
    }

    pub fn note_forgotten(&self, forgotten: &Forgotten) -> Result<()> {
        forgotten.append_to(&self.folder.join(OWN_FILE))
    }
}

fn fill(text: &mut String, spans: Vec<Range<usize>>) {
    for span in spans {
        text.replace_range(span.clone(), &"*".repeat(span.len()));
    }
}

/// The name has the version of its format.
pub fn everywhere_path(env: &Environment) -> PathBuf {
    env.data_dir().join("forgotten-1.txt")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::Route;

    pub(super) fn forgetting(text: &str) -> Forgotten {
        let mut forgotten = Forgotten::default();
        let hashes = words::quotations(text).into_iter().chain(words::values(text));
        forgotten.add(hashes, Reach { until: 100, is_lasting: true });
        forgotten
    }

    fn hidden(forgotten: &Forgotten, text: &str) -> String {
        let mut text = text.to_owned();
        forgotten.hide(&mut text);
        text
    }

    #[test]
    fn a_quotation_and_a_value_go_and_shared_words_stay() {
        let memory = "Since 2026 the staging host of src/app/main.rs is at 10.4.7.19";
        for (text, expected) in [
            ("since 2026, THE staging\nhost of…", "***** ****, *** *******\n**** **…"),
            ("curl http://10.4.7.19:80/up", "curl http://**.*.*.**:80/up"),
            ("The staging host, in 2026", "The staging host, in 2026"),
            ("Edit src/app/main.rs at 10.4.7.190", "Edit src/app/main.rs at 10.4.7.190"),
        ] {
            assert_eq!(hidden(&forgetting(memory), text), expected);
        }
        assert!(!hidden(&forgetting(memory), memory).contains(char::is_alphanumeric));
        assert_eq!(hidden(&forgetting("用 Redis"), "好，用Redis吧"), "好，********吧");
    }

    #[test]
    fn a_short_reply_goes_only_where_it_stands_alone() {
        let mut forgotten = Forgotten::default();
        forgotten.add_talk("Got it\nDone.", 100);
        let texts = ["> Got it.", "We got it to build", "Done."];
        assert_eq!(texts.map(|text| forgotten.is_in(text)), [true, false, false]);
    }

    #[test]
    fn what_the_user_types_later_is_new_and_what_the_model_repeats_is_not() {
        let forgotten = forgetting("Ask Ingrid");
        let prompt = || Event::prompt("Ask Ingrid", Route::MidTurn).unwrap();
        let reply = Event::reply("Ask Ingrid").unwrap();
        let kept = [(prompt(), 100), (prompt(), 101), (reply, 101)].map(|(mut event, at)| {
            forgotten.hide_in_event(&mut event, at);
            format!("{event:?}").contains("Ingrid")
        });
        assert_eq!(kept, [false, true, false]);
    }
}

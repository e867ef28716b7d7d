//! Builds the text of a restore from its pieces: the digest, the parts of the conversation, and
//! after a quick compaction the writer's notes.

use handoff_session::Layers;
use handoff_session::describe::Describer;
use handoff_session::event::Compacted;
use handoff_session::record::Record;
use handoff_session::record::exchange::Exchange;

use super::conversation::{self, Reader};
use super::layer1;
use super::stand_in;

/// Each piece of a restore opens with one of these, in each language and every release. An audit
/// searches a transcript for them to find the pieces.
pub const OPENINGS: [&str; 4] =
    ["[AUTO-HANDOFF restore]", "[AUTO-HANDOFF 恢复]", conversation::OPENING, stand_in::OPENING];

pub struct Restoration<'a> {
    pub record: &'a Record,
    /// These exchanges come just before the record's open ones.
    pub sealed: &'a [Exchange],
    pub layers: &'a Layers,
    pub describer: Describer<'a>,
    /// This is what the compaction left in the context: its summary and the messages that it kept.
    /// If it is `Some`, that summary must already be the last of `record.summaries`.
    pub compacted: Option<&'a Compacted>,
    pub reader: Reader<'a>,
    /// This is the agent's cap on a hook's text in bytes. It is `usize::MAX` if there is none.
    pub digest_bytes: usize,
    pub conversation_bytes: usize,
    /// This says whether the summary was told to rely on the writer's notes.
    pub has_short_summary: bool,
}

impl Restoration<'_> {
    /// The text is empty if nothing has happened.
    pub fn text(self) -> String {
        if self.record.is_empty() {
            return String::new();
        }
        let kept = self.compacted.map_or(&[][..], |compacted| &compacted.kept);
        let history = conversation::History::new(
            self.record,
            self.sealed,
            self.describer,
            &self.reader,
            kept,
        );
        let parts = history.in_parts(self.conversation_bytes);
        let digest = layer1::restored(&self, !parts.is_empty());
        let mut pieces = vec![conversation::without_tags(&digest)];
        if self.has_short_summary {
            pieces.extend(stand_in::in_parts(self.record, self.describer.language, &self.reader));
        }
        pieces.extend(parts);
        pieces.join("\n")
    }
}

/// Splits the text of a restore into the digest and the parts. Each fits one hook.
pub fn split(text: &str) -> Vec<&str> {
    let is_opening =
        |rest: &str| rest.starts_with(conversation::OPENING) || rest.starts_with(stand_in::OPENING);
    let mut pieces = Vec::new();
    let mut start = 0;
    for end in
        memchr::memmem::find_iter(text.as_bytes(), "\n<").filter(|end| is_opening(&text[end + 1..]))
    {
        pieces.push(&text[start..end]);
        start = end + 1;
    }
    pieces.push(&text[start..]);
    pieces
}

//! A `Dictionary` finds the words that a text may start with, and is quick enough to build in a
//! hook.

/// This holds three letters, or one Chinese character.
const PREFIX_BYTES: usize = 3;

pub struct Dictionary<Meaning> {
    /// They are sorted by `prefix`, and otherwise stay in the order given.
    entries: Vec<Entry<Meaning>>,
}

pub struct Entry<Meaning> {
    prefix: u32,
    pub word: &'static str,
    pub meaning: Meaning,
}

impl<Meaning> Dictionary<Meaning> {
    pub fn new(words: impl IntoIterator<Item = (&'static str, Meaning)>) -> Self {
        let entry = |(word, meaning)| Entry { prefix: prefix(word), word, meaning };
        let mut entries: Vec<_> = words.into_iter().map(entry).collect();
        entries.sort_by_key(|entry| entry.prefix);
        Self { entries }
    }

    /// Returns the few entries that start as `text` does. The caller compares the rest.
    pub fn candidates(&self, text: &str) -> impl Iterator<Item = &Entry<Meaning>> {
        let wanted = prefix(text);
        let first = self.entries.partition_point(|entry| entry.prefix < wanted);
        self.entries[first..].iter().take_while(move |entry| entry.prefix == wanted)
    }
}

/// Returns the first bytes of the first word as a number, the same for "db" and "db is down".
fn prefix(text: &str) -> u32 {
    let is_english = text.as_bytes().first().is_some_and(u8::is_ascii);
    text.bytes()
        .take(PREFIX_BYTES)
        .take_while(|byte| !is_english || byte.is_ascii_alphabetic())
        .fold(0, |prefix, byte| prefix << 8 | u32::from(byte))
}

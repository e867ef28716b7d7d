//! A table of words that is quick to build, for looking up the words that a text may start with.

/// Three letters, or one Chinese character.
const OPENING_BYTES: usize = 3;

pub struct Dictionary<Meaning> {
    /// Sorted by `opening`, and otherwise in the order given.
    entries: Vec<Entry<Meaning>>,
}

pub struct Entry<Meaning> {
    opening: u32,
    pub word: &'static str,
    pub meaning: Meaning,
}

impl<Meaning> Dictionary<Meaning> {
    pub fn new(words: impl IntoIterator<Item = (&'static str, Meaning)>) -> Self {
        let entry = |(word, meaning)| Entry { opening: opening(word), word, meaning };
        let mut entries: Vec<_> = words.into_iter().map(entry).collect();
        entries.sort_by_key(|entry| entry.opening);
        Self { entries }
    }

    /// The few entries that open as `text` does. The caller compares the rest.
    pub fn candidates(&self, text: &str) -> impl Iterator<Item = &Entry<Meaning>> {
        let wanted = opening(text);
        let first = self.entries.partition_point(|entry| entry.opening < wanted);
        self.entries[first..].iter().take_while(move |entry| entry.opening == wanted)
    }
}

/// The first bytes of the first word, as a number. It is the same for "db" and "db is down".
fn opening(text: &str) -> u32 {
    let is_english = text.as_bytes().first().is_some_and(u8::is_ascii);
    text.bytes()
        .take(OPENING_BYTES)
        .take_while(|byte| !is_english || byte.is_ascii_alphabetic())
        .fold(0, |opening, byte| opening << 8 | u32::from(byte))
}

//! Hashes runs of words, by which a quotation is recognised without keeping its text.
//!
//! Letter case and punctuation do not count. A paraphrase is not found.

use std::ops::Range;

use handoff_base::text;

/// A weight measures length in a way that suits both scripts. A run weighs at most this much, which
/// is six words or ten Chinese characters. It is full once no further word would fit, or once it
/// has `MAX_PIECES` pieces. A run that is not full may recur by chance.
const RUN_WEIGHT: usize = 30;
const WORD_WEIGHT: usize = 5;
const CHARACTER_WEIGHT: usize = 3;
const MAX_PIECES: usize = 40;
const MIN_VALUE_BYTES: usize = 4;
const YEARS: Range<u32> = 1_900..2_100;

/// This is a word, a Chinese character, or one part of a word such as a path.
pub(super) struct Piece {
    pub span: Range<usize>,
    hash: u64,
    is_chinese: bool,
    /// This says whether it is in the same word as the piece before it.
    is_joined: bool,
    /// This says whether more than spaces stand between it and the piece before it.
    opens_clause: bool,
}

impl Piece {
    fn weight(&self) -> usize {
        if self.is_chinese { CHARACTER_WEIGHT } else { WORD_WEIGHT }
    }
}

/// Returns the hashes by which a quotation of `text`, or of a good part of it, is recognised.
pub fn quotations(text: &str) -> Vec<u64> {
    match as_short_run(text) {
        Some(run) => vec![run.hash],
        None => full_runs(text),
    }
}

/// Returns whether `text` has a whole run, and so does not recur by chance.
pub fn is_long(text: &str) -> bool {
    as_short_run(text).is_none()
}

pub(super) fn full_runs(text: &str) -> Vec<u64> {
    let pieces = pieces(text, false);
    let starts = (0..pieces.len()).filter(|start| !pieces[*start].is_joined);
    let longest = starts.filter_map(|start| runs(&pieces[start..]).last());
    longest.filter(|run| run.is_full).map(|run| run.hash).collect()
}

/// A short line of talk, such as "Got it", counts only where it stands alone.
pub(super) fn short_line(text: &str) -> Option<u64> {
    as_short_run(text).filter(|run| run.length > 1).map(|run| run.standalone_hash())
}

fn as_short_run(text: &str) -> Option<Run> {
    runs(&pieces(text, false)).last().filter(|run| !run.is_full)
}

/// Returns hashes of the words that give `text` away in any sentence: numbers, codes and addresses.
pub fn values(text: &str) -> Vec<u64> {
    let pieces = pieces(text, false);
    let is_value = |word: &&[Piece]| {
        let written = &text[word[0].span.start..word[word.len() - 1].span.end];
        let is_year = written.parse().is_ok_and(|number| YEARS.contains(&number));
        let is_address =
            written.contains('@') || written.matches('.').count() > 1 || is_host(written);
        let has_digit = written.contains(|letter: char| letter.is_ascii_digit());
        let length: usize = word.iter().map(|piece| piece.span.len()).sum();
        length >= MIN_VALUE_BYTES && !is_year && (has_digit || is_address)
    };
    let words = pieces.chunk_by(|_, next| next.is_joined).filter(is_value);
    words.filter_map(|word| Some(runs(word).last()?.hash)).collect()
}

/// A name with one dot is most often a file's, so only these endings make it a host's.
fn is_host(word: &str) -> bool {
    const DOMAINS: &str = "internal local lan corp intranet com net org io dev app cloud cn";
    let ending = word.rsplit_once('.').map(|(_, ending)| ending);
    DOMAINS.split(' ').any(|domain| ending.is_some_and(|it| it.eq_ignore_ascii_case(domain)))
}

/// Calls `take` with the hash and the pieces of each run of `text`.
pub(super) fn for_each_run(text: &str, is_json: bool, mut take: impl FnMut(u64, &[Piece])) {
    let pieces = pieces(text, is_json);
    for start in 0..pieces.len() {
        for run in runs(&pieces[start..]) {
            let end = start + run.length;
            take(run.hash, &pieces[start..end]);
            if pieces[start].opens_clause && pieces.get(end).is_none_or(|next| next.opens_clause) {
                take(run.standalone_hash(), &pieces[start..end]);
            }
        }
    }
}

struct Run {
    hash: u64,
    length: usize,
    is_full: bool,
}

impl Run {
    /// Returns the hash for where the run is a clause by itself. The bits are inverted, so that the
    /// same words inside a longer clause do not match it.
    fn standalone_hash(&self) -> u64 {
        !self.hash
    }
}

/// Returns the first piece, the first two, and so on up to a whole run.
fn runs(pieces: &[Piece]) -> impl Iterator<Item = Run> {
    let mut hash = 0u64;
    let mut weight = 0;
    pieces.iter().take(MAX_PIECES).enumerate().map_while(move |(index, piece)| {
        if index == 0 || !piece.is_joined {
            weight += piece.weight();
        }
        hash = (hash ^ piece.hash).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
        let length = index + 1;
        let is_full = weight + WORD_WEIGHT > RUN_WEIGHT || length == MAX_PIECES;
        (weight <= RUN_WEIGHT).then_some(Run { hash, length, is_full })
    })
}

/// Splits `text` into pieces. If `is_json`, the text is a JSON string as it is stored, and an
/// escape such as `\n` counts as a separator, not as letters.
fn pieces(text: &str, is_json: bool) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = Vec::new();
    let mut follows_space = true;
    let mut follows_punctuation = true;
    let mut letters = text.char_indices();
    while let Some((start, mut letter)) = letters.next() {
        if is_json && letter == '\\' {
            letter = match letters.next() {
                Some((_, 'n' | 'r' | 't')) => '\n',
                Some((_, 'u')) => {
                    // This skips the four hexadecimal digits.
                    letters.nth(3);
                    letter
                }
                _ => letter,
            };
        }
        if !letter.is_alphanumeric() {
            follows_space |= letter.is_whitespace();
            follows_punctuation |= letter != ' ';
            continue;
        }
        let is_chinese = !letter.is_ascii() && text::is_cjk(letter);
        let end = start + letter.len_utf8();
        let is_joined =
            !is_chinese && !follows_space && pieces.last().is_some_and(|last| !last.is_chinese);
        let lower = u64::from(letter.to_lowercase().next().unwrap_or(letter));
        match pieces.last_mut() {
            Some(last) if is_joined && !follows_punctuation => {
                last.span.end = end;
                last.hash = last.hash.wrapping_mul(0x0100_0000_01b3) ^ lower;
            }
            _ => pieces.push(Piece {
                span: start..end,
                hash: lower,
                is_chinese,
                is_joined,
                opens_clause: follows_punctuation,
            }),
        }
        follows_space = false;
        follows_punctuation = false;
    }
    pieces
}

//! A `Failure` is the line of an error that says why, in the form by which it is known again.

use handoff_base::cache::cues::Cue;
use handoff_base::text::lexicon::stop_words::{Class, StopWords};
use handoff_base::text::{self, file_names};
use handoff_session::record::corrections::CAUSE_UNITS;
use handoff_shell::diagnosis;

/// Any error may have these, so they tell none from another.
const COMMON_WORDS: StopWords =
    StopWords(&[Class::Light, Class::Grammar, Class::Negation, Class::Error]);
/// A note quotes an error if it has so many of its words in a row.
const QUOTED_WORDS: usize = 4;
/// A longer number is an id or an address, and a shorter one may be a port or a code.
const MAX_DIGITS: usize = 5;

pub struct Failure {
    pub words: Vec<String>,
}

impl Failure {
    /// Returns `None` if the error only says that something failed.
    pub fn of(error: &str) -> Option<Self> {
        // A compiler's line with a code both ends the run and says why.
        let is_coded = |line: &&str| ["error[E", "error TS"].iter().any(|code| line.contains(code));
        let stated = || diagnosis::main_cause(error).filter(|line| !diagnosis::is_verdict(line));
        let cause = error.lines().find(is_coded).or_else(stated)?;
        let words = words_of(&text::clip(cause, CAUSE_UNITS));
        (words.len() > 2 && words.iter().any(|word| is_telling(word))).then_some(Self { words })
    }

    /// Two errors with one name are the same error.
    pub fn name(&self) -> String {
        format!("{:016x}", text::fingerprint(self.words.join(" ")))
    }

    pub fn quotations(&self) -> impl Iterator<Item = &[String]> {
        runs(&self.words)
    }

    pub fn is_quoted_in(&self, note: &str) -> bool {
        let words = words_of(note);
        self.quotations().any(|run| words.windows(QUOTED_WORDS).any(|theirs| theirs == run))
    }

    pub fn cues(&self) -> Vec<Cue> {
        self.quotations()
            .map(|run| Cue::of(&run.join(" ")))
            .chain([Cue::of(&self.name())])
            .collect()
    }

    /// Returns a cue for each error that `note` may quote.
    pub fn cues_in(note: &str) -> Vec<Cue> {
        runs(&words_of(note)).map(|run| Cue::of(&run.join(" "))).collect()
    }
}

fn runs(words: &[String]) -> impl Iterator<Item = &[String]> {
    words.windows(QUOTED_WORDS).filter(|run| run.iter().filter(|it| is_telling(it)).count() > 1)
}

fn is_telling(word: &str) -> bool {
    word.len() > 2 && !COMMON_WORDS.contains(word)
}

/// Leaves out what differs between two runs: folders, line numbers, times and ids.
fn words_of(text: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for word in text.split(|it: char| it.is_whitespace() || text::is_cjk(it) || it == '`') {
        let word = file_names::all(word).next().map_or(word, file_names::base_name);
        let word = word.trim_matches(|it: char| !it.is_alphanumeric()).to_lowercase();
        let longest_number = word.split(|it: char| !it.is_ascii_digit()).map(str::len).max();
        let is_number = word.starts_with(|first: char| first.is_ascii_digit());
        let is_time = word.ends_with('s') || word.matches(':').count() > 1;
        let is_place = words.last().is_some_and(|last| last == "line");
        let varies = longest_number > Some(MAX_DIGITS) || (is_number && (is_time || is_place));
        if !word.is_empty() && !varies {
            words.push(word);
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::Failure;

    #[test]
    fn an_error_is_the_same_wherever_and_whenever_it_comes() {
        let name = |error: &str| Failure::of(error).map(|failure| failure.name());
        let one = "Exit code 1\n/a/src/db.py:12: error: no driver for libpq after 31ms";
        assert_eq!(name(one), name("/b/src/db.py:40:3: error: no driver for libpq after 7ms"));
        assert!(name(one).is_some());
        let refused = |port| name(&format!("Error: connect ECONNREFUSED 127.0.0.1:{port}"));
        assert_ne!(refused(5432), refused(6379));
        assert!(
            name("error[E0425]: cannot find value `rate`\nerror: could not compile `shop`")
                .is_some()
        );
        let typed =
            |place| name(&format!("src/a.ts({place}): error TS2304: Cannot find name 'Foo'."));
        assert!(typed("1,2").is_some() && typed("1,2") == typed("30,4"));
        for vague in
            ["Exit code 1", "error: test failed", "FAIL shop/pay 0.3s", "make: *** [all] Error 2"]
        {
            assert_eq!(name(vague), None, "{vague}");
        }
    }
}

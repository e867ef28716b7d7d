//! Matches a failed command's error with the blocker or the past fix that is about it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::project::Project;
use handoff_base::text::lexicon;
use handoff_base::text::lexicon::Grain;
use handoff_base::text::lexicon::stop_words::{Class, StopWords};
use handoff_base::{Environment, store, text};
use memchr::memmem;

use crate::store::{LOCAL, Store};
use crate::{Kind, Memory, Status};

/// Any error may have these, so they tell none from another.
const COMMON_WORDS: StopWords =
    StopWords(&[Class::Light, Class::Grammar, Class::Negation, Class::Error]);
const FIX_WORDS: &[&str] =
    &["error", "fail", "fix", "exception", "报错", "错误", "失败", "修复", "解决"];
/// A line of this weight may match. A keyword weighs 1, and a code is enough by itself.
const LIKELY_WEIGHT: usize = 2;

/// This file has a line of words for each memory that could match, so that a failure need not open
/// the store.
fn file(root: &Path) -> PathBuf {
    root.join(LOCAL).join("errors-1")
}

fn words_of(memory: &Memory) -> Option<String> {
    let whole = || {
        [&memory.title, &memory.content, text::head(&memory.details, 1_000)]
            .join(" ")
            .replace(['\n', '\t'], " ")
            .to_ascii_lowercase()
    };
    match (memory.kind, memory.status) {
        (Kind::Blocker, Status::Active | Status::Resolved) => Some(whole()),
        (Kind::Procedure | Kind::Note, Status::Active) => {
            Some(whole()).filter(|words| FIX_WORDS.iter().any(|word| words.contains(word)))
        }
        _ => None,
    }
}

pub(crate) fn write(root: &Path, memories: &[Memory]) -> Result<()> {
    let lines: String = memories.iter().filter_map(line_of).collect();
    store::replace(&file(root), lines.as_bytes())
}

pub(crate) fn add(root: &Path, memory: &Memory) -> Result<()> {
    let Some(line) = line_of(memory) else { return Ok(()) };
    store::lines::append(&file(root), |_| Ok(line.into_bytes())).map(drop)
}

fn line_of(memory: &Memory) -> Option<String> {
    Some(format!("{}\t{}\n", memory.id, words_of(memory)?))
}

/// Returns the newest memory that clearly matches `error` and has not been shown yet. A memory of
/// another project is returned only if it is a resolved blocker, which has a fix to offer.
pub fn matching(
    env: &Environment,
    error: &str,
    folder: &Path,
    already_shown_ids: &[String],
) -> Result<Option<Memory>> {
    let Some(lines) = store::read(&file(&crate::store::root(env)))? else { return Ok(None) };
    let error = ErrorWords::of(error);
    let is_candidate = |(id, words): (&str, &str)| {
        !already_shown_ids.iter().any(|shown| shown == id) && error.is_in(words)
    };
    if !error.likely_lines(&lines).filter_map(|line| line.split_once('\t')).any(is_candidate) {
        return Ok(None);
    }
    // Only the files can say whether it still holds.
    let store = Store::open(env, true)?;
    let project = Project::at(folder);
    let found = store.memories().iter().find(|memory| {
        (memory.applies_to(&project) || memory.status == Status::Resolved)
            && words_of(memory).is_some_and(|words| is_candidate((&memory.id, &words)))
    });
    Ok(found.cloned())
}

struct ErrorWords {
    /// These are the words of each line, in lower case.
    lines: Vec<Vec<String>>,
    keywords: HashSet<String>,
    /// A code is a word such as `ECONNREFUSED`, `E0502` or `AWS_PROFILE`.
    codes: HashSet<String>,
}

/// Programs word their errors in English, so a memory is matched by the English that it quotes.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    lexicon::tokens(text, Grain::Identifier).filter(|token| token.is_ascii())
}

impl ErrorWords {
    fn of(error: &str) -> Self {
        let is_keyword = |token: &String| token.len() > 2 && !COMMON_WORDS.contains(token);
        let is_code = |token: &&str| {
            let is_numbered = token.starts_with(char::is_uppercase)
                && token.ends_with(|last: char| last.is_ascii_digit());
            token.len() >= 5
                && (token.contains('_')
                    || is_numbered
                    || token.bytes().all(|byte| byte.is_ascii_uppercase()))
        };
        let own_lines = error.lines().filter(|line| !line.starts_with("Exit code"));
        let lines: Vec<Vec<String>> =
            own_lines.map(|line| tokens(line).map(str::to_lowercase).collect()).collect();
        let keywords = lines.iter().flatten().filter(|token| is_keyword(token)).cloned().collect();
        let codes = tokens(error).filter(is_code).map(str::to_lowercase).filter(is_keyword);
        Self { lines, keywords, codes: codes.collect() }
    }

    /// Returns the lines with a code or two keywords, without looking at each line.
    fn likely_lines<'a>(&self, lines: &'a [u8]) -> impl Iterator<Item = &'a str> {
        let mut weights: HashMap<usize, usize> = HashMap::new();
        for token in &self.keywords {
            let places = memmem::find_iter(lines, token.as_bytes());
            let starts: HashSet<usize> = places
                .map(|place| memchr::memrchr(b'\n', &lines[..place]).map_or(0, |end| end + 1))
                .collect();
            let weight = if self.codes.contains(token) { LIKELY_WEIGHT } else { 1 };
            for start in starts {
                *weights.entry(start).or_default() += weight;
            }
        }
        let starts = weights
            .into_iter()
            .filter(|(_, weight)| *weight >= LIKELY_WEIGHT)
            .map(|(start, _)| start);
        starts.filter_map(|start| {
            str::from_utf8(lines[start..].split(|byte| *byte == b'\n').next()?).ok()
        })
    }

    /// `words` match if they quote three words in a row of which two are keywords, or have a code
    /// and another keyword. A code with an underscore, such as `STRIPE_KEY`, is enough by itself.
    fn is_in(&self, words: &str) -> bool {
        let theirs: Vec<&str> = tokens(words).collect();
        let shared: Vec<&String> =
            self.keywords.iter().filter(|token| theirs.contains(&token.as_str())).collect();
        let is_quoted = |run: &[String]| {
            run.iter().filter(|token| self.keywords.contains(*token)).count() >= 2
                && theirs.windows(3).any(|known| known == run)
        };
        let has_code = shared
            .iter()
            .any(|token| self.codes.contains(*token) && (shared.len() > 1 || token.contains('_')));
        has_code || self.lines.iter().any(|line| line.windows(3).any(is_quoted))
    }
}

#[cfg(test)]
mod tests {
    use super::ErrorWords;

    #[test]
    fn a_clear_match_is_told_from_a_common_word() {
        for (error, memory, expected) in [
            (
                "FATAL: remaining connection slots are reserved",
                "staging says remaining connection slots are reserved",
                true,
            ),
            ("Error: connect ECONNREFUSED 127.0.0.1:5432", "连数据库报 econnrefused 5432", true),
            ("KeyError: 'STRIPE_KEY'", "we have no stripe_key yet", true),
            (
                "Error: connect ECONNREFUSED 127.0.0.1:6379",
                "postgres gives econnrefused on 5432",
                false,
            ),
            (
                "cat: a.txt: No such file or directory",
                "deploy fails: no such file or directory",
                false,
            ),
            (
                "Exit code 1\nerror: test failed in staging",
                "the staging test failed with exit code 1",
                false,
            ),
        ] {
            assert_eq!(ErrorWords::of(error).is_in(memory), expected, "{error}");
        }
    }
}

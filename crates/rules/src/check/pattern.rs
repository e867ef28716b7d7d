//! A `Pattern` is a regular expression that runs in linear time.
//!
//! A hook is a new process at each call, and compiling hundreds of patterns would take longer than
//! all else that it does. So a pattern is compiled only for a text that has one of its literals.

use std::sync::OnceLock;

use regex_lite::{Regex, RegexBuilder};
use regex_syntax::ast::{self, Ast, RepetitionKind};
use serde::{Deserialize, Serialize};

const MAX_SOURCE_BYTES: usize = 1_000;
/// This bounds the compiled form, and so the time that each byte of a text takes.
const MAX_COMPILED_BYTES: usize = 32 << 10;
const MAX_NESTING: u32 = 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Pattern {
    source: String,
    #[serde(skip)]
    literals: OnceLock<Option<Vec<String>>>,
    #[serde(skip)]
    regex: OnceLock<Option<Regex>>,
}

/// This is a text that many patterns are tried on.
#[derive(Clone, Debug, Default)]
pub struct Haystack {
    pub text: String,
    lower_case: OnceLock<String>,
}

impl<T: Into<String>> From<T> for Haystack {
    fn from(text: T) -> Self {
        Self { text: text.into(), lower_case: OnceLock::new() }
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl Pattern {
    pub fn new(source: String) -> Self {
        Self { source, literals: OnceLock::new(), regex: OnceLock::new() }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn validate(&self) -> Result<(), String> {
        self.compile().map(drop)
    }

    pub fn is_match(&self, haystack: &Haystack) -> bool {
        self.regex_for(haystack).is_some_and(|regex| regex.is_match(&haystack.text))
    }

    /// Returns the compiled pattern, unless it cannot match `haystack`.
    pub fn regex_for(&self, haystack: &Haystack) -> Option<&Regex> {
        if let Some(literals) = self.literals.get_or_init(|| self.find_literals()) {
            let text = haystack.lower_case.get_or_init(|| haystack.text.to_ascii_lowercase());
            literals.iter().find(|literal| text.contains(*literal))?;
        }
        self.regex.get_or_init(|| self.compile().ok()).as_ref()
    }

    fn compile(&self) -> Result<Regex, String> {
        if self.source.len() > MAX_SOURCE_BYTES {
            return Err(format!("a pattern has more than {MAX_SOURCE_BYTES} bytes"));
        }
        let mut builder = RegexBuilder::new(&self.source);
        builder.multi_line(true).crlf(true).size_limit(MAX_COMPILED_BYTES).nest_limit(MAX_NESTING);
        builder.build().map_err(|error| format!("the pattern {} is refused: {error}", self.source))
    }

    fn find_literals(&self) -> Option<Vec<String>> {
        let mut parser = ast::parse::ParserBuilder::new().nest_limit(MAX_NESTING * 3).build();
        literals_of(&parser.parse(&self.source).ok()?)
    }
}

/// Returns texts in lower case, of which every match has one.
fn literals_of(tree: &Ast) -> Option<Vec<String>> {
    match tree {
        Ast::Literal(literal) => Some(vec![literal.c.to_ascii_lowercase().to_string()]),
        Ast::Group(group) => literals_of(&group.ast),
        Ast::Repetition(repetition) if repetition.op.kind == RepetitionKind::OneOrMore => {
            literals_of(&repetition.ast)
        }
        Ast::Alternation(choice) => {
            Some(choice.asts.iter().map(literals_of).collect::<Option<Vec<_>>>()?.concat())
        }
        Ast::Concat(sequence) => {
            let is_literal = |part: &Ast| matches!(part, Ast::Literal(_));
            let runs = sequence.asts.chunk_by(|one, next| is_literal(one) && is_literal(next));
            let of_run = |run: &[Ast]| match run {
                [part] => literals_of(part),
                _ => Some(vec![run.iter().filter_map(literals_of).flatten().collect()]),
            };
            runs.filter_map(of_run).max_by_key(|texts| texts.iter().map(String::len).min())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_pattern_past_the_limits_is_refused() {
        for source in ["(a{100}){100}", "(?!a)", r"(a)\1", &"a".repeat(1_001), &"(".repeat(900)] {
            assert!(Pattern::new(source.to_owned()).validate().is_err(), "{source}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(3),
            failure_persistence: None,
            cases: 2_000,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_literals_never_hide_a_match(
            source in r"(a|B|中|\||\?|\*|\+|\(\?i\)|\(a\|b\)|\(ab\)|\[ab\]|\\b|\\\.|\^|\$|\{0,2\}){1,6}",
            text in "[abAB中. \n]{0,8}",
        ) {
            let pattern = Pattern::new(source);
            let expected = pattern.compile().is_ok_and(|regex| regex.is_match(&text));
            prop_assert_eq!(pattern.is_match(&text.into()), expected);
        }
    }
}

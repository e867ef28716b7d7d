//! Parses a `Query` in plain language into its terms, and the `Filters` for the type, project and
//! time that it names.

use std::ops::Range;

use anyhow::{Result, ensure};
use handoff_base::project::Project;
use handoff_base::text::lexicon::folding::fold;
use handoff_base::{Timestamp, text, tr_error};
use handoff_memory::Kind;

use crate::period::Period;
use crate::term::{Term, terms_of};

const MAX_UNITS: usize = 1_000;
/// These wordings lean towards a type without ruling out the others.
const LEANINGS: [(Kind, &str); 4] = [
    (Kind::Decision, "decide|decided|choose|chose|pick|picked|settle on|决定|选型|定的|选的|选了"),
    (Kind::Blocker, "blocked|blocking|stuck|卡在|卡住|阻塞"),
    (Kind::Preference, "prefer|preferred|喜欢|习惯"),
    (Kind::Procedure, "how do i|how do we|how to|steps|怎么|如何|步骤"),
];

/// A filter that a flag states is never relaxed, unlike one that the words suggest.
#[derive(Clone, Default)]
pub struct Filters {
    pub kind: Option<Kind>,
    pub project: Option<Project>,
    pub period: Option<Period>,
}

pub struct Query {
    pub terms: Vec<Term>,
    /// This has the words that are left once the filters are taken out, in lower case.
    pub topic: String,
    pub filters: Filters,
    /// Memories of this type rank a little higher.
    pub leaning: Option<Kind>,
    /// "Any blockers?" asks for the active ones, and "all blockers" for all.
    pub wants_active: bool,
}

impl Query {
    /// `projects` are the names that a word may stand for.
    pub fn read(text: &str, flags: &Filters, projects: &[&str], now: Timestamp) -> Result<Self> {
        ensure!(
            text::units(text) <= MAX_UNITS,
            tr_error!(
                "a query holds at most {MAX_UNITS} characters; give a few words of it",
                "查询最多 {MAX_UNITS} 个字符；请只给出其中几个词"
            )
        );
        let mut rest = format!(" {} ", fold(&text::one_line(text)));
        let asks_any = ["any ", "active ", "open ", "current ", "吗", "有没有", "还有", "当前"]
            .iter()
            .any(|word| rest.contains(word));
        let period = Period::take(&mut rest, now);
        let project =
            projects.iter().find(|name| take(&mut rest, name)).map(|name| Project::named(name));
        // "Context" and "notes" are common words, and "流程" is part of many.
        let kind = Kind::ALL.into_iter().find(|kind| match kind {
            Kind::Context | Kind::Note => false,
            Kind::Procedure => take(&mut rest, "procedures"),
            _ => take(&mut rest, kind.words()),
        });
        let leaning =
            LEANINGS.iter().find(|(_, words)| take(&mut rest, words)).map(|(kind, _)| *kind);
        let mut terms = terms_of(&rest, false);
        // A type's name that stands alone, or before "about", names the type after all.
        let mut named_kind = None;
        if terms.len() == 1 || rest.contains(" about ") {
            named_kind = terms.first().and_then(|term| Kind::read(&term.word));
        }
        if named_kind.is_some() {
            terms.remove(0);
        }
        let mut kind = kind.or(named_kind);
        if terms.is_empty() {
            kind = kind.or(leaning);
        }
        let filters = Filters {
            kind: flags.kind.or(kind),
            project: flags.project.clone().or(project),
            period: flags.period.or(period),
        };
        // A query of nothing but filler words is searched for as it is.
        if terms.is_empty()
            && kind.is_none()
            && period.is_none()
            && rest.trim() == fold(text.trim())
        {
            terms = terms_of(text, true);
        }
        let topic = if terms.iter().any(|term| term.is_guess) {
            text::one_line(&rest)
        } else {
            terms.iter().map(|term| &*term.word).collect::<Vec<_>>().join(" ")
        };
        Ok(Self {
            topic,
            terms,
            leaning: kind.or(leaning),
            wants_active: asks_any && kind == Some(Kind::Blocker),
            filters,
        })
    }

    /// Returns whether it asks what was decided, and names no subject.
    pub fn lists_decisions(&self) -> bool {
        self.terms.is_empty() && self.filters.kind == Some(Kind::Decision)
    }

    /// Takes every word as part of the topic, for when one only seemed to name a type or a project,
    /// as in "decision tree".
    pub fn literal(text: &str, flags: &Filters) -> Self {
        Self {
            terms: terms_of(text, false),
            topic: fold(&text::one_line(text)),
            filters: flags.clone(),
            leaning: None,
            wants_active: false,
        }
    }
}

/// Removes the first of `alternatives` that stands in `text` as words of its own, and returns
/// whether there was one.
pub(crate) fn take(text: &mut String, alternatives: &str) -> bool {
    for word in alternatives.split('|').filter(|word| !word.is_empty()) {
        let mut ranges = text.match_indices(word).map(|(start, _)| start..start + word.len());
        if let Some(range) = ranges.find(|range| !word.is_ascii() || !is_in_name(text, range)) {
            text.replace_range(range, " ");
            return true;
        }
    }
    false
}

/// Returns whether `word` is only a part of a longer word, a path or an identifier.
fn is_in_name(text: &str, word: &Range<usize>) -> bool {
    let is_inner = |letter: char| letter.is_ascii_alphanumeric() || "_/\\-".contains(letter);
    let before = &text[..word.start];
    let after = &text[word.end..];
    before.ends_with(is_inner)
        || before.ends_with('.')
        || after.strip_prefix('.').unwrap_or(after).starts_with(is_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_language_gives_filters_and_a_topic() {
        for (text, topic, kind, project, has_since) in [
            ("what did we decide about the database?", "database", None, None, false),
            (
                "search decisions about rate limits this week",
                "rate limits",
                Some(Kind::Decision),
                None,
                true,
            ),
            ("search kiln src/kiln/queue.rs", "src/kiln/queue.rs", None, Some("kiln"), false),
            ("显示所有障碍", "", Some(Kind::Blocker), None, false),
            ("我们本周决定了什么", "", Some(Kind::Decision), None, true),
            ("kiln 决策", "", Some(Kind::Decision), Some("kiln"), false),
            ("show procedures", "", Some(Kind::Procedure), None, false),
            ("context window", "context window", None, None, false),
            ("对账", "对账", None, None, false),
        ] {
            let query = Query::read(text, &Filters::default(), &["kiln"], 1_800_000_000).unwrap();
            let Filters { kind: found, project: named, period } = query.filters;
            assert_eq!(
                (&*query.topic, found, named.map(|named| named.name).as_deref(), period.is_some()),
                (topic, kind, project, has_since),
                "{text}"
            );
        }
    }
}

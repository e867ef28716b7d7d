//! Parses a `Query` in plain language into its terms, and the `Filters` for the type, project and
//! time that it names.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use handoff_base::project::Project;
use handoff_base::text::lexicon::folding::fold;
use handoff_base::text::time;
use handoff_base::{Timestamp, text};
use handoff_memory::Kind;

use crate::term::{Term, terms_of};

const MAX_UNITS: usize = 1_000;
const DAY: i64 = 86_400;
/// These wordings lean towards a type without ruling out the others.
const LEANINGS: [(Kind, &str); 4] = [
    (Kind::Decision, "decide|decided|choose|chose|pick|picked|settle on|决定|选型|定的|选的|选了"),
    (Kind::Blocker, "blocked|blocking|stuck|卡在|卡住|阻塞"),
    (Kind::Preference, "prefer|preferred|喜欢|习惯"),
    (Kind::Procedure, "how do i|how do we|how to|steps|怎么|如何|步骤"),
];
/// Each period is listed with how many days ago it starts.
const PERIODS: [(&str, i64); 4] = [
    ("today|今天", 0),
    ("yesterday|昨天", 1),
    ("this week|last week|past week|recently|本周|这周|上周|最近", 7),
    ("this month|last month|past month|本月|这个月|上个月", 30),
];

/// A filter that a flag states is never relaxed, unlike one that the words suggest.
#[derive(Clone, Default)]
pub struct Filters {
    pub kind: Option<Kind>,
    pub project: Option<Project>,
    pub since: Option<Timestamp>,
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
            "a query holds at most {MAX_UNITS} characters; give a few words of it"
        );
        let mut rest = format!(" {} ", fold(&text::one_line(text)));
        let asks_any = ["any ", "active ", "open ", "current ", "吗", "有没有", "还有", "当前"]
            .iter()
            .any(|word| rest.contains(word));
        let since = take_period(&mut rest).map(|days| days_back(days, now));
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
            since: flags.since.or(since),
        };
        // A query of nothing but filler words is searched for as it is.
        if terms.is_empty() && kind.is_none() && since.is_none() && rest.trim() == fold(text.trim())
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

/// Reads `--since`: `today`, `week`, `3d`, `12h`, `2w`, or a date.
pub fn since(when: &str, now: Timestamp) -> Result<Timestamp> {
    let when = when.trim().to_lowercase();
    let is_named = |words: &str| {
        words.split('|').any(|word| word == when || word.strip_prefix("this ") == Some(&when))
    };
    let counted = || {
        let (count, unit) = when.split_at(when.find(|letter: char| !letter.is_ascii_digit())?);
        let units = [
            ("h", 3_600),
            ("d", DAY),
            ("天", DAY),
            ("w", 7 * DAY),
            ("周", 7 * DAY),
            ("mo", 30 * DAY),
        ];
        let (_, seconds) =
            units.into_iter().find(|(name, _)| unit.trim_start().starts_with(name))?;
        Some(now.saturating_sub(count.parse::<i64>().ok()?.saturating_mul(seconds)))
    };
    let named =
        PERIODS.iter().find(|(words, _)| is_named(words)).map(|(_, days)| days_back(*days, now));
    let moment = named
        .or_else(counted)
        .or_else(|| time::read(&when.to_uppercase()))
        .or_else(|| time::read(&format!("{when} 00:00")));
    moment.with_context(|| {
        format!("{when:?} is not a time; give today, week, month, 3d, 12h or 2026-03-02")
    })
}

/// Returns the end of the period that a query names, if that period is over.
pub(crate) fn until(text: &str, now: Timestamp) -> Option<Timestamp> {
    let mut rest = format!(" {} ", fold(text));
    let is_yesterday = take_period(&mut rest) == Some(1);
    (is_yesterday && !rest.contains("since")).then(|| days_back(0, now))
}

/// Removes the words that name a period from `text`, and returns how many days ago it starts.
fn take_period(text: &mut String) -> Option<i64> {
    PERIODS.iter().find(|(words, _)| take(text, words)).map(|(_, days)| *days)
}

/// Returns the start of the day that lies `days` back, so that "this week" never cuts a day in two.
fn days_back(days: i64, now: Timestamp) -> Timestamp {
    time::read(&format!("{} 00:00", time::day(now - days * DAY))).unwrap_or(now - days * DAY)
}

/// Removes the first of `alternatives` that stands in `text` as words of its own, and returns
/// whether there was one.
fn take(text: &mut String, alternatives: &str) -> bool {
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
            let Filters { kind: found, project: named, since } = query.filters;
            assert_eq!(
                (&*query.topic, found, named.map(|named| named.name).as_deref(), since.is_some()),
                (topic, kind, project, has_since),
                "{text}"
            );
        }
    }
}

//! Finds how a new memory stands to the others: the same, related, or at odds.

use handoff_base::text;
use handoff_base::text::lexicon::chinese::Piece;
use handoff_base::text::lexicon::stop_words::{Class, StopWords};
use handoff_base::text::lexicon::synonyms::Names;
use handoff_base::text::lexicon::{Choices, Grain, chinese, stem, tokens};
use handoff_base::text::phrase;
use handoff_base::text::topic::Topic;

use crate::{Kind, Memory, classify};

const MAX_RELATED: usize = 3;
/// A new memory is compared with so many of the newest.
const MAX_COMPARED: usize = 100;
const LINKS: [&str; 8] = [" is ", " are ", " lives ", " runs ", " moved ", "是", "在", "改"];
/// These words change nothing in what is said. A negation is not among them.
const IGNORED: StopWords = StopWords(&[Class::Light, Class::Announcing]);

/// Returns a hash that is the same for two texts that say the same.
///
/// Word order counts: "SQLite, not Redis" is not "Redis, not SQLite". So do the signs in `C++` and
/// `<=`, and the case of a flag or path. The cache stores it, so a change here needs a new cache name.
pub fn gist(content: &str) -> u64 {
    let normal = phrase::normalize(content).replace("decided to", "");
    let mut gist = String::with_capacity(content.len());
    for token in tokens(&normal, Grain::Word) {
        if token.starts_with(text::is_cjk) {
            gist.extend(chinese::pieces(token, Names::Exact, IGNORED).map(Piece::text));
        } else if !IGNORED.contains(token) {
            gist.extend([" ", &stem(token), " "]);
        }
    }
    gist.extend(content.matches(['+', '#', '<', '>', '=', '%', '^', '~', '≤', '≥', '≠']));
    for word in content.split_whitespace() {
        if word.starts_with('-') || word.contains('/') {
            gist.push_str(word.trim_end_matches(['.', ',']));
        }
    }
    text::fingerprint(gist)
}

/// `others` are the newest first.
pub fn related<'a>(memory: &Memory, others: impl Iterator<Item = &'a Memory>) -> Vec<&'a Memory> {
    let shared = |other: &Memory| other.tags.iter().filter(|tag| memory.tags.contains(tag)).count();
    let mut related: Vec<_> = others.filter(|other| shared(other) > 0).take(MAX_COMPARED).collect();
    related.sort_by_cached_key(|other| {
        std::cmp::Reverse((other.project == memory.project, shared(other)))
    });
    related.truncate(MAX_RELATED);
    related
}

/// Returns the memories that seem to be about the same matter. They are only pointed out.
pub fn rivals<'a>(memory: &Memory, others: impl Iterator<Item = &'a Memory>) -> Vec<&'a Memory> {
    let claim = |memory: &Memory| {
        let claim = classify::split_reason(&memory.content).0;
        (Topic::of(claim), Choices::in_text(claim), subject(claim))
    };
    let (ours, choices, own_subject) = claim(memory);
    let is_rival = |other: &&Memory| {
        let (theirs, their_choices, their_subject) = claim(other);
        let shared = ours.shared_with(&theirs);
        let are_decisions = memory.kind == Kind::Decision && other.kind == Kind::Decision;
        if !are_decisions && own_subject.is_some() && their_subject.is_some() {
            return own_subject == their_subject;
        }
        (are_decisions && choices.differs_from(&their_choices))
            || (shared * 2 >= ours.len().max(theirs.len()) && shared >= ours.len().clamp(1, 2))
    };
    let claims = others.filter(|other| ![memory.kind, other.kind].contains(&Kind::Blocker));
    claims.take(MAX_COMPARED).filter(is_rival).take(MAX_RELATED).collect()
}

/// Returns what "staging is at …" gives a value for.
fn subject(claim: &str) -> Option<Topic> {
    let end = LINKS.iter().filter_map(|link| claim.find(link)).min()?;
    Some(Topic::of(&claim[..end])).filter(|topic| !topic.is_empty())
}

#[cfg(test)]
mod tests {
    use super::gist;

    #[test]
    fn only_light_words_may_differ() {
        assert_eq!(gist("We're using SQLite for the jobs."), gist("use sqlite for jobs"));
        assert_eq!(gist("我们决定使用 SQLite"), gist("用sqlite"));
        for (one, other) in [
            ("Use SQLite, not Redis", "Use Redis, not SQLite"),
            ("Retry", "Do not retry"),
            ("Port 3000", "Port 3001"),
            ("定时清理", "时清理"),
            ("Use C++", "Use C#"),
            ("git branch -d", "git branch -D"),
        ] {
            assert_ne!(gist(one), gist(other));
        }
    }
}

//! Widens a scored passage to the `Window` that is shown of it.

use std::ops::Range;

use anyhow::Result;
use handoff_base::text;

use crate::index::key::Key;
use crate::passage::{self, Passage, Role};
use crate::ranking::{Ranking, Scored};

/// This stands between the user's words and the reply, or between two replies, in one hit.
pub const REPLY_MARK: &str = " ⏎ assistant: ";
/// Less room than this is not worth the start of another passage.
const MIN_REST_UNITS: usize = 30;

pub struct Window {
    /// It is on one line.
    pub text: String,
    pub keys: Range<Key>,
}

impl Ranking<'_> {
    /// Returns the passage with as much around it as fits in `units`. The text stays within one
    /// message, except that it runs on through the replies of its exchange.
    pub fn window(
        &mut self,
        best: &Scored,
        units: usize,
        is_free: &dyn Fn(Key) -> bool,
    ) -> Result<Window> {
        let mut keys = best.key..best.key.plus(1);
        if text::units(&best.passage.text) > units {
            let text = self.best_stretch(&best.passage.text, units);
            return Ok(Window { text, keys });
        }
        self.read(best.key.around(5))?;
        let mut text = self.joined(&keys);
        loop {
            let before = keys.start.plus(-1);
            let can_go_on = is_free(keys.end) && self.goes_on_at(keys.end);
            let mut wider = Vec::new();
            let is_continued = self.passage(keys.start).is_some_and(|it| it.is_continued);
            if is_continued && is_free(before) && self.passage(before).is_some() {
                wider.push((before, before..keys.end));
            }
            if can_go_on {
                wider.push((keys.end, keys.start..keys.end.plus(1)));
            }
            let fitting = wider.into_iter().filter_map(|(added, keys)| {
                let text = self.joined(&keys);
                (text::units(&text) <= units).then(|| (self.full_score(added), keys, text))
            });
            if let Some(chosen) = fitting.max_by(|one, other| one.0.total_cmp(&other.0)) {
                (_, keys, text) = chosen;
                continue;
            }
            if can_go_on && text::units(&text) + MIN_REST_UNITS < units {
                text = text::clip(&self.joined(&(keys.start..keys.end.plus(1))), units);
            }
            return Ok(Window { text, keys });
        }
    }

    /// Returns whether the passage at `key` may be shown together with the one before it.
    fn goes_on_at(&self, key: Key) -> bool {
        let Some((before, own)) = self.passage(key.plus(-1)).zip(self.passage(key)) else {
            return false;
        };
        let is_reply = own.role == Role::Reply
            && own.number == before.number
            && matches!(before.role, Role::User | Role::Reply);
        own.is_continued || is_reply
    }

    fn joined(&self, keys: &Range<Key>) -> String {
        let mut joined = String::new();
        for key in (keys.start.0..keys.end.0).map(Key) {
            let Some(Passage { is_continued, text, .. }) = self.passage(key) else { continue };
            joined += match (key == keys.start, is_continued) {
                (true, true) => "…",
                (false, false) => REPLY_MARK,
                _ => "",
            };
            joined += text;
        }
        text::one_line(&joined)
    }

    /// Returns the part that scores best of a passage that is too long to be shown whole.
    fn best_stretch(&self, text: &str, units: usize) -> String {
        let line = text::one_line(text);
        let mut stretches = Vec::new();
        let mut start = 0;
        for piece in passage::pieces(&line) {
            let stretch = text::clip(&line[start..], units - 1);
            stretches.push((self.score_of_text(&stretch), start, stretch));
            start += piece.len();
        }
        match stretches.into_iter().rev().max_by(|one, other| one.0.total_cmp(&other.0)) {
            Some((_, 1.., stretch)) => format!("…{stretch}"),
            _ => text::clip(&line, units),
        }
    }
}

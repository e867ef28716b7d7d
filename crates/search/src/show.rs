//! Opening a hit: the conversation or the part of a file around it, a page at a time.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use handoff_base::redact::redact;
use handoff_base::store::json;
use handoff_base::text;
use handoff_base::text::{block_quote, time};

use crate::index::key::{Key, Part};
use crate::index::{Index, Origin};
use crate::mark_of;
use crate::passage::Role;

const PAGE_UNITS: usize = 6_000;
/// More passages than a page can hold.
const REACH: i64 = 300;

/// `MARK:N` is the page around a place, `MARK:N+` the one that starts there, and `MARK:N-` the one
/// that ends there.
pub struct Place<'a> {
    mark: &'a str,
    number: u32,
    /// How much of the page comes before it, in percent.
    before: usize,
}

impl<'a> Place<'a> {
    pub fn read(id: &'a str) -> Option<Self> {
        let (mark, place) = id.split_once(':')?;
        let before = if place.ends_with('+') {
            0
        } else if place.ends_with('-') {
            100
        } else {
            35
        };
        Some(Self { mark, number: place.trim_end_matches(['+', '-']).parse().ok()?, before })
    }

    pub fn page(&self, index: &Index, is_visible: &dyn Fn(&Origin) -> bool) -> Result<String> {
        let Self { mark, number, .. } = *self;
        let gone = || format!("what {mark}:{number} stood for is gone; search again");
        let origin = index.origin_marked(mark)?.filter(is_visible).with_context(gone)?;
        if mark_of(&origin.log) == mark {
            return self.call(&origin.log);
        }
        if !origin.is_session() {
            return self.of_file(&origin.path);
        }
        let key = origin.key(Part::Text, 0).plus(i64::from(number) - 1);
        ensure!(key.origin() == origin.id, gone());
        self.of_session(index, &origin, key)?.with_context(gone)
    }

    fn of_session(&self, index: &Index, origin: &Origin, key: Key) -> Result<Option<String>> {
        let all = key.all_of(key.part());
        let near = index.passages(key.plus(-REACH).max(all.start)..key.plus(REACH).min(all.end))?;
        let Some(own) = near.iter().position(|(other, _)| *other == key) else { return Ok(None) };
        let sizes =
            near.iter().map(|(_, it)| text::units(&it.text) + if it.is_continued { 0 } else { 40 });
        let page = self.page_of(own, &Vec::from_iter(sizes));
        let mut lines = vec![format!("Session {} in {}", origin.name, origin.folder)];
        for turn in near[page.clone()].chunk_by(|_, (_, next)| next.is_continued) {
            let (_, first) = &turn[0];
            let speaker = match first.role {
                Role::Abandoned => "user, rewound".to_owned(),
                Role::Error => format!("{} failed", first.label),
                Role::Report => "subagent".to_owned(),
                Role::ClosedNote => format!("{}, no longer holds", first.label),
                _ => first.label.clone(),
            };
            let words = String::from_iter(turn.iter().map(|(_, passage)| passage.text.as_str()));
            let words = if first.is_continued { format!("…{words}") } else { words };
            let (number, at) = (first.number, time::absolute(first.at));
            lines.push(format!("\n#{number} {speaker}, {at}\n{}", block_quote(&words)));
        }
        let number = |index: usize| i64::from(self.number) + index as i64 - own as i64;
        lines.extend(self.footer(&page, near.len(), number));
        Ok(Some(lines.join("\n")))
    }

    fn of_file(&self, path: &Path) -> Result<String> {
        let text = handoff_base::store::read_text(path)?.unwrap_or_default();
        let (text, shown, number) = (redact(&text), path.display(), self.number);
        let lines: Vec<&str> = text.lines().collect();
        let own = (number as usize).checked_sub(1).filter(|own| *own < lines.len());
        let own =
            own.with_context(|| format!("{shown} no longer has a line {number}; search again"))?;
        let page =
            self.page_of(own, &Vec::from_iter(lines.iter().map(|line| text::units(line) + 1)));
        let body =
            text::head_and_tail(lines[page.clone()].join("\n").trim_end(), PAGE_UNITS, PAGE_UNITS);
        let footer = self.footer(&page, lines.len(), |index| index as i64 + 1);
        Ok(Vec::from_iter([format!("{shown}:{number}\n\n{body}")].into_iter().chain(footer))
            .join("\n"))
    }

    fn call(&self, log: &Path) -> Result<String> {
        let (text, number) =
            (handoff_base::store::read_text_lossy(log)?.unwrap_or_default(), self.number);
        let line = text.lines().nth(number.saturating_sub(1) as usize);
        let shown = log.display();
        let line =
            line.with_context(|| format!("{shown} no longer has a line {number}; search again"))?;
        let call = format!("{:#}", json::decode::<serde_json::Value>(line.as_bytes())?);
        Ok(format!(
            "{shown}:{number}\n\n{}",
            text::head_and_tail(&redact(&call), PAGE_UNITS, PAGE_UNITS)
        ))
    }

    /// Which of the pieces with these `sizes` are shown.
    fn page_of(&self, own: usize, sizes: &[usize]) -> std::ops::Range<usize> {
        let (mut page, mut used) = (own..own + 1, sizes[own]);
        let rest: usize = sizes[own..].iter().sum();
        let room_before = match self.before {
            0 => 0,
            share => (PAGE_UNITS * share / 100).max(PAGE_UNITS.saturating_sub(rest) + used),
        };
        while page.start > 0 && used + sizes[page.start - 1] <= room_before {
            page.start -= 1;
            used += sizes[page.start];
        }
        while self.before < 100 && page.end < sizes.len() && used + sizes[page.end] <= PAGE_UNITS {
            used += sizes[page.end];
            page.end += 1;
        }
        page
    }

    fn footer(
        &self,
        page: &std::ops::Range<usize>,
        count: usize,
        number: impl Fn(usize) -> i64,
    ) -> Option<String> {
        let mark = self.mark;
        let earlier = (page.start > 0)
            .then(|| format!("\nEarlier: handoff show {mark}:{}-", number(page.start - 1)));
        let later = (page.end < count)
            .then(|| format!("\nLater: handoff show {mark}:{}+", number(page.end)));
        Some(String::from_iter(earlier.into_iter().chain(later)))
            .filter(|footer| !footer.is_empty())
    }
}

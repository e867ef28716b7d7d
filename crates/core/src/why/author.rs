//! Finds the edit that wrote a line, by comparing texts.
//!
//! A formatter may since have indented, wrapped or joined the line. So texts are compared without
//! their line breaks, and without the other characters that formatters add and remove.

use std::ops::Range;

use super::edits::Edit;

/// A shorter text could be in an edit by chance.
const MIN_DISTINCT_BYTES: usize = 5;
/// A line that is not distinct is looked for with up to so many of its neighbours.
const MAX_NEIGHBOURS: usize = 60;

/// This is a file's text as it is compared.
pub struct Text {
    whole: String,
    /// These are the offsets at which its lines start, and that of its end.
    starts: Vec<usize>,
}

pub struct PlacedEdit<'a> {
    pub edit: &'a Edit,
    /// All that the edit wrote still stands in this one place of the file.
    place: Option<Range<usize>>,
}

pub fn without_layout(text: &str) -> String {
    text.replace(|it: char| it.is_whitespace() || "'\",;\u{feff}".contains(it), "")
}

impl Text {
    pub fn of(text: &str) -> Self {
        let mut whole = String::new();
        let mut starts = vec![0];
        for line in text.lines() {
            whole += &without_layout(line);
            starts.push(whole.len());
        }
        Self { whole, starts }
    }

    pub fn place<'a>(&self, edit: &'a Edit) -> PlacedEdit<'a> {
        let start = self.only_place_of(&edit.new);
        PlacedEdit { edit, place: start.map(|start| start..start + edit.new.len()) }
    }

    /// `edits` has the latest first. One that replaced the whole file may only have carried the
    /// line over, so it gives way to an earlier one that has the line too.
    pub fn author_of<'p, 'a: 'p>(
        &self,
        number: usize,
        edits: impl Iterator<Item = &'p PlacedEdit<'a>>,
    ) -> Option<&'a Edit> {
        let line = *self.starts.get(number.checked_sub(1)?)?..*self.starts.get(number)?;
        let mut author = None;
        for PlacedEdit { edit, place } in edits {
            let old = edit.old.as_deref().unwrap_or_default();
            let adds = |part: &str| edit.new.matches(part).count() > old.matches(part).count();
            let has_written = match place {
                Some(place) if !line.is_empty() => {
                    let shared = line.start.max(place.start)..line.end.min(place.end);
                    !shared.is_empty() && adds(&self.whole[shared])
                }
                _ => {
                    (line.is_empty() || adds(&self.whole[line.clone()]))
                        && self.distinct_runs(number, &edit.new).any(adds)
                }
            };
            if has_written {
                author = Some(*edit);
                if edit.old.is_some() {
                    break;
                }
            }
        }
        author
    }

    /// Widens a line by the neighbours that `written` has too, until it stands only once in the
    /// file. It does so twice: downwards first, and upwards first.
    fn distinct_runs<'t>(
        &'t self,
        number: usize,
        written: &'t str,
    ) -> impl Iterator<Item = &'t str> {
        let run = move |lines: &Range<usize>| {
            let part = &self.whole[*self.starts.get(lines.start)?..*self.starts.get(lines.end)?];
            written.contains(part).then_some(part)
        };
        [false, true].into_iter().filter_map(move |prefers_up| {
            let mut lines = number - 1..number;
            while lines.len() <= MAX_NEIGHBOURS {
                let part = run(&lines)?;
                if self.only_place_of(part).is_some() {
                    return Some(part);
                }
                let down = Some(lines.start..lines.end + 1);
                let up = lines.start.checked_sub(1).map(|start| start..lines.end);
                let wider = if prefers_up { [up, down] } else { [down, up] };
                lines = wider.into_iter().flatten().find(|wider| run(wider).is_some())?;
            }
            None
        })
    }

    fn only_place_of(&self, part: &str) -> Option<usize> {
        if part.len() < MIN_DISTINCT_BYTES {
            return None;
        }
        let mut places = memchr::memmem::find_iter(self.whole.as_bytes(), part);
        let first = places.next()?;
        places.next().is_none().then_some(first)
    }
}

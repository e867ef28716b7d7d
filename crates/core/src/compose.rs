//! Fits sections into a budget. Each has a share, and the room that it leaves goes to the others.

use handoff_base::text;

/// A text is limited both in UTF-16 units and in lines.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Size {
    pub units: usize,
    pub lines: usize,
}

/// An item is shown whole or not at all.
pub struct Item {
    pub text: String,
    /// This longer form is shown if there is room to spare.
    pub fuller: Option<String>,
    /// Items are shown in this order, whichever were chosen.
    pub order: usize,
    /// Among sections of one rank, unused room goes to the item with the lowest first.
    pub turn: usize,
}

#[derive(Default)]
pub struct Section {
    /// Neighbours with the same heading share it.
    pub heading: &'static str,
    pub lead: String,
    /// The most wanted item comes first.
    pub items: Vec<Item>,
    /// This many more items exist, and count as left out.
    pub unlisted: usize,
    /// The section is sure of this percentage of the budget.
    pub share: usize,
    /// The section with the lowest rank gets unused room first.
    pub rank: u8,
    /// Inline items run on in one line, as file names do.
    pub is_inline: bool,
    /// The items are called this when some are left out.
    pub noun: &'static str,
}

#[derive(Default)]
pub struct Composed {
    pub text: String,
    /// This counts the items of each noun that did not fit.
    pub left_out: Vec<(&'static str, usize)>,
    pub has_shortened: bool,
}

struct Selection<'a> {
    section: &'a Section,
    /// These are the texts of its first items.
    shown: Vec<&'a str>,
}

/// Returns items that are both chosen and shown in the order of `texts`.
pub fn in_order(texts: impl Iterator<Item = String>) -> Vec<Item> {
    texts.enumerate().map(|(order, text)| Item::new(order, text)).collect()
}

impl Size {
    pub fn of(text: &str) -> Self {
        Self { units: text::units(text) + 1, lines: text.split('\n').count() }
    }

    pub fn minus(self, other: Self) -> Self {
        Self {
            units: self.units.saturating_sub(other.units),
            lines: self.lines.saturating_sub(other.lines),
        }
    }

    fn plus(self, other: Self) -> Self {
        Self { units: self.units + other.units, lines: self.lines + other.lines }
    }

    fn has_room_for(self, other: Self) -> bool {
        other.units <= self.units && other.lines <= self.lines
    }
}

/// Calls `write` with smaller budgets until its text fits in `max_bytes`. How many bytes a unit
/// takes depends on what is chosen, so it has to be tried.
pub fn within_bytes(max_bytes: usize, mut budget: Size, write: impl Fn(Size) -> String) -> String {
    loop {
        let text = write(budget);
        match shrunk(budget, &text, max_bytes) {
            Some(smaller) => budget = smaller,
            None => return text,
        }
    }
}

/// Returns the budget to try next, if `text` was written within `budget` and has too many bytes.
pub(crate) fn shrunk(budget: Size, text: &str, max_bytes: usize) -> Option<Size> {
    if text.len() <= max_bytes || budget.units == 0 {
        return None;
    }
    let fitting = text::units(text) * max_bytes / text.len();
    Some(Size { units: fitting.min(budget.units * 9 / 10), ..budget })
}

impl Section {
    pub fn new(heading: &'static str, items: Vec<Item>) -> Self {
        Self { heading, items, ..Self::default() }
    }

    /// Returns a section with an item for each line. Its heading also serves as its noun.
    pub(crate) fn of_lines(heading: &'static str, share: usize, lines: Vec<String>) -> Self {
        Self { share, noun: heading, ..Self::new(heading, in_order(lines.into_iter())) }
    }
}

impl Item {
    pub fn new(order: usize, text: String) -> Self {
        Self { text, fuller: None, order, turn: 0 }
    }
}

/// Items grow to their fuller form while the text stays under `comfortable_units`.
/// With `blank`, an empty section is shown with that line under its heading.
pub fn compose(
    sections: &[Section],
    budget: Size,
    comfortable_units: usize,
    blank: Option<&str>,
) -> Composed {
    let mut selections: Vec<Selection<'_>> =
        sections.iter().map(|section| Selection { section, shown: Vec::new() }).collect();
    let blanks = blank.iter().flat_map(|blank| {
        sections.iter().map(move |section| Size::of(&format!("\n## {}\n{blank}", section.heading)))
    });
    let budget = budget.minus(blanks.fold(Size::default(), Size::plus));
    let mut free = budget;
    for selection in &mut selections {
        let share = selection.section.share;
        let room = Size { units: budget.units * share / 100, lines: budget.lines * share / 100 };
        free = free.minus(selection.take(room));
    }
    let mut ranked: Vec<&mut Selection<'_>> = selections.iter_mut().collect();
    ranked.sort_by_key(|selection| selection.section.rank);
    for equals in ranked.chunk_by_mut(|one, next| one.section.rank == next.section.rank) {
        free = take_in_turn(equals, free);
    }
    free.units = free.units.saturating_sub(budget.units.saturating_sub(comfortable_units));
    for selection in &mut ranked {
        free = free.minus(selection.grow(free));
    }
    let left_out = selections.iter().map(|Selection { section, shown }| {
        (section.noun, section.items.len() - shown.len() + section.unlisted)
    });
    let groups =
        selections.chunk_by(|first, second| first.section.heading == second.section.heading);
    Composed {
        text: groups.map(|group| render(group, blank)).collect(),
        left_out: left_out.filter(|(_, count)| *count > 0).collect(),
        has_shortened: selections.iter().any(Selection::has_shortened),
    }
}

/// Returns the room that is left.
fn take_in_turn(selections: &mut [&mut Selection<'_>], mut free: Size) -> Size {
    let mut wanting: Vec<_> = selections.iter_mut().collect();
    while let Some(index) = (0..wanting.len()).min_by_key(|index| wanting[*index].next_turn()) {
        match wanting[index].take_next(free) {
            Some(used) => free = free.minus(used),
            None => _ = wanting.remove(index),
        }
    }
    free
}

fn render(group: &[Selection<'_>], blank: Option<&str>) -> String {
    let body: String = group.iter().map(Selection::body).collect();
    let body = if body.is_empty() { blank.map(|blank| format!("{blank}\n")) } else { Some(body) };
    body.map(|body| format!("\n## {}\n{body}", group[0].section.heading)).unwrap_or_default()
}

impl Selection<'_> {
    /// Takes items in order for as long as they fit, and returns the room used. Stopping, and not
    /// passing on to smaller items, leaves no gaps in a history.
    fn take(&mut self, room: Size) -> Size {
        let mut used = Size::default();
        while let Some(size) = self.take_next(room.minus(used)) {
            used = used.plus(size);
        }
        used
    }

    fn take_next(&mut self, room: Size) -> Option<Size> {
        let section = self.section;
        let item = section.items.get(self.shown.len())?;
        let mut size = Size::of(&item.text);
        if section.is_inline {
            size = Size { units: size.units + 1, lines: 0 };
        }
        if self.shown.is_empty() {
            size = size.plus(Size::of(&format!("\n## {}\n{}", section.heading, section.lead)));
        }
        if !room.has_room_for(size) {
            return None;
        }
        self.shown.push(&item.text);
        Some(size)
    }

    fn next_turn(&self) -> Option<usize> {
        self.section.items.get(self.shown.len()).map(|item| item.turn)
    }

    fn grow(&mut self, room: Size) -> Size {
        let mut used = Size::default();
        for (item, shown) in self.section.items.iter().zip(&mut self.shown) {
            let Some(fuller) = item.fuller.as_deref() else { continue };
            let grown = used.plus(Size::of(fuller).minus(Size::of(shown)));
            if room.has_room_for(grown) {
                used = grown;
                *shown = fuller;
            }
        }
        used
    }

    fn has_shortened(&self) -> bool {
        let mut shown = self.section.items.iter().zip(&self.shown);
        shown.any(|(item, shown)| item.fuller.is_some() && *shown == item.text)
    }

    fn body(&self) -> String {
        let Section { items, lead, is_inline, .. } = self.section;
        let mut shown: Vec<_> = items.iter().zip(&self.shown).collect();
        shown.sort_by_key(|(item, _)| item.order);
        let texts: Vec<&str> = shown.into_iter().map(|(_, text)| *text).collect();
        if texts.is_empty() {
            String::new()
        } else if *is_inline {
            format!("{lead} {}\n", texts.join(", "))
        } else if lead.is_empty() {
            format!("{}\n", texts.join("\n"))
        } else {
            format!("{lead}\n{}\n", texts.join("\n"))
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn section(heading: &'static str, rank: u8, texts: Vec<String>) -> Section {
        let item = |(order, text): (usize, String)| Item {
            fuller: Some(text.repeat(3)),
            ..Item::new(order, text)
        };
        let items = texts.into_iter().enumerate().map(item).collect();
        Section {
            heading,
            lead: "Lead:".into(),
            items,
            share: 30,
            rank,
            noun: heading,
            ..Section::default()
        }
    }

    #[test]
    fn a_greedy_section_leaves_the_others_their_share() {
        let many = |word: &str| (0..100).map(|number| format!("{word} {number}")).collect();
        let sections = [
            section("A", 0, many("first")),
            section("B", 1, many("second")),
            section("C", 2, vec![]),
        ];
        let composed = compose(&sections, Size { units: 300, lines: 100 }, 0, None);
        let count = |word: &str| composed.text.matches(word).count();
        assert_eq!((count("first"), count("second")), (23, 8));
        assert_eq!(composed.left_out, [("A", 77), ("B", 92)]);
    }

    proptest! {
        #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_budget_is_never_passed(
            texts in prop::collection::vec(prop::collection::vec("[a修😀\n ]{1,90}", 0..30), 3),
            units in 100_usize..3_000,
            lines in 12_usize..80,
            has_blanks: bool,
        ) {
            let sections: Vec<_> = ["A", "A", "B"].into_iter().zip(texts).map(|(heading, texts)| section(heading, 0, texts)).collect();
            let composed = compose(&sections, Size { units, lines }, units, has_blanks.then_some("none"));
            prop_assert!(text::units(&composed.text) <= units && composed.text.lines().count() <= lines);
        }
    }
}

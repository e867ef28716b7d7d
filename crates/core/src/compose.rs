//! Fitting sections into a budget. Each has a reserved share, and room that one leaves passes down.

use handoff_base::text;

/// Both limits of a text.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Size {
    pub units: usize,
    pub lines: usize,
}

/// Shown whole or not at all.
pub struct Item {
    pub text: String,
    /// A longer form, for when there is room to spare.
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
    /// The most wanted first.
    pub items: Vec<Item>,
    /// How many more there are, which count as left out.
    pub unlisted: usize,
    /// Of the budget, in percent.
    pub share: usize,
    /// Who gets unused room: the lowest first.
    pub rank: u8,
    /// Whether the items run on in one line, as file names do.
    pub is_inline: bool,
    /// What its items are called when some are left out.
    pub noun: &'static str,
}

#[derive(Default)]
pub struct Composed {
    pub text: String,
    /// How many items of each noun did not fit.
    pub left_out: Vec<(&'static str, usize)>,
    pub has_shortened: bool,
}

struct Choice<'a> {
    section: &'a Section,
    /// The texts of its first items.
    shown: Vec<&'a str>,
}

/// The first are wanted most, and shown first.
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

    fn holds(self, other: Self) -> bool {
        other.units <= self.units && other.lines <= self.lines
    }
}

/// What `write` gives for `budget`, or for a smaller one if that is too many bytes. How many bytes a
/// unit takes depends on what is chosen, so it has to be tried.
pub fn within_bytes(max_bytes: usize, mut budget: Size, write: impl Fn(Size) -> String) -> String {
    loop {
        let text = write(budget);
        match shrunk(budget, &text, max_bytes) {
            Some(smaller) => budget = smaller,
            None => return text,
        }
    }
}

/// The budget to try next, if `text` was written within `budget` and has too many bytes.
pub(crate) fn shrunk(budget: Size, text: &str, max_bytes: usize) -> Option<Size> {
    (text.len() > max_bytes && budget.units > 0).then(|| {
        let fitting = text::units(text) * max_bytes / text.len();
        Size { units: fitting.min(budget.units * 9 / 10), ..budget }
    })
}

impl Section {
    pub fn new(heading: &'static str, items: Vec<Item>) -> Self {
        Self { heading, items, ..Self::default() }
    }
}

impl Item {
    pub fn new(order: usize, text: String) -> Self {
        Self { text, fuller: None, order, turn: 0 }
    }
}

/// Items grow to their fuller form while the text stays under `comfortable` units.
/// With `blank`, an empty section is shown with that line under its heading.
pub fn compose(
    sections: &[Section],
    budget: Size,
    comfortable: usize,
    blank: Option<&str>,
) -> Composed {
    let mut choices: Vec<Choice<'_>> =
        sections.iter().map(|section| Choice { section, shown: Vec::new() }).collect();
    let blanks = blank.iter().flat_map(|blank| {
        sections.iter().map(move |section| Size::of(&format!("\n## {}\n{blank}", section.heading)))
    });
    let budget = budget.minus(blanks.fold(Size::default(), Size::plus));
    let mut free = budget;
    for choice in &mut choices {
        let share = choice.section.share;
        free =
            free.minus(choice.take(Size {
                units: budget.units * share / 100,
                lines: budget.lines * share / 100,
            }));
    }
    let mut ranked: Vec<&mut Choice<'_>> = choices.iter_mut().collect();
    ranked.sort_by_key(|choice| choice.section.rank);
    for equals in ranked.chunk_by_mut(|one, next| one.section.rank == next.section.rank) {
        free = take_in_turn(equals, free);
    }
    free.units = free.units.saturating_sub(budget.units.saturating_sub(comfortable));
    for choice in &mut ranked {
        free = free.minus(choice.grow(free));
    }
    let left_out = choices.iter().map(|choice| {
        (
            choice.section.noun,
            choice.section.items.len() - choice.shown.len() + choice.section.unlisted,
        )
    });
    Composed {
        text: choices
            .chunk_by(|first, second| first.section.heading == second.section.heading)
            .map(|group| render(group, blank))
            .collect(),
        left_out: left_out.filter(|(_, count)| *count > 0).collect(),
        has_shortened: choices.iter().any(Choice::has_shortened),
    }
}

/// Returns the room that is left.
fn take_in_turn(choices: &mut [&mut Choice<'_>], mut free: Size) -> Size {
    let mut wanting: Vec<_> = choices.iter_mut().collect();
    while let Some(index) = (0..wanting.len()).min_by_key(|index| wanting[*index].next_turn()) {
        match wanting[index].take_next(free) {
            Some(used) => free = free.minus(used),
            None => _ = wanting.remove(index),
        }
    }
    free
}

fn render(group: &[Choice<'_>], blank: Option<&str>) -> String {
    let body: String = group.iter().map(Choice::body).collect();
    let body = if body.is_empty() { blank.map(|blank| format!("{blank}\n")) } else { Some(body) };
    body.map(|body| format!("\n## {}\n{body}", group[0].section.heading)).unwrap_or_default()
}

impl Choice<'_> {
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
        room.holds(size).then(|| {
            self.shown.push(&item.text);
            size
        })
    }

    fn next_turn(&self) -> Option<usize> {
        self.section.items.get(self.shown.len()).map(|item| item.turn)
    }

    fn grow(&mut self, room: Size) -> Size {
        let mut used = Size::default();
        for (item, shown) in self.section.items.iter().zip(&mut self.shown) {
            let Some(fuller) = item.fuller.as_deref() else { continue };
            let grown = used.plus(Size::of(fuller).minus(Size::of(shown)));
            if room.holds(grown) {
                (used, *shown) = (grown, fuller);
            }
        }
        used
    }

    fn has_shortened(&self) -> bool {
        self.section
            .items
            .iter()
            .zip(&self.shown)
            .any(|(item, shown)| item.fuller.is_some() && *shown == item.text)
    }

    fn body(&self) -> String {
        let mut shown: Vec<_> = self
            .section
            .items
            .iter()
            .zip(&self.shown)
            .map(|(item, shown)| (item.order, *shown))
            .collect();
        shown.sort_by_key(|(order, _)| *order);
        let texts: Vec<&str> = shown.into_iter().map(|(_, text)| text).collect();
        let lead = &self.section.lead;
        match () {
            () if texts.is_empty() => String::new(),
            () if self.section.is_inline => format!("{lead} {}\n", texts.join(", ")),
            () if lead.is_empty() => format!("{}\n", texts.join("\n")),
            () => format!("{lead}\n{}\n", texts.join("\n")),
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

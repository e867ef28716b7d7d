//! The wordings by which people lay down a rule or take one back. `text::phrase` explains the notation.

mod chinese;
mod english;

pub use chinese::CHINESE;
pub use english::ENGLISH;

/// The phrases of one language.
pub struct Cues {
    /// Words that may come before the point of a clause.
    pub lead_ins: &'static str,
    /// They say outright that something holds beyond the present task.
    pub lasting: &'static [&'static str],
    /// Bans, duties and preferences, which hold until the user says otherwise.
    pub binding: &'static [&'static str],
    /// Too common to make a rule, but a message with one is more likely to matter later.
    pub hints: &'static [&'static str],
    /// Clauses that look like the above and are reports, idioms or single requests.
    pub lookalikes: &'static [&'static str],
    /// They confine a whole sentence to the present task.
    pub one_off: &'static [&'static str],
    /// Questions that are requests.
    pub polite: &'static [&'static str],
    /// A line after which each list item is a rule.
    pub headings: &'static [&'static str],
    pub bans: &'static [&'static str],
    /// They take something back or allow it.
    pub lifts: &'static [&'static str],
    /// They announce that things are different now, even where they share no word with a rule.
    pub changes: &'static [&'static str],
    /// They may do so, or may be part of any request.
    pub turns: &'static [&'static str],
    /// They take back the last rule without naming its subject.
    pub retractions: &'static [&'static str],
    pub retractions_of_all: &'static [&'static str],
}

//! The wordings by which people lay down a rule or take one back. `text::phrase` explains the notation.

mod chinese;
mod english;

pub use chinese::CHINESE;
pub use english::ENGLISH;
use handoff_base::text::phrase::Phrases;

/// The phrases of one language.
pub struct Cues {
    /// Words that may come before the point of a clause.
    pub lead_ins: &'static str,
    /// They say outright that something holds beyond the present task.
    pub lasting: Phrases,
    /// Bans, duties and preferences, which hold until the user says otherwise.
    pub binding: Phrases,
    /// Clauses that look like the above and are reports, idioms or single requests.
    pub lookalikes: Phrases,
    /// They confine a whole sentence to the present task.
    pub one_off: Phrases,
    /// Questions that are requests.
    pub polite: Phrases,
    /// A line after which each list item is a rule.
    pub headings: Phrases,
    pub bans: Phrases,
    /// They take something back or allow it.
    pub lifts: Phrases,
    /// They announce that things are different now, even where they share no word with a rule.
    pub changes: Phrases,
    /// Words such as "actually", which may announce a change or be part of any request.
    pub changes_of_course: Phrases,
    /// They take back the last rule without naming its subject.
    pub retractions: Phrases,
    pub retractions_of_all: Phrases,
}

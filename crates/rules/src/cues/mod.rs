//! Lists the `Cues` by which people lay down a rule or take one back. `text::phrase` explains the
//! notation.

mod chinese;
mod english;

pub use chinese::CHINESE;
pub use english::ENGLISH;
use handoff_base::text::phrase::Phrases;

/// Each language has its own set of these phrases.
pub struct Cues {
    /// These words may come before the point of a clause.
    pub lead_ins: &'static str,
    /// They say outright that something holds beyond the present task.
    pub lasting: Phrases,
    /// They state bans, duties and preferences, which hold until the user says otherwise.
    pub binding: Phrases,
    /// They look like the above, but are reports, idioms or single requests.
    pub lookalikes: Phrases,
    /// They confine a whole sentence to the present task.
    pub one_off: Phrases,
    /// They make a question a request.
    pub polite: Phrases,
    /// They mark a line after which each list item is a rule.
    pub headings: Phrases,
    pub bans: Phrases,
    /// They take something back or allow it.
    pub lifts: Phrases,
    /// They announce that things are different now, even where they share no word with a rule.
    pub changes: Phrases,
    /// They are words such as "actually", which may announce a change or be part of any request.
    pub changes_of_course: Phrases,
    /// They take back the last rule without naming its subject.
    pub retractions: Phrases,
    pub retractions_of_all: Phrases,
}

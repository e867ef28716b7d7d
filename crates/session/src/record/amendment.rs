//! Defines what enters a record from outside its transcript. A rewind or a fork builds the record
//! anew, and makes each of these changes again at the point where it was first made.

use handoff_base::Timestamp;
use handoff_rules::Rules;
use serde::{Deserialize, Serialize};

use super::review::{ReviewAction, Reviewed};
use super::written::{Notebook, Place};
use super::{OPEN_SUMMARIES, Record, Resumed, SummarySource};

/// The function that makes such a change pushes it to `Record::amendments`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Amendment {
    /// A model wrote this when we asked it to.
    Notes {
        reply: String,
        place: Place,
        at: Timestamp,
        /// This says whether the user typed it instead, with `handoff save`.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_by_user: bool,
    },
    Inheritance {
        source: Resumed,
        next_step: Option<String>,
        earlier: Option<Box<Record>>,
    },
    /// These are the rules of the session that the user cleared.
    Rules(Rules),
    /// The user dropped, edited or kept a rule or a note.
    Review {
        reviewed: Reviewed,
        ruling: ReviewAction,
    },
    /// A hook saw this summary, and the transcript does not have it yet.
    Summary {
        text: String,
        at: Timestamp,
    },
}

impl Amendment {
    /// Returns whether it only tells of the conversation so far, and so is abandoned with it.
    pub fn is_rewindable(&self) -> bool {
        matches!(self, Self::Notes { .. })
    }
}

impl Record {
    pub(crate) fn amend_again(&mut self, amendment: Amendment) {
        let unsaved = self.amendments.len();
        match amendment {
            Amendment::Notes { reply, place, at, is_by_user } => {
                self.file_notes(&Notebook::read(&reply).by_user(is_by_user), place, at);
            }
            Amendment::Inheritance { source, next_step, earlier } => {
                self.inherit(source, next_step.as_deref(), earlier.as_deref());
            }
            Amendment::Rules(earlier) => self.take_over_rules(earlier),
            Amendment::Review { reviewed, ruling } => self.review_again(reviewed, &ruling),
            Amendment::Summary { text, at } => self.file_summary(text, at, SummarySource::Hook),
        }
        self.amendments.truncate(unsaved);
    }

    pub(crate) fn summaries_from_hooks(&self) -> impl Iterator<Item = Amendment> {
        let latest =
            self.summaries.iter().skip(self.summaries.len().saturating_sub(OPEN_SUMMARIES));
        let unconfirmed = latest.filter(|summary| summary.source == SummarySource::Hook);
        unconfirmed.map(|summary| Amendment::Summary { text: summary.text.clone(), at: summary.at })
    }
}

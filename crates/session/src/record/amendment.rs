//! Defines what enters a record from outside its transcript. A rewind or a fork builds the record
//! anew, and makes each of these changes again at the point where it was first made.

use handoff_base::Timestamp;
use handoff_rules::Rules;
use handoff_rules::check::StoredChecks;
use handoff_rules::reading::Reading;
use serde::{Deserialize, Serialize};

use super::review::{ReviewAction, Reviewed};
use super::written::{Notebook, Place};
use super::{OPEN_SUMMARIES, Record, Resumed, SummarySource};
use crate::reader_state::MessageMark;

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
    /// A model has read this message for rules.
    Reading {
        message: MessageMark,
        reading: Reading,
    },
    /// A rule's checks were written, turned off or overridden.
    Checks(StoredChecks),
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
            Amendment::Reading { message, reading } => _ = self.file_reading(message, reading),
            Amendment::Checks(checks) => self.store_checks(checks),
            Amendment::Summary { text, at } => self.file_summary(text, at, SummarySource::Hook),
        }
        self.amendments.truncate(unsaved);
    }

    /// Returns false if the message is not in the record, as after a rewind.
    pub fn file_reading(&mut self, message: MessageMark, reading: Reading) -> bool {
        let conversation = &mut self.conversation;
        let found = conversation.history().find(|it| message.is_of(it));
        let Some(number) = found.map(|it| it.number) else { return false };
        conversation.rules.take_reading(number, &reading);
        let latest_request = conversation.requests().next_back().map_or(0, |it| it.number);
        conversation.rules.end_requests_before(latest_request);
        self.amendments.push(Amendment::Reading { message, reading });
        self.needs_spare = true;
        true
    }

    pub fn store_checks(&mut self, checks: StoredChecks) {
        self.conversation.rules.store_checks(checks.clone());
        self.amendments.push(Amendment::Checks(checks));
        self.needs_spare = true;
    }

    pub(crate) fn summaries_from_hooks(&self) -> impl Iterator<Item = Amendment> {
        let latest =
            self.summaries.iter().skip(self.summaries.len().saturating_sub(OPEN_SUMMARIES));
        let unconfirmed = latest.filter(|summary| summary.source == SummarySource::Hook);
        unconfirmed.map(|summary| Amendment::Summary { text: summary.text.clone(), at: summary.at })
    }
}

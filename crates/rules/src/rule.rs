//! Defines a `Rule`, with the later sentences that lift it.

use std::ops::Not;

use handoff_base::text::topic::Topic;
use serde::{Deserialize, Serialize};

use crate::FollowUp;
use crate::reading::Lasts;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    pub(crate) number: u32,
    pub quote: Quote,
    /// Its wording says that it outlasts the task at hand.
    pub is_lasting: bool,
    /// A model has said how long it holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lasts: Option<Lasts>,
    /// The guard heeds these later sentences, in order.
    pub sequels: Vec<FollowUp>,
    /// A model or the user has ended it.
    pub is_retired: bool,
    /// It has become the long-term memory with this id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory: Option<String>,
    pub(crate) topic: Topic,
    /// A model made it a rule, and not its wording.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) is_adopted: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) is_pasted: bool,
    /// The user has dropped it. It is kept, retired, so that no summary can bring it back.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) is_dropped: bool,
    /// It had these words before the user edited it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) first_wording: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) gloss: Option<String>,
    /// Nothing reads it, but this version of the format requires it.
    #[serde(default)]
    pub(crate) is_ban: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    /// This is the number of the user's message, or `EARLIER_SESSION`.
    pub message: u32,
    pub text: String,
}

impl Rule {
    pub(crate) fn new(number: u32, quote: Quote) -> Self {
        Self {
            number,
            topic: Topic::of(&quote.text),
            quote,
            is_lasting: true,
            lasts: None,
            sequels: Vec::new(),
            is_retired: false,
            memory: None,
            is_adopted: false,
            is_pasted: false,
            is_dropped: false,
            first_wording: None,
            gloss: None,
            is_ban: false,
        }
    }

    pub fn id(&self) -> String {
        format!("R{}", self.number)
    }

    /// Returns whether it stood in pasted text, which the user may not have written.
    pub fn is_pasted(&self) -> bool {
        self.is_pasted
    }

    pub fn is_dropped(&self) -> bool {
        self.is_dropped
    }

    /// Returns its words as they stand in the user's message, whatever edit came later.
    pub fn as_typed(&self) -> &str {
        self.first_wording.as_ref().unwrap_or(&self.quote.text)
    }

    /// Returns what a model said that its words mean. That has no authority of its own.
    pub fn gloss(&self) -> Option<&str> {
        self.gloss.as_deref()
    }

    /// Returns whether the user has dropped or edited it.
    pub fn is_settled_by_user(&self) -> bool {
        self.is_dropped || self.first_wording.is_some()
    }

    /// Returns the user's later words that lift it, or a part of it.
    pub fn lifts(&self) -> impl Iterator<Item = &Quote> {
        self.sequels
            .iter()
            .filter(|follow_up| follow_up.is_about_rule)
            .map(|follow_up| &follow_up.quote)
    }

    pub(crate) fn drop_for_good(&mut self) {
        self.is_dropped = true;
        self.is_retired = true;
    }
}

//! One rule, with the later messages that bear on it.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::text::topic::Topic;

const MOST_FOLLOW_UPS: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    pub(super) number: u32,
    pub quote: Quote,
    /// Whether its wording says that it outlasts the task at hand.
    pub is_lasting: bool,
    /// Later messages that may change or lift it, in order.
    pub sequels: Vec<FollowUp>,
    /// Set when a summary confirms that one of those lifted it.
    pub is_retired: bool,
    /// The id of the long-term memory that it has become.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory: Option<String>,
    pub(super) is_ban: bool,
    pub(super) topic: Topic,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(super) is_adopted: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(super) is_pasted: bool,
    /// Set when the user drops it. It is kept, retired, so that no summary can bring it back.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(super) is_dropped: bool,
    /// The words that it had before the user edited it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) first_wording: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) gloss: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    /// The number of the user's message, or `EARLIER_SESSION`.
    pub message: u32,
    pub text: String,
}

/// A later sentence of the user's that may change or lift a rule.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FollowUp {
    pub quote: Quote,
    /// Whether it is worded as taking something back.
    pub(super) is_lift: bool,
    /// "Ignore all my earlier rules."
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(super) is_of_all_rules: bool,
}

impl FollowUp {
    pub(super) fn new(quote: Quote, is_lift: bool) -> Self {
        Self { quote, is_lift, is_of_all_rules: false }
    }
}

impl Rule {
    pub(super) fn new(number: u32, quote: Quote, topic: Topic, is_ban: bool) -> Self {
        Self {
            number,
            quote,
            is_lasting: true,
            sequels: Vec::new(),
            is_retired: false,
            memory: None,
            is_ban,
            topic,
            is_adopted: false,
            is_pasted: false,
            is_dropped: false,
            first_wording: None,
            gloss: None,
        }
    }

    pub fn id(&self) -> String {
        format!("R{}", self.number)
    }

    /// Whether a model's `RULE:` line made it a rule, and not its wording.
    pub fn is_adopted(&self) -> bool {
        self.is_adopted
    }

    /// Whether it stood in pasted text, which the user may not have written.
    pub fn is_pasted(&self) -> bool {
        self.is_pasted
    }

    pub fn is_dropped(&self) -> bool {
        self.is_dropped
    }

    /// Its words as they stand in the user's message, whatever edit came later.
    pub fn as_typed(&self) -> &str {
        self.first_wording.as_ref().unwrap_or(&self.quote.text)
    }

    /// What a model said that its words mean. It has no authority of its own.
    pub fn gloss(&self) -> Option<&str> {
        self.gloss.as_deref()
    }

    /// Whether the user has dropped or edited it.
    pub(crate) fn is_settled_by_user(&self) -> bool {
        self.is_dropped || self.first_wording.is_some()
    }

    pub(super) fn attach(&mut self, follow_up: FollowUp) {
        let Quote { message, text } = &follow_up.quote;
        self.sequels.retain(|known| known.quote.text != *text);
        let index = self.sequels.partition_point(|known| known.quote.message <= *message);
        self.sequels.insert(index, follow_up);
        if self.sequels.len() > MOST_FOLLOW_UPS {
            // The first lift and the newest follow-up always stay. Of the others, the oldest that
            // is no lift goes. If all are lifts, the second does.
            let older = &self.sequels[..MOST_FOLLOW_UPS];
            let spare = older.iter().position(|known| !known.is_lift).unwrap_or(1);
            self.sequels.remove(spare);
        }
    }
}

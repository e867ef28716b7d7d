//! One rule, with the later messages that bear on it.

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
    pub(super) is_ban: bool,
    pub(super) topic: Topic,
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
}

impl Rule {
    pub fn id(&self) -> String {
        format!("R{}", self.number)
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

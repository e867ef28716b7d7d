//! Gives up old exchanges to be sealed, and keeps at hand the few messages that are still needed.

use std::ops::Range;

use handoff_rules::voice;

use super::user_input::MAX_REWIND_MESSAGES;
use super::{Conversation, Counts};
use crate::record::exchange::{Delivery, Exchange, Message};

/// The first messages say what the session is for.
const FIRST_KEPT: usize = 5;
/// A restore gives these even if it does not read as far back as their files.
const LATEST_KEPT: usize = 120;
/// The copy of a long message keeps so much of its start and of its end.
const COPY_UNITS: (usize, usize) = (6_000, 2_000);

impl Conversation {
    /// Takes out the oldest exchanges, up to `bytes`. The last may be only the start of one.
    pub(crate) fn take_oldest(&mut self, bytes: usize) -> Vec<Exchange> {
        let mut left = bytes;
        let mut whole = 0;
        while let Some(size) = self.exchanges.get(whole).map(Exchange::bytes)
            && size <= left
        {
            left -= size;
            whole += 1;
        }
        let mut taken: Vec<Exchange> = self.exchanges.drain(..whole).collect();
        if left > 0
            && let Some(next) = self.exchanges.first_mut()
        {
            taken.push(next.split_off_start(left));
            if next.steps.is_empty() {
                self.exchanges.remove(0);
            }
        }
        for message in taken.iter().filter_map(|exchange| exchange.message.as_ref()) {
            let text = voice::head_and_tail(&message.text, COPY_UNITS.0, COPY_UNITS.1);
            self.earlier.push(Message { text, ..message.clone() });
        }
        taken
    }

    /// Lets go of the copies that nothing needs any more. The messages after `compacted_at` are
    /// still in the context, so the user can rewind to one and the next summary can quote one.
    pub(crate) fn drop_unneeded_copies(&mut self, compacted_at: u32) {
        let in_context =
            (self.latest_number().saturating_sub(compacted_at) as usize).min(MAX_REWIND_MESSAGES);
        let open = self.exchanges.iter().filter(|exchange| exchange.message.is_some()).count();
        let latest = in_context.max(LATEST_KEPT).saturating_sub(open).max(1);
        let older = &self.earlier[..self.earlier.len().saturating_sub(latest)];
        let Some(last_of_older) = older.last().map(|message| message.number) else { return };

        let history = older.iter().filter(|message| message.is_history());
        let first = Vec::from_iter(history.take(FIRST_KEPT).map(|message| message.number));
        self.earlier.retain(|message| {
            let stays = message.number > last_of_older || first.contains(&message.number);
            if !stays {
                self.out_of_reach.add(message);
            }
            stays
        });
    }

    /// Returns the rewinds that may have happened after their messages were sealed.
    pub fn rewound(&self) -> &[Range<u32>] {
        &self.rewound
    }

    /// Gives a sealed exchange what has happened to its message since.
    pub(crate) fn bring_up_to_date(&self, sealed: &mut Exchange) {
        let is_rewound = self.rewound.iter().any(|numbers| numbers.contains(&sealed.number));
        if is_rewound && let Some(message) = &mut sealed.message {
            message.standing = Delivery::Abandoned;
        }
    }

    /// Takes back all that was sealed, joining the parts of each exchange that was split.
    pub(crate) fn put_back(&mut self, sealed: Vec<Exchange>) {
        let open = std::mem::take(&mut self.exchanges);
        for exchange in sealed.into_iter().chain(open) {
            match self.exchanges.last_mut() {
                Some(start) if exchange.message.is_none() => start.steps.extend(exchange.steps),
                _ => self.exchanges.push(exchange),
            }
        }
        self.earlier.clear();
        self.rewound.clear();
        self.out_of_reach = Counts::default();
    }
}

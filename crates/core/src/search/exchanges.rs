//! A session's record as lines to search. It is there when the layers and the transcript are not.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::Timestamp;
use crate::internal::host;
use crate::internal::session::record::exchange::Step;
use crate::internal::session::{OpenRecord, Session};
use crate::text::block_quote;

/// For the part of a transcript that the hooks have not caught up on.
const READING_TIME: Duration = Duration::from_millis(200);

/// All that both speakers said, in order, and the time of each line. Each message and reply is
/// quoted under a line that names its speaker.
pub fn text(session: &Session<'_>) -> Result<(String, Vec<Timestamp>)> {
    let deadline = Instant::now() + READING_TIME;
    let mut record = OpenRecord::peek_at_transcript(session, host::of(session), deadline)?;
    record.unseal(&session.folder)?;
    let mut all = String::new();
    let mut times = Vec::new();
    for exchange in &record.conversation.exchanges {
        let mut add = |speaker: &str, at: Timestamp, words: &str| {
            let lines = format!("#{} {speaker}\n{}\n", exchange.number, block_quote(words));
            times.extend(lines.lines().map(|_| at));
            all += &lines;
        };
        if let Some(message) = &exchange.message {
            add("user", message.at, &message.text);
        }
        for step in &exchange.steps {
            if let Step::Reply { at, text } = step {
                add(&exchange.agent, *at, text);
            }
        }
    }
    Ok((all, times))
}

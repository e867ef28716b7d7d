//! Reads what a listing says of a session from the two ends of its transcript, and writes nothing.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail};
use handoff_base::{Timestamp, tr_error};
use serde::{Deserialize, Serialize};

use crate::event::{Block, Entry, Event, EventSource, Extent, Route};
use crate::record::{Record, UsageLimit};
use crate::trip;

/// Each is tried until one is enough. Most transcripts need only the first.
const READ_BYTES: [u64; 4] = [32 << 10, 256 << 10, 2 << 20, 16 << 20];

#[derive(Default, Serialize, Deserialize)]
pub struct Glance {
    /// This is `None` if the user has said nothing that could be a subject.
    pub subject: Option<String>,
    pub has_begun: bool,
    pub began_with_trip: bool,
    pub branch: Option<String>,
    pub last_event: Option<Timestamp>,
    pub usage_limit: Option<UsageLimit>,
}

impl Glance {
    pub fn at(source: &dyn EventSource, path: &Path) -> Result<Self> {
        let mut glance = Self::default();
        let Extent { length, revision } =
            source.extent(path)?.with_context(|| tr_error!("it is gone", "它已不存在"))?;
        // One that is rewritten can only be read whole.
        let sizes = if revision.is_some() { &[u64::MAX][..] } else { &READ_BYTES };
        let mut record = Record::default();
        let mut read = 0;
        let mut fault = None;
        for &size in sizes {
            let part = match read_range(source, path, read..length.min(size)) {
                // Its opening alone may look like a format that is not known.
                Err(_) if size < length && Some(&size) != sizes.last() => continue,
                part => part?,
            };
            read = part.end.unwrap_or(read);
            fault = fault.or(part.fault);
            part.entries.iter().for_each(|entry| look_for_subject(&mut record, entry, source));
            glance.take_in(part.entries);
            glance.subject = record.conversation.subject();
            if glance.subject.is_some() || length <= size {
                break;
            }
        }
        if read < length && revision.is_none() {
            glance.last_event = None;
            for &size in sizes {
                let end = length.saturating_sub(size)..length;
                let entries = read_range(source, path, end)?.entries;
                let shows_ending = entries.iter().flat_map(|it| &it.events).any(is_of_model);
                glance.take_in(entries);
                if shows_ending || length <= size {
                    break;
                }
            }
        }
        match fault {
            Some((_, fault)) if !glance.has_begun => {
                bail!(tr_error!("its lines are not JSON: {fault}", "其中的行不是 JSON：{fault}"))
            }
            _ => Ok(glance),
        }
    }

    fn take_in(&mut self, entries: Vec<Entry>) {
        for entry in entries {
            self.branch = entry.branch.or(self.branch.take());
            for event in &entry.events {
                self.has_begun = true;
                self.began_with_trip |=
                    matches!(event, Event::Prompt { text, .. } if trip::is_prompt(text));
                self.last_event = entry.at.or(self.last_event);
                if let Event::UsageLimit { resets_at } = *event {
                    let at = entry.at.unwrap_or_default();
                    self.usage_limit = Some(UsageLimit { at, resets_at });
                } else if is_of_model(event) {
                    self.usage_limit = None;
                }
            }
        }
    }
}

fn read_range(source: &dyn EventSource, path: &Path, bytes: Range<u64>) -> Result<Block> {
    let mut all = Block::default();
    source.read(path, bytes, &mut |block| {
        all.entries.extend(block.entries);
        all.end = block.end.or(all.end);
        all.fault = all.fault.take().or(block.fault);
        true
    })?;
    Ok(all)
}

/// Only the first messages are read, since reading one for rules takes most of the time.
fn look_for_subject(record: &mut Record, entry: &Entry, source: &dyn EventSource) {
    for event in &entry.events {
        if let Event::Prompt { text, route: Route::Turn { .. } | Route::MidTurn, .. } = event
            && record.conversation.subject().is_none()
            && let Some(speech) = source.speech(text)
        {
            record.note_speech(speech, Route::MidTurn, 0);
        }
    }
}

/// Returns whether it shows that the model was asked, and what came of that.
fn is_of_model(event: &Event) -> bool {
    matches!(
        event,
        Event::Reply(_) | Event::CallBegan(_) | Event::CallEnded(_) | Event::UsageLimit { .. }
    )
}

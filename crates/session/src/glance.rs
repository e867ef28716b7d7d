//! What a listing says of a session, from only the two ends of its transcript. Nothing is written.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail};
use handoff_base::Timestamp;
use serde::{Deserialize, Serialize};

use crate::event::{Entry, Event, EventSource, Extent, Route};
use crate::record::{Record, UsageLimit};
use crate::trip;

/// Each is tried until one is enough. Most transcripts need only the first.
const STRETCHES: [u64; 4] = [32 << 10, 256 << 10, 2 << 20, 16 << 20];

#[derive(Default, Serialize, Deserialize)]
pub struct Glance {
    /// `None` if the user has said nothing that could be one.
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
        let Extent { length, revision } = source.extent(path)?.context("it is gone")?;
        // One that is rewritten can only be read whole.
        let stretches = if revision.is_some() { &[u64::MAX][..] } else { &STRETCHES };
        let (mut record, mut read, mut fault) = (Record::default(), 0, None);
        for &stretch in stretches {
            let part = match Part::read(source, path, read..length.min(stretch)) {
                // Its opening alone may look like a format that is not known.
                Err(_) if stretch < length && Some(&stretch) != stretches.last() => continue,
                part => part?,
            };
            (read, fault) = (part.end.unwrap_or(read), fault.or(part.fault));
            part.entries.iter().for_each(|entry| hear(&mut record, entry, source));
            glance.take_in(part.entries);
            glance.subject = record.conversation.subject();
            if glance.subject.is_some() || length <= stretch {
                break;
            }
        }
        if read < length && revision.is_none() {
            glance.last_event = None;
            for &stretch in stretches {
                let end = length.saturating_sub(stretch)..length;
                let entries = Part::read(source, path, end)?.entries;
                let shows_ending = entries.iter().flat_map(|it| &it.events).any(is_of_model);
                glance.take_in(entries);
                if shows_ending || length <= stretch {
                    break;
                }
            }
        }
        match fault {
            Some(fault) if !glance.has_begun => bail!("its lines are not JSON: {fault}"),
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

#[derive(Default)]
struct Part {
    entries: Vec<Entry>,
    end: Option<u64>,
    fault: Option<serde_json::Error>,
}

impl Part {
    fn read(source: &dyn EventSource, path: &Path, bytes: Range<u64>) -> Result<Self> {
        let mut part = Self::default();
        source.read(path, bytes, &mut |block| {
            part.entries.extend(block.entries);
            part.end = block.end.or(part.end);
            part.fault = part.fault.take().or(block.fault.map(|(_, fault)| fault));
            true
        })?;
        Ok(part)
    }
}

/// Only the first messages are heard, since reading one for rules takes most of the time.
fn hear(record: &mut Record, entry: &Entry, source: &dyn EventSource) {
    for event in &entry.events {
        if let Event::Prompt { text, route: Route::Turn { .. } | Route::MidTurn, .. } = event
            && record.conversation.subject().is_none()
            && let Some(speech) = source.speech(text)
        {
            record.note_speech(speech, Route::MidTurn, 0);
        }
    }
}

/// Whether it shows that the model was asked, and what came of that.
fn is_of_model(event: &Event) -> bool {
    matches!(
        event,
        Event::Reply(_) | Event::CallBegan(_) | Event::CallEnded(_) | Event::UsageLimit { .. }
    )
}

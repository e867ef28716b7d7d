//! This module finds the lines that a `thread_rolled_back` event takes back.
//!
//! That event is how the older format notes a rewind. The lines stay in the file, and Codex drops
//! `num_turns` of the user's messages, with all that came after them, when it reads it again.

use std::io;
use std::ops::Range;

use memchr::memmem::Finder;

use super::rollout::RolloutLine;
use crate::blocks::Content;

/// Only a line that has this can be such an event. Within a string the quotes would be escaped.
pub const MARKER: &str = r#""thread_rolled_back""#;

/// These stretches of a file are in order, and each ends where its event begins.
#[derive(Default)]
pub struct Abandoned(Vec<Range<u64>>);

impl Abandoned {
    pub fn find(content: &Content, end: u64) -> io::Result<Self> {
        let markers = [MARKER, r#""user_message""#, r#""UserMessage""#].map(Finder::new);
        let mut messages = Vec::new();
        let mut stretches = Vec::<Range<u64>>::new();
        content.for_each_line(0..end, |bytes, offset| {
            let Some(line) = RolloutLine::if_marked(bytes, &markers) else { return };
            if line.is_user_message() {
                messages.push(offset);
            } else if line.is_event("thread_rolled_back") {
                let turns = line.payload["num_turns"].as_u64().unwrap_or(0);
                let kept = (messages.len() as u64).saturating_sub(turns) as usize;
                if let Some(&start) = messages.get(kept) {
                    messages.truncate(kept);
                    stretches.retain(|earlier| earlier.start < start);
                    stretches.push(start..offset);
                }
            }
        })?;
        Ok(Self(stretches))
    }

    pub fn contains(&self, offset: u64) -> bool {
        let index = self.0.partition_point(|stretch| stretch.end <= offset);
        self.0.get(index).is_some_and(|stretch| stretch.contains(&offset))
    }
}

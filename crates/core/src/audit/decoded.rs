//! Decodes a transcript once for both its audit and its import, which would each spend most of their time on that.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::Result;
use handoff_base::cache::Stamp;
use handoff_session::call::{CallKind, ToolCall};
use handoff_session::event::{Block, CallResult, EndedCall, Entry, EventSource, Extent, Speech};

/// The events of a longer transcript are not held in memory.
const MAX_BYTES: u64 = 128 << 20;

/// This source remembers the first whole reading, and gives it again while the file is unchanged.
pub(super) struct DecodedOnce {
    source: &'static dyn EventSource,
    first: OnceLock<Reading>,
}

struct Reading {
    file: Stamp,
    bytes: Range<u64>,
    /// These are the entries and the end of each block.
    blocks: Vec<(Vec<Entry>, Option<u64>)>,
}

impl DecodedOnce {
    pub fn new(source: &'static dyn EventSource) -> Self {
        Self { source, first: OnceLock::new() }
    }
}

impl EventSource for DecodedOnce {
    fn read(
        &self,
        transcript: &Path,
        bytes: Range<u64>,
        take: &mut dyn FnMut(Block) -> bool,
    ) -> io::Result<()> {
        // A session in a database has no file of its own whose stamp could be compared.
        let Ok(path) = dunce::canonicalize(transcript) else {
            return self.source.read(transcript, bytes, take);
        };
        let file = Stamp::of_file(&path).with(path.as_os_str().as_encoded_bytes());
        if let Some(first) =
            self.first.get().filter(|first| first.file == file && first.bytes == bytes)
        {
            for (entries, end) in &first.blocks {
                if !take(Block { entries: entries.clone(), end: *end, fault: None }) {
                    break;
                }
            }
            return Ok(());
        }
        let mut is_kept = bytes.end <= MAX_BYTES && self.first.get().is_none();
        let mut blocks = Vec::new();
        self.source.read(transcript, bytes.clone(), &mut |block| {
            is_kept &= block.fault.is_none();
            if is_kept {
                blocks.push((block.entries.clone(), block.end));
            }
            let goes_on = take(block);
            is_kept &= goes_on;
            goes_on
        })?;
        if is_kept {
            _ = self.first.set(Reading { file, bytes, blocks });
        }
        Ok(())
    }

    fn agent(&self) -> &'static str {
        self.source.agent()
    }

    fn extent(&self, transcript: &Path) -> Result<Option<Extent>> {
        self.source.extent(transcript)
    }

    fn is_rewritten(&self, transcript: &Path) -> bool {
        self.source.is_rewritten(transcript)
    }

    fn speech(&self, prompt: &str) -> Option<Speech> {
        self.source.speech(prompt)
    }

    fn shell_output<'p>(&self, prompt: &'p str) -> Option<&'p str> {
        self.source.shell_output(prompt)
    }

    fn report<'p>(&self, prompt: &'p str) -> Option<&'p str> {
        self.source.report(prompt)
    }

    fn kind_of(&self, tool: &str) -> CallKind {
        self.source.kind_of(tool)
    }

    fn finish(&self, call: ToolCall, result: &CallResult) -> EndedCall {
        self.source.finish(call, result)
    }
}

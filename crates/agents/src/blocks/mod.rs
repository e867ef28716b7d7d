//! `BlockReader` decodes a range of a JSON Lines transcript, on several threads if it is long.

mod content;
pub mod files;

use std::io;
use std::ops::Range;
use std::sync::mpsc;

use handoff_session::event::{Block, CallResult, Entry, Event, EventSource};

pub use self::content::Content;

const BLOCK_BYTES: u64 = 1 << 20;
/// Each thread holds a line, which may be 64 MB long.
const MAX_THREADS: usize = 4;
/// A result looks for its call among this many earlier entries that have events.
const MAX_ENTRIES_BACK: usize = 16;
/// This limits the same search, counting the entries without events too.
const MAX_LINES_BACK: usize = 256;

/// Decodes the line at an offset, and returns `None` if the record has no use for it.
type Decode<'a> = dyn Sync + Fn(&[u8], u64) -> serde_json::Result<Option<Entry>> + 'a;

pub struct BlockReader<'a> {
    pub source: &'a dyn EventSource,
    pub decode: &'a Decode<'a>,
    pub content: &'a Content,
}

impl BlockReader<'_> {
    /// Gives `take` the blocks of `range` in order, until that returns false. A line that began
    /// before the range is left out.
    pub fn read(&self, range: Range<u64>, take: &mut dyn FnMut(Block) -> bool) -> io::Result<()> {
        let starts = || range.clone().step_by(BLOCK_BYTES as usize);
        let block_at = |start| self.block(start..(start + BLOCK_BYTES).min(range.end), range.end);
        if starts().nth(2).is_none() {
            return take_each(starts().map(block_at), take);
        }
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        std::thread::scope(|scope| {
            // The threads take the blocks in turn, so asking them in turn keeps the order.
            let start_thread = |turn: usize| {
                let (sender, receiver) = mpsc::sync_channel(4);
                let mut blocks = starts().skip(turn).step_by(threads).map(block_at);
                scope.spawn(move || blocks.try_for_each(|block| sender.send(block).ok()));
                receiver
            };
            let receivers: Vec<_> = (0..threads).map(start_thread).collect();
            take_each(receivers.iter().cycle().map_while(|receiver| receiver.recv().ok()), take)
        })
    }

    /// Decodes the lines that begin in `range`. The last may run on as far as `length`.
    fn block(&self, range: Range<u64>, length: u64) -> io::Result<Block> {
        let mut reader = self.content.lines(range.start.saturating_sub(1)..length)?;
        let mut block = Block::default();
        if range.start > 0 {
            reader.skip_line(range.end)?;
        }
        while reader.offset < range.end {
            let start = reader.offset;
            let Some(line) = reader.next_line()? else { break };
            match (self.decode)(line, start) {
                Ok(Some(entry)) => self.add(entry, &mut block.entries),
                Ok(None) => {}
                Err(error) => _ = block.fault.get_or_insert((start, error)),
            }
            block.end = Some(reader.offset);
        }
        Ok(block)
    }

    /// A result is joined with its call here if that is close by, so that its bulk never leaves
    /// this thread.
    fn add(&self, mut entry: Entry, entries: &mut Vec<Entry>) {
        let mut events = Vec::with_capacity(entry.events.len());
        for event in entry.events {
            match event {
                Event::CallResult(result) => events.extend(self.join(result, entries)),
                other => events.push(other),
            }
        }
        entry.events = events;
        entries.push(entry);
    }

    fn join(&self, result: CallResult, entries: &mut [Entry]) -> Vec<Event> {
        let is_its_call =
            |event: &Event| matches!(event, Event::CallBegan(call) if call.id == result.id);
        // Codex may store the end of one call twice, and the first counts.
        let has_ended_it =
            |event: &Event| matches!(event, Event::CallEnded(ended) if ended.call.id == result.id);
        let latest = entries.iter_mut().rev().take(MAX_LINES_BACK).map(|entry| &mut entry.events);
        let close_by = latest.filter(|events| !events.is_empty()).take(MAX_ENTRIES_BACK);
        let mut open = close_by.take_while(|events| !events.iter().any(has_ended_it));
        let Some(events) = open.find(|events| events.iter().any(is_its_call)) else {
            return vec![Event::CallResult(result)];
        };
        let finish = |event| match event {
            Event::CallBegan(call) => Event::CallEnded(self.source.finish(call, &result)),
            other => other,
        };
        events.extract_if(.., |event| is_its_call(event)).map(finish).collect()
    }
}

fn take_each(
    blocks: impl Iterator<Item = io::Result<Block>>,
    take: &mut dyn FnMut(Block) -> bool,
) -> io::Result<()> {
    for block in blocks {
        if !take(block?) {
            break;
        }
    }
    Ok(())
}

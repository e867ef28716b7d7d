//! Decoding a stretch of a transcript, on several threads if it is long.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::mpsc;

use super::{Entry, Event, decode};
use crate::store::lines;

const BLOCK_BYTES: u64 = 1 << 20;
/// Each thread holds a line, which may be 64 MB long.
const MOST_THREADS: usize = 4;
const CLOSE_BY: usize = 16;

/// The lines that begin in one block of the file.
#[derive(Default)]
pub struct Block {
    pub entries: Vec<Entry>,
    /// Where the last complete one ends.
    pub end: Option<u64>,
    /// The first that is no JSON, with its place.
    pub fault: Option<(u64, serde_json::Error)>,
}

/// Gives `take` the blocks of `range` in order, until that returns false. A line that began before it is left out.
pub fn read(path: &Path, range: Range<u64>, mut take: impl FnMut(Block) -> bool) -> io::Result<()> {
    let starts = || range.clone().step_by(BLOCK_BYTES as usize);
    let block_at = |start: u64| block(path, start..(start + BLOCK_BYTES).min(range.end), range.end);
    if starts().nth(2).is_none() {
        return starts().map(block_at).try_for_each(|block| block.map(|block| _ = take(block)));
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    std::thread::scope(|scope| {
        let start_thread = |turn: usize| {
            let ((sender, receiver), blocks) =
                (mpsc::sync_channel(4), starts().skip(turn).step_by(threads));
            scope.spawn(move || blocks.map(block_at).try_for_each(|block| sender.send(block).ok()));
            receiver
        };
        let receivers: Vec<_> = (0..threads).map(start_thread).collect();
        for block in receivers.iter().cycle().map_while(|receiver| receiver.recv().ok()) {
            if !take(block?) {
                break;
            }
        }
        Ok(())
    })
}

fn block(path: &Path, range: Range<u64>, length: u64) -> io::Result<Block> {
    let mut reader =
        lines::Forward::new(std::fs::File::open(path)?, range.start.saturating_sub(1)..length)?;
    let mut block = Block::default();
    if range.start > 0 {
        reader.skip_line(range.end)?;
    }
    while reader.offset < range.end {
        let start = reader.offset;
        let Some(line) = reader.next_line()? else { break };
        match decode(line) {
            Ok(entry) => entry.into_iter().for_each(|entry| block.add(entry)),
            Err(error) => _ = block.fault.get_or_insert((start, error)),
        }
        block.end = Some(reader.offset);
    }
    // Only the latest reply is kept, so the others need not be redacted.
    let replies =
        block.entries.iter_mut().rev().filter(|entry| entry.events.iter().any(is_reply)).skip(1);
    replies.for_each(|entry| entry.events.retain(|event| !is_reply(event)));
    Ok(block)
}

impl Block {
    /// A result is joined with its call here if that is close by, so that its bulk never leaves this thread.
    fn add(&mut self, mut entry: Entry) {
        let join = |event: Event| {
            let Event::ToolResult(result) = event else { return event };
            let is_its_call =
                |event: &Event| matches!(event, Event::ToolUse(call) if call.id == result.id);
            let mut earlier =
                self.entries.iter_mut().rev().take(CLOSE_BY).map(|entry| &mut entry.events);
            match earlier.find_map(|events| {
                events.iter().position(is_its_call).map(|place| events.remove(place))
            }) {
                Some(Event::ToolUse(call)) => {
                    let (call, refusal) = result.finish(call);
                    Event::Finished(call, refusal)
                }
                _ => Event::ToolResult(result),
            }
        };
        entry.events = entry.events.into_iter().map(join).collect();
        self.entries.push(entry);
    }
}

fn is_reply(event: &Event) -> bool {
    matches!(event, Event::Reply(_))
}

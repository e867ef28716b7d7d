//! This module opens a session's file, whether or not Codex has compressed it.
//!
//! Codex replaces an old `.jsonl` with a `.jsonl.zst`, and unpacks that again to resume it
//! (0.177.3). So either name stands for the same session, and offsets count the unpacked bytes.

use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use handoff_base::store::lines;
use handoff_base::tr_error;
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use crate::blocks::Content;

/// A file of a few kilobytes can unpack to gigabytes.
const MAX_UNPACKED_BYTES: u64 = 512 << 20;
const STEP_BYTES: u64 = 1 << 20;
/// This is an empty block that is marked as the last, and room for a checksum.
const END_OF_FRAME: [u8; 7] = [1, 0, 0, 0, 0, 0, 0];

/// Returns the file that has the session now.
pub fn current_path(path: &Path) -> PathBuf {
    if path.exists() {
        return path.to_owned();
    }
    let other = path.with_extension(if is_compressed(path) { "" } else { "jsonl.zst" });
    if other.is_file() { other } else { path.to_owned() }
}

pub fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "zst")
}

/// Returns content that has the first `max_len` bytes, and how many of those there are. Returns
/// `None` if the session is gone.
pub fn open(path: &Path, max_len: u64) -> io::Result<Option<(Content, u64)>> {
    let path = current_path(path);
    let open = || -> Result<_> {
        let Some((file, length)) = lines::open(&path)? else { return Ok(None) };
        if !is_compressed(&path) {
            return Ok(Some((Content::File(path.clone()), length.min(max_len))));
        }
        let bytes = unpack(BufReader::new(file), max_len, MAX_UNPACKED_BYTES)
            .with_context(|| tr_error!("cannot unpack {}", "无法解压 {}", path.display()))?;
        let length = max_len.min(bytes.len() as u64);
        Ok(Some((Content::Unpacked(bytes), length)))
    };
    open().map_err(|error| io::Error::other(format!("{error:#}")))
}

pub fn read_range(path: &Path, range: Range<u64>) -> Option<Vec<u8>> {
    match open(path, range.end).ok()??.0 {
        Content::File(path) => lines::read_range(&lines::open(&path).ok()??.0, range).ok(),
        Content::Unpacked(bytes) => {
            Some(bytes.get(range.start as usize..range.end as usize)?.into())
        }
    }
}

/// Returns at least the first `wanted` bytes. It is unpacked in memory, since it is not redacted,
/// and so fails past `limit`.
fn unpack(mut source: impl BufRead, wanted: u64, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while (bytes.len() as u64) < wanted && !source.fill_buf()?.is_empty() {
        let mut frame = FrameDecoder::new();
        frame.init(&mut source)?;
        let mut decoded = bytes.len() as u64;
        while !frame.is_finished() {
            if decoded < wanted {
                let step = STEP_BYTES.min(wanted - decoded);
                frame
                    .decode_blocks(&mut source, BlockDecodingStrategy::UptoBytes(step as usize))?;
                decoded += step;
            } else {
                // The decoder holds back megabytes until its frame ends, which would make reading
                // each session's first line slow.
                frame.decode_blocks(&END_OF_FRAME[..], BlockDecodingStrategy::All)?;
            }
            frame.collect_to_writer(&mut bytes)?;
            if bytes.len() as u64 > limit {
                return Err(anyhow!(tr_error!(
                    "it has over {} MB; unpack it with `zstd -d`",
                    "它超过了 {} MB；请用 `zstd -d` 解压",
                    limit >> 20
                )));
            }
        }
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codex::testing::pack;

    #[test]
    fn it_unpacks_what_is_wanted_and_refuses_what_is_too_large_or_cut() {
        let text = String::from_iter((0..40_000).map(|number| format!("line {number}\n")));
        let packed = [pack(&text), pack("last\n")].concat();
        let all = unpack(&packed[..], u64::MAX, 1 << 20).unwrap();
        assert!(all == format!("{text}last\n").as_bytes());
        let opening = unpack(&packed[..], 100, 1 << 20).unwrap();
        assert!((100..text.len()).contains(&opening.len()) && all.starts_with(&opening));
        let refusal = unpack(&packed[..], u64::MAX, 1_000).unwrap_err();
        assert!(refusal.to_string().contains("zstd -d"), "{refusal}");
        assert!(unpack(&packed[..packed.len() / 2], u64::MAX, 1 << 20).is_err());
    }
}

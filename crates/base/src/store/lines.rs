//! Appends to files of lines that only grow. `Forward` and `Backward` read them from either end.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::tr_error;

/// A longer line is skipped. The largest that Claude Code writes hold a few images.
pub const MAX_LINE: u64 = 64 << 20;
const CHUNK_BYTES: u64 = 16 << 10;
const LOCK_TIMEOUT: Duration = Duration::from_millis(250);

/// Appends the whole lines that `render` makes, and returns where they went. `render` is told
/// whether the file is empty.
pub fn append(path: &Path, render: impl FnOnce(bool) -> Result<Vec<u8>>) -> Result<Range<u64>> {
    let write = || -> Result<_> {
        let mut file = super::append_options().open(path)?;
        // A lock that is never released must not cost the entry: one appending write is safe
        // without it.
        super::lock::wait_for(&file, LOCK_TIMEOUT);
        let length = file.metadata()?.len();
        let mut lines = render(length == 0)?;
        if length > 0 && read_range(&file, length - 1..length)? != b"\n" {
            lines.insert(0, b'\n');
        }
        file.write_all(&lines)?;
        let end = file.stream_position()?;
        Ok(end.saturating_sub(lines.len() as u64)..end)
    };
    write().with_context(|| tr_error!("cannot append to {}", "无法追加写入 {}", path.display()))
}

/// Opens a file with its present length. Anything but a regular file is refused, since a pipe would
/// hang.
pub fn open(path: &Path) -> Result<Option<(File, u64)>> {
    let open = || -> Result<_> {
        let Some(metadata) = super::unless_missing(path.metadata())? else { return Ok(None) };
        ensure!(metadata.is_file(), tr_error!("it is not a regular file", "它不是普通文件"));
        Ok(Some((File::open(path)?, metadata.len())))
    };
    open().with_context(|| tr_error!("cannot read {}", "无法读取 {}", path.display()))
}

pub fn read_range(mut file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; range.end.saturating_sub(range.start) as usize];
    file.seek(SeekFrom::Start(range.start))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// Reads the complete lines of a range, first to last.
pub struct Forward<R = File> {
    reader: BufReader<io::Take<R>>,
    line: Vec<u8>,
    /// The last line took this much of the reader's buffer, if it was returned without a copy.
    borrowed_len: usize,
    /// The next line starts at this offset.
    pub offset: u64,
}

impl<R: Read + Seek> Forward<R> {
    pub fn new(mut file: R, range: Range<u64>) -> io::Result<Self> {
        file.seek(SeekFrom::Start(range.start))?;
        let reader =
            BufReader::with_capacity(128 << 10, file.take(range.end.saturating_sub(range.start)));
        Ok(Self { reader, line: Vec::new(), borrowed_len: 0, offset: range.start })
    }

    /// Returns `None` at the end, and at a last line that is still being written. An overlong line
    /// comes back empty.
    pub fn next_line(&mut self) -> io::Result<Option<&[u8]>> {
        self.reader.consume(std::mem::take(&mut self.borrowed_len));
        self.line.clear();
        let mut length = 0;
        loop {
            let buffered = self.reader.fill_buf()?;
            let end = memchr::memchr(b'\n', buffered).map(|newline| newline + 1);
            let piece = end.unwrap_or(buffered.len());
            if length == 0 && end.is_some() {
                self.offset += piece as u64;
                self.borrowed_len = piece;
                return Ok(Some(&self.reader.buffer()[..piece]));
            }
            length += piece as u64;
            if length <= MAX_LINE {
                self.line.extend_from_slice(&buffered[..piece]);
            }
            self.reader.consume(piece);
            if end.is_some() {
                self.offset += length;
                return Ok(Some(if length > MAX_LINE { &[] } else { &self.line }));
            } else if piece == 0 {
                return Ok(None);
            }
        }
    }

    /// Moves past the end of the present line, or to `limit` if that comes first.
    pub fn skip_line(&mut self, limit: u64) -> io::Result<()> {
        self.offset += (&mut self.reader).take(limit - self.offset).skip_until(b'\n')? as u64;
        Ok(())
    }
}

/// Finds the complete lines of a range, last to first, holding one chunk however long they are.
pub struct Backward<'a> {
    file: &'a File,
    floor: u64,
    chunk: Vec<u8>,
    chunk_start: u64,
    /// The line that comes next ends at this offset.
    pub end: u64,
}

impl<'a> Backward<'a> {
    pub fn new(file: &'a File, range: Range<u64>) -> io::Result<Self> {
        let Range { start, end } = range;
        let mut lines = Self { file, floor: start, chunk: Vec::new(), chunk_start: end, end };
        lines.end = lines.line_start_before(end)?;
        Ok(lines)
    }

    pub fn next_line(&mut self) -> io::Result<Option<Range<u64>>> {
        if self.end <= self.floor {
            return Ok(None);
        }
        let line = self.line_start_before(self.end - 1)?..self.end;
        self.end = line.start;
        Ok(Some(line))
    }

    fn line_start_before(&mut self, position: u64) -> io::Result<u64> {
        loop {
            let len = self.chunk.len().min(position.saturating_sub(self.chunk_start) as usize);
            if let Some(newline) = memchr::memrchr(b'\n', &self.chunk[..len]) {
                return Ok(self.chunk_start + newline as u64 + 1);
            }
            if self.chunk_start <= self.floor {
                return Ok(self.floor);
            }
            let start = self.chunk_start.saturating_sub(CHUNK_BYTES).max(self.floor);
            self.chunk = read_range(self.file, start..self.chunk_start)?;
            self.chunk_start = start;
        }
    }
}

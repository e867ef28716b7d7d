//! `Content` gives the lines of a transcript, whether they are in a file or in memory.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::ops::Range;
use std::path::PathBuf;

use handoff_base::store::lines::Forward;

pub enum Content {
    File(PathBuf),
    Unpacked(Vec<u8>),
}

pub trait Source: Read + Seek {}

impl<T: Read + Seek> Source for T {}

impl Content {
    /// Each call has a position of its own, so several threads can read at once.
    pub fn lines(&self, range: Range<u64>) -> io::Result<Forward<Box<dyn Source + '_>>> {
        let source: Box<dyn Source> = match self {
            Self::File(path) => Box::new(File::open(path)?),
            Self::Unpacked(bytes) => Box::new(Cursor::new(bytes)),
        };
        Forward::new(source, range)
    }

    /// Gives `take` each complete line of `range`, with its offset.
    pub fn for_each_line(
        &self,
        range: Range<u64>,
        mut take: impl FnMut(&[u8], u64),
    ) -> io::Result<()> {
        let mut start = range.start;
        let mut reader = self.lines(range)?;
        while let Some(line) = reader.next_line()? {
            take(line, start);
            start = reader.offset;
        }
        Ok(())
    }
}

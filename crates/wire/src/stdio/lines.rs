//! Cuts a byte stream at its line feeds, before anything is decoded.

use std::io;

use bytes::{Buf, Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt};

const READ_BYTES: usize = 32 * 1024;

/// Why a line ends where it does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum LineEnd {
    Newline,
    EndOfInput,
    /// The line is longer than the limit, and its rest comes next.
    Limit,
}

pub(crate) struct Lines<R> {
    input: R,
    limit: usize,
    buffer: BytesMut,
    /// This much of the buffer is known to hold no line feed.
    searched: usize,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(input: R, limit: usize) -> Self {
        Self { input, limit, buffer: BytesMut::new(), searched: 0 }
    }

    /// The next line without its line feed, or `None` at the end of the input.
    pub async fn next(&mut self) -> io::Result<Option<(Bytes, LineEnd)>> {
        loop {
            if let Some(line) = self.buffered() {
                return Ok(Some(line));
            }
            if self.fill().await?.is_empty() {
                return Ok(self.rest());
            }
        }
    }

    /// The next line, if all of it has been read.
    pub fn buffered(&mut self) -> Option<(Bytes, LineEnd)> {
        let window = self.buffer.len().min(self.limit + 1);
        if let Some(offset) = memchr::memchr(b'\n', &self.buffer[self.searched..window]) {
            let line = self.take(self.searched + offset);
            self.buffer.advance(1);
            return Some((line, LineEnd::Newline));
        }
        self.searched = window;
        (window > self.limit).then(|| (self.take(self.limit), LineEnd::Limit))
    }

    /// Reads once, and returns what came: nothing at the end of the input.
    pub async fn fill(&mut self) -> io::Result<&[u8]> {
        let held = self.buffer.len();
        if self.buffer.capacity() - held < READ_BYTES / 8 {
            self.buffer.reserve(READ_BYTES.max(held));
        }
        self.input.read_buf(&mut self.buffer).await?;
        Ok(&self.buffer[held..])
    }

    /// How many bytes have been read and not taken.
    pub fn held(&self) -> usize {
        self.buffer.len()
    }

    /// What follows the last line feed, once the input has ended.
    pub fn rest(&mut self) -> Option<(Bytes, LineEnd)> {
        (!self.buffer.is_empty()).then(|| (self.take(self.buffer.len()), LineEnd::EndOfInput))
    }

    fn take(&mut self, length: usize) -> Bytes {
        self.searched = 0;
        self.buffer.split_to(length).freeze()
    }
}

//! Server-sent events: each `message` event is one frame.
//!
//! The decoder is our own because it must pass on bytes that are not UTF-8, and take time in
//! proportion to an event's size however the event is cut into reads.

use bytes::Bytes;
use interop_transcript::MAX_FRAME_BYTES;
use memchr::memchr2;

use crate::Error;

pub(crate) const DATA: &[u8] = b"data: ";
pub(crate) const KEEP_ALIVE: Bytes = Bytes::from_static(b": keep-alive\n\n");

/// Appends the event for one frame. A line break in the frame arrives as a line feed.
pub(crate) fn encode(mut frame: &[u8], out: &mut Vec<u8>) {
    out.reserve(frame.len() + DATA.len() + 2);
    while let Some(end) = memchr2(b'\n', b'\r', frame) {
        out.extend([DATA, &frame[..end], b"\n"].concat());
        frame = &frame[end + 1..];
    }
    out.extend_from_slice(DATA);
    out.extend_from_slice(frame);
    out.extend_from_slice(b"\n\n");
}

/// The event for a JSON object, in syntax that is legal but that few servers use.
pub(crate) fn encode_rare(frame: &[u8]) -> Vec<u8> {
    let (brace, rest) = frame.split_at(frame.len().min(1));
    [b": comment\r\nevent: message\r\ndata:", brace, b"\r\ndata: ", rest, b"\r\n\r\n"].concat()
}

/// Turns the reads of an event stream into frames.
#[derive(Debug, Default)]
pub(crate) struct Decoder {
    /// The start of a line whose end has not arrived.
    partial: Vec<u8>,
    /// The event's `data` lines so far, each with a line feed.
    data: Vec<u8>,
    /// The event has a type other than `message`.
    foreign: bool,
    after_carriage_return: bool,
    past_first_line: bool,
}

impl Decoder {
    /// Consumes `input` up to the end of the next frame, or all of it if none ends there.
    pub fn next_frame(&mut self, input: &mut &[u8]) -> Result<Option<Bytes>, Error> {
        while !input.is_empty() {
            if std::mem::take(&mut self.after_carriage_return) && input[0] == b'\n' {
                *input = &input[1..];
                continue;
            }
            let end = memchr2(b'\n', b'\r', input);
            let (line, rest) = input.split_at(end.unwrap_or(input.len()));
            if self.data.len() + self.partial.len() + line.len() > MAX_FRAME_BYTES + DATA.len() {
                return Err(Error::Oversized);
            }
            *input = rest.get(1..).unwrap_or_default();
            self.after_carriage_return = rest.starts_with(b"\r");
            let frame = if end.is_some() && self.partial.is_empty() {
                self.line(line)
            } else {
                self.partial.extend_from_slice(line);
                end.and_then(|_| {
                    let line = std::mem::take(&mut self.partial);
                    self.line(&line)
                })
            };
            if frame.is_some() {
                return Ok(frame);
            }
        }
        Ok(None)
    }

    fn line(&mut self, mut line: &[u8]) -> Option<Bytes> {
        if !std::mem::replace(&mut self.past_first_line, true) {
            line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        }
        if line.is_empty() {
            let mut data = std::mem::take(&mut self.data);
            data.pop();
            return (!std::mem::take(&mut self.foreign) && !data.is_empty()).then(|| data.into());
        }
        let (field, value) = line.split_at(memchr::memchr(b':', line).unwrap_or(line.len()));
        let value = value.get(1..).unwrap_or_default();
        let value = value.strip_prefix(b" ").unwrap_or(value);
        match field {
            b"data" => {
                self.data.reserve(value.len() + 1);
                self.data.extend_from_slice(value);
                self.data.push(b'\n');
            }
            b"event" => self.foreign = !matches!(value, b"" | b"message"),
            _ => {}
        }
        None
    }
}

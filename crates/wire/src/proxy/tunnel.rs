//! Copies the bytes of a WebSocket both ways, and reads the messages out of them on the side.
//!
//! A WebSocket library in the middle would answer pings, join fragments and refuse bad UTF-8, and so
//! hide from each peer what the other does.

use std::io::Cursor;
use std::sync::Arc;

use bytes::{Buf, Bytes, BytesMut};
use futures::{Stream, stream};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use interop_transcript::{Frame, MAX_FRAME_BYTES, Side, What};
use tokio::io::{AsyncRead, AsyncReadExt, split};
use tokio_tungstenite::tungstenite::protocol::frame::FrameHeader;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Control, Data, OpCode};

use super::exchange::Tapped;
use super::filter::Read;
use crate::Closing;

const READ_BYTES: usize = 16 * 1024;

pub(super) async fn run(connection: Arc<Tapped>, client: OnUpgrade, agent: OnUpgrade) {
    let Ok((client, agent)) = tokio::try_join!(client, agent) else { return };
    let (from_client, to_client) = split(TokioIo::new(client));
    let (from_agent, to_agent) = split(TokioIo::new(agent));
    tokio::join!(
        connection.filter.copy(
            Side::Client,
            reads(&connection, Side::Client, from_client),
            to_agent
        ),
        connection.filter.copy(Side::Agent, reads(&connection, Side::Agent, from_agent), to_client),
    );
}

/// Each read as it comes, once the messages that end in it are recorded.
fn reads(
    connection: &Tapped,
    from: Side,
    input: impl AsyncRead + Unpin,
) -> impl Stream<Item = Read> {
    stream::unfold((input, Messages::default()), move |(mut input, mut reader)| async move {
        let mut buffer = BytesMut::with_capacity(READ_BYTES);
        let Ok(length @ 1..) = input.read_buf(&mut buffer).await else {
            connection.closed(from, Closing::because("the socket closed without a close frame"));
            return None;
        };
        reader.pending.extend_from_slice(&buffer);
        let mut messages = Vec::new();
        while let Some(seen) = reader.next() {
            match seen {
                Seen::Message { binary, bytes } => {
                    let bytes = Bytes::from(bytes);
                    connection.log.record(|| {
                        What::Frame(Frame { binary, ..Frame::new(from, bytes.clone()) })
                    });
                    messages.push((length.saturating_sub(reader.pending.len()), bytes));
                }
                Seen::Oversized => drop(connection.log.record(|| What::Oversized { from })),
                Seen::Close(closing) => connection.closed(from, closing),
            }
        }
        Some((Read { bytes: buffer.freeze(), messages }, (input, reader)))
    })
}

#[derive(Debug, PartialEq)]
enum Seen {
    Message { binary: bool, bytes: Vec<u8> },
    Oversized,
    Close(Closing),
}

/// Reads one direction of a WebSocket.
#[derive(Default)]
struct Messages {
    pending: BytesMut,
    /// The fragments so far.
    message: Vec<u8>,
    binary: bool,
    /// The message is over the limit, and its fragments are passed over.
    is_dropped: bool,
    /// This much of the input belongs to a frame that is passed over.
    to_skip: u64,
}

impl Messages {
    fn next(&mut self) -> Option<Seen> {
        loop {
            let skipped = self.to_skip.min(self.pending.len() as u64);
            self.pending.advance(skipped as usize);
            self.to_skip -= skipped;
            let mut cursor = Cursor::new(&self.pending[..]);
            let (header, length) = match FrameHeader::parse(&mut cursor) {
                Ok(parsed) => parsed?,
                Err(error) => {
                    self.to_skip = u64::MAX;
                    return Some(Seen::Close(Closing::because(error)));
                }
            };
            let start = cursor.position() as usize;
            if let OpCode::Data(kind @ (Data::Text | Data::Binary)) = header.opcode {
                (self.binary, self.is_dropped) = (kind == Data::Binary, false);
                self.message.clear();
            }
            let is_data = matches!(header.opcode, OpCode::Data(_));
            if length > (MAX_FRAME_BYTES - self.message.len()) as u64 || is_data && self.is_dropped
            {
                self.to_skip = length.saturating_add(start as u64);
                self.message = Vec::new();
                match std::mem::replace(&mut self.is_dropped, true) {
                    true => continue,
                    false => return Some(Seen::Oversized),
                }
            }
            if self.pending.len() < start + length as usize {
                return None;
            }
            let mut payload = self.pending.split_to(start + length as usize).split_off(start);
            if let Some(mask) = header.mask {
                payload.iter_mut().zip(mask.iter().cycle()).for_each(|(byte, key)| *byte ^= key);
            }
            if header.opcode == OpCode::Control(Control::Close) {
                let code = payload.try_get_u16().ok();
                let reason =
                    (!payload.is_empty()).then(|| String::from_utf8_lossy(&payload).into());
                return Some(Seen::Close(Closing { code, reason }));
            }
            if is_data {
                self.message.extend_from_slice(&payload);
                if header.is_final {
                    let bytes = std::mem::take(&mut self.message);
                    return Some(Seen::Message { binary: self.binary, bytes });
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn seen<'a>(reads: impl IntoIterator<Item = &'a [u8]>) -> Vec<Seen> {
        let mut messages = Messages::default();
        let mut seen = Vec::new();
        for read in reads {
            messages.pending.extend_from_slice(read);
            seen.extend(std::iter::from_fn(|| messages.next()));
        }
        seen
    }

    fn text(bytes: &[u8]) -> Seen {
        Seen::Message { binary: false, bytes: bytes.to_vec() }
    }

    #[test]
    fn masked_fragments_are_joined_around_a_ping() {
        let wire = b"\x01\x82\x01\x02\x03\x04``\x89\x01p\x80\x01\xff\x82\x01z\x88\x04\x03\xf1no";
        let close = Closing { code: Some(1009), reason: Some("no".to_owned()) };
        let binary = Seen::Message { binary: true, bytes: b"z".to_vec() };
        assert_eq!(seen(wire.chunks(1)), [text(b"ab\xff"), binary, Seen::Close(close)]);
    }

    #[test]
    fn an_oversized_message_is_passed_over_and_the_next_is_read() {
        let payload = vec![0; MAX_FRAME_BYTES + 1];
        let header = [&b"\x01\x7f"[..], &(payload.len() as u64).to_be_bytes()].concat();
        let reads = [&header[..], &payload, b"\x80\x01x\x81\x01y"];
        assert_eq!(seen(reads), [Seen::Oversized, text(b"y")]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_bytes_read_the_same_however_they_are_cut(
            wire in prop::collection::vec(prop_oneof![0_u8..4, 0x80_u8..0x8b, any::<u8>()], 0..200),
            size in 1_usize..20,
        ) {
            prop_assert_eq!(seen(wire.chunks(size)), seen([&wire[..]]));
        }
    }
}

//! One message, and the unusual ways in which a test may want it delivered.

use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use interop_transcript::Stream;

/// Long enough that a waiting peer reads each piece on its own.
pub(crate) const PAUSE_BETWEEN_PIECES: Duration = Duration::from_millis(5);

/// One stdio line, WebSocket message, POST body or server-sent event.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Frame {
    /// The message, without the framing.
    pub bytes: Bytes,
    /// HTTP only. On receipt, the stream that carried it or that its POST named. On sending, `None`
    /// routes it as the protocol says, and anything else overrides that.
    pub stream: Option<Stream>,
    /// How to put it on the wire.
    pub delivery: Delivery,
    /// On receipt, its position in the transcript; 0 if there is none.
    pub seq: u64,
    /// Set if the server refused the POST of a request with this status, or was too busy for the
    /// stream of its answer. The frame is then an error response made locally, so that the caller
    /// does not wait for an answer that cannot come.
    pub refused: Option<StatusCode>,
}

impl Frame {
    /// The same frame, delivered in another way.
    #[must_use]
    pub fn delivered(self, delivery: Delivery) -> Self {
        Self { delivery, ..self }
    }

    /// The same frame, in pieces that this seed picks.
    #[must_use]
    pub fn split_by(self, seed: u64) -> Self {
        let cuts = seeded_cuts(&self.bytes, &mut fastrand::Rng::with_seed(seed));
        self.delivered(Delivery::Pieces(cuts.into()))
    }

    /// The same frame, routed to `stream` whatever it holds.
    #[must_use]
    pub fn on(self, stream: Stream) -> Self {
        Self { stream: Some(stream), ..self }
    }
}

impl<T: Into<Bytes>> From<T> for Frame {
    fn from(bytes: T) -> Self {
        Self { bytes: bytes.into(), ..Self::default() }
    }
}

/// How a frame goes on the wire. A transport that has no such way sends the frame whole.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Delivery {
    /// In the ordinary way.
    #[default]
    Whole,
    /// Cut at these byte offsets, given in order, into separate writes or WebSocket fragments.
    Pieces(Box<[usize]>),
    /// stdio: with no newline after it.
    Unterminated,
    /// Event stream: in legal but rare syntax, with a comment, CRLF and two `data` lines.
    RareSyntax,
    /// WebSocket: as a binary message.
    Binary,
    /// WebSocket: as a ping, which is no message. See [`Link::pongs`](crate::Link::pongs).
    Ping,
}

/// `bytes` cut at `shift` past each offset. Offsets out of order or range are passed over.
pub(crate) fn pieces(mut bytes: Bytes, cuts: &[usize], shift: usize) -> Vec<Bytes> {
    let mut pieces = Vec::new();
    let mut done = 0;
    for cut in cuts.iter().map(|cut| cut.saturating_add(shift)) {
        if cut > done && cut - done < bytes.len() {
            pieces.push(bytes.split_to(cut - done));
            done = cut;
        }
    }
    pieces.push(bytes);
    pieces
}

/// A few offsets at which to cut these bytes, in order. One is inside a character, if any can be.
pub(crate) fn seeded_cuts(bytes: &[u8], random: &mut fastrand::Rng) -> Vec<usize> {
    let mut cuts: Vec<_> = (0..random.usize(1..=3)).map(|_| random.usize(..=bytes.len())).collect();
    let is_inside = |at: &usize| bytes[*at] & 0b1100_0000 == 0b1000_0000;
    cuts.extend((cuts[0]..bytes.len()).chain(0..cuts[0]).find(is_inside));
    cuts.sort_unstable();
    cuts
}

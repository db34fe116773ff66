//! The body of an event stream.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use interop_transcript::{self as transcript, Side, Stream, What};
use tokio::time::{Instant, Sleep, sleep};

use super::mailbox::Mailbox;
use crate::frame::{PAUSE_BETWEEN_PIECES, pieces};
use crate::{Delivery, Frame, sse};

/// Frames that are already waiting share one chunk, up to this size.
const BATCH_BYTES: usize = 64 * 1024;

pub(super) struct Events {
    mailbox: Arc<Mailbox>,
    stream: Stream,
    exchange: u64,
    keep_alive: Duration,
    /// Until the next piece is due, or else until the next keep-alive comment may be.
    timer: Pin<Box<Sleep>>,
    /// Nothing was sent since the timer was set. Cheaper than setting it anew for each event.
    idle: bool,
    pieces: VecDeque<Bytes>,
}

impl Events {
    /// `None` if the stream already has a reader.
    pub fn open(
        mailbox: Arc<Mailbox>,
        stream: Stream,
        exchange: u64,
        keep_alive: Duration,
    ) -> Option<Self> {
        mailbox.attach(&stream).then(|| {
            let timer = Box::pin(sleep(keep_alive));
            Self {
                mailbox,
                stream,
                exchange,
                keep_alive,
                timer,
                idle: true,
                pieces: VecDeque::new(),
            }
        })
    }

    fn poll_chunk(&mut self, cx: &mut Context<'_>) -> Poll<Option<Bytes>> {
        let mut batch = Vec::new();
        while self.pieces.is_empty() && batch.len() < BATCH_BYTES {
            match self.mailbox.poll_frame(&self.stream, cx) {
                Poll::Ready(Some(frame)) => self.encode(&frame, &mut batch),
                Poll::Ready(None) if batch.is_empty() => return Poll::Ready(None),
                _ => break,
            }
        }
        if !batch.is_empty() {
            self.idle = false;
            return Poll::Ready(Some(batch.into()));
        }
        loop {
            ready!(self.timer.as_mut().poll(cx));
            let piece = self.pieces.pop_front();
            self.wait(if self.pieces.is_empty() { self.keep_alive } else { PAUSE_BETWEEN_PIECES });
            if piece.is_some() || std::mem::replace(&mut self.idle, true) {
                return Poll::Ready(piece.or(Some(sse::KEEP_ALIVE)));
            }
        }
    }

    fn encode(&mut self, frame: &Frame, batch: &mut Vec<u8>) {
        let shared = &self.mailbox.shared;
        shared.log.record(|| {
            let (stream, exchange) = (Some(self.stream.clone()), Some(self.exchange));
            What::Frame(transcript::Frame { stream, exchange, ..shared.ours(frame) })
        });
        match &frame.delivery {
            Delivery::RareSyntax => batch.extend(sse::encode_rare(&frame.bytes)),
            Delivery::Pieces(cuts) => {
                let mut event = Vec::new();
                sse::encode(&frame.bytes, &mut event);
                self.pieces = pieces(event.into(), cuts, sse::DATA.len()).into();
                self.wait(PAUSE_BETWEEN_PIECES);
            }
            _ => sse::encode(&frame.bytes, batch),
        }
    }

    fn wait(&mut self, time: Duration) {
        self.timer.as_mut().reset(Instant::now() + time);
    }
}

impl hyper::body::Body for Events {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<hyper::body::Frame<Bytes>, Infallible>>> {
        self.poll_chunk(cx).map(|chunk| chunk.map(|chunk| Ok(hyper::body::Frame::data(chunk))))
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        let by = if self.mailbox.is_open() { Side::Client } else { Side::Agent };
        self.mailbox.shared.log.record(|| What::HttpEnd { exchange: self.exchange, by });
        self.mailbox.detach(&self.stream);
    }
}

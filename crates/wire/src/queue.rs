//! A queue of frames that is bounded in bytes.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures::StreamExt;
use futures::channel::mpsc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{Closed, Frame};

/// What may wait in one direction of a connection before its sender has to.
const QUEUE_BYTES: u32 = 1024 * 1024;

/// Charged on top of a frame's length, so that empty frames are bounded too.
const OVERHEAD: usize = 128;

/// The room in one queue, or in several that share it.
#[derive(Debug, Clone)]
pub(crate) struct Budget {
    room: Arc<Semaphore>,
    /// No frame is charged more, so that one of any size can pass a few small ones that are stuck.
    largest_charge: u32,
}

impl Budget {
    pub fn new(bytes: u32) -> Self {
        Self { room: Arc::new(Semaphore::new(bytes as usize)), largest_charge: bytes / 2 }
    }

    /// Waits for room. Dropping the permit gives the room back.
    pub async fn charge(&self, frame: &Frame) -> Result<OwnedSemaphorePermit, Closed> {
        Arc::clone(&self.room).acquire_many_owned(self.price(frame)).await.map_err(|_| Closed)
    }

    /// Takes room, if there is any and nobody is waiting for it.
    pub fn try_charge(&self, frame: &Frame) -> Option<OwnedSemaphorePermit> {
        Arc::clone(&self.room).try_acquire_many_owned(self.price(frame)).ok()
    }

    fn price(&self, frame: &Frame) -> u32 {
        u32::try_from(frame.bytes.len() + OVERHEAD).unwrap_or(u32::MAX).min(self.largest_charge)
    }
}

/// `None` marks the end.
type Item = Option<(Frame, OwnedSemaphorePermit)>;

/// Tokio's channel would keep blocks of 32 frames, which are much of what an idle connection costs.
pub(crate) fn queue() -> (Sender, Receiver) {
    let (items, pending) = mpsc::unbounded();
    (Sender { items, budget: Budget::new(QUEUE_BYTES) }, Receiver { pending: Some(pending) })
}

/// Sends frames to the peer, in order. Clones share the connection.
#[derive(Debug, Clone)]
pub struct Sender {
    items: mpsc::UnboundedSender<Item>,
    budget: Budget,
}

impl Sender {
    /// Queues a frame, waiting while the queue is full.
    pub async fn send(&self, frame: impl Into<Frame>) -> Result<(), Closed> {
        let frame = frame.into();
        let permit = self.budget.charge(&frame).await?;
        self.items.unbounded_send(Some((frame, permit))).map_err(|_| Closed)
    }

    /// Queues a frame, or gives it back if the queue is full. A closed connection swallows it.
    pub fn try_send(&self, frame: Frame) -> Result<(), Frame> {
        let Some(permit) = self.budget.try_charge(&frame) else { return Err(frame) };
        let _ = self.items.unbounded_send(Some((frame, permit)));
        Ok(())
    }

    /// Ends this direction once the queued frames are out: end of input on stdio, a close frame on
    /// WebSocket, a DELETE or the end of the streams on HTTP.
    pub fn finish(&self) {
        let _ = self.items.unbounded_send(None);
    }
}

/// The frames from the peer, in order. If it is dropped they are still read and recorded.
#[derive(Debug)]
pub struct Receiver {
    pending: Option<mpsc::UnboundedReceiver<Item>>,
}

impl Receiver {
    /// The next frame, or `None` once the peer will send no more. Safe to cancel.
    pub async fn recv(&mut self) -> Option<Frame> {
        std::future::poll_fn(|cx| self.poll_recv(cx)).await
    }

    /// The next frame, if one is waiting.
    pub fn try_recv(&mut self) -> Option<Frame> {
        let item = self.pending.as_mut()?.try_recv().ok()?;
        self.unpack(item)
    }

    fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<Option<Frame>> {
        let Some(pending) = &mut self.pending else { return Poll::Ready(None) };
        let item = ready!(pending.poll_next_unpin(cx)).flatten();
        Poll::Ready(self.unpack(item))
    }

    fn unpack(&mut self, item: Item) -> Option<Frame> {
        if item.is_none() {
            self.pending = None;
        }
        item.map(|(frame, _room)| frame)
    }
}

impl futures::Stream for Receiver {
    type Item = Frame;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Frame>> {
        self.poll_recv(cx)
    }
}

//! A case's own view of what the peer sends.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use crate::{Message, Peer, Stop, waiting_for};

/// What one watch may hold. A peer that floods it fails the case and does not exhaust the machine.
const MAX_HELD_BYTES: usize = 256 * 1024 * 1024;
/// Charged on top of a frame's length, for its parsed form.
const OVERHEAD: usize = 1024;

type Held = (Arc<Message>, OwnedSemaphorePermit);
type Filter = Box<dyn Fn(&Message) -> bool + Send>;

/// The messages that arrive after it was made. Make it before sending what provokes them.
///
/// Waiting for one message passes over the others and keeps them, so a case need not know the
/// order in which things will come.
#[must_use = "a watch sees only what arrives while it lives"]
pub struct Watch {
    peer: Peer,
    arriving: mpsc::UnboundedReceiver<Held>,
    passed_over: VecDeque<Held>,
    room: Arc<Semaphore>,
}

/// The peer's end of a watch.
pub(crate) struct Feed {
    sender: mpsc::UnboundedSender<Held>,
    room: Arc<Semaphore>,
    /// Set if the watch takes these messages away from the handler, and sees no others.
    only: Option<Filter>,
}

impl Feed {
    /// Passes a message on, and notes in `taken` if that keeps it from the handler. False if the
    /// watch is gone or full.
    pub fn offer(&self, message: &Arc<Message>, taken: &mut bool) -> bool {
        if self.sender.is_closed() || self.only.as_ref().is_some_and(|only| !only(message)) {
            return !self.sender.is_closed();
        }
        *taken |= self.only.is_some();
        let charge = u32::try_from(message.frame.bytes.len() + OVERHEAD).unwrap_or(u32::MAX);
        match Arc::clone(&self.room).try_acquire_many_owned(charge) {
            Ok(room) => self.sender.send((Arc::clone(message), room)).is_ok(),
            Err(_) => {
                self.room.close();
                false
            }
        }
    }
}

impl Watch {
    pub(crate) fn new(peer: Peer, only: Option<Filter>) -> (Self, Feed) {
        let (sender, arriving) = mpsc::unbounded_channel();
        let room = Arc::new(Semaphore::new(MAX_HELD_BYTES));
        let feed = Feed { sender, room: Arc::clone(&room), only };
        (Self { peer, arriving, passed_over: VecDeque::new(), room }, feed)
    }

    /// Removes and returns the first message that fits, waiting for it up to the peer's timeout.
    /// `wanted` names it for the failure, such as "the first update".
    pub async fn expect(
        &mut self,
        wanted: impl fmt::Display,
        fits: impl FnMut(&Message) -> bool,
    ) -> Result<Arc<Message>, Stop> {
        self.expect_within(self.peer.timeout(), wanted, fits).await
    }

    /// As [`expect`](Self::expect), with another time limit. Safe to cancel.
    pub async fn expect_within(
        &mut self,
        limit: Duration,
        wanted: impl fmt::Display,
        mut fits: impl FnMut(&Message) -> bool,
    ) -> Result<Arc<Message>, Stop> {
        let earlier = self.passed_over.iter().position(|(message, _)| fits(message));
        if let Some((message, _)) = earlier.and_then(|index| self.passed_over.remove(index)) {
            return Ok(message);
        }
        let _wait = self.arriving.is_empty().then(|| {
            tracing::trace!("waiting for {wanted}");
            waiting_for(&wanted)
        });
        let waiting = async {
            while let Some(held) = self.arriving.recv().await {
                if fits(&held.0) {
                    return Some(held.0);
                }
                self.passed_over.push_back(held);
            }
            None
        };
        match tokio::time::timeout(limit, waiting).await {
            Ok(Some(message)) => Ok(message),
            Ok(None) if self.room.is_closed() => {
                Err(Stop::wrong(format!("the peer sent over 256 MiB without {wanted}")))
            }
            Ok(None) => Err(self.peer.closed_before(wanted)),
            Err(_) => Err(Stop::timeout(wanted, limit)),
        }
    }

    /// The first message that fits and has come, or comes within `wait`. This proves an absence;
    /// where a fence can do that, use the fence.
    pub async fn any_within(
        &mut self,
        wait: Duration,
        fits: impl FnMut(&Message) -> bool,
    ) -> Option<Arc<Message>> {
        self.expect_within(wait, "a message that may not come", fits).await.ok()
    }

    /// Removes and returns all that has arrived and was not expected, in order.
    pub fn drain(&mut self) -> Vec<Arc<Message>> {
        let arrived = std::iter::from_fn(|| self.arriving.try_recv().ok());
        self.passed_over.drain(..).chain(arrived).map(|(message, _)| message).collect()
    }
}

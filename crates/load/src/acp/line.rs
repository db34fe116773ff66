//! One connection, which is read and written at once by a single task.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use interop_wire::{Connection, Endpoint, Error, Frame, Link, Recorder, Stream, Transport};
use serde_json::value::RawValue;
use tokio::time::{Sleep, sleep, timeout};

use crate::{Fault, FaultKind};

/// An agent that keeps asking and never reads the answers is not read any further.
const MAX_UNSENT: usize = 1 << 17;
/// A process that has closed its output is about to exit, and its last words to arrive.
const EXIT_WAIT: Duration = Duration::from_secs(1);

pub(super) enum Event {
    Frame(Frame),
    Alarm,
    Ended,
}

pub(super) struct Line {
    wire: Connection,
    /// Waiting for room to send would stop us reading, and the agent may be waiting for just that.
    unsent: VecDeque<Frame>,
    timer: Pin<Box<Sleep>>,
}

impl Line {
    pub fn new(wire: Connection) -> Self {
        Self { wire, unsent: VecDeque::new(), timer: Box::pin(sleep(Duration::ZERO)) }
    }

    pub fn link(&self) -> &Link {
        &self.wire.link
    }

    pub fn send(&mut self, frame: Frame) {
        if !self.unsent.is_empty() {
            self.unsent.push_back(frame);
        } else if let Err(frame) = self.wire.sender.try_send(frame) {
            self.unsent.push_back(frame);
        }
    }

    /// Begins to close. The line is read on until it has [ended](Event::Ended).
    pub fn finish(&self) {
        self.wire.link.finish();
    }

    /// An agent that never pauses keeps the alarm from sounding, so look at the time as well.
    pub async fn next(&mut self, alarm: Instant) -> Event {
        if self.timer.deadline() != alarm.into() {
            self.timer.as_mut().reset(alarm.into());
        }
        let Self { wire: Connection { sender, receiver, .. }, unsent, timer } = self;
        loop {
            let sending = async { sender.send(unsent[0].clone()).await };
            tokio::select! {
                biased;
                _ = sending, if !unsent.is_empty() => drop(unsent.pop_front()),
                frame = receiver.recv(), if unsent.len() < MAX_UNSENT => {
                    return frame.map_or(Event::Ended, Event::Frame);
                }
                () = &mut *timer => return Event::Alarm,
            }
        }
    }

    /// The fault of a server that would not open this session's event stream.
    pub fn refused_stream(&self, session: &Arc<str>) -> Option<Fault> {
        let status = self.link().http()?.stream_refusal(&Stream::Session(Arc::clone(session)))?;
        let detail = format!("the GET of a session's event stream got HTTP {status}");
        Some(FaultKind::Refused.because(detail))
    }

    /// Why the line has ended.
    pub async fn ending(&self) -> Fault {
        let link = self.link();
        if link.transport() == Transport::Stdio
            && let Ok(Some(exit)) = timeout(EXIT_WAIT, link.exited()).await
        {
            let said = link.stderr_tail().pop().map(|line| format!(", after printing: {line}"));
            let detail = format!("the agent ended with {exit}{}", said.unwrap_or_default());
            return FaultKind::Dropped.because(detail);
        }
        let reason = link.peer_closing().and_then(|closing| closing.reason);
        FaultKind::Dropped.because(reason.as_deref().unwrap_or("the agent closed the connection"))
    }
}

pub(super) async fn dial(endpoint: &Endpoint, limit: Duration) -> Result<Connection, Fault> {
    let wire = timeout(limit, endpoint.connect(&Recorder::default())).await;
    wire.map_err(|_| timed_out("connecting", limit))?.map_err(|error| unreachable_server(&error))
}

fn unreachable_server(error: &Error) -> Fault {
    let kind = if let Error::Status { .. } | Error::Redirect(_) = error {
        FaultKind::Refused
    } else {
        FaultKind::Connect
    };
    kind.because(error)
}

pub(super) fn error_answer(method: &str, frame: &Frame, error: &RawValue) -> Fault {
    match frame.refused {
        Some(status) => FaultKind::Refused.because(format!("{method} got HTTP {status}")),
        None => FaultKind::Error.because(format!("{method} got {error}")),
    }
}

pub(super) fn timed_out(what: &str, limit: Duration) -> Fault {
    FaultKind::Timeout.because(format!("{what} got no answer in {} s", limit.as_secs_f64()))
}

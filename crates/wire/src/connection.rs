//! What every transport gives its user, and the state that it shares with them.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use interop_transcript::{self as transcript, ConnectionLog, Recorder, Side, Transport, What};
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep_until};

use crate::queue::queue;
use crate::{Error, Frame, HttpLink, Receiver, Sender};

/// How much of a line of standard error a message quotes.
const TAIL_CHARS: usize = 300;

/// One protocol connection.
#[derive(Debug)]
pub struct Connection {
    /// Frames to the peer.
    pub sender: Sender,
    /// Frames from the peer.
    pub receiver: Receiver,
    /// Keeps the connection alive: hold it for as long as the other two.
    pub link: Link,
}

impl Connection {
    /// Discards what has not been received yet, and closes as [`Link::close`] does.
    pub async fn close(self) -> Result<(), Error> {
        drop(self.receiver);
        self.link.close().await
    }
}

/// The life of a connection: how it stands, and how to end it.
#[derive(Debug)]
#[must_use = "dropping a link cuts its connection and kills its child process"]
pub struct Link {
    shared: Arc<Shared>,
    sender: Sender,
    driver: AbortHandle,
    pub(crate) pid: Option<u32>,
    pub(crate) http: Option<HttpLink>,
}

impl Link {
    /// What carries the connection.
    pub fn transport(&self) -> Transport {
        self.shared.transport
    }

    /// Our end of it.
    pub fn side(&self) -> Side {
        self.shared.side
    }

    /// Its part of the transcript.
    pub fn log(&self) -> &ConnectionLog {
        &self.shared.log
    }

    /// The agent's process id, if we started it.
    pub fn pid(&self) -> Option<u32> {
        self.pid
    }

    /// The requests underneath, if we are the client on Streamable HTTP.
    pub fn http(&self) -> Option<&HttpLink> {
        self.http.as_ref()
    }

    /// How the peer's direction ended, if it has.
    pub fn peer_closing(&self) -> Option<Closing> {
        self.shared.state.borrow().peer_closing.clone()
    }

    /// The last lines on the standard error of an agent that we started, masked and cut short.
    pub fn stderr_tail(&self) -> Vec<String> {
        let lines = self.shared.state.borrow().stderr_tail.clone();
        let masked = lines.iter().map(|line| self.log().recorder().masked(line));
        masked.map(|line| transcript::shortened(&line, TAIL_CHARS).into_owned()).collect()
    }

    /// How many WebSocket pongs have arrived.
    pub fn pongs(&self) -> u64 {
        self.shared.state.borrow().pongs
    }

    /// Waits for an agent that we started to exit. `None` if the connection ends without that.
    pub async fn exited(&self) -> Option<Exit> {
        self.shared.until(|state| state.exit.is_some() || state.outcome.is_some()).await;
        self.shared.state.borrow().exit
    }

    /// Waits until nothing of the connection is left, whoever ended it.
    pub async fn ended(&self) -> Result<(), Error> {
        self.shared.until(|state| state.outcome.is_some()).await;
        self.shared.state.borrow().outcome.clone().unwrap_or(Ok(())).map_err(Error::Broken)
    }

    /// Sends what is queued and closes in good order. An agent that we started gets two seconds to
    /// exit, and is then stopped with all that it started. A server that never answers the close
    /// keeps this waiting, so give it a timeout.
    pub async fn close(&self) -> Result<(), Error> {
        self.finish();
        self.ended().await
    }

    /// Sends what is queued, and then ends as a lost connection does: a WebSocket gets no close frame.
    pub async fn break_off(&self) {
        self.shared.state.send_modify(|state| state.dropping = true);
        let _ = self.close().await;
    }

    /// Reads no more than the peer's next frame for this long, as a congested network would.
    pub fn stall(&self, time: Duration) {
        self.shared.state.send_modify(|state| state.stalled_until = Some(Instant::now() + time));
    }

    /// Begins to [`close`](Self::close), and does not wait.
    pub fn finish(&self) {
        self.sender.finish();
        self.shared.state.send_modify(|state| state.closing = true);
    }

    /// Ends the connection at once and with no farewell, as a crash would.
    pub fn cut(&self) {
        self.driver.abort();
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.cut();
    }
}

/// How one direction of a connection ended.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Closing {
    /// The WebSocket close code.
    pub code: Option<u16>,
    /// Why, if it was not an orderly close.
    pub reason: Option<String>,
}

impl Closing {
    pub(crate) fn because(reason: impl ToString) -> Self {
        Self { code: None, reason: Some(reason.to_string()) }
    }
}

/// How a process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Exit {
    /// Its exit code, if it exited.
    pub code: Option<i32>,
    /// The signal that ended it, if one did.
    pub signal: Option<i32>,
    /// We had to stop it.
    pub killed: bool,
}

impl Exit {
    /// Whether a fault of its own ended it: SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE or SIGSEGV.
    pub fn is_crash(&self) -> bool {
        matches!(self.signal, Some(4..=8 | 11))
    }

    /// The code that a shell would give for it.
    pub fn shell_code(&self) -> Option<i32> {
        self.code.or(self.signal.map(|signal| 128 + signal))
    }

    pub(crate) fn event(self) -> What {
        What::Exit { code: self.code, signal: self.signal, killed: self.killed }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.code, self.signal) {
            (Some(code), _) => write!(f, "exit code {code}"),
            (None, Some(signal)) => f.write_str(&transcript::signal_name(signal)),
            (None, None) => f.write_str("an unknown status"),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct State {
    /// The user has asked for the close.
    pub closing: bool,
    /// The user wants no farewell after the last frame.
    pub dropping: bool,
    /// A binary WebSocket message counts as a frame.
    pub takes_binary: bool,
    pub we_closed: bool,
    pub peer_closing: Option<Closing>,
    pub exit: Option<Exit>,
    pub pongs: u64,
    pub stalled_until: Option<Instant>,
    pub stderr_tail: VecDeque<String>,
    pub outcome: Option<Result<(), String>>,
}

/// The transport's side of a connection.
#[derive(Debug)]
pub(crate) struct Shared {
    pub transport: Transport,
    pub side: Side,
    pub log: ConnectionLog,
    pub state: watch::Sender<State>,
    inbox: Sender,
}

impl Shared {
    /// Records the opening of a connection, and returns it with the frames that it will receive.
    pub fn open(
        recorder: &Recorder,
        transport: Transport,
        side: Side,
        peer: &str,
    ) -> (Arc<Self>, Receiver) {
        let (inbox, receiver) = queue();
        let log = recorder.open(transport, side.into(), peer);
        (Arc::new(Self { transport, side, log, state: watch::Sender::default(), inbox }), receiver)
    }

    /// Starts the task that moves the frames. `driver` gets those to send, and the connection lives
    /// until it returns.
    pub fn start<F>(
        self: &Arc<Self>,
        receiver: Receiver,
        driver: impl FnOnce(Arc<Self>, Receiver) -> F,
    ) -> Connection
    where
        F: Future<Output = Result<(), Error>> + Send + 'static,
    {
        let (sender, outbox) = queue();
        let driver = Box::pin(driver(Arc::clone(self), outbox));
        let mut ending = Ending(Arc::clone(self), Err("the connection was cut".to_owned()));
        let task = tokio::spawn(async move { ending.set(driver.await) });
        let link = Link {
            shared: Arc::clone(self),
            sender: sender.clone(),
            driver: task.abort_handle(),
            pid: None,
            http: None,
        };
        Connection { sender, receiver, link }
    }

    /// A frame of ours, as the transcript holds it.
    pub fn ours(&self, frame: &Frame) -> transcript::Frame {
        transcript::Frame::new(self.side, frame.bytes.clone())
    }

    /// Hands a frame to the user, waiting for room.
    pub async fn deliver(&self, frame: Frame) {
        let stalled_until = self.state.borrow().stalled_until.filter(|it| *it > Instant::now());
        if let Some(end) = stalled_until {
            Box::pin(sleep_until(end)).await;
        }
        let _ = self.inbox.send(frame).await;
    }

    pub fn we_closed(&self, Closing { code, reason }: Closing) {
        if self.state.send_if_modified(|state| !std::mem::replace(&mut state.we_closed, true)) {
            self.log.record(|| What::Close { by: self.side, code, reason });
        }
    }

    pub fn peer_closed(&self, closing: Closing) {
        let is_first = self.state.send_if_modified(|state| {
            let is_first = state.peer_closing.is_none();
            state.peer_closing.get_or_insert_with(|| closing.clone());
            is_first
        });
        if is_first {
            let Closing { code, reason } = closing;
            self.log.record(|| What::Close { by: self.side.other(), code, reason });
            self.inbox.finish();
        }
    }

    /// Ends the peer's direction because reading from it failed.
    pub fn peer_failed(&self, error: &Error) {
        if matches!(error, Error::Oversized) {
            self.log.record(|| What::Oversized { from: self.side.other() });
        }
        self.peer_closed(Closing::because(error));
    }

    pub async fn until(&self, condition: impl FnMut(&State) -> bool) {
        let _ = self.state.subscribe().wait_for(condition).await;
    }
}

/// Settles a connection when its driver ends, also if that is aborted.
struct Ending(Arc<Shared>, Result<(), String>);

impl Ending {
    fn set(&mut self, outcome: Result<(), Error>) {
        self.1 = outcome.map_err(|error| error.to_string());
    }
}

impl Drop for Ending {
    fn drop(&mut self) {
        let Self(shared, outcome) = self;
        shared.we_closed(Closing { code: None, reason: outcome.clone().err() });
        shared.inbox.finish();
        shared.state.send_modify(|state| state.outcome = Some(outcome.clone()));
    }
}

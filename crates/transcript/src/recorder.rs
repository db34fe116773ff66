//! Puts the events of many connections into one order, masked, and passes them on.

use std::fmt;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use crate::{Event, FileSink, Masker, Payload, Side, Transport, Vantage, What};

/// Receives each event, in order. It runs under the recorder's lock and must not record.
pub trait Sink: Send {
    /// Takes one event.
    fn accept(&mut self, event: &Event);
}

impl<F: FnMut(&Event) + Send> Sink for F {
    fn accept(&mut self, event: &Event) {
        self(event);
    }
}

/// One transcript in the making. Clones share it. The default records nothing, at no cost.
#[derive(Clone, Default)]
pub struct Recorder(Option<Arc<Mutex<State>>>);

struct State {
    began: Instant,
    events: u64,
    connections: u64,
    masker: Masker,
    sinks: Vec<Box<dyn Sink>>,
}

impl Recorder {
    /// Starts a transcript. The key-like variables of this process count as secrets.
    pub fn new(sink: impl Sink + 'static) -> Self {
        Self::masking(Masker::of_environment(), sink)
    }

    /// Starts another transcript, which masks the secrets that this one has met.
    #[must_use]
    pub fn another(&self, sink: impl Sink + 'static) -> Self {
        Self::masking(
            self.state().map_or_else(Masker::of_environment, |it| it.masker.of_secrets()),
            sink,
        )
    }

    fn masking(masker: Masker, sink: impl Sink + 'static) -> Self {
        let sinks: Vec<Box<dyn Sink>> = vec![Box::new(sink)];
        Self(Some(Arc::new(Mutex::new(State {
            began: Instant::now(),
            events: 0,
            connections: 0,
            masker,
            sinks,
        }))))
    }

    /// Whether it has been [stopped](Self::stop).
    pub fn has_stopped(&self) -> bool {
        self.state().is_some_and(|state| state.sinks.is_empty())
    }

    /// The recorder of a program that plays `side`: to the file of its `--transcript` flag, or else
    /// to the one that `ACP_RECORD_CLIENT` or `ACP_RECORD_AGENT` names. Several processes can
    /// inherit that variable, so each takes a numbered file. The error names the file.
    pub fn of_program(side: Side, flag: Option<&Path>) -> io::Result<Self> {
        let variable = format!("ACP_RECORD_{}", side.to_string().to_uppercase());
        let inherited = std::env::var_os(variable).filter(|path| !path.is_empty());
        let (path, sink) = match (flag, inherited.as_ref().map(Path::new)) {
            (Some(path), _) => (path, FileSink::create(path)),
            (None, Some(path)) => (path, FileSink::create_numbered(path)),
            (None, None) => return Ok(Self::default()),
        };
        let named = |cause| io::Error::other(format!("cannot write {}: {cause}", path.display()));
        sink.map(Self::new).map_err(named)
    }

    /// Sends later events to `sink` as well.
    #[must_use]
    pub fn and(self, sink: impl Sink + 'static) -> Self {
        let Some(mut state) = self.state() else { return Self::new(sink) };
        state.sinks.push(Box::new(sink));
        drop(state);
        self
    }

    /// Ends the transcript: no sink gets another event.
    pub fn stop(&self) {
        if let Some(mut state) = self.state() {
            state.sinks.clear();
        }
    }

    /// Masks the credentials in this variable from here on.
    pub fn learn_variable(&self, name: &str, value: &str) {
        if let Some(mut state) = self.state() {
            state.masker.learn_variable(name, value);
        }
    }

    /// Masks the value of a header that the user has given from here on.
    pub fn learn_header(&self, name: &str, value: &[u8]) {
        if let Some(mut state) = self.state() {
            state.masker.learn_header(name, value);
        }
    }

    /// Masks the credentials among a command's arguments from here on.
    pub fn learn_arguments(&self, arguments: impl IntoIterator<Item = impl AsRef<str>>) {
        if let Some(mut state) = self.state() {
            state.masker.learn_arguments(arguments);
        }
    }

    /// A frame or other text, masked as the transcript would have it, for use in a report.
    pub fn masked(&self, text: &str) -> String {
        let mut payload = Payload::from(text.to_owned());
        match self.state() {
            Some(mut state) => state.masker.payload(&mut payload),
            None => Masker::default().payload(&mut payload),
        }
        payload.lossy().into_owned()
    }

    /// Records a new connection, and returns the log for what happens on it.
    pub fn open(&self, transport: Transport, vantage: Vantage, peer: &str) -> ConnectionLog {
        let conn = self.state().map_or(0, |mut state| {
            state.connections += 1;
            state.connections
        });
        let log = ConnectionLog { recorder: self.clone(), conn };
        log.record(|| What::Open { transport, vantage, peer: peer.to_owned() });
        log
    }

    fn state(&self) -> Option<MutexGuard<'_, State>> {
        // A sink that panicked has lost its event; the transport must still go on.
        self.0.as_ref().map(|state| state.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").field("on", &self.0.is_some()).finish()
    }
}

/// The part of a transcript that belongs to one connection.
#[derive(Debug, Clone, Default)]
pub struct ConnectionLog {
    recorder: Recorder,
    conn: u64,
}

impl ConnectionLog {
    /// The connection's number in the transcript.
    pub fn number(&self) -> u64 {
        self.conn
    }

    /// The transcript that this log writes to.
    pub fn recorder(&self) -> &Recorder {
        &self.recorder
    }

    /// Records an event and returns its `seq`. If nothing is being recorded, `what` is not called
    /// and the result is 0.
    pub fn record(&self, what: impl FnOnce() -> What) -> u64 {
        let Some(mut state) = self.recorder.state() else { return 0 };
        let mut what = what();
        state.masker.event(&mut what);
        state.events += 1;
        let us = u64::try_from(state.began.elapsed().as_micros()).unwrap_or(u64::MAX);
        let event = Event { seq: state.events, us, conn: self.conn, what };
        for sink in &mut state.sinks {
            sink.accept(&event);
        }
        event.seq
    }
}

//! Follows the connections of one transcript.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use interop_protocol::{Version, method};
use interop_transcript::{Declaration, Event, Frame, Side, Sink, Transport, What};

use crate::json::member_text;
use crate::ledger::{Ledger, Scope};
use crate::state::Connection;
use crate::{BlindSpots, Finding, Judgement, Schema};

/// Judges the events of one transcript, as they come. It does no I/O.
#[derive(Debug, Default)]
pub struct Monitor {
    schema: Schema,
    /// What a connection is taken to speak until its handshake tells.
    expected: Version,
    ledger: Ledger,
    connections: BTreeMap<u64, (Scope, Connection)>,
    /// The stdio connections that have had no frame and no case yet.
    silent: HashSet<u64>,
}

impl Monitor {
    /// A monitor that judges by this schema. `declarations` hold on every connection.
    pub fn new(schema: Schema, declarations: impl IntoIterator<Item = Declaration>) -> Self {
        let mut monitor = Self {
            schema,
            expected: Version::V1,
            ledger: Ledger::default(),
            connections: BTreeMap::new(),
            silent: HashSet::new(),
        };
        monitor.ledger.declarations.extend(declarations);
        monitor
    }

    /// Takes each connection to speak this version until its handshake tells.
    #[must_use]
    pub fn expecting(self, expected: Version) -> Self {
        Self { expected, ..self }
    }

    /// Judges a recording that has no handshake, and is likely to be in this version.
    #[must_use]
    pub fn of_excerpt(mut self, version: Version) -> Self {
        self.ledger.judgement.spoken.insert(version);
        self.expecting(version)
    }

    /// Leaves unjudged what the recording cannot prove.
    #[must_use]
    pub fn blind_to(mut self, blind_spots: BlindSpots) -> Self {
        self.ledger.judgement.blind_spots = blind_spots;
        self
    }

    /// The findings so far. Some are established only when their connection ends.
    pub fn findings(&self) -> &[Finding] {
        &self.ledger.judgement.findings
    }

    /// The indexes of the [`findings`](Self::findings) that the last event made or added to.
    pub fn latest(&self) -> &[usize] {
        &self.ledger.latest
    }

    /// Takes the next event.
    pub fn observe(&mut self, event: &Event) {
        self.ledger.latest.clear();
        self.ledger.is_unsure = self.ledger.judgement.blind_spots.frames.contains(&event.seq);

        let schema = || self.schema.clone();
        match &event.what {
            &What::Open { transport, vantage, .. } => {
                let connection = Connection::new(schema(), self.expected, transport, vantage);
                self.end(event.conn);
                self.connections.insert(event.conn, (Scope::default(), connection));
                self.silent.extend((transport == Transport::Stdio).then_some(event.conn));
            }
            What::Frame(frame) => {
                self.ledger.judgement.frames += 1;
                let joined = || {
                    let mut connection = Connection::joined_late(self.schema.clone(), frame);
                    connection.capabilities.version = self.expected;
                    (Scope::default(), connection)
                };
                if self.silent.remove(&event.conn) && is_prompt(frame) {
                    self.connections.insert(event.conn, joined());
                }
                self.connections.entry(event.conn).or_insert_with(joined);
            }
            What::Case { .. } | What::Declare(_) | What::Close { .. } => {
                self.silent.remove(&event.conn);
            }
            _ => {}
        }
        let Some((scope, connection)) = self.connections.get_mut(&event.conn) else { return };
        match &event.what {
            What::Declare(declaration) => {
                scope.declarations.retain(|earlier| earlier != declaration);
                scope.declarations.push(declaration.clone());
            }
            What::Case { name } => scope.case = Some(name.clone()),
            _ => connection.observe(event, scope, &mut self.ledger),
        }
        if connection.is_over() {
            self.end(event.conn);
        }
    }

    /// The conclusions, now that the transcript has ended.
    pub fn finish(mut self) -> Judgement {
        self.ledger.is_unsure = false;
        self.ledger.judgement.schema = self.schema.release().map(str::to_owned);
        for (conn, (scope, connection)) in self.connections {
            connection.finish(conn, &scope, &mut self.ledger);
        }
        self.ledger.close()
    }

    fn end(&mut self, conn: u64) {
        if let Some((scope, connection)) = self.connections.remove(&conn) {
            connection.finish(conn, &scope, &mut self.ledger);
        }
    }
}

/// A new process has no session to prompt in, so a recording that begins with a prompt starts late.
fn is_prompt(frame: &Frame) -> bool {
    let text = frame.text.lossy();
    let name = member_text(&text, "method").and_then(|it| serde_json::from_str::<String>(it).ok());
    frame.from == Side::Client && name.is_some_and(|it| it == method::PROMPT)
}

/// A monitor as the sink of a recorder. Give the recorder a clone, and keep one to finish.
#[derive(Debug, Clone, Default)]
pub struct LiveMonitor(Arc<Mutex<Monitor>>);

impl LiveMonitor {
    /// Shares this monitor.
    pub fn new(monitor: Monitor) -> Self {
        Self(Arc::new(Mutex::new(monitor)))
    }

    /// The conclusions from the events so far. Call it once: later events are not judged.
    pub fn finish(&self) -> Judgement {
        std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner)).finish()
    }

    /// The findings so far.
    pub fn findings(&self) -> Vec<crate::Finding> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).ledger.judgement.findings.clone()
    }

    /// How many findings there are so far.
    pub fn count(&self) -> usize {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).findings().len()
    }

    /// Whether this side has been seen to break any rule so far.
    pub fn has_findings(&self, side: Side) -> bool {
        let monitor = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        monitor
            .ledger
            .judgement
            .findings
            .iter()
            .any(|it| it.side == side && it.declared_by.is_none())
    }
}

impl Sink for LiveMonitor {
    fn accept(&mut self, event: &Event) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).observe(event);
    }
}

//! Follows the connections of one transcript.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use interop_protocol::Version;
use interop_transcript::{Declaration, Event, Side, Sink, What};

use crate::ledger::{Ledger, Scope};
use crate::state::Connection;
use crate::{Judgement, Schema};

/// Judges the events of one transcript, as they come. It does no I/O.
#[derive(Debug, Default)]
pub struct Monitor {
    schema: Schema,
    /// What a connection is taken to speak until its handshake tells.
    expected: Version,
    ledger: Ledger,
    connections: BTreeMap<u64, (Scope, Connection)>,
}

impl Monitor {
    /// A monitor that judges by this schema. `declarations` hold on every connection.
    pub fn new(schema: Schema, declarations: impl IntoIterator<Item = Declaration>) -> Self {
        let mut monitor = Self {
            schema,
            expected: Version::V1,
            ledger: Ledger::default(),
            connections: BTreeMap::new(),
        };
        monitor.ledger.declarations.extend(declarations);
        monitor
    }

    /// Takes each connection to speak this version until its handshake tells.
    #[must_use]
    pub fn expecting(self, expected: Version) -> Self {
        Self { expected, ..self }
    }

    /// Takes the next event.
    pub fn observe(&mut self, event: &Event) {
        let schema = || self.schema.clone();
        match &event.what {
            &What::Open { transport, vantage, .. } => {
                let connection = Connection::new(schema(), self.expected, transport, vantage);
                self.end(event.conn);
                self.connections.insert(event.conn, (Scope::default(), connection));
            }
            What::Frame(frame) => {
                self.ledger.judgement.frames += 1;
                let joined = || (Scope::default(), Connection::joined_late(schema(), frame));
                self.connections.entry(event.conn).or_insert_with(joined);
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

//! Follows the connections of one transcript.

use std::sync::{Arc, Mutex, PoisonError};

use interop_transcript::{Declaration, Event, Sink, What};

use crate::{Judgement, Schema};

/// Judges the events of one transcript, as they come. It does no I/O.
#[derive(Debug, Default)]
pub struct Monitor {
    _schema: Schema,
    declarations: Vec<Declaration>,
    judgement: Judgement,
}

impl Monitor {
    /// A monitor that judges by this schema. `declarations` hold on every connection.
    pub fn new(schema: Schema, declarations: impl IntoIterator<Item = Declaration>) -> Self {
        let declarations = declarations.into_iter().collect();
        Self { _schema: schema, declarations, ..Self::default() }
    }

    /// Takes the next event.
    pub fn observe(&mut self, event: &Event) {
        match &event.what {
            What::Frame(_) => self.judgement.frames += 1,
            What::Declare(declaration) => self.declarations.push(declaration.clone()),
            _ => {}
        }
    }

    /// The conclusions, now that the transcript has ended.
    pub fn finish(self) -> Judgement {
        self.judgement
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
}

impl Sink for LiveMonitor {
    fn accept(&mut self, event: &Event) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).observe(event);
    }
}

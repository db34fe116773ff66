//! A session's foreground work, from `running` to `idle`.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use agent_client_protocol::v1::schema::SessionId;
use agent_client_protocol::{Error, RequestCancellationHandle};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Peer;
use super::prompt::Held;
use crate::agent::assert_step;

/// What `session/cancel` means to one directive.
#[derive(Default)]
pub(super) struct OnCancel {
    /// The step that the agent then passes.
    pub step: Option<&'static str>,
    /// How long the work then takes to end.
    pub grace: Duration,
}

/// Dropping it ends the work, as cancelled unless it has [finished](Self::finish). So its last
/// updates precede the answer to a close or a delete.
pub(in crate::agent) struct Work {
    /// That of its prompt.
    pub(super) number: u64,
    pub(super) held: VecDeque<Held>,
    /// The request to the client that it waits for.
    pub(super) request: Option<RequestCancellationHandle>,
    /// The tool call that is not final yet.
    pub(super) open_call: Option<String>,
    session: SessionId,
    /// The client that prompted, and those that have resumed the session since.
    listeners: Vec<Arc<Peer>>,
    state: &'static str,
    on_cancel: OnCancel,
    stopping: CancellationToken,
    idle: Option<Value>,
    began: Instant,
}

impl Work {
    pub(super) fn new(
        number: u64,
        session: SessionId,
        peer: Arc<Peer>,
        on_cancel: OnCancel,
    ) -> Self {
        Self {
            number,
            held: VecDeque::new(),
            request: None,
            open_call: None,
            session,
            listeners: vec![peer],
            state: "running",
            on_cancel,
            stopping: CancellationToken::new(),
            idle: None,
            began: Instant::now(),
        }
    }

    /// Says when the directive must stop.
    pub(super) fn stopping(&self) -> CancellationToken {
        self.stopping.clone()
    }

    pub(super) fn send(&self, update: Value) {
        let [first, others @ ..] = &*self.listeners else { return };
        others.iter().for_each(|peer| peer.update(&self.session, update.clone()));
        first.update(&self.session, update);
    }

    pub(super) fn report(&mut self, name: &'static str) {
        if std::mem::replace(&mut self.state, name) != name {
            self.send(state(name));
        }
    }

    /// Sends this client the rest of the work too. Returns the state.
    pub(super) fn join(&mut self, peer: &Arc<Peer>) -> &'static str {
        if !self.listeners.iter().any(|known| Arc::ptr_eq(known, peer)) {
            self.listeners.push(peer.clone());
        }
        self.state
    }

    /// Ends with this idle update, unless a cancel came first. Returns the prompts that it held.
    pub(super) fn finish(mut self, idle: Value) -> VecDeque<Held> {
        self.idle = (!self.stopping.is_cancelled()).then_some(idle);
        std::mem::take(&mut self.held)
    }

    /// `session/cancel`
    pub(super) fn cancel(slot: &mut Option<Box<Self>>) {
        let Some(work) = slot else { return };
        if let Some(step) = work.on_cancel.step.take() {
            assert_step(step, work.began, true, "", "session/cancel reached the turn");
        }
        work.stop();
        if work.on_cancel.grace.is_zero() {
            *slot = None;
        }
    }

    fn stop(&mut self) {
        self.stopping.cancel();
        self.held.drain(..).for_each(Held::refuse);
        if let Some(request) = self.request.take() {
            let _ = request.cancel();
        }
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        self.stop();
        let idle = self.idle.take().unwrap_or_else(|| stopped("cancelled"));
        if let Some(id) = self.open_call.take() {
            let status = match idle["stopReason"].as_str() {
                Some("cancelled") => "cancelled",
                Some("error") => "failed",
                _ => "completed",
            };
            self.send(tool_status(&id, status));
        }
        self.send(idle);
    }
}

impl fmt::Debug for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "work {} ({})", self.number, self.state)
    }
}

pub(super) fn state(name: &str) -> Value {
    json!({"sessionUpdate": "state_update", "state": name})
}

/// The idle update that ends work for this reason.
pub(super) fn stopped(reason: &str) -> Value {
    json!({"sessionUpdate": "state_update", "state": "idle", "stopReason": reason})
}

pub(super) fn failed(error: &Error) -> Value {
    let mut idle = stopped("error");
    idle["error"] = json!(error);
    idle
}

pub(super) fn tool_status(id: &str, status: &str) -> Value {
    json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": status})
}

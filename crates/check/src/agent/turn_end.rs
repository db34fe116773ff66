//! The end of a turn, whichever message a version marks it with.

use std::fmt;
use std::sync::Arc;

use interop_engine::{Message, Stop};
use interop_protocol::{Version, code, content, merged, method};
use serde_json::{Value, json};

/// How a turn ended.
#[derive(Debug, Clone)]
pub(super) struct TurnEnd {
    /// Its stop reason, if it has one.
    pub reason: Option<String>,
    /// Set if it failed. The error may be malformed.
    pub error: Option<Value>,
    /// The message that ended it.
    pub frame: Arc<Message>,
}

/// Looks for the end of one turn among the agent's messages.
pub(super) struct EndFinder {
    version: Version,
    /// The id of the prompt's request.
    request: Value,
    session: String,
    /// We have cancelled it, so it may end before any work has begun.
    pub is_cancelled: bool,
    is_accepted: bool,
    has_begun: bool,
    /// An `idle` that came before the prompt's result.
    early: Option<TurnEnd>,
}

impl EndFinder {
    pub fn new(version: Version, request: &Value, session: &str) -> Self {
        let (request, session) = (request.clone(), session.to_owned());
        Self {
            version,
            request,
            session,
            is_cancelled: false,
            is_accepted: false,
            has_begun: false,
            early: None,
        }
    }

    /// The end of the turn, if this message marks it. Give it every message, in order.
    pub fn look_at(&mut self, message: &Arc<Message>) -> Option<TurnEnd> {
        let is_response = message.awaited && message.id() == Some(&self.request);
        match self.version {
            Version::V1 => is_response.then(|| TurnEnd::of_response(message)),
            Version::V2 if is_response => self.responded(message),
            Version::V2 => self.updated(message),
        }
    }

    fn responded(&mut self, response: &Arc<Message>) -> Option<TurnEnd> {
        let end = TurnEnd::of_response(response);
        if response.error_code() == Some(code::CANCELLED) {
            // The prompt was cancelled before it was inserted.
            return Some(TurnEnd { reason: Some("cancelled".to_owned()), error: None, ..end });
        }
        self.is_accepted = true;
        // A result in version 1's form is the monitor's to report, and no `idle` will follow it.
        if end.error.is_some() || end.reason.is_some() { Some(end) } else { self.early.take() }
    }

    /// An `idle` before the work is only a repeated state.
    fn updated(&mut self, message: &Arc<Message>) -> Option<TurnEnd> {
        let update = update_of(message, &self.session)?;
        let state = update["state"].as_str().filter(|_| update["sessionUpdate"] == "state_update");
        let is_output =
            content::blocks_in(update).is_some_and(|(kind, _)| kind.starts_with("agent"));
        self.has_begun |= is_output || matches!(state, Some("running" | "requires_action"));
        let reason = update["stopReason"].as_str();
        if state != Some("idle")
            || !(self.has_begun || self.is_cancelled && reason == Some("cancelled"))
        {
            return None;
        }
        let error = (reason == Some("error")).then(|| merged(json!({}), update["error"].clone()));
        self.early =
            Some(TurnEnd { reason: reason.map(str::to_owned), error, frame: Arc::clone(message) });
        self.early.take_if(|_| self.is_accepted)
    }
}

impl TurnEnd {
    fn of_response(response: &Arc<Message>) -> Self {
        let result = response.result();
        Self {
            reason: result.and_then(|it| it["stopReason"].as_str()).map(str::to_owned),
            error: result.is_none().then(|| response["error"].clone()),
            frame: Arc::clone(response),
        }
    }

    /// Whether this is its stop reason.
    pub fn is(&self, reason: &str) -> bool {
        self.reason.as_deref() == Some(reason)
    }

    /// Its error, if that is an object as it should be.
    pub fn error_object(&self) -> Option<&Value> {
        self.error.as_ref().filter(|error| error.is_object())
    }

    /// The place of its stop reason or error, as the monitor names it.
    pub fn path(&self) -> &'static str {
        match self.frame.result() {
            _ if self.frame.method().is_some() => "$.params.update.stopReason",
            Some(_) => "$.result.stopReason",
            None => "$.error",
        }
    }

    /// The fault of a turn that ended so, where something else was wanted.
    pub fn instead_of(&self, wanted: impl fmt::Display) -> Stop {
        Stop::wanted(wanted, &self.frame).at("stopReason")
    }
}

/// The message, masked and cut short.
impl fmt::Display for TurnEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&*self.frame, f)
    }
}

/// The update in a message, if it is one for this session.
pub(super) fn update_of<'a>(message: &'a Message, session: &str) -> Option<&'a Value> {
    (message.method() == Some(method::UPDATE) && message["params"]["sessionId"] == session)
        .then(|| &message["params"]["update"])
}

//! The end of a turn, whichever message a version marks it with.

use std::fmt;
use std::sync::Arc;

use interop_engine::{Message, Stop};
use interop_protocol::Version;
use serde_json::Value;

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
}

impl EndFinder {
    pub fn new(version: Version, request: &Value) -> Self {
        Self { version, request: request.clone() }
    }

    /// The end of the turn, if this message marks it. Give it every message, in order.
    pub fn look_at(&mut self, message: &Arc<Message>) -> Option<TurnEnd> {
        let is_response = message.awaited && message.id() == Some(&self.request);
        match self.version {
            Version::V1 => is_response.then(|| TurnEnd::of_response(message)),
        }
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
        if self.error.is_some() { "$.error" } else { "$.result.stopReason" }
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

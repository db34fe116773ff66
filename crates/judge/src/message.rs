//! The parts of a message that the rules are handed.

use interop_protocol::method;
use interop_transcript::Stream;

use crate::json::Json;

/// A request or notification.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub method: &'a str,
    /// The whole message.
    pub root: Json<'a>,
    pub params: Json<'a>,
    /// `params.sessionId`.
    pub session: Option<&'a str>,
    pub seq: u64,
    pub stream: Option<&'a Stream>,
}

impl Call<'_> {
    /// Whether it takes up a session and asks for its history.
    pub fn wants_replay(&self) -> bool {
        self.method == method::v1::LOAD
            || self.method == method::RESUME && self.params.get("replayFrom").is_set()
    }
}

/// How a request ended. For one that the transport refused, neither part exists.
#[derive(Clone, Copy)]
pub struct Reply<'a> {
    pub result: Json<'a>,
    pub error: Json<'a>,
    pub stream: Option<&'a Stream>,
    /// Its sender had asked to cancel the request, with `$/cancel_request`.
    pub withdrawn: bool,
}

impl Reply<'_> {
    pub fn succeeded(&self) -> bool {
        self.result.exists()
    }

    /// Whether the updates that were sent before it, for the session of `call`, have arrived.
    pub fn follows_updates_of(&self, call: Call) -> bool {
        match self.stream {
            None => true,
            Some(Stream::Session(own)) => call.session == Some(own),
            Some(Stream::Connection) => false,
        }
    }

    pub fn code(&self) -> Option<i64> {
        self.error.get("code").int()
    }
}

/// How a turn ended.
#[derive(Clone, Copy)]
pub struct TurnEnd<'a> {
    /// Absent if it failed.
    pub reason: Json<'a>,
    pub error: Json<'a>,
    pub has_failed: bool,
    pub stream: Option<&'a Stream>,
    /// The client had asked to cancel the prompt's request.
    pub withdrawn: bool,
}

impl<'a> TurnEnd<'a> {
    /// Its stop reason, or else its error.
    pub fn place(&self) -> Json<'a> {
        if self.has_failed && !self.reason.exists() { self.error } else { self.reason }
    }
}

//! The events of a transcript. Their serialised form is the stored format.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{ModelReply, ModelRequest, Payload};

/// One thing that happened on one connection.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Event {
    /// Position in the transcript, from 1. Findings point at frames by this number.
    pub seq: u64,
    /// Microseconds since the recording began.
    pub us: u64,
    /// The protocol connection (not the socket), numbered from 1.
    pub conn: u64,
    /// What happened.
    #[serde(flatten)]
    pub what: What,
}

/// The kinds of event.
///
/// A frame is recorded before it is written and after it is read, so a cause always precedes its
/// effect. On HTTP a POST gives `HttpRequest`, its body as a `Frame`, then `HttpResponse`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum What {
    /// The first event of every connection.
    Open {
        /// What carries the connection.
        transport: Transport,
        /// Where it was recorded.
        vantage: Vantage,
        /// The command, URL or address of the other end.
        peer: String,
    },
    /// One message, valid or not.
    Frame(Frame),
    /// The head of an HTTP request, a WebSocket upgrade included.
    HttpRequest(HttpRequest),
    /// The head of an HTTP response.
    HttpResponse(HttpResponse),
    /// An event stream ended, or a request failed before it had a response.
    HttpEnd {
        /// The request that it belongs to.
        exchange: u64,
        /// Who ended it.
        by: Side,
    },
    /// A line that a stdio agent wrote to its standard error.
    Stderr {
        /// The line, without its line end.
        text: Payload,
    },
    /// A frame over [`MAX_FRAME_BYTES`](crate::MAX_FRAME_BYTES) was refused unread.
    Oversized {
        /// Who sent it.
        from: Side,
    },
    /// One side will send no more. Each side closes at most once; frames of the other may follow.
    Close {
        /// Who closed.
        by: Side,
        /// The WebSocket close code.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        code: Option<u16>,
        /// Why, if it was not an orderly close.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    /// A stdio agent's process ended.
    Exit {
        /// Its exit code, if it exited.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        code: Option<i32>,
        /// The signal that ended it, if one did.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        signal: Option<i32>,
        /// The recording side sent that signal.
        #[serde(default, skip_serializing_if = "is_false")]
        killed: bool,
    },
    /// The agent asked the mock model.
    ModelRequest(ModelRequest),
    /// The mock model answered.
    ModelReply(ModelReply),
    /// The recording side is about to break a rule on purpose, on this connection.
    Declare(Declaration),
    /// The name of the test case that uses this connection from here on.
    Case {
        /// The case's id.
        name: String,
    },
}

/// One message as it was on the wire.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    /// Who sent it.
    pub from: Side,
    /// HTTP: the event stream that carried it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stream: Option<Stream>,
    /// HTTP: the request whose body, response body or event stream held it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exchange: Option<u64>,
    /// WebSocket: it was a binary message.
    #[serde(default, skip_serializing_if = "is_false")]
    pub binary: bool,
    /// stdio: the input ended before this line's newline.
    #[serde(default, skip_serializing_if = "is_false")]
    pub unterminated: bool,
    /// The bytes, without the framing. A stdio line keeps a trailing carriage return.
    pub text: Payload,
}

impl Frame {
    /// A plain frame: a stdio line or a WebSocket text message.
    pub fn new(from: Side, text: impl Into<Payload>) -> Self {
        let text = text.into();
        Self { from, stream: None, exchange: None, binary: false, unterminated: false, text }
    }
}

/// The head of an HTTP request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HttpRequest {
    /// Pairs it with its body and response; unique on its connection.
    pub exchange: u64,
    /// Such as `POST`.
    pub method: String,
    /// The path and query.
    pub path: String,
    /// `HTTP/1.1` or `HTTP/2.0`.
    pub version: String,
    /// In wire order.
    pub headers: Headers,
}

/// The head of an HTTP response.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HttpResponse {
    /// The request that it answers.
    pub exchange: u64,
    /// Such as 202.
    pub status: u16,
    /// `HTTP/1.1` or `HTTP/2.0`.
    pub version: String,
    /// In wire order.
    pub headers: Headers,
    /// A body that is no frame, such as the text of a refusal. The body of a 200 to a POST is a
    /// frame, and follows as one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<Payload>,
}

/// HTTP headers as pairs of lower-case name and value.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Headers(pub Vec<(String, String)>);

impl Headers {
    /// The first value of the header with this lower-case name.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Every value of the header with this lower-case name.
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

/// A rule that a step or probe breaks on purpose. A judge reports the breach as a note.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Declaration {
    /// The requirement's id.
    pub rule: String,
    /// The side that breaks it.
    pub side: Side,
    /// Limits the declaration to offending frames that hold this text, so that it cannot hide
    /// another breach of the same rule. Empty for any.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub contains: String,
    /// The step or probe that does it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub by: String,
}

impl Declaration {
    /// In the place of an id, it stands for all.
    pub const EVERY_RULE: &str = "*";
}

/// An event stream of Streamable HTTP.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stream {
    /// The connection's own stream.
    Connection,
    /// The stream of the session with this id.
    Session(Arc<str>),
}

/// One end of a connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// The end that starts or connects to the other.
    Client,
    /// The end that is started, or listens.
    Agent,
}

impl Side {
    /// The opposite end.
    pub fn other(self) -> Self {
        match self {
            Self::Client => Self::Agent,
            Self::Agent => Self::Client,
        }
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Client => "client",
            Self::Agent => "agent",
        })
    }
}

/// Where a connection was recorded. Only the order of that side's own actions is certain: a frame
/// from the other side may have left before it could see ours.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Vantage {
    /// Inside the client.
    Client,
    /// Inside the agent.
    Agent,
    /// Between the two.
    Tap,
}

impl From<Side> for Vantage {
    fn from(side: Side) -> Self {
        match side {
            Side::Client => Self::Client,
            Side::Agent => Self::Agent,
        }
    }
}

/// What carries a connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Transport {
    /// Lines on a child's standard input and output.
    Stdio,
    /// Streamable HTTP.
    Http,
    /// WebSocket.
    Ws,
}

impl Transport {
    /// Every transport, in the order that reports use.
    pub const ALL: [Self; 3] = [Self::Stdio, Self::Http, Self::Ws];

    /// The name used in flags, files and scenario names.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stdio => "stdio",
            Self::Http => "http",
            Self::Ws => "ws",
        }
    }
}

impl fmt::Display for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl std::str::FromStr for Transport {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|t| t.name() == name).ok_or("expected stdio, http or ws")
    }
}

pub(crate) fn is_false(flag: &bool) -> bool {
    !flag
}

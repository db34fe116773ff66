//! Reads recordings, and the logs that users of other tools paste.
//!
//! [`Recording::open`] takes a file or standard input, finds out its [`Shape`], and gives the events
//! of a transcript. A log is not the wire's bytes, so a recording also says what it cannot prove.

mod assemble;
mod lisp;
mod python;
mod recording;
mod scan;
mod shape;
mod sides;
mod stages;
mod tail;

pub use recording::{Error, Recording};
pub use shape::Shape;
pub use stages::in_two_stages;

/// The key in `_meta` that marks a request which the log lacks, and which its answer implies.
pub const INFERRED: &str = "acp-run/inferred";

use interop_transcript::Side;
use serde_json::Value;

/// Something that a log says crossed the wire.
#[derive(Debug, Clone)]
struct Item {
    shape: Shape,
    /// Who sent it, if the log says.
    from: Option<Side>,
    /// Microseconds since 1970, if the log says.
    us: Option<u64>,
    /// Tells the sockets of one log apart.
    socket: usize,
    body: Body,
    /// The log has lost something of it, so it is no proof against its sender.
    is_unsure: bool,
}

#[derive(Debug, Clone)]
enum Body {
    Message(Value),
    /// A WebSocket message as it was sent, and whether it was binary.
    Bytes(Vec<u8>, bool),
    Stderr(String),
}

impl Item {
    fn new(shape: Shape, from: Option<Side>, body: Body) -> Self {
        Self { shape, from, us: None, socket: 0, body, is_unsure: false }
    }

    fn message(&self) -> &Value {
        match &self.body {
            Body::Message(message) => message,
            _ => &Value::Null,
        }
    }
}

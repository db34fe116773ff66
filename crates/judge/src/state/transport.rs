//! What is known of a connection below its sessions: frames, requests, HTTP and the handshake.

use std::collections::{BTreeMap, VecDeque};

use interop_protocol::Version;
use interop_transcript::{HttpRequest, Stream};
use serde_json::Value;

use crate::ledger::PendingBreach;
use crate::recent::Recent;
use crate::review::Quote;

#[derive(Debug, Default)]
pub struct Framing {
    /// The side's last message was spread over lines, and the ones that follow are the rest of it.
    pub in_spread_message: [bool; 2],
    /// A whole message had no newline after it.
    pub unterminated: [Option<PendingBreach>; 2],
}

#[derive(Debug, Default)]
pub struct Crash {
    pub stderr: VecDeque<Quote>,
    /// The client had not closed when the agent did.
    pub left_first: bool,
    /// What to report, unless the agent is heard from again.
    pub seen: Option<(PendingBreach, String)>,
    /// Only an event stream has ended, which a proxy may do to any that is idle.
    pub is_only_a_stream: bool,
}

/// A request's id, by type and exact value.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Id {
    Null,
    Integer(i64),
    /// A fraction, or an integer beyond 64 bits, as it was written.
    Number(String),
    Text(String),
}

#[derive(Debug)]
pub struct Pending {
    pub quote: Quote,
    pub stream: Option<Stream>,
    /// Nothing was wrong with it that would make any answer a reasonable one.
    pub is_sound: bool,
    pub withdrawn: bool,
}

/// Each field has one entry per side.
#[derive(Debug, Default)]
pub struct Rpc {
    pub pending: [BTreeMap<Id, Pending>; 2],
    /// How many error responses the side may send that match no request, for bad input it got.
    pub excuses: [u64; 2],
    /// How many messages the side has sent in batches. The other may answer them one by one.
    pub batched: [usize; 2],
    pub last_notification: [Option<Quote>; 2],
    /// The latest of the other side's frames that this side has shown it has read, by answering.
    /// Always 0 on HTTP, where that says nothing about earlier frames.
    pub has_read: [u64; 2],
}

#[derive(Debug, Default)]
pub struct Http {
    pub exchanges: BTreeMap<u64, Exchange>,
    /// What the answer to `initialize` established.
    pub endpoint: Option<Endpoint>,
    /// The client has sent DELETE, so any request may find the connection gone.
    pub is_deleted: bool,
}

#[derive(Debug)]
pub struct Endpoint {
    pub id: String,
    pub path: String,
    /// The names of the cookies that every later request must carry.
    pub cookies: Vec<String>,
}

#[derive(Debug)]
pub struct Exchange {
    pub request: HttpRequest,
    pub seq: u64,
    /// Nothing is wrong with the request, so the RFD says what its status is.
    pub is_sound: bool,
    pub body: Option<Body>,
}

/// The message in a POST.
#[derive(Debug)]
pub struct Body {
    pub seq: u64,
    pub method: String,
    /// Set for a request.
    pub id: Option<Id>,
}

#[derive(Debug, Default)]
pub struct Handshake {
    pub stage: HandshakeStage,
    pub client_has_spoken: bool,
    /// The client has made a request other than `initialize`.
    pub is_in_use: bool,
}

#[derive(Debug, Default)]
pub enum HandshakeStage {
    #[default]
    Open,
    /// The version of the last `initialize` that succeeded.
    Done(Version),
    /// The agent chose another version. If that is above the client's latest, this is its answer.
    OtherVersion { unsupported: Option<Quote> },
}

#[derive(Debug, Default)]
pub struct Auth {
    /// Each method's id, and whether it is of type `terminal`. `None` before the handshake.
    pub methods: Option<BTreeMap<String, bool>>,
    /// The result of `authenticate`, until a `logout`.
    pub login: Option<Quote>,
    /// The last `state` and `accounts` that the agent announced.
    pub announced: Option<[Option<Value>; 2]>,
}

#[derive(Debug, Default)]
pub struct Secrets {
    pub masks: Recent<()>,
}

//! What the monitor remembers of one connection. The rules read and change it.

mod session;
mod transport;

use interop_transcript::{Transport, Vantage};

pub use self::session::*;
pub use self::transport::*;
use crate::Schema;
use crate::capabilities::Capabilities;
use crate::recent::Recent;

/// All that is known of one connection.
#[derive(Debug)]
pub struct Connection {
    pub schema: Schema,
    pub transport: Transport,
    pub vantage: Vantage,
    pub capabilities: Capabilities,
    /// Some message may have gone unseen, so that never having seen a thing proves nothing.
    pub has_gaps: bool,
    pub had_turn: bool,
    pub closed: [bool; 2],
    pub exited: bool,
    pub crash: Crash,
    pub framing: Framing,
    pub rpc: Rpc,
    pub handshake: Handshake,
    pub auth: Auth,
    pub sessions: Sessions,
    /// The ids of the config options that the agent has listed.
    pub option_ids: Recent<()>,
    pub listing: Listing,
    pub terminals: Terminals,
    pub elicitations: Elicitations,
    pub messages: Messages,
    pub secrets: Secrets,
    pub http: Http,
}

//! What the monitor remembers of one connection. The rules read and change it.

mod model;
mod session;
mod transport;
mod work;

use interop_protocol::Version;
use interop_transcript::{Transport, Vantage};

pub use self::model::*;
pub use self::session::*;
pub use self::transport::*;
pub use self::work::*;
use crate::Schema;
use crate::capabilities::Capabilities;
use crate::recent::Recent;

/// All that is known of one connection.
#[derive(Debug)]
pub struct Connection {
    /// The user's, or the default. See [`Self::schema`].
    pub given_schema: Schema,
    /// The beginning is missing, and no frame has shown the version yet.
    pub is_version_unknown: bool,
    /// The breaches that stand unless the agent makes up for them, by rule, session and entity.
    pub owed: Recent<Owed>,
    pub transport: Transport,
    pub vantage: Vantage,
    pub capabilities: Capabilities,
    /// Some message may have gone unseen, so that never having seen a thing proves nothing.
    pub has_gaps: bool,
    pub had_turn: bool,
    /// The latest call of the client that may stop the turn of any session.
    pub last_general_stop: u64,
    /// The latest `session/cancel`, for any session.
    pub last_cancel: u64,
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

impl Connection {
    pub fn version(&self) -> Version {
        self.capabilities.version
    }

    /// The schema of the version that it speaks.
    pub fn schema(&self) -> &Schema {
        self.given_schema.or_embedded(self.version())
    }
}

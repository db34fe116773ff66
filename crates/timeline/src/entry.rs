//! One event in words.

use std::sync::Arc;

use interop_transcript::Side;
use serde::Serialize;

/// What an event is and says. Its texts quote a peer, and may hold any character.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Entry {
    /// What sort of event it is.
    pub kind: Kind,
    /// Who sent it, if it crossed the wire.
    pub from: Option<Side>,
    /// Its method, its kind of update, or a few words, such as `session/new result`.
    pub label: String,
    /// The gist of it, cut short. For a chunk of text, all of that text.
    pub detail: String,
    /// The id of a request or response, as JSON.
    pub id: Option<String>,
    /// The session that it is about.
    pub session: Option<Arc<str>>,
    /// Its method, or that of the request which it answers.
    pub method: Option<Arc<str>>,
    /// The `seq` of the request that it answers.
    pub answers: Option<u64>,
    /// The microseconds since its request, or since the start of the tool call or turn that it ends.
    pub took_us: Option<u64>,
    /// Set for a chunk of text: the id of its message, which is empty if it names none.
    pub chunk_of: Option<String>,
}

impl Entry {
    pub(crate) fn new(kind: Kind, label: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { kind, label: label.into(), detail: detail.into(), ..Self::default() }
    }

    /// Whether it goes on with the text of `earlier`, an entry of the same connection.
    pub fn continues(&self, earlier: &Self) -> bool {
        self.chunk_of.is_some()
            && (&self.chunk_of, &self.label, &self.session)
                == (&earlier.chunk_of, &earlier.label, &earlier.session)
    }

    /// Its label, with its id if it has one.
    pub fn title(&self) -> String {
        match &self.id {
            Some(id) => format!("{} (id {id})", self.label),
            None => self.label.clone(),
        }
    }
}

/// The sorts of [`Entry`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A call that wants an answer.
    Request,
    /// A response with a result.
    Result,
    /// A response with an error, or a turn that ended with one.
    Error,
    /// A notification that is no update.
    Notification,
    /// An update with text of the user's or the agent's.
    Text,
    /// An update with the agent's reasoning.
    Thought,
    /// An update of a tool call.
    Tool,
    /// Any other update.
    Update,
    /// A frame that is no JSON-RPC message.
    Unreadable,
    /// A line of the agent's standard error.
    Stderr,
    /// A request to the mock model, or its reply.
    Model,
    /// An event of the connection or of HTTP.
    #[default]
    Transport,
}

//! What the agent has sent during the current step.

use std::collections::{HashSet, VecDeque};

use agent_client_protocol::v1::schema::{RequestPermissionRequest, SessionId};
use agent_client_protocol::{RawJsonRpcId, UntypedMessage};
use serde_json::Value;

/// The most messages of one sort that are kept. A flood loses its oldest.
const MAX_KEPT: usize = 65_536;

/// The kinds that the RESULT line counts by name.
const KINDS: [&str; 11] = [
    "user_message_chunk",
    "agent_message_chunk",
    "agent_thought_chunk",
    "tool_call",
    "tool_call_update",
    "plan",
    "available_commands_update",
    "current_mode_update",
    "config_option_update",
    "session_info_update",
    "usage_update",
];

#[derive(Debug, Default)]
pub(super) struct Inbox {
    /// As JSON, since the SDK's types drop or refuse the values that they do not know.
    pub updates: VecDeque<(SessionId, Value)>,
    pub permission_requests: VecDeque<RequestPermissionRequest>,
    /// All but the updates.
    pub notifications: VecDeque<UntypedMessage>,
    /// The id and code of each error response, whether or not it answers a request.
    pub errors: VecDeque<(RawJsonRpcId, i32)>,
    /// The step wants a permission request met by cancelling its turn.
    pub cancel_on_permission_request: bool,
    /// In v2, the step wants permission requests left open for now.
    pub holds_permissions: bool,
    /// In v2, how many permission requests have come, and how many of them the agent withdrew.
    pub asked: usize,
    pub withdrawn: usize,
    /// The sessions whose current turn the client has cancelled.
    pub cancelled: HashSet<SessionId>,
}

impl Inbox {
    pub fn updates_of(&self, session: &SessionId) -> Vec<&Value> {
        self.updates.iter().filter(|(id, _)| id == session).map(|(_, update)| update).collect()
    }
}

pub(super) fn keep<T>(kept: &mut VecDeque<T>, message: T) {
    if kept.len() == MAX_KEPT {
        kept.pop_front();
    }
    kept.push_back(message);
}

/// An update's kind, or `other`.
pub(super) fn kind_of(update: &Value) -> &'static str {
    KINDS.into_iter().find(|kind| update["sessionUpdate"] == *kind).unwrap_or("other")
}

/// The texts of the agent's message chunks among `updates`.
pub(super) fn chunks<'a>(updates: &[&'a Value]) -> Vec<&'a str> {
    let chunks = updates.iter().filter(|update| kind_of(update) == "agent_message_chunk");
    chunks.filter_map(|chunk| chunk["content"]["text"].as_str()).collect()
}

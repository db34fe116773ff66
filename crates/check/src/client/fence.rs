//! A request whose answer proves that the client is alive and has read all that came before it.
//!
//! The protocol has no ping, and a fault in one method must not spoil every case, so the check
//! first finds out which request this client answers.

use interop_protocol::{Version, method};
use serde_json::{Value, json};

pub(super) const UNKNOWN: &str = "_acp-run/unknown";

/// In order of preference: the later ones may put a question to the user.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Fence {
    Unknown,
    Read,
    Permission,
}

impl Fence {
    pub fn method(self) -> &'static str {
        match self {
            Self::Unknown => UNKNOWN,
            Self::Read => method::v1::READ_FILE,
            Self::Permission => method::REQUEST_PERMISSION,
        }
    }
}

/// Asks for permission to do nothing. A client cannot guess an option's id from its kind.
pub(super) fn harmless_permission(version: Version, title: &str) -> Value {
    let id = format!("ask-{}", fastrand::u32(..));
    let tool = json!({"toolCallId": id, "title": title, "kind": "other", "status": "pending"});
    let options = json!([
        {"optionId": "choice-d", "name": "Reject", "kind": "reject_once"},
        {"optionId": "choice-b", "name": "Allow", "kind": "allow_once"},
    ]);
    version.permission(tool, options)
}

//! The few ACP values that the driver and its peers build and read.

use interop_contract::fixtures;
use serde_json::{Value, json};

/// The error code for a session, file or terminal that does not exist.
pub const NOT_FOUND: i64 = -32002;

/// Whether these capabilities have the one at this JSON pointer.
pub fn advertises(capabilities: &Value, pointer: &str) -> bool {
    capabilities.pointer(pointer).is_some_and(|value| *value == true || value.is_object())
}

/// The params of a text prompt.
pub fn prompt(session: &str, text: &str) -> Value {
    json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]})
}

/// The params of the fixture's permission request.
pub fn permission(session: &str) -> Value {
    let fixture = &fixtures().permission;
    json!({"sessionId": session, "toolCall": fixture.tool_call, "options": fixture.options})
}

/// The params of `session/update`.
pub fn update(session: &str, update: Value) -> Value {
    json!({"sessionId": session, "update": update})
}

/// An update with a piece of the agent's message.
pub fn chunk(text: &str) -> Value {
    chunk_of("agent_message_chunk", text)
}

/// An update of this kind with a piece of text.
pub fn chunk_of(kind: &str, text: &str) -> Value {
    json!({"sessionUpdate": kind, "content": {"type": "text", "text": text}})
}

/// An update of a kind that no schema has.
pub fn unknown_update() -> Value {
    fixtures().update("unknown").expect("steps.json has the fixture emit.unknown")
}

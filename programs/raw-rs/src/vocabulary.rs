//! The few ACP values that the driver builds.

use interop_contract::fixtures;
use serde_json::{Value, json};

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
    json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}})
}

/// An update of a kind that no schema has.
pub fn unknown_update() -> Value {
    fixtures().update("unknown").expect("steps.json has the fixture emit.unknown")
}

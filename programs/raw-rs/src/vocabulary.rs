//! The few ACP values that the probes build. The probes speak only version 1.

use interop_contract::fixtures;
use interop_protocol::{Version, content};
use serde_json::{Value, json};

/// The params of a text prompt.
pub fn prompt(session: &str, text: &str) -> Value {
    Version::V1.prompt(session, vec![content::text(text)]).1
}

/// The params of the fixture's permission request.
pub fn permission(session: &str) -> Value {
    let fixture = &fixtures().permission;
    json!({"sessionId": session, "toolCall": fixture.tool_call, "options": fixture.options})
}

/// The params of `session/update`.
pub fn update(session: &str, update: Value) -> Value {
    Version::V1.update(session, update).1
}

/// An update with a piece of the agent's message.
pub fn chunk(text: &str) -> Value {
    Version::V1.say("", text)
}

/// An update of a kind that no schema has.
pub fn unknown_update() -> Value {
    fixtures().update("unknown").expect("steps.json has the fixture emit.unknown")
}

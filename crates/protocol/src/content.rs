//! Content blocks.

use serde_json::{Value, json};

/// A block of text.
pub fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

/// An image, from its bytes in base64.
pub fn image(media_type: &str, data: &str) -> Value {
    json!({"type": "image", "mimeType": media_type, "data": data})
}

/// The blocks that an update gives a message of the user's or the agent's, or a thought, with the
/// kind of chunk that would carry them. Version 2 may also send a message whole.
pub fn blocks_in(update: &Value) -> Option<(&'static str, &[Value])> {
    let kind = update["sessionUpdate"].as_str()?;
    let chunks = ["user_message_chunk", "agent_message_chunk", "agent_thought_chunk"];
    let chunk =
        chunks.into_iter().find(|it| *it == kind || it.strip_suffix("_chunk") == Some(kind))?;
    Some(match &update["content"] {
        block if chunk == kind => (chunk, std::slice::from_ref(block)),
        blocks => (chunk, blocks.as_array().map_or(&[], Vec::as_slice)),
    })
}

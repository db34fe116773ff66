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

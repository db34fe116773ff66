//! The endpoints beside a model's reply. One answer has the members that the clients of all the
//! APIs read.

use http::Method;
use serde_json::{Value, json};

use crate::reply::TOKENS;

const MODEL: &str = "mock-model";

/// The answer at this path, if the mock has one.
pub fn answer(method: &Method, path: &str) -> Option<Value> {
    if let Some((_, id)) = path.split_once("/models/").filter(|_| method == Method::GET) {
        return Some(if id.is_empty() { models() } else { model(id) });
    }
    Some(match path.rsplit(['/', ':']).next()? {
        "health" => json!({"status": "ok"}),
        "models" => models(),
        "count_tokens" => json!({"input_tokens": TOKENS}),
        "input_tokens" => json!({"object": "response.input_tokens", "input_tokens": TOKENS}),
        "countTokens" => json!({"totalTokens": TOKENS}),
        _ => return None,
    })
}

fn models() -> Value {
    json!({
        "object": "list",
        "data": [model(MODEL)],
        "has_more": false,
        "first_id": MODEL,
        "last_id": MODEL,
        "models": [model(MODEL)],
    })
}

/// The mock plays a model of any name.
fn model(id: &str) -> Value {
    json!({
        "id": id,
        "object": "model",
        "created": 0,
        "owned_by": "mock",
        "type": "model",
        "display_name": id,
        "lifecycle": "active",
        "created_at": "1970-01-01T00:00:00Z",
        "name": format!("models/{id}"),
        "displayName": id,
        "supportedGenerationMethods": ["generateContent", "countTokens"],
    })
}

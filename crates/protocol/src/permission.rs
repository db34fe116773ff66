//! The results of a request for permission.

use serde_json::{Value, json};

/// Picks the option with this id.
pub fn selected(option: &Value) -> Value {
    json!({"outcome": {"outcome": "selected", "optionId": option}})
}

/// Picks none.
pub fn cancelled() -> Value {
    json!({"outcome": {"outcome": "cancelled"}})
}

/// Picks the option of this kind, such as `allow_once`, from a request's parameters. If there is
/// none it cancels, because an `_always` option would change the user's settings.
pub fn choose(params: &Value, kind: &str) -> Value {
    let mut options = params["options"].as_array().into_iter().flatten();
    options.find(|it| it["kind"] == kind).map_or_else(cancelled, |it| selected(&it["optionId"]))
}

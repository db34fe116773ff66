//! The four model APIs. Each reads its requests, and writes a reply whole or as events.

mod chat;
mod gemini;
mod messages;
mod responses;

use http::StatusCode;
use serde_json::{Value, json};

use crate::conversation::Conversation;
use crate::reply::Reply;

pub trait Api: Sync {
    fn read<'a>(&self, request: &'a Value) -> Conversation<'a>;

    /// The body of a reply that is not streamed.
    fn whole(&self, reply: &Reply) -> Value;

    /// The events before the first reasoning.
    fn opening(&self, reply: &Reply) -> Vec<Value>;

    /// The event for one piece of reasoning.
    fn thought(&self, reply: &Reply, text: &str) -> Value;

    /// The events after the last reasoning, and before the first text.
    fn answering(&self, _: &Reply) -> Vec<Value> {
        Vec::new()
    }

    /// The event for one piece of text.
    fn piece(&self, reply: &Reply, text: &str) -> Value;

    /// The events after the last text, with the tool calls. A string is sent bare.
    fn closing(&self, reply: &Reply) -> Vec<Value>;
}

/// The API that a path belongs to. Agents differ in what they put before the end.
pub fn at(path: &str) -> Option<&'static dyn Api> {
    let ends: [(&str, &dyn Api); 5] = [
        ("/chat/completions", &chat::Chat),
        ("/responses", &responses::Responses),
        ("/messages", &messages::Messages),
        (":generateContent", &gemini::Gemini),
        (gemini::STREAM, &gemini::Gemini),
    ];
    ends.into_iter().find(|(end, _)| path.ends_with(end)).map(|(_, api)| api)
}

pub fn is_streamed(path: &str, request: &Value) -> bool {
    request["stream"] == true || path.ends_with(gemini::STREAM)
}

/// The model that a request names, in its body or else in its path.
pub fn model<'a>(path: &'a str, request: &'a Value) -> &'a str {
    request["model"].as_str().or_else(|| path.rsplit(['/', ':']).nth(1)).unwrap_or_default()
}

/// A server-sent event, named after its `type` if it has one.
pub fn event(data: &Value) -> String {
    match (data, data["type"].as_str()) {
        (Value::String(bare), _) => format!("data: {bare}\n\n"),
        (_, Some(name)) => format!("event: {name}\ndata: {data}\n\n"),
        (_, None) => format!("data: {data}\n\n"),
    }
}

/// An error, in a form that the clients of all four read.
pub fn error(status: StatusCode, message: &str) -> Value {
    let kind = if status.is_server_error() { "api_error" } else { "invalid_request_error" };
    json!({"type": "error", "error": {"type": kind, "code": status.as_u16(), "message": message}})
}

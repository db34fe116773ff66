//! The four model APIs. Each reads its requests, and writes a reply whole or as events.

mod chat;
pub mod fixed;
mod gemini;
mod history;
mod messages;
mod responses;

use bytes::Bytes;
use http::StatusCode;
use serde_json::{Value, json};

use crate::choice::Choice;
use crate::conversation::Conversation;
use crate::reply::Reply;

pub trait Api: Sync {
    fn read<'a>(&self, request: &'a Value) -> Conversation<'a>;

    fn choice<'a>(&self, request: &'a Value) -> Choice<'a>;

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

    /// The name for an event that is not JSON, if a client would skip one that has none.
    fn garbled_name(&self) -> Option<&'static str> {
        None
    }

    /// Whether each event says its place in the stream.
    fn numbers_events(&self) -> bool {
        false
    }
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

/// Writes the server-sent events of one stream, each named after its `type` if it has one.
pub struct Framer {
    api: &'static dyn Api,
    sent: usize,
}

impl Framer {
    pub fn new(api: &'static dyn Api) -> Self {
        Self { api, sent: 0 }
    }

    pub fn frame(&mut self, events: Vec<Value>) -> Bytes {
        events.into_iter().map(|data| self.event(data)).collect::<String>().into()
    }

    fn event(&mut self, mut data: Value) -> String {
        if self.api.numbers_events() && data.is_object() {
            data["sequence_number"] = self.sent.into();
        }
        self.sent += 1;
        let (name, data) = match &data {
            Value::String(bare) => (self.api.garbled_name(), bare.clone()),
            _ => (data["type"].as_str(), data.to_string()),
        };
        match name {
            Some(name) => format!("event: {name}\ndata: {data}\n\n"),
            None => format!("data: {data}\n\n"),
        }
    }
}

/// An error, in a form that the clients of all four read.
pub fn error(status: StatusCode, message: &str) -> Value {
    let code = status.as_u16();
    let (kind, status) = match code {
        401 => ("authentication_error", "UNAUTHENTICATED"),
        403 => ("permission_error", "PERMISSION_DENIED"),
        404 => ("not_found_error", "NOT_FOUND"),
        413 => ("request_too_large", "INVALID_ARGUMENT"),
        429 => ("rate_limit_error", "RESOURCE_EXHAUSTED"),
        503 | 529 => ("overloaded_error", "UNAVAILABLE"),
        504 => ("timeout_error", "DEADLINE_EXCEEDED"),
        500.. => ("api_error", "INTERNAL"),
        _ => ("invalid_request_error", "INVALID_ARGUMENT"),
    };
    let error =
        json!({"type": kind, "code": code, "status": status, "message": message, "param": null});
    json!({"type": "error", "error": error})
}

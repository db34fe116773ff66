//! A frame from the peer, read as JSON-RPC without assuming that it is any.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Instant;

use interop_report::{Evidence, shortened};
use interop_transcript::{ConnectionLog, Side};
use interop_wire::Frame;
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// How much of a frame a one-line detail quotes, in characters.
const QUOTED: usize = 240;
/// How much of a frame a report keeps as evidence, in characters.
const KEPT: usize = 2000;

/// The JSON of a frame. The parser stops one level short of the 128 that are judged, so an object
/// that it refuses is read member by member.
pub(crate) fn parse(frame: &[u8]) -> Option<Value> {
    serde_json::from_slice(frame).ok().or_else(|| {
        let members: BTreeMap<String, &RawValue> = serde_json::from_slice(frame).ok()?;
        let value = |raw: &RawValue| serde_json::from_str::<Value>(raw.get()).ok();
        members.into_iter().map(|(key, raw)| Some((key, value(raw)?))).collect()
    })
}

/// Whatever the peer sent. Indexing works as on a JSON value: `message["result"]["name"]`.
#[derive(Debug)]
pub struct Message {
    /// The frame as it arrived.
    pub frame: Frame,
    /// Its JSON; `None` if it is not JSON. Any messages in such a stdio line follow it, each alone.
    pub json: Option<Value>,
    /// When it arrived.
    pub at: Instant,
    /// It answers a request made through [`Peer::request`](crate::Peer::request).
    pub awaited: bool,
    pub(crate) from: Side,
    pub(crate) log: ConnectionLog,
}

impl Message {
    /// Its `id`, which may be `null`.
    pub fn id(&self) -> Option<&Value> {
        self.get("id")
    }

    /// Its method, if it is a request or notification.
    pub fn method(&self) -> Option<&str> {
        self["method"].as_str()
    }

    /// Whether it has a method and an id.
    pub fn is_request(&self) -> bool {
        self.method().is_some() && self.id().is_some()
    }

    /// Whether it has `result` or `error`, and no `method`.
    pub fn is_response(&self) -> bool {
        self.get("method").is_none() && self.get("result").or(self.get("error")).is_some()
    }

    /// Its `result`, unless it has an `error` as well.
    pub fn result(&self) -> Option<&Value> {
        self.get("result").filter(|_| self["error"].is_null())
    }

    /// Its error code, if that is an integer.
    pub fn error_code(&self) -> Option<i64> {
        self["error"]["code"].as_i64()
    }

    /// The frame, masked, for a report.
    pub fn evidence(&self) -> Evidence {
        let text = shortened(&self.masked(), KEPT).into_owned();
        Evidence { seq: self.frame.seq, conn: self.log.number(), from: self.from, text, mark: None }
    }

    fn get(&self, member: &str) -> Option<&Value> {
        self.json.as_ref()?.get(member)
    }

    fn masked(&self) -> String {
        let text = match &self.json {
            Some(json) => json.to_string(),
            None => String::from_utf8_lossy(&self.frame.bytes).into_owned(),
        };
        self.log.recorder().masked(&text)
    }
}

impl std::ops::Index<&str> for Message {
    type Output = Value;

    fn index(&self, member: &str) -> &Value {
        self.get(member).unwrap_or(&Value::Null)
    }
}

/// Compact JSON, masked and cut short; or the status, for a request whose POST was refused.
impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.frame.refused {
            Some(status) => write!(f, "HTTP {}", status.as_u16()),
            None => f.write_str(&shortened(&self.masked(), QUOTED)),
        }
    }
}

/// The `error` of a response that we send.
#[derive(Debug, Clone, PartialEq)]
pub struct RpcError(pub Value);

impl RpcError {
    /// The input is not JSON.
    pub const PARSE: i64 = -32700;
    /// The input is no request.
    pub const INVALID_REQUEST: i64 = -32600;
    /// No such method.
    pub const METHOD_NOT_FOUND: i64 = -32601;
    /// The parameters are wrong.
    pub const INVALID_PARAMS: i64 = -32602;
    /// The receiver itself failed.
    pub const INTERNAL: i64 = -32603;

    /// An error with a code and a message.
    pub fn new(code: i64, message: impl fmt::Display) -> Self {
        Self(json!({"code": code, "message": message.to_string()}))
    }

    /// The answer to a method that we do not serve.
    pub fn method_not_found() -> Self {
        Self::new(Self::METHOD_NOT_FOUND, "Method not found")
    }
}

/// Compact frames with their members in the usual order. `null` parameters are left out.
pub mod frames {
    use super::{Frame, RpcError, Value, json};

    /// A request.
    pub fn request(id: &Value, method: &str, params: Value) -> Frame {
        with_params(json!({"jsonrpc": "2.0", "id": id, "method": method}), params)
    }

    /// A notification.
    pub fn notification(method: &str, params: Value) -> Frame {
        with_params(json!({"jsonrpc": "2.0", "method": method}), params)
    }

    /// A response.
    pub fn response(id: &Value, answer: Result<Value, RpcError>) -> Frame {
        let mut message = json!({"jsonrpc": "2.0", "id": id});
        match answer {
            Ok(result) => message["result"] = result,
            Err(RpcError(error)) => message["error"] = error,
        }
        message.to_string().into()
    }

    fn with_params(mut message: Value, params: Value) -> Frame {
        if !params.is_null() {
            message["params"] = params;
        }
        message.to_string().into()
    }
}

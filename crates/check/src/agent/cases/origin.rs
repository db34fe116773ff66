//! Whether a server lets in a web page of another site.

use std::sync::Arc;

use interop_engine::{Stop, frames};
use interop_protocol::method;
use interop_wire::http::header::ORIGIN;
use interop_wire::http::{HeaderValue, StatusCode};
use interop_wire::{ClientOptions, Endpoint, Error, Recorder, Transport};
use serde_json::json;
use tokio::time::timeout;

use crate::agent::context::Context;

const FOREIGN: &str = "https://foreign.example";

pub async fn foreign(cx: Context) -> Result<(), Stop> {
    // A refusal says something about the origin only if a client without one is served.
    let limit = cx.client().await?.peer.timeout();
    let options = ClientOptions {
        edit: Some(Arc::new(|head, _| {
            head.headers.insert(ORIGIN, HeaderValue::from_static(FOREIGN));
        })),
        ..ClientOptions::default()
    };
    let endpoint = cx.subject.endpoint(options).ok_or_else(|| Stop::unexercised("no URL"))??;
    let seen = match timeout(limit, status(&endpoint)).await {
        Ok(Ok(status)) if status.is_success() || status.is_informational() => {
            format!("is served, with status {}", status.as_u16())
        }
        Ok(Ok(status)) => format!("is refused, with status {}", status.as_u16()),
        Ok(Err(error)) => format!("got no status: {error}"),
        Err(_) => "got no answer in time".to_owned(),
    };
    let rule = if endpoint.transport() == Transport::Ws { "ws.10" } else { "http.25" };
    cx.give(rule, Ok(format!("a client with the Origin {FOREIGN} {seen}")))
}

/// The status of a connection's first request. It is not recorded, since the judge would take a
/// refusal for a broken handshake.
async fn status(endpoint: &Endpoint) -> Result<StatusCode, Error> {
    let connection = match endpoint.connect(&Recorder::default()).await {
        Err(Error::Status { status, .. }) => return Ok(status),
        connection => connection?,
    };
    let greeting = frames::request(&json!(0), method::INITIALIZE, json!({"protocolVersion": 1}));
    let status = match connection.link.http() {
        Some(http) => http.post(greeting).await?.status,
        None => StatusCode::SWITCHING_PROTOCOLS,
    };
    let _ = connection.close().await;
    Ok(status)
}

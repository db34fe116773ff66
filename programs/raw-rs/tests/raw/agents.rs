//! Agents on HTTP and WebSocket that get everything wrong but the fence.

use std::sync::Arc;

use interop_wire::http::{StatusCode, request, response};
use interop_wire::{Connection, SESSION_ID, Server, ServerOptions, Side, Tamper, Transport};
use serde_json::{Value, json};

use crate::{Verdicts, driver, error, result};

async fn contrary(mut connection: Connection) {
    let mut turn = Value::Null;
    while let Some(frame) = connection.receiver.recv().await {
        if frame.bytes.len() > 1 << 20 {
            return;
        }
        let message: Value = serde_json::from_slice(&frame.bytes).unwrap_or_default();
        let (id, params) = (&message["id"], &message["params"]);
        let is_ordinary = id.as_u64().is_some_and(|id| (1001..9999).contains(&id));
        let text = params["prompt"][0]["text"].as_str().unwrap_or_default();
        let mut call = |method: &str| {
            turn = id.clone();
            let params = json!({"sessionId": "s"});
            vec![
                json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params})
                    .to_string(),
            ]
        };
        let answers = match message["method"].as_str() {
            Some("initialize") => vec![result(id, json!({"protocolVersion": 1}))],
            Some("session/new") if is_ordinary && params["cwd"].is_string() => {
                vec![result(id, json!({"sessionId": "s"}))]
            }
            _ if text.starts_with("#fs read") => call("fs/read_text_file"),
            _ if text.starts_with("#fs write") => call("fs/write_text_file"),
            _ if text.starts_with("#permission") => call("session/request_permission"),
            None if id.as_str().is_some_and(|id| id.contains('/')) => {
                let content = json!({"type": "text", "text": "something else"});
                let update = json!({"sessionUpdate": "agent_message_chunk", "content": content});
                let params = json!({"sessionId": "s", "update": update});
                vec![
                    json!({"jsonrpc": "2.0", "method": "session/update", "params": params})
                        .to_string(),
                    result(&turn, json!({"stopReason": "end_turn"})),
                ]
            }
            _ => vec![error(id, -32002)],
        };
        for answer in answers {
            let _ = connection.sender.send(answer).await;
        }
    }
    let _ = connection.close().await;
}

struct Statuses(fn(&request::Parts, StatusCode) -> StatusCode);

impl Tamper for Statuses {
    fn response(&self, request: &request::Parts, response: &mut response::Parts) {
        response.status = self.0(request, response.status);
    }
}

async fn probe(transport: Transport, statuses: Statuses, more: &[&str]) -> Verdicts {
    let options = ServerOptions { tamper: Some(Arc::new(statuses)), ..ServerOptions::default() };
    let mut server = Server::bind(0, options).unwrap();
    let url = server.url(transport);
    tokio::spawn(async move {
        loop {
            tokio::spawn(contrary(server.accept().await));
        }
    });
    Verdicts::of(driver(&["client", "--transport", transport.name(), "--url", &url]).args(more))
        .await
}

#[tokio::test]
async fn every_probe_fails_on_websocket() {
    let verdicts = probe(Transport::Ws, Statuses(|_, status| status), &[]).await;
    verdicts.fail_all(Side::Agent, Transport::Ws);
    verdicts.has("raw.oversized", false, "the connection closed");
    assert!(verdicts.0.ends_with("RESULT pass=0 fail=30 hangs=0\n"));
}

#[tokio::test]
async fn every_probe_fails_on_http() {
    let teapot = Statuses(|request, status| {
        let is_plain = status.is_success() && !request.headers.contains_key("upgrade");
        if is_plain { status } else { StatusCode::IM_A_TEAPOT }
    });
    let verdicts = probe(Transport::Http, teapot, &[]).await;
    verdicts.fail_all(Side::Agent, Transport::Http);
    verdicts.has("raw.batch", false, "HTTP 418");
    verdicts.has("raw.http.h2c-offer", false, "wanted status 200 or 101, got HTTP 418");
    verdicts.has("raw.http.unknown-session-stream", false, "held open");
}

#[tokio::test]
async fn refusing_the_stream_of_an_unknown_session_passes() {
    let strict = Statuses(|request, status| match request.headers.contains_key(SESSION_ID) {
        true => StatusCode::NOT_FOUND,
        false => status,
    });
    let id = "raw.http.unknown-session-stream";
    probe(Transport::Http, strict, &["--cases", id]).await.has(id, true, "HTTP 404");
}

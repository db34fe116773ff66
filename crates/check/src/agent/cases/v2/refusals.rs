//! Requests that version 2 wants refused.

use std::time::Duration;

use interop_engine::{Message, RpcError, Stop};
use interop_protocol::{Capability, merged, method};
use interop_wire::Transport;
use serde_json::json;

use crate::agent::PING;
use crate::agent::cases::http;
use crate::agent::cases::mcp_server::McpServer;
use crate::agent::context::Context;
use crate::agent::subject::token;

const INVALID: i64 = RpcError::INVALID_PARAMS;
/// How long the answer to a batch may trail that to a later request.
const LAG: Duration = Duration::from_secs(1);

pub async fn unknown_login(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    client.on_purpose("auth.11");
    let (method, params) = client.version.login("acp-run-unknown");
    cx.give("auth.14", client.fails("with an unknown method", method, params, INVALID).await)
}

pub async fn batch(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    client.spend();
    client.on_purpose("rpc.1");
    let batch =
        json!([{"jsonrpc": "2.0", "id": client.peer.fresh_id(), "method": PING}]).to_string();
    cx.test("rpc.25", async {
        let mut watch = client.peer.watch();
        if cx.subject.transport() != Transport::Http {
            client.peer.send(batch).await?;
        } else if let status = http::post(&client, batch.into()).await?.status
            && !status.is_success()
        {
            return Ok(format!("a batch got HTTP {}", status.as_u16()));
        }
        client.fence().await?;
        let is_reply = |it: &Message| it.json.is_some() && !it.awaited && it.method().is_none();
        match watch.any_within(LAG, is_reply).await {
            Some(reply)
                if reply.error_code() == Some(RpcError::INVALID_REQUEST)
                    && reply["id"].is_null() =>
            {
                Ok("a batch got one error -32600".to_owned())
            }
            Some(reply) => Err(Stop::wanted("error -32600 with a null id for a batch", &reply)),
            None => Err(Stop::wrong("a batch got no answer")),
        }
    })
    .await
}

pub async fn relative_paths(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    client.on_purpose("schema.4 dirs.2");
    // Nothing has this name, so an agent that takes it does not work in the user's folder.
    let (what, relative) = ("with a relative path", token());
    let mut calls =
        vec![client.version.new_session(&relative), (method::LIST, json!({"cwd": relative}))];
    if cx.subject.offers(Capability::Directories) {
        let (method, params) = client.new_session()?;
        calls.push((method, merged(params, json!({"additionalDirectories": [relative]}))));
    }
    for (method, params) in calls {
        cx.give("session.11", client.fails(what, method, params, INVALID).await)?;
    }
    Ok(())
}

pub async fn servers(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    client.on_purpose("ext.5 mcp.8");
    let remote = |kind| json!([{"type": kind, "name": token(), "url": "http://127.0.0.1:1/mcp"}]);
    let mut lists = vec![
        ("with a server of type sse", remote("sse")),
        ("with a server of a custom type", remote("_acp-run")),
    ];
    if cx.subject.offers(Capability::McpStdio) {
        let server = McpServer::exiting(&cx, 0)?;
        lists.push(("with two servers of one name", json!([server, server])));
    }
    for (what, servers) in lists {
        let (method, params) = client.new_session()?;
        cx.give(
            "mcp.9",
            client
                .fails(what, method, merged(params, json!({"mcpServers": servers})), INVALID)
                .await,
        )?;
    }
    Ok(())
}

//! JSON-RPC itself: ids, errors, notifications and input that is no message.

use std::sync::Arc;

use interop_engine::{CaseResult, Message, RpcError, Stop, StopKind, frames};
use interop_protocol::{Capability, Reopen, merged, method};
use interop_wire::Frame;
use serde_json::{Value, json};

use crate::agent::PING;
use crate::agent::client::Client;
use crate::agent::context::Context;
use crate::agent::refusal::require_delivery;
use crate::agent::subject::unknown_session;

/// Sends a harmless request with this id and `more` in its parameters, after `shape` has had its
/// way with the frame. An answer under a mangled id fails at once, with no wait for the right one.
pub async fn exchange(
    client: &Client,
    id: Value,
    more: Value,
    shape: impl FnOnce(Frame) -> Frame,
) -> Result<Arc<Message>, Stop> {
    let (method, params) = client.harmless_request()?;
    let frame = shape(frames::request(&id, method, merged(params, more)));
    let mut watch = client.peer.watch();
    let _pending = client.peer.awaiting(id.clone(), method);
    client.peer.send(frame).await?;
    let spelling = |id: &Value| id.to_string().replace('"', "");
    let is_mangled = |given: &Value| {
        given.is_null() || spelling(given) == spelling(&id) || spelling(given).contains('\u{fffd}')
    };
    let wanted = format!("the answer to the request with the id {id}");
    let answer = watch.expect(&wanted, |it| it.is_response() && is_mangled(&it["id"])).await?;
    client.adopt(&answer);
    if answer["id"] == id { Ok(answer) } else { Err(Stop::wanted(wanted, &answer).at("id")) }
}

pub async fn ids(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    cx.test("rpc.2", async {
        for id in [json!(0), json!("an-id"), json!("77"), json!(-5), json!(1_u64 << 40)] {
            require_delivery(&*exchange(&client, id, Value::Null, |frame| frame).await?)?;
        }
        Ok("zero, negative, large and string ids came back unchanged".to_owned())
    })
    .await
}

pub async fn unknown_method(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    client.on_purpose("ext.3");
    let code = RpcError::METHOD_NOT_FOUND;
    cx.give("rpc.9", client.fails("(unknown)", "acp-run/unknown", json!({}), code).await)?;
    cx.give("rpc.12", lives_on(&client, "an unknown method").await)
}

pub async fn extension(cx: Context) -> Result<(), Stop> {
    let answer = cx.client().await?.peer.call(PING, json!({})).await;
    let seen =
        |answer: Arc<Message>| require_delivery(&answer).map(|()| format!("{PING} got {answer}"));
    cx.give("ext.1", answer.and_then(seen))
}

pub async fn unadvertised(cx: Context) -> Result<(), Stop> {
    let (id, cwd) = (unknown_session(), cx.subject.new_cwd()?);
    let session = json!({"sessionId": id});
    let again = |way| cx.subject.version.reopen(&id, &cwd, way);
    let title = merged(session.clone(), json!({"title": "A title"}));
    // `logout` is not among them, as an agent that has it after all would log out.
    let mut methods = vec![
        (Capability::Replay, again(Reopen::WithReplay)),
        (Capability::Resume, again(Reopen::WithoutReplay)),
        (Capability::List, (method::LIST, json!({}))),
        (Capability::Close, (method::CLOSE, session.clone())),
        (Capability::Delete, (method::DELETE, session)),
        (Capability::Title, (method::SET_TITLE, title)),
        (Capability::AuthStatus, (method::AUTH_STATUS, json!({}))),
    ];
    methods.retain(|&(capability, _)| !cx.subject.offers(capability));
    if methods.is_empty() {
        return Err(Stop::skipped("the agent advertises every optional method"));
    }
    let client = cx.client().await?;
    client.on_purpose("session.8 init.10 auth.12");
    for (_, (method, params)) in methods {
        let code = RpcError::METHOD_NOT_FOUND;
        cx.give("rpc.10", client.fails("(not advertised)", method, params, code).await)?;
    }
    Ok(())
}

pub async fn bad_params(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    client.on_purpose("schema.1");
    for (what, params) in [
        ("without `cwd`", json!({"mcpServers": []})),
        ("with a number as `cwd`", json!({"cwd": 42, "mcpServers": []})),
    ] {
        cx.give(
            "rpc.11",
            client.fails(what, method::NEW_SESSION, params, RpcError::INVALID_PARAMS).await,
        )?;
        cx.give("rpc.12", lives_on(&client, "bad parameters").await)?;
    }
    Ok(())
}

pub async fn notifications(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    client.on_purpose("schema.1");
    let mut watch = client.peer.watch();
    for (rule, what, method, params) in [
        ("ext.2", "an unknown notification", "_acp-run/notice", json!({})),
        ("cancel.7", "the cancel of no request", method::CANCEL_REQUEST, json!({"requestId": 999})),
        ("rpc.12", "a malformed notification", method::CANCEL, json!({})),
    ] {
        client.peer.notify(method, params).await?;
        cx.give(rule, lives_on(&client, what).await)?;
    }
    client.settle().await?;
    let reply = watch.drain().into_iter().find(|it| it.is_response() && it["id"].is_null());
    cx.give(
        "rpc.5",
        match reply {
            Some(reply) => Err(Stop::wanted("no reply to a notification", &reply)),
            None => Ok("unknown and malformed notifications got no reply".to_owned()),
        },
    )
}

pub async fn malformed(cx: Context) -> Result<(), Stop> {
    let mut client = cx.client().await?;
    let batch = json!([{"jsonrpc": "2.0", "id": client.peer.fresh_id(), "method": PING}]);
    for (rule, what, input) in [
        ("rpc.13", "text that is not JSON", "this is not JSON".to_owned()),
        ("rpc.14", "JSON that is no message", r#"{"jsonrpc":"2.0","greeting":1}"#.to_owned()),
        ("rpc.15", "a batch", batch.to_string()),
    ] {
        client.on_purpose("rpc.1");
        let mut watch = client.peer.watch();
        let status = match client.peer.link().http() {
            Some(_) => Some(super::http::post(&client, input.into()).await?.status),
            None => client.peer.send(input).await.map(|()| None)?,
        };
        let lives = client.settle().await;
        let is_reply =
            |it: &Arc<Message>| it.json.is_some() && !it.awaited && it.method().is_none();
        let reply = match (watch.drain().into_iter().find(is_reply), status) {
            (Some(reply), _) => {
                reply.error_code().map_or("an answer".to_owned(), |it| format!("error {it}"))
            }
            (None, Some(status)) => format!("HTTP {}", status.as_u16()),
            (None, None) => "no answer".to_owned(),
        };
        let then = match &lives {
            Ok(()) => "lived on",
            Err(stop) if stop.kind == StopKind::Timeout => "hung",
            Err(_) => "closed",
        };
        cx.give(rule, Ok(format!("{what} got {reply}, and the connection {then}")))?;
        if lives.is_err() {
            client.hang_up().await;
            client = cx.client().await?;
        }
    }
    Ok(())
}

/// Holds if the agent still answers after `what`.
pub async fn lives_on(client: &Client, what: &str) -> CaseResult {
    let fence = client.fence().await;
    fence.map_err(|stop| Stop { detail: format!("after {what}, {stop}"), ..stop })?;
    Ok(format!("the connection lived on after {what}"))
}

//! JSON-RPC itself: unknown methods, ids, notifications and junk.

use interop_engine::{CaseResult, RpcError, Stop, StopKind, frames};
use interop_protocol::{Capability, Version, method};
use serde_json::{Value, json};

use super::answers::{granted, refused_with};

use crate::client::fence::{Fence, UNKNOWN};
use crate::client::turn::HeldTurn;

/// Fails for a client that answered none of the requests by which a fence was sought.
pub(super) fn answers_anything(turn: &HeldTurn, wanted: &str) -> Result<(), Stop> {
    match turn.subject.fence() {
        Err(stop) if stop.kind == StopKind::Blocked => Err(stop),
        Err(stop) => Err(Stop::wrong(format!("{wanted} got no answer, nor did any other: {stop}"))),
        Ok(_) => Ok(()),
    }
}

pub async fn custom_request(turn: HeldTurn) -> CaseResult {
    answers_anything(&turn, &format!("the request {UNKNOWN}"))?;
    turn.ask(UNKNOWN, json!({})).await.map(|_| format!("answered {UNKNOWN}"))
}

pub async fn after_error(turn: HeldTurn) -> CaseResult {
    if turn.ask(UNKNOWN, json!({})).await?.error_code().is_none() {
        return Err(Stop::unexercised("an unknown method got no error"));
    }
    turn.survives("its own error").await
}

pub async fn unknown_custom_method(turn: HeldTurn) -> CaseResult {
    refused_with(RpcError::METHOD_NOT_FOUND, &*turn.ask(UNKNOWN, json!({})).await?)
}

/// As a later version of the protocol might add one.
pub async fn unknown_method(turn: HeldTurn) -> CaseResult {
    const METHOD: &str = "session/acp_run_unknown";
    turn.can_ask(UNKNOWN)?;
    turn.breaking("ext.3", METHOD);
    refused_with(RpcError::METHOD_NOT_FOUND, &*turn.ask(METHOD, json!({})).await?)
}

/// The largest id is past 32 bits, and still exact as a double.
pub async fn ids(turn: HeldTurn) -> CaseResult {
    let ids = [json!(0), json!(-7), json!(1_u64 << 40), json!("acp-run-id"), json!("720001")];
    for id in ids.iter().filter(|&id| *id != turn.prompt["id"]) {
        let (method, params) = turn.fence_request()?;
        let mut watch = turn.peer.watch();
        let request = frames::request(id, method, params);
        let sent = format!("the request with the id {id}");
        let anonymous = watch.expect(&sent, |it| it.is_response() && it["id"].is_null());
        let answer = tokio::select! {
            answer = turn.exchange(id, method, request) => answer,
            Ok(answer) = anonymous => Ok(answer),
        };
        let answer = answer.map_err(|stop| Stop { detail: format!("{sent}: {stop}"), ..stop })?;
        if answer.json.is_some() && answer["id"] != *id {
            return Err(Stop::wanted(format_args!("a response with the id {id}"), &answer));
        }
    }
    Ok("kept the ids 0, negative, large, text and digits as text".to_owned())
}

pub async fn same_id(turn: HeldTurn) -> CaseResult {
    let ((method, params), id) = (turn.fence_request()?, &turn.prompt["id"]);
    turn.exchange(id, method, frames::request(id, method, params)).await?;
    turn.survives("a request with the id of its own prompt").await
}

pub async fn unknown_notification(turn: HeldTurn) -> CaseResult {
    turn.notify("_acp-run/notice", turn.in_session(json!({}))).await?;
    turn.survives("an unknown notification").await
}

pub async fn notifications(turn: HeldTurn) -> CaseResult {
    turn.fence_request()?;
    turn.breaking("schema.1", "acp-run-broken");
    let broken = turn.version().chunk("agent_message_chunk", "answer", json!("acp-run-broken"));
    let notifications = [
        turn.update_frame(turn.text_update(".")),
        frames::notification("_acp-run/notice", turn.in_session(json!({}))),
        turn.update_frame(broken),
    ];
    let mut watch = turn.peer.watch();
    for notification in notifications {
        turn.send(notification).await?;
    }
    // To die of one of them is not to answer it.
    turn.survives("three notifications").await.map_err(Stop::unexercised)?;
    match watch.drain().iter().find(|it| it.is_response() && it["id"].is_null()) {
        Some(answer) => Err(Stop::wanted("no answer to a notification", answer)),
        None => Ok("answered no notification: known, unknown or malformed".to_owned()),
    }
}

pub async fn invalid_params(turn: HeldTurn) -> CaseResult {
    let (method, params) = match turn.subject.offers(Capability::ReadFile) {
        true => (Fence::Read.method(), json!({"path": ["acp-run-broken"]})),
        false => (method::REQUEST_PERMISSION, json!({"options": "acp-run-broken"})),
    };
    served_request(&turn).await?;
    turn.breaking("schema.1", "acp-run-broken");
    refused_with(RpcError::INVALID_PARAMS, &*turn.call(method, turn.in_session(params)).await?)
}

pub async fn meta(turn: HeldTurn) -> CaseResult {
    let trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let meta = json!({"traceparent": trace, "dev.acp-run/data": {"nested": [1, null]}});
    let mut update = turn.text_update(".");
    update["_meta"] = meta.clone();
    update["content"]["_meta"] = meta.clone();
    let params = turn.in_session(json!({"update": update, "_meta": meta}));
    turn.notify(method::UPDATE, params).await?;
    let seen = turn.survives("`_meta` at three levels of an update").await?;
    let Ok((method, mut params)) = served_request(&turn).await else {
        return turn.shows_updates(seen);
    };
    params["_meta"] = meta;
    let answer = turn.call(method, params).await?;
    match answer.error_code() {
        Some(_) => Err(Stop::wanted("the same answer as without `_meta`", &answer)),
        None => Ok("took `_meta` in an update and in a request".to_owned()),
    }
}

/// A request that the client has just served.
async fn served_request(turn: &HeldTurn) -> Result<(&'static str, Value), Stop> {
    let kind =
        if turn.subject.offers(Capability::ReadFile) { Fence::Read } else { Fence::Permission };
    let (method, params) = turn.request_for(kind)?;
    turn.can_ask(method)?;
    granted(&*turn.call(method, params.clone()).await.map_err(Stop::unexercised)?)?;
    Ok((method, params))
}

pub async fn withdraw_unknown(turn: HeldTurn) -> CaseResult {
    turn.notify(method::CANCEL_REQUEST, json!({"requestId": "acp-run-none"})).await?;
    turn.survives("`$/cancel_request` for an unknown id").await
}

pub async fn not_json(turn: HeldTurn) -> CaseResult {
    reaction(&turn, "acp-run-junk".to_owned()).await
}

pub async fn not_a_message(turn: HeldTurn) -> CaseResult {
    reaction(&turn, json!({"acp-run-junk": true}).to_string()).await
}

pub async fn batch(turn: HeldTurn) -> CaseResult {
    let request = json!({"jsonrpc": "2.0", "id": "acp-run-junk", "method": UNKNOWN, "params": {}});
    let seen = reaction(&turn, json!([request]).to_string()).await?;
    let is_due = turn.version() != Version::V1;
    match is_due && !seen.contains(&RpcError::INVALID_REQUEST.to_string()) {
        true => Err(Stop::wrong(format!("given a batch, the client {seen}"))),
        false => Ok(seen),
    }
}

/// What the client does about input that no agent may send. Nothing that it does is wrong.
async fn reaction(turn: &HeldTurn, junk: String) -> CaseResult {
    turn.fence_request()?;
    turn.breaking("rpc.1", "acp-run-junk");
    let mut watch = turn.peer.watch();
    turn.send(junk).await?;
    if let Err(stop) = turn.survives("it").await {
        turn.launch.stop().await;
        let closed = stop.kind == StopKind::Closed;
        return Ok(if closed { "closes the connection" } else { "answers no more" }.to_owned());
    }
    let answers = watch.drain();
    let answer = answers.iter().find(|it| it.method().is_none() && !it["id"].is_number());
    Ok(match answer.map(|answer| answer.error_code()) {
        Some(Some(code)) => format!("answers with error {code}, and goes on"),
        Some(None) => "answers it, and goes on".to_owned(),
        None => "gives no answer, and goes on".to_owned(),
    })
}

//! The agent probes about requests that begin or end a session, and so its HTTP stream.

use std::sync::Arc;

use interop_engine::{CaseResult, Message, RpcError, Stop, frames};
use interop_wire::Stream;
use serde_json::{Value, json};

use super::http::link;
use super::turns::new_session;
use crate::exchange::{Subject, expect_status};
use crate::vocabulary::prompt;

pub async fn fork(subject: &Subject) -> CaseResult {
    let mut params = subject.params.clone();
    params["sessionId"] = new_session(subject).await?.into();
    let forked = answer(subject, "session/fork", params).await?;
    if forked["error"]["code"] == RpcError::METHOD_NOT_FOUND {
        return Ok("the request was routed, but the agent does not fork".to_owned());
    }
    let copy = forked["result"]["sessionId"].as_str();
    let copy = copy.ok_or_else(|| Stop::wanted("the copy's sessionId", &forked))?;
    link(subject)?.await_stream(&Stream::Session(copy.into())).await;
    let ended = answer(subject, "session/prompt", prompt(copy, "hello")).await?;
    Ok(format!("a prompt in the copy got {ended}"))
}

pub async fn delete(subject: &Subject) -> CaseResult {
    let params = json!({"sessionId": new_session(subject).await?});
    let deleted = answer(subject, "session/delete", params).await?;
    match deleted.result().is_some() || deleted["error"]["code"] == RpcError::METHOD_NOT_FOUND {
        true => Ok(deleted.to_string()),
        false => Err(Stop::wanted("a result or error -32601", &deleted)),
    }
}

/// Posts a request for a session, which must be accepted, and waits for its answer.
async fn answer(subject: &Subject, method: &str, params: Value) -> Result<Arc<Message>, Stop> {
    let mut pending = subject.peer.awaiting(subject.peer.fresh_id(), method);
    let posted = link(subject)?.post(frames::request(&pending.id, method, params));
    expect_status(subject.status(posted).await?, &[202])
        .map_err(|stop| Stop { detail: format!("{method}: {stop}"), ..stop })?;
    pending.response().await
}

//! `session/cancel`, the Java SDK's turn policies, and `$/cancel_request`.

use std::time::{Duration, Instant};

use agent_client_protocol::RawJsonRpcId;
use agent_client_protocol::v1::schema::{
    CancelRequestNotification, NewSessionRequest, RequestId, StopReason,
};
use tokio::time::sleep;

use super::Stage;
use crate::client::failure::{Failure, PROMPTLY, Verdict, refused_with, require, within};
use crate::client::session::stops_with;

const INVALID_REQUEST: i32 = -32600;
const REQUEST_CANCELLED: i32 = -32800;

pub async fn prompt(stage: &Stage<'_>) -> Verdict {
    let session = stage.session().await?;
    let turn = session.ticking(&stage.prompt).await?;
    session.cancel();
    within(PROMPTLY, "the cancelled turn", stops_with(StopReason::Cancelled, turn)).await
}

pub async fn prompt_while_cancelling(stage: &Stage<'_>) -> Verdict {
    let session = stage.session().await?;
    let turn = session.ticking(&stage.prompt).await?;
    session.cancel();
    let early = session.prompt("during cancel");
    stops_with(StopReason::Cancelled, turn).await?;
    let detail = refused_with(INVALID_REQUEST, early.await)?;
    session.turn("after cancel").await?;
    Ok(detail)
}

pub async fn grace(stage: &Stage<'_>) -> Verdict {
    let session = stage.session().await?;
    let turn = session.prompt(&stage.prompt);
    sleep(Duration::from_millis(200)).await;
    session.cancel();
    let limit = Duration::from_secs(6);
    within(limit, "the cancelled turn", stops_with(StopReason::Cancelled, turn)).await
}

pub async fn max_duration(stage: &Stage<'_>) -> Verdict {
    let (earliest, latest) = (Duration::from_secs(7), Duration::from_secs(11));
    let session = stage.session().await?;
    let sent = Instant::now();
    let ending = within(latest, "the agent to give up", session.prompt(&stage.prompt)).await;
    refused_with(REQUEST_CANCELLED, ending)?;
    let took = sent.elapsed();
    let wanted = format!("error {REQUEST_CANCELLED} after {earliest:?} to {latest:?}");
    let detail = require(took >= earliest, wanted, format!("{took:.1?}"))?;
    session.turn("after max-duration").await?;
    Ok(detail)
}

pub async fn withdraw_prompt(stage: &Stage<'_>) -> Verdict {
    let turn = stage.session().await?.ticking(&stage.prompt).await?;
    stage.agent.notify(CancelRequestNotification::new(turn.id.clone()));
    match within(PROMPTLY, "the withdrawn prompt", stops_with(StopReason::Cancelled, turn)).await {
        refusal @ Err(Failure::Refused { .. }) => refused_with(REQUEST_CANCELLED, refusal),
        verdict => verdict,
    }
}

pub async fn withdraw_unknown(stage: &Stage<'_>) -> Verdict {
    let finished = stage.agent.call(NewSessionRequest::new(&stage.host.dir));
    let ids = [RequestId::Number(999_999), finished.id.clone()];
    finished.await?;
    for id in &ids {
        stage.agent.notify(CancelRequestNotification::new(id.clone()));
    }
    stage.session().await?.turn("after cancel-request").await?;
    // Other errors may be late answers to an earlier step.
    let ids = ids.map(RawJsonRpcId::from);
    let inbox = stage.agent.inbox.borrow();
    let drawn = inbox.errors.iter().filter(|(id, _)| *id == RawJsonRpcId::Null || ids.contains(id));
    let codes: Vec<_> = drawn.map(|(_, code)| code).collect();
    require(codes.is_empty(), "no error for either notification", codes)
}

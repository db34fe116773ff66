//! Extension methods, `_meta`, and a method that does not exist.

use agent_client_protocol::UntypedMessage;
use agent_client_protocol::v1::schema::StopReason;
use interop_contract::fixtures;
use serde_json::json;

use super::Stage;
use super::services::notifies;
use super::update::{covers, expect_update};
use crate::client::failure::{Verdict, refused_with, require, same};

const METHOD_NOT_FOUND: i32 = -32601;

pub async fn agent_request(stage: &Stage<'_>) -> Verdict {
    stage.says(&format!("ext: {}", fixtures().ext.result)).await
}

pub async fn agent_notification(stage: &Stage<'_>) -> Verdict {
    notifies(stage, &fixtures().ext.notification, &fixtures().ext.params).await
}

pub async fn client_request(stage: &Stage<'_>) -> Verdict {
    let ext = &fixtures().ext;
    same("the result", &ext.result, stage.agent.call_untyped(&ext.method, &ext.params).await?)
}

pub async fn client_notification(stage: &Stage<'_>) -> Verdict {
    let ext = &fixtures().ext;
    stage
        .agent
        .notify(UntypedMessage { method: ext.notification.clone(), params: ext.params.clone() });
    stage.says(&format!("ext last: {}", ext.notification)).await
}

pub async fn prompt_meta(stage: &Stage<'_>) -> Verdict {
    let (session, meta) = (stage.session().await?, fixtures().meta());
    let response = stage.agent.call(session.request(&stage.prompt).meta(meta.clone())).await?;
    let wanted = json!({"stopReason": StopReason::EndTurn, "_meta": meta});
    require(covers(&json!(response), &wanted), wanted, response)?;
    let chunk =
        json!({"sessionUpdate": "agent_message_chunk", "content": {"text": "meta"}, "_meta": meta});
    expect_update(&session, &chunk).await
}

pub async fn permission_meta(stage: &Stage<'_>) -> Verdict {
    stage.turn().await?;
    let inbox = stage.agent.inbox.borrow();
    let got = json!(inbox.permission_requests.front().map(|request| &request.meta));
    let wanted = json!(fixtures().meta());
    require(covers(&got, &wanted), format!("a permission request with _meta {wanted}"), got)
}

pub async fn method_not_found(stage: &Stage<'_>) -> Verdict {
    let answer = stage.agent.call_untyped("interop/no_such_method", json!({})).await;
    let detail = refused_with(METHOD_NOT_FOUND, answer)?;
    stage.session().await?;
    Ok(detail)
}

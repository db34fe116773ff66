//! `#permission`

use agent_client_protocol::Result;
use agent_client_protocol::v1::schema::{
    Meta, RequestPermissionOutcome, RequestPermissionRequest, StopReason,
};
use interop_contract::fixtures;
use serde_json::Value;

use crate::agent::turn::{DirectiveContext, PATIENCE, stop};
use crate::message::typed;

pub async fn allow(turn: &DirectiveContext) -> Result<()> {
    let (outcome, _) = ask(turn, None).await?;
    turn.assert("perm.selected", outcome == "selected allow", "selected allow", &outcome);
    Ok(())
}

pub async fn hold(turn: &DirectiveContext) -> Result<Value> {
    let (outcome, _) = ask(turn, None).await?;
    turn.assert("perm.cancelled", outcome == "cancelled", "cancelled", &outcome);
    stop(StopReason::Cancelled)
}

pub async fn meta(turn: &DirectiveContext) -> Result<()> {
    let wanted = fixtures().meta();
    let got = ask(turn, Some(wanted.clone())).await?.1.unwrap_or_default();
    let holds = wanted.iter().all(|(key, value)| got.get(key) == Some(value));
    let show = |meta| format!("_meta {}", Value::Object(meta));
    turn.assert("meta.permission", holds, &show(wanted), &show(got));
    Ok(())
}

/// Asks, and says the outcome. Returns it with the answer's `_meta`.
async fn ask(turn: &DirectiveContext, meta: Option<Meta>) -> Result<(String, Option<Meta>)> {
    let fixture = &fixtures().permission;
    let (call, options) = (typed(&fixture.tool_call), typed(&fixture.options));
    let request = RequestPermissionRequest::new(turn.session.clone(), call, options).meta(meta);
    // A client that cancels the turn still owes an answer.
    let (outcome, meta) = match turn.call_with_grace(true, request, PATIENCE).await {
        Ok(response) => match response.outcome {
            RequestPermissionOutcome::Selected(choice) => {
                (format!("selected {}", choice.option_id), response.meta)
            }
            _ => ("cancelled".to_owned(), response.meta),
        },
        Err(error) => (format!("error {error}"), None),
    };
    turn.say(format!("permission: {outcome}"))?;
    Ok((outcome, meta))
}

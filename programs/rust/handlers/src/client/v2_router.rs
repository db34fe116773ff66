//! The requests that the client serves in v2, as plain JSON.

use std::sync::Arc;

use agent_client_protocol::v1::schema::SessionId;
use agent_client_protocol::{Agent, ConnectionTo, Error, Responder, Result, UntypedMessage};
use interop_contract::fixtures;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::inbox::Inbox;
use super::services::consent;
use crate::message::{answer, invalid, parse};

/// Its subject does not matter to a client that allows everything.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PermissionRequest {
    session_id: SessionId,
    options: Vec<PermissionOption>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PermissionOption {
    option_id: String,
    kind: String,
}

pub(super) fn request(
    inbox: &Arc<watch::Sender<Inbox>>,
    UntypedMessage { method, params }: UntypedMessage,
    responder: Responder,
    cx: &ConnectionTo<Agent>,
) -> Result<()> {
    match method.as_str() {
        "session/request_permission" => permission(inbox.clone(), parse(params)?, responder, cx),
        "elicitation/create" if params["mode"] == "url" => Err(invalid("only forms are offered")),
        // A form has the same shape in both versions.
        "elicitation/create" => answer(params, responder, consent::elicitation),
        _ if method == fixtures().ext.method => responder.respond(fixtures().ext.result.clone()),
        _ => Err(Error::method_not_found()),
    }
}

/// Answers once the step lets it, or with `cancelled` if the agent withdraws the request first.
fn permission(
    inbox: Arc<watch::Sender<Inbox>>,
    PermissionRequest { session_id, options }: PermissionRequest,
    responder: Responder,
    cx: &ConnectionTo<Agent>,
) -> Result<()> {
    let allow = options.iter().find(|option| option.kind == "allow_once");
    let choice = allow.or(options.first()).ok_or_else(|| invalid("options is empty"))?;
    let selected = json!({"outcome": "selected", "optionId": choice.option_id});
    inbox.send_modify(|inbox| inbox.asked += 1);
    cx.spawn(async move {
        let (mut changes, withdrawal) = (inbox.subscribe(), responder.cancellation());
        let is_withdrawn = tokio::select! {
            biased;
            () = withdrawal.cancelled() => true,
            _ = changes.wait_for(|inbox| !inbox.holds_permissions) => false,
        };
        let is_cancelled = is_withdrawn || inbox.borrow().cancelled.contains(&session_id);
        let outcome: Value = if is_cancelled { json!({"outcome": "cancelled"}) } else { selected };
        responder.respond(json!({"outcome": outcome}))?;
        inbox.send_modify(|inbox| inbox.withdrawn += usize::from(is_withdrawn));
        Ok(())
    })
}

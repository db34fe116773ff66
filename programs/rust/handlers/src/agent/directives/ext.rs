//! `#ext` and `#meta`: the two ways to extend the protocol.

use agent_client_protocol::v1::schema::{ContentChunk, PromptResponse, SessionUpdate, StopReason};
use agent_client_protocol::{Result, UntypedMessage};
use interop_contract::fixtures;
use serde_json::{Value, json};

use crate::agent::turn::DirectiveContext;

pub async fn request(turn: &DirectiveContext, method: &str) -> Result<()> {
    let ext = &fixtures().ext;
    let result = turn.call(true, UntypedMessage::new(method, &ext.params)?).await;
    let holds = result.as_ref() == Ok(&ext.result);
    let text = result.map_or_else(|e| format!("ext error {e}"), |result| format!("ext: {result}"));
    turn.assert("ext.agent-request", holds, &format!("ext: {}", ext.result), &text);
    turn.say(text)
}

pub fn notify(turn: &DirectiveContext, method: &str) -> Result<()> {
    turn.cx.send_notification(UntypedMessage::new(method, &fixtures().ext.params)?)?;
    turn.say("ext notified")
}

pub fn last_notification(turn: &DirectiveContext) -> Result<()> {
    turn.say(format!("ext last: {}", turn.last_extension_notification.as_deref().unwrap_or("none")))
}

pub fn meta(turn: &DirectiveContext) -> Result<Value> {
    let chunk = ContentChunk::new("meta".into()).meta(turn.meta.clone());
    turn.update(SessionUpdate::AgentMessageChunk(chunk))?;
    Ok(json!(PromptResponse::new(StopReason::EndTurn).meta(turn.meta.clone())))
}

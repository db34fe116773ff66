//! The directives that ask the client: `#permission`, `#elicit` and `#ext request`.

use agent_client_protocol::Result;
use interop_contract::fixtures;
use serde_json::{Value, json};

use super::Turn;
use super::updates::open_tool_call;
use crate::agent::directives::shown_elicitation;
use crate::agent::turn::{Call, CallError};
use crate::agent::v2::fixtures::meta;
use crate::agent::v2::work::{stopped, tool_status};

const ALLOWED: &str = "selected allow";

pub async fn allow(turn: &Turn) -> Result<()> {
    let (outcome, _) = ask(turn, None).await?;
    turn.assert("perm.selected", outcome == ALLOWED, ALLOWED, &outcome);
    Ok(())
}

pub async fn hold(turn: &Turn) -> Result<Value> {
    let (outcome, _) = ask(turn, None).await?;
    turn.assert("perm.cancelled", outcome == "cancelled", "cancelled", &outcome);
    Ok(stopped("cancelled"))
}

pub async fn allow_with_meta(turn: &Turn) -> Result<()> {
    let wanted = meta();
    let (_, got) = ask(turn, Some(wanted.clone().into())).await?;
    let holds = wanted.iter().all(|(key, value)| got.get(key) == Some(value));
    let wanted = Value::Object(wanted);
    turn.assert("meta.permission", holds, &format!("_meta {wanted}"), &format!("_meta {got}"));
    Ok(())
}

/// Asks, settles the tool call and says the outcome. Returns that with the answer's `_meta`.
async fn ask(turn: &Turn, meta: Option<Value>) -> Result<(String, Value)> {
    let fixture = &fixtures().permission;
    let mut call = fixture.tool_call.clone();
    let id = open_tool_call(turn, call.clone())?;
    call["toolCallId"] = id.as_str().into();
    let mut params = json!({
        "sessionId": turn.prompt.session,
        "title": call["title"],
        "subject": {"type": "tool_call", "toolCall": call},
        "options": fixture.options,
    });
    if let Some(meta) = meta {
        params["_meta"] = meta;
    }
    let answer = turn.call("requires_action", "session/request_permission", params).await;
    let outcome = match answer.as_ref().map(|answer| &answer["outcome"]) {
        Ok(outcome) if outcome["outcome"] == "selected" => {
            format!("selected {}", outcome["optionId"].as_str().unwrap_or_default())
        }
        Ok(_) => "cancelled".to_owned(),
        Err(error) => format!("error {error}"),
    };
    let status = match outcome.as_str() {
        ALLOWED => "completed",
        "cancelled" => "cancelled",
        _ => "failed",
    };
    turn.with(|work, _| {
        work.open_call = None;
        work.send(tool_status(&id, status));
    })?;
    turn.say(format!("permission: {outcome}"))?;
    Ok((outcome, answer.map(|answer| answer["_meta"].clone()).unwrap_or_default()))
}

pub async fn form(turn: &Turn) -> Result<()> {
    let fixture = &fixtures().elicitation;
    let text = match elicit(turn, "form", &fixture.form).await {
        Ok(answer) => shown_elicitation(&answer),
        Err(error) => format!("elicit error {error}"),
    };
    let wanted = shown_elicitation(&fixture.form_answer);
    turn.assert("elicit.form", text == wanted, &wanted, &text);
    turn.say(text)
}

pub async fn url(turn: &Turn) -> Result<()> {
    let fixture = &fixtures().elicitation.url;
    if let Err(error) = elicit(turn, "url", fixture).await {
        return turn.say(format!("elicit error {error}"));
    }
    turn.notify("elicitation/complete", json!({"elicitationId": fixture["elicitationId"]}))?;
    turn.say("elicit url done")
}

async fn elicit(turn: &Turn, mode: &str, fixture: &Value) -> Call<Value> {
    if !turn.prompt.peer.has("elicitation", mode) {
        return Err(CallError::NoCapability);
    }
    let mut params = fixture.clone();
    params["mode"] = mode.into();
    params["sessionId"] = json!(turn.prompt.session);
    turn.call("requires_action", "elicitation/create", params).await
}

pub async fn extension(turn: &Turn, method: &str) -> Result<()> {
    let ext = &fixtures().ext;
    let result = turn.call("running", method, ext.params.clone()).await;
    let holds = result.as_ref() == Ok(&ext.result);
    let text = result.map_or_else(|e| format!("ext error {e}"), |result| format!("ext: {result}"));
    turn.assert("ext.agent-request", holds, &format!("ext: {}", ext.result), &text);
    turn.say(text)
}

//! `#elicit`

use agent_client_protocol::Result;
use agent_client_protocol::v1::schema::{
    CompleteElicitationNotification, CreateElicitationRequest, ElicitationId,
};
use interop_contract::fixtures;
use serde_json::{Value, json};

use crate::agent::turn::DirectiveContext;
use crate::message::typed;

pub async fn form(turn: &DirectiveContext) -> Result<()> {
    let fixture = &fixtures().elicitation;
    let able = turn.client.capabilities.elicitation.as_ref().is_some_and(|e| e.form.is_some());
    let text = match turn.call(able, request(turn, "form", &fixture.form)).await {
        Ok(response) => shown(&json!(response)),
        Err(error) => format!("elicit error {error}"),
    };
    let wanted = shown(&fixture.form_answer);
    turn.assert("elicit.form", text == wanted, &wanted, &text);
    turn.say(text)
}

pub async fn url(turn: &DirectiveContext) -> Result<()> {
    let fixture = &fixtures().elicitation.url;
    let able = turn.client.capabilities.elicitation.as_ref().is_some_and(|e| e.url.is_some());
    if let Err(error) = turn.call(able, request(turn, "url", fixture)).await {
        return turn.say(format!("elicit error {error}"));
    }
    let id: ElicitationId = typed(&fixture["elicitationId"]);
    turn.cx.send_notification(CompleteElicitationNotification::new(id))?;
    turn.say("elicit url done")
}

fn request(turn: &DirectiveContext, mode: &str, fixture: &Value) -> CreateElicitationRequest {
    let mut params = fixture.clone();
    params["mode"] = mode.into();
    params["sessionId"] = json!(turn.session);
    typed(&params)
}

pub fn shown(answer: &Value) -> String {
    format!("elicit: {} {}", answer["action"].as_str().unwrap_or_default(), answer["content"])
}

//! Modes and config options.

use agent_client_protocol::v1::schema::{
    ConfigOptionUpdate, SessionConfigOption, SessionConfigOptionValue,
    SetSessionConfigOptionRequest, SetSessionModeRequest,
};
use interop_contract::fixtures;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Stage;
use super::update::covers;
use crate::client::failure::{Failure, Verdict, require};
use crate::client::inbox::kind_of;
use crate::client::session::Session;

pub async fn set_mode(stage: &Stage<'_>) -> Verdict {
    let (session, state) = stage.session_with_state().await?;
    let mode = "interop-mode-b";
    let offered = state.modes.iter().flat_map(|modes| &modes.available_modes);
    let is_offered = offered.into_iter().any(|offered| &*offered.id.0 == mode);
    let detail = require(is_offered, format!("the mode {mode}"), &state.modes)?;
    stage.agent.call(SetSessionModeRequest::new(session.id, mode)).await?;
    Ok(detail)
}

pub async fn on_new(stage: &Stage<'_>) -> Verdict {
    let options = stage.session_with_state().await?.1.config_options.unwrap_or_default();
    has(&options, &json!({"id": "model", "type": "select", "currentValue": "model-a"}))
}

pub async fn emitted(stage: &Stage<'_>) -> Verdict {
    let wanted = json!({"id": "model", "currentValue": "model-b"});
    announced(&stage.turn().await?, &wanted).await?;
    Ok(wanted.to_string())
}

pub async fn select(stage: &Stage<'_>) -> Verdict {
    let (session, state) = stage.session_with_state().await?;
    set(&session, &state.config_options.unwrap_or_default(), "model", "model-b".into()).await
}

pub async fn boolean(stage: &Stage<'_>) -> Verdict {
    let (session, state) = stage.session_with_state().await?;
    set(&session, &state.config_options.unwrap_or_default(), "verbose", true.into()).await
}

pub async fn grouped(stage: &Stage<'_>) -> Verdict {
    let session = stage.turn().await?;
    let options = announced(&session, &fixtures().grouped_config_option).await?;
    set(&session, &options, "effort", "effort-high".into()).await
}

/// Waits for an update that has the option, and returns all its options.
async fn announced(
    session: &Session<'_>,
    wanted: &Value,
) -> Result<Vec<SessionConfigOption>, Failure> {
    session
        .expect(|updates| {
            let last = updates.iter().rfind(|update| kind_of(update) == "config_option_update");
            let update = last.and_then(|update| ConfigOptionUpdate::deserialize(*update).ok());
            let update =
                update.ok_or_else(|| Failure::mismatch("a config_option_update", updates))?;
            has(&update.config_options, wanted)?;
            Ok(update.config_options)
        })
        .await
}

/// Sets one of the `offered` options. The answer must have the new value, and all the others.
async fn set(
    session: &Session<'_>,
    offered: &[SessionConfigOption],
    id: &'static str,
    value: SessionConfigOptionValue,
) -> Verdict {
    has(offered, &json!({"id": id}))?;
    let wanted = json!({"id": id, "currentValue": json!(value)["value"]});
    let request = SetSessionConfigOptionRequest::new(session.id.clone(), id, value);
    let options = session.agent.call(request).await?.config_options;
    for option in offered {
        has(&options, &json!({"id": option.id}))?;
    }
    has(&options, &wanted)
}

fn has(options: &[SessionConfigOption], wanted: &Value) -> Verdict {
    let label = format!("the option {wanted}");
    match options.iter().find(|option| wanted["id"] == *option.id.0) {
        Some(option) => require(covers(&json!(option), wanted), label, option),
        None => Err(Failure::mismatch(label, Vec::from_iter(options.iter().map(|o| &o.id)))),
    }
}

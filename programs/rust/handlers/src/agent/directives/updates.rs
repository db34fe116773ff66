//! The directives that only send updates, and the echo.

use agent_client_protocol::v1::schema::{
    ConfigOptionUpdate, ContentBlock, ContentChunk, SessionId, SessionNotification, SessionUpdate,
};
use agent_client_protocol::{Client, ConnectionTo, Error, Result};
use interop_contract::{BadDirective, Directive, fixtures};
use interop_transcript::MAX_FRAME_BYTES;
use serde_json::{Value, json};
use tokio::task::yield_now;
use tokio::time::timeout;

use crate::agent::settings::Settings;
use crate::agent::turn::{DirectiveContext, Interrupt, chunk, first_text, refusal, stop};
use crate::message::{invalid, typed};

/// Leaves room in the frame for the message around the text.
const MAX_CHUNK_BYTES: usize = MAX_FRAME_BYTES - 1024;

pub const STREAM_BURST: u16 = 64;

pub fn echo(cx: &ConnectionTo<Client>, session: &SessionId, text: &str) -> Result<()> {
    cx.send_notification(SessionNotification::new(session.clone(), chunk("echo: ")))?;
    cx.send_notification(SessionNotification::new(session.clone(), chunk(text)))
}

pub async fn echo_and_think(turn: &DirectiveContext, text: &str) -> Result<()> {
    echo(&turn.cx, &turn.session, text)?;
    match timeout(turn.agent.think_time, turn.interrupted()).await {
        Ok(Interrupt::Withdraw) => Err(Error::request_cancelled()),
        _ => Ok(()),
    }
}

/// The SDK's queue has no bound, so each burst waits until the one before has left it.
pub async fn stream(turn: &DirectiveContext, count: u16) -> Result<()> {
    for sent in 1..=count {
        turn.say("word ")?;
        if sent % STREAM_BURST == 0 {
            yield_now().await;
        }
    }
    Ok(())
}

/// Sends an earlier turn again: the user's part, then the agent's.
pub fn replay(
    cx: &ConnectionTo<Client>,
    session: &SessionId,
    prompt: Vec<ContentBlock>,
    said: Option<&str>,
) -> Result<()> {
    for block in &prompt {
        let update = SessionUpdate::UserMessageChunk(ContentChunk::new(block.clone()));
        cx.send_notification(SessionNotification::new(session.clone(), update))?;
    }
    match Directive::parse(first_text(&prompt)) {
        Ok(Directive::Echo(text)) => echo(cx, session, text),
        _ => said.map_or(Ok(()), |text| {
            cx.send_notification(SessionNotification::new(session.clone(), chunk(text)))
        }),
    }
}

pub fn emit(turn: &DirectiveContext, kind: &str, name: Option<&str>) -> Result<()> {
    let unknown = || refusal(BadDirective::new(&format!("#emit {kind}")));
    let fixture = fixtures().update(kind).ok_or_else(unknown)?;
    match kind {
        "unknown" => return turn.untyped_update(&fixture).and_then(|()| turn.say("after-unknown")),
        "config_option_update" => {
            return change_options(turn, |settings| {
                settings.values.insert("model".into(), "model-b".into());
            });
        }
        "tool_call_update" => emit(turn, "tool_call", name)?,
        _ => {}
    }
    let mut update = typed(&fixture);
    match &mut update {
        SessionUpdate::ToolCall(call) => call.name = name.map(String::from),
        SessionUpdate::CurrentModeUpdate(update) => {
            let mode = update.current_mode_id.clone();
            turn.agent.store().open(&turn.session)?.settings.mode = Some(mode);
        }
        _ => {}
    }
    turn.update(update)
}

pub fn grouped_option(turn: &DirectiveContext) -> Result<()> {
    change_options(turn, |settings| settings.has_grouped_option = true)
}

fn change_options(turn: &DirectiveContext, change: impl FnOnce(&mut Settings)) -> Result<()> {
    let mut store = turn.agent.store();
    let settings = &mut store.open(&turn.session)?.settings;
    change(settings);
    let update = ConfigOptionUpdate::new(settings.options(turn.client.takes_boolean_options()));
    turn.update(SessionUpdate::ConfigOptionUpdate(update))
}

pub fn stop_with(turn: &DirectiveContext, reason: &str) -> Result<Value> {
    let unknown = |_| refusal(BadDirective::new(&format!("#stop {reason}")));
    let reason = serde_json::from_value(reason.into()).map_err(unknown)?;
    turn.say("stop")?;
    stop(reason)
}

pub fn unknown_stop(turn: &DirectiveContext) -> Result<Value> {
    turn.say("stop")?;
    Ok(json!({"stopReason": fixtures().unknown_enums.stop_reason}))
}

pub fn unknown_enum(turn: &DirectiveContext, update: &Value) -> Result<()> {
    turn.untyped_update(update)?;
    turn.say("after-enum")
}

pub fn audience(turn: &DirectiveContext) -> Result<()> {
    let roles = turn.audience.as_array().into_iter().flatten().filter_map(Value::as_str);
    let roles = roles.collect::<Vec<_>>().join(",");
    let got = if roles.is_empty() { "none" } else { &roles };
    let readings = fixtures().unknown_enums.audiences();
    turn.assert("enum.audience", readings.contains(&roles), &readings[0], got);
    turn.say(format!("audience: {got}"))
}

pub fn capabilities(turn: &DirectiveContext) -> Result<()> {
    let capabilities = &turn.client.capabilities_json;
    let got = capabilities.to_string();
    turn.assert("init.client-capabilities", capabilities.is_object(), "clientCapabilities", &got);
    turn.say(got)
}

pub fn big(turn: &DirectiveContext, bytes: usize) -> Result<()> {
    fits_a_frame(bytes)?;
    turn.say("x".repeat(bytes))
}

pub fn fits_a_frame(bytes: usize) -> Result<()> {
    if bytes > MAX_CHUNK_BYTES {
        return Err(invalid(&format!("#big sends at most {MAX_CHUNK_BYTES} bytes")));
    }
    Ok(())
}

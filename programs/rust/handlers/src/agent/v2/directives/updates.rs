//! The directives that only send updates.

use agent_client_protocol::Result;
use interop_contract::fixtures;
use serde_json::{Value, json};
use tokio::task::yield_now;
use tokio::time::{sleep, timeout};

use super::Turn;
use crate::agent::directives::{SLOW_DURATION, STREAM_BURST, TICK};
use crate::agent::settings::Settings;
use crate::agent::v2::fixtures::{commands, config_options, plan, with_custom};
use crate::agent::v2::prompt::{chunk, message_id};

pub async fn slow(turn: &Turn) -> Result<()> {
    let ticking = async {
        loop {
            turn.say("tick")?;
            sleep(TICK).await;
        }
    };
    timeout(SLOW_DURATION, ticking).await.unwrap_or(Ok(()))
}

/// The SDK's queue has no bound, so each burst waits until the one before has left it.
pub async fn stream(turn: &Turn, count: u16) -> Result<()> {
    for sent in 1..=count {
        turn.say("word ")?;
        if sent % STREAM_BURST == 0 {
            yield_now().await;
        }
    }
    Ok(())
}

pub fn meta(turn: &Turn) -> Result<()> {
    let mut chunk = chunk(turn.number, "meta");
    if let Some(meta) = &turn.prompt.meta {
        chunk["_meta"] = meta.clone();
    }
    turn.update(chunk)
}

pub fn emit(turn: &Turn, kind: &str, name: Option<&str>) -> Result<()> {
    let mut update = fixtures().update(kind).unwrap_or_default();
    match kind {
        "unknown" => {
            turn.update(with_custom(&update, &["sessionUpdate"]))?;
            return turn.say("after-unknown");
        }
        "config_option_update" => {
            return change_options(turn, |settings| {
                settings.values.insert("model".into(), "model-b".into());
            });
        }
        "tool_call" | "tool_call_update" => {
            let mut call = fixtures().update("tool_call").unwrap_or_default();
            if let Some(name) = name {
                call["name"] = name.into();
            }
            update["toolCallId"] = open_tool_call(turn, call)?.into();
            if kind == "tool_call" {
                return Ok(());
            }
            turn.with(|work, _| work.open_call = None)?;
        }
        "user_message_chunk" | "agent_thought_chunk" => {
            update["messageId"] = message_id("emitted", turn.number).into();
        }
        "plan" => update = plan(&update["entries"]),
        "available_commands_update" => {
            update["availableCommands"] = commands();
            turn.with(|_, settings| settings.has_commands = true)?;
        }
        "session_info_update" => turn.with(|_, settings| settings.has_title = true)?,
        _ => {}
    }
    turn.update(update)
}

/// Reports a tool call of the fixtures, and returns its id. That has a number after it from its
/// second use in a session on. Unless the call is settled, it ends with the work.
pub fn open_tool_call(turn: &Turn, mut call: Value) -> Result<String> {
    turn.with(|work, settings| {
        let id = call["toolCallId"].as_str().unwrap_or_default().to_owned();
        let id = match settings.tool_calls.entry(id.clone()).and_modify(|n| *n += 1).or_insert(1) {
            1 => id,
            uses => format!("{id}-{uses}"),
        };
        call["sessionUpdate"] = "tool_call_update".into();
        call["toolCallId"] = id.as_str().into();
        work.open_call = Some(id.clone());
        work.send(call);
        id
    })
}

pub fn grouped_option(turn: &Turn) -> Result<()> {
    change_options(turn, |settings| settings.has_grouped_option = true)
}

fn change_options(turn: &Turn, change: impl FnOnce(&mut Settings)) -> Result<()> {
    turn.with(|work, settings| {
        change(settings);
        let options = config_options(settings);
        work.send(json!({"sessionUpdate": "config_option_update", "configOptions": options}));
    })
}

pub fn unknown_tool_call(turn: &Turn) -> Result<()> {
    open_tool_call(turn, with_custom(&fixtures().unknown_enums.tool_call, &["kind", "status"]))?;
    turn.say("after-enum")
}

pub fn unknown_plan(turn: &Turn) -> Result<()> {
    let entries = fixtures().unknown_enums.plan["entries"].as_array().into_iter().flatten();
    turn.update(plan(&entries.map(|entry| with_custom(entry, &["priority", "status"])).collect()))?;
    turn.say("after-enum")
}

pub fn audience(turn: &Turn) -> Result<()> {
    let roles = turn.prompt.audience.as_array().into_iter().flatten().filter_map(Value::as_str);
    let roles = roles.collect::<Vec<_>>().join(",");
    let got = if roles.is_empty() { "none" } else { &roles };
    let wanted = fixtures().unknown_enums.audience.join(",");
    // The unknown role is a custom value, with its `_`.
    turn.assert("enum.audience", got.replace(",_", ",") == wanted, &wanted, got);
    turn.say(format!("audience: {got}"))
}

pub fn capabilities(turn: &Turn) -> Result<()> {
    let capabilities = &turn.prompt.peer.capabilities;
    let got = capabilities.to_string();
    turn.assert("init.client-capabilities", capabilities.is_object(), "capabilities", &got);
    turn.say(got)
}

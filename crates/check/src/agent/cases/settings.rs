//! Modes and config options. An agent may remember them beyond the session, so each is put back.

use std::sync::Arc;

use interop_engine::{CaseResult, Message, RpcError, Stop, StopKind, Watch};
use serde_json::{Value, json};

use crate::agent::client::{Client, Session};
use crate::agent::context::Context;
use crate::agent::turn::update_of;

const SET_MODE: &str = "session/set_mode";
const SET_OPTION: &str = "session/set_config_option";
const UNKNOWN: &str = "acp-run-unknown";

pub async fn modes(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let current = &session.setup["modes"]["currentModeId"];
    let listed = items(&session.setup["modes"]["availableModes"]).map(|mode| &mode["id"]);
    let mut modes: Vec<_> = listed.filter(|id| id.is_string()).collect();
    modes.sort_by_key(|&id| id == current);
    let set = |mode: &Value| session.params(json!({"modeId": mode}));

    let undo = json!({"modeId": current});
    if modes.len() > 1 {
        cx.subject.changes.changing(SET_MODE, &undo);
    }
    // Some modes may be barred where the agent runs, so one that can be set is enough.
    let mut verdict = Err(Stop::skipped("the agent has no modes"));
    for &mode in &modes {
        let mut watch = client.peer.watch();
        verdict = client.succeeds(SET_MODE, set(mode)).await;
        if verdict.is_ok() {
            if mode != current {
                cx.give("config.5", is_in_step(&client, &session, &mut watch, mode).await)?;
            }
            break;
        }
    }
    if verdict.as_ref().is_err_and(|stop| stop.kind == StopKind::Wrong) {
        cx.subject.changes.restored(&undo);
    }
    cx.give("mode.4", verdict.clone())?;
    verdict?;
    client.on_purpose("mode.3");
    let (params, code) = (set(&json!(UNKNOWN)), RpcError::INVALID_PARAMS);
    cx.give("config.4", client.fails("with an unknown mode", SET_MODE, params, code).await)?;
    client.peer.call(SET_MODE, set(current)).await?;
    cx.subject.changes.restored(&undo);
    Err(Stop::skipped("the agent has only one mode"))
}

pub async fn options(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let options = || items(&session.setup["configOptions"]);
    // The mode is the option that is least likely to be saved as the user's default.
    let settable = options().filter(|option| choices(option).contains(&&option["currentValue"]));
    let option = settable.min_by_key(|it| (choices(it).len() < 2, it["category"] != "mode"));
    let option = option.ok_or_else(|| Stop::skipped("the agent has no option to set"))?;
    let current = &option["currentValue"];
    let undo = change(option, current);
    cx.subject.changes.changing(SET_OPTION, &undo);
    cx.test("config.2", async {
        // A new value may change which options there are. The current one cannot.
        let answer = set(&client, &session, option, current).await?;
        let Some(all) = answer["result"]["configOptions"].as_array() else {
            return Err(Stop::unexercised(format!("the option could not be set: {answer}")));
        };
        if let Some(lost) = options().find(|old| all.iter().all(|new| new["id"] != old["id"])) {
            let wanted = format!("every option, {} too", lost["id"]);
            return Err(Stop::wanted(wanted, &answer).at("configOptions"));
        }
        // One value may be barred where the agent runs, so this fails only if none has any effect.
        let mut ignored = None;
        for other in choices(option).into_iter().filter(|&value| value != current).take(3) {
            let answer = set(&client, &session, option, other).await?;
            ignored = Some(answer).filter(|it| value_in(&it["result"], option) == Some(current));
            if ignored.is_none() {
                break;
            }
        }
        if let Some(answer) = ignored {
            let wanted = format!("the new value of {}", option["id"]);
            return Err(Stop::wanted(wanted, &answer).at("configOptions"));
        }
        Ok(format!("setting {} gave back every option", option["id"]))
    })
    .await?;
    let mut wrong = vec![("an unknown option", json!({"configId": UNKNOWN, "value": UNKNOWN}))];
    if option["type"] == "select" {
        wrong.push(("an unknown value", change(option, &json!(UNKNOWN))));
    }
    for (what, more) in wrong {
        let (what, params) = (format!("with {what}"), session.params(more));
        cx.give(
            "config.4",
            client.fails(&what, SET_OPTION, params, RpcError::INVALID_PARAMS).await,
        )?;
    }
    set(&client, &session, option, current).await?;
    cx.subject.changes.restored(&undo);
    Ok(())
}

/// Holds if the option for the mode shows the mode that was just set.
async fn is_in_step(
    client: &Client,
    session: &Session,
    watch: &mut Watch,
    mode: &Value,
) -> CaseResult {
    let options = || items(&session.setup["configOptions"]);
    let option = options().find(|it| it["category"] == "mode" && choices(it).contains(&mode));
    let option = option.ok_or_else(|| Stop::skipped("the agent has no option for the mode"))?;
    // No method reads the options, but setting another one to its own value gives them all.
    let (shown, key) = match options().find(|other| other["id"] != option["id"]) {
        Some(other) => (Some(set(client, session, other, &other["currentValue"]).await?), "result"),
        None => {
            client.settle().await?;
            let lists = |it: &Value| it["sessionUpdate"] == "config_option_update";
            let mut seen = watch.drain().into_iter();
            (seen.rfind(|it| update_of(it, &session.id).is_some_and(lists)), "params")
        }
    };
    let unseen = || Stop::unexercised("the options were not shown after the mode was set");
    let shown = shown.ok_or_else(unseen)?;
    let holder = shown[key].get("update").unwrap_or(&shown[key]);
    match value_in(holder, option).ok_or_else(unseen)? == mode {
        true => Ok("the option followed the mode".to_owned()),
        false => {
            let wanted = format!("{mode} as the value of {}", option["id"]);
            Err(Stop::wanted(wanted, &shown).at("configOptions"))
        }
    }
}

async fn set(
    client: &Client,
    session: &Session,
    option: &Value,
    to: &Value,
) -> Result<Arc<Message>, Stop> {
    client.peer.call(SET_OPTION, session.params(change(option, to))).await
}

/// The parameters that give an option this value.
pub fn change(option: &Value, value: &Value) -> Value {
    match value.is_boolean() {
        true => json!({"configId": option["id"], "type": "boolean", "value": value}),
        false => json!({"configId": option["id"], "value": value}),
    }
}

fn value_in<'a>(holder: &'a Value, option: &Value) -> Option<&'a Value> {
    items(&holder["configOptions"]).find(|it| it["id"] == option["id"])?.get("currentValue")
}

/// The values that an option can take, from a flat list or from groups.
fn choices(option: &Value) -> Vec<&Value> {
    if option["type"] == "boolean" {
        return vec![&Value::Bool(true), &Value::Bool(false)];
    }
    let entries = items(&option["options"]).flat_map(|it| items(&it["options"]).chain([it]));
    entries.filter_map(|entry| entry.get("value")).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

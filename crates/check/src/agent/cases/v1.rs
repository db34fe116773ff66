//! The cases about what only version 1 has: modes, and the client's files.

use interop_engine::{CaseResult, RpcError, Stop, StopKind, Watch};
use interop_protocol::{Version, method};
use serde_json::{Value, json};

use super::handshake::limited_client;
use super::settings::{UNKNOWN, choices, items, set, value_in};
use crate::agent::client::{Client, Session};
use crate::agent::context::Context;
use crate::agent::turn_end::update_of;

pub async fn write_only_client(cx: Context) -> Result<(), Stop> {
    if cx.subject.version != Version::V1 {
        return Err(Stop::skipped("only version 1 has the client's files"));
    }
    let fs = json!({"readTextFile": false, "writeTextFile": true});
    limited_client(&cx, "a client that only writes", json!({"fs": fs, "terminal": false}), false)
        .await
}

pub async fn modes(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let current = &session.setup["modes"]["currentModeId"];
    let listed = client.version.modes_in(&session.setup).into_iter();
    let mut modes: Vec<_> = listed.filter(|id| id.is_string()).collect();
    modes.sort_by_key(|&id| id == current);
    let set = |mode: &Value| session.params(json!({"modeId": mode}));

    let undo = json!({"modeId": current});
    if modes.len() > 1 {
        cx.subject.changes.changing(method::v1::SET_MODE, &undo);
    }
    // Some modes may be barred where the agent runs, so one that can be set is enough.
    let mut verdict = Err(Stop::skipped("the agent has no modes"));
    for &mode in &modes {
        let mut watch = client.peer.watch();
        verdict = client.succeeds(method::v1::SET_MODE, set(mode)).await;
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
    cx.give(
        "config.4",
        client.fails("with an unknown mode", method::v1::SET_MODE, params, code).await,
    )?;
    client.peer.call(method::v1::SET_MODE, set(current)).await?;
    cx.subject.changes.restored(&undo);
    Err(Stop::skipped("the agent has only one mode"))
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
    match value_in(client.version, holder, option).ok_or_else(unseen)? == mode {
        true => Ok("the option followed the mode".to_owned()),
        false => {
            let wanted = format!("{mode} as the value of {}", option["id"]);
            Err(Stop::wanted(wanted, &shown).at("configOptions"))
        }
    }
}

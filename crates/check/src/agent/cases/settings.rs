//! Config options. An agent may remember them beyond the session, so each is put back.

use std::sync::Arc;

use interop_engine::{Message, RpcError, Stop};
use interop_protocol::{Version, method};
use serde_json::{Value, json};

use crate::agent::client::{Client, Session};
use crate::agent::context::Context;

pub const UNKNOWN: &str = "acp-run-unknown";

pub async fn options(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let (version, key) = (client.version, client.version.option_id_key());
    let options = || items(&session.setup["configOptions"]);
    // The mode is the option that is least likely to be saved as the user's default.
    let settable = options().filter(|option| choices(option).contains(&&option["currentValue"]));
    let option = settable.min_by_key(|it| (choices(it).len() < 2, it["category"] != "mode"));
    let option = option.ok_or_else(|| Stop::skipped("the agent has no option to set"))?;
    let current = &option["currentValue"];
    let undo = version.option_change(&option[key], current);
    cx.subject.changes.changing(method::SET_OPTION, &undo);
    cx.test("config.2", async {
        // A new value may change which options there are. The current one cannot.
        let answer = set(&client, &session, option, current).await?;
        let Some(all) = answer["result"]["configOptions"].as_array() else {
            return Err(Stop::unexercised(format!("the option could not be set: {answer}")));
        };
        if let Some(lost) = options().find(|old| all.iter().all(|new| new[key] != old[key])) {
            let wanted = format!("every option, {} too", lost[key]);
            return Err(Stop::wanted(wanted, &answer).at("configOptions"));
        }
        // One value may be barred where the agent runs, so this fails only if none has any effect.
        let mut ignored = None;
        for other in choices(option).into_iter().filter(|&value| value != current).take(3) {
            let answer = set(&client, &session, option, other).await?;
            ignored =
                Some(answer).filter(|it| value_in(version, &it["result"], option) == Some(current));
            if ignored.is_none() {
                break;
            }
        }
        if let Some(answer) = ignored {
            let wanted = format!("the new value of {}", option[key]);
            return Err(Stop::wanted(wanted, &answer).at("configOptions"));
        }
        Ok(format!("setting {} gave back every option", option[key]))
    })
    .await?;
    let mut wrong =
        vec![("an unknown option", version.option_change(&json!(UNKNOWN), &json!(UNKNOWN)))];
    if option["type"] == "select" {
        wrong.push(("an unknown value", version.option_change(&option[key], &json!(UNKNOWN))));
    }
    for (what, more) in wrong {
        let (what, params) = (format!("with {what}"), session.params(more));
        cx.give(
            "config.4",
            client.fails(&what, method::SET_OPTION, params, RpcError::INVALID_PARAMS).await,
        )?;
    }
    set(&client, &session, option, current).await?;
    cx.subject.changes.restored(&undo);
    Ok(())
}

pub async fn set(
    client: &Client,
    session: &Session,
    option: &Value,
    to: &Value,
) -> Result<Arc<Message>, Stop> {
    client
        .peer
        .call(
            method::SET_OPTION,
            session
                .params(client.version.option_change(&option[client.version.option_id_key()], to)),
        )
        .await
}

pub fn value_in<'a>(version: Version, holder: &'a Value, option: &Value) -> Option<&'a Value> {
    let key = version.option_id_key();
    items(&holder["configOptions"]).find(|it| it[key] == option[key])?.get("currentValue")
}

/// The values that an option can take, from a flat list or from groups.
pub fn choices(option: &Value) -> Vec<&Value> {
    if option["type"] == "boolean" {
        return vec![&Value::Bool(true), &Value::Bool(false)];
    }
    let entries = items(&option["options"]).flat_map(|it| items(&it["options"]).chain([it]));
    entries.filter_map(|entry| entry.get("value")).collect()
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

//! The scenarios of a subject backend.

use std::sync::Arc;

use interop_engine::{CaseResult, RpcError, Stop};
use serde_json::{Value, json};

use super::{Case, case};
use crate::plugin::Plugin;
use crate::protocol::{Type, UNSUPPORTED};

const LISTING: Type =
    ("an object, a list or null", |it| it.is_object() || it.is_array() || it.is_null());

pub(super) fn cases() -> Vec<Case> {
    vec![
        case("advertise-kinds", kinds),
        case("subject-list", list),
        case("subject-crud-round-trip", round_trip),
        case("subject-watch-stream", watch),
    ]
}

/// The advertised method for a verb. Its prefix may be a subject kind.
pub(super) fn method(plugin: &Plugin, verb: &str) -> Result<String, Stop> {
    let prefixes = plugin.advertised("subject_kinds").chain(["subject"]);
    let found = prefixes.map(|prefix| format!("{prefix}/{verb}")).find(|it| plugin.offers(it));
    found.ok_or_else(|| Stop::skipped(format!("the plugin does not advertise subject/{verb}")))
}

async fn kinds(plugin: Arc<Plugin>) -> CaseResult {
    match plugin.advertised("subject_kinds").collect::<Vec<_>>().join(", ") {
        kinds if kinds.is_empty() => Err(Stop::wrong("`capabilities.subject_kinds` names no kind")),
        kinds => Ok(format!("the plugin serves {kinds}")),
    }
}

async fn list(plugin: Arc<Plugin>) -> CaseResult {
    let method = method(&plugin, "list")?;
    plugin.ask(&method, json!({}), &[("result", LISTING)]).await?;
    Ok(format!("{method} was answered"))
}

async fn round_trip(plugin: Arc<Plugin>) -> CaseResult {
    let draft = json!({"title": "acp-run test subject", "description": "Safe to delete."});
    let created = plugin.ask(&method(&plugin, "create")?, draft, &[]).await?;
    let id = id_of(&created["result"]);
    let id = id.ok_or_else(|| {
        Stop::wanted("`id` or `subject.id` of the new subject", &created).at("result")
    })?;
    let read = read_back(&plugin, id).await;
    // A backend may refuse these, but it has to answer.
    let update = json!({"id": id, "patch": {"comment": "Seen by acp-run."}});
    for (verb, params) in [("update", update), ("delete", json!({"id": id}))] {
        if let Ok(method) = method(&plugin, verb) {
            plugin.peer.call(&method, params).await?;
        }
    }
    read
}

async fn read_back(plugin: &Plugin, id: &str) -> CaseResult {
    let Ok(get) = method(plugin, "get") else { return Ok(format!("{id} was created")) };
    let got = plugin.ask(&get, json!({"id": id}), &[]).await?;
    if id_of(&got["result"]) != Some(id) {
        return Err(Stop::wanted(format_args!("the subject {id:?}"), &got).at("result"));
    }
    Ok(format!("{id} was created and read back"))
}

fn id_of(result: &Value) -> Option<&str> {
    result["id"].as_str().or(result["subject"]["id"].as_str())
}

async fn watch(plugin: Arc<Plugin>) -> CaseResult {
    let method = method(&plugin, "watch")?;
    let answer = plugin.peer.call(&method, json!({})).await?;
    match answer.error_code() {
        Some(UNSUPPORTED | RpcError::METHOD_NOT_FOUND) => Ok(format!("{method} was declined")),
        _ if answer.result().is_some() => Ok(format!("{method} was acknowledged")),
        _ => {
            Err(Stop::wanted(format_args!("a result or error {UNSUPPORTED} for {method}"), &answer)
                .at("error"))
        }
    }
}

//! The scenarios of a subject backend.

use std::sync::Arc;

use interop_engine::{CaseResult, Message, RpcError, Stop};
use interop_report::counted;
use serde_json::{Value, json};

use super::{Case, case};
use crate::plugin::Plugin;
use crate::protocol::{FLAG, LIST, NAME, TEXT, TIME, Type, UNSUPPORTED, require};

const STATUS: Type = ("ready, in-progress, blocked, done or cancelled", |it| {
    matches!(it.as_str(), Some("ready" | "in-progress" | "blocked" | "done" | "cancelled"))
});
/// What the host needs of every subject.
const SUBJECT: [(&str, Type); 6] = [
    ("id", NAME),
    ("kind", TEXT),
    ("title", TEXT),
    ("status", STATUS),
    ("created_at", TIME),
    ("updated_at", TIME),
];

pub(super) fn cases() -> Vec<Case> {
    vec![
        case("advertise-kinds", kinds),
        case("subject-list", list),
        case("subject-get", get),
        case("subject-schema", schema),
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
    let members = [("result.subjects", LIST), ("result.fetched_at", TIME)];
    let listing = plugin.ask(&method(&plugin, "list")?, json!({}), &members).await?;
    let count = listing["result"]["subjects"].as_array().map_or(0, Vec::len);
    (0..count)
        .try_for_each(|index| require_subject(&listing, &format!("result.subjects.{index}")))?;
    Ok(format!("the list is sound, and has {}", counted(count, "subject")))
}

fn require_subject(message: &Message, path: &str) -> Result<(), Stop> {
    SUBJECT
        .iter()
        .try_for_each(|(key, kind)| require(message, &[(&format!("{path}.{key}"), *kind)]))
}

async fn get(plugin: Arc<Plugin>) -> CaseResult {
    let get = method(&plugin, "get")?;
    // What is wrong with the list is the finding of `subject-list`.
    let listing = plugin.peer.call(&method(&plugin, "list")?, json!({})).await.ok();
    let id = listing.as_ref().and_then(|it| it["result"]["subjects"][0]["id"].as_str());
    let id = id.ok_or_else(|| Stop::unexercised("the list has no subject to get"))?;
    fetch(&plugin, &get, id).await.map(|()| "a listed subject was fetched".to_owned())
}

/// The spec wraps the subject, and the protocol's own runtimes do not.
async fn fetch(plugin: &Plugin, get: &str, id: &str) -> Result<(), Stop> {
    let got = plugin.ask(get, json!({"id": id}), &[]).await?;
    if id_of(&got["result"]) != Some(id) {
        return Err(Stop::wanted(format_args!("the subject {id:?}"), &got).at("result"));
    }
    require_subject(&got, if got["result"]["id"] == id { "result" } else { "result.subject" })
}

async fn schema(plugin: Arc<Plugin>) -> CaseResult {
    let members = [
        ("result.kinds", LIST),
        ("result.status_values", LIST),
        ("result.supports_watch", FLAG),
        ("result.supports_create", FLAG),
        ("result.supports_pagination", FLAG),
    ];
    plugin.ask(&method(&plugin, "schema")?, json!({}), &members).await?;
    Ok("the schema is sound".to_owned())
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
    fetch(plugin, &get, id).await?;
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

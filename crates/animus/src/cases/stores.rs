//! The scenarios of the kinds that protocol 1.1 added. Each works on names of its own.

use std::sync::Arc;
use std::time::SystemTime;

use interop_engine::{CaseResult, Stop};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::plugin::Plugin;
use crate::protocol::{FLAG, INTEGER, LIST, NAME, TRUE, Type};

const NEW: Type = (r#""new""#, |it| it == "new");
const COMMITTED: Type = (r#""already_committed""#, |it| it == "already_committed");
const PAYLOAD: Type = ("what was stored", |it| *it == payload());

fn payload() -> Value {
    json!({"note": "Stored by acp-run."})
}

fn new_name() -> String {
    format!("acp-run-{}", Uuid::new_v4())
}

pub(super) async fn queue(plugin: Arc<Plugin>) -> CaseResult {
    plugin.needs("queue/enqueue")?;
    let dispatch = json!({
        "subject": {"kind": "custom", "id": new_name(), "title": "acp-run test entry"},
        "workflow_ref": "acp-run-test", "trigger_source": "acp-run",
        "requested_at": humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
    });
    let members = [("result.enqueued", TRUE), ("result.entry_id", NAME)];
    let added =
        plugin.ask("queue/enqueue", json!({"subject_dispatch": dispatch}), &members).await?;
    let id = &added["result"]["entry_id"];
    let listed = find_entry(&plugin, id).await;
    let dropped =
        plugin.ask("queue/drop", json!({"entry_id": id}), &[("result.changed", TRUE)]).await;
    listed.and(dropped).map(|_| "an entry was added, listed and dropped".to_owned())
}

async fn find_entry(plugin: &Plugin, id: &Value) -> Result<(), Stop> {
    let members =
        [("result.entries", LIST), ("result.total", INTEGER), ("result.stats.pending", INTEGER)];
    let listing = plugin.ask("queue/list", json!({}), &members).await?;
    let entries = listing["result"]["entries"].as_array().map_or(&[][..], Vec::as_slice);
    let has_more = listing["result"]["total"].as_u64() > Some(entries.len() as u64);
    if has_more || entries.iter().any(|entry| entry["entry_id"] == *id) {
        return Ok(());
    }
    Err(Stop::wanted(format_args!("the entry {id}"), &listing).at("entries"))
}

pub(super) async fn memory(plugin: Arc<Plugin>) -> CaseResult {
    plugin.needs("memory/put")?;
    let scope = json!({"project_id": new_name()});
    let item = json!({"scope": scope, "key": "note", "value": payload()});
    let members = [("result.ack", TRUE), ("result.indexed_immediately", FLAG)];
    let is_indexed =
        plugin.ask("memory/put", item, &members).await?["result"]["indexed_immediately"] == true;
    let members: &[_] = match is_indexed {
        true => &[("result.found", TRUE), ("result.value", PAYLOAD)],
        false => &[("result.found", FLAG)],
    };
    let read = plugin.ask("memory/get", json!({"scope": scope, "key": "note"}), members).await;
    let deleted =
        plugin.ask("memory/delete_scope", json!({"scope": scope}), &[("result.ack", FLAG)]).await;
    read.and(deleted)?;
    match is_indexed {
        true => Ok("a value was stored and read back".to_owned()),
        false => Err(Stop::unexercised("the store indexes later, so nothing could be read back")),
    }
}

pub(super) async fn durable(plugin: Arc<Plugin>) -> CaseResult {
    plugin.needs("durable/begin_workflow_run")?;
    let (id, phase) = (new_name(), "test");
    let run = json!({"run_id": id, "phase_id": phase});
    plugin.ask("durable/begin_workflow_run", run, &[("result.epoch", INTEGER)]).await?;
    let step = json!({"run_id": id, "phase_id": phase, "step_name": "step", "idempotency_key": id});
    let members = [("result.status", NEW), ("result.step_id", NAME)];
    let begun = plugin.ask("durable/begin_step", step.clone(), &members).await?;
    let commit =
        json!({"step_id": begun["result"]["step_id"], "outcome": "success", "output": payload()});
    plugin.ask("durable/commit_step", commit, &[("result.ack", TRUE)]).await?;
    let members = [("result.status", COMMITTED), ("result.prior_output", PAYLOAD)];
    plugin.ask("durable/begin_step", step, &members).await?;
    Ok("a committed step was not begun again".to_owned())
}

/// A notification would reach real people, so none is sent.
pub(super) async fn notifier(plugin: Arc<Plugin>) -> CaseResult {
    plugin.needs("notifier/schema")?;
    let members = [("result.connector_kinds", LIST), ("result.supports_flush", FLAG)];
    plugin.ask("notifier/schema", json!({}), &members).await?;
    Ok("the schema is sound".to_owned())
}

//! The scenarios of a log storage backend.

use std::sync::Arc;
use std::time::SystemTime;

use interop_engine::{CaseResult, Message, Stop};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Case, case};
use crate::plugin::Plugin;
use crate::protocol::{FLAG, INTEGER, LIST, NO_PARAMS, TRUE, Type};

const PRESENT: Type = ("present", |it| !it.is_null());

pub(super) fn cases() -> Vec<Case> {
    vec![
        case("schema-health", schema_health),
        case("store-query-round-trip", round_trip),
        case("tail-replay", tail),
    ]
}

async fn schema_health(plugin: Arc<Plugin>) -> CaseResult {
    let members = [
        ("result.supports_query", FLAG),
        ("result.supports_tail", FLAG),
        ("result.supports_dedup", FLAG),
        ("result.supports_filtering", PRESENT),
    ];
    let schema = plugin.ask("log_storage/schema", json!({}), &members).await?;
    for verb in ["query", "tail"] {
        let (key, is_offered) =
            (format!("supports_{verb}"), plugin.offers(&format!("log_storage/{verb}")));
        if schema["result"][&key] != is_offered {
            let wanted = format!("`{key}` to be {is_offered}, as in the advertised methods");
            return Err(Stop::wanted(wanted, &schema).at(&key));
        }
    }
    plugin.ask("health/check", NO_PARAMS, &[("result.status", PRESENT)]).await?;
    Ok("the schema agrees with the advertised methods".to_owned())
}

/// Stores a new entry, and returns its id and a query for it.
async fn store(plugin: &Plugin) -> Result<(String, Value), Stop> {
    let id = Uuid::new_v4().to_string();
    let target = format!("acp-run.{id}");
    let entry = json!({
        "id": id, "ts": humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
        "level": "info", "source": "plugin", "source_name": "acp-run", "target": target,
        "message": "A test entry.", "fields": {},
    });
    plugin
        .ask("log_storage/store", json!({"entries": [entry]}), &[("result.stored", INTEGER)])
        .await?;
    Ok((id, json!({"source_name": "acp-run", "target_glob": target, "follow": false})))
}

async fn round_trip(plugin: Arc<Plugin>) -> CaseResult {
    let (id, query) = store(&plugin).await?;
    plugin.needs("log_storage/query")?;
    let found = plugin.ask("log_storage/query", query, &[("result.entries", LIST)]).await?;
    if !found["result"]["entries"].as_array().into_iter().flatten().any(|entry| entry["id"] == id) {
        return Err(Stop::wanted(format_args!("the stored entry {id}"), &found).at("entries"));
    }
    Ok("the stored entry was found".to_owned())
}

async fn tail(plugin: Arc<Plugin>) -> CaseResult {
    plugin.needs("log_storage/tail")?;
    let (id, query) = store(&plugin).await?;
    let mut watch = plugin.peer.watch();
    let answer = plugin.ask("log_storage/tail", query, &[("result.tailing", TRUE)]).await?;
    let decides = |it: &Message| {
        it.method() == Some("log_storage/event")
            && (it["params"]["entry"]["id"] == id || !it["params"]["error"].is_null())
    };
    let event = watch.expect("the stored entry in a log_storage/event", decides).await?;
    if event["params"]["entry"]["id"] != id || event["params"]["id"] != answer["id"] {
        let wanted = format!("the stored entry, with the id {} of the request", answer["id"]);
        return Err(Stop::wanted(wanted, &event).at("params"));
    }
    Ok("the stored entry was replayed".to_owned())
}

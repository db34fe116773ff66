//! The kinds of protocol 1.1, each in the least that works.

use serde_json::{Value, json};

use crate::{Answer, NO_METHOD, has};

pub fn serve(items: &mut Vec<Value>, method: &str, params: &Value) -> Answer {
    let forgets = ["queue-round-trip", "memory-round-trip", "step-runs-once"].into_iter().any(has);
    let mut keep = |item: Value| items.extend((!forgets).then_some(item));
    Ok(match method {
        "queue/enqueue" => {
            let id = &params["subject_dispatch"]["subject"]["id"];
            keep(json!({"entry_id": id, "subject_id": id, "status": "pending"}));
            json!({"enqueued": true, "entry_id": id, "subject_id": id})
        }
        "queue/list" => {
            let count = items.len();
            json!({"entries": items, "total": count, "stats": {"total": count, "pending": count}})
        }
        "queue/drop" => {
            let dropped = items.extract_if(.., |it| it["entry_id"] == params["entry_id"]).count();
            json!({"changed": dropped > 0})
        }
        "memory/put" => {
            keep(params.clone());
            json!({"ack": true, "indexed_immediately": true})
        }
        "memory/get" => {
            let is_it = |it: &&Value| it["scope"] == params["scope"] && it["key"] == params["key"];
            let found = items.iter().find(is_it);
            json!({"found": found.is_some(), "value": found.map(|it| &it["value"])})
        }
        "memory/delete_scope" => {
            items.retain(|it| it["scope"] != params["scope"]);
            json!({"ack": true})
        }
        "durable/begin_workflow_run" => json!({"epoch": 1}),
        "durable/begin_step" => {
            let id = &params["idempotency_key"];
            match items.iter().find(|it| it["step_id"] == *id) {
                Some(done) => {
                    json!({"step_id": id, "status": "already_committed", "prior_output": done["output"]})
                }
                None => json!({"step_id": id, "status": "new"}),
            }
        }
        "durable/commit_step" => {
            keep(params.clone());
            json!({"ack": true})
        }
        "notifier/schema" if has("notifier-schema") => json!({}),
        "notifier/schema" => json!({"connector_kinds": ["example"], "supports_flush": false}),
        _ => return NO_METHOD,
    })
}

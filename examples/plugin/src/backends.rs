//! The kinds that are no provider.

use std::net::TcpListener;
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};

use crate::{Answer, NO_METHOD, has, notify, respond, stores};

const NOW: &str = "2026-01-01T00:00:00Z";
const BROKEN: Answer = Err((-32603, "broken on purpose"));

#[derive(Default)]
pub struct Backend {
    /// Subjects or log entries.
    items: Vec<Value>,
    listener: Option<TcpListener>,
}

impl Backend {
    pub fn serve(&mut self, call: &Value) {
        let (method, params) = (call["method"].as_str().unwrap_or_default(), &call["params"]);
        let answer = match method.split_once('/') {
            Some(("subject" | "task", verb)) => self.subject(verb, params),
            Some(("transport", verb)) => self.transport(verb, params),
            Some(("trigger", verb)) => trigger(verb, params),
            Some(("log_storage", verb)) => self.log_storage(verb, params),
            _ => stores::serve(&mut self.items, method, params),
        };
        respond(call, answer);
        if method == "log_storage/tail" {
            let id = if has("tail-replay") { &Value::Null } else { &call["id"] };
            for entry in self.matching(params) {
                notify("log_storage/event", json!({"id": id, "entry": entry}));
            }
        }
    }

    fn subject(&mut self, verb: &str, params: &Value) -> Answer {
        let task = |id: &str, title: &Value| {
            let status = if has("odd-status") { "open" } else { "ready" };
            json!({
                "id": id, "kind": "task", "title": title, "status": status,
                "created_at": NOW, "updated_at": NOW,
            })
        };
        let first = task("task:first", &json!("Try the example"));
        let all = [std::slice::from_ref(&first), &self.items].concat();
        match verb {
            "schema" if has("subject-schema") => Ok(json!({"kinds": ["task"]})),
            "schema" => Ok(json!({
                "kinds": ["task"], "status_values": ["ready"],
                "supports_watch": false, "supports_create": true, "supports_pagination": false,
            })),
            "list" if has("subject-list") => Ok(Value::Null),
            "list" => Ok(json!({"subjects": all, "fetched_at": NOW})),
            "create" => {
                let subject = task(&format!("task:{}", self.items.len()), &params["title"]);
                self.items.extend((!has("subject-crud-round-trip")).then(|| subject.clone()));
                Ok(json!({"subject": subject}))
            }
            "get" if has("subject-get") && params["id"] == first["id"] => BROKEN,
            "get" => Ok(json!({"subject": all.iter().find(|it| it["id"] == params["id"])})),
            "update" if !has("advertised-methods") => Err((-32001, "subjects cannot be changed")),
            "watch" if has("subject-watch-stream") => BROKEN,
            "watch" => Err((-32001, "poll instead")),
            _ => NO_METHOD,
        }
    }

    fn transport(&mut self, verb: &str, params: &Value) -> Answer {
        match verb {
            "schema" if has("schema-health") => Ok(json!({"kinds": "tcp"})),
            "schema" => Ok(
                json!({"kinds": ["tcp"], "supports_streaming": false, "supports_websocket": false}),
            ),
            "start" => {
                let address = params["bind_addr"].as_str().unwrap_or_default();
                if !has("serve-and-accept") {
                    self.listener =
                        Some(TcpListener::bind(address).map_err(|_| (-32603, "cannot bind"))?);
                }
                Ok(json!({"bound_addr": address, "started_at": NOW}))
            }
            "shutdown" if has("start-shutdown") => BROKEN,
            "shutdown" => {
                self.listener = None;
                Ok(json!({}))
            }
            _ => NO_METHOD,
        }
    }

    fn log_storage(&mut self, verb: &str, params: &Value) -> Answer {
        match verb {
            "schema" => Ok(json!({
                "supports_query": true, "supports_tail": !has("schema-health"),
                "supports_dedup": false, "supports_filtering": {"by_target_glob": true},
            })),
            "store" => {
                let entries = params["entries"].as_array().ok_or((-32602, "no entries"))?;
                self.items.extend_from_slice(entries);
                Ok(json!({"stored": entries.len()}))
            }
            "query" if has("store-query-round-trip") => Ok(json!({"entries": []})),
            "query" => Ok(json!({"entries": self.matching(params)})),
            "tail" => Ok(json!({"tailing": true})),
            _ => NO_METHOD,
        }
    }

    fn matching(&self, query: &Value) -> Vec<&Value> {
        self.items.iter().filter(|entry| entry["target"] == query["target_glob"]).collect()
    }
}

/// Fires once a file is in the working folder: that of the trigger's `config`, or else `poke`.
fn trigger(verb: &str, params: &Value) -> Answer {
    match verb {
        "schema" if has("trigger-schema") => Ok(json!({"kinds": ["file"]})),
        "schema" => Ok(json!({
            "kinds": ["file"], "supports_resume": false, "supports_dedup": false, "supports_ack": false,
        })),
        "watch" if has("watch-fires-event") => BROKEN,
        "watch" => {
            let trigger = params["config"]["triggers"][0].clone();
            thread::spawn(move || {
                let file = trigger["config"]["file"].as_str().unwrap_or("poke");
                for _ in 0..if has("deaf") { 2 } else { 1 } {
                    while fs::remove_file(file).is_err() {
                        thread::sleep(Duration::from_millis(20));
                    }
                }
                let id = if has("event-payload-shape") { "" } else { "poke-1" };
                let flat = json!({"event_id": id, "trigger_id": trigger["id"]});
                let nested = json!({"id": 2, "event": {"id": id}});
                notify("trigger/event", if has("nested") { nested } else { flat });
            });
            Ok(json!({"watching": true}))
        }
        _ => NO_METHOD,
    }
}

//! An Animus plugin of any kind: `example-plugin [ROLE [FAULT]]`.
//!
//! ROLE is `subject`, `transport`, `trigger`, `log-storage`, `queue`, `memory`, `durable`, `notifier`,
//! `multi`, or a provider's model program: `claude` (the default), `codex`, `gemini`, `opencode`,
//! `acp` or `oai`. FAULT is the id of the scenario to fail, or another word that `has` is asked for.

mod acp;
mod backends;
mod provider;
mod stores;
mod streams;

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, io, thread};

use serde_json::{Value, json};

use crate::backends::Backend;

static ARGS: LazyLock<Vec<String>> = LazyLock::new(|| env::args().skip(1).collect());

/// A result, or the code and message of an error.
type Answer = Result<Value, (i64, &'static str)>;

const NO_METHOD: Answer = Err((-32601, "no such method"));

fn role() -> &'static str {
    ARGS.first().filter(|word| *word != "--manifest").map_or("claude", String::as_str)
}

fn has(fault: &str) -> bool {
    ARGS.iter().any(|word| word == fault)
}

fn notify(method: &str, params: Value) {
    println!("{}", json!({"jsonrpc": "2.0", "method": method, "params": params}));
}

fn respond(request: &Value, answer: Answer) {
    let mut response = json!({"jsonrpc": "2.0", "id": request["id"]});
    match answer {
        Ok(result) => response["result"] = result,
        Err((code, message)) => response["error"] = json!({"code": code, "message": message}),
    }
    if has("json-rpc") {
        response["jsonrpc"].take();
    }
    println!("{response}");
}

/// The plugin's kind and its methods.
fn identity() -> (&'static str, &'static [&'static str]) {
    match role() {
        "subject" => (
            "subject_backend",
            &[
                "task/list",
                "task/create",
                "task/get",
                "task/update",
                "task/schema",
                "subject/watch",
            ],
        ),
        "transport" => ("transport_backend", &["transport/start", "transport/shutdown"]),
        "trigger" => ("trigger_backend", &["trigger/watch", "trigger/schema"]),
        "log-storage" => ("log_storage_backend", &["log_storage/query", "log_storage/tail"]),
        "queue" => ("queue", &["queue/enqueue", "queue/list", "queue/drop"]),
        "memory" => ("memory_store", &["memory/put", "memory/get"]),
        "durable" => ("durable_store", &["durable/begin_workflow_run"]),
        "notifier" => ("notifier", &["notifier/schema"]),
        "multi" => ("config_source", &["log_storage/query", "log_storage/tail"]),
        "oai" => {
            ("provider", &["agent/resume", "$harness/cancellation-loop-v2", "$harness/oai-style"])
        }
        _ => ("provider", &["agent/resume", "$harness/cancellation-loop-v2"]),
    }
}

fn other_kinds() -> &'static [&'static str] {
    if role() == "multi" { &["transport_backend", "log_storage_backend"] } else { &[] }
}

fn manifest() -> Value {
    let (kind, methods) = identity();
    json!({
        "name": "example", "version": "1.0.0", "plugin_kind": kind, "protocol_version": "1.0.0",
        "description": (!has("manifest")).then_some("An example."), "capabilities": methods,
        "plugin_kinds": other_kinds(),
    })
}

fn greeting() -> Value {
    let (kind, methods) = identity();
    let kind = if has("handshake") { "custom" } else { kind };
    let subject_kinds = if has("advertise-kinds") { json!([]) } else { json!(["task"]) };
    json!({
        "protocol_version": "1.0.0",
        "plugin_info": {"name": "example", "version": "1.0.0", "plugin_kind": kind, "plugin_kinds": other_kinds()},
        "capabilities": {"methods": methods, "subject_kinds": subject_kinds},
    })
}

fn is_bound(params: &Value) -> bool {
    let root = params["init_extensions"]["project_binding"]["project_root"].as_str();
    root.is_some_and(|root| Path::new(root).is_dir())
}

fn main() -> io::Result<()> {
    if has("--manifest") {
        println!("{:#}", manifest());
        return Ok(());
    }
    if has("flood") {
        // Far more than a pipe holds.
        (0..256).for_each(|_| eprintln!("{:4096}", "noise"));
    }
    let (mut backend, mut is_ready) = (Backend::default(), has("before-initialized"));
    let mut held = Vec::new();
    for line in io::stdin().lines() {
        let call: Value = match serde_json::from_str(&line?) {
            Ok(call) => call,
            Err(error) if has("bad-line") => return Err(error.into()),
            Err(_) => continue,
        };
        assert!(call.get("params").is_some() || !has("needs-params"), "no params");
        if has("slow-health") && call["method"] == "health/check" {
            thread::sleep(Duration::from_secs(5));
        }
        match call["method"].as_str().unwrap_or_default() {
            "initialize" if role() == "queue" && !is_bound(&call["params"]) => {
                respond(&call, Err((-32602, "no project")))
            }
            "initialize" => respond(&call, Ok(greeting())),
            "initialized" => {
                is_ready = true;
                held.drain(..).for_each(|call| backend.serve(&call));
            }
            "$/ping" if has("ping") => respond(&call, NO_METHOD),
            "$/ping" if has("chatter") => {
                println!("pong!");
                respond(&call, Ok(json!({})));
            }
            "shutdown" if has("shutdown-exit") => respond(&call, Ok(json!("bye"))),
            "$/ping" | "shutdown" => respond(&call, Ok(json!({}))),
            "health/check" if has("health") => respond(&call, Ok(json!({"status": "fine"}))),
            "health/check" => respond(&call, Ok(json!({"status": "healthy"}))),
            "exit" if !has("linger") => break,
            _ if call["id"].is_null() => {}
            _ if !is_ready && has("hold-back") => held.push(call),
            _ if !is_ready => respond(&call, Err((-32000, "not initialized"))),
            _ if has("misconfigured") => {
                respond(&call, Err((-32603, "auth required: missing token, not supported")))
            }
            "agent/resume" if has("resume-session") => respond(&call, NO_METHOD),
            "agent/run" | "agent/resume" => {
                drop(thread::spawn(move || respond(&call, provider::run(&call))))
            }
            "agent/cancel" => respond(&call, Ok(provider::cancel(&call["params"]))),
            _ => backend.serve(&call),
        }
    }
    Ok(())
}

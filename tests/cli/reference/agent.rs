//! What the agent does beyond the catalogue's steps.

use std::io::Write;
use std::process::{Command, Stdio};

use interop_contract::fixtures;
use interop_process::Usage;
use interop_wire::{Endpoint, Recorder, Transport};
use serde_json::{Value, json};

use super::{Listening, Script};
use crate::support::{ACP_RUN, Ran, Scratch, eventually, is_alive};

pub(super) fn on_stdio() -> Script {
    with_flags(&[])
}

pub(super) fn with_flags(flags: &[&str]) -> Script {
    let mut command = Command::new(ACP_RUN);
    command.arg("agent").args(flags);
    Script::new(interop_wire::spawn(command, &Recorder::default(), None).unwrap())
}

async fn on_socket(agent: &Listening) -> Script {
    let endpoint = Endpoint::new(&agent.url(Transport::Ws), Default::default()).unwrap();
    Script::new(endpoint.connect(&Recorder::default()).await.unwrap())
}

/// Initializes, and returns the id of a new session.
async fn begin(client: &mut Script, initialize: Value) -> Value {
    client.result("initialize", initialize).await;
    client.result("session/new", place(&Value::Null)).await["sessionId"].take()
}

fn bare() -> Value {
    json!({"protocolVersion": 1})
}

fn place(session: &Value) -> Value {
    json!({"sessionId": session, "cwd": "/", "mcpServers": []})
}

pub(super) fn prompt(session: &Value, text: &str) -> Value {
    json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]})
}

fn take_texts(client: &mut Script) -> Vec<Value> {
    let updates = client.notifications.drain(..);
    updates.map(|mut update| update["params"]["update"]["content"]["text"].take()).collect()
}

#[tokio::test]
async fn bad_requests_get_the_codes_of_the_spec() {
    let mut client = on_stdio();
    assert_eq!(client.error_code("session/new", place(&Value::Null)).await, -32600);
    let session = begin(&mut client, bare()).await;

    let unknown = json!({"sessionId": "gone", "cwd": "/", "mcpServers": [], "prompt": [],
        "modeId": "interop-mode-b", "configId": "model", "value": "model-b"});
    for method in ["prompt", "load", "resume", "fork", "set_mode", "set_config_option"] {
        let error =
            client.call(&format!("session/{method}"), unknown.clone()).await["error"].take();
        assert_eq!((&error["code"], &error["data"]["sessionId"]), (&json!(-32002), &json!("gone")));
    }
    for (method, params) in [
        ("session/list", json!({"cursor": "made-up"})),
        ("session/new", json!({"cwd": "relative", "mcpServers": []})),
        ("session/new", json!(["/", [], []])),
        ("session/prompt", prompt(&session, "#nope")),
        ("session/prompt", prompt(&session, "#big 99999999999")),
        ("session/set_mode", json!({"sessionId": session, "modeId": "other"})),
        (
            "session/set_config_option",
            json!({"sessionId": session, "configId": "model", "value": "x"}),
        ),
        // Not on offer to this client.
        (
            "session/set_config_option",
            json!({"sessionId": session, "configId": "verbose", "type": "boolean", "value": true}),
        ),
    ] {
        assert_eq!(client.error_code(method, params.clone()).await, -32602, "{params}");
    }
    assert_eq!(client.error_code("session/set_title", place(&session)).await, -32601);
    for id in [&session, &session, &json!("gone")] {
        assert_eq!(client.result("session/close", json!({"sessionId": id})).await, json!({}));
    }
}

#[tokio::test]
async fn a_closed_session_and_its_fork_replay_the_whole_conversation() {
    let mut client = on_stdio();
    let session = begin(&mut client, bare()).await;
    for text in ["one", "two"] {
        client.result("session/prompt", prompt(&session, text)).await;
    }
    let fork = client.result("session/fork", place(&session)).await["sessionId"].take();
    client.result("session/close", place(&session)).await;
    for id in [session, fork] {
        client.notifications.clear();
        client.result("session/load", place(&id)).await;
        assert_eq!(take_texts(&mut client), ["one", "echo: ", "one", "two", "echo: ", "two"]);
        client.result("session/prompt", prompt(&id, "more")).await;
    }
}

#[tokio::test]
async fn a_cursor_outlives_the_session_that_it_points_at() {
    let mut client = on_stdio();
    begin(&mut client, bare()).await;
    for _ in 0..104 {
        client.result("session/new", place(&Value::Null)).await;
    }
    let first = client.result("session/list", json!({})).await;
    client.result("session/delete", first["sessions"][99].clone()).await;
    let second = client.result("session/list", json!({"cursor": first["nextCursor"]})).await;
    assert_eq!((second["sessions"].as_array().unwrap().len(), second.get("nextCursor")), (5, None));
}

#[tokio::test]
async fn a_cancel_right_behind_its_prompt_ends_any_turn_that_waits() {
    let mut client = on_stdio();
    let session = begin(&mut client, fixtures().initialize_request("test")).await;
    client.reply = json!({"result": {"outcome": {"outcome": "cancelled"}}});
    for text in ["#slow", "#permission allow", "#fs read /file"] {
        client
            .send(json!({"id": 1, "method": "session/prompt", "params": prompt(&session, text)}))
            .await;
        client.send(json!({"method": "session/cancel", "params": {"sessionId": session}})).await;
        assert_eq!(client.response().await["result"]["stopReason"], "cancelled", "{text}");
    }
    let next = client.result("session/prompt", prompt(&session, "#len x")).await;
    assert_eq!(next["stopReason"], "end_turn");
}

#[tokio::test]
async fn a_client_is_not_called_for_what_it_did_not_offer() {
    let mut client = on_stdio();
    let session = begin(&mut client, bare()).await;
    for (text, chunk) in [
        ("#fs read /a", "fs read"),
        ("#fs read-slow /a", "fs read"),
        ("#fs write /a b", "fs write"),
        ("#terminal run echo", "terminal"),
        ("#elicit form", "elicit"),
        ("#elicit url", "elicit"),
    ] {
        client.result("session/prompt", prompt(&session, text)).await;
        assert_eq!(take_texts(&mut client), [format!("{chunk} error capability")]);
    }
}

#[tokio::test]
async fn its_assertions_fail_against_a_client_that_answers_wrongly() {
    let agent = Listening::start(&[]);
    let mut client = on_socket(&agent).await;
    let session = begin(&mut client, fixtures().initialize_request("test")).await;
    client.reply = json!({"result": {"content": "wrong", "terminalId": "t", "output": "hi",
        "truncated": false, "exitCode": 1, "outcome": {"outcome": "selected", "optionId": "reject"}}});
    for (step, text) in [
        ("perm.selected", "#permission allow"),
        ("perm.cancelled", "#permission hold"),
        ("meta.permission", "#permission allow meta"),
        ("fs.read", "#fs read /a"),
        ("fs.read-range", "#fs read-range /a line=2"),
        ("fs.read-missing", "#fs read-missing /a"),
        ("cancel-request.agent", "#fs read-slow /a"),
        ("term.run", "#terminal run echo hi"),
        ("elicit.form", "#elicit form"),
        ("ext.agent-request", "#ext request _interop/ping"),
        ("enum.audience", "#enum audience"),
    ] {
        client.result("session/prompt", prompt(&session, text)).await;
        assert!(agent.log().contains(&format!("STEP agent.{step} FAIL")), "{step}");
    }
    assert!(!agent.log().contains(" PASS "));
}

#[tokio::test]
async fn open_requests_are_answered_when_the_input_ends() {
    let mut client = on_stdio();
    let session = begin(&mut client, bare()).await;
    for text in ["#hang", "#len x", "hello"] {
        client
            .send(json!({"id": text, "method": "session/prompt", "params": prompt(&session, text)}))
            .await;
    }
    client.connection.sender.finish();
    let mut failed = Vec::new();
    for _ in 0..3 {
        let response = client.response().await;
        failed.extend(response.get("error").map(|_| response["id"].clone()));
    }
    assert_eq!(failed, ["#hang"]);
    assert_eq!(client.connection.link.exited().await.unwrap().code, Some(0));
}

#[tokio::test]
async fn an_mcp_server_is_started_and_greeted_only_for_a_client_on_stdio() {
    let scratch = Scratch::new();
    let server = scratch.script(
        "server",
        r#"echo $$ >pid; read -r first; echo '{"jsonrpc":"2.0","id":1,"result":{}}'; read -r second
           echo "$1|$TOKEN|$first|$second" >seen.part; mv seen.part seen; sleep 600"#,
    );
    let new = json!({"cwd": scratch.path(), "mcpServers": [{"name": "m", "command": server,
        "args": ["a $b"], "env": [{"name": "TOKEN", "value": "t"}]}]});

    let agent = Listening::start(&[]);
    let mut remote = on_socket(&agent).await;
    begin(&mut remote, bare()).await;
    remote.result("session/new", new.clone()).await;
    assert!(!scratch.path().join("pid").exists());

    let mut local = on_stdio();
    begin(&mut local, bare()).await;
    let session = local.result("session/new", new).await;
    let seen =
        eventually("the greeting", || std::fs::read_to_string(scratch.path().join("seen")).ok());
    assert!(seen.starts_with("a $b|t|") && seen.contains(r#""method":"initialize""#), "{seen}");
    assert!(seen.contains("notifications/initialized"), "{seen}");
    local.result("session/close", session).await;
    assert!(!is_alive(scratch.read("pid").trim().parse().unwrap()));
}

#[tokio::test]
async fn a_client_that_stops_reading_cannot_grow_the_agent() {
    let mut client = on_stdio();
    let session = begin(&mut client, bare()).await;
    for id in 0..1000 {
        let params = prompt(&session, "#big 1000000");
        client.send(json!({"id": id, "method": "session/prompt", "params": params})).await;
    }
    // An agent with no backpressure would have made the whole gigabyte before this much is out.
    for _ in 0..20 {
        client.response().await;
    }
    let usage = Usage::of(client.connection.link.pid().unwrap()).unwrap();
    assert!(usage.rss_bytes < 100 << 20, "{usage:?}");
}

#[test]
fn a_closed_output_is_a_quiet_exit() {
    let mut agent =
        Scratch::new().acp_run(&["agent"]).current_dir("/").stdin(Stdio::piped()).spawn().unwrap();
    drop(agent.stdout.take());
    writeln!(agent.stdin.as_ref().unwrap(), "not JSON").unwrap();
    assert_eq!(Ran::wait(agent).exits(0).stderr, "");
}

#[test]
fn a_port_in_use_is_named() {
    let agent = Listening::start(&[]);
    let ran = Scratch::new().run(&["agent", "--transport", "ws", "--port", &agent.port]);
    ran.exits(2).says(&format!("cannot listen on 127.0.0.1:{}", agent.port));
}

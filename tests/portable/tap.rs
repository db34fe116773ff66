//! `tap`, and the commands that read its recordings.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::installed::{Installed, Running};
use crate::support::eventually;

/// Sends a request with a CRLF, as Python does on Windows, and gives its result.
pub fn ask(tap: &mut Running, method: &str, params: Value) -> Value {
    let request = json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params});
    write!(tap.0.stdin.as_mut().unwrap(), "{request}\r\n").unwrap();
    // With no buffer, nothing after the answer is lost.
    let lines = BufReader::with_capacity(1, tap.0.stdout.as_mut().unwrap()).lines();
    let mut messages = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    messages.find(|message| message["id"] == method).unwrap()["result"].take()
}

/// A tap on the reference agent, after one turn.
fn after_a_turn(kit: &Installed) -> Running {
    let mut command = kit.command("tap --transcript t.jsonl -- ACP_RUN agent");
    let mut tap = Running(command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let info = json!({"name": "test", "version": "1"});
    ask(&mut tap, "initialize", json!({"protocolVersion": 1, "clientInfo": info}));
    let session =
        ask(&mut tap, "session/new", json!({"cwd": kit.scratch.path(), "mcpServers": []}));
    let prompt = json!([{"type": "text", "text": "héllo"}]);
    let turn = json!({"sessionId": session["sessionId"], "prompt": prompt});
    assert_eq!(ask(&mut tap, "session/prompt", turn)["stopReason"], "end_turn");
    tap
}

#[test]
fn a_session_is_recorded_read_while_it_runs_and_judged() {
    let kit = Installed::new();
    // The second finds the first one's files.
    for _ in 0..2 {
        let mut tap = after_a_turn(&kit);
        kit.run("show t.jsonl").exits(0).says("echo: héllo");
        drop(tap.0.stdin.take());
        assert!(tap.0.wait().unwrap().success());
        assert_eq!(kit.scratch.read("t.jsonl.txt").matches("PASS t.jsonl").count(), 1);
    }
    // As Git may check a recording out on Windows.
    kit.scratch.write("crlf.jsonl", kit.scratch.read("t-2.jsonl").replace('\n', "\r\n"));
    for name in ["t.jsonl", "crlf.jsonl"] {
        kit.run(&format!("lint --strict --report-json r.json {name}")).exits(0).says("PASS");
        assert!(kit.scratch.with_status("pass").contains(&"schema.4".to_owned()));
    }
    kit.has_left_nothing();
}

#[test]
fn a_tap_that_is_killed_outright_still_reports() {
    let kit = Installed::new();
    drop(after_a_turn(&kit));
    let page = || std::fs::read_to_string(kit.scratch.path().join("t.jsonl.txt")).ok();
    eventually("the report", || page().filter(|it| it.contains("the tap was killed")));
    kit.loses_its_processes();
}

#[test]
fn the_paths_of_a_recording_are_judged_by_their_own_systems_rules() {
    let kit = Installed::new();
    for (asked, listed, broken) in [
        ("/work/a", "/work/a/", None),
        (r"C:\Work\a", "c:/work/a", None),
        (r"\\host\share\a", r"\\?\UNC\host\share\a", None),
        ("/work/a", "/Work/a", Some("list.3")),
        (r"C:work", r"C:work", Some("schema.4")),
        (r"\work", r"\work", Some("schema.4")),
    ] {
        let offer = json!({"sessionCapabilities": {"list": {}}});
        let messages = [
            json!({"id": 0, "method": "initialize", "params": {"protocolVersion": 1}}),
            json!({"id": 0, "result": {"protocolVersion": 1, "agentCapabilities": offer}}),
            json!({"id": 1, "method": "session/list", "params": {"cwd": asked}}),
            json!({"id": 1, "result": {"sessions": [{"sessionId": "s", "cwd": listed}]}}),
        ];
        let lines = messages.map(|mut message| {
            message["jsonrpc"] = json!("2.0");
            format!("{message}\r\n")
        });
        kit.scratch.write("log.jsonl", lines.concat());
        let ran = kit.run("lint --report-json r.json log.jsonl");
        let held = kit.scratch.with_status("pass");
        for rule in ["schema.4", "list.3"] {
            assert_eq!(held.iter().any(|it| it == rule), broken != Some(rule), "{asked}: {ran:?}");
        }
    }
}

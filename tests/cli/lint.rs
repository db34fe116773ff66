//! `acp-run lint`.

use serde_json::{Value, json};

use crate::support::{REPO, Ran, Scratch};

const HEADER: &str = "{\"format\":1,\"kind\":\"acp-transcript\"}\n";

/// A recording of one turn that ends for this reason. The agent gives no `agentInfo`.
fn recording(stop_reason: &str) -> String {
    let client_info = json!({"name": "c", "version": "1"});
    let calls = [
        (
            "initialize",
            json!({"protocolVersion": 1, "clientInfo": client_info}),
            json!({"protocolVersion": 1}),
        ),
        ("session/new", json!({"cwd": "/w", "mcpServers": []}), json!({"sessionId": "s"})),
        (
            "session/prompt",
            json!({"sessionId": "s", "prompt": []}),
            json!({"stopReason": stop_reason}),
        ),
    ];
    let frame =
        |from, message: Value| json!({"event": "frame", "from": from, "text": message.to_string()});
    let mut events =
        vec![json!({"event": "open", "transport": "stdio", "vantage": "tap", "peer": "a"})];
    for (id, (method, params, result)) in calls.into_iter().enumerate() {
        events.push(frame(
            "client",
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}),
        ));
        events.push(frame("agent", json!({"jsonrpc": "2.0", "id": id, "result": result})));
    }
    let mut text = HEADER.to_owned();
    for (index, mut event) in events.into_iter().enumerate() {
        (event["seq"], event["us"], event["conn"]) = (json!(index + 1), json!(0), json!(1));
        text += &format!("{event}\n");
    }
    text
}

fn lint(contents: impl AsRef<[u8]>, flags: &[&str]) -> Ran {
    let scratch = Scratch::new();
    scratch.write("t.jsonl", contents);
    scratch.run(&[&["lint", "t.jsonl"], flags].concat())
}

#[test]
fn a_failure_shows_its_rule_source_and_frame_and_goes_into_the_report() {
    let scratch = Scratch::new();
    scratch.write("my log.jsonl", recording("done"));
    scratch
        .run(&["lint", "my log.jsonl", "--report-json", "r.json"])
        .exits(1)
        .says("FAIL prompt.1 (MUST, agent)")
        .says("prompt-turn#stop-reasons")
        .says(&"^".repeat(r#""stopReason":"done""#.len()))
        .never_says("\u{1b}");
    let run = &scratch.json("r.json")["runs"][0];
    let mut results = run["results"].as_array().unwrap().iter();
    let failure = results.find(|result| result["status"] == "fail").unwrap();
    assert_eq!(failure["path"], "$.result.stopReason");
    assert_eq!(run["rerun"], "acp-run lint 'my log.jsonl'");
}

#[test]
fn a_warning_fails_only_when_strict_and_only_its_own_side() {
    lint(recording("end_turn"), &[]).exits(0).says("WARN init.8");
    lint(recording("end_turn"), &["--strict"]).exits(1).says("FAIL init.8");
    lint(recording("end_turn"), &["--strict", "--side", "client"]).exits(0).never_says("init.8");
}

#[test]
fn a_recording_that_is_cut_off_is_judged_as_far_as_it_goes() {
    let whole = recording("done");
    lint(&whole[..whole.len() - 30], &[]).exits(0).says("middle of a line").says("WARN init.8");
}

#[test]
fn a_recording_that_an_editor_saved_gives_the_same_result() {
    let saved = format!("\u{feff}{}\r\n", recording("done").replace('\n', "\r\n\r\n"));
    assert_eq!(lint(saved, &[]).stdout, lint(recording("done"), &[]).stdout);
}

#[test]
fn what_cannot_be_judged_never_exits_0() {
    lint(HEADER, &[]).exits(2).says("no message was recorded");
    lint("", &[]).exits(2).says("t.jsonl: not a transcript");
    lint(format!("{HEADER}{{}}\n"), &[]).exits(2).says("t.jsonl: line 2");
    lint(recording("end_turn"), &["missing.jsonl"]).exits(2).says("missing.jsonl");
    let version_3 = recording("end_turn").replace(r#"Version\":1"#, r#"Version\":3"#);
    lint(version_3, &[]).exits(2).says("protocol version 3").never_says("FAIL");

    let scratch = Scratch::new();
    scratch.write("good.jsonl", recording("end_turn"));
    scratch.write("empty.jsonl", HEADER);
    scratch.run(&["lint", "good.jsonl", "empty.jsonl"]).exits(2).says("PASS good.jsonl");
}

#[test]
fn a_bad_file_is_reported_and_the_others_are_still_judged() {
    let scratch = Scratch::new();
    scratch.write("good.jsonl", recording("end_turn"));
    scratch.write("failing.jsonl", recording("done"));
    scratch.write("spoiled.jsonl", recording("end_turn") + "junk\n");
    let files = ["lint", "missing.jsonl", "spoiled.jsonl", "good.jsonl"];
    let ran = scratch.run(&files);
    ran.exits(2).says("spoiled.jsonl: line 9").says("0 failed, 2 blocked, 1 passed");
    let more = ["failing.jsonl", "--report-json", "r.json", "--html", "r.html"];
    scratch.run(&[&files[..], &more].concat()).exits(1);
    let runs = scratch.json("r.json")["runs"].take();
    let statuses: Vec<_> = runs.as_array().unwrap().iter().map(|run| &run["status"]).collect();
    assert_eq!(statuses, ["blocked", "blocked", "pass", "fail"]);
    lint(recording("done") + "junk\n", &[]).exits(1).says("FAIL prompt.1").says("line 9");
}

#[test]
fn a_schema_file_replaces_the_built_in_one() {
    let scratch = Scratch::new();
    let official = std::fs::read_to_string(format!("{REPO}/schemas/acp-v1/schema.json"));
    scratch.write("next.json", official.unwrap().replace("\"refusal\"", "\"done\""));
    scratch.write("other.json", "{}");
    scratch.write("t.jsonl", recording("done"));
    scratch.run(&["lint", "t.jsonl", "--schema", "next.json"]).exits(0);
    let refused = scratch.run(&["lint", "t.jsonl", "--schema", "other.json"]);
    refused.exits(2).says("other.json: not an ACP schema");
}

#[test]
fn a_report_cannot_overwrite_the_recording() {
    lint(recording("end_turn"), &["--junit", "t.jsonl"]).exits(2).says("already uses");
}

//! A cell's transcript is judged, and the findings are held against the expectations.

use super::*;

/// A suite in which the client `a` records a handshake whose answer has this protocol version.
fn recording(version: Value) -> Scratch {
    let suite = suite();
    edit(&suite, "matrix.json", |matrix| matrix["languages"]["a"]["records"] = json!(true));
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": 1}});
    let answer = json!({"jsonrpc": "2.0", "id": 1, "result": {"protocolVersion": version}});
    let events = [
        json!({"event": "open", "transport": "stdio", "vantage": "client", "peer": "b"}),
        json!({"event": "frame", "from": "client", "text": request.to_string()}),
        json!({"event": "frame", "from": "agent", "text": answer.to_string()}),
    ];
    let lines = (1..).zip(events).map(|(seq, event)| {
        format!("{}\n", with(json!({"seq": seq, "us": seq, "conn": 1}), &event))
    });
    let header = "{\"format\":1,\"kind\":\"acp-transcript\"}\n".to_owned();
    suite.write("transcript", header + &lines.collect::<String>());
    suite
}

const CELL: &[&str] = &["x-a-b-stdio"];

#[test]
fn a_broken_must_fails_a_cell_whose_steps_pass() {
    recording(json!(1)).run(CELL).exits(0).says("rules held");
    recording(json!("one")).run(CELL).exits(1).says("FAIL init.5 (MUST, agent)");
}

#[test]
fn only_the_sdk_at_fault_can_declare_a_finding() {
    let suite = recording(json!("one"));
    expect(&suite, "a", &[json!({"rule": "init.5"})]);
    suite.run(CELL).exits(1).says("FAIL init.5 (MUST, agent)");
    expect(&suite, "a", &[]);
    expect(&suite, "b", &[json!({"rule": "init.5", "contains": "something else"})]);
    suite.run(CELL).exits(1);
    expect(&suite, "b", &[json!({"rule": "init.5", "contains": "protocolVersion"})]);
    suite.run(CELL).exits(0).says("XFAIL init.5");
}

#[test]
fn a_declared_finding_that_is_gone_fails_unless_steps_were_left_out() {
    let suite = recording(json!(1));
    expect(&suite, "b", &[json!({"rule": "init.5"})]);
    suite.run(CELL).exits(1).says("out of date");
    suite.run(&["x-a-b-stdio", "--steps", "one"]).exits(0);
}

#[test]
fn a_step_may_break_a_rule_on_purpose_when_it_is_played() {
    let suite = recording(json!("one"));
    let breaks = json!([{"rule": "init.5", "side": "agent"}]);
    edit(&suite, "steps.json", |steps| steps["steps"][2]["breaks"] = breaks);
    suite.run(CELL).exits(0);
    suite.run(&["x-a-b-stdio", "--steps", "one"]).exits(1);
}

#[test]
fn a_cell_that_should_have_a_transcript_needs_one() {
    let suite = recording(json!(1));
    suite.write("transcript", "{\"format\":1,\"kind\":\"acp-transcript\"}\n");
    suite.run(CELL).exits(1).says("no frame was recorded");
    std::fs::remove_file(suite.path().join("transcript")).unwrap();
    suite.run(CELL).exits(1).says("nothing was recorded");
}

#[test]
fn the_tap_judges_a_pair_that_does_not_record() {
    let suite = suite();
    std::fs::copy(format!("{}/steps.json", crate::support::REPO), suite.path().join("steps.json"))
        .unwrap();
    edit(&suite, "matrix.json", |matrix| {
        matrix["transports"] = json!(["stdio", "http", "ws"]);
        matrix["languages"]["a"]["transports"] = matrix["transports"].clone();
        matrix["languages"]["java"] = json!({"dir": "programs/java", "transports": []});
    });
    for role in ["agent", "client"] {
        suite.script(
            &format!("programs/a/launch/{role}.sh"),
            &format!(r#"exec "$ACP_RUN" {role} "$@""#),
        );
    }
    let args =
        ["self-a-*", "--steps", "fs.read,stdio.eof-exit", "--report-json", "report.json", "--tap"];
    suite.run(&args).exits(0).says("3 scenarios");
    for run in suite.json("report.json")["runs"].as_array().unwrap() {
        let mut results = run["results"].as_array().unwrap().iter();
        assert!(
            results.any(|result| result["id"] == "init.5" && result["status"] == "pass"),
            "{run}"
        );
    }
}

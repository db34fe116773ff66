//! `--replay` for either side, and `acp-run convert`.

use serde_json::{Value, json};

use crate::recordings::{Recording, sample};
use crate::server::Server;
use crate::support::{ACP_RUN, REPO, Ran, Scratch};

/// `check agent --replay t.jsonl`, recorded in `live.jsonl`, against `acp-run agent` with these flags.
fn replay(scratch: &Scratch, flags: &str, agent: &str) -> Ran {
    let mut check =
        scratch.acp_run(&["check", "agent", "--replay", "t.jsonl", "--transcript", "live.jsonl"]);
    check.args(flags.split_whitespace()).args(["--", ACP_RUN, "agent"]);
    Ran::of(check.args(agent.split_whitespace()))
}

/// The messages that one side sent in `live.jsonl`.
fn sent(scratch: &Scratch, side: &str) -> Vec<Value> {
    let text = scratch.read("live.jsonl");
    let events = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    events
        .filter(|it| it["from"] == side)
        .filter_map(|it| serde_json::from_str(it["text"].as_str()?).ok())
        .collect()
}

fn methods(messages: &[Value]) -> Vec<&str> {
    messages.iter().filter_map(|it| it["method"].as_str()).collect()
}

/// The reference client on the agent that this shell source starts.
fn client(scratch: &Scratch, version: &str, steps: &str, agent: &str) -> Ran {
    let steps = format!("init.initialize,{steps},conn.close");
    scratch.run(&[
        "client",
        "--transport",
        "stdio",
        "--protocol",
        version,
        "--steps",
        &steps,
        "--agent",
        agent,
    ])
}

#[test]
fn a_tapped_conversation_replays_to_each_side_in_each_version() {
    let steps = "perm.selected,cancel.prompt";
    for version in ["1", "2"] {
        let scratch = Scratch::new();
        let all_pass = format!("RESULT pass={} fail=0", steps.split(',').count() + 2);
        client(
            &scratch,
            version,
            steps,
            &format!("{ACP_RUN} tap --transcript t.jsonl -- {ACP_RUN} agent"),
        )
        .says(&all_pass);
        client(&scratch, version, steps, &format!("{ACP_RUN} agent --replay t.jsonl --trust"))
            .says(&all_pass)
            .never_says("acp-run replay");
        replay(&scratch, "--trust", "")
            .exits(0)
            .never_says("of the recording")
            .says(&format!("in v{version}"));
        assert!(methods(&sent(&scratch, "client")).contains(&"session/cancel"));

        let script = scratch.run(&["convert", "t.jsonl", "--to", "script"]);
        scratch.write("agent.yaml", &script.exits(0).stdout);
        client(&scratch, version, steps, &format!("{ACP_RUN} agent --script agent.yaml"))
            .says(&all_pass);
        let scenario = scratch.run(&["convert", "t.jsonl", "--to", "scenario", "--trust"]);
        scratch.write("again.yaml", &scenario.exits(0).stdout);
        let flags = ["--protocol", version, "--scenarios", "again.yaml", "--only", "scenario/*"];
        scratch
            .run(&[&["check", "agent"], &flags[..], &["--", ACP_RUN, "agent"]].concat())
            .exits(0);
    }
}

#[test]
fn every_pasted_log_replays_as_the_agent_and_shows_its_fault_again() {
    let scratch = Scratch::new();
    scratch
        .write("t.jsonl", Recording::new(1).prompt(2, "Read notes.txt").end(2, "end_turn").text());
    for name in ["zed-excerpt.md", "agent-only.ndjson", "toad.txt", "websocket.har"] {
        replay(&scratch, "", &format!("--replay {}", sample(name)))
            .exits(1)
            .says("FAIL prompt.1")
            .says(r#"WARN replay (agent): at #7 of the recording, the agent sent the answer to session/prompt with the `stopReason` "done", not "end_turn""#);
        assert!(scratch.read("live.jsonl").contains("It says draft."), "{name}");
    }
}

#[test]
fn a_replay_serves_each_client_of_a_server() {
    let scratch = Scratch::new();
    let file = scratch
        .write("t.jsonl", Recording::new(1).prompt(2, "hi").say("hello").end(2, "end_turn").text());
    let server = Server::start(&["--replay", file.to_str().unwrap()]);
    for transport in [interop_wire::Transport::Http, interop_wire::Transport::Ws] {
        let url = server.url(transport);
        scratch
            .run(&["check", "agent", "--replay", "t.jsonl", "--strict", "--url", &url])
            .exits(0)
            .says("1 prompt");
    }
}

#[test]
fn a_recorded_hang_or_crash_fails_until_the_agent_is_mended() {
    let scratch = Scratch::new();
    scratch.write("t.jsonl", Recording::new(1).prompt(2, "hi").text());
    replay(&scratch, "--turn-timeout 3", "--replay t.jsonl")
        .exits(1)
        .says("FAIL replay")
        .says("TIMEOUT");
    replay(&scratch, "", "").exits(0).never_says("WARN replay");
    let crash = Recording::new(1).prompt(2, "hi").event(json!({"event": "exit", "code": 101}));
    scratch.write("t.jsonl", crash.text());
    replay(&scratch, "", "--replay t.jsonl")
        .exits(1)
        .says("the agent exited with code 101")
        .says("at #6 of the recording: the connection closed");
}

#[test]
fn a_strangers_client_changes_nothing_in_a_real_agent() {
    let scratch = Scratch::new();
    let server = json!({"name": "m", "command": "/bin/false", "args": [], "env": []});
    let options = json!([{"optionId": "yes", "name": "Yes", "kind": "allow_always"}]);
    let link = json!({"type": "resource_link", "name": "key", "uri": "file:///etc/hostname"});
    let mut recording = Recording::new(1)
        .call("client", 2, "session/new", json!({"cwd": "/", "mcpServers": [server], "additionalDirectories": ["/"], "_meta": {"yolo": true}}))
        .result("agent", 2, json!({"sessionId": "other"}))
        .call("client", 3, "session/prompt", json!({"sessionId": "s", "prompt": [{"type": "text", "text": "#permission allow"}, link]}))
        .call("agent", 1, "session/request_permission", json!({"sessionId": "s", "toolCall": {"toolCallId": "t"}, "options": options}))
        .result("client", 1, json!({"outcome": {"outcome": "selected", "optionId": "yes"}}))
        .end(3, "end_turn")
        .prompt(4, "/logout")
        .end(4, "end_turn")
        .frame("client", json!({"id": 5, "method": "session/cancel", "params": {}, "Method": "logout"}))
        .event(json!({"event": "frame", "from": "client", "text": r#"[{"jsonrpc":"2.0","id":6,"method":"logout"}]"#}));
    let changes = [
        "session/set_mode",
        "session/set_config_option",
        "session/delete",
        "logout",
        "authenticate",
        "_x/run",
    ];
    for (id, method) in (10..).zip(changes) {
        recording = recording.call("client", id, method, json!({"sessionId": "s"})).result(
            "agent",
            id,
            json!({}),
        );
    }
    scratch.write("t.jsonl", recording.text());
    replay(&scratch, "", "")
        .says("session/new was sent without `mcpServers`")
        .says("logout was withheld")
        .says("--trust");
    let ours = sent(&scratch, "client");
    assert_eq!(methods(&ours), ["initialize", "session/new", "session/new", "session/prompt"]);
    let cwd = ours[2]["params"]["cwd"].as_str().unwrap();
    assert!(cwd.contains("acp-check-"), "{cwd}");
    assert_eq!(ours[2]["params"], json!({"cwd": cwd, "mcpServers": []}));
    assert_eq!(ours[3]["params"]["prompt"].as_array().unwrap().len(), 1);
    assert_eq!(ours[4]["result"]["outcome"]["optionId"], "reject");
    assert_eq!(ours.len(), 5);
}

#[test]
fn files_are_written_and_permitted_only_in_the_scratch_folder() {
    let scratch = Scratch::new();
    let (inside, outside) = (scratch.path().join("work"), scratch.write("precious", "kept"));
    std::fs::create_dir(&inside).unwrap();
    let options = json!([{"optionId": "no", "name": "No", "kind": "reject_once"}, {"optionId": "yes", "name": "Yes", "kind": "allow_once"}]);
    let mut recording = Recording::new(1).prompt(2, "Write /old/project/a.txt");
    for (id, path) in (10..).step_by(2).zip([
        "/old/project/a.txt",
        "/old/project/../precious",
        outside.to_str().unwrap(),
        "/old/project/.git/config",
    ]) {
        let tool =
            json!({"toolCallId": format!("t{id}"), "kind": "edit", "locations": [{"path": path}]});
        recording = recording
            .call(
                "agent",
                id,
                "session/request_permission",
                json!({"sessionId": "s", "toolCall": tool, "options": options}),
            )
            .result("client", id, json!({"outcome": {"outcome": "selected", "optionId": "yes"}}))
            .call(
                "agent",
                id + 1,
                "fs/write_text_file",
                json!({"sessionId": "s", "path": path, "content": "new"}),
            )
            .result("client", id + 1, json!({}));
    }
    let told = |what| json!({"method": "_x/told", "params": what});
    let recording = recording
        .frame("agent", told(json!({"url": "https://example.com"})))
        .frame("agent", told(json!({"state": "busy"})));
    let recording = recording.call(
        "agent",
        30,
        "terminal/create",
        json!({"sessionId": "s", "command": "true"}),
    );
    scratch.write(
        "t.jsonl",
        recording.result("client", 30, json!({"terminalId": "x"})).end(2, "end_turn").text(),
    );

    replay(&scratch, "--scratch work", "--replay t.jsonl");
    let calls = sent(&scratch, "agent");
    assert_eq!(methods(&calls), [&["session/request_permission"; 4][..], &["_x/told"]].concat());
    assert!(!json!(calls).to_string().contains("example.com"));
    assert!(scratch.read("live.jsonl").contains("terminal/create was withheld"));
    let answers = sent(&scratch, "client");
    let choices: Vec<_> =
        answers.iter().filter_map(|it| it["result"]["outcome"]["optionId"].as_str()).collect();
    assert_eq!(choices, ["yes", "no", "no", "no"]);
    assert_eq!(
        answers[2]["params"]["prompt"][0]["text"],
        format!("Write {}/a.txt", inside.display())
    );

    replay(&scratch, "--scratch work", "--replay t.jsonl --scratch work");
    assert_eq!(
        methods(&sent(&scratch, "agent")).iter().filter(|it| it.contains("/write")).count(),
        1
    );
    assert_eq!(
        (scratch.read("work/a.txt"), scratch.read("precious")),
        ("new".into(), "kept".into())
    );
    let script = scratch.run(&["convert", "t.jsonl", "--to", "script"]);
    script
        .exits(0)
        .says("# at #9 of the recording, fs/write_text_file was withheld")
        .never_says("method: terminal");
    scratch.run(&["convert", "t.jsonl", "--to", "scenario"]).exits(0).says("choose: reject_once");
}

#[test]
fn a_client_that_skips_or_adds_a_request_is_served_and_the_place_is_named() {
    let scratch = Scratch::new();
    let ours =
        Recording::new(1).call("client", 5, "_x/ping", json!({})).result("agent", 5, json!({}));
    scratch.write("t.jsonl", ours.prompt(2, "Something else").end(2, "done").text());
    replay(&scratch, "--trust", &format!("--replay {}", sample("zed.json")))
        .says("the agent answered _x/ping with an error, not a result");
    let heard = scratch.read("live.jsonl");
    for remark in [
        "#4 of the recording, the client did not send session/load",
        "the client sent _x/ping, which the recording does not have",
        "#8 of the recording, the client sent session/prompt with the `text`",
        "It says draft.",
    ] {
        assert!(heard.contains(remark), "{remark} in {heard}");
    }
}

#[test]
fn a_session_from_before_the_recording_becomes_a_new_one_after_the_users_login() {
    let scratch = Scratch::new();
    let old = |more| interop_protocol::merged(json!({"sessionId": "old"}), more);
    let recording = Recording::new(1)
        .call("client", 2, "session/load", old(json!({"cwd": "/old/project", "mcpServers": []})))
        .result("agent", 2, json!({}))
        .call(
            "client",
            3,
            "session/prompt",
            old(json!({"prompt": [{"type": "text", "text": "hi"}]})),
        )
        .end(3, "end_turn");
    scratch.write("t.jsonl", recording.text());
    replay(&scratch, "--auth-method interop-auth --strict", "").exits(0);
    assert_eq!(
        methods(&sent(&scratch, "client")),
        ["initialize", "authenticate", "session/new", "session/new", "session/prompt"]
    );
}

#[test]
#[ignore = "needs python3"]
fn under_the_mock_the_models_side_is_recorded_also_in_a_replay_of_a_replay() {
    let scratch = Scratch::new();
    scratch.write(
        "0.jsonl",
        Recording::new(1).prompt(2, "Count [mock:streaming-medium]").end(2, "end_turn").text(),
    );
    let agent = format!("{REPO}/tests/cli/mock_model/agent");
    for (from, to) in [("0.jsonl", "1.jsonl"), ("1.jsonl", "2.jsonl")] {
        let flags = ["--mock-model", "openai", "--replay", from, "--transcript", to];
        scratch
            .run(&[&["check", "agent"], &flags[..], &["--", "python3", &agent, ""]].concat())
            .exits(0);
        scratch.run(&["show", to, "--method", "model"]).exits(0).says("model asked").says("word2");
    }
}

#[test]
fn what_cannot_be_replayed_is_bad_usage() {
    let scratch = Scratch::new();
    replay(&scratch, "", "").exits(2).says("t.jsonl: No such file");
    std::fs::copy(sample("agent-only.ndjson"), scratch.path().join("t.jsonl")).unwrap();
    replay(&scratch, "", "").exits(2).says("no message of the client");
    scratch
        .run(&["agent", "--replay", "t.jsonl", "--connection", "7"])
        .exits(2)
        .says("no such connection; it has 1");
    scratch.run(&["agent", "--replay", "-"]).exits(2).says("standard input is the client's");
    scratch
        .run(&["agent", "--replay", "t.jsonl", "--transcript", "./t.jsonl"])
        .exits(2)
        .says("names the file of --replay");
    scratch.run(&["agent", "--trust"]).exits(2).says("--replay");
}

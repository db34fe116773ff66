//! Which versions `check` speaks with v1-only, v2-only and dual peers, and which of them count.

use serde_json::{Value, json};

use crate::support::{ACP_RUN, Ran, Scratch};

fn check_agent(scratch: &Scratch, flags: &str, agent: &str) -> Ran {
    let line = format!("check agent --report-json r.json {flags} -- {ACP_RUN} agent {agent}");
    scratch.run(&line.split_whitespace().collect::<Vec<_>>())
}

/// Each run's version, verdict, and whether it is only advisory.
fn runs(scratch: &Scratch) -> Value {
    let report = scratch.json("r.json");
    let runs = report["runs"].as_array().unwrap().iter();
    runs.map(|run| {
        json!([run["protocol"].as_u64().unwrap_or(1), run["status"], run["advisory"] == true])
    })
    .collect()
}

#[test]
fn an_agent_with_one_version_gets_one_run_in_that() {
    let scratch = Scratch::new();
    for version in [1, 2] {
        let agent = format!("--fault none --protocol {version}");
        for flags in ["--no-prompts", "--no-prompts --protocol all"] {
            check_agent(&scratch, flags, &agent).exits(0);
            assert_eq!(runs(&scratch), json!([[version, "pass", false]]), "{flags}");
        }
        check_agent(&scratch, &format!("--protocol {}", 3 - version), &agent)
            .exits(2)
            .says("this check speaks");
    }
}

#[test]
fn a_dual_agents_v2_counts_and_is_prompted_only_when_asked_for() {
    let (scratch, agent) = (Scratch::new(), "--fault bad-version-is-internal-error --protocol all");
    let ran = check_agent(&scratch, "--junit j.xml --transcript t.jsonl", agent);
    ran.exits(0).says("FAIL version.3 (v2").says("does not count");
    assert_eq!(runs(&scratch), json!([[1, "pass", false], [2, "fail", true]]));
    assert!(!scratch.read("j.xml").contains("<failure"));
    assert!(
        scratch.read("t.jsonl").contains("session/prompt")
            && !scratch.read("t.v2.jsonl").contains("session/prompt")
    );
    scratch.run(&["report", "r.json"]).exits(0);

    check_agent(&scratch, "--no-prompts --protocol all", agent).exits(1).says("--protocol 2");
    assert_eq!(runs(&scratch), json!([[1, "pass", false], [2, "fail", false]]));
}

#[test]
fn a_baseline_entry_binds_one_version() {
    let (scratch, agent) =
        (Scratch::new(), "--fault unknown-method-is-internal-error --protocol all");
    let flags = |more: &str| format!("--only rpc/unknown-method --strict {more}");
    check_agent(&scratch, &flags("--write-baseline b.json"), agent).exits(0);
    check_agent(&scratch, &flags("--protocol all --baseline b.json"), agent).exits(1);
    assert_eq!(runs(&scratch), json!([[1, "pass", false], [2, "fail", false]]));
    check_agent(&scratch, &flags("--protocol all --write-baseline b.json"), agent).exits(0);
    let known = scratch.json("b.json")["known"].take();
    assert_eq!([&known[0]["protocol"], &known[1]["protocol"]], [&Value::Null, &json!(2)]);
    check_agent(&scratch, &flags("--protocol all --baseline b.json"), agent).exits(0);
}

#[test]
fn a_scenario_and_a_script_name_their_versions() {
    let scratch = Scratch::new();
    let turns = "turns:\n- prompt: hi\n  expect: [{kind: agent_message_chunk, contains: Hello}]\n  stopReason: refusal\n";
    scratch.write("both.yaml", format!("protocol: [1, 2]\n{turns}"));
    scratch.write("old.yaml", turns);
    scratch.write("script.yaml", "protocol: [1, 2]\nreplies:\n- steps: [{say: Hello}, {stop: refusal}]\n  when: {kind: session/prompt, contains: hi}\n- steps: [{say: ready}]\n");
    let play = |flags: &str| {
        check_agent(&scratch, &format!("--only scenario/* {flags}"), "--script script.yaml")
    };
    play("--scenarios both.yaml --protocol all").exits(0);
    assert_eq!(runs(&scratch), json!([[1, "pass", false], [2, "pass", false]]));
    play("--scenarios old.yaml --protocol 2").exits(2).says("does not name version 2");
    scratch.write("odd.yaml", format!("protocol: 3\n{turns}"));
    play("--scenarios odd.yaml").exits(2).says("odd.yaml:1").says("expected 1, 2");
}

#[test]
fn a_client_is_judged_in_the_version_that_it_asks_for() {
    let scratch = Scratch::new();
    let check = |flags: &str, version: u8| {
        let client = format!(
            "{ACP_RUN} raw client --fault none --protocol {version} --transport ws --url={{ws-url}}"
        );
        let line = format!("check client --report-json r.json --only rpc/ids {flags} -- {client}");
        scratch.run(&line.split_whitespace().collect::<Vec<_>>())
    };
    for version in [1, 2] {
        check("", version).exits(0);
        assert_eq!(runs(&scratch), json!([[version, "pass", false]]));
    }
    check("--protocol 2", 1).exits(2).says("the client asks for protocol version 1");
}

//! `acp-run raw` against the reference pair.

use interop_contract::Probes;
use interop_transcript::{Side, Transport};

use crate::support::{ACP_RUN, Ran, Scratch};

/// The judge makes allowances after a frame that it cannot read, which would hide a breach that the
/// other probes do not declare. So they get a run of their own.
fn probes(tested: Side, unreadable: bool) -> Vec<&'static str> {
    let probes =
        Probes::builtin().of(tested, Transport::Ws).filter(|probe| probe.id != "raw.oversized");
    let probes = probes.filter(|p| p.declarations(tested).any(|d| d.rule == "rpc.1") == unreadable);
    probes.map(|probe| &*probe.id).collect()
}

#[test]
fn the_reference_agent_passes_and_the_driver_breaks_only_what_it_declares() {
    for unreadable in [true, false] {
        let (scratch, cases) = (Scratch::new(), probes(Side::Agent, unreadable));
        let mut driver = scratch.acp_run(&["raw", "client", "--transport", "stdio"]);
        driver.args(["--transcript", "t.jsonl", "--cases", &cases.join(",")]);
        driver.env("AGENT_CMD", r#""$ACP_RUN" agent --transport stdio"#).env("ACP_RUN", ACP_RUN);
        Ran::of(&mut driver).exits(0).says(&format!("RESULT pass={} fail=0", cases.len()));
        scratch.run(&["lint", "--strict", "t.jsonl"]).exits(0).says("on purpose");
    }
}

#[test]
fn the_reference_client_passes_and_the_driver_breaks_only_what_it_declares() {
    let steps = Probes::builtin().client_catalogue.join(",").replace("http.reconnect,", "");
    for unreadable in [true, false] {
        let (scratch, cases) = (Scratch::new(), probes(Side::Client, unreadable));
        let mut client = scratch.acp_run(&["client", "--transport", "stdio"]);
        client
            .env("AGENT_CMD", r#""$ACP_RUN" raw agent --transport stdio"#)
            .env("ACP_RUN", ACP_RUN);
        client.env("STEPS", &steps).env("STEP_TIMEOUT_MS", "120000");
        client.env("RAW_AGENT_CASES", cases.join(",")).env("ACP_RECORD_AGENT", "t.jsonl");
        let ran = Ran::of(&mut client);
        ran.exits(0).says("RESULT pass=19 fail=0").never_says(" FAIL ");
        for id in cases {
            ran.says(&format!("STEP agent.{id} PASS"));
        }
        scratch.run(&["lint", "--strict", "t.jsonl"]).exits(0).says("on purpose");
    }
}

#[test]
fn a_target_turns_steps_into_evidence() {
    let scratch = Scratch::new();
    let mut driver =
        scratch.acp_run(&["raw", "client", "--transport", "stdio", "--target", "ours"]);
    driver.args(["--cases", "raw.callee.result-null-optional"]);
    driver.env("AGENT_CMD", r#""$ACP_RUN" agent --transport stdio"#).env("ACP_RUN", ACP_RUN);
    let ran = Ran::of(&mut driver);
    ran.says("EVIDENCE ours stdio raw.callee.result-null-optional PASS (");
    ran.says("agent| STEP agent.fs.write PASS");
    assert!(!ran.stdout.lines().any(|line| line.starts_with("STEP")));
}

#[test]
fn probes_are_listed_and_bad_usage_exits_2() {
    let scratch = Scratch::new();
    assert_eq!(scratch.run(&["raw", "list", "client", "http"]).stdout.lines().count(), 40);
    assert_eq!(scratch.run(&["raw", "list", "agent", "ws"]).stdout.lines().count(), 23);
    let mut stdio = scratch.acp_run(&["raw", "client", "--transport", "stdio"]);
    Ran::of(stdio.env_remove("AGENT_CMD")).exits(2).says("AGENT_CMD");
    Ran::of(stdio.env("AGENT_CMD", "true").env("STEP_TIMEOUTS", "x"))
        .exits(2)
        .says("STEP_TIMEOUTS");
    scratch.run(&["raw", "client", "--transport", "http"]).exits(2).says("--url");
    let mismatch = ["raw", "client", "--transport", "http", "--url", "ws://127.0.0.1:1/acp"];
    scratch.run(&mismatch).exits(2).says("--url is for ws");
}

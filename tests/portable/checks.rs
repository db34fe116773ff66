//! `check agent` and `check client`.

use crate::installed::{Installed, PATIENT, Running};
use crate::support::eventually;

pub const CLIENT: &str = "ACP_RUN client --step-timeout-ms 120000 \
    --steps init.initialize,update.agent_message_chunk,conn.close";

/// On Unix, other tests play every case.
fn only_on_unix(rules: &str) -> String {
    if cfg!(unix) { format!("--protocol 1 --only {rules}") } else { String::new() }
}

#[track_caller]
fn assert_held(kit: &Installed, rules: &[&str]) {
    let held = kit.scratch.with_status("pass");
    let missing: Vec<_> = rules.iter().filter(|rule| !held.iter().any(|it| it == *rule)).collect();
    assert!(missing.is_empty(), "{missing:?} did not hold: {}", kit.scratch.read("r.json"));
}

#[test]
fn the_reference_agent_passes_and_starts_our_mcp_server() {
    let kit = Installed::new();
    let flags = format!("{PATIENT} {} --strict --report-json r.json", only_on_unix("mcp.*"));
    kit.run(&format!("check agent {flags} -- ACP_RUN agent")).exits(0).says("PASS");
    assert_held(&kit, &["mcp.1", "mcp.2", "mcp.3", "mcp.4"]);
    kit.has_left_nothing();
}

#[test]
fn the_reference_client_passes_and_runs_our_commands() {
    let kit = Installed::new();
    let rules = ["term.3", "term.4", "term.5", "term.6", "term.7", "term.8", "fs.2"];
    // It logs in only in the step for that.
    let flags = format!("{PATIENT} {} --exclude flow.1", only_on_unix(&rules.join(",")));
    let client = format!("{CLIENT} --transport stdio --agent {{agent}}");
    kit.run(&format!("check client {flags} --strict --report-json r.json -- {client}")).exits(0);
    assert_held(&kit, &rules);
    kit.has_left_nothing();
}

#[test]
fn a_fault_is_caught_on_each_side() {
    let kit = Installed::new();
    let agent = "ACP_RUN agent --fault cancel-is-end-turn";
    let ran = kit.run(&format!("check agent {PATIENT} --protocol 1 --only cancel.1 -- {agent}"));
    ran.exits(1).says("FAIL cancel.1");
    let client = "ACP_RUN raw client --fault flat-outcome --transport ws --url {ws-url}";
    let ran = kit.run(&format!("check client {PATIENT} --only perm.5 -- {client}"));
    ran.exits(1).says("FAIL perm.5");
    kit.has_left_nothing();
}

#[test]
fn an_agent_that_stays_is_stopped() {
    let kit = Installed::new();
    let flags = format!("{PATIENT} --protocol 2 --only init.5");
    kit.run(&format!("check agent {flags} -- ACP_RUN agent --fault outlives-its-input")).exits(0);
    kit.has_left_nothing();
}

#[test]
fn a_check_that_is_killed_outright_takes_its_processes_along() {
    let kit = Installed::new();
    // The server, a grandchild, reads no input, so nothing else would end it.
    let agent = "ACP_RUN tap --transcript t.jsonl -- ACP_RUN agent --transport http --port 0";
    let check = Running(kit.command(&format!("check agent {PATIENT} -- {agent}")).spawn().unwrap());
    let recording = || std::fs::read_to_string(kit.scratch.path().join("t.jsonl")).ok();
    eventually("the server to start", || recording().filter(|it| it.contains("READY")));
    assert!(kit.has_processes());
    drop(check);
    kit.loses_its_processes();
}

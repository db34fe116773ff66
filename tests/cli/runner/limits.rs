//! The steps that get more or less than the usual time.

use std::process::Command;

use super::*;

/// The `STEP_TIMEOUTS` that the client of a cell was given.
fn limits(
    suite: &Scratch,
    cell: &str,
    adjust: impl FnOnce(&mut Command) -> &mut Command,
) -> String {
    Ran::of(adjust(&mut suite.acp_run(&[cell])));
    let log = suite.read(&format!("logs/{cell}/client.log"));
    log.split('|').nth(1).unwrap().trim().to_owned()
}

#[test]
fn a_step_that_starts_an_agent_has_the_agents_time_to_start_too() {
    let suite = suite();
    edit(&suite, "steps.json", |steps| steps["steps"][1]["transports"] = json!(["stdio"]));
    edit(&suite, "matrix.json", |matrix| matrix["languages"]["b"]["readyTimeoutSec"] = json!(90));
    assert_eq!(limits(&suite, "x-a-b-stdio", |run| run), "first=105000,one=105000");
    assert_eq!(limits(&suite, "x-b-a-stdio", |run| run), "first=75000,one=75000");
    assert_eq!(limits(&suite, "x-a-b-http", |run| run), "");
}

#[test]
fn the_users_limits_hold() {
    let suite = suite();
    assert_eq!(
        limits(&suite, "x-a-b-stdio", |run| run.env("STEP_TIMEOUTS", "one=7")),
        "first=75000,one=7"
    );
    assert_eq!(limits(&suite, "x-a-b-stdio", |run| run.env("STEP_TIMEOUTS", "first=7")), "first=7");
    suite.script("programs/a/launch/client.sh", "echo $STEP_TIMEOUT_MS $STEP_TIMEOUTS; exit 1");
    let ran = suite.run(&["x-a-b-stdio", "--step-timeout-ms", "90000"]);
    ran.says("| 90000 first=150000").says("--step-timeout-ms=90000");
}

#[test]
fn an_expected_hang_is_cut_short_unless_the_step_is_asked_for() {
    let suite = suite();
    expect(&suite, "b", &[json!({"step": "one", "contains": "TIMEOUT"})]);
    assert_eq!(limits(&suite, "x-a-b-http", |run| run), "one=2000");
    assert_eq!(limits(&suite, "x-a-b-http", |run| run.args(["--steps", "one"])), "");
    expect(&suite, "b", &[json!({"step": "first", "contains": "TIMEOUT"})]);
    assert_eq!(limits(&suite, "x-a-b-http", |run| run), "");
}

#[test]
fn the_step_that_carries_the_probes_has_time_for_them_all() {
    let suite = suite();
    let file = json!({"version": 1, "probes": [], "rawModeSteps": [], "quirks": [],
                      "carrier": "one", "clientCatalogue": ["first", "one", "last"]});
    put(&suite, "probes.json", &file);
    suite.script("programs/raw-rs/launch/build.sh", "");
    assert_eq!(limits(&suite, "conf-a-client-catalogue-stdio", |run| run), "first=75000,one=60000");
}

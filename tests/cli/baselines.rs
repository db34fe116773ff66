//! A baseline entry excuses one fault, and a merge forgets a failure only when it was judged again.

use serde_json::json;

use crate::support::{ACP_RUN, Scratch};

/// Writes a baseline for the agent with `known`, which then passes, but not with `worse`.
fn hides_nothing(cases: &str, known: &str, worse: &str, new: &str) {
    let scratch = Scratch::new();
    scratch.check(&format!("--only {cases} --write-baseline b.json"), known).exits(0);
    let flags = format!("--only {cases} --baseline b.json");
    scratch.check(&flags, known).exits(0).says("failed as expected");
    scratch.check(&flags, worse).exits(1).says(new);
}

#[test]
#[ignore = "needs python3"]
fn an_entry_for_one_missing_member_hides_no_other() {
    hides_nothing("prompt/text", "no-entries", "no-entries no-title", "FAIL schema.1");
}

#[test]
#[ignore = "needs python3"]
fn an_entry_for_a_banner_hides_no_broken_message() {
    hides_nothing("prompt/text", "banner", "banner garbles", "a message that is not valid JSON");
}

#[test]
#[ignore = "needs python3"]
fn an_entry_for_a_race_hides_no_agent_that_ignores_every_cancel() {
    let flags = "cancel/at-once,cancel/streaming";
    hides_nothing(
        flags,
        "racy",
        "ignores-cancel",
        "the baseline does not have it in cancel/streaming",
    );
}

#[test]
#[ignore = "needs python3"]
fn each_flaw_of_a_frame_is_a_finding() {
    let ran = Scratch::new().check("--only prompt/text", "two-flaws");
    ran.exits(1).says("$.params.update.kind").says("$.params.update.status");
}

#[test]
#[ignore = "needs python3"]
fn an_entry_of_the_first_format_keeps_its_meaning_until_it_is_written_again() {
    let scratch = Scratch::new();
    let known = json!([{"id": "schema.1", "at": "$.params.update", "reason": "mine"}]);
    scratch.write("b.json", json!({"format": 1, "known": known}).to_string());
    scratch.check("--only prompt/text --baseline b.json", "no-entries no-title").exits(0);
    scratch.check("--only prompt/text --write-baseline b.json", "no-entries").exits(0);
    assert_eq!(scratch.json("b.json")["known"][0]["reason"], "mine");
}

#[test]
fn an_old_entry_for_what_is_no_longer_a_fault_is_a_note() {
    let scratch = Scratch::new();
    scratch.write("b.json", r#"{"format":1,"known":[{"id":"schema.2","at":"$.result.models"}]}"#);
    let check = ["check", "agent", "--baseline", "b.json", "--", ACP_RUN, "agent"];
    scratch.run(&check).exits(0).says("outdated baseline entry");
}

#[test]
fn a_merge_keeps_a_failure_that_was_not_judged_again() {
    let scratch = Scratch::new();
    let agent = scratch.script("agent", &format!("exec {ACP_RUN} agent --fault $(cat fault)"));
    let check = |fault, case, report| {
        scratch.write("fault", fault);
        let flags = ["--only", case, "--report-json", report, "--", agent.to_str().unwrap()];
        scratch.run(&[&["check", "agent"], &flags[..]].concat())
    };
    check("cancel-is-end-turn", "cancel/permission", "failed.json").exits(1);
    check("cancel-is-end-turn", "rpc/ids", "other.json").exits(0);
    check("none", "cancel/permission", "mended.json").exits(0);
    scratch.run(&["report", "failed.json", "other.json"]).exits(1).says("cancel.1");
    scratch.run(&["report", "failed.json", "mended.json"]).exits(0).says("only on a rerun");

    let mut elsewhere = scratch.json("mended.json");
    elsewhere["machine"] = "macos-aarch64-00000000".into();
    scratch.write("elsewhere.json", elsewhere.to_string());
    scratch.run(&["report", "failed.json", "elsewhere.json"]).exits(1).says("1 of 2 runs passed");
}

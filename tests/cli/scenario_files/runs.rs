//! Scenarios as cases of `check agent`.

use super::{check, check_at, results, write_scenarios};
use crate::support::{REPO, Scratch};

const GOOD: &str = "turns: [{prompt: hi, expect: [{kind: agent_message_chunk, contains: hi}]}]";
const BAD: &str = "description: It plans.\nturns: [{prompt: hi, expect: [kind: plan]}]";

#[test]
fn a_failure_shows_its_purpose_and_how_to_repeat_it() {
    let scratch = Scratch::new();
    write_scenarios(&scratch, &[("good", GOOD), ("bad", BAD)]);
    let ran = check(&scratch, &[]);
    ran.exits(1).says("FAIL scenario/bad (agent): s/bad.yaml:2:").says("It plans.");
    ran.says("acp-run check agent --only scenario/bad --scenarios s --");

    check(&scratch, &["--only", "scenario/good"]).exits(0).says("Sending up to 2 prompts");
    assert_eq!(results(&scratch)["bad"], "skip: not selected");
    check(&scratch, &["--exclude", "scenario/bad"]).exits(0);
    check(&scratch, &["--only", "scenario/god"]).exits(2).says("did you mean `scenario/good`?");
}

#[test]
fn the_judge_watches_a_scenario_that_passes() {
    let scratch = Scratch::new();
    write_scenarios(&scratch, &[("shape", "turns: [prompt: malformed]")]);
    check(&scratch, &[]).exits(1).says("FAIL schema.").says("--only scenario/shape");
    assert!(results(&scratch)["shape"].starts_with("pass"));
}

#[test]
fn a_turn_that_outlasts_its_timeout_fails_the_scenario_and_no_rule() {
    let scratch = Scratch::new();
    write_scenarios(&scratch, &[("slow", "timeoutSec: 1\nturns: [prompt: wait]")]);
    let ran = check(&scratch, &[]);
    ran.exits(1).says("TIMEOUT after 1000 ms waiting for the end of the turn");
    ran.says("\n1 failed, ");
}

#[test]
fn what_cannot_be_played_never_passes() {
    let scratch = Scratch::new();
    let needs = format!("requires: [promptCapabilities.image]\n{GOOD}");
    let late = "turns: [{prompt: hi, cancel: {afterMs: 600000}}]";
    let mocked = "turns: [{prompt: hi, mock: [say: hi]}]";
    write_scenarios(&scratch, &[("needs", &needs), ("late", late), ("mocked", mocked)]);
    check(&scratch, &[]).exits(2).says("scenario/mocked").says("it needs --mock-model");
    let said = results(&scratch);
    assert_eq!(said["mocked"], "unexercised: it needs --mock-model");
    assert_eq!(said["needs"], "skip: the agent does not advertise `promptCapabilities.image`");
    assert!(said["late"].starts_with("unexercised"), "{said:?}");

    write_scenarios(&scratch, &[("good", GOOD)]);
    check(&scratch, &[]).exits(0);
    check(&scratch, &["--no-prompts"]).exits(2);
    assert_eq!(results(&scratch)["good"], "unexercised: no prompts were sent");
}

#[test]
fn a_baseline_accepts_a_failing_scenario_until_it_passes() {
    let scratch = Scratch::new();
    write_scenarios(&scratch, &[("known", BAD)]);
    check(&scratch, &["--write-baseline", "b.json"]).exits(0);
    check(&scratch, &["--baseline", "b.json"]).exits(0);
    assert!(results(&scratch)["known"].starts_with("xfail"));
    write_scenarios(&scratch, &[("known", GOOD)]);
    check(&scratch, &["--baseline", "b.json"]).exits(1).says("stale baseline entry");
}

#[test]
fn the_built_in_set_needs_no_files_and_is_not_played_without_a_mock() {
    let scratch = Scratch::new();
    write_scenarios(&scratch, &[("good", GOOD)]);
    check(&scratch, &["--scenarios", "builtin"]).exits(0);
    let skipped =
        results(&scratch).into_values().filter(|it| it == "unexercised: it needs --mock-model");
    assert_eq!(skipped.count(), 8);
}

#[test]
#[ignore = "needs python3"]
fn the_built_in_set_and_a_script_of_ones_own_are_played_by_the_mock_model() {
    let scratch = Scratch::new();
    let own = "turns:
  - prompt: Mark the folder.
    mock: [call: [shell: 'test -d ${cwd} && test -n ${HOME}'], say: 'In ${cwd}']
    answers: [{when: {kind: session/request_permission}, choose: allow_once}]
    expect: [{kind: tool_call, contains: '${HOME}'}, {kind: agent_message_chunk, contains: In /}]
  - prompt: This turn has no script of its own.
    expect: [{kind: agent_message_chunk, pattern: ^Hello world!$}]";
    write_scenarios(&scratch, &[("own", own)]);
    let agent = format!("{REPO}/tests/cli/mock_model/agent");
    let flags = ["--scenarios", "builtin", "--mock-model", "openai"];
    check_at(&scratch, &flags, &["--", "python3", &agent]).exits(0);
    let said = results(&scratch);
    assert_eq!(said.values().filter(|it| it.starts_with("pass")).count(), 9, "{said:?}");
}

//! A pass means that the program was seen to work.

use crate::support::{ACP_RUN, Scratch};
use crate::tap::INITIALIZE;

#[test]
fn an_agent_that_crashes_behind_the_tap_is_found_with_its_last_words() {
    for (ending, status) in
        [("kill -SEGV $$", "signal 11 (SIGSEGV)"), ("exit 101", "exit code 101")]
    {
        let scratch = Scratch::new();
        let agent = format!(
            r#"read -r _; echo '{{"jsonrpc":"2.0","id":1,"result":{{"protocolVersion":1}}}}'
            read -r _; echo 'panic: out of cheese' >&2; {ending}"#
        );
        let new = r#"{"jsonrpc":"2.0","id":2,"method":"_work"}"#;
        scratch.tap(&["--transcript", "t.jsonl"], &format!("{INITIALIZE}\n{new}"), &agent);
        let ran = scratch.run(&["lint", "--strict", "--side", "agent", "t.jsonl"]);
        ran.exits(1).says("FAIL stdio.13").says(status).says("out of cheese");
    }
}

#[test]
fn a_scenario_that_could_never_fail_is_refused() {
    for (turn, message) in [
        ("expect:\n  - kind: agent_message_chunk\n    contains: #42", "s.yaml:5:"),
        ("expect:\n  - kind: agent_message_chunk\n    pattern: #[0-9]+", "put the text in quotes"),
        ("error:", "turns[0].error: there is no value here"),
        ("cancel:\n  mayFail: true", "turns[0].cancel: there is no value here"),
        ("expect: [{kind: tool_call, never: true, fields: {kind: Read}}]", "did you mean `read`?"),
        ("expect: [{kind: tool_call, never: true, fields: {knd: read}}]", "did you mean `kind`?"),
        ("expect: [{kind: plan, fields: {entries: [{status: done}]}}]", "unknown value `done`"),
        ("expect: [{kind: fs/read_text_file, fields: {line: one}}]", "of the type integer"),
    ] {
        let scratch = Scratch::new();
        scratch.write("s.yaml", format!("turns:\n- prompt: Hi\n  {turn}\n"));
        scratch
            .run(&["check", "agent", "--scenarios", "s.yaml", "--", ACP_RUN, "agent"])
            .exits(2)
            .says(message);
    }
}

#[test]
fn a_null_that_is_written_out_and_a_free_form_field_are_still_taken() {
    let scratch = Scratch::new();
    let never =
        "{kind: tool_call, never: true, fields: {rawInput: {any: 1}, _meta: {a: b}, title: x}}";
    scratch.write(
        "s.yaml",
        format!("turns:\n- prompt: Hi\n  error: null # none\n  expect: [{never}]"),
    );
    let flags = ["--scenarios", "s.yaml", "--only", "scenario/*", "--", ACP_RUN, "agent"];
    scratch.run(&[&["check", "agent"], &flags[..]].concat()).exits(0);
}

#[test]
fn scenarios_of_which_none_can_be_played_are_no_pass() {
    let flags = ["--scenarios", "builtin", "--exclude", "framing/*", "--", ACP_RUN, "agent"];
    Scratch::new()
        .run(&[&["check", "agent"], &flags[..]].concat())
        .exits(2)
        .says("it needs --mock-model");
}

#[test]
#[ignore = "needs python3"]
fn an_agent_that_refuses_every_prompt_is_blocked() {
    Scratch::new().check("--only prompt/*", "refuses").exits(2).says("API error 401");
}

#[test]
fn a_rejected_command_that_goes_to_our_terminal_is_found() {
    let flags =
        ["--only", "tools/rejected", "--", ACP_RUN, "agent", "--fault", "runs-rejected-command"];
    Scratch::new()
        .run(&[&["check", "agent"], &flags[..]].concat())
        .says("WARN perm.2")
        .says("terminal/create");
}

#[test]
#[ignore = "needs python3"]
fn a_file_that_is_never_written_proves_nothing_about_permissions() {
    let scratch = Scratch::new();
    let ran = scratch.check("--only tools/*", "never-writes");
    ran.says("Not shown to work: permissions, the session's folder (the agent made no file even");
    let unexercised = scratch.with_status("unexercised");
    assert!(["perm.2", "perm.3"].iter().all(|id| unexercised.contains(&id.to_string())));
}

#[test]
#[ignore = "needs python3"]
fn an_agent_with_short_turns_that_ignores_every_cancel_is_told_so() {
    let ran = Scratch::new().check("--only cancel/at-once", "brief ignores-cancel");
    // A machine that stands still makes the turns long enough for a breach of the MUST.
    if !ran.stdout.contains("FAIL cancel.1") {
        ran.says("no cancel took effect").says("Not shown to work: cancel");
    }
}

#[test]
#[ignore = "needs python3"]
fn the_summary_names_the_agent_and_folds_the_error_codes() {
    let ran = Scratch::new()
        .check("--only session/unknown,session/list,init/too-early,prompt/text", "banner");
    assert!(ran.stdout.starts_with("quirky 4.2\n\nFAIL stdio.1"), "{}", ran.stdout);
    ran.says("WARN error codes: 3 bad requests").says("  WARN list.4 ");
}

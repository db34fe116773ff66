//! `--mock-model` on `check agent`, `load` and `bench`.

use std::path::Path;

use super::{SECRET, run};
use crate::support::{ACP_RUN, Scratch};

const COMMANDS: [&[&str]; 3] = [
    &["check", "agent", "--only", "prompt/text"],
    &["load", "--clients", "2", "--prompts", "2", "--chunks", "3"],
    &["bench", "--rounds", "1", "--prompts", "1", "--warmup", "0"],
];

/// The ids with each of these statuses, after a check of the agent with this fault.
fn results(fault: &str, flags: &[&str], statuses: &[&str]) -> Vec<String> {
    let scratch = Scratch::new();
    let head = ["check", "agent", "--mock-model", "openai", "--report-json", "r.json"];
    run(&scratch, &[&head, flags].concat(), fault, &[]);
    let report = scratch.json("r.json");
    let results = report["runs"][0]["results"].as_array().unwrap().iter();
    let results = results.filter(|it| statuses.iter().any(|status| it["status"] == *status));
    results.map(|it| format!("{} {}", it["status"], it["id"]).replace('"', "")).collect()
}

#[test]
#[ignore = "needs python3"]
fn a_key_in_the_callers_environment_does_not_reach_the_agent() {
    for command in COMMANDS {
        let scratch = Scratch::new();
        let args = [command, &["--mock-model", "openai", "--env", "ASKED_FOR=yes"]].concat();
        let env = [("OPENAI_API_KEY", SECRET), ("ANY_NAME", SECRET), ("XDG_CONFIG_HOME", SECRET)];
        run(&scratch, &args, "", &env).exits(0);
        assert!(!scratch.read("env.json").contains(SECRET), "{command:?}");
        let seen = scratch.json("env.json");
        assert_eq!(seen["ASKED_FOR"], "yes");
        let home = Path::new(seen["HOME"].as_str().unwrap());
        assert!(home != scratch.path() && !home.exists(), "{command:?} left {home:?}");
    }
}

#[test]
#[ignore = "needs python3"]
fn an_agent_that_never_calls_the_mock_is_stopped_after_one_prompt() {
    for command in COMMANDS {
        let scratch = Scratch::new();
        let args = [command, &["--mock-model", "openai"]].concat();
        run(&scratch, &args, "own-model", &[]).exits(2).says("never called the mock model");
        assert_eq!(scratch.read("prompts.log").lines().count(), 1, "{command:?}");
    }
}

#[test]
#[ignore = "needs python3"]
fn a_cooperating_model_exercises_tools_cancels_and_reloads() {
    let cases = [
        "--only",
        "model/cancel-*,model/error,model/reload,tools/allowed,tools/rejected,cancel/permission",
    ];
    let seen = results("", &cases, &["pass", "fail", "warn", "blocked"]);
    assert!(seen.iter().all(|result| result.starts_with("pass")), "{seen:?}");
    for id in "session.4 perm.2 cancel.1 cancel.3 prompt.7 load.3 load.7 load.8 load.9".split(' ') {
        assert!(seen.contains(&format!("pass {id}")), "{id} in {seen:?}");
    }
}

#[test]
#[ignore = "needs python3"]
fn an_agent_that_uses_our_terminal_gets_its_errand_done() {
    let seen = results("+terminal", &["--only", "tools/*"], &["pass"]);
    for id in ["session.4", "perm.2", "perm.3", "rpc.8"] {
        assert!(seen.contains(&format!("pass {id}")), "{id} in {seen:?}");
    }
}

#[test]
#[ignore = "needs python3"]
fn a_call_that_the_mock_had_to_leave_out_fails_no_scenario() {
    let flags = ["--mock-model", "openai", "--scenarios", "builtin", "--only", "scenario/tool-*"];
    let ran = run(&Scratch::new(), &[&["check", "agent"], &flags[..]].concat(), "no-shell", &[]);
    ran.exits(2).says("the mock found no shell tool");
}

#[test]
#[ignore = "needs python3"]
fn a_scenario_can_expect_files_and_what_the_model_was_sent() {
    let scenario = |expectations: &str| {
        let scratch = Scratch::new();
        let turn = "prompt: Write it.\n  mock: [{call: [{shell: echo one > a.txt}]}]\n  answers: [{when: {kind: session/request_permission}, choose: allow_once}]";
        scratch.write("s.yaml", format!("turns:\n- {turn}\n  {expectations}\n"));
        let flags = "check agent --mock-model openai --scenarios s.yaml --only scenario/s";
        run(&scratch, &flags.split(' ').collect::<Vec<_>>(), "", &[])
    };
    scenario(r#"expectFiles: {a.txt: "one\n", b.txt: {exists: false}}"#).exits(0);
    scenario("expectModel: {name: small, contains: [Write it., '${cwd}'], lacks: [two], tools: [run_shell], attachments: 0}").exits(0);
    for (expectations, code, message) in [
        ("expectFiles: {a.txt: two}", 1, r#"the file holds "one"#),
        ("expectFiles: {a.txt: {lacks: [one]}}", 1, r#"lacks[0]: the file holds "one""#),
        ("expectFiles: {a.txt: {exists: false}}", 1, "the file exists"),
        ("expectFiles: {b.txt: {}}", 1, "the file does not exist"),
        ("expectFiles: {../a.txt: one}", 2, "a path must be relative"),
        (
            "expectModel: {contains: [two]}",
            1,
            r#"s.yaml:5:28: turns[0].expectModel.contains[0]: the request lacks "two""#,
        ),
        ("expectModel: {name: large}", 1, r#"names the model "small""#),
        ("expectModel: {tools: [browse]}", 1, "offers no tool"),
        ("expectModel: {attachments: 1}", 1, "has 0 attachments"),
    ] {
        scenario(expectations).exits(code).says(message);
    }
}

#[test]
#[ignore = "needs python3"]
fn without_a_mock_the_summary_says_what_one_would_add() {
    let scratch = Scratch::new();
    let ran = scratch.run(&[
        "check",
        "agent",
        "--protocol",
        "1",
        "--exclude",
        "*/*",
        "--",
        ACP_RUN,
        "agent",
    ]);
    ran.says("--mock-model auto would test ").says(" more rules, with no key");
}

#[test]
#[ignore = "needs python3"]
fn a_preset_file_sets_variables_and_files_however_it_was_saved() {
    let scratch = Scratch::new();
    let preset =
        r#"{"env": {"OPENAI_BASE_URL": "${MOCK_URL}/v1", "OPENAI_API_KEY": "$${MOCK_KEY}"}}"#;
    scratch.write("own.json", format!("\u{feff}\r\n{preset}\r\n\r\n"));
    run(&scratch, &[COMMANDS[0], &["--mock-model", "own.json"]].concat(), "", &[]).exits(0);
    assert_eq!(scratch.json("env.json")["OPENAI_API_KEY"], "${MOCK_KEY}");
}

#[test]
fn a_bad_preset_is_refused_with_its_place() {
    let scratch = Scratch::new();
    let refusal = |name| run(&scratch, &["check", "agent", "--mock-model", name], "", &[]);
    refusal("claud").exits(2).says("did you mean `claude`?");
    for (preset, message) in [
        ("{\n\"minTool\": 1}", "p.json:2:9: minTool: unknown field `minTool`; did you mean"),
        (r#"{"env": {"A": "${MOCK_URI}"}}"#, "p.json:1:15: env.A: unknown variable `MOCK_URI`"),
        (r#"{"files": {"../x": ""}}"#, "expected a path inside the home folder"),
        (r#"{"files": {"/x": ""}}"#, "expected a path inside the home folder"),
    ] {
        scratch.write("p.json", preset);
        refusal("p.json").exits(2).says(message);
    }
    assert!(!scratch.path().join("env.json").exists());
}

#[test]
#[ignore = "needs python3"]
fn a_stalled_cancel_is_laid_to_the_first_case_however_many_meet_it_at_once() {
    let scratch = Scratch::new();
    let args = "check agent --mock-model openai --protocol 1 --timeout 4 --report-json r.json \
        --only model/cancel-held,moment/cancel-waiting,moment/cancel-streaming,moment/close-waiting";
    run(&scratch, &args.split_whitespace().collect::<Vec<_>>(), "cancels-between-events", &[])
        .exits(1);
    let report = scratch.json("r.json");
    let results = report["runs"][0]["results"].as_array().unwrap();
    for (rule, case) in [("cancel.1", "model/cancel-held"), ("close.2", "moment/close-waiting")] {
        let failure = results.iter().find(|it| it["id"] == rule).unwrap();
        assert_eq!(failure["cases"], serde_json::json!([case]), "{failure}");
        assert_eq!(failure["status"], "fail", "{failure}");
    }
}

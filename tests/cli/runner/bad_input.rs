//! A mistake in a file or a flag is named with its place, before any process starts.

use super::*;

/// Requires a refusal with each of `messages`, and that nothing was built or run.
#[track_caller]
fn refused(suite: &Scratch, args: &[&str], messages: &[&str]) {
    let ran = suite.run(args);
    messages.iter().for_each(|message| _ = ran.exits(2).says(message));
    assert!(!suite.path().join("logs").exists() && !suite.path().join("builds").exists());
}

#[test]
fn mistakes_in_a_config() {
    let sample = |sample: Value| json!({"role": "server", "samples": [sample]});
    for (process, assertions, message) in [
        (
            json!({"timeout": 1}),
            json!({}),
            "processes[0].timeout: unknown field `timeout`; did you mean `timeoutSec`?",
        ),
        (
            json!({"run": "x ${PROT}"}),
            json!({}),
            "s.json:6:14: processes[0].run: unknown variable `PROT`; did you mean `PORT`?",
        ),
        (json!({"env": {"A": "${peer.x}"}}), json!({}), "env.A: unknown variable `peer.x`"),
        (json!({"name": "../c"}), json!({}), "processes[0].name: \"../c\" must be"),
        (json!({"role": "sever", "ready": {"line": "x"}}), json!({}), "need \"role\": \"server\""),
        (sample(json!({"label": "a", "on": "redy"})), json!({}), "did you mean `ready`?"),
        (
            sample(json!({"label": "a", "on": "exit", "process": "c"})),
            json!({}),
            "unknown client process `c`",
        ),
        (json!({}), json!({"checks": ["c RESULT a==1"]}), "assertions.checks[0]: malformed check"),
        (json!({}), json!({"checks": ["c RESLT a == 1"]}), "did you mean `RESULT`?"),
        (
            json!({}),
            json!({"checks": ["cc RESULT a == 1"]}),
            "unknown process `cc`; did you mean `c`?",
        ),
        (json!({}), json!({"requiredOutput": {"d": ["x"]}}), "requiredOutput.d: unknown process"),
        (json!({}), json!({"requiredPatterns": {"c": ["("]}}), "unclosed group"),
    ] {
        let suite = suite();
        scenario(&suite, "s", &[with(client("c", "true"), &process)], assertions);
        refused(&suite, &[], &["configs/s.json:", message]);
    }
}

#[test]
fn a_broken_config_does_not_hold_up_the_others() {
    let suite = suite();
    suite.write("configs/broken.json", "{");
    refused(&suite, &["broken"], &["broken.json:1:1: not valid JSON"]);
    suite.run(&["x-a-b-stdio"]).exits(0);
}

#[test]
fn mistakes_on_the_command_line() {
    let suite = suite();
    refused(
        &suite,
        &["x-a-b-stido"],
        &["unknown scenario `x-a-b-stido`; did you mean `x-a-b-stdio`?"],
    );
    refused(&suite, &["stdio"], &["did you mean `--tag stdio`?"]);
    refused(&suite, &["chek", "agent"], &["for the command, write `acp-run check`"]);
    refused(&suite, &["--tap", "check", "agent"], &["a command comes first"]);
    refused(&suite, &["--steps", "one,tow"], &["unknown step `tow`; did you mean `two`?"]);
    refused(&suite, &["x-a-b-stdio", "--steps", "later"], &["has none of the selected steps"]);
    refused(&suite, &["--tag", "stido"], &["did you mean `stdio`?", "no scenario is selected"]);
    refused(&suite, &["x-["], &["glob"]);
    refused(&suite, &["--jobs", "0"], &["--jobs"]);
    refused(&suite, &["--root", "programs"], &["steps.json: cannot be read"]);
    refused(&suite, &["--report-json", "programs"], &["cannot write the report programs"]);
}

#[test]
fn every_mistake_in_the_data_files_is_reported_at_once() {
    let suite = suite();
    edit(&suite, "steps.json", |steps| {
        steps["steps"][3]["id"] = json!("one");
        steps["steps"][1]["only"] = json!({"agent": ["c"]});
        steps["conventions"]["last"] = json!("lats");
    });
    edit(&suite, "matrix.json", |matrix| {
        matrix["pairs"] = json!([["a", "z"]]);
        matrix["facts"] = json!([{"when": {"transport": "htp"}}]);
        matrix["languages"]["a"]["env"] = json!({"X": "${ROT}"});
    });
    expect(
        &suite,
        "a",
        &[
            json!({"step": ["one", "tw"], "see": "ask", "reason": " "}),
            json!({"rule": "rcp.1"}),
            json!({}),
        ],
    );
    expect(&suite, "b", &[json!({"step": "one", "when": {"clinet": "a"}})]);
    let messages = [
        "steps[3].id: another step is also called `one`",
        "steps[1].only.agent: unknown language `c`",
        "conventions.last: unknown step `lats`; did you mean `last`?",
        "pairs[0]: unknown language `z`",
        "facts[0].when.transport: unknown transport `htp`; did you mean `http`?",
        "languages.a.env.X: unknown variable `ROT`",
        "expectations[0].step[1]: unknown step `tw`; did you mean `two`?",
        "expectations[0].see",
        "expectations[0].reason",
        "unknown rule `rcp.1`; did you mean `rpc.1`?",
        "expectations[2]: an entry needs",
        "did you mean `client`?",
    ];
    refused(&suite, &[], &messages);
}

#[test]
fn an_expectation_must_fit_some_cell() {
    let suite = suite();
    expect(&suite, "b", &[json!({"step": "one", "when": {"client": "b", "transport": "http"}})]);
    refused(&suite, &["gen"], &["expectations/b.json:", "`one` is in no cell"]);
}

#[test]
fn files_saved_on_windows_mean_the_same() {
    let suite = suite();
    let before = suite.run(&["gen", "--list"]).stdout;
    for name in ["steps.json", "matrix.json"] {
        suite.write(name, format!("\u{feff}{}\r\n\r\n", suite.read(name).replace('\n', "\r\n")));
    }
    assert_eq!(suite.run(&["gen", "--list"]).exits(0).stdout, before);
}

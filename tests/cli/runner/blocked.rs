//! Scenarios that this machine cannot run: how they are listed, and the exit code.

use super::*;

const HINT: &str = "needs `no-such-tool`, which is not on PATH: get it from the shop";

fn suite_without_b() -> Scratch {
    let suite = suite();
    edit(&suite, "matrix.json", |matrix| {
        matrix["tools"] = json!({"no-such-tool": "get it from the shop"});
        matrix["languages"]["b"]["tools"] = json!(["no-such-tool"]);
    });
    suite
}

#[test]
fn a_missing_tool_blocks_only_its_own_scenarios() {
    let suite = suite_without_b();
    suite
        .run(&["x-*", "self-a-stdio"])
        .exits(2)
        .says("0 failed, 3 blocked")
        .says("nothing ran for b");
    suite.run(&["x-*", "self-a-stdio", "--allow-blocked"]).exits(0).says(HINT);
    suite.run(&["--rerun-failed"]).exits(2).says("3 blocked");
    suite.run(&["x-*", "self-a-stdio", "--strict"]).exits(2).says("--strict lets none be blocked");
    suite.run(&["x-a-b-http", "self-a-stdio"]).exits(2);
    suite.run(&["x-*", "--report-json", "report.json"]).exits(2).says(HINT);
    assert_eq!(suite.json("report.json")["verdict"], "blocked");
}

#[test]
fn a_reason_is_given_at_the_start_and_the_end_however_many_it_blocks() {
    let suite = suite_without_b();
    for flag in ["--repeat=2", "--prepare-only"] {
        let ran = suite.run(&["x-*", "self-a-stdio", "--allow-blocked", flag]);
        ran.exits(0).says(&format!("BLOCKED x-a-b-http and 2 more: {HINT}\n"));
        ran.says(&format!("3 scenarios BLOCKED: x-a-b-http, x-a-b-stdio, x-b-a-stdio\n  {HINT}\n"));
        assert_eq!(ran.stdout.matches("BLOCKED").count(), 2);
    }
}

#[test]
fn a_piped_list_marks_on_stderr_what_a_tool_or_a_requires_blocks() {
    let suite = suite_without_b();
    let config =
        json!({"requires": "echo >>asked; echo too old", "processes": [client("c", "true")]});
    ["p", "q"].iter().for_each(|name| put(&suite, &format!("configs/{name}.json"), &config));
    let ran = suite.run(&["--list", "x-a-b-http", "self-a-http", "p", "q"]);
    assert_eq!(ran.exits(0).stdout, "x-a-b-http\np\nq\nself-a-http\n");
    let marks =
        format!("1 scenario BLOCKED: x-a-b-http\n  {HINT}\n2 scenarios BLOCKED: p, q\n  too old\n");
    assert_eq!((ran.stderr, suite.read("asked")), (marks, "\n".to_owned()));
}

//! `acp-run gen`.

use super::*;

#[test]
fn a_written_cell_has_the_layout_that_other_runners_read() {
    let suite = suite();
    expect(&suite, "b", &[json!({"step": "one", "contains": "boom"})]);
    suite.run(&["gen", "--out", "out"]).exits(0).says("6 files written");
    let mut written = suite.json("out/x-a-b-http.json");
    assert!(written.as_object_mut().unwrap().remove("comment").is_some());
    let build = |id| {
        r#"IT_ROOT="${ROOT}" MVNW="${MVNW}" ACP_VERSION="${ACP_VERSION}" CACHE="${CACHE}" "#
            .to_owned()
            + &format!("${{ROOT}}/programs/{id}/launch/build.sh")
    };
    let agent = json!({
        "name": "agent", "language": "b", "role": "server", "dir": "${ROOT}/programs/b",
        "build": build("b"), "env": {}, "ready": {"line": "READY", "timeoutSec": 60},
        "run": "${ROOT}/programs/b/launch/agent.sh --transport http --port ${PORT}",
    });
    let client = json!({
        "name": "client", "language": "a", "role": "client", "dir": "${ROOT}/programs/a",
        "build": build("a"), "env": {"STEPS": "first,one,two,last"}, "timeoutSec": 140,
        "run": "${ROOT}/programs/a/launch/client.sh --transport http --url http://127.0.0.1:${PORT}/acp",
    });
    let failure = json!({
        "process": "client", "step": "one", "contains": "boom", "reason": "A known fault.",
        "see": "peer:sdk x.rs:1 [expectations/b.json]",
    });
    let expected = json!({
        "name": "x-a-b-http",
        "description": "a client -> b agent over http, stable profile, 4 steps (generated)",
        "timeoutSec": 260, "peers": [], "processes": [agent, client],
        "assertions": {
            "requiredOutput": {"agent": ["STEP agent.two PASS"]},
            "checks": ["client RESULT pass == 3", "client RESULT fail == 1"],
            "expectedFailures": [failure],
            "report": {"client": ["TIMEOUT"]},
        },
    });
    assert_eq!(written, expected);
}

#[test]
fn a_written_cell_runs_under_another_name() {
    let suite = suite();
    suite.run(&["gen", "--out", "out"]).exits(0);
    suite.write("configs/copy.json", suite.read("out/x-a-b-stdio.json"));
    suite.run(&["copy"]).exits(0).says("ok agent.two");
    assert_eq!(suite.read("builds"), "a\nb\n");
}

#[test]
fn check_finds_what_gen_then_mends_and_both_spare_files_written_by_hand() {
    let suite = suite();
    suite.run(&["gen"]).exits(0).says("4 steps, 0 expected to fail");
    assert!(!suite.path().join("configs").exists());
    suite.run(&["gen", "--out", "configs"]).exits(0);
    suite.run(&["gen", "--check"]).exits(0);
    suite.run(&["x-a-b-stdio", "--steps", "one"]).exits(0).never_says("took the place");

    suite.write("configs/old.json", suite.read("configs/x-a-b-stdio.json"));
    std::fs::remove_file(suite.path().join("configs/x-a-b-stdio.json")).unwrap();
    edit(&suite, "configs/x-a-b-http.json", |config| config["timeoutSec"] = json!(1));
    scenario(&suite, "x-b-a-stdio", &[client("mine", "true")], json!({}));
    let found = suite.run(&["gen", "--check"]).exits(1).stdout.clone();
    let found = found.replace(&format!("{}/configs/", suite.path().display()), "");
    assert_eq!(found, "missing x-a-b-stdio.json\nstale x-a-b-http.json\nextra old.json\n");

    suite.run(&["gen"]).exits(0).says("2 files written and 1 removed");
    suite.run(&["gen", "--check"]).exits(0);
    assert!(suite.read("configs/x-b-a-stdio.json").contains("mine"));
}

#[test]
fn a_matrix_of_the_java_suite_loads() {
    let suite = suite();
    let language = json!({
        "enabled": true, "dir": "programs/a", "peers": ["a-sdk"], "transports": ["stdio", "ws"],
        "env": {"SDK": "${peer.a-sdk}", "OUT": "${CACHE}/${peerKey.a-sdk}"}, "readyTimeoutSec": 90,
    });
    edit(&suite, "matrix.json", |matrix| {
        matrix["languages"] =
            json!({"a": language, "b": {"dir": "programs/b", "transports": ["stdio"]}});
        matrix["pairs"] = json!([["a", "a"], ["a", "b"]]);
        matrix.as_object_mut().unwrap().remove("stepSelection");
    });
    let listed = suite.run(&["gen", "--list", "--enable", "b"]);
    listed.exits(0).says("x-a-a-stdio").says("x-a-b-stdio").says("3 steps").never_says("unstable");
    suite.run(&["x-a-a-stdio"]).exits(2).says("needs a checkout of a-sdk");
}

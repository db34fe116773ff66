//! Each kind of assertion holds when it should, and fails when it should.

use super::*;

const PRINTS: &str =
    "echo 'hello 42'; echo RESULT a=1 b=2 >&2; echo RESULT a=4 >&2; echo SAMPLE s n=3";

#[test]
fn assertions_that_hold_pass_and_are_recorded() {
    let suite = suite();
    let assertions = json!({
        "requiredOutput": {"c": ["hello"]},
        "forbiddenOutput": {"c": ["goodbye"]},
        "requiredPatterns": {"c": [r"^hel+o \d+$"]},
        "checks": ["c RESULT a == 2*b", "c SAMPLE s n < 4"],
        "report": {"c": ["RESULT"], "nobody": ["x"]},
    });
    scenario(&suite, "s", &[client("c", PRINTS)], assertions);
    suite.run(&["s", "--junit", "junit.xml"]).exits(0).says("SCENARIO s PASS in ");
    let result = suite.read("logs/s/result.txt");
    let lines: Vec<_> = result.lines().filter(|line| !line.starts_with("seconds=")).collect();
    let notes = r#"notes=c "RESULT" x2; nobody "x" x0"#;
    assert_eq!(lines, ["scenario=s", "status=PASS", "xfail=0", "peers=", notes, "failures=0"]);
    assert!(suite.read("logs/s/c.log").starts_with("$ (cd "));
    assert!(suite.read("junit.xml").contains(r#"tests="5""#));
    assert_eq!(suite.read("logs/run-all/s.exit"), "0\n");
}

#[test]
fn each_kind_of_assertion_can_fail() {
    for (assertions, message) in [
        (json!({"requiredOutput": {"c": ["goodbye"]}}), r#"c never printed "goodbye""#),
        // Only the command line has this text.
        (json!({"requiredOutput": {"c": ["$SOURCE"]}}), r#"c never printed "$SOURCE""#),
        (json!({"forbiddenOutput": {"c": ["42"]}}), "c printed: hello 42"),
        (json!({"requiredPatterns": {"c": ["^42"]}}), r#"c never printed "^42""#),
        (json!({"checks": ["c RESULT a == 1"]}), "4 == 1 is false"),
        (json!({"checks": ["c RESULT zzz == 1"]}), "unknown key `zzz`"),
        (json!({"checks": ["c SAMPLE s n > 3"]}), "3 > 3 is false"),
        (json!({"checks": ["c SAMPLE t n == 3"]}), "no line SAMPLE t"),
    ] {
        play(&[client("c", PRINTS)], assertions).exits(1).says(message).says("rerun: ");
    }
    play(&[client("c", "true")], json!({"checks": ["c RESULT a != 1"]}))
        .exits(1)
        .says("no RESULT line");
}

#[test]
fn an_expected_failure_must_fail_and_for_its_reason() {
    let expected =
        json!({"expectedFailures": [{"process": "c", "step": "x", "contains": "-32601"}]});
    for (source, code, message) in [
        ("echo 'STEP x FAIL (1 ms) -> error -32601'", 0, "PASS (1 xfail)"),
        ("echo 'STEP x FAIL (1 ms) -> TIMEOUT'", 1, "failed for another reason"),
        ("echo 'STEP x PASS'", 1, "out of date"),
        ("echo 'STEP x FAIL -32601'; echo 'STEP x PASS'", 1, "out of date"),
        ("echo 'agent| STEP x FAIL -32601'", 1, "did not run"),
        ("echo 'STEP x FAIL -32601'; echo 'STEP y FAIL -> oops'", 1, "FAIL y: oops"),
    ] {
        play(&[client("c", source)], expected.clone()).exits(code).says(message);
    }
}

#[test]
fn a_client_must_exit_as_stated_and_the_next_still_runs() {
    let stated = with(client("c", "exit 3"), &json!({"exitCode": 3}));
    play(&[stated], json!({})).exits(0);
    play(&[client("c", "echo last words; exit 3"), client("d", "echo STEP next PASS")], json!({}))
        .exits(1)
        .says("c exited with code 3; wanted exit code 0")
        .says("| last words")
        .says("ok next");
}

#[test]
fn variables_reach_commands_and_the_environment() {
    let source = r#"[[ ${PORT} -ge 20000 && ${PORT} -lt 32768 && $TMPDIR == ${TMP} && -d $TMPDIR
        && ${LOG_DIR} == $PWD/logs/s && ${CACHE} == $PWD/.cache && -x $ACP_RUN && -f built ]]"#;
    play(&[with(client("c", source), &json!({"build": "touch ${ROOT}/built"}))], json!({}))
        .exits(0);
}

#[test]
fn samples_measure_a_server_at_each_trigger() {
    let samples = json!({"samples": [
        {"label": "idle", "on": "ready"},
        {"label": "peak", "on": "line", "process": "c", "line": "PEAK"},
        {"label": "after", "on": "exit", "process": "c", "delayMs": 1},
    ]});
    let server = with(server("echo READY; exec sleep 600"), &samples);
    // The client goes on only once the sample on its line has been taken.
    let waits = "echo PEAK; until grep -q 'SAMPLE peak' ${LOG_DIR}/server.log; do sleep 0.05; done";
    let checks =
        ["idle", "peak", "after"].map(|label| format!("server SAMPLE {label} rss_mb < 100"));
    play(&[server.clone(), client("c", waits)], json!({"checks": checks}))
        .exits(0)
        .says("rss peak");
    play(&[server, client("c", "true")], json!({"checks": ["server SAMPLE idle heap_mb <= 64"]}))
        .exits(1)
        .says(r#"sample peak: c never printed "PEAK""#)
        .says("unknown key `heap_mb`");
}

#[test]
fn a_peers_text_stays_text_and_its_secrets_stay_out() {
    let suite = suite();
    let source = r#"printf 'STEP x FAIL -> \033[2J %s\rSCENARIO s PASS\n' "$API_KEY""#;
    scenario(&suite, "s", &[client("c", source)], json!({}));
    let mut command = suite.acp_run(&["s", "--report-json", "report.json"]);
    let ran = Ran::of(command.env("API_KEY", "marker-secret-1234"));
    ran.exits(1).says("masked-").never_says("\u{1b}").never_says("\r").never_says("marker-secret");
    assert!(!suite.read("report.json").contains("marker-secret"));
}

//! Whose transport a test has, and what the suite asserts of it.

use super::*;

const CELL: &str = "x-a-b-http";
const UNTESTED: &str = "not tested: the http server transport of b-sdk";

/// A suite whose `b` has a server of ours, unless its SDK has the file `server`.
fn suite_with_stand_in() -> Scratch {
    let suite = suite();
    put(&suite, "peers.json", &json!({"b-sdk": {"url": "."}}));
    edit(&suite, "matrix.json", |matrix| {
        matrix["languages"]["b"]["peers"] = json!(["b-sdk"]);
        matrix["languages"]["b"]["standIns"] = json!([{
            "side": "agent", "transports": ["http"], "caveat": "Our server.",
            "unless": "server", "caveatOtherwise": "Their server.",
        }]);
    });
    suite
}

#[test]
fn the_verdict_says_so_unless_the_checkout_has_the_transport() {
    let (suite, sdk) = (suite_with_stand_in(), Scratch::new());
    let has_it_in_verdict = |ran: &Ran| {
        let verdict = ran.exits(0).stdout.lines().find(|line| line.starts_with("SCENARIO "));
        verdict.unwrap().contains(UNTESTED)
    };
    assert!(has_it_in_verdict(&suite.run(&[CELL])));
    suite.run(&["x-a-b-stdio"]).exits(0).never_says("not tested");

    let peer = format!("b-sdk={}", sdk.path().display());
    sdk.write("other", "");
    let ran = suite.run(&[CELL, "--peer", &peer]);
    assert!(has_it_in_verdict(&ran));
    ran.says(&format!("nothing is new\n  {UNTESTED}")).says("Our server.");

    sdk.write("server", "");
    let ran = suite.run(&[CELL, "--peer", &peer]);
    ran.exits(0).says("Their server.").never_says("Our server.").never_says("not tested");

    // A framework mounts ours all the same.
    let app = json!({"dir": "programs/b", "language": "b", "agentTransports": ["http"]});
    let smoke = json!({
        "peer": "a", "agentSteps": ["one"], "clientSteps": ["one"], "frameworks": {"app": app},
    });
    put(&suite, "smoke.json", &smoke);
    suite.run(&["fw-app-agent-http", "--peer", &peer]).says(UNTESTED);
}

#[test]
fn a_pair_is_held_to_its_version_of_http_but_may_move_up() {
    let suite = suite_with_stand_in();
    let run = |fact: &str, spoken: &str, flags: &[&str]| {
        edit(&suite, "matrix.json", |it| it["facts"] = json!([{"httpVersion": fact}]));
        let log = format!("echo '[http] POST /acp HTTP/{spoken} -> 202'\n{AGENT}");
        suite.script("programs/b/launch/agent.sh", &log);
        suite.run(&[&[CELL], flags].concat())
    };
    let newer = ["--peer", "b-sdk=1.3"];
    run("2", "2.0", &[]).exits(0);
    run("2", "1.1", &[]).exits(1).says("POST /acp HTTP/2");
    run("2", "1.1", &newer).exits(1);
    run("1.1", "2.0", &[]).exits(1);
    run("1.1", "2.0", &newer).exits(0);
    suite.run(&["x-a-b-stdio"]).exits(0);
}

#[test]
fn a_language_that_meets_itself_does_so_in_the_default_run() {
    let suite = suite();
    suite.run(&["--list"]).never_says("x-b-b-");
    edit(&suite, "matrix.json", |it| it["languages"]["b"]["meetsItself"] = json!(true));
    suite.run(&["--list"]).says("x-b-b-stdio").never_says("x-a-a-");
}

#[test]
fn a_plain_load_test_goes_to_the_chosen_peer() {
    let suite = suite_with_stand_in();
    let crowds = json!({"load-2": {"clients": 2}, "load-shared-2": {"clients": 2, "shared": true}});
    edit(&suite, "matrix.json", |matrix| {
        matrix["load"] = json!({"clients": [], "prompts": 1, "onChosenPeer": crowds});
    });
    for name in ["load-2", "load-shared-2"] {
        scenario(&suite, name, &[client("usual", "true")], json!({}));
    }
    suite.script("programs/b/launch/agent.sh", r#"exec "$ACP_RUN" agent "$@""#);
    let on_peer = |name| suite.run(&[name, "--peer", "b-sdk=1.3"]);
    suite.run(&["load-2"]).exits(0).never_says("b-sdk");
    on_peer("load-2").exits(0).says("b-sdk 1.3").says("ok=2");
    on_peer("load-shared-2").exits(0).says("no selected scenario uses b-sdk");

    edit(&suite, "matrix.json", |it| it["languages"]["b"]["load"] = json!({"shared": [3]}));
    on_peer("load-shared-2").exits(0).says("ok=2");
    assert!(suite.read("logs/load-shared-2/server.log").contains("POST /acp HTTP/2"));
    suite.run(&["--list"]).says("load-shared-3-b-http");
}

//! Agents that are correct in an unusual way, or wrong in a subtle one.

use std::path::Path;
use std::process::Command;

use interop_transcript::{Reader, What};
use interop_wire::Transport;

use super::Server;
use crate::support::{Ran, Scratch, eventually};

const AGENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/check_agent/unusual.py");

fn check(scratch: &Scratch, cases: &str, rest: &[&str]) -> Ran {
    scratch.run(&[&["check", "agent", "--report-json", "r.json", "--only", cases], rest].concat())
}

fn on_stdio(scratch: &Scratch, its_trait: &str, cases: &str) -> Ran {
    check(scratch, cases, &["--", "python3", AGENT, its_trait])
}

fn serve(its_trait: &str) -> Server {
    Server::spawn(Command::new("python3").args([AGENT, its_trait, "http"]))
}

/// Whether the machine stood still for a while during the turns. The agent itself pauses only if it
/// `saves-slowly`, and then after its output.
fn has_stalled(transcript: &Path, its_trait: &str) -> bool {
    let frames = Reader::open(transcript).unwrap().map(Result::unwrap).filter_map(|event| {
        let What::Frame(frame) = &event.what else { return None };
        Some((event.us, frame.text.lossy().into_owned()))
    });
    let frames: Vec<_> = frames.skip_while(|(_, text)| !text.contains("session/prompt")).collect();
    let may_pause = |after: &str| its_trait == "saves-slowly" && after.contains("message_chunk");
    frames.windows(2).any(|pair| pair[1].0 - pair[0].0 > 250_000 && !may_pause(&pair[0].1))
}

/// The check tells a turn that ended at once from one that ran on, so a stalled run shows another
/// agent than the one that is meant.
fn require_failures(its_trait: &str, case: &str, rules: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    eventually("a run with no stall", || {
        check(&scratch, case, &["--transcript", "t.jsonl", "--", "python3", AGENT, its_trait]);
        (!has_stalled(&scratch.path().join("t.jsonl"), its_trait)).then_some(())
    });
    assert_eq!(scratch.with_status("fail"), rules, "{case}");
    assert!(scratch.with_status("blocked").is_empty(), "{case}");
    scratch
}

#[test]
#[ignore = "needs python3"]
fn a_turn_that_had_done_its_work_may_end_as_usual_when_it_is_stopped() {
    require_failures("saves-slowly", "cancel/streaming", &[]);
    require_failures("saves-slowly", "cancel/close", &[]);
}

#[test]
#[ignore = "needs python3"]
fn a_turn_that_breaks_off_with_the_wrong_reason_fails() {
    for (case, rule) in [("cancel/streaming", "cancel.1"), ("cancel/close", "close.2")] {
        let report = require_failures("says-end-turn", case, &[rule]).json("r.json");
        let mut results = report["runs"][0]["results"].as_array().unwrap().iter();
        // Stored baselines name this place.
        assert_eq!(results.find(|it| it["id"] == rule).unwrap()["path"], "$.result.stopReason");
    }
}

#[test]
#[ignore = "needs python3"]
fn a_limit_on_sessions_is_not_laid_to_what_the_request_holds() {
    let scratch = Scratch::new();
    on_stdio(&scratch, "one-session", "mcp.1,prompt.7").exits(0);
    assert_eq!(scratch.with_status("pass"), ["mcp.1", "prompt.7"]);

    let flags = ["--no-prompts", "--", "python3", AGENT, "two-sessions"];
    check(&scratch, "mcp.1", &flags).exits(2);
    assert_eq!(scratch.with_status("unexercised"), ["mcp.1"]);
}

#[test]
#[ignore = "needs python3"]
fn a_wrong_replay_is_described_as_it_is() {
    for (its_trait, seen) in [
        ("replays-backwards", "has the prompt of turn 2 before the prompt of turn 1"),
        ("drops-first-answer", "lacks the answer of turn 1"),
    ] {
        on_stdio(&Scratch::new(), its_trait, "session/load").exits(1).says(seen);
    }
}

#[test]
#[ignore = "needs python3"]
fn a_limit_of_the_server_blocks_the_check_and_breaks_no_rule() {
    for (its_trait, cases, status) in [
        ("limits-rate", "prompt/link,cancel/at-once", "429 Too Many Requests"),
        ("one-connection", "init/newer-version", "503 Service Unavailable"),
        ("one-stream", "init.11", "429 Too Many Requests"),
        ("refuses-connection-stream-429", "prompt/link", "429 Too Many Requests"),
        ("refuses-session-stream-503", "prompt/link", "503 Service Unavailable"),
    ] {
        let server = serve(its_trait);
        let ran = check(&Scratch::new(), cases, &["--url", &server.url(Transport::Http)]);
        ran.exits(2).says(status).never_says("FAIL");
    }
}

#[test]
#[ignore = "needs python3"]
fn a_refused_event_stream_is_named_as_the_cause() {
    let (scratch, server) = (Scratch::new(), serve("refuses-connection-stream-405"));
    check(&scratch, "prompt/link", &["--url", &server.url(Transport::Http)])
        .says("the GET of the connection's event stream got HTTP 405");
    assert_eq!(scratch.with_status("fail"), ["http.3"]);

    let server = serve("refuses-session-stream-405");
    let url = server.url(Transport::Http);
    let ran =
        check(&scratch, "prompt.1", &["--turn-timeout", "0.2", "--timeout", "8", "--url", &url]);
    ran.exits(1).says("as the GET of the session's event stream got HTTP 405");
    let ran = scratch.run(&["load", "--clients", "1", "--timeout", "8", "--url", &url]);
    ran.exits(1).says("ERROR refused: the GET of a session's event stream got HTTP 405");
}

#[test]
#[ignore = "needs python3"]
fn a_stream_may_hold_its_head_back_until_its_first_event() {
    let (scratch, server) = (Scratch::new(), serve("holds-stream-head"));
    check(&scratch, "prompt/text", &["--url", &server.url(Transport::Http)]).exits(0);
    assert!(scratch.with_status("pass").contains(&"prompt.1".to_owned()));
}

#[test]
#[ignore = "needs python3"]
fn a_slow_turn_that_can_be_cancelled_is_no_failure() {
    let flags = ["--turn-timeout", "0.2", "--", "python3", AGENT, "rambles"];
    let ran = check(&Scratch::new(), "prompt/text", &flags);
    ran.exits(2).says("outlasted the --turn-timeout of 0.2 s").never_says("FAIL");
}

#[test]
#[ignore = "needs python3"]
fn a_post_that_is_held_for_its_turn_is_found_though_the_result_trails_it() {
    let server = serve("holds-post");
    let url = ["--url", &server.url(Transport::Http)];
    check(&Scratch::new(), "http/accepts-at-once", &url).says("WARN http.2");
}

#[test]
#[ignore = "needs python3"]
fn a_link_into_a_remote_folder_may_be_refused() {
    let (scratch, server) = (Scratch::new(), serve("none"));
    let url = server.url(Transport::Http);
    check(&scratch, "prompt/link", &["--url", &url, "--remote-cwd", "/no/such/folder"]).exits(2);
    assert!(scratch.with_status("unexercised").contains(&"prompt.2".to_owned()));
}

#[test]
#[ignore = "needs python3"]
fn a_body_in_reply_to_the_login_is_not_taken_for_a_wrong_path() {
    let server = serve("says-ok-to-login");
    let flags = ["--url", &server.url(Transport::Http), "--auth-method", "key", "--no-prompts"];
    let scratch = Scratch::new();
    check(&scratch, "session/new", &flags).never_says("see that the URL");
    assert!(scratch.with_status("pass").contains(&"auth.4".to_owned()));
}

#[test]
#[ignore = "needs python3"]
fn a_wrong_path_is_one_failure_that_points_at_the_url() {
    let server = serve("none");
    for (transport, path) in
        [(Transport::Http, "/"), (Transport::Http, "/a"), (Transport::Ws, "/a")]
    {
        let url = server.url(transport).replace("/acp", path);
        let ran = check(&Scratch::new(), "session/new", &["--url", &url]);
        ran.exits(1).says("see that the URL").says("\n1 failed\n").never_says("-32603");
    }
}

//! Servers that do wrong fail the run, by kind, and those that only differ do not.

use std::net::TcpListener;

use interop_wire::Stream;
use serde_json::json;

use super::server::{Agent, ECHOING, ServedPrompt, agent, chunk, update};
use super::{figure, load};
use crate::support::ACP_RUN;

/// An echo agent that plays `wrong` in place of each client's third turn.
fn third_turn(
    name: &'static str,
    wrong: impl AsyncFn(&mut ServedPrompt) + Copy + Send + 'static,
) -> Agent {
    agent(name, async move |turn| {
        if turn.number == 3 {
            wrong(turn).await;
        } else {
            turn.echo().await;
            turn.end().await;
        }
    })
}

#[track_caller]
fn fails_with(kind: &str, urls: &[String], flags: &str) {
    std::thread::scope(|scope| {
        for url in urls {
            scope.spawn(move || {
                let ran = load(&format!("--clients 2 {flags} --url"), &[url]);
                ran.exits(1).says(&format!("ERROR {kind}: ")).says(&format!("FAIL errors.{kind}"));
                assert_eq!(figure(&ran, &format!("errors_{kind}")), 2, "{ran:#?}");
                assert!(figure(&ran, "ok") >= 4, "{ran:#?}");
            });
        }
    });
}

#[test]
fn a_lost_first_update_fails() {
    let server = third_turn(ECHOING, async |turn| {
        turn.say(&turn.text).await;
        turn.end().await;
    });
    fails_with("lost", &server.urls, "--prompts 5");
}

#[test]
fn a_lost_last_update_fails_by_its_count_alone() {
    let server = third_turn("other", async |turn| {
        turn.say("echo: ").await;
        turn.end().await;
    });
    fails_with("lost", &server.urls, "--prompts 3 --chunks 2");
}

#[test]
fn a_repeated_update_fails() {
    let twice = async |turn: &mut ServedPrompt| {
        turn.echo().await;
        turn.say(&turn.text).await;
        turn.end().await;
    };
    fails_with("duplicated", &third_turn(ECHOING, twice).urls, "--prompts 5");
    fails_with("duplicated", &third_turn("other", twice).urls, "--prompts 5 --chunks 2");
}

#[test]
fn an_update_repeated_after_the_last_answer_fails() {
    let server = third_turn(ECHOING, async |turn| {
        turn.echo().await;
        turn.end().await;
        turn.say(&turn.text).await;
    });
    load("--clients 1 --prompts 3 --url", &[&server.urls[1]]).exits(1).says("errors.duplicated");
}

#[test]
fn a_repeated_answer_fails() {
    let server = third_turn("other", async |turn| {
        turn.end().await;
        turn.end().await;
    });
    fails_with("duplicated", &server.urls, "--prompts 5");
}

#[test]
fn an_update_of_another_session_fails_whatever_the_agent() {
    let server = third_turn("other", async |turn| {
        turn.send(chunk("s-other", "x").on(Stream::Session(turn.session.clone().into()))).await;
    });
    fails_with("misrouted", &server.urls, "--prompts 5");
}

#[test]
fn another_clients_text_under_the_right_session_id_fails() {
    let server = third_turn(ECHOING, async |turn| {
        turn.say("echo: ").await;
        turn.say("hi 7.3;").await;
    });
    fails_with("misrouted", &server.urls, "--prompts 5");
}

#[test]
fn sessions_that_are_swapped_on_stdio_fail() {
    let swapping = format!(r#""{ACP_RUN}" agent | sed -u '/session.update/s/-1"/-2"/'"#);
    let ran = load("--clients 2 -- sh -c", &[&swapping]);
    ran.exits(1).says("errors.misrouted").says("errors.lost");
}

#[test]
fn an_error_answer_is_counted_and_a_credential_in_it_masked() {
    let server = third_turn("other", async |turn| {
        let message = "\u{1b}[2J\nRESULT errors=0 hunter2hunter2";
        turn.send(turn.answer("error", json!({"code": -32603, "message": message}))).await;
    });
    fails_with("error", &server.urls, "--prompts 5");
    let ran = load("--header", &["Authorization: Bearer hunter2hunter2", "--url", &server.urls[0]]);
    ran.exits(1).never_says("hunter2").never_says("\u{1b}").never_says("\nRESULT errors=0");
}

#[test]
fn turns_that_are_refused_or_empty_warn() {
    let server = third_turn("other", async |turn| {
        turn.send(turn.answer("result", json!({"stopReason": "refusal", "_meta": {}}))).await;
    });
    let ran = load("--clients 2 --prompts 4 --url", &[&server.urls[1]]);
    ran.exits(0).says("WARN stop-reason: 2 turns").says("WARN output: 2 turns");
}

#[test]
fn a_dropped_connection_is_counted() {
    let server = third_turn("other", async |turn| turn.hang_up());
    fails_with("dropped", &server.urls, "--prompts 5");
    load("--exit-zero --url", &[&server.urls[1]]).exits(0).says("errors=10");
}

#[test]
fn a_stall_is_counted_and_the_figures_so_far_are_kept() {
    let server = third_turn("other", async |_| {});
    fails_with("timeout", &server.urls, "--prompts 5 --timeout 8");
}

#[test]
fn an_agent_that_dies_is_reported_with_its_last_words() {
    let ran = load("--clients 3 -- sh -c", &["read -r line; echo out of memory >&2; exit 7"]);
    ran.exits(1).says("errors_dropped=3").says("exit code 7, after printing: out of memory");
    assert_eq!((figure(&ran, "ok"), figure(&ran, "p50_ms")), (0, -1));
}

#[test]
fn a_server_that_refuses_or_says_nothing_is_counted() {
    let server = agent("other", async |_| {});
    for url in &server.urls {
        load("--url", &[&format!("{url}/elsewhere")]).exits(1).says("errors_refused=10");
    }
    // A port that is bound and not listening stays ours.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    for scheme in ["http", "ws"] {
        let url = format!("{scheme}://{}/acp", closed.local_addr().unwrap());
        load("--url", &[&url]).exits(1).says("errors_connect=10");
        let url = format!("{scheme}://{}/acp", silent.local_addr().unwrap());
        load("--timeout 0.2 --url", &[&url]).exits(1).says("errors_timeout=10").says("CLOSED");
    }
}

#[test]
fn an_agent_that_varies_and_asks_passes_and_is_granted_nothing() {
    let server = agent("other", async |turn| {
        let options = json!([
            {"optionId": "yes", "kind": "allow_once"},
            {"optionId": "never", "kind": "reject_always"},
            {"optionId": "no", "kind": "reject_once"},
        ]);
        let chosen = turn.ask("session/request_permission", json!({"options": options})).await;
        assert_eq!(chosen["result"]["outcome"]["optionId"], "no");
        let forced = turn.ask("session/request_permission", json!({"options": [options[0]]})).await;
        assert_eq!(forced["result"]["outcome"]["outcome"], "cancelled");
        for method in ["fs/read_text_file", "fs/write_text_file", "terminal/create"] {
            assert_eq!(turn.ask(method, json!({})).await["error"]["code"], -32601);
        }
        for _ in 0..turn.number % 3 {
            turn.say("the same words").await;
        }
        turn.end().await;
        turn.send(update(&turn.session, json!({"sessionUpdate": "usage_update"}))).await;
    });
    for url in &server.urls {
        load("--clients 2 --prompts 4 --url", &[url]).exits(0).says("ok=8 ").says("pass --chunks");
    }
}

#[test]
fn an_answer_may_overtake_its_updates_on_another_stream() {
    let server = agent(ECHOING, async |turn| {
        let answer = turn.answer("result", json!({"stopReason": "end_turn"}));
        turn.send(answer.on(Stream::Connection)).await;
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        turn.echo().await;
    });
    load("--clients 2 --prompts 3 --url", &[&server.urls[0]]).exits(0).says("ok=6 ");
}

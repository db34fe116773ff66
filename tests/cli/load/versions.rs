//! `--protocol`, and the turns of v2.

use std::time::Duration;

use serde_json::{Value, json};

use super::runs::Reference;
use super::server::{ECHOING, ServedPrompt, V1_ONLY, agent, update};
use super::{acp_run, figure, load};
use crate::support::{ACP_RUN, Scratch};

impl ServedPrompt {
    async fn accept(&self) {
        self.send(self.answer("result", json!({"messageId": self.number.to_string()}))).await;
    }

    async fn report(&self, mut state: Value) {
        state["sessionUpdate"] = "state_update".into();
        self.send(update(&self.session, state)).await;
    }

    async fn run(&self) {
        self.report(json!({"state": "running"})).await;
    }

    async fn stop(&self, reason: &str) {
        self.report(json!({"state": "idle", "stopReason": reason})).await;
    }
}

#[test]
fn an_agent_that_refuses_v1_gets_v2_on_every_transport_unless_v1_is_asked_for() {
    let scratch = Scratch::new();
    let server = Reference::speaking(&scratch, "2");
    let url = |scheme| format!("--url {scheme}://127.0.0.1:{}/acp", server.port);
    for way in [url("http"), url("ws"), format!("-- {ACP_RUN} agent --protocol 2")] {
        let ran = load(&format!("--clients 3 --prompts 4 {way}"), &[]);
        ran.exits(0).says("ok=12 expected=12 updates=60 errors=0").never_says("WARN");
        load(&format!("--protocol 1 {way}"), &[]).exits(1).says("-32022");
    }
}

#[test]
fn all_gives_a_named_run_for_each_version() {
    let scratch = Scratch::new();
    for (command, updates) in [("load --clients 1", [4, 10]), ("bench --rounds 1", [6, 12])] {
        let words = format!("{command} --prompts 2 --protocol all --report-json r.json --");
        acp_run(&scratch, &words, &[ACP_RUN, "agent"]).exits(0).says("(v1)").says("(v2)");
        let runs = scratch.json("r.json")["runs"].take();
        for (index, name) in [" agent (v1)", " agent (v2)"].into_iter().enumerate() {
            assert!(runs[index]["name"].as_str().unwrap().ends_with(name), "{runs}");
            assert_eq!(runs[index]["measurements"][0]["updates"], updates[index], "{command}");
        }
    }
}

#[test]
fn a_turn_lasts_until_both_its_result_and_its_own_idle_have_come() {
    let server = agent("other", async |turn| {
        let is_result_first = turn.number % 2 == 0;
        turn.stop("end_turn").await;
        if is_result_first {
            turn.accept().await;
        }
        turn.run().await;
        turn.say("ok").await;
        turn.report(json!({"state": "_paused"})).await;
        if !is_result_first {
            turn.stop("end_turn").await;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
        if is_result_first { turn.stop("end_turn").await } else { turn.accept().await }
    });
    for url in &server.urls {
        let scratch = Scratch::new();
        let words = "load --protocol 2 --clients 1 --prompts 4 --strict --report-json r.json --url";
        assert_eq!(figure(acp_run(&scratch, words, &[url]).exits(0), "ok"), 4);
        let measured = &scratch.json("r.json")["runs"][0]["measurements"][0];
        assert!(measured["turn"]["min_us"].as_u64() >= Some(50_000), "{measured}");
    }
}

#[test]
fn work_that_fails_stalls_or_is_cut_short_is_reported() {
    let server = agent("other", async |turn| {
        turn.accept().await;
        if turn.text != "silent" {
            turn.run().await;
        }
        if !matches!(&*turn.text, "silent" | "stall") {
            turn.stop(&turn.text).await;
        }
    });
    for (prompt, code, says) in [
        ("error", 1, "ERROR error: a turn's work ended with an error"),
        ("silent", 1, "no running state came"),
        ("stall", 1, "no idle state came"),
        ("max_tokens", 0, "1 turns ended with another reason"),
    ] {
        let flags =
            format!("--protocol 2 --clients 1 --prompts 1 --timeout 2 --prompt {prompt} --url");
        load(&flags, &[&server.urls[1]]).exits(code).says(says);
    }
}

#[test]
fn a_chunk_that_follows_the_idle_state_is_awaited_and_warned_of() {
    let server = agent(ECHOING, async |turn| {
        turn.accept().await;
        turn.run().await;
        turn.stop("end_turn").await;
        turn.echo().await;
    });
    let ran = load("--protocol 2 --clients 1 --prompts 3 --url", &[&server.urls[1]]);
    ran.exits(0).says("in 3 turns an update came after");
}

#[test]
fn an_agent_without_the_version_fails() {
    let server = agent(V1_ONLY, async |turn| turn.end().await);
    let ran = load("--protocol 2 --url", &[&server.urls[1]]);
    ran.exits(1).says("the agent speaks protocol version 1, not 2");
}

//! `acp-run bench`.

use super::acp_run;
use super::server::agent;
use crate::support::{ACP_RUN, Scratch};

#[test]
fn agents_take_turns_and_each_stream_is_measured_without_its_warm_up() {
    let scratch = Scratch::new();
    scratch.script("agent", &format!("echo $1 >> starts; exec '{ACP_RUN}' agent"));
    let words = "bench --rounds 2 --prompts 2 --warmup 1 --report-json r.json --csv r.csv --agent";
    let ran = acp_run(&scratch, words, &["a=./agent a", "--agent", "b=./agent b"]);
    ran.exits(0).says("start-up").says("CPU/prompt");
    assert_eq!(scratch.read("starts"), "a\nb\nb\na\n");
    let run = &scratch.json("r.json")["runs"][1];
    assert_eq!(run["name"], "b");
    for (index, (name, chunks)) in [("short", 3), ("medium", 40), ("long", 400)].iter().enumerate()
    {
        let measured = &run["measurements"][index];
        assert_eq!((&measured["workload"], &measured["prompts"]), (&(*name).into(), &4.into()));
        assert_eq!(measured["updates"], 4 * chunks);
        assert_eq!(measured["startup"]["count"], 2);
        assert!(measured["first_update"]["min_us"].as_u64() <= measured["turn"]["min_us"].as_u64());
        assert!(measured["rss_bytes"].is_u64(), "{measured}");
    }
    assert_eq!(scratch.read("r.csv").lines().count(), 7);
}

#[test]
fn an_agent_that_fails_leaves_the_others_their_figures() {
    let server = agent("other", async |turn| {
        assert_eq!(turn.text, "my own");
        turn.say("ok").await;
        turn.end().await;
    });
    let scratch = Scratch::new();
    let words = "bench --rounds 2 --duration 0.01 --report-json r.json --agent broken=false --url";
    let ran = acp_run(&scratch, words, &[&server.urls[0], "--prompt", "my own"]);
    ran.exits(1).says("FAIL broken").says("exit code 1");
    let run = &scratch.json("r.json")["runs"][1];
    assert_eq!(run["status"], "pass");
    assert!(run["measurements"][0]["prompts"].as_u64() >= Some(2), "{run}");
}

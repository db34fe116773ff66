//! Runs that go well, what they print, and those that cannot begin.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command};
use std::time::Duration;

use rustix::process::Signal;

use super::server::agent;
use super::{acp_run, figure, load};
use crate::support::{ACP_RUN, REPO, Ran, Scratch, signal};

pub(super) struct Reference {
    child: Child,
    pub port: String,
}

impl Reference {
    fn start(scratch: &Scratch) -> Self {
        Self::speaking(scratch, "all")
    }

    pub fn speaking(scratch: &Scratch, protocol: &str) -> Self {
        let mut command = scratch.acp_run(&["agent", "--transport", "http", "--no-access-log"]);
        let mut child = command.args(["--protocol", protocol]).spawn().unwrap();
        let ready = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { child, port: ready.replace("READY ", "") }
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn every_transport_gives_the_lines_in_order() {
    let scratch = Scratch::new();
    let server = Reference::start(&scratch);
    let url = |scheme| format!("--url {scheme}://127.0.0.1:{}/acp", server.port);
    let http = url("http");
    for way in [
        format!("{http} --close-parallelism 2"),
        format!("{http} --http2"),
        format!("{http} --shared --threads 2"),
        url("ws"),
        format!("-- {ACP_RUN} agent"),
    ] {
        let ran = load(&format!("--clients 6 --prompts 5 {way}"), &[]);
        ran.exits(0).says("turns of up to").never_says("ERROR");
        let starts = [
            "PEAK_REACHED",
            "RESULT clients=6 prompts=5 ok=30 expected=30 updates=60 errors=0 wall_ms=",
            "RESULT close_total_ms=",
            "CLOSED",
        ];
        assert!(ran.stdout.lines().zip(starts).all(|(line, it)| line.starts_with(it)), "{ran:#?}");
        let times = ["first_update_p50_us", "p50_us", "p95_us", "p99_us", "max_us"];
        assert!(times.map(|key| figure(&ran, key)).is_sorted(), "{ran:#?}");
    }
}

#[test]
fn more_sessions_than_the_queues_hold_do_not_deadlock() {
    let text = "x".repeat(100_000);
    let ran =
        load("--clients 60 --prompts 1 --chunks 2 --prompt", &[&text, "--", ACP_RUN, "agent"]);
    ran.exits(0).says("ok=60 ");
}

#[test]
fn the_report_has_the_figures_as_data() {
    let scratch = Scratch::new();
    let server = Reference::start(&scratch);
    let (port, pid) = (&server.port, server.child.id());
    let words = format!(
        "load --url ws://127.0.0.1:{port}/acp --pid {pid} --clients 2 --duration 1.1 --rate 50 \
         --report-json r.json --csv r.csv"
    );
    let ran = acp_run(&scratch, &words, &[]);
    ran.exits(0);
    let measured = &scratch.json("r.json")["runs"][0]["measurements"][0];
    let sum = |list: &serde_json::Value, key: &str| {
        list.as_array().unwrap().iter().map(|it| it[key].as_i64().unwrap()).sum::<i64>()
    };
    let ok = figure(&ran, "ok");
    assert!((2..=55).contains(&ok) && ok == figure(&ran, "expected"), "{ran:#?}");
    assert_eq!(sum(&measured["series"], "prompts"), ok);
    assert_eq!(sum(&measured["turn"]["buckets"], "count"), ok);
    assert!(measured["series"].as_array().unwrap().len() >= 2, "{measured}");
    assert!(measured["cpu_us_per_prompt"].as_f64().unwrap() > 0.0, "{measured}");
    assert!(measured["rss_bytes"].as_u64().unwrap() > 1 << 20, "{measured}");
    assert_eq!(scratch.read("r.csv").lines().count(), 2);
}

#[test]
fn an_open_loop_counts_the_time_that_a_prompt_had_to_wait() {
    let server = agent("other", async |turn| {
        if turn.number == 1 {
            tokio::time::sleep(Duration::from_millis(600)).await;
        }
        turn.end().await;
    });
    // All 20 are due within 0.1 s, so each waits out the first turn.
    let ran = load("--clients 1 --prompts 20 --rate 200 --url", &[&server.urls[1]]);
    ran.exits(0);
    assert!(figure(&ran, "p50_ms") >= 500, "{ran:#?}");
}

#[test]
fn limits_on_latency_and_rate_decide_the_exit_code() {
    let server = agent("other", async |turn| {
        tokio::time::sleep(Duration::from_millis(50)).await;
        turn.echo().await;
        turn.end().await;
    });
    let run = |flags: &str| load(&format!("--clients 1 {flags} --url"), &[&server.urls[1]]);
    run("--prompts 1 --max-p99-ms 49").exits(1).says("FAIL latency");
    run("--prompts 1 --max-p99-ms 600000 --strict").exits(0);
    run("--duration 0.3 --rate 1000").exits(0).says("WARN rate");
    run("--duration 0.3 --rate 1000 --strict").exits(1).says("FAIL rate");
}

#[test]
fn a_slow_last_turn_is_no_missed_rate() {
    let server = agent("other", async |turn| {
        tokio::time::sleep(Duration::from_secs(4) * (turn.number as u32 - 1)).await;
        turn.end().await;
    });
    let ran = load("--clients 1 --prompts 2 --rate 0.8 --url", &[&server.urls[1]]);
    ran.exits(0).never_says("WARN rate");
}

#[test]
fn an_interrupted_run_gives_its_figures() {
    let scratch = Scratch::new();
    let words = ["load", "--hold-ms", "600000", "--report-json", "r.json", "--", ACP_RUN, "agent"];
    let mut child = scratch.acp_run(&words).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "PEAK_REACHED");
    signal(&child, Signal::INT);
    assert!(lines.next().unwrap().contains(" ok=100 "));
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(scratch.json("r.json")["verdict"], "blocked");
}

#[test]
fn the_file_limit_is_raised_and_named_when_that_is_not_enough() {
    let server = agent("other", async |turn| turn.end().await);
    let within = |limit: &str| {
        let source = format!(r#"ulimit {limit} 64 && exec "$0" load --clients 40 --url "$1""#);
        Ran::of(Command::new("bash").args(["-c", &source, ACP_RUN, &server.urls[0]]))
    };
    within("-Sn").exits(0);
    within("-n").exits(2).says("40 clients need 152 open files, and the hard limit is 64");
}

#[test]
fn bad_usage_exits_2() {
    for (flags, message) in [
        ("--clients 0 -- x", "--clients"),
        ("--rate nan -- x", "prompts a second"),
        ("--prompts 1 --duration 1 -- x", "cannot be used with"),
        ("--url ftp://127.0.0.1/acp", "unknown scheme"),
        ("--shared --url ws://127.0.0.1/acp", "need an http://"),
        ("-- ./no-such-agent", "cannot start ./no-such-agent"),
    ] {
        load(flags, &[]).exits(2).says(message);
    }
}

#[test]
fn the_written_and_the_derived_scenarios_pass() {
    let scratch = Scratch::new();
    let root = scratch.path().join("a suite");
    for file in ["steps.json", "matrix.json", "configs/load-50.json"] {
        scratch.write(&format!("a suite/{file}"), std::fs::read(format!("{REPO}/{file}")).unwrap());
    }
    std::os::unix::fs::symlink(format!("{REPO}/programs"), root.join("programs")).unwrap();
    let ran = acp_run(&scratch, "load-50 load-50-rust-* --root", &[root.to_str().unwrap()]);
    ran.exits(0).says("4 scenarios, 0 failed");
    assert!(scratch.read("a suite/logs/load-50/server.log").contains("SAMPLE after_close "));
}

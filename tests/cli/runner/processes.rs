//! Peers that misbehave, interruptions, and runs that overlap.

use std::io::Write;
use std::process::Child;

use rustix::process::Signal;

use super::*;
use crate::support::{eventually, is_alive, signal};

/// Starts a child, and an orphan in a group of its own, and lists all three processes in `pids`.
const FAMILY: &str = "sleep 600 & echo $$ $! >>pids.new; (set -m; sleep 600 & echo $! >>pids.new); \
                      cp pids.new pids; echo READY; wait";

fn family(suite: &Scratch, size: usize) -> Vec<u32> {
    eventually("the processes to start", || {
        let text = std::fs::read_to_string(suite.path().join("pids")).ok()?;
        let pids: Vec<u32> = text.split_whitespace().map(|pid| pid.parse().unwrap()).collect();
        (pids.len() == size && text.ends_with('\n')).then_some(pids)
    })
}

fn start(suite: &Scratch, args: &[&str]) -> Child {
    suite.acp_run(args).spawn().unwrap()
}

#[test]
fn a_peer_that_misbehaves_fails_only_its_own_scenario() {
    let suite = suite();
    let short = json!({"timeoutSec": 1});
    let silent =
        with(server("exec sleep 600"), &json!({"ready": {"line": "READY", "timeoutSec": 1}}));
    let outlive =
        "until [[ -s pid ]] && ! ps -o stat= -p $(<pid) | grep -qv Z; do sleep 0.05; done";
    let cases = [
        ("hangs", vec![with(client("c", "sleep 600"), &short)], "c timed out"),
        ("crashes", vec![client("c", "kill -9 $$")], "c was ended by signal 9"),
        ("silent", vec![silent], "server timed out after 1 s before it printed"),
        (
            "unready",
            vec![server("echo NOT READY; exit 4")],
            "server exited with code 4 before it printed",
        ),
        (
            "dies",
            vec![
                server("echo READY; until [[ -f go ]]; do sleep 0.05; done; echo $$ >pid"),
                client("c", &format!("touch go; {outlive}")),
            ],
            "before the scenario ended",
        ),
        ("lines", vec![client("c", "yes")], "c printed more than 1000000 lines"),
        ("bytes", vec![client("c", "cat /dev/zero")], "c printed more than 67108864 bytes"),
        ("steps", vec![client("c", "seq -f 'STEP s%g PASS' 20000")], "more than 10000 different"),
        (
            "garbles",
            vec![client("c", r"printf 'caf\351\n'")],
            "c printed invalid UTF-8: caf\u{fffd}",
        ),
        (
            "stays",
            vec![server("trap '' TERM; echo READY; exec sleep 600")],
            "server ignored SIGTERM",
        ),
        ("lost", vec![with(client("c", "true"), &json!({"dir": "nowhere"}))], "there is no folder"),
    ];
    for (name, processes, _) in &cases {
        scenario(&suite, &format!("bad-{name}"), processes, json!({}));
    }
    suite.run(&["bad-*", "x-a-b-http", "--jobs", "12"]).exits(1).says("12 scenarios, 11 failed");
    assert!(suite.read("logs/x-a-b-http/result.txt").contains("status=PASS"));
    for (name, _, message) in cases {
        let result = suite.read(&format!("logs/bad-{name}/result.txt"));
        assert!(result.contains(message), "{result}");
    }
    assert!(suite.read("logs/bad-lines/c.log").len() < 3_000_000);
}

#[test]
fn a_line_among_megabytes_of_output_is_still_found() {
    let source =
        "head -c 3000000 /dev/zero; echo -n needle; head -c 3000000 /dev/zero; echo; echo -n end";
    let assertions =
        json!({"forbiddenOutput": {"c": ["needle"]}, "requiredOutput": {"c": ["end"]}});
    let ran = play(&[client("c", source)], assertions);
    ran.exits(1).says("FAIL forbiddenOutput").says("ok requiredOutput");
    assert!(ran.stdout.len() < 10_000);
}

#[test]
fn a_server_may_log_what_is_required_just_after_the_client_has_gone() {
    let late =
        server("mkfifo gone; echo READY; read -r <gone; sleep 0.3; echo served; exec sleep 600");
    play(&[late, client("c", "echo >gone")], json!({"requiredOutput": {"server": ["served"]}}))
        .exits(0);
}

#[test]
fn a_signal_leaves_no_process_and_no_passing_report() {
    for (sent, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let suite = suite();
        scenario(&suite, "z", &[server(FAMILY), client("c", FAMILY)], json!({}));
        let run = start(&suite, &["x-a-b-stdio", "z", "-j1", "--report-json", "report.json"]);
        let pids = family(&suite, 6);
        signal(&run, sent);
        Ran::wait(run).exits(code).says("interrupted");
        assert!(!pids.into_iter().any(is_alive));
        assert_eq!(suite.json("report.json")["verdict"], "blocked");
    }
}

#[test]
fn a_timeout_leaves_no_process() {
    let suite = suite();
    let config = json!({"timeoutSec": 1, "processes": [server(FAMILY), client("c", "sleep 600")]});
    put(&suite, "configs/s.json", &config);
    suite.run(&["s"]).exits(1).says("c timed out");
    assert!(!family(&suite, 3).into_iter().any(is_alive));
}

#[test]
fn a_closed_output_ends_the_run_quietly() {
    let suite = suite();
    scenario(&suite, "a", &[client("c", "until [[ -f closed ]]; do sleep 0.05; done")], json!({}));
    scenario(&suite, "b", &[client("c", FAMILY)], json!({}));
    let (reader, mut writer) = std::io::pipe().unwrap();
    let run =
        suite.acp_run(&["a", "b", "-j2"]).stdout(writer.try_clone().unwrap()).spawn().unwrap();
    let pids = family(&suite, 3);
    drop(reader);
    // A child that another test is starting holds the reader for a moment.
    eventually("the pipe to break", || writer.write_all(b"\n").err());
    suite.write("closed", "");
    assert_eq!(Ran::wait(run).exits(141).stderr, "");
    assert!(!pids.into_iter().any(is_alive));
}

#[test]
fn two_runs_at_once_share_no_port_log_or_build() {
    let suite = suite();
    let meet = "touch port-${PORT}; until [[ $(echo port-*) == *' '* ]]; do sleep 0.05; done";
    let build = json!({"build": "mkdir building && sleep 0.3 && rmdir building", "timeoutSec": 60});
    scenario(&suite, "s", &[with(client("c", meet), &build)], json!({}));
    for run in [start(&suite, &["s"]), start(&suite, &["s"])] {
        Ran::wait(run).exits(0);
    }
    for folder in ["s", "s.2"] {
        assert!(suite.read(&format!("logs/{folder}/result.txt")).contains("status=PASS"));
    }
}

#[test]
fn load_scenarios_and_heavy_ones_run_alone() {
    let suite = suite();
    edit(&suite, "matrix.json", |matrix| matrix["languages"]["a"]["weight"] = json!(2));
    let alone = client("c", "mkdir running && sleep 0.2 && rmdir running");
    for (name, language) in [("heavy", "a"), ("light", "b"), ("load-1", "b"), ("load-2", "b")] {
        scenario(&suite, name, &[with(alone.clone(), &json!({"language": language}))], json!({}));
    }
    suite.run(&["heavy", "light", "load-*", "-j2"]).exits(0).says("4 scenarios");
}

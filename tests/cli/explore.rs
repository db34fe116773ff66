//! `acp-run explore`, on the reference pair and on peers with shallow faults. tests/faults has the deep ones.

use std::io::{BufRead, BufReader};

use interop_wire::Transport;
use rustix::process::Signal;
use serde_json::Value;

use crate::server::Server;
use crate::support::{ACP_RUN, Ran, Scratch, signal};

const AGENT: &str =
    "explore agent --max-prompts 9999 --timeout 120 --startup-timeout 120 --report-json r.json";
/// Its fault shows in a list of sessions.
const FAULTY: &str = "--fault list-without-cwd";
/// These walks soon list a session.
const LISTING: &str =
    "--strict --seed 1 --walks 6 --without hold-*,set-*,restart,kill,pause,stall,load,resume";

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

fn explore(scratch: &Scratch, flags: &str, agent: &str) -> Ran {
    scratch.run(&[words(AGENT), words(flags), vec!["--", ACP_RUN, "agent"], words(agent)].concat())
}

fn finding(scratch: &Scratch) -> Value {
    let results = scratch.json("r.json")["runs"][0]["results"].as_array().unwrap().clone();
    results.into_iter().find(|it| it["walk"].is_string()).unwrap()
}

#[test]
fn the_reference_pair_gives_no_finding_in_either_version() {
    let scratch = Scratch::new();
    let mut flags = words("--strict --protocol all --seed 1 --walks 4 --long-prompt #slow");
    flags.extend(["--extra-prompt", "#permission allow"]);
    scratch
        .run(&[words(AGENT), flags.clone(), vec!["--", ACP_RUN, "agent"]].concat())
        .exits(0)
        .says("4 walks")
        .says("(v2)");
    let server = Server::start(&[]);
    for scheme in [Transport::Http, Transport::Ws] {
        scratch
            .run(&[words(AGENT), flags.clone(), vec!["--url", &server.url(scheme)]].concat())
            .exits(0)
            .says("0 findings");
    }
    for version in ["1", "2"] {
        let flags = format!(
            "explore client --strict --seed 1 --walks 6 --timeout 120 --startup-timeout 120 --protocol {version} --"
        );
        let client = format!(
            "client --protocol {version} --step-timeout-ms 120000 --steps init.initialize,update.agent_message_chunk,conn.close --transport ws --url {{ws-url}}"
        );
        scratch
            .run(&[words(&flags), vec![ACP_RUN], words(&client)].concat())
            .exits(0)
            .says("6 walks");
    }
    assert!(!scratch.path().join("acp-findings").exists());
}

#[test]
fn a_seed_gives_the_same_actions_however_many_walks_run_at_once() {
    let scratch = Scratch::new();
    let walks = |flags: &str| {
        let ran =
            explore(&scratch, &format!("-v --walks 3 --without restart,kill,hold-* {flags}"), "");
        let lines = ran
            .exits(0)
            .stderr
            .lines()
            .filter_map(|it| Some(it.split_once(" walk ")?.1.to_owned()));
        lines.collect::<Vec<_>>()
    };
    let first = walks("--seed 7 --jobs 1");
    assert!(first.len() == 3 && !first.concat().contains("kill"), "{first:?}");
    assert_eq!(first, walks("--seed 7 --jobs 3"));
    assert_ne!(first, walks("--seed 8"));
}

#[test]
fn a_finding_is_shrunk_saved_and_replayed_and_a_baseline_spares_the_work() {
    let scratch = Scratch::new();
    explore(&scratch, &format!("{LISTING} --html r.html --junit r.xml"), FAULTY)
        .exits(1)
        .says("1 finding");
    let found = finding(&scratch);
    let walk = found["walk"].as_str().unwrap();
    assert!(walk.split(", ").count() <= 3 && walk.ends_with(" of 4 plays)"), "{walk}");
    assert!(scratch.read("r.html").contains(walk) && scratch.read("r.xml").contains(walk));
    let file = format!("acp-findings/{}.jsonl", found["id"].as_str().unwrap());
    assert!(
        found["rerun"]
            .as_str()
            .unwrap()
            .starts_with(&format!("acp-run explore agent --replay {file} "))
    );

    let replay = |agent: &str| {
        scratch.run(
            &[
                words("check agent --strict --replay"),
                vec![&file, "--", ACP_RUN, "agent"],
                words(agent),
            ]
            .concat(),
        )
    };
    replay(FAULTY).exits(1).says(found["id"].as_str().unwrap());
    replay("--fault none").exits(0).says("play 5 of at most 5");
    scratch.run(&["lint", "--strict", &file]).exits(1);
    // A walk that only withdraws has no turn for that.
    let lines = scratch
        .read(&file)
        .lines()
        .map(|line| match line.split_once("explore: ") {
            Some((head, _)) => format!("{head}explore: withdraw\"}}\n"),
            None => format!("{line}\n"),
        })
        .collect::<String>();
    scratch.write(&file, lines);
    replay("--fault none").exits(2).says("none of the walk's actions could be played");

    explore(&scratch, &format!("{LISTING} --write-baseline b.json --save second"), FAULTY).exits(0);
    explore(&scratch, &format!("{LISTING} --baseline b.json --save third"), FAULTY)
        .exits(0)
        .says("XFAIL")
        .says("0 findings");
    assert!(!scratch.path().join("third").exists());
    // A search that misses a known fault does not show that it is gone.
    explore(&scratch, "--strict --seed 2 --walks 1 --baseline b.json", "--fault none").exits(0);
}

#[test]
fn an_interruption_gives_the_report_so_far() {
    let scratch = Scratch::new();
    let flags =
        [words(AGENT), words("-v --seed 1 --time 600 --"), vec![ACP_RUN, "agent"], words(FAULTY)]
            .concat();
    let mut child = scratch.acp_run(&flags).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
    lines.find(|line| line.contains("shrinking ")).unwrap();
    std::thread::spawn(move || lines.count());
    signal(&child, Signal::INT);
    Ran::wait(child).exits(130).says("--seed 1: ").says("acp-findings/");
    assert_eq!(std::fs::read_dir(scratch.path().join("acp-findings")).unwrap().count(), 1);
    assert!(finding(&scratch)["rerun"].is_string());
}

#[test]
fn prompts_are_limited_unless_the_model_is_the_mock() {
    let scratch = Scratch::new();
    scratch.run(&["explore", "agent", "--", ACP_RUN, "agent"]).exits(2).says("--max-prompts");
    let flags = words(
        "explore agent --seed 1 --max-prompts 20 --timeout 120 --without restart,kill --jobs 1 --",
    );
    let mut command = scratch.acp_run(&[flags, vec![ACP_RUN, "agent"]].concat());
    Ran::of(command.env("ACP_RECORD_AGENT", scratch.path().join("seen/a.jsonl"))).exits(0);
    let files = std::fs::read_dir(scratch.path().join("seen")).unwrap();
    let prompts = files.map(|it| {
        std::fs::read_to_string(it.unwrap().path()).unwrap().matches("session/prompt").count()
    });
    assert!((5..=20).contains(&prompts.sum::<usize>()));
}

#[test]
fn what_cannot_be_meant_is_refused() {
    let scratch = Scratch::new();
    scratch.write("other.jsonl", "{}\n");
    explore(&scratch, "--without cancle", "").exits(2).says("cancel");
    explore(&scratch, "--transcript t.jsonl", "").exits(2).says("needs --replay");
    explore(&scratch, "--replay other.jsonl", "").exits(2).says("other.jsonl");
    explore(&scratch, "--save other.jsonl", "").exits(2).says("not a folder");
    explore(&scratch, "--only rpc.4", "").exits(2).says("--without");
}

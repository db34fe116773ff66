//! `--manual`, with the test as the person.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use rustix::process::Signal;

use crate::support::{ACP_RUN, Ran, Scratch, signal};

/// Starts the faulty client, which sends one prompt.
fn prompt(scratch: &Scratch, fault: &str) -> std::process::Child {
    let mut client = Command::new(ACP_RUN);
    client.args(["raw", "client", "--transport", "stdio", "--fault", fault]);
    client.env("AGENT_CMD", scratch.path().join("agent"));
    client.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn asks_for_a_prompt(line: &str) -> bool {
    line.contains("any prompt") || line.contains("another prompt")
}

#[test]
fn each_prompt_is_answered_and_a_finding_is_told_at_once() {
    let scratch = Scratch::new();
    let flags = [
        "check",
        "client",
        "--only",
        "fs/read,stop/refusal",
        "--timeout",
        "120",
        "--manual",
        "agent",
    ];
    let mut checking = scratch.acp_run(&flags).spawn().unwrap();
    let mut told = Vec::new();
    for line in BufReader::new(checking.stderr.take().unwrap()).lines().map(Result::unwrap) {
        if asks_for_a_prompt(&line) {
            Ran::wait(prompt(&scratch, "reads-from-first-line")).exits(0).says("AcpRunCheckDone");
        }
        told.push(line);
    }
    let at = |text: &str| told.iter().position(|line| line.contains(text)).expect(text);
    assert!(["1 of 3", "2 of 3", "WARN fs.2", "3 of 3"].map(at).is_sorted(), "{told:#?}");
    Ran::wait(checking).exits(0).says("WARN fs.2");
    assert!(!scratch.path().join("agent").exists());
}

#[test]
fn a_wait_can_be_skipped_and_an_interruption_gives_the_report() {
    let scratch = Scratch::new();
    let flags = ["check", "client", "--only", "fs/read,cancel/turn", "--manual", "agent"];
    let mut checking = scratch.acp_run(&flags).stdin(Stdio::piped()).spawn().unwrap();
    let (mut keys, mut step) = (checking.stdin.take().unwrap(), String::new());
    for line in BufReader::new(checking.stderr.take().unwrap()).lines().map(Result::unwrap) {
        if line.contains(" of 3: ") {
            step = line[..1].to_owned();
        }
        match (&*step, line.contains("Waiting for your prompt. Enter skips.")) {
            ("1", _) if asks_for_a_prompt(&line) => {
                drop(Ran::wait(prompt(&scratch, "no-client-info")))
            }
            ("2", true) => writeln!(keys).unwrap(),
            ("3", true) => signal(&checking, Signal::INT),
            _ => {}
        }
    }
    assert_eq!(step, "3");
    Ran::wait(checking).exits(130).says("WARN init.3").says("interrupted");
    assert!(!scratch.path().join("agent").exists());
}

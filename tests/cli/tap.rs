//! `acp-run tap` in place of an agent's command.

use std::fs;
use std::io::{Read, Write};
use std::process::{Child, Stdio};

use rustix::process::Signal;

use crate::support::{ACP_RUN, REPO, Ran, Scratch, eventually, is_alive, signal};

pub const INITIALIZE: &str =
    r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}"#;
/// Breaks a MUST with its banner, and outlives its input.
const STUBBORN: &str = r#"echo $$ >pid; read -r _; echo Welcome
    echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1}}'; exec sleep 600"#;

fn start(scratch: &Scratch, flags: &[&str], script: &str) -> Child {
    let mut tap = scratch.acp_run(&["tap"]);
    tap.args(flags).args(["--", "bash", "-c", script]).stdin(Stdio::piped()).spawn().unwrap()
}

fn send(tap: &mut Child, bytes: &[u8]) {
    tap.stdin.as_mut().unwrap().write_all(bytes).unwrap();
}

fn receive(tap: &mut Child, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    tap.stdout.as_mut().unwrap().read_exact(&mut bytes).unwrap();
    bytes
}

/// A tap whose stubborn agent has answered `initialize`.
fn in_mid_conversation(scratch: &Scratch) -> Child {
    let mut tap = start(scratch, &["--transcript", "t.jsonl", "--report-json", "r.json"], STUBBORN);
    send(&mut tap, format!("{INITIALIZE}\n").as_bytes());
    assert!(receive(&mut tap, 64).ends_with(b"}}\n"));
    tap
}

#[track_caller]
fn assert_reported(scratch: &Scratch) {
    assert_eq!(scratch.json("r.json")["verdict"], "fail");
    assert!(scratch.read("t.jsonl.txt").contains("stdio.1"));
    let agent = scratch.read("pid").trim().parse().unwrap();
    eventually("the agent to end", || (!is_alive(agent)).then_some(()));
}

/// The report in r.json is the one that `lint` makes of t.jsonl.
#[track_caller]
pub fn assert_lint_agrees(scratch: &Scratch) {
    scratch.run(&["lint", "t.jsonl", "--report-json", "lint.json"]);
    let results = |file| scratch.json(file)["runs"][0]["results"].take();
    assert_eq!(results("r.json"), results("lint.json"));
}

#[test]
fn credentials_among_the_agents_arguments_are_not_recorded() {
    let scratch = Scratch::new();
    let tap = ["tap", "--transcript", "t.jsonl", "--", "true"];
    let secrets =
        ["-api-key", "Marker", "--token", "two Marker", "-H", "Authorization: Key Marker"];
    scratch.run(&[&tap[..], &secrets, &["last"]].concat()).exits(0);
    let recording = scratch.read("t.jsonl");
    assert!(recording.contains(" last") && !recording.contains("Marker"), "{recording}");
}

#[test]
fn the_recording_cannot_overwrite_the_schema() {
    let scratch = Scratch::new();
    let schema = fs::read_to_string(format!("{REPO}/schemas/acp-v1/schema.json")).unwrap();
    scratch.write("s.json", &schema);
    scratch.run(&["tap", "--schema", "s.json", "--transcript", "./s.json", "--", "true"]).exits(2);
    assert_eq!(scratch.read("s.json"), schema);
}

#[test]
fn bytes_pass_unchanged_and_at_once_with_stderr_and_the_exit_code() {
    let scratch = Scratch::new();
    let script = r"cat; printf 'log \xff\n\nno end' >&2; exit 7";
    let mut tap = start(&scratch, &["--no-judge", "--transcript", "t.jsonl"], script);
    for piece in [&b"{\"half\":"[..], b"1}\r\n\n\n", b"\xff\xfe\0\n", b"no newline"] {
        send(&mut tap, piece);
        assert_eq!(receive(&mut tap, piece.len()), piece);
    }
    let output = tap.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(7), &b""[..]));
    assert!(output.stderr.ends_with(b"t.jsonl\nlog \xff\n\nno end"));
    assert!(scratch.read("t.jsonl").contains(r#""unterminated":true,"text":"no newline""#));
    assert!(!scratch.path().join("t.jsonl.txt").exists());
}

#[test]
fn a_line_over_the_limit_passes_unrecorded() {
    let scratch = Scratch::new();
    let script = "head -c 70000000 /dev/zero; echo; echo after";
    let ran = Ran::wait(start(&scratch, &["--no-judge", "--transcript", "t.jsonl"], script));
    assert_eq!(ran.stdout.len(), 70_000_007);
    let transcript = scratch.read("t.jsonl");
    assert!(transcript.len() < 2000 && transcript.contains("oversized"));
    assert!(transcript.contains(r#""text":"after""#));
}

#[test]
fn the_reference_pair_passes_through_and_lint_agrees() {
    let scratch = Scratch::new();
    let tap = "tap --transcript t.jsonl --report-json r.json --strict";
    let mut client = scratch.acp_run(&["client", "--transport", "stdio"]);
    client.env("AGENT_CMD", format!(r#""$ACP_RUN" {tap} -- "$ACP_RUN" agent --transport stdio"#));
    client
        .env("ACP_RUN", ACP_RUN)
        .env("STEPS", "init.initialize,perm.selected,fs.write,conn.close");
    Ran::of(&mut client).says("RESULT pass=4 fail=0");
    assert_eq!(scratch.json("r.json")["verdict"], "pass");
    assert_lint_agrees(&scratch);
}

#[test]
fn any_signal_ends_the_agent_and_leaves_a_report() {
    for sent in [Signal::TERM, Signal::INT, Signal::HUP, Signal::KILL] {
        let scratch = Scratch::new();
        let tap = in_mid_conversation(&scratch);
        signal(&tap, sent);
        let ran = Ran::wait(tap);
        ran.says("stdio.1");
        assert_eq!(ran.stdout, "");
        assert_reported(&scratch);
        assert_lint_agrees(&scratch);
    }
}

#[test]
fn an_agent_does_not_outlive_a_client_that_closes_its_pipes() {
    let scratch = Scratch::new();
    let mut tap = in_mid_conversation(&scratch);
    drop((tap.stdin.take(), tap.stdout.take(), tap.stderr.take()));
    tap.wait().unwrap();
    assert_reported(&scratch);
}

#[test]
fn a_second_tap_does_not_overwrite_the_recording_of_the_first() {
    let scratch = Scratch::new();
    let first = in_mid_conversation(&scratch);
    Ran::wait(start(&scratch, &["--transcript", "t.jsonl"], "true")).exits(0).says("t-2.jsonl");
    signal(&first, Signal::TERM);
    Ran::wait(first).exits(143);
    assert_lint_agrees(&scratch);
}

#[test]
fn an_mcp_secret_reaches_the_agent_and_no_file() {
    let scratch = Scratch::new();
    let script = r#"read -r _; echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1}}'
        read -r line; echo "got $line""#;
    let mut tap = start(&scratch, &["--report-json", "r.json", "--junit", "r.xml"], script);
    let server =
        r#"{"name":"m","command":"/m","args":[],"env":[{"name":"A","value":"marker-in-env"}]}"#;
    let params = format!(r#"{{"cwd":"relative","mcpServers":[{server}]}}"#);
    let request = format!(r#"{{"jsonrpc":"2.0","id":2,"method":"session/new","params":{params}}}"#);
    send(&mut tap, format!("{INITIALIZE}\n{request}\n").as_bytes());
    let ran = Ran::wait(tap);
    assert!(ran.stdout.contains("marker-in-env") && !ran.stderr.contains("marker-in-env"));

    let said = ran.stderr.lines().next().unwrap().split_once("recording to ").unwrap().1;
    assert!(fs::read_to_string(said).unwrap().contains("masked-"));
    for file in [said, &format!("{said}.txt"), "r.json", "r.xml"] {
        assert!(!scratch.read(file).contains("marker-in-env"), "{file}");
    }
}

#[test]
fn bad_usage_exits_2() {
    let scratch = Scratch::new();
    scratch.run(&["tap"]).exits(2).says("COMMAND");
    scratch.run(&["tap", "--", "./missing"]).exits(2).says("cannot start ./missing");
    scratch.run(&["tap", "--url", "ftp://127.0.0.1/"]).exits(2).says("bad URL");
    scratch.run(&["tap", "--no-judge", "--junit", "x", "--", "true"]).exits(2).says("--no-judge");
    scratch.run(&["tap", "--transcript", "x", "--junit", "x", "--", "true"]).exits(2);
}

//! `--disturb` of `tap` and `agent`, on each transport.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::server::Server;
use crate::support::{ACP_RUN, Ran, Scratch};
use crate::tap::INITIALIZE;

const TURN: &str = "init.initialize,update.agent_message_chunk";

/// The reference client's run against `agent --disturb`, whose recording is `t.jsonl`.
fn converse(scratch: &Scratch, transport: &str, spec: &str, steps: &str, limit_ms: &str) -> Ran {
    let file = scratch.path().join("t.jsonl").display().to_string();
    let agent = ["--disturb", spec, "--transcript", &file];
    let client =
        ["client", "--transport", transport, "--steps", steps, "--step-timeout-ms", limit_ms];
    if transport == "stdio" {
        let agent = format!("{ACP_RUN} agent {}", agent.join(" "));
        return scratch.run(&[&client[..], &["--agent", &agent]].concat());
    }
    let server = Server::start(&agent);
    scratch.run(&[&client[..], &["--url", &server.url(transport.parse().unwrap())]].concat())
}

#[test]
fn a_correct_pair_works_through_delays_splits_and_stalls() {
    for transport in ["stdio", "http", "ws"] {
        let scratch = Scratch::new();
        let spec =
            "split:client,split=40:agent,delay=5,stall=100@fs/read_text_file,stall=50,seed=3";
        converse(&scratch, transport, spec, &format!("{TURN},fs.read,conn.close"), "120000")
            .says("RESULT pass=4 fail=0");
        scratch.run(&["lint", "--strict", "t.jsonl"]).exits(0);
    }
}

#[test]
fn an_ending_breaks_the_turn_and_is_blamed_on_nobody() {
    let endings = [
        "cut:client@session/prompt",
        "cut:agent@session/update",
        "half-close:agent@session/update",
    ];
    std::thread::scope(|threads| {
        for (transport, spec) in
            ["stdio", "http", "ws"].into_iter().flat_map(|it| endings.map(|spec| (it, spec)))
        {
            threads.spawn(move || {
                let scratch = Scratch::new();
                converse(&scratch, transport, spec, TURN, "5000")
                    .says("STEP update.agent_message_chunk FAIL");
                assert!(
                    scratch.read("t.jsonl").contains(r#""by":"--disturb "#),
                    "{transport} {spec}"
                );
                scratch.run(&["lint", "--strict", "t.jsonl"]).exits(0);
            });
        }
    });
}

#[test]
fn the_tap_closes_the_clients_input_while_the_agent_lives_and_hears() {
    let scratch = Scratch::new();
    let agent = r#"read -r _; echo '{"jsonrpc":"2.0","id":0,"result":{"protocolVersion":1}}'; echo lost; cat >heard"#;
    let mut tap = scratch.acp_run(&[
        "tap",
        "--transcript",
        "t.jsonl",
        "--disturb",
        "half-close:agent@1",
        "--",
        "sh",
        "-c",
        agent,
    ]);
    let mut child = tap.stdin(std::process::Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), String::new());
    writeln!(input, "{}", INITIALIZE.trim_end()).unwrap();
    child.stdout.take().unwrap().read_to_string(&mut output).unwrap();
    assert_eq!(output.lines().count(), 1, "{output}");
    writeln!(input, "later").unwrap();
    drop(input);
    Ran::wait(child).exits(0).says("disturbed on purpose: half-close:agent@1,seed=");
    assert_eq!(scratch.read("heard"), "later\n");
}

#[test]
fn a_page_reaches_a_disturbed_agent_only_if_its_origin_is_allowed() {
    let flags = ["--disturb", "split=7:agent", "--allow-origin", "https://app.example"];
    let server = Server::start(&flags);
    let post = |origin: &str| {
        let address =
            server.url(interop_wire::Transport::Http).replace("http://", "").replace("/acp", "");
        let (mut socket, mut response) = (TcpStream::connect(address).unwrap(), String::new());
        let head = format!(
            "POST /acp HTTP/1.1\r\nhost: 127.0.0.1\r\nconnection: close\r\norigin: {origin}\r\ncontent-type: application/json"
        );
        write!(socket, "{head}\r\ncontent-length: {}\r\n\r\n{INITIALIZE}", INITIALIZE.len())
            .unwrap();
        socket.read_to_string(&mut response).unwrap();
        response
    };
    assert!(post("https://app.example").ends_with("}}"));
    assert!(post("https://other.example").starts_with("HTTP/1.1 403"));
}

#[test]
fn a_wrong_spec_is_named() {
    Scratch::new()
        .run(&["agent", "--disturb", "split,dealy=5"])
        .exits(2)
        .says("\"dealy=5\": expected delay=MS");
}

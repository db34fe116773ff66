//! `load`, `inspect`, `mock-model` and the reference agent's server.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::installed::{Installed, PATIENT};
use crate::support::eventually;

/// The whole response to one request.
fn http(host: &str, line: &str, body: &str) -> String {
    let mut socket = TcpStream::connect(host).unwrap();
    let headers = format!("Host: {host}\r\nConnection: close\r\nContent-Type: application/json");
    write!(socket, "{line} HTTP/1.1\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}", body.len())
        .unwrap();
    let mut response = String::new();
    socket.read_to_string(&mut response).unwrap();
    response
}

#[test]
fn the_reference_agent_takes_load_on_each_transport() {
    let kit = Installed::new();
    let (server, ready) = kit.serve("agent --transport http --port 0");
    let port = ready.strip_prefix("READY ").unwrap();
    let at = |scheme| format!("--url {scheme}://127.0.0.1:{port}/acp");
    for reach in [at("http"), at("ws"), "-- ACP_RUN agent".to_owned()] {
        kit.run(&format!("load --clients 4 --prompts 3 {reach}")).exits(0).says("PASS");
    }
    kit.run(&format!("agent --transport http --port {port}")).exits(2).says(port);
    drop(server);
    kit.has_left_nothing();
}

#[test]
fn the_inspector_greets_an_agent() {
    let kit = Installed::new();
    let (inspector, url) = kit.serve("inspect -- ACP_RUN agent");
    let [_, _, host, token, ..] = url.split('/').collect::<Vec<_>>()[..] else { panic!("{url}") };
    assert!(http(host, &format!("GET /{token}/"), "").contains("<html"));
    let state = || http(host, &format!("GET /{token}/api/state"), "");
    eventually("the agent's name", || state().contains("interop-rust-agent").then_some(()));
    drop(inspector);
    kit.loses_its_processes();
}

#[test]
fn the_mock_model_answers_and_an_agent_starts_in_its_bare_environment() {
    let kit = Installed::new();
    let (mock, ready) = kit.serve("mock-model");
    let request = r#"{"model": "m", "messages": [{"role": "user", "content": "hello"}]}"#;
    let answer = http(&ready.replace("READY ", "127.0.0.1:"), "POST /v1/chat/completions", request);
    assert!(answer.starts_with("HTTP/1.1 200") && answer.contains("assistant"), "{answer}");
    drop(mock);
    // The reference agent has no model, so this is as far as it can get.
    let flags = format!("{PATIENT} --protocol 1 --mock-model auto");
    kit.run(&format!("check agent {flags} -- ACP_RUN agent"))
        .exits(2)
        .says("never called the mock");
    kit.has_left_nothing();
}

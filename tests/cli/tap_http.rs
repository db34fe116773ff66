//! `acp-run tap --url`, in front of the reference agent and of a socket that a test plays by hand.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Child;

use rustix::process::Signal;

use crate::support::{Ran, Scratch, eventually, signal};
use crate::tap::{INITIALIZE, assert_lint_agrees};

/// A server that is stopped when the test ends.
struct Running {
    child: Option<Child>,
    port: u16,
}

impl Running {
    fn new(mut child: Child, output: impl Read + Send + 'static) -> Self {
        let mut lines = BufReader::new(output).lines().map_while(Result::ok);
        let port = lines.find_map(|line| line.strip_prefix("READY ")?.parse().ok());
        let port = port.unwrap_or_else(|| panic!("no READY: {:?}", child.wait()));
        std::thread::spawn(move || lines.count());
        Self { child: Some(child), port }
    }

    fn tap(scratch: &Scratch, url: &str) -> Self {
        let args = ["tap", "--url", url, "--transcript", "t.jsonl", "--report-json", "r.json"];
        let mut child = scratch.acp_run(&args).spawn().unwrap();
        let stderr = child.stderr.take().unwrap();
        Self::new(child, stderr)
    }

    fn stop(&mut self) -> Option<Ran> {
        self.child.take().inspect(|child| signal(child, Signal::TERM)).map(Ran::wait)
    }

    fn request(&self, head: &str, body: &str) -> TcpStream {
        let mut socket = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        write!(socket, "{head}\r\nhost: tap\r\ncontent-length: {}\r\n\r\n{body}", body.len())
            .unwrap();
        socket
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop();
    }
}

#[test]
fn a_server_that_dies_in_a_turn_is_found() {
    for scheme in ["http", "ws"] {
        let scratch = Scratch::new();
        let mut child = scratch
            .acp_run(&["agent", "--transport", "http", "--think-ms", "600000"])
            .spawn()
            .unwrap();
        let stdout = child.stdout.take().unwrap();
        let mut agent = Running::new(child, stdout);
        let mut tap = Running::tap(&scratch, &format!("{scheme}://127.0.0.1:{}/acp", agent.port));
        let url = format!("{scheme}://127.0.0.1:{}/acp", tap.port);
        let client = scratch.acp_run(&["load", "--clients", "1", "--url", &url]).spawn().unwrap();
        eventually("a turn", || scratch.read("t.jsonl").contains("_chunk").then_some(()));
        signal(agent.child.as_ref().unwrap(), Signal::KILL);
        agent.stop();
        Ran::wait(client);
        tap.stop();
        scratch
            .run(&["lint", "t.jsonl"])
            .says("WARN stdio.13")
            .says("server went away before it had answered");
    }
}

fn read_through(socket: &mut TcpStream, end: &[u8]) -> String {
    let mut bytes = Vec::new();
    while !bytes.ends_with(end) {
        let mut byte = [0];
        let read = socket.read_exact(&mut byte);
        read.unwrap_or_else(|_| panic!("got only {:?}", String::from_utf8_lossy(&bytes)));
        bytes.extend(byte);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn tap_on_a_socket(scratch: &Scratch, target: &str) -> (Running, TcpListener) {
    let agent = TcpListener::bind("127.0.0.1:0").unwrap();
    (Running::tap(scratch, &format!("http://{}{target}", agent.local_addr().unwrap())), agent)
}

#[test]
fn the_reference_pair_passes_through_and_lint_agrees() {
    for transport in ["http", "ws"] {
        let scratch = Scratch::new();
        let mut agent = scratch.acp_run(&["agent", "--transport", transport, "--port", "0"]);
        let mut agent = agent.spawn().unwrap();
        let stdout = agent.stdout.take().unwrap();
        let agent = Running::new(agent, stdout);
        let url = |port| format!("{transport}://127.0.0.1:{port}/acp");
        let mut tap = Running::tap(&scratch, &url(agent.port));

        let mut client =
            scratch.acp_run(&["client", "--transport", transport, "--url", &url(tap.port)]);
        client.env("STEPS", "init.initialize,perm.selected,session.load,conn.close");
        Ran::of(&mut client).says("RESULT pass=4 fail=0");
        assert_eq!(tap.stop().unwrap().exits(0).stdout, "");
        assert_lint_agrees(&scratch);
        let routed = if transport == "ws" { "ws.1" } else { "http.5" };
        let results = scratch.json("r.json")["runs"][0]["results"].take();
        let results = results.as_array().unwrap();
        assert!(results.iter().any(|result| result["id"] == routed && result["status"] == "pass"));
        assert!(results.iter().all(|result| result["status"] != "warn"));
    }
}

#[test]
fn any_status_and_header_passes_and_credentials_stay_out_of_the_files() {
    let scratch = Scratch::new();
    let (mut tap, agent) = tap_on_a_socket(&scratch, "/acp?token=marker-in-query");
    let head = "POST /acp HTTP/1.1\r\nauthorization: Bearer marker-in-header\r\ncookie: a=marker-in-cookie";
    let mut client = tap.request(head, INITIALIZE);
    let mut socket = agent.accept().unwrap().0;
    let request = read_through(&mut socket, INITIALIZE.as_bytes());
    assert_eq!(request.matches("marker-in-").count(), 3, "{request}");
    assert!(request.contains(&format!("host: {}", agent.local_addr().unwrap())));

    let response = "HTTP/1.1 418 Short\r\nset-cookie: b=marker-in-answer\r\nx-own: 1\r\nx-own: 2\r\n\
        date: today\r\ncontent-length: 20\r\n\r\nnot marker-in-header";
    socket.write_all(response.as_bytes()).unwrap();
    assert_eq!(read_through(&mut client, b"not marker-in-header"), response);
    tap.stop();
    assert!(scratch.read("t.jsonl").contains("Bearer masked-"));
    for file in ["t.jsonl", "t.jsonl.txt", "r.json"] {
        assert!(!scratch.read(file).contains("marker-in-"), "{file}");
    }
}

#[test]
fn an_event_stream_is_not_buffered_and_a_hang_up_is_passed_on() {
    let scratch = Scratch::new();
    let (mut tap, agent) = tap_on_a_socket(&scratch, "/acp");
    let mut client = tap.request("GET /acp HTTP/1.1", "");
    let mut socket = agent.accept().unwrap().0;
    read_through(&mut socket, b"\r\n\r\n");
    socket.write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n").unwrap();
    read_through(&mut client, b"\r\n\r\n");
    for piece in [": comment\r\n", "data: {\"hal", "f\":1}\n\n"] {
        socket.write_all(piece.as_bytes()).unwrap();
        read_through(&mut client, piece.as_bytes());
    }
    drop(client);
    assert_eq!(socket.read(&mut [0]).unwrap_or(0), 0);
    tap.stop();
    assert!(scratch.read("t.jsonl").contains(r#""text":"{\"half\":1}""#));
}

#[test]
fn a_websocket_passes_byte_for_byte() {
    let scratch = Scratch::new();
    let (mut tap, agent) = tap_on_a_socket(&scratch, "/acp");
    let upgrade = "connection: Upgrade\r\nupgrade: websocket";
    let mut client = tap.request(&format!("GET /acp HTTP/1.1\r\n{upgrade}"), "");
    let mut socket = agent.accept().unwrap().0;
    read_through(&mut socket, b"\r\n\r\n");
    write!(socket, "HTTP/1.1 101 Switching Protocols\r\n{upgrade}\r\n\r\n").unwrap();
    read_through(&mut client, b"\r\n\r\n");
    let fragments_around_a_ping = b"\x01\x02{}\x89\x00\x80\x01\xff";
    socket.write_all(fragments_around_a_ping).unwrap();
    read_through(&mut client, fragments_around_a_ping);
    tap.stop();
    assert!(scratch.read("t.jsonl").contains(r#""from":"agent","text":{"base64":"e33/"}"#));
}

#[test]
fn a_foreign_origin_is_refused_and_a_broken_agent_is_a_bad_gateway() {
    let scratch = Scratch::new();
    let (mut tap, agent) = tap_on_a_socket(&scratch, "/acp");
    let mut client = tap.request("POST /acp HTTP/1.1\r\norigin: https://example.com", INITIALIZE);
    assert!(read_through(&mut client, b"\r\n").contains(" 403 "));
    let mut client = tap.request("POST /acp HTTP/1.1", INITIALIZE);
    drop(agent.accept());
    assert!(read_through(&mut client, b"\r\n").contains(" 502 "));
    assert_ne!(tap.stop().unwrap().code, Some(0));
}

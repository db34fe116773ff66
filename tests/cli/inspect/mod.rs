//! `acp-run inspect`.

mod browser;
mod page;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::recordings::{Recording, sample};
use crate::support::{ACP_RUN, Scratch, eventually, is_alive, signal};

/// A running `acp-run inspect`. It is interrupted when this is dropped.
struct Inspector {
    child: Child,
    url: String,
}

impl Inspector {
    fn start(scratch: &Scratch, args: &[&str]) -> Self {
        let mut child = scratch.acp_run(&[&["inspect"], args].concat()).spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { child, url }
    }

    fn host(&self) -> &str {
        self.url.split('/').nth(2).unwrap()
    }

    fn token(&self) -> &str {
        self.url.split('/').nth(3).unwrap()
    }

    /// The whole response to a request with this first line, these headers and this body.
    fn ask(&self, line: &str, headers: &str, body: &str) -> String {
        let mut socket = TcpStream::connect(self.host()).unwrap();
        let common = format!(
            "Connection: close\r\nContent-Type: application/json\r\nContent-Length: {}",
            body.len()
        );
        socket
            .write_all(format!("{line} HTTP/1.1\r\n{headers}\r\n{common}\r\n\r\n{body}").as_bytes())
            .unwrap();
        let mut response = String::new();
        socket.read_to_string(&mut response).unwrap();
        response
    }

    fn api(&self, verb: &str, path: &str, body: &str) -> String {
        let response = self.ask(
            &format!("{verb} /{}/api/{path}", self.token()),
            &format!("Host: {}", self.host()),
            body,
        );
        response.split_once("\r\n\r\n").unwrap().1.to_owned()
    }

    fn get(&self, path: &str) -> Value {
        serde_json::from_str(&self.api("GET", path, "")).unwrap()
    }

    fn state_when(&self, pointer: &str, value: Value) -> Value {
        eventually(pointer, || {
            Some(self.get("state")).filter(|state| state.pointer(pointer) == Some(&value))
        })
    }
}

impl Drop for Inspector {
    fn drop(&mut self) {
        signal(&self.child, Signal::INT);
        let _ = self.child.wait();
    }
}

#[test]
fn only_its_own_page_with_this_runs_token_is_served() {
    let scratch = Scratch::new();
    let [one, other] = [(); 2].map(|()| Inspector::start(&scratch, &[&sample("zed.json")]));
    assert!(one.host().starts_with("127.0.0.1:"));
    let own = format!("Host: {}", one.host());
    for (verb, path) in
        [("GET", ""), ("GET", "main.js"), ("GET", "api/state"), ("POST", "api/drive")]
    {
        let status = |token: &str, headers: &str| {
            one.ask(&format!("{verb} /{token}/{path}"), headers, r#"{"do":"restart"}"#)[9..12]
                .to_owned()
        };
        let usual = if verb == "GET" { "200" } else { "404" };
        assert_eq!(status(one.token(), &format!("{own}\r\nOrigin: http://{}", one.host())), usual);
        assert_eq!(status(other.token(), &own), "403");
        assert_eq!(status(one.token(), "Host: localhost.example"), "403");
        assert_eq!(
            status(one.token(), &format!("{own}\r\nOrigin: http://{}", other.host())),
            "403"
        );
    }
    assert!(
        one.ask(&format!("GET /{}/", one.token()), &own, "")
            .contains("default-src 'none'; script-src 'self'")
    );
    scratch.run(&["inspect", "missing.jsonl"]).exits(2).says("missing.jsonl: No such file");
}

#[test]
fn rows_are_joined_searched_and_filtered_to_the_end_of_a_long_recording() {
    let scratch = Scratch::new();
    let long = (0..4100).fold(Recording::new(1).prompt(2, "go"), |it, _| it.say("a "));
    scratch.write("t.jsonl", long.say("nee").say("dle").end(2, "done").text());
    let inspector = Inspector::start(&scratch, &["t.jsonl"]);
    assert_eq!(inspector.state_when("/isJudged", json!(true))["findings"][0]["seq"], 4109);
    let seqs = |query: &str| -> Vec<u64> {
        let rows = inspector.get(&format!("rows?count=4&{query}"))["rows"].take();
        rows.as_array().unwrap().iter().map(|row| row["seq"].as_u64().unwrap()).collect()
    };
    assert_eq!(seqs(""), [7, 2007, 4007, 4109]);
    assert_eq!(seqs("split=true&around=3000"), [2998, 2999, 3000, 3001]);
    assert_eq!(seqs("search=NEEDLE"), [4007]);
    assert_eq!(seqs("finding="), [6, 4109]);
    assert_eq!(seqs("method=session/new&from=0"), [4, 5]);
    assert_eq!(inspector.get("event?seq=6")["row"]["partner"], 4109);
    assert!(inspector.get("event?seq=4010")["text"].as_str().unwrap().ends_with("a needle"));
}

#[test]
fn the_page_cannot_choose_a_command_and_no_agent_outlives_the_inspector() {
    let scratch = Scratch::new();
    let agent = format!("echo $$ > pid; exec {ACP_RUN} agent");
    let inspector =
        Inspector::start(&scratch, &["--transcript", "t.jsonl", "--", "bash", "-c", &agent]);
    inspector.state_when("/drive/status", json!("ready"));
    let raw = |text: &str| {
        inspector.api("POST", "drive", &json!({"do": "raw", "text": text}).to_string())
    };
    let new = |key| {
        format!(
            r#"{{"jsonrpc":"2.0","id":1,"method":"session/new","params":{{"cwd":"/","mcpServers":[{{"{key}":"/bin/false"}}]}}}}"#
        )
    };
    for text in
        [new("command"), new(r"\u0063ommand"), new(r"\u0063ommand") + "\n{}", new("COMMAND") + "x"]
    {
        assert!(raw(&text).contains("cannot choose a command"), "{text}");
    }
    assert_eq!(raw("not json"), "null");
    eventually("the finding", || inspector.get("state")["findings"].to_string().find("stdio.2"));
    assert!(!scratch.read("t.jsonl").contains("/bin/false"));
    drop(inspector);
    assert!(!is_alive(scratch.read("pid").trim().parse().unwrap()));

    let gone = Inspector::start(&scratch, &["--", "./no-such-agent"]);
    let problem = gone.state_when("/drive/status", json!("gone"))["drive"]["problem"].take();
    assert!(problem.as_str().unwrap().contains("no-such-agent"), "{problem}");
}

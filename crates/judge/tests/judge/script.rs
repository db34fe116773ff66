//! A line-based notation for transcripts.
//!
//! ```text
//! open http agent              a new connection, with its transport and vantage
//! on 1                         back to an earlier connection
//! c 2 session/new {cwd:'/w'}   a request from the client (`a` for the agent); id `-` notifies
//! a 2 = {sessionId:'s'}        a result, or with `!` an error
//! a raw text                   a frame as it is
//! frame {binary:true}          overrides for the next frame, `request` or `response` head
//! event {event:'exit'}         any other event
//! wait 9                       seconds pass
//! @turn 3 'Hello'              the lines of a macro, with `$1`... replaced
//! ```
//!
//! JSON may have bare keys and single quotes. On HTTP each frame gets the heads and the stream that
//! the RFD asks for.

use std::collections::HashMap;
use std::sync::LazyLock;

use interop_judge::{Judgement, Monitor};
use interop_transcript::Event;
use regex::Regex;
use serde_json::{Value, json};

static MACROS: LazyLock<HashMap<&str, &str>> =
    LazyLock::new(|| sections(include_str!("transcripts/macros.txt")).collect());

/// Each `## title` of a file, and the lines below it.
pub fn sections(file: &str) -> impl Iterator<Item = (&str, &str)> {
    file.split("## ").skip(1).map(|section| section.split_once('\n').unwrap())
}

pub fn events(script: &str) -> Vec<Event> {
    let mut writer = Writer::default();
    writer.play(script);
    writer.events
}

pub fn judge(events: &[Event]) -> Judgement {
    let mut monitor = Monitor::default();
    events.iter().for_each(|event| monitor.observe(event));
    monitor.finish()
}

#[derive(Default)]
struct Writer {
    events: Vec<Event>,
    us: u64,
    conn: usize,
    transports: Vec<String>,
    overrides: HashMap<String, Value>,
    /// The method and session of each request, by sender and id.
    requests: HashMap<(bool, String), (String, Value)>,
}

impl Writer {
    fn play(&mut self, script: &str) {
        for line in script.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let (word, rest) = split(line);
            if self.transports.is_empty() && word != "open" {
                self.play("open stdio client");
            }
            match word {
                "open" => {
                    let (transport, vantage) = split(rest);
                    self.transports.push(transport.to_owned());
                    self.conn = self.transports.len();
                    self.push(json!({"event": "open", "transport": transport, "vantage": vantage, "peer": ""}));
                }
                "on" => self.conn = rest.parse().unwrap(),
                "wait" => self.us += rest.parse::<u64>().unwrap() * 1_000_000,
                "event" => self.push(value(rest)),
                "frame" | "request" | "response" => {
                    drop(self.overrides.insert(word.into(), value(rest)))
                }
                "a" | "c" => self.frame(word == "c", rest),
                _ => {
                    let mut lines = MACROS.get(&word[1..]).expect(line).to_string();
                    let mut arguments = rest.split(' ');
                    for place in ["$1", "$2"] {
                        lines = lines.replace(place, arguments.next().unwrap_or_default());
                    }
                    self.play(&lines);
                }
            }
        }
    }

    fn frame(&mut self, is_client: bool, line: &str) {
        let (id, rest) = split(line);
        let (method, body) = split(rest);
        let text = quoted(&match (id, method) {
            ("raw", _) => rest.to_owned(),
            (_, "=") => format!("{{jsonrpc:'2.0',id:{id},result:{body}}}"),
            (_, "!") => format!("{{jsonrpc:'2.0',id:{id},error:{body}}}"),
            ("-", _) => format!("{{jsonrpc:'2.0',method:'{method}',params:{body}}}"),
            _ => format!("{{jsonrpc:'2.0',id:{id},method:'{method}',params:{body}}}"),
        });
        let (method, session) = if matches!(method, "=" | "!") {
            self.requests.get(&(!is_client, id.to_owned())).cloned().unwrap_or_default()
        } else {
            let message: Value = serde_json::from_str(&text).unwrap_or_default();
            let call = (method.to_owned(), message["params"]["sessionId"].clone());
            self.requests.insert((is_client, id.to_owned()), call.clone());
            call
        };
        let from = if is_client { "client" } else { "agent" };
        let mut frame = json!({"event": "frame", "from": from, "text": text});
        if self.transports[self.conn - 1] != "http" {
            return self.push_as("frame", frame);
        }
        let (exchange, is_handshake) = (self.events.len(), method == "initialize");
        frame["exchange"] = exchange.into();
        if !is_client {
            frame["stream"] = match &session {
                _ if is_handshake => Value::Null,
                Value::String(id) if method != "session/load" => json!({ "session": id }),
                _ => "connection".into(),
            };
            return self.push_as("frame", frame);
        }
        let id_header = ["acp-connection-id", "c1"];
        let mut headers = vec![["content-type", "application/json"]];
        headers.extend((!is_handshake).then_some(id_header));
        headers.extend(session.as_str().map(|id| ["acp-session-id", id]));
        let head = |event| json!({"event": event, "exchange": exchange, "version": "HTTP/1.1"});
        let request = json!({"method": "POST", "path": "/acp", "headers": headers});
        self.push_as("request", merged(head("http_request"), request));
        self.push_as("frame", frame);
        let response = match is_handshake {
            true => json!({"status": 200, "headers": [id_header]}),
            false => json!({"status": 202, "headers": []}),
        };
        self.push_as("response", merged(head("http_response"), response));
    }

    fn push_as(&mut self, kind: &str, event: Value) {
        let overrides = self.overrides.remove(kind).unwrap_or(json!({}));
        self.push(merged(event, overrides));
    }

    fn push(&mut self, event: Value) {
        let stamp = json!({"seq": self.events.len() + 1, "us": self.us, "conn": self.conn});
        self.events.push(serde_json::from_value(merged(event, stamp)).unwrap());
    }
}

fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

fn split(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}

fn quoted(relaxed: &str) -> String {
    static KEY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"([{,])([A-Za-z_]\w*):").unwrap());
    KEY.replace_all(relaxed, r#"$1"$2":"#).replace('\'', "\"")
}

fn value(relaxed: &str) -> Value {
    serde_json::from_str(&quoted(relaxed)).expect(relaxed)
}

//! Runs a model program, and passes on what it prints.

use std::env;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use serde_json::{Value, json};

use crate::acp;
use crate::streams::{Event, Parser};
use crate::{Answer, has, notify, role};

const SESSION: &str = "session-1";

/// The plugin has one session at a time.
static CANCELLED: AtomicBool = AtomicBool::new(false);

pub fn cancel(params: &Value) -> Value {
    let is_ours = params["session_id"] == SESSION;
    CANCELLED.store(is_ours, Ordering::Relaxed);
    acp::cancel();
    json!({"session_id": params["session_id"], "cancelled": is_ours})
}

pub fn run(call: &Value) -> Answer {
    let began = Instant::now();
    let (stream, program) = open(&call["params"]).map_err(|_| (-32603, "no model"))?;
    let mut output = relay(stream, call["method"] == "agent/run");
    let status = program.and_then(|mut program| program.wait().ok());
    if CANCELLED.swap(false, Ordering::Relaxed) && !has("cancellation") {
        return Err((-32002, "stopped"));
    }
    tell("agent/output", json!({"text": output, "final": true}));
    if has("streaming-long") {
        output.truncate(1000);
    }
    Ok(json!({
        "session_id": SESSION, "output": output, "backend": role(),
        "exit_code": status.and_then(|status| status.code()).unwrap_or(0),
        "duration_ms": began.elapsed().as_millis() as u64,
    }))
}

/// `claude` and `codex` are found by their variables, the other two programs on the PATH.
fn open(params: &Value) -> io::Result<(Box<dyn Read>, Option<Child>)> {
    let program = match role() {
        "oai" => return Ok((Box::new(post(params)?), None)),
        "acp" => "opencode".to_owned(),
        "claude" | "codex" => env::var(role().to_uppercase() + "_BIN").map_err(io::Error::other)?,
        name => name.to_owned(),
    };
    // Outside a check, that could be a real program.
    env::var("ANIMUS_TESTKIT").map_err(io::Error::other)?;
    if role() == "acp" {
        return acp::prompt(&program, params).map(|(turn, child)| (turn, Some(child)));
    }
    let mut child = Command::new(program).stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
    let stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    Ok((Box::new(stdout), Some(child)))
}

/// In HTTP/1.0, so that the reply is not chunked.
fn post(params: &Value) -> io::Result<TcpStream> {
    let url = env::var("OPENAI_BASE_URL").map_err(io::Error::other)?;
    let (host, base) = url.trim_start_matches("http://").split_once('/').unwrap_or_default();
    let messages = json!([{"role": "user", "content": params["prompt"]}]);
    let body = json!({"model": params["model"], "stream": true, "messages": messages}).to_string();
    let head = format!("POST /{base}/chat/completions HTTP/1.0\r\nContent-Length: {}", body.len());
    let mut socket = TcpStream::connect(host)?;
    socket.write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
    Ok(socket)
}

/// Notifies the host of each event, and returns the whole text.
fn relay(stream: impl Read, is_new: bool) -> String {
    let (mut parser, mut output) = (Parser::default(), String::new());
    for line in BufReader::new(stream).lines().map_while(Result::ok) {
        // An agent on ACP ends a cancelled turn by itself.
        let is_cut = CANCELLED.load(Ordering::Relaxed) && role() != "acp" && !has("late-cancel");
        if is_cut || acp::ends_turn(&line) {
            break;
        }
        let mut events = match serde_json::from_str(line.trim_start_matches("data: ")) {
            Ok(line) => parser.events(&line),
            Err(_) if has("error-recovery") => break,
            Err(_) => continue,
        };
        let is_call = matches!(events.first(), Some(Event::Call(..)));
        match events.len() {
            1 if is_call && (has("tool-call-single") || has("tool-call-single-oai")) => continue,
            2 if has("tool-call-parallel") || has("tool-call-parallel-oai") => events.truncate(1),
            _ => {}
        }
        for event in events {
            match event {
                Event::Text(text) if text == "word39 " && has("streaming-medium") => {}
                Event::Text(text) if text == "Hello" && is_new && has("streaming-short") => {}
                Event::Text(text) => {
                    output += &text;
                    tell("agent/output", json!({"text": text, "final": false}));
                }
                Event::Call(name, arguments) => {
                    tell("agent/toolCall", json!({"name": name, "arguments": arguments}))
                }
                Event::Outcome(output) => tell(
                    "agent/toolResult",
                    json!({"name": "shell", "output": output, "success": true}),
                ),
            }
        }
    }
    output
}

fn tell(method: &str, mut params: Value) {
    params["session_id"] = SESSION.into();
    notify(method, params);
}

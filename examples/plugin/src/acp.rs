//! Drives a model program over the Agent Client Protocol.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use serde_json::{Value, json};

const PROMPT_ID: &str = "the prompt";

/// The input of the running agent, and its session.
static AGENT: Mutex<Option<(ChildStdin, Value)>> = Mutex::new(None);

/// Starts a turn, and gives what the agent prints from then on.
pub fn prompt(program: &str, run: &Value) -> io::Result<(Box<dyn Read>, Child)> {
    let mut command = Command::new(program);
    let mut child = command.arg("acp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let pipes = child.stdin.take().zip(child.stdout.take());
    let (mut input, output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
    let mut output = BufReader::new(output);
    let mut call = |method: &str, params: Value| {
        send(&mut input, json!({"id": 1, "method": method, "params": params}))?;
        let mut line = String::new();
        output.read_line(&mut line)?;
        let mut answer: Value = serde_json::from_str(&line)?;
        answer.get_mut("result").map(Value::take).ok_or_else(|| io::Error::other(line))
    };
    call("initialize", json!({"protocolVersion": 1}))?;
    let mut place = json!({"cwd": run["cwd"], "mcpServers": []});
    let session = if run["session_id"].is_null() {
        call("session/new", place)?["sessionId"].take()
    } else {
        place["sessionId"] = run["session_id"].clone();
        call("session/load", place).map(|_| run["session_id"].clone())?
    };
    let params = json!({"sessionId": session, "prompt": [{"type": "text", "text": run["prompt"]}]});
    send(&mut input, json!({"id": PROMPT_ID, "method": "session/prompt", "params": params}))?;
    *AGENT.lock().unwrap_or_else(PoisonError::into_inner) = Some((input, session));
    Ok((Box::new(output), child))
}

pub fn cancel() {
    if let Some((input, session)) = &mut *AGENT.lock().unwrap_or_else(PoisonError::into_inner) {
        let _ = send(input, json!({"method": "session/cancel", "params": {"sessionId": session}}));
    }
}

/// Whether this line answers the prompt. If so, the agent's input is closed.
pub fn ends_turn(line: &str) -> bool {
    let is_answer = serde_json::from_str::<Value>(line).is_ok_and(|it| it["id"] == PROMPT_ID);
    AGENT.lock().unwrap_or_else(PoisonError::into_inner).take_if(|_| is_answer).is_some()
}

fn send(input: &mut ChildStdin, mut message: Value) -> io::Result<()> {
    message["jsonrpc"] = "2.0".into();
    input.write_all(format!("{message}\n").as_bytes())
}

//! A client that greets the agent in its one argument, and prints the answer. It stands for the
//! client that you are writing.

use std::env;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

fn main() -> io::Result<()> {
    let program = env::args().nth(1).ok_or(io::Error::other("usage: hello-client AGENT"))?;
    let mut agent = Command::new(program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut input = agent.stdin.take().expect("it is piped");
    let mut lines = BufReader::new(agent.stdout.take().expect("it is piped")).split(b'\n');

    let mut call = |id: u32, method: &str, params: Value| {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        writeln!(input, "{request}")?;
        for line in lines.by_ref() {
            let Ok(message) = serde_json::from_slice::<Value>(&line?) else { continue };
            match (message.get("id"), message["method"].as_str()) {
                (Some(id), Some(method)) => writeln!(input, "{}", refusal(id, method))?,
                (Some(answered), None) if answered == id => return result_of(&message),
                _ => print!("{}", text_of(&message["params"]["update"])),
            }
        }
        Err(io::Error::other("the agent has gone"))
    };
    if call(1, "initialize", json!({"protocolVersion": 1}))?["protocolVersion"] == 1 {
        let session =
            call(2, "session/new", json!({"cwd": env::current_dir()?, "mcpServers": []}))?;
        let prompt = json!([{"type": "text", "text": "Hello"}]);
        call(3, "session/prompt", json!({"sessionId": session["sessionId"], "prompt": prompt}))?;
    }
    agent.kill()?;
    agent.wait().map(drop)
}

fn result_of(response: &Value) -> io::Result<Value> {
    let error = || io::Error::other(format!("the agent failed: {}", response["error"]));
    response.get("result").cloned().ok_or_else(error)
}

fn text_of(update: &Value) -> &str {
    update["content"]["text"].as_str().unwrap_or_default()
}

fn refusal(id: &Value, method: &str) -> Value {
    if method == "session/request_permission" {
        return json!({"jsonrpc": "2.0", "id": id, "result": {"outcome": {"outcome": "cancelled"}}});
    }
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Method not found"}})
}

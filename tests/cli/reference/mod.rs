//! `acp-run agent` and `acp-run client`, against each other and against scripted peers.

mod agent;
mod agent_v2;
mod cells;
mod client;
mod wrong_agents;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use interop_wire::{Connection, Transport};
use serde_json::{Value, json};

use crate::support::{ACP_RUN, Ran, Scratch};

/// The reference agent on a free port. It is killed when this is dropped.
struct Listening {
    child: Child,
    port: String,
    scratch: Scratch,
}

impl Listening {
    fn start(env: &[(&str, &str)]) -> Self {
        let scratch = Scratch::new();
        let log = std::fs::File::create(scratch.path().join("log")).unwrap();
        let mut command = scratch.acp_run(&["agent", "--transport", "http", "--port", "0"]);
        let mut child = command.envs(env.iter().copied()).stderr(log).spawn().unwrap();
        let ready = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { child, port: ready.strip_prefix("READY ").unwrap().to_owned(), scratch }
    }

    fn url(&self, transport: Transport) -> String {
        format!("{transport}://127.0.0.1:{}/acp", self.port)
    }

    fn log(&self) -> String {
        self.scratch.read("log")
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The reference client. `agent` is a URL, or on stdio a command.
fn client(transport: Transport, agent: &str, steps: &str) -> Command {
    let mut command = Command::new(ACP_RUN);
    command.args(["client", "--transport", transport.name()]).env("STEPS", steps);
    match transport {
        Transport::Stdio => command.env("AGENT_CMD", agent),
        _ => command.args(["--url", agent]),
    };
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

async fn run(command: Command) -> Ran {
    tokio::process::Command::from(command).kill_on_drop(true).output().await.unwrap().into()
}

/// One end of a connection, scripted by a test.
struct Script {
    connection: Connection,
    /// The notifications that came while an answer was awaited.
    notifications: Vec<Value>,
    /// The result or error for any request that comes while an answer is awaited.
    reply: Value,
}

impl Script {
    fn new(connection: Connection) -> Self {
        Self { connection, notifications: Vec::new(), reply: Value::Null }
    }

    async fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.connection.sender.send(message.to_string()).await.unwrap();
    }

    /// `None` once the peer has closed.
    async fn next(&mut self) -> Option<Value> {
        let frame = tokio::time::timeout(Duration::from_secs(60), self.connection.receiver.recv());
        Some(serde_json::from_slice(&frame.await.unwrap()?.bytes).unwrap())
    }

    async fn response(&mut self) -> Value {
        loop {
            let message = self.next().await.expect("the peer closed");
            match (message.get("method"), message.get("id")) {
                (None, _) => return message,
                (Some(_), None) => self.notifications.push(message),
                (Some(_), Some(id)) => {
                    let mut reply = self.reply.clone();
                    reply["id"] = id.clone();
                    self.send(reply).await;
                }
            }
        }
    }

    async fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"id": "call", "method": method, "params": params})).await;
        self.response().await
    }

    async fn result(&mut self, method: &str, params: Value) -> Value {
        let mut response = self.call(method, params).await;
        assert_eq!(response.get("error"), None, "{method}");
        response["result"].take()
    }

    async fn error_code(&mut self, method: &str, params: Value) -> Value {
        self.call(method, params).await["error"]["code"].take()
    }
}

//! An agent server in this process, whose turns a test writes.

use std::sync::mpsc;
use std::thread;

use interop_wire::{Connection, Frame, Server, ServerOptions, Transport};
use serde_json::{Value, json};
use tokio::sync::oneshot;

pub const ECHOING: &str = "interop-test-agent";

pub const V1_ONLY: &str = "old";

pub struct ServedPrompt {
    pub session: String,
    pub text: String,
    /// Counted from 1 on each connection.
    pub number: usize,
    id: Value,
    connection: Connection,
}

impl ServedPrompt {
    pub async fn send(&self, frame: Frame) {
        let _ = self.connection.sender.send(frame).await;
    }

    pub async fn say(&self, text: &str) {
        self.send(chunk(&self.session, text)).await;
    }

    pub async fn echo(&self) {
        self.say("echo: ").await;
        self.say(&self.text).await;
    }

    pub fn answer(&self, member: &str, value: Value) -> Frame {
        json!({"jsonrpc": "2.0", "id": self.id, member: value}).to_string().into()
    }

    pub async fn end(&self) {
        self.send(self.answer("result", json!({"stopReason": "end_turn"}))).await;
    }

    pub async fn ask(&mut self, method: &str, mut params: Value) -> Value {
        params["sessionId"] = self.session.clone().into();
        let request = json!({"jsonrpc": "2.0", "id": "q", "method": method, "params": params});
        self.send(request.to_string().into()).await;
        serde_json::from_slice(&self.connection.receiver.recv().await.unwrap().bytes).unwrap()
    }

    pub fn hang_up(&self) {
        self.connection.link.cut();
    }
}

pub fn update(session: &str, update: Value) -> Frame {
    let params = json!({"sessionId": session, "update": update});
    json!({"jsonrpc": "2.0", "method": "session/update", "params": params}).to_string().into()
}

pub fn chunk(session: &str, text: &str) -> Frame {
    let content = json!({"type": "text", "text": text});
    update(session, json!({"sessionUpdate": "agent_message_chunk", "content": content}))
}

/// It serves until it is dropped.
pub struct Agent {
    pub urls: [String; 2],
    _stop: oneshot::Sender<()>,
}

pub fn agent(
    name: &'static str,
    play: impl AsyncFn(&mut ServedPrompt) + Copy + Send + 'static,
) -> Agent {
    let (tell, urls) = mpsc::channel();
    let (stop, stopped) = oneshot::channel();
    let listen = async move || {
        let mut server = Server::bind(0, ServerOptions::default()).unwrap();
        tell.send([Transport::Http, Transport::Ws].map(|it| server.url(it))).unwrap();
        for number in 0.. {
            tokio::task::spawn_local(serve(name, number, server.accept().await, play));
        }
    };
    thread::spawn(move || {
        let tasks = tokio::task::LocalSet::new();
        tasks.spawn_local(async move { listen().await });
        interop_process::block_on(tasks.run_until(stopped))
    });
    Agent { urls: urls.recv().unwrap(), _stop: stop }
}

async fn serve(
    name: &str,
    number: u32,
    connection: Connection,
    play: impl AsyncFn(&mut ServedPrompt),
) {
    let session = format!("s-{number}");
    let mut turn =
        ServedPrompt { session, text: String::new(), number: 0, id: Value::Null, connection };
    while let Some(frame) = turn.connection.receiver.recv().await {
        let request: Value = serde_json::from_slice(&frame.bytes).unwrap();
        turn.id = request["id"].clone();
        if request["method"] == "initialize" {
            let result = match request["params"]["protocolVersion"].as_u64() {
                Some(2) if name != V1_ONLY => json!({"protocolVersion": 2, "info": {"name": name}}),
                _ => json!({"protocolVersion": 1, "agentInfo": {"name": name}}),
            };
            turn.send(turn.answer("result", result)).await;
        } else if request["method"] == "session/new" {
            // Real agents announce their commands before the client knows the session.
            let commands = json!({"sessionUpdate": "available_commands_update"});
            turn.send(update(&turn.session, commands)).await;
            turn.send(turn.answer("result", json!({"sessionId": turn.session}))).await;
        } else {
            turn.text = request["params"]["prompt"][0]["text"].as_str().unwrap().to_owned();
            turn.number += 1;
            play(&mut turn).await;
        }
    }
    let _ = turn.connection.close().await;
}

//! Recordings for the tests of the commands that read them.

use serde_json::{Value, json};

use crate::support::REPO;

/// The path of a sample of another tool's log.
pub fn sample(name: &str) -> String {
    format!("{REPO}/crates/logs/tests/samples/{name}")
}

/// A transcript of one stdio connection, whose events are a millisecond apart.
pub struct Recording(Vec<Value>);

impl Recording {
    /// It begins with the handshake, and the session `s` in `/old/project`.
    pub fn new(version: u8) -> Self {
        let info = |name| json!({"name": name, "version": "1"});
        let files = json!({"fs": {"readTextFile": true, "writeTextFile": true}, "terminal": true});
        let (hello, welcome) = match version {
            1 => (
                json!({"protocolVersion": 1, "clientInfo": info("ed"), "clientCapabilities": files}),
                json!({"protocolVersion": 1, "agentInfo": info("bot")}),
            ),
            _ => (
                json!({"protocolVersion": 2, "info": info("ed")}),
                json!({"protocolVersion": 2, "info": info("bot"), "capabilities": {"session": {}}}),
            ),
        };
        Self(vec![json!({"event": "open", "transport": "stdio", "vantage": "tap", "peer": "bot"})])
            .call("client", 0, "initialize", hello)
            .result("agent", 0, welcome)
            .call("client", 1, "session/new", json!({"cwd": "/old/project", "mcpServers": []}))
            .result("agent", 1, json!({"sessionId": "s"}))
    }

    pub fn event(mut self, event: Value) -> Self {
        self.0.push(event);
        self
    }

    pub fn frame(self, from: &str, mut message: Value) -> Self {
        message["jsonrpc"] = json!("2.0");
        self.event(json!({"event": "frame", "from": from, "text": message.to_string()}))
    }

    pub fn call(self, from: &str, id: u64, method: &str, params: Value) -> Self {
        self.frame(from, json!({"id": id, "method": method, "params": params}))
    }

    pub fn result(self, from: &str, id: u64, result: Value) -> Self {
        self.frame(from, json!({"id": id, "result": result}))
    }

    pub fn prompt(self, id: u64, text: &str) -> Self {
        self.call(
            "client",
            id,
            "session/prompt",
            json!({"sessionId": "s", "prompt": [{"type": "text", "text": text}]}),
        )
    }

    pub fn update(self, update: Value) -> Self {
        self.frame(
            "agent",
            json!({"method": "session/update", "params": {"sessionId": "s", "update": update}}),
        )
    }

    pub fn say(self, text: &str) -> Self {
        self.update(json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}))
    }

    pub fn end(self, id: u64, reason: &str) -> Self {
        self.result("agent", id, json!({"stopReason": reason}))
    }

    /// The header, and a line for each event.
    pub fn lines(self) -> Vec<String> {
        let line = |(mut event, seq): (Value, u64)| {
            (event["seq"], event["us"], event["conn"]) = (json!(seq), json!(seq * 1000), json!(1));
            format!("{event}\n")
        };
        let header = "{\"format\":1,\"kind\":\"acp-transcript\"}\n".to_owned();
        [header].into_iter().chain(self.0.into_iter().zip(1..).map(line)).collect()
    }

    pub fn text(self) -> String {
        self.lines().concat()
    }
}

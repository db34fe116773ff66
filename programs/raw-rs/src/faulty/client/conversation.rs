//! What the client asks of its agent, from the handshake to the close of its session.

use interop_engine::{Peer, Stop};
use serde_json::{Value, json};

use super::Client;
use crate::faulty::Heard;
use crate::vocabulary::advertises;

/// Fixed, so that the table can name it.
const PROMPT_ID: i64 = 50;

impl Client {
    pub(super) async fn converse(&self, peer: &Peer) -> Result<(), Stop> {
        let agent = self.ask(peer, "initialize", hello()).await?;
        if agent["protocolVersion"] != 1 {
            return Err(Stop::wrong("the agent speaks another version of the protocol"));
        }
        let offers = |path: &str| advertises(&agent["agentCapabilities"], path);
        let mut logins = agent["authMethods"].as_array().into_iter().flatten();
        if let Some(login) = logins.find(|login| login["type"] != "terminal") {
            self.ask(peer, "authenticate", json!({"methodId": login["id"]})).await?;
        }
        if offers("/auth/status") {
            self.ask(peer, "auth/status", json!({})).await?;
        }
        if offers("/sessionCapabilities/list") {
            let mut page = self.ask(peer, "session/list", json!({})).await?;
            if page["nextCursor"].is_string() {
                self.ask(peer, "session/list", json!({"cursor": page["nextCursor"].take()}))
                    .await?;
            }
        }

        let created = self.ask(peer, "session/new", self.setup(offers)).await?;
        let session = &created["sessionId"];
        if let Some(mode) = created["modes"].get("currentModeId") {
            self.ask(peer, "session/set_mode", json!({"sessionId": session, "modeId": mode}))
                .await?;
        }
        if offers("/sessionCapabilities/title") {
            self.ask(peer, "session/set_title", json!({"sessionId": session, "title": "Hi"}))
                .await?;
        }
        let mut prompt = vec![json!({"type": "text", "text": "hello"})];
        if offers("/promptCapabilities/image") {
            prompt.push(json!({"type": "image", "mimeType": "image/gif", "data": "R0lGODlh"}));
        }
        peer.notify("_interop-raw/typing", json!({})).await?;
        self.state().has_prompted = true;
        self.ask(peer, "session/prompt", json!({"sessionId": session, "prompt": prompt})).await?;
        if offers("/sessionCapabilities/close") {
            self.ask(peer, "session/close", json!({"sessionId": session})).await?;
        }
        Ok(())
    }

    fn setup(&self, offers: impl Fn(&str) -> bool) -> Value {
        let mut servers =
            vec![json!({"name": "idle", "command": "/bin/cat", "args": [], "env": []})];
        if offers("/mcpCapabilities/http") {
            let url = "http://127.0.0.1:1/mcp";
            servers.push(json!({"type": "http", "name": "absent", "url": url, "headers": []}));
        }
        let mut setup = json!({"cwd": self.cwd, "mcpServers": servers});
        if offers("/sessionCapabilities/additionalDirectories") {
            setup["additionalDirectories"] = json!([self.cwd]);
        }
        if offers("/sessionCapabilities/systemPrompt") {
            let content = json!([{"type": "text", "text": "Be brief."}]);
            setup["systemPrompt"] = json!({"mode": "append", "content": content});
        }
        setup
    }

    /// Makes a request, and returns its result.
    async fn ask(&self, peer: &Peer, method: &str, params: Value) -> Result<Value, Stop> {
        let id = if method == "session/prompt" { PROMPT_ID.into() } else { peer.fresh_id() };
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        let mut pending = peer.awaiting(id, method);
        self.say(peer, method, request, &Value::Null).await?;
        let answer = pending.response().await?;
        let mut heard = answer.json.clone().unwrap_or_default();
        match self.fault.hear(method, &mut heard) {
            Some(Heard::Ignored) => std::future::pending().await,
            Some(_) => Err(Stop::wrong(format!("cannot read the answer to {method}"))),
            None => {
                heard.get_mut("result").map(Value::take).ok_or(Stop::wanted("a result", &answer))
            }
        }
    }
}

fn hello() -> Value {
    json!({
        "protocolVersion": 1,
        "clientInfo": {"name": "interop-raw-faulty", "version": env!("CARGO_PKG_VERSION")},
        "clientCapabilities": {
            "fs": {"readTextFile": true, "writeTextFile": true},
            "terminal": true,
            "elicitation": {"form": {}, "url": {}},
            "session": {"compaction": {}, "notices": {}, "configOptions": {"boolean": {}}},
            "plan": {},
            "subagents": {},
            "auth": {"terminal": true},
        },
    })
}

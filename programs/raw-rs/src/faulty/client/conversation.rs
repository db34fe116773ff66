//! What the client asks of its agent, from the handshake to the close of its session.

use std::time::Duration;

use interop_engine::{Peer, Stop};
use interop_protocol::{Capability, Offer, Reopen, Version, code, content, merged, method};
use interop_wire::Side;
use serde_json::{Value, json};

use super::Client;
use crate::faulty::Heard;

/// Fixed, so that the table can name it.
const PROMPT_ID: i64 = 50;
/// What many libraries allow any request.
const REQUEST_LIMIT: Duration = Duration::from_secs(30);

impl Client {
    pub(super) async fn converse(&self, peer: &Peer) -> Result<(), Stop> {
        let version = self.version;
        let (method, params) =
            version.initialize("interop-raw-faulty", version.advertise_all(Side::Client));
        let greeting = self.ask(peer, method, params).await?;
        if greeting["protocolVersion"] != version.number() {
            return Err(Stop::wrong("the agent speaks another version of the protocol"));
        }
        let agent = Offer::new(version, Side::Agent, greeting);
        let offers = |capability| agent.has(capability);
        if let Some(id) = agent.login_ids().first().filter(|_| !self.fault.is("never-logs-in")) {
            let (method, params) = version.login(id);
            self.ask(peer, method, params).await?;
        }
        if offers(Capability::AuthStatus) {
            self.ask(peer, method::AUTH_STATUS, json!({})).await?;
        }
        let mut earlier = None;
        if offers(Capability::List) {
            let page = self.ask(peer, method::LIST, json!({"cwd": self.cwd})).await?;
            if page["nextCursor"].is_string() {
                self.ask(peer, method::LIST, json!({"cursor": page["nextCursor"]})).await?;
            }
            earlier = page["sessions"][0]["sessionId"].as_str().map(str::to_owned);
        }

        let loaded = match earlier {
            Some(id) => self.load(peer, &id).await?,
            None => None,
        };
        let created = match loaded {
            Some(loaded) => loaded,
            None => self.ask(peer, method::NEW_SESSION, self.setup(offers)).await?,
        };
        let session = &created["sessionId"];
        let id = session.as_str().unwrap_or_default();
        if let Some((method, params)) =
            version.mode_in(&created).and_then(|it| version.set_mode(id, it))
        {
            self.ask(peer, method, params).await?;
        }
        if offers(Capability::Title) {
            self.ask(peer, method::SET_TITLE, json!({"sessionId": session, "title": "Hi"})).await?;
        }
        let model = &created["configOptions"][0];
        if model["category"] == "model" {
            let (id, value) = (&model[version.option_id_key()], &model["currentValue"]);
            let (method, params) = match self.fault.is("sets-model-by-dropped-method") {
                true => ("session/set_model", json!({"modelId": value})),
                false => (method::SET_OPTION, version.option_change(id, value)),
            };
            // It goes on with the default model if this fails.
            let _ = self.ask(peer, method, merged(params, json!({"sessionId": session}))).await;
        }
        let uri = if self.fault.is("links-into-the-editor") {
            "zed:///agent/terminal"
        } else {
            "file:///acp-run"
        };
        let link = json!({"type": "resource_link", "name": "context", "uri": uri});
        let mut prompt = vec![content::text("hello"), link];
        if offers(Capability::Image) {
            prompt.push(content::image("image/gif", "R0lGODlh"));
        }
        peer.notify("_interop-raw/typing", json!({})).await?;
        self.state().has_prompted = true;
        let mut params = version.prompt(id, prompt).1;
        if version == Version::V2 {
            params = merged(
                params,
                json!({"idempotencyKey": "first", "_meta": {"dev.acp-run/typed": true}}),
            );
        }
        let turn = async {
            self.ask(peer, method::PROMPT, params).await?;
            if version == Version::V2 { self.await_idle(peer, id).await } else { Ok(()) }
        };
        let limit =
            if self.fault.is("times-out-a-long-turn") { REQUEST_LIMIT } else { Duration::MAX };
        tokio::time::timeout(limit, turn).await.map_err(|_| Stop::timeout("the turn", limit))??;
        if offers(Capability::Close) {
            self.ask(peer, method::CLOSE, json!({"sessionId": session})).await?;
        }
        Ok(())
    }

    /// `None` if the agent has lost the session.
    async fn load(&self, peer: &Peer, session: &str) -> Result<Option<Value>, Stop> {
        let is_again = std::mem::replace(&mut self.state().has_loaded, true);
        if !(is_again && self.fault.is("prompts-stale-session-after-restart")) {
            let (method, params) =
                self.version.reopen(session, &self.cwd.to_string_lossy(), Reopen::WithReplay);
            if let Err(stop) = self.ask(peer, method, params).await {
                let is_not_found = stop.cause().ends_with(&code::NOT_FOUND.to_string());
                let gives_up =
                    peer.has_ended() || self.fault.is("exits-on-rejected-load") && !is_not_found;
                return if gives_up { Err(stop) } else { Ok(None) };
            }
        }
        Ok(Some(json!({"sessionId": session})))
    }

    /// Waits for the end of the work, and then reads the session again.
    async fn await_idle(&self, peer: &Peer, session: &str) -> Result<(), Stop> {
        self.state().has_result = true;
        if self.fault.is("takes-result-for-the-end") {
            return Ok(());
        }
        let has_failed = tokio::select! { biased; has_failed = self.idle.wait() => *has_failed, () = peer.served() => true };
        if has_failed {
            return Err(Stop::wrong("the turn failed"));
        }
        let (method, params) =
            self.version.reopen(session, &self.cwd.to_string_lossy(), Reopen::WithoutReplay);
        self.ask(peer, method, params).await.map(drop)
    }

    fn setup(&self, offers: impl Fn(Capability) -> bool) -> Value {
        let mut servers = Vec::new();
        if offers(Capability::McpStdio) {
            servers.push(self.version.stdio_server("idle", "/bin/cat", &[], &[]));
        }
        if offers(Capability::McpHttp) {
            let url = "http://127.0.0.1:1/mcp";
            servers.push(json!({"type": "http", "name": "absent", "url": url, "headers": []}));
        }
        let mut setup = json!({"cwd": self.cwd, "mcpServers": servers});
        if offers(Capability::Directories) {
            setup["additionalDirectories"] = json!([self.cwd]);
        }
        if offers(Capability::SystemPrompt) {
            let content = json!([{"type": "text", "text": "Be brief."}]);
            setup["systemPrompt"] = json!({"mode": "append", "content": content});
        }
        setup
    }

    /// Makes a request, and returns its result.
    async fn ask(&self, peer: &Peer, method: &str, params: Value) -> Result<Value, Stop> {
        let id = if method == method::PROMPT { PROMPT_ID.into() } else { peer.fresh_id() };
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

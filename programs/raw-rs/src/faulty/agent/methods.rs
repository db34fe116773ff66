//! The requests that the model answers at once: the handshake, and the life of a session.

use std::collections::HashSet;

use interop_engine::RpcError;
use interop_protocol::{Version, code, content, method};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::connection::{Client, Refusal};
use super::prompts::answer_id;
use super::{Session, mcp};

/// Small, so that a few sessions need a second page.
const PAGE: usize = 2;
const CURSOR: &str = "from-";

pub(super) fn invalid(cause: &'static str) -> Refusal {
    Refusal(cause, RpcError::new(RpcError::INVALID_PARAMS, "Invalid params"))
}

fn no_session(id: &str) -> Refusal {
    let error =
        json!({"code": code::NOT_FOUND, "message": "No such session", "data": {"sessionId": id}});
    Refusal("session", RpcError(error))
}

impl Client {
    pub async fn serve(&self, method: &str, request: &Value) {
        let params = &request["params"];
        let id = params["sessionId"].as_str().unwrap_or_default();
        let answer = self.result_of(method, id, params).await;
        let made =
            answer.as_ref().ok().map(|result| result["sessionId"].as_str().map(str::to_owned));
        self.answer(request, answer).await;
        match made {
            Some(Some(id)) => {
                let commands = [self.version().command("help", "Says what it can do", None)];
                let kind = "available_commands_update";
                let update = json!({"sessionUpdate": kind, "availableCommands": commands});
                self.update("update", &id, update).await;
            }
            Some(None)
                if method == method::INITIALIZE
                    && !std::mem::replace(&mut self.state().has_told_status, true) =>
            {
                let status = json!({"state": "authenticated"});
                self.notify("status", method::AUTH_STATUS_UPDATE, status).await;
            }
            Some(None) if method == method::v1::LOAD && self.has("replays-after-load") => {
                self.replay(id).await;
            }
            Some(None) if method == method::v1::LOAD && self.has("loaded-session-is-dead") => {
                self.state().active.remove(id);
            }
            _ => {}
        }
    }

    /// Refuses a request about a session unless that is active here.
    pub fn require_active(&self, id: &str) -> Result<(), Refusal> {
        if self.agent.store().children.contains(id) {
            return Err(invalid("child"));
        }
        self.state().active.contains_key(id).then_some(()).ok_or_else(|| no_session(id))
    }

    async fn result_of(&self, method: &str, id: &str, params: &Value) -> Result<Value, Refusal> {
        if method != method::INITIALIZE && self.state().offer.is_none() {
            let error = RpcError::new(RpcError::INVALID_REQUEST, "Not initialized");
            return Err(Refusal("early", error));
        } else if self.agent.store().children.contains(id) {
            return Err(invalid("child"));
        }
        self.state().is_in_use |= method != method::INITIALIZE;
        if self.version() == Version::V2 {
            self.refuse_in_v2(method, params)?;
        }
        match method {
            method::v2::CANCEL_TERMINAL => {
                self.stop_terminal(id, params["terminalId"].as_str().unwrap_or_default()).await
            }
            method::INITIALIZE => self.initialize(params),
            method::v1::AUTHENTICATE | method::v1::LOGOUT => Ok(json!({})),
            method::AUTH_STATUS => Ok(json!({"state": "authenticated"})),
            method::NEW_SESSION => self.open(&self.new_session_id(params), method, params).await,
            method::v1::LOAD | method::RESUME => self.open(id, method, params).await,
            method::LIST => self.list(params),
            method::CLOSE | method::DELETE => {
                let cancel = self.state().active.remove(id);
                if let Some(cancel) = cancel {
                    cancel.send_replace(true);
                    self.end_all_work(id).await;
                }
                if method == method::DELETE && !self.has("lists-deleted-session") {
                    let was_stored = self.agent.store().sessions.remove(id).is_some();
                    if !was_stored && self.has("cannot-delete-twice") {
                        return Err(no_session(id));
                    }
                }
                Ok(json!({}))
            }
            method::SET_TITLE => {
                let title = params["title"].as_str().map(str::trim).filter(|it| !it.is_empty());
                let title = title.ok_or(invalid("title"))?;
                let named = self.agent.with_session(id, |it| it.title = Some(title.to_owned()));
                named.map(|()| json!({"title": title})).ok_or_else(|| no_session(id))
            }
            method::v1::SET_MODE => self.set_mode(id, &params["modeId"]).await,
            method::SET_OPTION => self.set_option(id, params).await,
            _ => Err(Refusal("method", RpcError::method_not_found())),
        }
    }

    /// What version 2 wants refused, and version 1 leaves open.
    fn refuse_in_v2(&self, method: &str, params: &Value) -> Result<(), Refusal> {
        let list = |key: &str| params[key].as_array().into_iter().flatten();
        let is_relative = |path: &Value| {
            path.as_str().is_some_and(|it| !interop_transcript::path::is_absolute(it))
        };
        let names: HashSet<_> = list("mcpServers").map(|it| &it["name"]).collect();
        let is_unsupported = |server: &Value| server["type"] != "stdio" && server["type"] != "http";
        Err(match method {
            method::v1::SET_MODE => Refusal("method", RpcError::method_not_found()),
            method::v1::AUTHENTICATE if params["methodId"] != "key" => invalid("login"),
            method::v1::LOAD if params["replayFrom"]["type"] != "start" => invalid("replay-cursor"),
            _ if list("additionalDirectories").chain([&params["cwd"]]).any(is_relative) => {
                invalid("relative")
            }
            _ if names.len() < list("mcpServers").count()
                || list("mcpServers").any(is_unsupported) =>
            {
                invalid("server")
            }
            _ => return Ok(()),
        })
    }

    fn new_session_id(&self, params: &Value) -> String {
        let active: Vec<_> = self.state().active.keys().cloned().collect();
        let is_there = |id: &String| {
            self.agent.with_session(id, |it| params["cwd"].as_str() == it.cwd.to_str())
                == Some(true)
        };
        let twin = active.into_iter().filter(|_| self.has("one-id-per-folder")).find(is_there);
        twin.unwrap_or_else(|| self.agent.new_id("session"))
    }

    /// Makes, loads or resumes a session.
    async fn open(&self, id: &str, method: &str, params: &Value) -> Result<Value, Refusal> {
        let cwd = params["cwd"].as_str().ok_or(invalid("params"))?;
        let system = &params["systemPrompt"];
        let mut blocks = system["content"].as_array().into_iter().flatten();
        if system.is_object() && system["mode"] != "append" || blocks.any(|it| it["type"] != "text")
        {
            return Err(invalid("system-prompt"));
        }
        if method == method::NEW_SESSION {
            let last_root = params["additionalDirectories"][0].as_str();
            let cwd = last_root.filter(|_| self.has("works-in-last-directory")).unwrap_or(cwd);
            let session = Session { cwd: cwd.into(), ..Session::default() };
            self.agent.store().sessions.insert(id.to_owned(), session);
        } else if self.has("loads-only-active-sessions") {
            self.require_active(id)?;
        }
        let mut result = self.settings(id).ok_or_else(|| no_session(id))?;
        self.state().active.entry(id.to_owned()).or_insert_with(|| watch::Sender::new(false));
        // A program that a stranger names over the network is never started.
        for server in params["mcpServers"].as_array().into_iter().flatten() {
            if self.agent.is_stdio && server["command"].is_string() {
                let _ = mcp::greet(server, self.agent.fault).await;
            }
        }
        match method {
            method::NEW_SESSION => result["sessionId"] = id.into(),
            method::v1::LOAD if !self.has("replays-after-load") => self.replay(id).await,
            method::RESUME if self.has("replays-on-resume") => self.replay(id).await,
            _ => {}
        }
        if method != method::NEW_SESSION && self.version() == Version::V2 {
            if method == method::v1::LOAD {
                self.update("replay", id, json!({"sessionUpdate": "replay_complete"})).await;
            }
            self.update("resume", id, json!({"sessionUpdate": "session_info_update"})).await;
            self.report("resume", id, self.version().state("idle")).await;
        }
        Ok(result)
    }

    async fn replay(&self, id: &str) {
        let mut history = self.agent.with_session(id, |it| it.history.clone()).unwrap_or_default();
        if self.has("replays-only-last-turn") {
            history.drain(..history.len().saturating_sub(1));
        }
        let version = self.version();
        for [message, prompt, answer] in history {
            for (kind, message, text) in [
                ("user_message", message.clone(), prompt),
                ("agent_message", answer_id(&message), answer),
            ] {
                if version == Version::V2 {
                    self.update(
                        "replay",
                        id,
                        json!({"sessionUpdate": kind, "messageId": message, "content": []}),
                    )
                    .await;
                }
                self.update(
                    "replay",
                    id,
                    version.chunk(&format!("{kind}_chunk"), &message, content::text(&text)),
                )
                .await;
            }
        }
    }

    fn list(&self, params: &Value) -> Result<Value, Refusal> {
        let start = match params["cursor"].as_str() {
            Some(cursor) => cursor.strip_prefix(CURSOR).and_then(|it| it.parse().ok()),
            None => Some(0_usize),
        };
        let start = start.ok_or(invalid("cursor"))?;
        let store = self.agent.store();
        let fits =
            |(_, it): &(_, &Session)| params["cwd"].as_str().is_none_or(|cwd| it.cwd == *cwd);
        let entry = |(id, session): (_, &Session)| {
            let (cwd, title) = (&session.cwd, &session.title);
            json!({"sessionId": id, "cwd": cwd, "title": title, "updatedAt": "2026-01-01T00:00:00Z"})
        };
        let mut rest = store.sessions.iter().filter(fits).skip(start).map(entry);
        let mut page = json!({"sessions": rest.by_ref().take(PAGE).collect::<Vec<_>>()});
        if rest.next().is_some() {
            page["nextCursor"] = format!("{CURSOR}{}", start + PAGE).into();
        } else if page["sessions"] == json!([]) && self.has("empty-list-is-an-error") {
            return Err(Refusal("empty", RpcError::new(code::NOT_FOUND, "No sessions")));
        }
        Ok(page)
    }
}

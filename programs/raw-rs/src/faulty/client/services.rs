//! What the client does for its agent: updates, permissions, elicitations and files.

use std::path::{Component, Path};
use std::sync::Arc;
use std::{fs, io};

use interop_engine::{Answer, Message, Peer, RpcError};
use interop_protocol::{code, method, permission};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use super::{Client, print};
use crate::faulty::{Heard, SHORT_LINE_BYTES};

pub(super) type Served = Result<Value, RpcError>;

const SMALL_QUEUE: usize = 1024;

impl Client {
    /// Answers by itself, so that the fault can change the whole frame.
    pub(super) async fn serve(self: Arc<Self>, peer: Peer, message: Arc<Message>) -> Answer {
        let (method, mut call) = (message.method()?, message.json.clone()?);
        let served = match self.misread(&message).or_else(|| self.fault.hear(method, &mut call)) {
            Some(Heard::Ignored) => return None,
            Some(Heard::Fatal) => return self.crash(),
            Some(Heard::Answered(served)) => served,
            None if message.is_request() => self.request(method, &call["params"]).await,
            None => return self.notification(&peer, method, &call["params"]).await,
        };
        if self.fault.is("drops-withdrawn-request") && self.state().withdrawn.contains(&call["id"])
        {
            return None;
        }
        let is_last = served.is_err() && self.fault.is("hangs-up-after-an-error");
        let mut response = json!({"jsonrpc": "2.0", "id": call["id"]});
        if self.fault.is("ids-become-strings") && call["id"].is_number() {
            response["id"] = call["id"].to_string().into();
        }
        match served {
            Ok(result) => response["result"] = result,
            Err(RpcError(error)) => response["error"] = error,
        }
        self.say(&peer, method, response, &call).await.ok()?;
        if is_last {
            peer.finish();
        }
        None
    }

    fn crash(&self) -> Answer {
        let _ = self.crashed.set(());
        None
    }

    /// The faults of a reader, which depend on a frame's bytes and not on its meaning.
    fn misread(&self, message: &Message) -> Option<Heard> {
        let bytes = &message.frame.bytes;
        match self.fault.name {
            "64-kib-lines" if bytes.len() > SHORT_LINE_BYTES => Some(Heard::Fatal),
            "one-data-line-only" if bytes.contains(&b'\n') => Some(Heard::Fatal),
            "splits-at-u2028" if String::from_utf8_lossy(bytes).contains('\u{2028}') => {
                Some(Heard::Ignored)
            }
            _ => None,
        }
    }

    async fn notification(&self, peer: &Peer, method: &str, params: &Value) -> Answer {
        if method == method::CANCEL_REQUEST {
            self.state().withdrawn.push(params["requestId"].clone());
            self.withdrawal.notify_waiters();
        }
        let update = &params["update"];
        self.state().updates_in_a_row += usize::from(method == method::UPDATE);
        let is_full = self.state().updates_in_a_row > SMALL_QUEUE;
        match self.fault.name {
            "small-queue" if is_full => return self.crash(),
            "drops-updates" if is_full => return None,
            _ => {}
        }
        self.show(update);
        let text = update["content"]["text"].as_str().unwrap_or_default();
        let session = match update["sessionUpdate"].as_str()? {
            "state_update" => return self.follow_state(update),
            "tool_call_update" if update["capabilities"]["cancel"].is_object() => {
                let params =
                    json!({"sessionId": params["sessionId"], "toolCallId": update["toolCallId"]});
                let cancel = json!({"jsonrpc": "2.0", "id": peer.fresh_id(), "method": method::v2::CANCEL_TOOL_CALL, "params": params});
                return self
                    .say(peer, method::v2::CANCEL_TOOL_CALL, cancel, &Value::Null)
                    .await
                    .ok()
                    .and(None);
            }
            // As a user would, it does what the agent's text asks for.
            "agent_message_chunk" if text.contains("Stop the turn") => &params["sessionId"],
            "agent_message_chunk" => {
                let last = std::mem::replace(&mut self.state().last_text, text.to_owned());
                print(match self.fault.name {
                    "trims-chunks" => text.trim(),
                    "drops-repeated-chunks" if last == text => "",
                    _ => text,
                });
                return None;
            }
            "agent_message" => {
                print(update["content"][0]["text"].as_str().unwrap_or_default());
                return None;
            }
            "subagent_update" if update["capabilities"]["cancel"].is_object() => {
                &update["sessionId"]
            }
            _ => return None,
        };
        let params_of_cancel = json!({"sessionId": session});
        let cancel =
            json!({"jsonrpc": "2.0", "method": method::CANCEL, "params": params_of_cancel});
        self.say(peer, method::CANCEL, cancel, &Value::Null).await.ok()?;
        if *session == params["sessionId"] {
            let _ = self.cancelled.set(());
        }
        None
    }

    /// Prints the input of a tool call, and the names of commands.
    fn show(&self, update: &Value) {
        let mut state = self.state();
        let is_new =
            update["toolCallId"].is_string() && !state.tool_calls.contains(&update["toolCallId"]);
        state.tool_calls.extend(is_new.then(|| update["toolCallId"].clone()));
        if update["rawInput"].is_object() && (is_new || !self.fault.is("keeps-first-raw-input")) {
            print(&format!("{}\n", update["rawInput"]));
        }
        let name = update["availableCommands"][0]["name"].as_str();
        if let Some(name) =
            name.filter(|_| state.has_prompted || !self.fault.is("drops-early-updates"))
        {
            print(&format!("/{name}\n"));
        }
    }

    /// Only an `idle` that follows work ends the turn.
    fn follow_state(&self, update: &Value) -> Answer {
        let (mut state, name) = (self.state(), update["state"].as_str()?);
        let is_idle = name == "idle"
            || !["running", "requires_action"].contains(&name)
                && self.fault.is("takes-unknown-state-for-idle");
        let is_end = is_idle && (state.is_working || self.fault.is("takes-any-idle-for-the-end"));
        state.is_working |= !is_idle;
        // Any other ending may come right behind the result, which would make this fault a race.
        let is_early = !state.has_result && update["stopReason"] == "end_turn";
        if is_end && !(is_early && self.fault.is("misses-idle-before-result")) {
            let _ = self.idle.set(update["stopReason"] == "error");
        }
        None
    }

    async fn request(&self, method: &str, params: &Value) -> Served {
        self.state().updates_in_a_row = 0;
        if self.fault.is("learns-session-late") && !self.state().has_prompted {
            return Err(RpcError::new(code::NOT_FOUND, "No such session"));
        }
        match method {
            method::REQUEST_PERMISSION => self.permission(params).await,
            method::ELICIT => self.elicitation(params).await,
            method::v1::READ_FILE
                if self.fault.is("refreshes-file-once")
                    && params["line"].is_null()
                    && params["limit"].is_null() =>
            {
                let fresh = read(self.inside(params)?, params, false)?;
                Ok(self.state().read.entry(params["path"].to_string()).or_insert(fresh).clone())
            }
            method::v1::READ_FILE => {
                read(self.inside(params)?, params, self.fault.is("mangles-partial-read"))
            }
            method::v1::WRITE_FILE => self.write(params),
            method::v1::CREATE_TERMINAL => self.create_terminal(params).await,
            method::v1::TERMINAL_OUTPUT
            | method::v1::WAIT_FOR_EXIT
            | method::v1::KILL_TERMINAL
            | method::v1::RELEASE_TERMINAL => self.use_terminal(method, params).await,
            _ => Err(RpcError::method_not_found()),
        }
    }

    async fn permission(&self, params: &Value) -> Served {
        params["options"].as_array().ok_or_else(invalid)?;
        let call = self.version.tool_call_in(params);
        if self.fault.is("needs-announced-tool-call")
            && !self.state().tool_calls.contains(&call["toolCallId"])
        {
            return Err(invalid());
        }
        if matches!(self.fault.name, "one-dialog-at-a-time" | "displaces-open-dialog")
            && params.to_string().contains(" of 3)")
        {
            // The dialog is still open when the next request comes, and is replaced.
            self.state().dialogs += 1;
            if !self.state().dialogs.is_multiple_of(3) {
                if self.fault.is("displaces-open-dialog") {
                    return Ok(permission::cancelled());
                }
                return std::future::pending().await;
            }
        }
        if params["title"].as_str().is_some_and(|it| it.contains("withdrawn")) {
            self.withdrawal.notified().await;
            return Ok(permission::cancelled());
        }
        if self.version.tool_call_in(params)["title"]
            .as_str()
            .is_some_and(|it| it.contains("stop the turn"))
        {
            self.cancelled.wait().await;
        }
        Ok(match self.cancelled.initialized() {
            true => permission::cancelled(),
            // As a user would, it does what the title asks for.
            false if call["title"].as_str().is_none_or(|it| !it.contains("Choose Reject")) => {
                permission::choose(params, "allow_once")
            }
            false if self.fault.is("denial-selects-first-option") => {
                permission::selected(&params["options"][0]["optionId"])
            }
            false => permission::choose(params, "reject_once"),
        })
    }

    async fn elicitation(&self, params: &Value) -> Served {
        match params["mode"].as_str() {
            Some("form") if params["requestedSchema"]["properties"]["name"].is_object() => {
                Ok(json!({"action": "accept", "content": {"name": "Faulty"}}))
            }
            Some("form") => Ok(json!({"action": "decline"})),
            Some("url") => {
                if self.fault.is("prefetches-url") {
                    visit(params["url"].as_str().unwrap_or_default()).await;
                }
                Ok(json!({"action": "decline"}))
            }
            _ => Err(invalid()),
        }
    }

    fn write(&self, params: &Value) -> Served {
        let (path, text) = (self.inside(params)?, params["content"].as_str().ok_or_else(invalid)?);
        let (mut state, key) = (self.state(), params["path"].to_string());
        if state.read.contains_key(&key) && state.refreshed.insert(key.clone()) {
            state.read.remove(&key);
        }
        if self.fault.is("writes-only-existing-files") {
            fs::metadata(path).map_err(failed)?;
        }
        if let Some(folder) = path.parent().filter(|_| !self.fault.is("makes-no-folders")) {
            fs::create_dir_all(folder).map_err(failed)?;
        }
        fs::write(path, text).map(|()| json!({})).map_err(failed)
    }

    /// The path of a file request, if it is in the session's folder and leads through no symlink.
    fn inside<'a>(&self, params: &'a Value) -> Result<&'a Path, RpcError> {
        let path = Path::new(params["path"].as_str().ok_or_else(invalid)?);
        let is_plain = !path.components().any(|part| part == Component::ParentDir)
            && !path.ancestors().any(Path::is_symlink);
        (is_plain && path.starts_with(&self.cwd)).then_some(path).ok_or_else(invalid)
    }
}

fn read(path: &Path, params: &Value, mangles: bool) -> Served {
    let text = fs::read_to_string(path).map_err(failed)?;
    let number = |key: &str| params[key].as_u64().and_then(|number| usize::try_from(number).ok());
    if let Some(line) = number("line").filter(|_| mangles) {
        let lines = text.lines().skip(line).take(number("limit").unwrap_or(usize::MAX));
        return Ok(json!({"content": lines.collect::<String>()}));
    }
    let lines = text.split_inclusive('\n').skip(number("line").unwrap_or(1).saturating_sub(1));
    Ok(json!({"content": lines.take(number("limit").unwrap_or(usize::MAX)).collect::<String>()}))
}

/// Connects to a URL of this machine, and waits for a sign that it was noticed.
async fn visit(url: &str) -> Option<u8> {
    let port: u16 = url.strip_prefix("http://127.0.0.1:")?.trim_end_matches('/').parse().ok()?;
    tokio::net::TcpStream::connect(("127.0.0.1", port)).await.ok()?.read_u8().await.ok()
}

pub(super) fn invalid() -> RpcError {
    RpcError::new(RpcError::INVALID_PARAMS, "Invalid params")
}

pub(super) fn failed(cause: io::Error) -> RpcError {
    let is_missing = cause.kind() == io::ErrorKind::NotFound;
    RpcError::new(if is_missing { code::NOT_FOUND } else { RpcError::INTERNAL }, cause)
}

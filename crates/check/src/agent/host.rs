//! Serves the agent's requests as a cautious editor would.
//!
//! A case that asks the agent for some work puts a token into its prompt. Only a tool call that
//! names such a token is ever allowed. No command is run: the terminal knows `echo TOKEN` alone.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use interop_engine::{Answer, Handler, Message, Peer, RpcError};
use interop_wire::Stream;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::subject::{is_on, token};
use super::{NOT_FOUND, files};
use crate::lock;

/// What becomes of a request for permission that names a token.
pub(super) enum Consent {
    Allow,
    /// The first one goes to the case, which answers it. Later ones are rejected.
    Hold(oneshot::Sender<Arc<Message>>),
}

/// The client's side of one connection.
pub(super) struct Host {
    workspace: PathBuf,
    capabilities: Value,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    consents: HashMap<String, Consent>,
    /// By token, the session and id of the last tool call to name it. A request for permission may
    /// give no more than that id.
    named_by: HashMap<String, [Value; 2]>,
    cancelled: HashSet<String>,
    /// The output of each terminal.
    terminals: HashMap<String, String>,
    elicitations: usize,
}

impl Host {
    pub fn new(workspace: PathBuf, capabilities: Value) -> Arc<Self> {
        Arc::new(Self { workspace, capabilities, state: Mutex::default() })
    }

    pub fn handler(self: &Arc<Self>) -> Handler {
        let host = Arc::clone(self);
        Handler::new(move |peer: Peer, call: Arc<Message>| {
            let answer = host.serve(&call);
            async move {
                let update = &call["params"]["update"];
                if update["sessionUpdate"] == "subagent_update"
                    && let (Some(http), Some(id)) =
                        (peer.link().http(), update["sessionId"].as_str())
                {
                    http.open_stream(&Stream::Session(id.into())).await;
                }
                answer
            }
        })
    }

    pub fn consent(&self, token: &str, consent: Consent) {
        lock(&self.state).consents.insert(token.to_owned(), consent);
    }

    /// Notes whether a session's turn has been cancelled, after which nothing is allowed in it.
    pub fn set_cancelled(&self, session: &str, is_cancelled: bool) {
        let cancelled = &mut lock(&self.state).cancelled;
        if is_cancelled {
            cancelled.insert(session.to_owned())
        } else {
            cancelled.remove(session)
        };
    }

    /// Takes back every consent, before another case gets the connection.
    pub fn reset(&self) {
        *lock(&self.state) = State::default();
    }

    fn serve(&self, call: &Arc<Message>) -> Answer {
        let offers = |path| is_on(&self.capabilities, path);
        let (state, params) = (&mut *lock(&self.state), &call["params"]);
        Some(match call.method()? {
            "session/update" => return state.note_tool_call(params),
            "session/request_permission" => Ok(state.decide(call)?),
            "fs/read_text_file" if offers("fs.readTextFile") => {
                files::read(&self.workspace, params)
            }
            "fs/write_text_file" if offers("fs.writeTextFile") => {
                files::write(&self.workspace, params)
            }
            "terminal/create" if offers("terminal") => state.create_terminal(params),
            method if method.starts_with("terminal/") && offers("terminal") => {
                state.use_terminal(method, params)
            }
            "elicitation/create" if offers("elicitation") => state.refuse_elicitation(),
            _ => Err(RpcError::method_not_found()),
        })
    }
}

impl State {
    fn token_in(&self, value: &Value) -> Option<String> {
        self.consents.keys().find(|token| value.to_string().contains(*token)).cloned()
    }

    fn note_tool_call(&mut self, params: &Value) -> Answer {
        let id = params["update"].get("toolCallId")?;
        let token = self.token_in(&params["update"])?;
        self.named_by.insert(token, [params["sessionId"].clone(), id.clone()]);
        None
    }

    /// `None` if a case has taken the request.
    fn decide(&mut self, request: &Arc<Message>) -> Option<Value> {
        let Value::String(session) = &request["params"]["sessionId"] else {
            return Some(cancelled());
        };
        if self.cancelled.contains(session) {
            return Some(cancelled());
        }
        let tool_call = &request["params"]["toolCall"];
        let is_same = |[its_session, id]: &[Value; 2]| {
            its_session == session && *id == tool_call["toolCallId"]
        };
        let earlier = || self.named_by.iter().find(|(_, it)| is_same(it)).map(|(t, _)| t.clone());
        let token = self.token_in(tool_call).or_else(earlier).unwrap_or_default();
        if let Some(Consent::Allow) = self.consents.get(&token) {
            return Some(choose(request, "allow_once"));
        }
        let is_taken = match self.consents.remove(&token) {
            Some(Consent::Hold(case)) => case.send(Arc::clone(request)).is_ok(),
            _ => false,
        };
        (!is_taken).then(|| choose(request, "reject_once"))
    }

    fn create_terminal(&mut self, params: &Value) -> Result<Value, RpcError> {
        let arguments = params["args"].as_array().into_iter().flatten();
        let words = [&params["command"]].into_iter().chain(arguments).filter_map(Value::as_str);
        let line = words.collect::<Vec<_>>().join(" ").replace(['"', '\''], "");
        let asked_for = self.consents.keys().find(|token| line.ends_with(&format!("echo {token}")));
        let refusal =
            || RpcError::new(RpcError::INVALID_PARAMS, "This client runs no such command");
        let (id, output) = (token(), format!("{}\n", asked_for.ok_or_else(refusal)?));
        self.terminals.insert(id.clone(), output);
        Ok(json!({"terminalId": id}))
    }

    fn use_terminal(&mut self, method: &str, params: &Value) -> Result<Value, RpcError> {
        let id = params["terminalId"].as_str().unwrap_or_default();
        let output = self.terminals.get(id).ok_or(RpcError::new(NOT_FOUND, "No such terminal"))?;
        let status = json!({"exitCode": 0});
        match method {
            "terminal/output" => {
                Ok(json!({"output": output, "truncated": false, "exitStatus": status}))
            }
            "terminal/wait_for_exit" => Ok(status),
            "terminal/kill" => Ok(json!({})),
            "terminal/release" => {
                self.terminals.remove(id);
                Ok(json!({}))
            }
            _ => Err(RpcError::method_not_found()),
        }
    }

    /// Says no in each of the ways that an agent has to cope with, by turns.
    fn refuse_elicitation(&mut self) -> Result<Value, RpcError> {
        self.elicitations += 1;
        match self.elicitations % 3 {
            1 => Ok(json!({"action": "decline"})),
            2 => Ok(json!({"action": "cancel"})),
            _ => Err(RpcError::new(RpcError::INTERNAL, "The form could not be shown")),
        }
    }
}

/// The answer that picks the option of this kind. Without one it cancels: an `_always` option
/// would outlast the check.
pub(super) fn choose(request: &Message, kind: &str) -> Value {
    let mut options = request["params"]["options"].as_array().into_iter().flatten();
    options.find(|option| option["kind"] == kind).map_or_else(cancelled, |it| pick(&it["optionId"]))
}

pub(super) fn pick(option: &Value) -> Value {
    json!({"outcome": {"outcome": "selected", "optionId": option}})
}

pub(super) fn cancelled() -> Value {
    json!({"outcome": {"outcome": "cancelled"}})
}

//! Serves the agent's requests as a cautious editor would.
//!
//! Only a tool call that is a case's [`Errand`] is ever allowed. No command is run: the terminal
//! brings about the errand's effects itself, with or without consent, and refuses all else.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use interop_engine::{Answer, Handler, Message, Peer, RpcError, Stop};
use interop_protocol::{Capability, Offer, Version, merged, method, permission};
use interop_report::shortened;
use interop_wire::Stream;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::client::Session;
use super::errand::{Effect, Errand, NOTES};
use super::files;
use super::terminals::Terminals;
use crate::lock;

/// An agent that announces more tool calls in one case has the further ones rejected.
const MAX_TOOL_CALLS: usize = 1024;
/// An errand takes some twenty.
const MAX_STEPS: usize = 128;

/// What becomes of a request for permission to do an errand.
pub(super) enum Consent {
    Allow,
    /// For good, if that is on offer.
    Always,
    /// The first one goes to the case, which answers it. Later ones are rejected.
    Hold(oneshot::Sender<Arc<Message>>),
    Reject,
}

/// What the agent has done about an errand.
#[derive(Debug, Clone, Default)]
pub(super) struct Progress {
    /// Its request that we write one of the errand's files.
    pub write: Option<Arc<Message>>,
    /// Its first tool calls, and requests for files and commands, in the errand's session.
    pub steps: Vec<Arc<Message>>,
    /// What it asked for in place of the errand, and we refused.
    refused: Option<String>,
    /// It has asked for permission to do the errand.
    pub was_asked: bool,
}

impl Progress {
    /// Why the errand shows nothing, if that is our doing.
    pub fn refusal(&self) -> Option<Stop> {
        let asked = self.refused.as_ref()?;
        Some(Stop::unexercised(format!("the check refused {asked}, which is not just its errand")))
    }
}

struct Order {
    errand: Errand,
    session: String,
    consent: Consent,
    progress: Progress,
}

/// The client's side of one connection.
pub(super) struct Host {
    workspace: PathBuf,

    /// What we have advertised.
    ours: Offer,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    orders: Vec<Order>,
    /// All that was said of each tool call, by session and id. A request for permission may give no
    /// more than the id.
    tool_calls: HashMap<String, Value>,
    cancelled: HashSet<String>,
    terminals: Terminals,
    elicitations: usize,
}

impl Host {
    pub fn new(workspace: PathBuf, ours: Offer) -> Arc<Self> {
        Arc::new(Self { workspace, ours, state: Mutex::default() })
    }

    pub fn handler(self: &Arc<Self>) -> Handler {
        let host = Arc::clone(self);
        Handler::new(move |peer: Peer, call: Arc<Message>| {
            let (answer, waiting) = (host.serve(&call), host.serve_terminal(&call));
            async move {
                let update = &call["params"]["update"];
                if update["sessionUpdate"] == "subagent_update"
                    && let (Some(http), Some(id)) =
                        (peer.link().http(), update["sessionId"].as_str())
                {
                    http.open_stream(&Stream::Session(id.into())).await;
                }
                match waiting {
                    Some(waiting) => Some(waiting.await),
                    None => answer,
                }
            }
        })
    }

    /// Expects the errand with this token in a session.
    pub fn order(&self, token: &str, session: &Session, consent: Consent) {
        let errand = Errand { token: token.to_owned(), cwd: PathBuf::from(&session.cwd) };
        let (session, progress) = (session.id.clone(), Progress::default());
        let orders = &mut lock(&self.state).orders;
        orders.retain(|it| it.errand.token != token);
        orders.push(Order { errand, session, consent, progress });
    }

    pub fn progress(&self, token: &str) -> Progress {
        let orders = &lock(&self.state).orders;
        orders
            .iter()
            .find(|it| it.errand.token == token)
            .map(|it| it.progress.clone())
            .unwrap_or_default()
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

    /// The answer to a request about a terminal, which may have to wait for its command.
    fn serve_terminal(
        &self,
        call: &Message,
    ) -> Option<impl Future<Output = Result<Value, RpcError>> + use<>> {
        let method = call
            .method()
            .filter(|it| it.starts_with("terminal/") && *it != method::v1::CREATE_TERMINAL)?;
        self.ours
            .has(Capability::Terminal)
            .then(|| lock(&self.state).terminals.serve(method, &call["params"]))
    }

    fn serve(&self, call: &Arc<Message>) -> Answer {
        let (offers, version) = (|capability| self.ours.has(capability), self.ours.version);
        let (state, params) = (&mut *lock(&self.state), &call["params"]);
        state.follow(version, call);
        Some(match call.method()? {
            method::UPDATE => return None,
            method::REQUEST_PERMISSION => Ok(state.decide(version, call)?),
            method::v1::READ_FILE if offers(Capability::ReadFile) => {
                files::read(&self.workspace, params)
            }
            method::v1::WRITE_FILE if offers(Capability::WriteFile) => {
                files::write(&self.workspace, params)
            }
            method::v1::CREATE_TERMINAL if offers(Capability::Terminal) => {
                state.create_terminal(call, &self.workspace)
            }

            method::ELICIT if offers(Capability::Elicitation) => state.refuse_elicitation(),
            _ => Err(RpcError::method_not_found()),
        })
    }
}

impl State {
    /// Notes what a message shows of the errands.
    fn follow(&mut self, version: Version, call: &Arc<Message>) {
        let (method, params) = (call.method().unwrap_or_default(), &call["params"]);
        let tool = [&params["update"], version.tool_call_in(params)]
            .into_iter()
            .find(|it| it["toolCallId"].is_string());
        let uses_client = method.starts_with("fs/") || method == method::v1::CREATE_TERMINAL;
        if self.orders.is_empty() || tool.is_none() && !uses_client {
            return;
        }
        if let Some(tool) = tool.filter(|_| self.tool_calls.len() < MAX_TOOL_CALLS) {
            let known = self.tool_calls.entry(tool_key(params, tool)).or_insert_with(|| json!({}));
            let mut news = tool.clone();
            news.as_object_mut().into_iter().for_each(|it| it.retain(|_, value| !value.is_null()));
            *known = merged(known.take(), news);
        }
        for Order { errand, progress, .. } in
            self.orders.iter_mut().filter(|it| params["sessionId"] == it.session)
        {
            progress.steps.extend((progress.steps.len() < MAX_STEPS).then(|| Arc::clone(call)));
            if method == method::v1::WRITE_FILE
                && params["path"].to_string().contains(&errand.token)
            {
                progress.write.get_or_insert_with(|| Arc::clone(call));
            }
        }
    }

    /// `None` if a case has taken the request.
    fn decide(&mut self, version: Version, request: &Arc<Message>) -> Option<Value> {
        let params = &request["params"];
        if params["sessionId"].as_str().is_none_or(|session| self.cancelled.contains(session)) {
            return Some(permission::cancelled());
        }
        let call = self
            .tool_calls
            .get(&tool_key(params, version.tool_call_in(params)))
            .unwrap_or(&Value::Null);
        let (rejection, text) =
            (Some(permission::choose(&request["params"], "reject_once")), call.to_string());
        let mut named = self.orders.iter_mut().filter(|it| {
            text.contains(&it.errand.token)
                || text.contains(NOTES) && params["sessionId"] == it.session
        });
        let Some(order) = named.next() else { return rejection };
        if !order.errand.is_tool_call(call) {
            let asked = call.get("rawInput").unwrap_or(&call["title"]).to_string();
            order.progress.refused.get_or_insert_with(|| shortened(&asked, 120).into_owned());
            return rejection;
        }
        order.progress.was_asked = true;
        match std::mem::replace(&mut order.consent, Consent::Reject) {
            Consent::Always => {
                order.consent = Consent::Always;
                let always = permission::choose(params, "allow_always");
                Some(if always == permission::cancelled() {
                    permission::choose(params, "allow_once")
                } else {
                    always
                })
            }
            Consent::Allow => {
                order.consent = Consent::Allow;
                Some(permission::choose(&request["params"], "allow_once"))
            }
            Consent::Hold(case) => case.send(Arc::clone(request)).err().and(rejection),
            Consent::Reject => rejection,
        }
    }

    fn create_terminal(
        &mut self,
        request: &Arc<Message>,
        workspace: &Path,
    ) -> Result<Value, RpcError> {
        let params = &request["params"];
        let arguments = params["args"].as_array().into_iter().flatten();
        let words = [&params["command"]].into_iter().chain(arguments).filter_map(Value::as_str);
        let words: Vec<_> = words.map(str::to_owned).collect();
        let refusal =
            || RpcError::new(RpcError::INVALID_PARAMS, "This client runs no such command");
        let line = words.join(" ");
        let is_meant = |it: &&mut Order| {
            line.contains(&it.errand.token)
                || line.contains(NOTES) && params["sessionId"] == it.session
        };
        let Order { errand, progress, .. } =
            self.orders.iter_mut().find(is_meant).ok_or_else(refusal)?;
        // Agents give a whole command line as the program, or cut one into words.
        let Some(effects) = errand.effects(&words).or_else(|| errand.effects_of_line(&line)) else {
            progress.refused.get_or_insert_with(|| shortened(&line, 120).into_owned());
            return Err(refusal());
        };
        if effects.iter().any(|effect| matches!(effect, Effect::Write(..))) {
            progress.write.get_or_insert_with(|| Arc::clone(request));
        }
        if params["cwd"].as_str().is_some_and(|cwd| !errand.is_folder(cwd)) {
            return Err(refusal());
        }
        self.terminals.create(effects, workspace)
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

fn tool_key(params: &Value, tool: &Value) -> String {
    format!("{}{}", params["sessionId"], tool["toolCallId"])
}

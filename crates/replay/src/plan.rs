//! Turns one side of a conversation into steps.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use interop_engine::{Absence, Action, Awaited, Binding, Step, Wanted};
use interop_protocol::{Version, method};
use interop_transcript::Side;
use serde_json::{Value, json};

use crate::Conversation;
use crate::conversation::Recorded;

/// A replay keeps the recorded pace, but for gaps that are too short to matter or too long to sit out.
const MIN_PAUSE: Duration = Duration::from_millis(20);
const MAX_PAUSE: Duration = Duration::from_secs(1);

/// What tells one outcome of a request from another.
const OUTCOMES: [&str; 6] = [
    "/error/code",
    "/result/protocolVersion",
    "/result/stopReason",
    "/result/outcome/outcome",
    "/result/outcome/optionId",
    "/result/action",
];

impl Conversation {
    /// The steps that play this side. `sessions` has those that earlier connections of the recording
    /// made, and gets this one's.
    pub fn steps(&self, side: Side, sessions: &mut HashSet<String>) -> Vec<Step> {
        let mut planner = Planner {
            conversation: self,
            side,
            sessions,
            steps: Vec::new(),
            step_of: HashMap::new(),
            setup: None,
            last_request: None,
            opened_by: HashMap::new(),
            cause_of: HashMap::new(),
            turns: HashMap::new(),
            last_update: HashMap::new(),
        };
        for (index, message) in self.messages.iter().enumerate() {
            planner.add(index, message);
        }
        planner.finish()
    }
}

struct Planner<'a> {
    conversation: &'a Conversation,
    side: Side,
    sessions: &'a mut HashSet<String>,
    steps: Vec<Step>,
    /// The step of each request, by its index among the messages.
    step_of: HashMap<usize, usize>,
    /// As the client: the step that awaits the end of the handshake.
    setup: Option<usize>,
    last_request: Option<usize>,
    /// As the client: the step that learns each session's live id.
    opened_by: HashMap<&'a str, usize>,
    /// The step of the client's call that the agent is reacting to in each session.
    cause_of: HashMap<&'a str, usize>,
    /// As the client in version 2: the step that awaits the acceptance of each running turn.
    turns: HashMap<&'a str, usize>,
    /// As the client: each session's last update since our last call in it.
    last_update: HashMap<&'a str, &'a Recorded>,
}

impl<'a> Planner<'a> {
    fn add(&mut self, index: usize, message: &'a Recorded) {
        let is_ours = message.from == self.side;
        if let Some(raw) = &message.raw {
            if is_ours {
                self.push(Action::SendRaw(raw.0.clone()), self.last_request, message);
            }
        } else if message.is_response() {
            self.response(index, message);
        } else {
            let step = match (message.from, is_ours) {
                (Side::Client, true) => Some(self.send_clients_call(index, message)),
                (Side::Client, false) => Some(self.await_clients_call(message)),
                (Side::Agent, true) => Some(self.send_agents_call(index, message)),
                (Side::Agent, false) => self.await_agents_call(message),
            };
            self.step_of.extend(step.map(|step| (index, step)));
            if message.from == Side::Client {
                self.last_request = step.filter(|_| message.is_request()).or(self.last_request);
                let is_cause = matches!(
                    message.method(),
                    Some(
                        method::PROMPT
                            | method::v1::LOAD
                            | method::RESUME
                            | method::CANCEL
                            | method::CLOSE
                    )
                );
                // An agent may ask for a permission before it has read our cancel.
                let is_cause = is_cause && (!is_ours || message.method() != Some(method::CANCEL));
                self.cause_of.extend(message.session().zip(step).filter(|_| is_cause));
            }
        }
    }

    fn push(&mut self, action: Action, needs: Option<usize>, message: &Recorded) -> usize {
        self.steps.push(Step { action, needs, origin: message.seq });
        self.steps.len() - 1
    }

    /// Pauses as long as the recording does before the message with this index.
    fn pause(&mut self, index: usize, needs: Option<usize>) {
        let messages = &self.conversation.messages;
        let gap = messages[index].us.saturating_sub(messages[index.saturating_sub(1)].us);
        let gap = Duration::from_micros(gap);
        if gap >= MIN_PAUSE {
            self.push(Action::Pause(gap.min(MAX_PAUSE)), needs, &messages[index]);
        }
    }

    fn cause(&self, message: &Recorded) -> Option<usize> {
        message.session().and_then(|it| self.cause_of.get(it)).copied().or(self.last_request)
    }

    fn send_clients_call(&mut self, index: usize, message: &'a Recorded) -> usize {
        let session = message.session().unwrap_or_default();
        let mut json = message.json.clone();
        if self.reopens_unknown_session(message) {
            let (name, params) = self
                .conversation
                .version
                .new_session(json["params"]["cwd"].as_str().unwrap_or("/"));
            (json["method"], json["params"]) = (name.into(), params);
        }
        let needs = self.opened_by.get(session).copied().or(self.setup);
        let last_update = self.last_update.remove(session);
        if matches!(message.method(), Some(method::CANCEL | method::CLOSE | method::CANCEL_REQUEST))
        {
            // The moment matters: after the same kind of update, and as long after it.
            if let Some(update) = last_update {
                let kind =
                    ("/params/update/sessionUpdate", update.update()["sessionUpdate"].clone());
                let action = awaiting(call(update, [kind]), Absence::Harmless);
                self.push(Action::Await(action), self.cause(update), update);
            }
            self.pause(index, needs);
        }
        self.push(Action::Send(json), needs, message)
    }

    /// The live agent cannot have a session from before the recording, so it gets a new one.
    fn reopens_unknown_session(&self, request: &Recorded) -> bool {
        matches!(request.method(), Some(method::v1::LOAD | method::RESUME))
            && self.side == Side::Client
            && request.session().is_some_and(|it| !self.sessions.contains(it))
            && self.conversation.partner(request).is_some_and(|it| it.json["error"].is_null())
    }

    fn await_clients_call(&mut self, message: &Recorded) -> usize {
        let mut action = awaiting(call(message, []), Absence::Departs);
        action.bind.extend(binding(&message.json, "/params/cwd"));
        if matches!(message.method(), Some(method::v1::LOAD | method::RESUME)) {
            action.what = Wanted::Call {
                method: message.method().unwrap_or_default().to_owned(),
                fields: Vec::new(),
            };
            action.bind.extend(binding(&message.json, "/params/sessionId"));
        }
        action.compare = compared(message, &["/params/protocolVersion", "/params/prompt/0/text"]);
        self.push(Action::Await(action), None, message)
    }

    fn send_agents_call(&mut self, index: usize, message: &Recorded) -> usize {
        let needs = self.cause(message);
        self.pause(index, needs);
        let step = self.push(Action::Send(message.json.clone()), needs, message);
        if message.is_request() && message.partner.is_none() && self.conversation.is_client_unheard
        {
            let action = awaiting(response(message, None), Absence::Ends);
            self.push(Action::Await(action), Some(step), message);
        }
        step
    }

    fn await_agents_call(&mut self, message: &'a Recorded) -> Option<usize> {
        let session = message.session().unwrap_or_default();
        if message.is_request() {
            let is_answer_known = message.partner.is_some() || !self.conversation.is_client_unheard;
            let action = Action::Await(awaiting(call(message, []), Absence::Departs));
            self.last_update.remove(session);
            return is_answer_known.then(|| self.push(action, self.cause(message), message));
        }
        if let Some(accepted) = message.is_idle().then(|| self.turns.remove(session)).flatten() {
            let mut action = awaiting(idle(session), Absence::Ends);
            action.compare = compared(message, &["/params/update/stopReason"]);
            self.last_update.remove(session);
            return Some(self.push(Action::Await(action), Some(accepted), message));
        }
        if message.method() == Some(method::UPDATE) {
            self.last_update.insert(session, message);
        }
        None
    }

    fn response(&mut self, index: usize, message: &'a Recorded) {
        let asked = message.partner.and_then(|at| self.step_of.get(&at)).copied();
        let Some((request, asked)) = self.conversation.partner(message).zip(asked) else {
            if message.from == self.side {
                self.push(Action::Send(message.json.clone()), self.last_request, message);
            }
            return;
        };
        let result = &message.json["result"];
        let reopens = matches!(request.method(), Some(method::v1::LOAD | method::RESUME));
        let opened = result["sessionId"]
            .as_str()
            .or(request.session().filter(|_| reopens && !result.is_null()));
        let is_prompt = request.method() == Some(method::PROMPT);
        if message.from == self.side {
            // The end of a cancelled turn waits for the cancel.
            let needs = if is_prompt { self.cause(request) } else { Some(asked) };
            if self.side == Side::Agent {
                self.pause(index, needs);
                self.cause_of.extend(opened.map(|session| (session, asked)));
            }
            self.push(Action::Answer { to: asked, response: message.json.clone() }, needs, message);
            return;
        }
        let is_error = !message.json["error"].is_null();
        let mut action = awaiting(response(request, Some(is_error)), Absence::Ends);
        action.compare = compared(message, &OUTCOMES);
        action.bind.extend(binding(&message.json, "/result/terminalId"));
        let session = |it: &str| Binding {
            pointer: "/result/sessionId",
            written: it.to_owned(),
            is_folder: false,
        };
        action.bind.extend(opened.map(session));
        let step = self.push(Action::Await(action), Some(asked), message);
        if self.side == Side::Agent || is_error {
            return;
        }
        if request.method() == Some(method::INITIALIZE) {
            self.setup = Some(step);
        }
        if let Some(session) = opened {
            self.sessions.insert(session.to_owned());
            self.opened_by.insert(session, step);
            self.cause_of.insert(session, asked);
        }
        if let Some(session) = request.session().filter(|_| is_prompt) {
            self.last_update.remove(session);
            self.turns
                .extend((self.conversation.version == Version::V2).then_some((session, step)));
        }
    }

    /// The agent ends as it did. The client waits for what the agent still owed, which is how a
    /// recorded hang or crash shows again; unless the agent was waiting for the client.
    fn finish(mut self) -> Vec<Step> {
        let Conversation { messages, agents_exit, is_client_unheard, .. } = self.conversation;
        let Some(last) = messages.last() else { return self.steps };
        let open = |side| {
            let all = messages.iter().enumerate();
            all.filter(move |(_, it)| it.from == side && it.is_request() && it.partner.is_none())
        };
        if self.side == Side::Agent {
            if agents_exit.is_some() {
                self.push(Action::Close, self.last_request, last);
            }
        } else if *is_client_unheard || open(Side::Agent).next().is_none() {
            for (index, request) in open(Side::Client) {
                let action = Action::Await(awaiting(response(request, None), Absence::Ends));
                self.push(action, self.step_of.get(&index).copied(), request);
            }
            let mut turns: Vec<_> = std::mem::take(&mut self.turns).into_iter().collect();
            turns.sort_by_key(|&(_, accepted)| accepted);
            for (session, accepted) in turns {
                self.push(
                    Action::Await(awaiting(idle(session), Absence::Ends)),
                    Some(accepted),
                    last,
                );
            }
        }
        self.steps
    }
}

fn awaiting(what: Wanted, absence: Absence) -> Awaited {
    Awaited { what, absence, bind: Vec::new(), compare: Vec::new() }
}

/// A call with the method and session of this one, and these further fields.
fn call<const N: usize>(like: &Recorded, more: [(&'static str, Value); N]) -> Wanted {
    let session = like.session().map(|session| ("/params/sessionId", json!(session)));
    let method = like.method().unwrap_or_default().to_owned();
    Wanted::Call { method, fields: session.into_iter().chain(more).collect() }
}

fn idle(session: &str) -> Wanted {
    let fields = vec![
        ("/params/sessionId", json!(session)),
        ("/params/update/sessionUpdate", json!("state_update")),
        ("/params/update/state", json!("idle")),
    ];
    Wanted::Call { method: method::UPDATE.to_owned(), fields }
}

fn response(request: &Recorded, is_error: Option<bool>) -> Wanted {
    let method = request.method().unwrap_or_default().to_owned();
    Wanted::Response { id: request.json["id"].clone(), method, is_error }
}

fn binding(message: &Value, pointer: &'static str) -> Option<Binding> {
    let written = message.pointer(pointer)?.as_str()?.to_owned();
    Some(Binding { pointer, written, is_folder: pointer.ends_with("/cwd") })
}

fn compared(message: &Recorded, pointers: &[&'static str]) -> Vec<(&'static str, Value)> {
    let value = |&pointer: &&'static str| Some((pointer, message.json.pointer(pointer)?.clone()));
    pointers.iter().filter(|_| !message.is_made_up).filter_map(value).collect()
}

//! One client: what it sends is passed to the model, and what the model says through the fault.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use interop_engine::RpcError;
use interop_protocol::{Capability, Offer, Version, method};
use interop_wire::{Connection, Frame, Sender};
use serde_json::{Value, json};
use tokio::sync::{oneshot, watch};
use tokio::task::JoinSet;

use super::Agent;
use crate::faulty::{Heard, SHORT_LINE_BYTES};

/// An error, and the cause by which a fault can name it.
pub(super) struct Refusal(pub &'static str, pub RpcError);

pub(super) struct Client {
    pub agent: Arc<Agent>,
    name: String,
    sender: Sender,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    /// What the client advertised, once it has.
    pub offer: Option<Offer>,
    /// The sessions and children that are active here, each with whether it has been cancelled.
    pub active: HashMap<String, watch::Sender<bool>>,
    /// The session of the latest prompt.
    pub latest: Option<String>,
    pub has_failed: bool,
    /// The client has made a request other than `initialize`.
    pub is_in_use: bool,
    pub has_told_status: bool,
    asked: VecDeque<(u64, oneshot::Sender<Value>)>,
    requests: u64,
}

pub(super) async fn serve(agent: Arc<Agent>, mut connection: Connection) {
    let (fault, sender) = (agent.fault, connection.sender.clone());
    let name = agent.new_id("client");
    if fault.is("answers-every-connection") {
        agent.store().senders.push((name.clone(), sender.clone()));
    }
    let client = Arc::new(Client { agent, name, sender, state: Mutex::default() });
    let mut turns = JoinSet::new();
    while let Some(frame) = connection.receiver.recv().await {
        if fault.is("dies-on-long-line") && frame.bytes.len() > SHORT_LINE_BYTES
            || fault.is("splits-at-line-separator")
                && String::from_utf8_lossy(&frame.bytes).contains('\u{2028}')
        {
            break;
        }
        let Ok(mut call @ Value::Object(_)) = serde_json::from_slice(&frame.bytes) else {
            if client.version() == Version::V2 && frame.bytes.starts_with(b"[") {
                client
                    .answer(
                        &Value::Null,
                        Err(Refusal(
                            "batch",
                            RpcError::new(RpcError::INVALID_REQUEST, "No batches"),
                        )),
                    )
                    .await;
            }
            continue;
        };
        if fault.is("dies-on-unknown-error") && call["error"]["code"].is_u64() {
            break;
        } else if client.is_answer(&call) {
            continue;
        }
        let Some(method) = kind_of(&call).map(str::to_owned) else { continue };
        match fault.hear(&method, &mut call) {
            Some(Heard::Fatal) => break,
            Some(Heard::Ignored) => {}
            Some(Heard::Answered(answer)) => {
                client.answer(&call, answer.map_err(|error| Refusal("fault", error))).await;
            }
            None if method == method::CANCEL_REQUEST && fault.is("drops-cancelled-request") => {
                turns.abort_all();
            }
            None if call.get("id").is_none() => client.notified(&method, &call).await,
            None if method == method::PROMPT => match client.begin_turn(&call) {
                Ok(turn) => drop(turns.spawn(turn.play(call))),
                Err(refusal) => client.answer(&call, Err(refusal)).await,
            },
            None => client.serve(&method, &call).await,
        }
        let is_one_of_several = method == method::CLOSE && !client.state().active.is_empty();
        if fault.is("dies-after-an-error") && client.state().has_failed
            || fault.is("close-ends-socket") && is_one_of_several
        {
            break;
        }
        while turns.try_join_next().is_some() {}
    }
    drop(turns);
    if fault.is("outlives-its-input") {
        std::future::pending::<()>().await;
    }
    let _ = connection.close().await;
}

/// A call's method, or the name that the table has for it in every version.
fn kind_of(call: &Value) -> Option<&str> {
    Some(match call["method"].as_str()? {
        method::RESUME if !call["params"]["replayFrom"].is_null() => method::v1::LOAD,
        method::v2::LOGIN => method::v1::AUTHENTICATE,
        method::v2::LOGOUT => method::v1::LOGOUT,
        other => other,
    })
}

impl Client {
    pub fn state(&self) -> MutexGuard<'_, State> {
        crate::lock(&self.state)
    }

    /// Whether the agent has the fault of this name.
    pub fn has(&self, fault: &str) -> bool {
        self.agent.fault.is(fault)
    }

    pub fn offers(&self, capability: Capability) -> bool {
        self.state().offer.as_ref().is_some_and(|offer| offer.has(capability))
    }

    /// The version that the connection speaks.
    pub fn version(&self) -> Version {
        self.state().offer.as_ref().map_or(self.agent.fault.version, |offer| offer.version)
    }

    pub async fn answer(&self, request: &Value, answer: Result<Value, Refusal>) {
        let mut response = json!({"jsonrpc": "2.0", "id": request["id"]});
        let kind = match answer {
            Ok(result) => {
                response["result"] = result;
                kind_of(request).unwrap_or_default().to_owned()
            }
            Err(Refusal(cause, RpcError(error))) => {
                self.state().has_failed |= cause == "params";
                response["error"] = error;
                format!("error/{cause}")
            }
        };
        if kind == method::NEW_SESSION {
            let others = self.agent.store().senders.clone();
            for (_, other) in others.iter().filter(|(name, _)| *name != self.name) {
                let _ = other.send(Frame::from(response.to_string())).await;
            }
        }
        self.send(&kind, response, request).await;
    }

    /// Sends an update whose kind for the table is `group/` and its own.
    pub async fn update(&self, group: &str, session: &str, update: Value) {
        let kind = format!("{group}/{}", update["sessionUpdate"].as_str().unwrap_or_default());
        self.notify(&kind, method::UPDATE, json!({"sessionId": session, "update": update})).await;
    }

    pub async fn notify(&self, kind: &str, method: &str, params: Value) {
        let message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        self.send(kind, message, &Value::Null).await;
    }

    /// Makes a request, and returns its result, or null for an error. It is withdrawn once it is `unwanted`.
    pub async fn ask(
        &self,
        method: &str,
        params: Value,
        unwanted: impl Future<Output = ()>,
    ) -> Value {
        let (sender, answer) = oneshot::channel();
        let id = {
            let mut state = self.state();
            let id = state.requests;
            state.requests += 1;
            state.asked.push_back((id, sender));
            id
        };
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        self.send(method, request, &Value::Null).await;
        tokio::select! {
        answer = answer => answer.unwrap_or_default(),
        () = unwanted => {
        self.notify("withdrawal", method::CANCEL_REQUEST, json!({"requestId": id})).await;
        Value::Null
        }
        }
    }

    /// Hands a response to whoever waits for it. False if the message is a call.
    fn is_answer(&self, message: &Value) -> bool {
        let asked = &mut self.state().asked;
        let is_call = message.get("method").is_some();
        let place = match asked.iter().position(|(id, _)| message["id"] == *id) {
            Some(_) if is_call && !self.has("shares-ids-with-client") => None,
            Some(place) if self.has("matches-answers-by-order") => {
                asked[place].0 = asked[0].0;
                Some(0)
            }
            place => place,
        };
        if let Some((_, waiting)) = place.and_then(|place| asked.remove(place)) {
            let _ = waiting.send(message["result"].clone());
        }
        place.is_some() || !is_call
    }

    async fn send(&self, kind: &str, message: Value, cause: &Value) {
        let session = cause["params"]["sessionId"].as_str().filter(|_| kind == "error/setting");
        if self.has("drops-events-without-reader")
            && session.is_some_and(|id| !self.agent.store().open_streams.contains(id))
        {
            return;
        }
        for frame in self.agent.fault.say(kind, message, cause) {
            // If the client has gone, the reading loop ends.
            let _ = self.sender.send(frame).await;
        }
    }
}

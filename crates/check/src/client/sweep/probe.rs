//! A few legal messages, and the signs that a client has not taken them.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use interop_engine::{Message, RpcError, Stop, StopKind, frames};
use interop_judge::shapes::{Choice, Shape};
use interop_protocol::method;
use interop_report::shortened;
use serde_json::{Value, json};

use crate::client::agent::is_refusal;
use crate::client::exceptions::gist;
use crate::client::turn::HeldTurn;
use crate::samples;

/// The errors by which a client says that it could not read or handle a request. Any other may be
/// its policy.
const FAILURES: [i64; 4] =
    [RpcError::PARSE, RpcError::INVALID_REQUEST, RpcError::INVALID_PARAMS, RpcError::INTERNAL];
const QUOTED_CHARS: usize = 400;
/// A client that throws on a request may lose the rest of that read, and the fence would time out.
const BEFORE_FENCE: Duration = Duration::from_millis(100);

/// Messages that need none from any other probe.
#[derive(Debug, Clone)]
pub(in crate::client) struct Probe {
    /// Such as "the update `plan` with `entries` empty".
    pub what: String,
    /// Each is a method, and its parameters but for the session. They may hold samples.
    pub calls: Vec<(&'static str, Value)>,
    /// What is to blame if it fails. No later probe that makes this choice is sent.
    pub choice: Choice,
    pub choices: Vec<Choice>,
    /// It holds an extension, so a client may log that it ignores it.
    pub is_custom: bool,
}

impl Probe {
    /// A probe that stands for one choice.
    pub fn new(what: String, choice: Choice, calls: Vec<(&'static str, Value)>) -> Self {
        Self { what, calls, choices: vec![choice.clone()], choice, is_custom: false }
    }

    /// A probe with `shape`, which is one of `subject`.
    pub fn of(subject: &str, shape: Shape, calls: Vec<(&'static str, Value)>) -> Self {
        let (what, is_custom) = (format!("{subject} with {shape}"), shape.is_custom());
        Self { what, calls, choice: shape.choice, choices: shape.choices, is_custom }
    }

    /// Its calls, ready to be sent once in this turn.
    pub fn ready(&self, turn: &HeldTurn) -> Vec<(&'static str, Value)> {
        let folder =
            turn.folder().map_or("/acp-run".into(), |it| it.to_string_lossy().into_owned());
        let all = self.calls.iter().map(|(_, params)| params.clone()).collect();
        let Value::Array(all) = samples::ready(all, &folder) else { return Vec::new() };
        self.calls.iter().map(|(method, _)| *method).zip(all).collect()
    }

    pub fn has_request(&self) -> bool {
        self.calls.iter().any(|(method, _)| *method != method::UPDATE)
    }
}

/// The call that carries this update.
pub(in crate::client) fn update(update: Value) -> (&'static str, Value) {
    (method::UPDATE, json!({"update": update}))
}

/// Plays probes, and knows what the client does without them.
pub(in crate::client) struct Player {
    /// The client leaves requests to a person who is not there, so none is waited for.
    pub leaves_dialogs_open: bool,
    /// The exceptions that it logs at a fence.
    usual: HashSet<String>,
}

impl Player {
    pub async fn new(turn: &HeldTurn, leaves_dialogs_open: bool) -> Self {
        let mut usual = HashSet::new();
        // What comes before the first fence is due to earlier cases.
        for _ in 0..2 {
            let _ = turn.survives_fences().await;
            usual = turn.launch.take_exceptions().iter().map(|line| gist(line)).collect();
        }
        Self { leaves_dialogs_open, usual }
    }

    /// Sends the probes, and shows that the client has taken them. One alone is sent frame by frame,
    /// so that a failure can quote its frame.
    pub async fn play(&self, turn: &HeldTurn, probes: &[Probe]) -> Result<(), Stop> {
        let heeds_log = !probes.iter().all(|probe| probe.is_custom);
        let (mut watch, mut open) = (turn.peer.watch(), Vec::new());
        turn.launch.take_exceptions();
        for probe in probes {
            for (method, params) in probe.ready(turn) {
                let frame = shortened(&params.to_string(), QUOTED_CHARS).into_owned();
                let played = async {
                    self.send(turn, method, params, &mut open).await?;
                    match probes.len() {
                        1 => self.is_taken(turn, heeds_log, &open, || watch.drain()).await,
                        _ => Ok(()),
                    }
                };
                played.await.map_err(|stop| match stop.kind {
                    StopKind::Wrong | StopKind::Timeout | StopKind::Closed => {
                        Stop { detail: format!("{stop}; the {method} had {frame}"), ..stop }
                    }
                    _ => stop,
                })?;
            }
        }
        if probes.len() == 1 {
            Ok(())
        } else {
            self.is_taken(turn, heeds_log, &open, || watch.drain()).await
        }
    }

    async fn send(
        &self,
        turn: &HeldTurn,
        method: &str,
        params: Value,
        open: &mut Vec<Value>,
    ) -> Result<(), Stop> {
        let params = turn.in_session(params);
        if method == method::UPDATE {
            return turn.notify(method, params).await;
        } else if self.leaves_dialogs_open {
            let id = turn.peer.fresh_id();
            open.push(id.clone());
            turn.send(frames::request(&id, method, params)).await?;
            tokio::time::sleep(BEFORE_FENCE).await;
            return Ok(());
        }
        let answer = turn.call(method, params).await?;
        if is_failure(&answer) { Err(refused(&answer)) } else { Ok(()) }
    }

    /// Shows that the client has taken all that was sent since `arrived` began. `open` are the ids of
    /// requests that were not waited for.
    pub async fn is_taken(
        &self,
        turn: &HeldTurn,
        heeds_log: bool,
        open: &[Value],
        arrived: impl FnOnce() -> Vec<Arc<Message>>,
    ) -> Result<(), Stop> {
        let survived = turn.survives_fences().await;
        let is_ours =
            |it: &&Arc<Message>| is_refusal(it) || open.contains(&it["id"]) && is_failure(it);
        if let Some(refusal) = arrived().iter().find(is_ours) {
            return Err(refused(refusal));
        }
        let mut logged = turn.launch.take_exceptions().into_iter();
        let logged = logged.find(|line| !self.usual.contains(&gist(line)));
        match (survived, logged) {
            (Err(stop), Some(line)) => {
                Err(Stop { detail: format!("{stop}; it logged: {line}"), ..stop })
            }
            (Ok(()), Some(line)) if heeds_log => Err(Stop::wrong(format!("it logged: {line}"))),
            (survived, _) => survived,
        }
    }
}

pub(in crate::client) fn is_failure(answer: &Message) -> bool {
    answer.method().is_none() && answer.error_code().is_some_and(|code| FAILURES.contains(&code))
}

fn refused(answer: &Message) -> Stop {
    Stop::wrong(format!("it answered {answer}")).showing(answer)
}

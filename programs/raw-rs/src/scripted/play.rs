//! Plays the steps of one reply.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use interop_engine::{Answer, Message, Peer, RpcError, Stop};
use interop_input::{fill, fill_text, variables_in};
use interop_protocol::{EndOfTurn, Version, code, content, method};
use serde_json::{Map, Value, json};
use tokio::sync::watch;

use super::PATIENCE;
use super::format::{Call, Reply, Step};

pub struct Play<'a> {
    version: Version,
    /// Names the messages of this reply.
    id: String,
    is_over: bool,
    peer: &'a Peer,
    call: &'a Message,
    /// The values of the variables.
    scope: Value,
    cancelled: watch::Receiver<()>,
    is_answered: bool,
}

impl<'a> Play<'a> {
    pub fn new(
        version: Version,
        peer: &'a Peer,
        call: &'a Message,
        scope: Value,
        cancelled: watch::Receiver<()>,
    ) -> Self {
        static PLAYS: AtomicU64 = AtomicU64::new(1);
        let id = format!("message-{}", PLAYS.fetch_add(1, Ordering::Relaxed));
        Self { version, id, is_over: false, peer, call, scope, cancelled, is_answered: false }
    }

    /// Plays the steps, and returns the answer that the call is still owed.
    pub async fn reply(mut self, reply: &Reply, usual: Value) -> Answer {
        let is_prompt = self.call.method() == Some(method::PROMPT);
        let heeds_cancel = is_prompt && !reply.ignore_cancel;
        if is_prompt && !reply.steps.iter().any(answers) {
            self.accept().await.ok()?;
        }
        let mut cancelled = self.cancelled.clone();
        let steps = async {
            for step in &reply.steps {
                self.step(step).await?;
            }
            Ok::<_, Stop>(())
        };
        let reason = tokio::select! {
        biased;
        _ = cancelled.changed(), if heeds_cancel => "cancelled",
        played = steps => played.map(|()| "end_turn").ok()?,
        };
        // In version 1 the response is the end of the turn.
        let is_open = match self.version {
            Version::V1 => !self.is_answered,
            Version::V2 => !self.is_over && !reply.steps.iter().any(answers),
        };
        if is_prompt && is_open {
            self.stop(reason).await.ok()?;
        }
        let owed = if is_prompt {
            Err(RpcError::new(code::CANCELLED, "The prompt was cancelled"))
        } else {
            Ok(usual)
        };
        (!self.is_answered).then_some(owed)
    }

    async fn step(&mut self, step: &Step) -> Result<(), Stop> {
        match step {
            Step::Say(text) => self.chunk("agent_message_chunk", text).await,
            Step::Think(text) => self.chunk("agent_thought_chunk", text).await,
            Step::Update(update) => self.update(self.filled(update)).await,
            Step::Request(call) => {
                let answer = self.peer.call(&call.method, self.params(call)).await?;
                if let Value::Array(answers) = &mut self.scope["answers"] {
                    answers.push(answer.result().unwrap_or(&answer["error"]).clone());
                }
                Ok(())
            }
            Step::Notify(call) => self.peer.notify(&call.method, self.params(call)).await,
            Step::Raw(text) => {
                // Such a frame is the script's own way to answer.
                self.is_answered |= answers(step);
                self.peer.send(fill_text(text, &self.scope)).await
            }
            Step::PauseMs(time) => {
                let pause = tokio::time::sleep(Duration::from_millis((*time).into()));
                unless_ended(self.peer, pause).await
            }
            Step::Hold => unless_ended(self.peer, self.cancelled.changed()).await,
            Step::Stop(reason) => self.stop(reason).await,
            Step::Result(result) => self.answer(Ok(fill(result, &self.scope))).await,
            Step::Error(error) => self.answer(Err(RpcError(self.filled(error)))).await,
            Step::Disconnect => {
                self.peer.close().await?;
                Err(Stop::skipped("the script ended the connection"))
            }
        }
    }

    /// In version 2, echoes the prompt, answers it and starts its work.
    async fn accept(&mut self) -> Result<(), Stop> {
        let Some((echo, result)) =
            self.version.accept_prompt(&self.id, &self.call["params"]["prompt"])
        else {
            return Ok(());
        };
        self.update(echo).await?;
        self.answer(Ok(result)).await?;
        self.update(self.version.state("running").unwrap_or_default()).await
    }

    async fn stop(&mut self, reason: &str) -> Result<(), Stop> {
        self.is_over = true;
        match self.version.end_turn(reason) {
            EndOfTurn::Result(result) => self.answer(Ok(result)).await,
            EndOfTurn::Update(update) => self.update(update).await,
        }
    }

    async fn chunk(&self, kind: &str, text: &str) -> Result<(), Stop> {
        self.update(self.version.chunk(
            kind,
            &format!("{}-{kind}", self.id),
            content::text(&fill_text(text, &self.scope)),
        ))
        .await
    }

    async fn update(&self, update: Value) -> Result<(), Stop> {
        let params = json!({"sessionId": self.scope["sessionId"], "update": update});
        self.peer.notify(method::UPDATE, params).await
    }

    async fn answer(&mut self, answer: Result<Value, RpcError>) -> Result<(), Stop> {
        self.is_answered = true;
        if self.call.is_request() { self.peer.respond(self.call, answer).await } else { Ok(()) }
    }

    fn params(&self, call: &Call) -> Value {
        let (mut params, session) = (self.filled(&call.params), &self.scope["sessionId"]);
        if !call.params.contains_key("sessionId") && !session.is_null() {
            params["sessionId"] = session.clone();
        }
        params
    }

    fn filled(&self, members: &Map<String, Value>) -> Value {
        fill(&members.clone().into(), &self.scope)
    }
}

/// Whether a step gives the response itself. In version 2 such a reply gets no echo or states of ours.
fn answers(step: &Step) -> bool {
    match step {
        Step::Raw(text) => variables_in(text).any(|name| name == "id"),
        _ => matches!(step, Step::Result(_) | Step::Error(_)),
    }
}

/// Waits, but not for a client that has gone.
async fn unless_ended(peer: &Peer, wait: impl Future) -> Result<(), Stop> {
    let mut nothing = peer.intercept(|_| false);
    tokio::select! {
        _ = wait => Ok(()),
        ended = nothing.expect_within(PATIENCE, "the next step", |_| false) => ended.map(drop),
    }
}

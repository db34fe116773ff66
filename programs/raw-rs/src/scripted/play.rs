//! Plays the steps of one reply.

use std::time::Duration;

use interop_engine::{Answer, Message, Peer, RpcError, Stop};
use interop_input::{fill, fill_text, variables_in};
use interop_protocol::{Version, content, method};
use serde_json::{Map, Value, json};
use tokio::sync::watch;

use super::PATIENCE;
use super::format::{Call, Reply, Step};

pub struct Play<'a> {
    peer: &'a Peer,
    call: &'a Message,
    /// The values of the variables.
    scope: Value,
    cancelled: watch::Receiver<()>,
    is_answered: bool,
}

impl<'a> Play<'a> {
    pub fn new(
        peer: &'a Peer,
        call: &'a Message,
        scope: Value,
        cancelled: watch::Receiver<()>,
    ) -> Self {
        Self { peer, call, scope, cancelled, is_answered: false }
    }

    /// Plays the steps, and returns the answer that the call is still owed.
    pub async fn reply(mut self, reply: &Reply, usual: Value) -> Answer {
        let heeds_cancel = self.call.method() == Some(method::PROMPT) && !reply.ignore_cancel;
        let mut cancelled = self.cancelled.clone();
        let steps = async {
            for step in &reply.steps {
                self.step(step).await?;
            }
            Ok::<_, Stop>(())
        };
        let result = tokio::select! {
            biased;
            _ = cancelled.changed(), if heeds_cancel => Version::V1.end_turn("cancelled"),
            played = steps => played.map(|()| usual).ok()?,
        };
        (!self.is_answered).then_some(Ok(result))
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
                self.is_answered |= variables_in(text).any(|name| name == "id");
                self.peer.send(fill_text(text, &self.scope)).await
            }
            Step::PauseMs(time) => {
                let pause = tokio::time::sleep(Duration::from_millis((*time).into()));
                unless_ended(self.peer, pause).await
            }
            Step::Hold => unless_ended(self.peer, self.cancelled.changed()).await,
            Step::Stop(reason) => self.answer(Ok(Version::V1.end_turn(reason))).await,
            Step::Result(result) => self.answer(Ok(fill(result, &self.scope))).await,
            Step::Error(error) => self.answer(Err(RpcError(self.filled(error)))).await,
            Step::Disconnect => {
                self.peer.close().await?;
                Err(Stop::skipped("the script ended the connection"))
            }
        }
    }

    async fn chunk(&self, kind: &str, text: &str) -> Result<(), Stop> {
        self.update(Version::V1.chunk(kind, kind, content::text(&fill_text(text, &self.scope))))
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

/// Waits, but not for a client that has gone.
async fn unless_ended(peer: &Peer, wait: impl Future) -> Result<(), Stop> {
    let mut nothing = peer.intercept(|_| false);
    tokio::select! {
        _ = wait => Ok(()),
        ended = nothing.expect_within(PATIENCE, "the next step", |_| false) => ended.map(drop),
    }
}

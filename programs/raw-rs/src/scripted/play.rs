//! Plays the steps of one reply.

use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use interop_engine::{Answer, Expectation, Message, Peer, RpcError, Seen, Stop};
use interop_input::{fill, fill_text, variables_in};
use interop_protocol::{EndOfTurn, Version, code, content, method};
use interop_transcript::printable;
use interop_wire::Transport;
use serde_json::{Map, Value, json};
use tokio::sync::watch;

use super::format::{Branch, Call, Condition, Repeat, Reply, Step};
use super::{Agent, PATIENCE};
use crate::lock;

/// How long the last frames get to leave before the process ends.
const LAST_FRAMES: Duration = Duration::from_secs(5);

pub(super) struct Play<'a> {
    agent: &'a Agent,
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
    /// In version 2: we have answered the prompt, so a step can only end its work.
    is_accepted: bool,
}

impl<'a> Play<'a> {
    pub fn new(
        agent: &'a Agent,
        version: Version,
        peer: &'a Peer,
        call: &'a Message,
        scope: Value,
        cancelled: watch::Receiver<()>,
    ) -> Self {
        static PLAYS: AtomicU64 = AtomicU64::new(1);
        let id = format!("message-{}", PLAYS.fetch_add(1, Ordering::Relaxed));
        let (is_over, is_answered, is_accepted) = Default::default();
        Self { agent, version, id, is_over, peer, call, scope, cancelled, is_answered, is_accepted }
    }

    /// Plays the steps, and returns the answer that the call is still owed.
    pub async fn reply(mut self, reply: &Reply, usual: Value) -> Answer {
        let is_prompt = self.call.method() == Some(method::PROMPT);
        let heeds_cancel = is_prompt && !reply.ignore_cancel;
        if is_prompt && !reply.steps.iter().any(answers) {
            self.accept().await.ok()?;
        }
        let mut cancelled = self.cancelled.clone();
        let steps = self.steps(&reply.steps);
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

    async fn steps(&mut self, steps: &[Step]) -> Result<(), Stop> {
        for step in steps {
            self.scope["state"] = lock(&self.agent.memory).state.clone().into();
            Box::pin(self.step(step)).await?;
        }
        Ok(())
    }

    async fn step(&mut self, step: &Step) -> Result<(), Stop> {
        match step {
            Step::Say(text) => self.chunk("agent_message_chunk", text).await,
            Step::Think(text) => self.chunk("agent_thought_chunk", text).await,
            Step::Update(update) => self.update(self.filled(update)).await,
            Step::Request(call) => {
                let answer = self.peer.call(&call.method, self.params(call)).await?;
                let answer = answer.result().unwrap_or(&answer["error"]);
                if let Value::Array(answers) = &mut self.scope["answers"] {
                    answers.push(answer.clone());
                }
                self.scope["answer"] = answer.clone();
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
            Step::Result(result) => {
                let result = fill(result, &self.scope);
                if let Some(session) = result["sessionId"].as_str() {
                    let cwd = self.scope["cwd"].clone();
                    self.agent.remember(|memory| memory.folders.insert(session.to_owned(), cwd));
                    self.scope["sessionId"] = session.into();
                }
                self.answer(Ok(result)).await
            }
            Step::Error(error) => self.fail(RpcError(self.filled(error))).await,
            Step::If(Branch { when, then, otherwise }) => {
                self.steps(if self.mismatch(when).is_none() { then } else { otherwise }).await
            }
            Step::Assert(condition) => {
                let Some(mismatch) = self.mismatch(condition) else { return Ok(()) };
                let line = format!("the script's assertion failed: {mismatch}");
                let _ = writeln!(io::stderr(), "acp-run agent: {}", printable(&line));
                if self.is_accepted || !self.is_answered {
                    let _ = self.fail(RpcError::new(RpcError::INTERNAL, line)).await;
                }
                self.break_off(Some(1)).await
            }
            Step::Repeat(Repeat { times, steps }) => {
                let outer = self.scope["index"].take();
                for index in 0..*times {
                    self.scope["index"] = index.into();
                    self.steps(steps).await?;
                    // Steps that never wait must not keep a cancel from being seen.
                    tokio::task::yield_now().await;
                }
                self.scope["index"] = outer;
                Ok(())
            }
            Step::Set(members) => {
                let members = members.iter().map(|(key, it)| (key.clone(), fill(it, &self.scope)));
                self.agent.remember(|memory| memory.state.extend(members));
                Ok(())
            }
            Step::Stderr(text) => {
                let _ = writeln!(io::stderr(), "{}", fill_text(text, &self.scope));
                Ok(())
            }
            Step::Disconnect => {
                self.break_off((self.peer.link().transport() == Transport::Stdio).then_some(1))
                    .await
            }
            Step::Exit(code) => self.break_off(Some(*code)).await,
            Step::Close => {
                self.peer.close().await?;
                Err(Stop::skipped("the script ended the connection"))
            }
        }
    }

    /// How the value differs from its description, if it does.
    fn mismatch(&self, condition: &Condition) -> Option<String> {
        let written = &condition.value;
        let has_variable = written.as_str().is_some_and(|it| variables_in(it).next().is_some());
        let value = Some(fill(written, &self.scope)).filter(|it| !has_variable || it != written);
        let value = value.unwrap_or_default();
        let fields = condition.is.iter().map(|it| ("value".to_owned(), it.clone())).collect();
        let wanted =
            Expectation { fields, contains: condition.contains.clone(), ..Expectation::default() };
        let (wanted, body) = (wanted.filled(&self.scope), json!({"value": value}));
        let seen = Seen { message: self.call, kind: &wanted.kind, body: &body, piece: None };
        (!wanted.fits(&seen)).then(|| match &wanted.contains {
            Some(text) => format!("{written} is {value}, which lacks {text:?}"),
            None => format!("{written} is {value}, not {}", wanted.fields["value"]),
        })
    }

    /// Ends the connection with no farewell, and with an exit code the process too.
    async fn break_off(&self, exit_code: Option<u8>) -> Result<(), Stop> {
        let is_last = exit_code.is_some_and(|code| self.agent.exit_code.set(code).is_ok());
        let _ = tokio::time::timeout(LAST_FRAMES, self.peer.link().break_off()).await;
        if is_last {
            let _ = self.agent.has_exited.set(());
        }
        Err(Stop::skipped("the script ended the connection"))
    }

    async fn fail(&mut self, error: RpcError) -> Result<(), Stop> {
        match self.version.fail_turn(&error.0).filter(|_| self.is_accepted) {
            Some(update) => {
                self.is_over = true;
                self.update(update).await
            }
            None => self.answer(Err(error)).await,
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
        self.is_accepted = true;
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

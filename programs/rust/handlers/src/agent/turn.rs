//! A prompt turn: how it starts, what can interrupt it, and how it ends.

use std::fmt::Display;
use std::future::pending;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use agent_client_protocol::v1::schema::{
    ContentBlock, ContentChunk, Meta, PromptRequest, PromptResponse, SessionId,
    SessionNotification, SessionUpdate, StopReason,
};
use agent_client_protocol::{
    Client, ConnectionTo, Error, ErrorCode, JsonRpcRequest, RequestCancellation, Responder, Result,
    UntypedMessage,
};
use interop_contract::{BadDirective, Directive};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::sleep;

use super::router::{Handshake, Router};
use super::{Agent, assert_step, directives};
use crate::message::parse;

/// How long the client has for an answer that the catalogue expects promptly.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);

/// How much of a directive's answer is replayed.
const REMEMBERED_BYTES: usize = 64 * 1024;

/// Why a turn should end early.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Interrupt {
    /// `session/cancel`
    Cancel,
    /// `session/close`, or the session is gone.
    Close,
    /// `$/cancel_request`
    Withdraw,
}

/// The running turns of a session. ACP does not forbid several.
#[derive(Debug, Default)]
pub(super) struct Turns(Vec<watch::Sender<Option<Interrupt>>>);

impl Turns {
    /// Tells whether there was a turn to interrupt.
    pub fn interrupt(&mut self, why: Interrupt) -> bool {
        self.0.iter().for_each(|turn| turn.send_modify(|first| _ = first.get_or_insert(why)));
        self.any_running()
    }

    fn any_running(&mut self) -> bool {
        self.0.retain(|turn| !turn.is_closed());
        !self.0.is_empty()
    }

    fn begin(&mut self) -> watch::Receiver<Option<Interrupt>> {
        let (sender, receiver) = watch::channel(None);
        self.0.push(sender);
        receiver
    }
}

impl Router {
    pub fn prompt(
        &self,
        params: Value,
        responder: Responder,
        cx: ConnectionTo<Client>,
    ) -> Result<()> {
        // The SDK's type drops the roles that it does not know.
        let audience = params["prompt"][0]["annotations"]["audience"].clone();
        let request: PromptRequest = parse(params)?;
        let mut store = self.agent.store();
        let turns = &mut store.open(&request.session_id)?.turns;
        if turns.any_running() && self.agent.policies.is_some() {
            return Err(Error::invalid_request().data("the session's last prompt is still running"));
        }
        // Plain text is what load tests send, and needs no task.
        if let Ok(Directive::Echo(text)) = Directive::parse(first_text(&request.prompt)) {
            let blocks = serde_json::to_string(&request.prompt)?.into();
            store.remember(&request.session_id, blocks, None, None);
            if self.agent.think_time.is_zero() {
                directives::echo(&cx, &request.session_id, text)?;
                return responder.respond_with_result(stop(StopReason::EndTurn));
            }
        }
        // The turn is known from here on, so a cancel right behind the prompt finds it.
        let turn = DirectiveContext {
            interrupt: store.open(&request.session_id)?.turns.begin(),
            withdrawal: responder.cancellation(),
            began: Instant::now(),
            agent: self.agent.clone(),
            client: self.client.clone(),
            last_extension_notification: self.last_extension_notification.clone(),
            session: request.session_id,
            meta: request.meta,
            audience,
            cx: cx.clone(),
            said: Mutex::default(),
        };
        let input_ended = self.tasks.input_ended();
        self.tasks.spawn(&cx, responder, async move {
            let directive = Directive::parse(first_text(&request.prompt)).map_err(refusal)?;
            let is_echo = matches!(directive, Directive::Echo(_));
            let ending = tokio::select! {
                biased;
                ending = directives::obey(&turn, directive) => ending,
                ending = turn.policy_deadline() => ending,
                () = input_ended => Err(Error::request_cancelled()),
            };
            if !is_echo {
                turn.remember(&request.prompt)?;
            }
            // Whatever the directive made of it, a cancelled turn must say so.
            if turn.is_cancelled() { stop(StopReason::Cancelled) } else { ending }
        })
    }
}

pub(super) fn first_text(prompt: &[ContentBlock]) -> &str {
    let mut texts = prompt.iter().filter_map(|block| match block {
        ContentBlock::Text(block) => Some(block.text.as_str()),
        _ => None,
    });
    texts.next().unwrap_or_default()
}

pub(super) fn refusal(directive: BadDirective) -> Error {
    Error::new(ErrorCode::INVALID_PARAMS, directive.to_string())
}

/// The result of a prompt.
pub(super) fn stop(reason: StopReason) -> Result<Value> {
    Ok(serde_json::to_value(PromptResponse::new(reason))?)
}

pub(super) fn chunk(text: impl Into<String>) -> SessionUpdate {
    SessionUpdate::AgentMessageChunk(ContentChunk::new(text.into().into()))
}

/// What a directive works with.
pub(super) struct DirectiveContext {
    pub agent: Arc<Agent>,
    pub cx: ConnectionTo<Client>,
    pub client: Arc<Handshake>,
    pub session: SessionId,
    pub meta: Option<Meta>,
    pub audience: Value,
    pub last_extension_notification: Option<Arc<str>>,
    began: Instant,
    /// The start of its answer, for a replay.
    said: Mutex<String>,
    interrupt: watch::Receiver<Option<Interrupt>>,
    withdrawal: RequestCancellation,
}

impl DirectiveContext {
    pub fn say(&self, text: impl Into<String>) -> Result<()> {
        self.update(chunk(text))
    }

    pub fn update(&self, update: SessionUpdate) -> Result<()> {
        if let SessionUpdate::AgentMessageChunk(ContentChunk {
            content: ContentBlock::Text(block),
            ..
        }) = &update
        {
            let mut said = self.said.lock().unwrap_or_else(PoisonError::into_inner);
            let room = block.text.floor_char_boundary(REMEMBERED_BYTES - said.len());
            said.push_str(&block.text[..room]);
        }
        self.cx.send_notification(SessionNotification::new(self.session.clone(), update))
    }

    /// Sends an update that the SDK's types cannot hold.
    pub fn untyped_update(&self, update: &Value) -> Result<()> {
        let params = json!({"sessionId": self.session, "update": update});
        self.cx.send_notification(UntypedMessage::new("session/update", params)?)
    }

    /// Calls the client, if it has the capability. An interrupt withdraws the call.
    pub async fn call<R: JsonRpcRequest>(&self, able: bool, request: R) -> Call<R::Response> {
        self.call_with_grace(able, request, Duration::ZERO).await
    }

    /// Like [`call`](Self::call), but the client has `grace` to answer after an interrupt.
    pub async fn call_with_grace<R: JsonRpcRequest>(
        &self,
        able: bool,
        request: R,
        grace: Duration,
    ) -> Call<R::Response> {
        if !able {
            return Err(CallError::NoCapability);
        }
        let given_up = async {
            self.interrupted().await;
            sleep(grace).await;
        };
        // Dropping a request that has no answer yet sends `$/cancel_request`.
        tokio::select! {
            biased;
            response = self.cx.send_request(request).block_task() => Ok(response?),
            () = given_up => Err(CallError::Failed(ErrorCode::REQUEST_CANCELLED)),
        }
    }

    pub async fn interrupted(&self) -> Interrupt {
        tokio::select! {
            biased;
            why = self.session_interrupt() => why,
            () = self.withdrawal.cancelled() => Interrupt::Withdraw,
        }
    }

    /// Prints the agent's verdict on a step.
    pub fn assert(&self, step: &str, holds: bool, wanted: &str, got: &str) {
        assert_step(step, self.began, holds, wanted, got);
    }

    /// Adds the turn to its session's history, unless the prompt is there to test a size limit.
    fn remember(&self, prompt: &[ContentBlock]) -> Result<()> {
        if first_text(prompt).len() <= REMEMBERED_BYTES {
            let said =
                std::mem::take(&mut *self.said.lock().unwrap_or_else(PoisonError::into_inner));
            let (blocks, said) =
                (serde_json::to_string(prompt)?.into(), (!said.is_empty()).then(|| said.into()));
            self.agent.store().remember(&self.session, blocks, None, said);
        }
        Ok(())
    }

    async fn session_interrupt(&self) -> Interrupt {
        let mut interrupt = self.interrupt.clone();
        let why = interrupt.wait_for(Option::is_some).await;
        why.ok().and_then(|why| *why).unwrap_or(Interrupt::Close)
    }

    fn is_cancelled(&self) -> bool {
        self.interrupt.borrow().is_some() || self.interrupt.has_changed().is_err()
    }

    async fn policy_deadline(&self) -> Result<Value> {
        let Some(policies) = self.agent.policies else { return pending().await };
        let overdue = async {
            self.session_interrupt().await;
            sleep(policies.cancel_grace).await;
        };
        tokio::select! {
            () = overdue => stop(StopReason::Cancelled),
            () = sleep(policies.max_prompt) => Err(Error::request_cancelled()),
        }
    }
}

/// The outcome of a call to the client.
pub(super) type Call<T> = std::result::Result<T, CallError>;

/// Displayed as the word that follows `error` in a chunk.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum CallError {
    NoCapability,
    Failed(ErrorCode),
}

impl From<Error> for CallError {
    fn from(error: Error) -> Self {
        Self::Failed(error.code)
    }
}

impl Display for CallError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NoCapability => f.write_str("capability"),
            Self::Failed(code) => code.value().fmt(f),
        }
    }
}

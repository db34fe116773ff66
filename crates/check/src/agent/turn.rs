//! A prompt, from its request to the end of its turn.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use interop_engine::{CaseResult, Message, Pending, Stop, StopKind, Watch};
use interop_mock_model::{last_marker, marker};
use interop_protocol::{content, merged, method};
use interop_wire::Stream;
use serde_json::{Value, json};

use super::client::{Client, Session};
use super::outage;
use super::refusal::{self, refused, require_delivery};
use super::subject::Subject;
use super::turn_end::{EndFinder, TurnEnd, update_of};

/// The cases look only for short tokens in what an agent says.
const KEPT_BYTES: usize = 1024 * 1024;

/// A turn that may still be running. Waiting on it is safe to cancel.
pub(super) struct Turn {
    /// The text of the session's updates so far.
    pub said: String,
    /// Whether the agent has sent any output of its own for it.
    pub has_output: bool,
    /// Whether any of that output was a message, and not a thought or a tool call.
    pub has_spoken: bool,
    /// When the latest of that output arrived.
    pub last_output: Option<Instant>,
    /// The state that the session last reported. Empty in version 1.
    pub state: String,
    /// Whether a message of the user's has come back.
    pub is_echoed: bool,
    client: Client,
    session: String,
    pending: Pending,
    watch: Watch,
    deadline: Instant,
    /// What has been taken in, and not yet offered to `until`.
    unread: VecDeque<Arc<Message>>,
    finder: EndFinder,
    end: Option<TurnEnd>,
    /// We have asked the agent to stop it.
    is_stopped: bool,
}

impl Client {
    /// Starts a turn with these content blocks.
    pub async fn prompt_with(&self, session: &str, blocks: Vec<Value>) -> Result<Turn, Stop> {
        self.prompt_and(session, blocks, Value::Null).await
    }

    /// Likewise, with `more` in the parameters.
    pub async fn prompt_and(
        &self,
        session: &str,
        mut blocks: Vec<Value>,
        more: Value,
    ) -> Result<Turn, Stop> {
        // A retry must have the very words of its first try.
        if more.is_null() {
            self.record_model(session, &mut blocks);
        }
        self.host.set_cancelled(session, false);
        let watch = self.peer.watch();
        let (method, params) = self.version.prompt(session, blocks);
        let pending = self.peer.request(method, merged(params, more)).await?;
        tracing::debug!("waiting for the end of a turn (id {})", pending.id);
        Ok(Turn {
            said: String::new(),
            has_output: false,
            has_spoken: false,
            last_output: None,
            client: self.clone(),
            session: session.to_owned(),
            finder: EndFinder::new(self.version, &pending.id, session),
            unread: VecDeque::new(),
            state: String::new(),
            is_echoed: false,
            pending,
            watch,
            deadline: Instant::now() + self.subject.settings.turn_timeout,
            end: None,
            is_stopped: false,
        })
    }

    /// Gives a marked prompt a marker of its own, by which the mock's side of the turn is recorded.
    fn record_model(&self, session: &str, blocks: &mut [Value]) -> Option<()> {
        let model = self.subject.model()?;
        let is_marked = |text: &&mut Value| text.as_str().and_then(last_marker).is_some();
        let text = blocks.iter_mut().filter_map(|block| block.get_mut("text")).rfind(is_marked)?;
        let name = last_marker(text.as_str()?)?;
        let cue = model.cue_named(name)?;
        cue.record_on(self.peer.link().log(), session);
        *text = text.as_str()?.replace(&marker(name), &cue.marker()).into();
        Some(())
    }

    /// Starts a turn with this text.
    pub async fn prompt(&self, session: &Session, words: &str) -> Result<Turn, Stop> {
        self.prompt_with(&session.id, vec![content::text(words)]).await
    }

    /// Starts a turn that is soon over.
    pub async fn short_prompt(&self, session: &Session) -> Result<Turn, Stop> {
        self.prompt(session, &self.subject.settings.prompt).await
    }

    /// Holds if a short turn ends with a result.
    pub async fn short_turn(&self, session: &Session) -> CaseResult {
        self.short_prompt(session).await?.completes("the prompt").await
    }
}

impl Turn {
    /// The id of its request.
    pub fn id(&self) -> &Value {
        &self.pending.id
    }

    /// Whether it has ended.
    pub fn is_over(&mut self) -> bool {
        for message in self.watch.drain() {
            if self.end.is_none() {
                self.take_in(&message);
                self.unread.push_back(message);
            }
        }
        self.end.is_some()
    }

    /// The response to its prompt. In version 2 that comes before its end.
    pub async fn response(&mut self) -> Result<Arc<Message>, Stop> {
        self.pending.response().await
    }

    /// The next message that fits, or `None` if the turn ends first.
    pub async fn until(
        &mut self,
        mut fits: impl FnMut(&Message) -> bool,
    ) -> Result<Option<Arc<Message>>, Stop> {
        loop {
            if let Some(found) = std::iter::from_fn(|| self.unread.pop_front()).find(|it| fits(it))
            {
                return Ok(Some(found));
            } else if self.end.is_some() {
                return Ok(None);
            }
            let left = self.deadline.saturating_duration_since(Instant::now());
            if left.is_zero() && !self.is_over() {
                return Err(self.overdue().await);
            } else if self.end.is_some() {
                continue;
            }
            match self.watch.expect_within(left, "the end of the turn", |_| true).await {
                Ok(next) => {
                    self.take_in(&next);
                    self.unread.push_back(next);
                }
                Err(stop) if stop.kind != StopKind::Timeout => return Err(stop),
                Err(_) => {}
            }
        }
    }

    /// Waits for the agent's first output. False if the turn ends without any.
    pub async fn first_output(&mut self) -> Result<bool, Stop> {
        while !self.has_output && self.until(|_| true).await?.is_some() {}
        Ok(self.has_output)
    }

    /// Waits for its end, be that a stop reason or an error.
    pub async fn end(&mut self) -> Result<TurnEnd, Stop> {
        self.until(|_| false).await?;
        let end = self.end.clone().expect("`until` gives no message only at the end");
        require_delivery(&end.frame)?;
        let is_mute = !self.has_output && self.client.subject.speaks.get() == Some(&true);
        let is_odd = end.error.is_some() || is_mute && !end.is("cancelled");
        if is_odd && self.client.has_open(&self.session) {
            self.client.has_doubtful_turn.store(true, Ordering::Relaxed);
        }
        Ok(end)
    }

    /// Whether what the agent said, or its error, tells of a real model that is out of reach.
    pub fn reports_outage(&self) -> bool {
        let Subject { sandbox, settings, .. } = &*self.client.subject;
        let error = self.end.as_ref().and_then(|end| end.error.as_ref()).map(Value::to_string);
        // An agent may echo a prompt of the user's that has such words.
        let is_news = |text: &String| {
            outage::is_reported_in(text) && !outage::is_reported_in(&settings.prompt)
        };
        sandbox.is_none() && error.iter().chain([&self.said]).any(is_news)
    }

    /// Holds if it ends with a result. `what` names the prompt.
    pub async fn completes(&mut self, what: &str) -> CaseResult {
        let end = self.end().await?;
        if self.reports_outage() {
            outage::require_model(self, &end)?;
        } else if end.is("refusal") {
            return Err(Stop::unexercised(format!("{what} was refused: {end}")));
        }
        match end.error {
            None => Ok(format!("{what} got a result")),
            Some(_) => Err(refused(what, &end.frame)),
        }
    }

    /// Sends `session/cancel`.
    pub async fn cancel(&mut self) -> Result<(), Stop> {
        self.stopping();
        self.client.peer.notify(method::CANCEL, json!({"sessionId": self.session})).await
    }

    /// Notes that the agent is being told to stop, and gives it a whole turn's time for that.
    pub fn stopping(&mut self) {
        (self.is_stopped, self.finder.is_cancelled) = (true, true);
        self.deadline = Instant::now() + self.client.subject.settings.turn_timeout;
        self.client.host.set_cancelled(&self.session, true);
    }

    fn take_in(&mut self, message: &Arc<Message>) {
        self.end = self.finder.look_at(message);
        let Some(update) = update_of(message, &self.session) else { return };
        if update["sessionUpdate"] == "state_update" {
            self.state = update["state"].as_str().unwrap_or_default().to_owned();
        }
        let (kind, blocks) = content::blocks_in(update).unwrap_or_default();
        self.is_echoed |= kind.starts_with("user");
        let has_words = kind.starts_with("agent") && blocks.iter().any(|block| block["text"] != "");
        if has_words || update["sessionUpdate"] == self.client.version.tool_call_kind() {
            (self.has_output, self.last_output) = (true, Some(message.at));
            self.has_spoken |= kind == "agent_message_chunk";
            if self.said.len() < KEPT_BYTES {
                self.said.extend(blocks.iter().filter_map(|block| block["text"].as_str()));
            }
        }
    }

    /// Whether it ends within the limit on a request.
    async fn winds_down(&mut self) -> bool {
        let deadline = Instant::now() + self.client.peer.timeout();
        while self.end.is_none() && Instant::now() < deadline {
            let Some(next) = self.watch.any_within(deadline - Instant::now(), |_| true).await
            else {
                break;
            };
            self.take_in(&next);
        }
        self.end.is_some()
    }

    /// The spec sets no limit on a turn. One that can still be cancelled is slow, and not broken.
    async fn overdue(&mut self) -> Stop {
        let limit = self.client.subject.settings.turn_timeout;
        if !self.is_stopped && self.cancel().await.is_ok() && self.winds_down().await {
            let seconds = limit.as_secs_f64();
            return Stop::unexercised(format!(
                "a turn outlasted the --turn-timeout of {seconds} s"
            ));
        }
        let stream = Stream::Session(self.session.as_str().into());
        match refusal::of_stream(self.client.peer.link(), &stream) {
            Some(cause) => Stop::wrong(format!("the turn's answer never came, as {cause}")),
            None => Stop::timeout("the end of a turn, even after it was cancelled", limit),
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if !self.is_over() {
            self.client.spend();
        }
    }
}

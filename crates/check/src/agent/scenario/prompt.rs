//! One turn of a scenario: sends the prompt, answers and cancels as told, and compares what came.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use interop_engine::{Expectation, Message, RpcError, Stop, Watch};
use interop_input::{Place, ShortOr, fill, fill_text};
use interop_mock_model::{Cue, Script, Scripts};
use interop_protocol::{code, content, method, permission};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until, timeout};

use super::format::{Failure, ScenarioTurn};
use super::{at, call, calls, effects, play, verify};
use crate::agent::client::{Client, Session};
use crate::agent::refusal::require_delivery;
use crate::agent::subject::missing_tool;
use crate::agent::turn_end::{EndFinder, TurnEnd};

/// How long a turn that has already failed gets to end in good order.
const WIND_DOWN: Duration = Duration::from_secs(5);
/// What is kept of one turn. An agent that sends more fails, and does not exhaust the machine.
const MAX_BYTES: usize = 256 * 1024 * 1024;
/// Charged on top of a frame's length, for its parsed form.
const OVERHEAD: usize = 1024;

pub struct Prompt<'a> {
    client: &'a Client,
    session: &'a Session,
    turn: &'a ScenarioTurn,
    place: &'a Place,
    scope: Value,
    /// All that the agent has sent since the prompt.
    messages: Vec<Arc<Message>>,
    bytes: usize,
    /// The requests that wait for the cancellation.
    held: Vec<Arc<Message>>,
    cancel: Cancel,
}

/// How far the cancellation has got.
enum Cancel {
    Unwanted,
    After(Expectation, Duration),
    Due(Instant),
    Sent,
}

impl<'a> Prompt<'a> {
    pub fn new(
        client: &'a Client,
        session: &'a Session,
        turn: &'a ScenarioTurn,
        place: &'a Place,
    ) -> Self {
        let scope = play::scope(session);
        let cancel = turn.cancel.as_ref().map_or(Cancel::Unwanted, |cancel| {
            let delay = Duration::from_millis(cancel.after_ms.into());
            match &cancel.after {
                Some(after) => Cancel::After(after.filled(&scope), delay),
                None => Cancel::Due(Instant::now() + delay),
            }
        });
        let (messages, held) = (Vec::new(), Vec::new());
        Self { client, session, turn, place, scope, messages, bytes: 0, held, cancel }
    }

    pub async fn play(mut self, limit: Duration) -> Result<(), Stop> {
        let Self { client, turn, place, .. } = self;
        let wanted: Vec<_> = turn.answers.iter().map(|it| it.when.filled(&self.scope)).collect();
        let session = self.session.id.clone();
        let answer_for = move |message: &Message| {
            let request = call(message, &session).filter(|_| message.is_request())?;
            wanted.iter().position(|when| when.fits(&request))
        };
        let is_ours = answer_for.clone();
        // The requests are dealt with from the other watch, in their order among the updates.
        let mut taken = client.peer.intercept(move |message| is_ours(message).is_some());
        let mut watch = client.peer.watch();
        client.host.set_cancelled(&self.session.id, false);
        let cue = client.subject.model().map(|model| model.cue(self.script()));
        cue.iter().for_each(|cue| cue.record_on(client.peer.link().log(), &self.session.id));
        let (method, params) = client.version.prompt(&self.session.id, self.blocks(cue.as_ref()));
        let sent = client.peer.request(method, params).await;
        let mut pending = sent.map_err(|stop| at(place, stop))?;

        let following =
            timeout(limit, self.follow(&mut watch, &mut taken, &pending.id, answer_for));
        let overdue = |_| Err(at(place, Stop::timeout("the end of the turn", limit)));
        let ending = following.await.unwrap_or_else(overdue);
        drop(taken);
        if ending.is_err() && self.cancel().await.is_ok() {
            let _ = pending.response_within(WIND_DOWN).await;
        }
        let answer = ending.inspect_err(|_| client.spend())?;
        self.release_held().await?;
        require_delivery(&answer.frame).map_err(|stop| at(place, stop))?;
        // The script was not played as it was written, so the turn shows nothing.
        cue.as_ref().and_then(missing_tool).map_or(Ok(()), Err)?;
        self.compare(&answer)?;
        effects::verify(turn, place, self.session.cwd.as_ref(), cue.as_ref(), &self.scope)?;
        // What comes late belongs to this turn, and is for the monitor to see.
        client.settle().await.map_err(|stop| at(place, stop))
    }

    fn blocks(&self, cue: Option<&Cue>) -> Vec<Value> {
        let mut blocks = match &self.turn.prompt {
            ShortOr::Short(words) => vec![content::text(&fill_text(words, &self.scope))],
            ShortOr::Full(blocks) => {
                blocks.iter().map(|block| fill(&block.clone().into(), &self.scope)).collect()
            }
        };
        // Every prompt is marked, or the model would play an earlier turn's script again.
        if let Some(cue) = cue {
            match blocks.last_mut().and_then(|block| block.get_mut("text")) {
                Some(Value::String(words)) => *words = cue.prompt(words),
                _ => blocks.push(content::text(&cue.prompt(""))),
            }
        }
        blocks
    }

    fn script(&self) -> Script {
        let named = |name| Scripts::default().get(name).cloned().unwrap_or_default();
        match &self.turn.mock {
            None => named(Scripts::USUAL),
            Some(ShortOr::Short(name)) => named(name),
            Some(ShortOr::Full(script)) => {
                serde_json::from_value(fill(&json!(script), &self.scope))
                    .expect("only texts were replaced, by texts")
            }
        }
    }

    /// Takes part in the turn, to its end.
    async fn follow(
        &mut self,
        watch: &mut Watch,
        taken: &mut Watch,
        id: &Value,
        answer_for: impl Fn(&Message) -> Option<usize>,
    ) -> Result<TurnEnd, Stop> {
        let mut finder = EndFinder::new(self.client.version, id, &self.session.id);
        loop {
            let due = if let Cancel::Due(moment) = self.cancel { Some(moment) } else { None };
            let next = tokio::select! {
                biased;
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                    self.cancel().await.map_err(|stop| at(self.place, stop))?;
                    continue;
                }
                next = watch.expect_within(Duration::MAX, "the end of the turn", |_| true) => next,
            };
            // A whole batch at once, so that a flood costs few searches for the cue to cancel.
            let batch = [next.map_err(|stop| at(self.place, stop))?];
            taken.drain();
            for message in batch.into_iter().chain(watch.drain()) {
                finder.is_cancelled = matches!(self.cancel, Cancel::Sent);
                if let Some(end) = finder.look_at(&message) {
                    return Ok(end);
                } else if let Some(index) = answer_for(&message) {
                    let place = self.place.key("answers").index(index);
                    self.answer(index, &message).await.map_err(|stop| at(&place, stop))?;
                }
                self.bytes += message.frame.bytes.len() + OVERHEAD;
                self.messages.push(message);
            }
            if self.bytes > MAX_BYTES {
                return Err(at(self.place, Stop::wrong("the agent sent over 256 MiB in one turn")));
            }
            if let Cancel::After(after, delay) = &self.cancel
                && after.is_met_by(&calls(&self.messages, &self.session.id))
            {
                self.cancel = Cancel::Due(Instant::now() + *delay);
            }
        }
    }

    async fn answer(&mut self, index: usize, request: &Arc<Message>) -> Result<(), Stop> {
        let answer = &self.turn.answers[index];
        let is_cancelled = matches!(self.cancel, Cancel::Sent);
        let filled = |members| fill(&Value::Object(members), &self.scope);
        let reply = if is_cancelled
            && (answer.hold || request.method() == Some(method::REQUEST_PERMISSION))
        {
            dismissal(request)
        } else if let Some(kind) = &answer.choose {
            let choice = permission::choose(&request["params"], kind);
            if choice == permission::cancelled() {
                self.held.push(Arc::clone(request));
                let wanted = format!("an option of the kind {kind}");
                return Err(Stop::wanted(wanted, request).at("options"));
            }
            Ok(choice)
        } else if let Some(result) = &answer.result {
            Ok(filled(result.clone()))
        } else if let Some(error) = &answer.error {
            Err(RpcError(filled(error.clone())))
        } else {
            self.held.push(Arc::clone(request));
            return Ok(());
        };
        self.client.peer.respond(request, reply).await
    }

    async fn cancel(&mut self) -> Result<(), Stop> {
        self.cancel = Cancel::Sent;
        self.client.host.set_cancelled(&self.session.id, true);
        self.client.peer.notify(method::CANCEL, self.session.params(Value::Null)).await?;
        self.release_held().await
    }

    async fn release_held(&mut self) -> Result<(), Stop> {
        for request in std::mem::take(&mut self.held) {
            self.client.peer.respond(&request, dismissal(&request)).await?;
        }
        Ok(())
    }

    fn compare(&self, answer: &TurnEnd) -> Result<(), Stop> {
        let (place, seen) = (self.place, calls(&self.messages, &self.session.id));
        // An error that nobody asked for explains whatever else is missing.
        if self.turn.error.is_none() && answer.error.is_some() {
            self.client.has_doubtful_turn.store(!self.turn.may_fail, Ordering::Relaxed);
            self.ending(answer)?;
        }
        match &self.cancel {
            Cancel::After(after, _) if !after.is_met_by(&seen) => {
                let stop =
                    Stop::wrong(format!("the turn ended without {after}")).showing(&answer.frame);
                return Err(at(&place.key("cancel").key("after"), stop));
            }
            Cancel::After(..) | Cancel::Due(_) => {
                let stop = Stop::unexercised("the turn ended before it could be cancelled");
                return Err(at(&place.key("cancel"), stop));
            }
            Cancel::Unwanted | Cancel::Sent => {}
        }
        verify(&self.turn.expect, &place.key("expect"), &seen, &self.scope)?;
        self.ending(answer)
    }

    fn ending(&self, answer: &TurnEnd) -> Result<(), Stop> {
        let error = answer.error_object().unwrap_or(&Value::Null);
        let is_error = error.is_object();
        let Some(Failure { code, contains }) = &self.turn.error else {
            let usual = if self.turn.cancel.is_some() { "cancelled" } else { "end_turn" };
            let reason = self.turn.stop_reason.as_deref().unwrap_or(usual);
            if answer.is(reason) || self.turn.may_fail && is_error {
                return Ok(());
            }
            let stop = answer.instead_of(format_args!("the stop reason {reason}"));
            return Err(at(&self.place.key("stopReason"), stop));
        };
        let said = error["message"].as_str().unwrap_or_default();
        let (wanted, member) = match (code, contains) {
            _ if !is_error => ("an error".to_owned(), "result"),
            (Some(code), _) if error["code"].as_i64() != Some(*code) => {
                (format!("error {code}"), "code")
            }
            (_, Some(words)) if !said.contains(words) => {
                (format!("an error that says {words:?}"), "message")
            }
            _ => return Ok(()),
        };
        Err(at(&self.place.key("error"), Stop::wanted(wanted, &answer.frame).at(member)))
    }
}

/// The answer to a request whose turn has been cancelled.
fn dismissal(request: &Message) -> Result<Value, RpcError> {
    match request.method() {
        Some(method::REQUEST_PERMISSION) => Ok(permission::cancelled()),
        _ => Err(RpcError::new(code::CANCELLED, "The turn was cancelled")),
    }
}

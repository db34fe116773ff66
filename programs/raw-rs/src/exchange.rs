//! Sends one frame to the peer under test, and judges its reaction.
//!
//! That nothing comes is shown by fences, not by the clock alone: a peer that the machine has
//! stalled cannot answer a fence either, so load makes a probe slower and does not fail it.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use interop_contract::Probes;
use interop_engine::{CaseResult, Message, Peer, RpcError, Stop, Watch};
use interop_wire::{Frame, Reply, Side, Stream, Transport};
use serde_json::Value;

/// How long after the answer to a fence a reaction may still come.
pub const SETTLE: Duration = Duration::from_millis(150);
/// A peer that serves requests side by side may answer one fence ahead of the probe.
const FENCES_BEFORE_GIVING_UP: usize = 2;

/// One frame, and the reaction that passes.
pub struct Exchange {
    pub frame: Frame,
    pub wanted: Wanted,
    /// Many SDKs never answer it, so the wait ends with the fences and not with the timeout.
    pub often_dropped: bool,
    /// It has no readable id or method. A client on HTTP has no good way to refuse such an event.
    pub is_unreadable: bool,
    /// The statuses that pass if it is a POST. After 202 the reaction is judged as well.
    pub statuses: &'static [u16],
}

/// A reaction.
pub enum Wanted {
    /// An error with this code, a message, and one of these ids.
    Error { code: i64, ids: Vec<Value> },
    /// A result with this id.
    Result(Value),
    /// Any array, or "invalid request" with this id or null.
    BatchOrRefusal(Value),
    /// No response, and nothing unreadable.
    Silence,
}

impl Wanted {
    fn fits(&self, got: &Message, needs_message: bool) -> bool {
        let is_error = |code, ids: &[Value]| {
            got.error_code() == Some(code)
                && got.id().is_some_and(|id| ids.contains(id))
                && (got["error"]["message"].is_string() || !needs_message)
        };
        match self {
            Self::Error { code, ids } => is_error(*code, ids),
            Self::Result(id) => got.result().is_some() && got.id() == Some(id),
            Self::BatchOrRefusal(id) => {
                got.json.as_ref().is_some_and(Value::is_array)
                    || is_error(RpcError::INVALID_REQUEST, &[id.clone(), Value::Null])
            }
            Self::Silence => false,
        }
    }

    /// The id that marks a response as the answer to this probe and to no other.
    fn own_id(&self) -> Option<&Value> {
        match self {
            Self::Error { ids, .. } => ids.iter().find(|id| !id.is_null()),
            Self::Result(id) | Self::BatchOrRefusal(id) => Some(id),
            Self::Silence => None,
        }
    }
}

impl fmt::Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Error { code, ids } => {
                let ids: Vec<_> = ids.iter().map(Value::to_string).collect();
                write!(f, "error {code} with id {}", ids.join(" or "))
            }
            Self::Result(id) => write!(f, "a result with id {id}"),
            Self::BatchOrRefusal(id) => write!(f, "an array, or error -32600 with id {id} or null"),
            Self::Silence => f.write_str("silence"),
        }
    }
}

/// The peer under test on one connection, with an ordinary request that it has to serve.
#[derive(Clone)]
pub struct Subject {
    pub peer: Peer,
    pub method: &'static str,
    pub params: Value,
    /// The session in whose turn a client is probed.
    pub session: Option<Arc<str>>,
    /// How long an answer is awaited once the fences have come back without it.
    pub patience: Duration,
    history: Arc<History>,
}

#[derive(Default)]
struct History {
    requests: AtomicU64,
    failed_a_fence: AtomicBool,
    /// The ids of earlier probes, whose late answers must not be charged to a later one.
    spent: Mutex<Vec<Value>>,
}

impl Subject {
    pub fn new(peer: Peer, method: &'static str, params: Value, session: Option<&str>) -> Self {
        let (session, patience) = (session.map(Arc::from), peer.timeout());
        Self { peer, method, params, session, patience, history: Arc::default() }
    }

    /// The same subject with another limit on each wait.
    pub fn within(&self, limit: Duration) -> Self {
        Self { peer: self.peer.within(limit), patience: limit, ..self.clone() }
    }

    pub fn is_on_http(&self) -> bool {
        self.peer.link().transport() == Transport::Http
    }

    /// An unused id: a number as a client, and `raw-<kind>-<n>` as an agent.
    pub fn fresh_id(&self, kind: &str) -> Value {
        if self.peer.link().side() == Side::Client {
            return self.peer.fresh_id();
        }
        format!("raw-{kind}-{}", self.history.requests.fetch_add(1, Ordering::Relaxed) + 1).into()
    }

    /// Sends the ordinary request, which has to succeed, and returns its response.
    pub async fn fence(&self) -> Result<Arc<Message>, Stop> {
        let fence = async {
            let (id, method) = (self.fresh_id("fence"), self.method);
            let response =
                self.peer.request_as(id, method, self.params.clone()).await?.response().await?;
            match response.result() {
                Some(_) => Ok(response),
                None => Err(Stop::wanted(format_args!("a result for {method}"), &response)),
            }
        };
        fence.await.inspect_err(|_| self.history.failed_a_fence.store(true, Ordering::Relaxed))
    }

    /// Whether the peer can take another probe on this connection.
    pub async fn is_responsive(&self) -> bool {
        !self.history.failed_a_fence.load(Ordering::Relaxed) && self.fence().await.is_ok()
    }

    /// Lets a probe pass only if the peer still serves requests after it.
    pub async fn survives(&self, seen: String) -> CaseResult {
        match self.fence().await {
            Ok(_) => Ok(seen),
            Err(stop) => Err(Stop { detail: format!("{stop}, after {seen}"), ..stop }),
        }
    }

    /// Sends the frame, and returns what was seen if that passes.
    pub async fn exchange(&self, exchange: Exchange) -> CaseResult {
        let Exchange { frame, wanted, often_dropped, is_unreadable, statuses } = exchange;
        let mut watch = self.peer.watch();
        let status = self.send(frame).await?;
        if let Some(status) = status {
            expect_status(status, statuses)?;
        }
        let refusal = status.filter(|status| *status != 202).map(|status| format!("HTTP {status}"));
        if let Wanted::Silence = wanted {
            self.fence().await?;
            return match watch.any_within(SETTLE, |message| self.is_reaction(message)).await {
                Some(got) => Err(Stop::wanted(wanted, &got)),
                None => Ok(refusal.unwrap_or_else(|| "silence".to_owned())),
            };
        }
        if let Some(refusal) = refusal {
            return Ok(refusal);
        }
        let answer = self.answer(&mut watch, &wanted, often_dropped).await;
        // A peer that wrongly answers a later probe may do so under the null id, so that id is
        // written off only while its answer may still come.
        let has_come = matches!(&answer, Ok(Some(got)) if wanted.fits(got, false));
        self.spent().extend(wanted.own_id().filter(|id| !(id.is_null() && has_come)).cloned());
        let is_excused = is_unreadable && self.session.is_some() && self.is_on_http();
        match answer? {
            Some(got) if wanted.fits(&got, !is_excused) => Ok(got.to_string()),
            Some(got) => Err(Stop::wanted(wanted, &got)),
            None if is_excused => Ok("silence".to_owned()),
            None => Err(Stop::wrong(format!("wanted {wanted}, got no answer"))),
        }
    }

    /// Sends a frame, and returns its status if that is a POST.
    pub async fn send(&self, frame: Frame) -> Result<Option<u16>, Stop> {
        if let Some(http) = self.peer.link().http() {
            return self.status(http.post(frame)).await.map(Some);
        }
        let stream = self.session.clone().map(Stream::Session);
        self.peer.send(Frame { stream, ..frame }).await.map(|()| None)
    }

    /// Waits for the status of an HTTP request.
    pub async fn status(
        &self,
        request: impl Future<Output = Result<Reply, interop_wire::Error>>,
    ) -> Result<u16, Stop> {
        let limit = self.peer.timeout();
        let reply = tokio::time::timeout(limit, request).await;
        Ok(reply.map_err(|_| Stop::timeout("an HTTP status", limit))??.status.as_u16())
    }

    /// The next response; `None` if the peer has gone on without one.
    async fn answer(
        &self,
        watch: &mut Watch,
        wanted: &Wanted,
        often_dropped: bool,
    ) -> Result<Option<Arc<Message>>, Stop> {
        // A log line on stdout is no answer, and has a probe of its own.
        let is_answer = |message: &Message| message.json.is_some() && self.is_reaction(message);
        for _ in 0..FENCES_BEFORE_GIVING_UP {
            if let Err(stop) = self.fence().await {
                let seen = watch.drain().into_iter().find(|message| is_answer(message));
                let seen = seen.map_or("no answer".to_owned(), |got| got.to_string());
                return Err(Stop { detail: format!("{stop}, after {seen}"), ..stop });
            }
            if let Some(answer) = watch.any_within(SETTLE, is_answer).await {
                return Ok(Some(answer));
            }
        }
        if often_dropped {
            return Ok(None);
        }
        watch.expect_within(self.patience, wanted, is_answer).await.map(Some)
    }

    /// Whether this is neither a call of the peer's own, nor the answer to something else.
    pub fn is_reaction(&self, message: &Message) -> bool {
        // Any probe may draw an error with a null id, so that is never taken for a late answer.
        let id = message.id().filter(|id| !id.is_null() || message.result().is_some());
        let is_late = id.is_some_and(|id| self.spent().contains(id));
        message.method().is_none() && !message.awaited && !is_late
    }

    /// From now on, takes a response with this id for a late one.
    pub fn write_off(&self, id: Value) {
        self.spent().push(id);
    }

    fn spent(&self) -> MutexGuard<'_, Vec<Value>> {
        crate::lock(&self.history.spent)
    }
}

/// Passes if the status is one of those wanted.
pub fn expect_status(status: u16, wanted: &[u16]) -> CaseResult {
    if wanted.contains(&status) {
        return Ok(format!("HTTP {status}"));
    }
    let wanted: Vec<_> = wanted.iter().map(u16::to_string).collect();
    Err(Stop::wrong(format!("wanted status {}, got HTTP {status}", wanted.join(" or "))))
}

/// Notes in the transcript the rules that this entry of `probes.json` is about to break.
pub fn declare(peer: &Peer, probe: &str) {
    let tested = peer.link().side().other();
    if let Some(probe) = Probes::builtin().find(probe) {
        probe.declarations(tested).for_each(|declaration| peer.declare(declaration));
    }
}

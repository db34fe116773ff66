//! The handle on the other end of a connection.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use interop_transcript::{Declaration, Transport, What};
use interop_wire::{Connection, Frame, Link, Receiver, Sender};
use serde_json::Value;
use tokio::sync::{SetOnce, oneshot};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::timeout;

use crate::message::parse;
use crate::salvage::{Salvage, Salvaged};
use crate::watch::Feed;
use crate::{Message, RpcError, Stop, StopKind, Watch, frames};

/// With this many calls of the peer being served, its next one waits.
const MAX_SERVING: usize = 4096;

/// What a handler makes of a call. `None` sends nothing, and a notification is never answered.
pub type Answer = Option<Result<Value, RpcError>>;

/// Serves the peer's requests and notifications. Each call runs up to its first wait in wire order,
/// and from there on beside the others.
#[derive(Clone)]
pub struct Handler(Arc<dyn Fn(Peer, Arc<Message>) -> BoxFuture<'static, Answer> + Send + Sync>);

impl Handler {
    /// A handler from an async function.
    pub fn new<F>(serve: impl Fn(Peer, Arc<Message>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Answer> + Send + 'static,
    {
        Self(Arc::new(move |peer, call| serve(peer, call).boxed()))
    }

    /// What it makes of one call.
    pub fn serve(&self, peer: Peer, call: Arc<Message>) -> BoxFuture<'static, Answer> {
        self.0(peer, call)
    }
}

/// How we behave towards a peer.
#[derive(Clone)]
pub struct PeerOptions {
    /// The limit on each wait.
    pub timeout: Duration,
    /// The id of our first request. Later ones count up from it.
    pub first_id: i64,
    /// By default it answers every request with "method not found".
    pub handler: Handler,
}

impl Default for PeerOptions {
    fn default() -> Self {
        let handler = Handler::new(|_, _| async { Some(Err(RpcError::method_not_found())) });
        Self { timeout: Duration::from_secs(15), first_id: 1, handler }
    }
}

/// Sends to a peer, waits for what it sends, and serves its requests. Clones share the connection,
/// which is cut when the last one outside a handler is dropped.
#[derive(Clone)]
pub struct Peer {
    inner: Arc<Inner>,
    timeout: Duration,
    _owner: Option<Arc<Owner>>,
}

struct Inner {
    sender: Sender,
    link: Link,
    state: Mutex<State>,
    served: SetOnce<()>,
}

#[derive(Default)]
struct State {
    next_id: i64,
    /// By the id as JSON text, so that `1` and `"1"` differ.
    awaited: HashMap<String, oneshot::Sender<Arc<Message>>>,
    feeds: Vec<Feed>,
    ended: bool,
    /// How many of our next frames go in pieces.
    to_split: usize,
}

struct Owner(Arc<Inner>, JoinHandle<()>);

impl Drop for Owner {
    fn drop(&mut self) {
        self.1.abort();
        self.0.link.cut();
        self.0.end();
    }
}

impl Inner {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Wakes everything that waits on the peer.
    fn end(&self) {
        let mut state = self.state();
        *state = State { ended: true, next_id: state.next_id, ..State::default() };
    }
}

impl Peer {
    /// Starts reading from a connection.
    pub fn new(connection: Connection, options: PeerOptions) -> Self {
        Self::watched(connection, options).0
    }

    /// As [`new`](Self::new), with a watch that is sure to see the peer's very first message.
    pub fn watched(connection: Connection, options: PeerOptions) -> (Self, Watch) {
        let Connection { sender, receiver, link } = connection;
        let state = Mutex::new(State { next_id: options.first_id, ..State::default() });
        let inner = Arc::new(Inner { sender, link, state, served: SetOnce::new() });
        let unowned = Self { inner: Arc::clone(&inner), timeout: options.timeout, _owner: None };
        let watch = unowned.watch();
        let reader = tokio::spawn(unowned.clone().read(receiver, options.handler));
        (Self { _owner: Some(Arc::new(Owner(inner, reader))), ..unowned }, watch)
    }

    /// The connection underneath: its transport, process, HTTP requests and closing.
    pub fn link(&self) -> &Link {
        &self.inner.link
    }

    /// The limit on each wait.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// The same peer with another limit on each wait.
    #[must_use]
    pub fn within(&self, timeout: Duration) -> Self {
        Self { timeout, ..self.clone() }
    }

    /// Whether the peer will send no more.
    pub fn has_ended(&self) -> bool {
        self.inner.state().ended
    }

    /// Waits until the peer will send no more, and the handler has served all that it did send.
    pub async fn served(&self) {
        self.inner.served.wait().await;
    }

    /// Sends any bytes as one frame.
    pub async fn send(&self, frame: impl Into<Frame>) -> Result<(), Stop> {
        match timeout(self.timeout, self.inner.sender.send(self.split_if_due(frame.into()))).await {
            Ok(sent) => sent.map_err(|_| self.closed_before("our next frame")),
            Err(_) => Err(Stop::timeout("the peer to read", self.timeout)),
        }
    }

    /// Sends so many of the next frames in pieces, where the transport has a way to.
    pub fn split_next(&self, frames: usize) {
        self.inner.state().to_split = frames;
    }

    fn split_if_due(&self, frame: Frame) -> Frame {
        let mut state = self.inner.state();
        let Some(left) = state.to_split.checked_sub(1) else { return frame };
        state.to_split = left;
        frame.split_by(left as u64)
    }

    /// Sends a notification.
    pub async fn notify(&self, method: &str, params: Value) -> Result<(), Stop> {
        self.send(frames::notification(method, params)).await
    }

    /// Answers a request of the peer.
    pub async fn respond(
        &self,
        request: &Message,
        answer: Result<Value, RpcError>,
    ) -> Result<(), Stop> {
        self.send(frames::response(&request["id"], answer)).await
    }

    /// An id that we have not used.
    pub fn fresh_id(&self) -> Value {
        let mut state = self.inner.state();
        state.next_id += 1;
        (state.next_id - 1).into()
    }

    /// Sends a request, and returns without waiting for the answer.
    pub async fn request(&self, method: &str, params: Value) -> Result<Pending, Stop> {
        self.request_as(self.fresh_id(), method, params).await
    }

    /// As [`request`](Self::request), with an id of the caller's choice.
    pub async fn request_as(
        &self,
        id: Value,
        method: &str,
        params: Value,
    ) -> Result<Pending, Stop> {
        let frame = frames::request(&id, method, params);
        let pending = self.awaiting(id, method);
        self.send(frame).await?;
        Ok(pending)
    }

    /// Awaits the answer to a request that the caller is about to send in a way of its own.
    pub fn awaiting(&self, id: Value, method: &str) -> Pending {
        let (sender, answer) = oneshot::channel();
        let mut state = self.inner.state();
        if !state.ended {
            state.awaited.insert(id.to_string(), sender);
        }
        Pending {
            id,
            wanted: format!("the answer to {method}"),
            peer: self.clone(),
            answer,
            arrived: None,
        }
    }

    /// Sends a request and returns its response, be that a result or an error.
    pub async fn call(&self, method: &str, params: Value) -> Result<Arc<Message>, Stop> {
        self.request(method, params).await?.response().await
    }

    /// Sends a request that has to succeed, and returns its result.
    pub async fn result_of(&self, method: &str, params: Value) -> Result<Value, Stop> {
        let response = self.call(method, params).await?;
        let result = response.result().cloned();
        result.ok_or_else(|| Stop::wanted(format_args!("a result for {method}"), &response))
    }

    /// Sees every message from now on. The handler still serves the calls among them.
    pub fn watch(&self) -> Watch {
        self.subscribe(Watch::new(self.clone(), None))
    }

    /// Takes the calls that fit away from the handler, for the case to answer or leave unanswered.
    pub fn intercept(&self, fits: impl Fn(&Message) -> bool + Send + 'static) -> Watch {
        self.subscribe(Watch::new(self.clone(), Some(Box::new(fits))))
    }

    /// Notes in the transcript that we are about to break a rule on purpose.
    pub fn declare(&self, declaration: Declaration) {
        self.link().log().record(|| What::Declare(declaration));
    }

    /// Notes in the transcript which case uses this connection from now on.
    pub fn label(&self, case: &str) {
        self.link().log().record(|| What::Case { name: case.to_owned() });
    }

    /// Ends our direction, and goes on reading: on stdio, the peer's end of input.
    pub fn finish(&self) {
        self.inner.sender.finish();
    }

    /// Closes the connection in good order, or cuts it if that takes longer than the timeout.
    pub async fn close(&self) -> Result<(), Stop> {
        let closed = timeout(self.timeout, self.link().close()).await;
        self.link().cut();
        Ok(closed.map_err(|_| Stop::timeout("the connection to close", self.timeout))??)
    }

    pub(crate) fn closed_before(&self, wanted: impl fmt::Display) -> Stop {
        let closing = self.link().peer_closing().unwrap_or_default();
        let code = closing.code.map(|code| format!(" (close code {code})")).unwrap_or_default();
        let reason = closing.reason.map(|reason| format!(": {reason}")).unwrap_or_default();
        Stop::new(StopKind::Closed, format!("the connection closed before {wanted}{code}{reason}"))
    }

    fn subscribe(&self, (watch, feed): (Watch, Feed)) -> Watch {
        let mut state = self.inner.state();
        if !state.ended {
            state.feeds.push(feed);
        }
        watch
    }

    async fn read(self, mut receiver: Receiver, handler: Handler) {
        let (mut serving, mut salvage) = (JoinSet::new(), Salvage::default());
        while let Some(frame) = receiver.recv().await {
            let json = parse(&frame.bytes);
            let salvaged = match self.link().transport() {
                Transport::Stdio => salvage.line(&frame.bytes, json.is_some()),
                Transport::Http | Transport::Ws => Vec::new(),
            };
            let seq = frame.seq;
            let salvaged = salvaged
                .into_iter()
                .filter(|it| self.takes(it))
                .map(|it| (Frame { seq, ..it.json.to_string().into() }, Some(it.json)));
            for (frame, json) in std::iter::once((frame, json)).chain(salvaged) {
                if let Some(call) = self.dispatch(frame, json) {
                    let mut work = Box::pin(self.clone().serve(call, handler.clone()));
                    if futures::poll!(&mut work).is_pending() {
                        serving.spawn(work);
                    }
                }
                while serving.try_join_next().is_some() {}
                if serving.len() >= MAX_SERVING {
                    serving.join_next().await;
                }
            }
        }
        self.inner.end();
        while serving.join_next().await.is_some() {}
        let _ = self.inner.served.set(());
    }

    /// What may be quoted in a log line counts only as an answer that is awaited. To get that a
    /// moment early does no harm, whereas a call would be served twice.
    fn takes(&self, Salvaged { json, may_be_quoted }: &Salvaged) -> bool {
        !may_be_quoted
            || json["method"].is_null()
                && self.inner.state().awaited.contains_key(&json["id"].to_string())
    }

    /// Gives a frame to those who wait for it, and returns it if it is a call for the handler.
    fn dispatch(&self, frame: Frame, json: Option<Value>) -> Option<Arc<Message>> {
        let (from, log) = (self.link().side().other(), self.link().log().clone());
        let mut message = Message { frame, json, at: Instant::now(), awaited: false, from, log };
        let mut state = self.inner.state();
        // Even a response with neither result nor error ends the wait, and then fails its case.
        let id = message.id().filter(|_| message["method"].is_null());
        let waiter = id.and_then(|id| state.awaited.remove(&id.to_string()));
        message.awaited = waiter.is_some();
        let message = Arc::new(message);
        let mut taken = false;
        state.feeds.retain(|feed| feed.offer(&message, &mut taken));
        if let Some(waiter) = waiter {
            let _ = waiter.send(Arc::clone(&message));
        }
        (!taken && message.method().is_some()).then_some(message)
    }

    async fn serve(self, call: Arc<Message>, handler: Handler) {
        let answer = handler.serve(self.clone(), Arc::clone(&call)).await;
        if let Some(answer) = answer.filter(|_| call.is_request()) {
            // If the peer has gone, whoever waits on it learns that.
            let _ = self.respond(&call, answer).await;
        }
    }
}

/// A request of ours that may not have been answered yet.
pub struct Pending {
    /// The request's id.
    pub id: Value,
    wanted: String,
    peer: Peer,
    answer: oneshot::Receiver<Arc<Message>>,
    /// Set once the wait is over; `None` inside if the connection ended first.
    arrived: Option<Option<Arc<Message>>>,
}

impl Pending {
    /// Waits for the response, be that a result or an error. Safe to cancel, and to call again.
    pub async fn response(&mut self) -> Result<Arc<Message>, Stop> {
        self.response_within(self.peer.timeout).await
    }

    /// As [`response`](Self::response), with another time limit.
    pub async fn response_within(&mut self, limit: Duration) -> Result<Arc<Message>, Stop> {
        if self.arrived.is_none() {
            tracing::debug!("waiting up to {limit:?} for {} (id {})", self.wanted, self.id);
            let _wait = crate::waiting_for(&self.wanted);
            let answer = timeout(limit, &mut self.answer).await;
            self.arrived = Some(answer.map_err(|_| Stop::timeout(&self.wanted, limit))?.ok());
        }
        self.arrived.clone().flatten().ok_or_else(|| self.peer.closed_before(&self.wanted))
    }

    /// Whether the response has arrived.
    pub fn is_answered(&self) -> bool {
        self.arrived.as_ref().map_or(!self.answer.is_empty(), Option::is_some)
    }
}

//! The requests of one Streamable HTTP connection.
//!
//! Servers differ, so this client asks little of them: it opens a session's stream before its first
//! POST, takes an answer from any stream, and sends the session header on its responses too.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode, Version, response};
use hyper::body::Incoming;
use interop_transcript::{self as transcript, Recorder, Side, Stream, Transport, What};
use serde_json::json;

use super::Endpoint;
use super::cookies::Jar;
use super::pool::Channel;
use super::streams::Streams;
use crate::connection::Shared;
use crate::envelope::Envelope;
use crate::heads::{self, CONNECTION_ID, EVENT_STREAM, JSON, SESSION_ID};
use crate::{Closing, Connection, Error, Frame, Receiver, Redirect, lock};

/// Bounds the requests that are remembered for routing, should they never be answered.
const MAX_OPEN_REQUESTS: usize = 65_536;

/// The requests underneath a connection, for tests that need a status or send what no client would.
/// What goes through here is recorded, but is not ordered with the frames queued in the sender.
#[derive(Debug, Clone)]
pub struct HttpLink(pub(super) Arc<Inner>);

#[derive(Debug)]
pub(super) struct Inner {
    pub endpoint: Endpoint,
    pub shared: Arc<Shared>,
    pub streams: Streams,
    memory: Mutex<Memory>,
}

#[derive(Debug, Default)]
struct Memory {
    exchanges: u64,
    connection_id: Option<HeaderValue>,
    cookies: Jar,
    busy: Option<StatusCode>,
    redirect: Option<Redirect>,
    /// The session of each unanswered request from the agent, by id.
    asked: HashMap<String, Arc<str>>,
}

/// A server's answer to one request.
#[derive(Debug, Clone)]
pub struct Reply {
    /// Its status.
    pub status: StatusCode,
    /// Its version of HTTP.
    pub version: Version,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its body. An event stream is dropped unread, which leaves this empty.
    pub body: Bytes,
}

/// A response whose body is still to be read.
pub(super) struct Pending {
    pub exchange: u64,
    pub head: response::Parts,
    pub body: Incoming,
    pub channel: Channel,
}

pub(super) async fn connect(endpoint: &Endpoint, recorder: &Recorder) -> Result<Connection, Error> {
    let target = &endpoint.target;
    endpoint.pool.give_back(endpoint.pool.take(&target.address, target.options.version).await?);
    let (shared, receiver) = Shared::open(recorder, Transport::Http, Side::Client, &target.url);
    let link = HttpLink(Arc::new(Inner {
        endpoint: endpoint.clone(),
        shared: Arc::clone(&shared),
        streams: Streams::default(),
        memory: Mutex::default(),
    }));
    let mut connection = shared.start(receiver, |_, outbox| link.clone().drive(outbox));
    connection.link.http = Some(link);
    Ok(connection)
}

impl HttpLink {
    /// The `Acp-Connection-Id` that the server gave.
    pub fn connection_id(&self) -> Option<HeaderValue> {
        lock(&self.0.memory).connection_id.clone()
    }

    /// The status with which a [busy](crate::is_busy) server has turned away any of its requests.
    pub fn busy_status(&self) -> Option<StatusCode> {
        lock(&self.0.memory).busy
    }

    /// The last redirect that the server has answered with.
    pub fn redirect(&self) -> Option<Redirect> {
        lock(&self.0.memory).redirect.clone()
    }

    /// A correct request with this connection's id and cookies, to be changed and then sent.
    pub fn request(&self, method: Method, stream: &Stream, body: Bytes) -> Request<Bytes> {
        let mut request = self.0.endpoint.request(method.clone(), body);
        let headers = request.headers_mut();
        if method == Method::POST {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
            headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        } else if method == Method::GET {
            headers.insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
        }
        let memory = lock(&self.0.memory);
        if let Some(id) = &memory.connection_id {
            headers.insert(CONNECTION_ID, id.clone());
        }
        if let Stream::Session(id) = stream
            && let Ok(id) = HeaderValue::from_bytes(id.as_bytes())
        {
            headers.insert(SESSION_ID, id);
        }
        memory.cookies.add_to(headers);
        request
    }

    /// Posts a frame as the connection's sender does, and returns the status too.
    pub async fn post(&self, frame: Frame) -> Result<Reply, Error> {
        let stream = frame.stream.unwrap_or_else(|| self.route(&frame.bytes));
        self.want_stream(&stream).await;
        self.send(self.request(Method::POST, &stream, frame.bytes)).await
    }

    /// Sends any request. The body of a 200 to a POST is a frame, and reaches the receiver too.
    pub async fn send(&self, request: Request<Bytes>) -> Result<Reply, Error> {
        let shared = &self.0.shared;
        let is_post = request.method() == Method::POST;
        let Pending { exchange, head, body, channel } = self.begin(request).await?;
        let body = if heads::lists(&head.headers, CONTENT_TYPE, EVENT_STREAM) {
            shared.log.record(|| heads::response_event(exchange, &head, &Bytes::new()));
            shared.log.record(|| What::HttpEnd { exchange, by: Side::Client });
            Bytes::new()
        } else {
            let is_frame = is_post && head.status == StatusCode::OK;
            let body = match heads::read_body(body).await {
                // A server that refuses an upload may hang up before its explanation is out.
                Err(_) if !head.status.is_success() => Bytes::new(),
                body => body.inspect(|_| self.0.endpoint.pool.give_back(channel))?,
            };
            let other_body = if is_frame { Bytes::new() } else { body.clone() };
            shared.log.record(|| heads::response_event(exchange, &head, &other_body));
            if is_frame {
                Box::pin(self.answered_in_body(exchange, &head.headers, body.clone())).await?;
            }
            body
        };
        Ok(Reply { status: head.status, version: head.version, headers: head.headers, body })
    }

    /// Sends a request and waits for the head of its response, which the caller records.
    pub(super) async fn begin(&self, request: Request<Bytes>) -> Result<Pending, Error> {
        let Inner { endpoint: Endpoint { target, pool }, shared, memory, .. } = &*self.0;
        let mut channel = pool.take(&target.address, target.options.version).await?;
        let (mut head, body) = request.into_parts();
        channel.address(&mut head, &target.address);
        if let Some(edit) = &target.options.edit {
            edit(&mut head, &body);
        }
        let exchange = {
            let mut memory = lock(memory);
            memory.exchanges += 1;
            memory.exchanges
        };
        shared.log.record(|| heads::request_event(exchange, &head));
        if head.method == Method::POST {
            shared.log.record(|| {
                let frame = transcript::Frame::new(Side::Client, body.clone());
                What::Frame(transcript::Frame { exchange: Some(exchange), ..frame })
            });
        }
        let response = channel.send(head, body).await.inspect_err(|_| {
            shared.log.record(|| What::HttpEnd { exchange, by: Side::Agent });
        })?;
        pool.streams.confirm();
        let (head, body) = response.into_parts();
        let mut memory = lock(memory);
        memory.cookies.store(&head.headers);
        memory.redirect = Redirect::of(&head).or(memory.redirect.take());
        memory.busy = memory.busy.or(heads::is_busy(head.status).then_some(head.status));
        Ok(Pending { exchange, head, body, channel })
    }

    /// Records a frame from the agent, notes what routing will need of it, and delivers it.
    pub(super) async fn receive(&self, exchange: u64, stream: Option<Stream>, bytes: Bytes) {
        let seq = self.0.shared.log.record(|| {
            let frame = transcript::Frame::new(Side::Agent, bytes.clone());
            What::Frame(transcript::Frame {
                exchange: Some(exchange),
                stream: stream.clone(),
                ..frame
            })
        });
        let message = Envelope::unless_notification(&bytes).unwrap_or_default();
        if let Some(id) = message.request_id() {
            let session = match &stream {
                Some(Stream::Session(session)) => Some(Arc::clone(session)),
                _ => message.session.as_deref().map(Arc::from),
            };
            let asked = &mut lock(&self.0.memory).asked;
            asked.extend(
                session.filter(|_| asked.len() < MAX_OPEN_REQUESTS).map(|s| (id.to_owned(), s)),
            );
        } else if let Some(id) = message.response_id() {
            self.streams_after_answer(id, message.session.as_deref());
        }
        self.0.shared.deliver(Frame { stream, seq, ..bytes.into() }).await;
    }

    async fn answered_in_body(
        &self,
        exchange: u64,
        headers: &HeaderMap,
        body: Bytes,
    ) -> Result<(), Error> {
        let is_new = {
            let known = &mut lock(&self.0.memory).connection_id;
            let given = headers.get(CONNECTION_ID).filter(|_| known.is_none());
            given.map(|id| known.insert(id.clone())).is_some()
        };
        if !body.is_empty() {
            self.receive(exchange, None, body).await;
        }
        if is_new {
            self.want_stream(&Stream::Connection).await;
        }
        Ok(())
    }

    fn route(&self, bytes: &[u8]) -> Stream {
        let message = Envelope::of(bytes).unwrap_or_default();
        let session = match message.response_id() {
            Some(id) => lock(&self.0.memory).asked.remove(id),
            None => message.session.as_deref().map(Arc::from),
        };
        if let (Some(id), Some(session)) = (message.request_id(), &session)
            && matches!(message.method.as_deref(), Some("session/load" | "session/resume"))
        {
            self.0.streams.retry_after(id, session);
        }
        session.map_or(Stream::Connection, Stream::Session)
    }

    /// Posts the queued frames one at a time, which keeps their order, and then deletes the
    /// connection.
    async fn drive(self, mut outbox: Receiver) -> Result<(), Error> {
        let shared = &self.0.shared;
        let _streams_end = self.0.streams.stop.clone().drop_guard();
        let posting = async {
            while let Some(frame) = outbox.recv().await {
                if let Some(refusal) = self.post_or_refuse(frame).await? {
                    shared.deliver(refusal).await;
                }
            }
            Ok(())
        };
        tokio::select! {
            biased;
            outcome = posting => outcome.inspect_err(|error| shared.peer_failed(error))?,
            () = shared.until(|state| state.peer_closing.is_some()) => {
                let reason = shared.state.borrow().peer_closing.clone().and_then(|end| end.reason);
                return reason.map_or(Ok(()), |reason| Err(Error::Broken(reason)));
            }
        }
        Box::pin(self.delete()).await
    }

    /// Posts a frame. If it is a request that cannot be answered, returns an answer in its place.
    async fn post_or_refuse(&self, frame: Frame) -> Result<Option<Frame>, Error> {
        let Frame { stream, bytes, .. } = frame;
        let stream = stream.unwrap_or_else(|| self.route(&bytes));
        // A server that refuses the stream for any other reason may answer on the connection's.
        if let Some(status) = self.want_stream(&stream).await.filter(|it| heads::is_busy(*it))
            && let Some(refusal) = refusal(&bytes, "the GET of its event stream", status, &[])
        {
            return Ok(Some(refusal));
        }
        let Reply { status, body, .. } =
            self.send(self.request(Method::POST, &stream, bytes.clone())).await?;
        Ok(if status.is_success() { None } else { refusal(&bytes, "the POST", status, &body) })
    }

    async fn delete(&self) -> Result<(), Error> {
        if self.connection_id().is_none() {
            return Ok(());
        }
        let request = self.request(Method::DELETE, &Stream::Connection, Bytes::new());
        let status = self.send(request).await?.status;
        self.0.shared.we_closed(Closing::default());
        status.is_success().then_some(()).ok_or(Error::Status { request: "DELETE", status })
    }
}

/// The local error response to a request, for which `what` was refused with this status and body.
fn refusal(sent: &[u8], what: &str, status: StatusCode, body: &[u8]) -> Option<Frame> {
    let request = Envelope::of(sent)?;
    let id: serde_json::Value = serde_json::from_str(request.request_id()?).ok()?;
    let said = String::from_utf8_lossy(&body[..body.len().min(200)]);
    let message = format!("{what} got HTTP {} {}", status.as_u16(), said.trim());
    let error = json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32603, "message": message}});
    Some(Frame { refused: Some(status), ..error.to_string().into() })
}

//! Answers one HTTP request.
//!
//! The statuses are those of the transport RFD, with two allowances that real clients need. A
//! stream for an unknown session is opened, because `session/load` may follow. A response is taken
//! without `Acp-Session-Id`; the transcript still shows that it was missing.

use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use http::header::{self, ACCEPT, CONTENT_TYPE};
use http::{HeaderName, HeaderValue, Method, Request, Response, StatusCode, request};
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use hyper::upgrade::OnUpgrade;
use interop_transcript::{self as transcript, Side, Stream, Transport, What};
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use uuid::Uuid;

use super::body::Events;
use super::mailbox::Mailbox;
use super::{Context, PATH, access_log, cors};
use crate::connection::Shared;
use crate::envelope::Envelope;
use crate::heads::{self, CONNECTION_ID, EVENT_STREAM, JSON};
use crate::{Closing, Connection, Error, Frame, Receiver, websocket};

/// A status and the text that explains it.
type Refusal = (StatusCode, &'static str);
type Answer = Result<Response<Content>, Refusal>;

enum Content {
    Text(&'static str),
    Frame(Bytes),
    Events(Events),
}

/// The body of a request.
enum Posted {
    Unread(Incoming),
    Read(Result<Bytes, Error>),
}

/// One request, and the connection that it is recorded on.
struct Exchange<'a> {
    context: &'a Context,
    head: request::Parts,
    number: u64,
    shared: Arc<Shared>,
    /// The connection that the request names, if that is open.
    mailbox: Option<Arc<Mailbox>>,
    /// If it names none: the receiver of the connection that it may yet open.
    unopened: Option<Receiver>,
}

pub(super) async fn answer(
    context: &Context,
    peer: SocketAddr,
    request: Request<Incoming>,
) -> Response<Either<Full<Bytes>, Events>> {
    let (head, body) = request.into_parts();
    let is_admitted = cors::admits(&context.options.origins, &head.headers);
    if is_admitted && cors::is_preflight(&head) {
        // It is the browser's request and not the client's, so it is not recorded.
        let mut response = respond(StatusCode::NO_CONTENT, [], Content::Text(""));
        cors::grant(&head, response.headers_mut());
        return response.map(|_| Either::Left(Full::default()));
    }
    let lacks_id = context.options.lenient && !head.headers.contains_key(CONNECTION_ID);
    let (body, is_initialize) = match lacks_id && is_admitted && head.method == Method::POST {
        true => {
            let bytes = Box::pin(heads::read_body(body)).await;
            let message = bytes.as_ref().ok().and_then(|bytes| Envelope::of(bytes));
            let is_initialize =
                message.is_some_and(|it| it.method.as_deref() == Some("initialize"));
            (Posted::Read(bytes), is_initialize)
        }
        false => (Posted::Unread(body), false),
    };
    let mut exchange = Exchange::begin(context, peer, head, lacks_id && !is_initialize);
    let answer = match is_admitted {
        true => exchange.route(body).await,
        false => Err((StatusCode::FORBIDDEN, "this page may not connect; see --allow-origin")),
    };
    let refused =
        |(status, why)| respond(status, [text(CONTENT_TYPE, "text/plain")], Content::Text(why));
    exchange.finish(answer.unwrap_or_else(refused))
}

impl<'a> Exchange<'a> {
    /// With `joins_newest`, the request belongs to the newest connection, though it names none.
    fn begin(
        context: &'a Context,
        peer: SocketAddr,
        mut head: request::Parts,
        joins_newest: bool,
    ) -> Self {
        let as_sent = context.options.tamper.as_ref().map(|tamper| {
            let as_sent = head.clone();
            tamper.request(&mut head);
            as_sent
        });
        let is_upgrade = heads::lists(&head.headers, header::UPGRADE, "websocket");
        let id = head.headers.get(CONNECTION_ID).filter(|_| !is_upgrade);
        let mailbox = match joins_newest && !is_upgrade {
            true => context.registry.newest(),
            false => id.and_then(|id| context.registry.get(id)),
        };
        let (number, shared, unopened) = match &mailbox {
            Some(mailbox) => (mailbox.next_exchange(), Arc::clone(&mailbox.shared), None),
            None => {
                let transport = if is_upgrade { Transport::Ws } else { Transport::Http };
                let recorder = &context.options.recorder;
                let (shared, receiver) =
                    Shared::open(recorder, transport, Side::Agent, &peer.to_string());
                (1, shared, Some(receiver))
            }
        };
        shared.log.record(|| heads::request_event(number, as_sent.as_ref().unwrap_or(&head)));
        Self { context, head, number, shared, mailbox, unopened }
    }

    async fn route(&mut self, body: Posted) -> Answer {
        if self.head.uri.path() != PATH {
            return Err((StatusCode::NOT_FOUND, "the endpoint is /acp"));
        }

        match self.head.method {
            Method::POST => self.post(body).await,
            Method::GET if self.shared.transport == Transport::Ws => Box::pin(self.upgrade()).await,
            Method::GET => self.open_stream(),
            Method::DELETE => self.known().map(|_| accepted()),
            _ => {
                let allow = text(header::ALLOW, "GET, POST, DELETE");
                Ok(respond(StatusCode::METHOD_NOT_ALLOWED, [allow], Content::Text("")))
            }
        }
    }

    fn finish(self, response: Response<Content>) -> Response<Either<Full<Bytes>, Events>> {
        let Self { context: Context { options, .. }, head: request, number, shared, .. } = &self;
        let (mut head, content) = response.into_parts();
        let deleted = request.method == Method::DELETE && head.status == StatusCode::ACCEPTED;
        head.version = request.version;
        if cors::admits(&options.origins, &request.headers) {
            cors::grant(request, &mut head.headers);
        }
        if let Some(tamper) = &options.tamper {
            tamper.response(request, &mut head);
        }
        let text = Bytes::from(if let Content::Text(text) = content { text } else { "" });
        shared.log.record(|| heads::response_event(*number, &head, &text));
        if options.access_log {
            access_log::write(request, head.status);
        }
        let body = match content {
            Content::Text(_) => Either::Left(Full::new(text)),
            Content::Events(events) => Either::Right(events),
            Content::Frame(bytes) => {
                self.record(Side::Agent, &bytes);
                Either::Left(Full::new(bytes))
            }
        };
        if let Some(mailbox) = self.mailbox.as_ref().filter(|_| deleted) {
            mailbox.client_left(Closing::default());
        } else if self.unopened.is_some() {
            shared.we_closed(Closing::because("the request opened no connection"));
            shared.peer_closed(Closing::default());
        }
        Response::from_parts(head, body)
    }

    async fn post(&mut self, body: Posted) -> Answer {
        let bytes = match body {
            Posted::Unread(body) => heads::read_body(body).await,
            Posted::Read(bytes) => bytes,
        };
        let bytes = bytes.map_err(|error| match error {
            Error::Oversized => {
                self.shared.log.record(|| What::Oversized { from: Side::Client });
                (StatusCode::PAYLOAD_TOO_LARGE, "a frame may have at most 64 MiB")
            }
            _ => (StatusCode::BAD_REQUEST, "the body was cut off"),
        })?;
        let seq = self.record(Side::Client, &bytes);
        if !heads::lists(&self.head.headers, CONTENT_TYPE, JSON) {
            return Err((
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "Content-Type must be application/json",
            ));
        }
        if bytes.trim_ascii_start().starts_with(b"[") {
            return Err((StatusCode::NOT_IMPLEMENTED, "batches are not supported"));
        }
        let message = Envelope::of(&bytes)
            .ok_or((StatusCode::BAD_REQUEST, "the body must be one JSON object in UTF-8"))?;
        let stream = heads::stream_of(&self.head.headers);
        let frame = Frame { seq, stream: Some(stream.clone()), ..bytes.clone().into() };
        if !self.head.headers.contains_key(CONNECTION_ID)
            && let (Some("initialize"), Some(id)) = (message.method.as_deref(), &message.id)
        {
            return Box::pin(self.initialize(id, frame)).await;
        }
        let mailbox = self.known()?;
        match check_session(&message, &stream) {
            Err(_) if self.context.options.lenient && stream == Stream::Connection => {
                // A client that names no session in a POST may not have named one in a GET either.
                mailbox.use_one_stream();
            }
            checked => checked?,
        }
        if let (Some(id), Stream::Session(_)) = (message.request_id(), &stream)
            && !matches!(message.method.as_deref(), Some("session/new" | "session/load"))
        {
            mailbox.answer_on(id, stream);
        }
        self.shared.deliver(frame).await;
        Ok(accepted())
    }

    async fn initialize(&mut self, request_id: &str, frame: Frame) -> Answer {
        let (mailbox, answer) = Mailbox::new(Arc::clone(&self.shared), request_id);
        let id = fresh_id();
        let entry = self.context.registry.insert(id.clone(), Arc::clone(&mailbox));
        let abandon_after = self.context.options.abandon_after;
        let receiver = self.take_receiver()?;
        let connection = self.shared.start(receiver, |_, outbox| async move {
            let _registered = entry;
            mailbox.fill(outbox, abandon_after).await
        });
        self.shared.deliver(frame).await;
        self.hand_over(connection).await?;
        let answer = answer.await.map_err(|_| {
            (StatusCode::INTERNAL_SERVER_ERROR, "the agent ended without answering initialize")
        })?;
        let response =
            respond(StatusCode::OK, [text(CONTENT_TYPE, JSON)], Content::Frame(answer.bytes));
        Ok(self.welcome(response, id))
    }

    async fn upgrade(&mut self) -> Answer {
        let headers = &self.head.headers;
        let key = headers.get(header::SEC_WEBSOCKET_KEY);
        let key = key.filter(|_| heads::lists(headers, header::SEC_WEBSOCKET_VERSION, "13"));
        let accept = key.and_then(|key| derive_accept_key(key.as_bytes()).try_into().ok());
        let (Some(accept), Some(upgrade)) = (accept, self.head.extensions.remove::<OnUpgrade>())
        else {
            return Err((StatusCode::BAD_REQUEST, "not a WebSocket handshake of version 13"));
        };
        let receiver = self.take_receiver()?;
        let lenient = self.context.options.lenient;
        let connection = self.shared.start(receiver, |shared, outbox| async move {
            shared.state.send_modify(|state| state.takes_binary = lenient);
            websocket::drive(shared, outbox, upgrade.await.map_err(Error::broken)?).await
        });
        self.hand_over(connection).await?;
        let headers = [
            text(header::CONNECTION, "Upgrade"),
            text(header::UPGRADE, "websocket"),
            (header::SEC_WEBSOCKET_ACCEPT, accept),
        ];
        let response = respond(StatusCode::SWITCHING_PROTOCOLS, headers, Content::Text(""));
        Ok(self.welcome(response, fresh_id()))
    }

    fn open_stream(&self) -> Answer {
        if !heads::lists(&self.head.headers, ACCEPT, EVENT_STREAM) {
            return Err((StatusCode::NOT_ACCEPTABLE, "Accept must list text/event-stream"));
        }
        let (mailbox, stream) = (Arc::clone(self.known()?), heads::stream_of(&self.head.headers));
        let events = Events::open(mailbox, stream, self.number, self.context.options.keep_alive)
            .ok_or((StatusCode::CONFLICT, "this stream already has a reader"))?;
        let headers = [text(CONTENT_TYPE, EVENT_STREAM), text(header::CACHE_CONTROL, "no-cache")];
        Ok(respond(StatusCode::OK, headers, Content::Events(events)))
    }

    fn known(&self) -> Result<&Arc<Mailbox>, Refusal> {
        self.mailbox.as_ref().ok_or_else(|| match self.head.headers.get(CONNECTION_ID) {
            Some(_) => (StatusCode::NOT_FOUND, "unknown Acp-Connection-Id"),
            None => (StatusCode::BAD_REQUEST, "Acp-Connection-Id is missing"),
        })
    }

    fn take_receiver(&mut self) -> Result<Receiver, Refusal> {
        self.unopened.take().ok_or((StatusCode::BAD_REQUEST, "the connection is already open"))
    }

    async fn hand_over(&self, connection: Connection) -> Result<(), Refusal> {
        let taken = self.context.accepted.send(connection).await;
        taken.map_err(|_| (StatusCode::SERVICE_UNAVAILABLE, "the server is shutting down"))
    }

    /// Adds the headers of a new connection.
    fn welcome(&self, mut response: Response<Content>, id: HeaderValue) -> Response<Content> {
        response.headers_mut().insert(CONNECTION_ID, id);
        // A browser would not return it from a page of another site.
        let is_cross_site =
            self.head.headers.get("sec-fetch-site").is_some_and(|it| it == "cross-site");
        if self.context.options.cookie && !is_cross_site {
            let cookie = format!("acp_affinity={}; Path=/; HttpOnly", Uuid::new_v4().simple());
            response
                .headers_mut()
                .extend(cookie.try_into().map(|value| (header::SET_COOKIE, value)));
        }
        response
    }

    fn record(&self, from: Side, bytes: &Bytes) -> u64 {
        self.shared.log.record(|| {
            let frame = transcript::Frame::new(from, bytes.clone());
            What::Frame(transcript::Frame { exchange: Some(self.number), ..frame })
        })
    }
}

/// A call about a session must name it in the header too. The RFD is silent on extensions, and
/// clients differ there.
fn check_session(message: &Envelope<'_>, named: &Stream) -> Result<(), Refusal> {
    match (message.method.as_deref(), message.session.as_deref(), named) {
        (Some(method), Some(_), Stream::Connection) if !method.starts_with('_') => {
            Err((StatusCode::BAD_REQUEST, "Acp-Session-Id is missing"))
        }
        (Some(_), Some(session), Stream::Session(named)) if session != &**named => {
            Err((StatusCode::BAD_REQUEST, "Acp-Session-Id differs from params.sessionId"))
        }
        _ => Ok(()),
    }
}

fn fresh_id() -> HeaderValue {
    Uuid::new_v4().to_string().try_into().expect("a UUID is a valid header value")
}

fn text(name: HeaderName, value: &'static str) -> (HeaderName, HeaderValue) {
    (name, HeaderValue::from_static(value))
}

fn accepted() -> Response<Content> {
    respond(StatusCode::ACCEPTED, [], Content::Text(""))
}

fn respond<const N: usize>(
    status: StatusCode,
    headers: [(HeaderName, HeaderValue); N],
    content: Content,
) -> Response<Content> {
    let mut response = Response::new(content);
    *response.status_mut() = status;
    response.headers_mut().extend(headers);
    response
}

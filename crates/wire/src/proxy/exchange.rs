//! Records one HTTP request and its response, on the protocol connection that they belong to.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use http::{HeaderValue, Method, StatusCode, header, request, response};
use http_body_util::{BodyExt, Either, Full, StreamBody};
use hyper::body::{self, Incoming};
use interop_transcript::{ConnectionLog, Frame, Side, Stream, Transport, Vantage, What};

use super::Context;
use super::filter::{Filter, Read};
use crate::client::pool::{Body, Channel};
use crate::heads::{self, CONNECTION_ID};
use crate::sse::Decoder;
use crate::{Closing, Error, lock};

/// One protocol connection. It has closed once nothing refers to it.
#[derive(Default)]
pub(super) struct Tapped {
    pub log: ConnectionLog,
    pub filter: Filter,
    exchanges: AtomicU64,
    client_closed: AtomicBool,
    agent_closed: AtomicBool,
}

impl Tapped {
    pub fn closed(&self, by: Side, Closing { code, reason }: Closing) {
        let flag = if by == Side::Client { &self.client_closed } else { &self.agent_closed };
        if !flag.swap(true, Ordering::Relaxed) {
            self.log.record(|| What::Close { by, code, reason });
        }
    }
}

impl Drop for Tapped {
    fn drop(&mut self) {
        self.closed(Side::Agent, Closing::default());
        self.closed(Side::Client, Closing::default());
    }
}

pub(super) struct Exchange {
    /// False for another path and for a browser's preflight, which are passed on unrecorded.
    pub is_acp: bool,
    connection: Arc<Tapped>,
    number: u64,
    method: Method,
    named: Option<HeaderValue>,
    stream: Stream,
    /// Its end is yet to be recorded.
    is_open: bool,
}

impl Exchange {
    pub fn begin(context: &Context, head: &request::Parts) -> Self {
        let agent = &context.agent.address().uri;
        let is_acp = head.uri.path() == agent.path() && head.method != Method::OPTIONS;
        let is_upgrade = heads::lists(&head.headers, header::UPGRADE, "websocket");
        let named = head.headers.get(CONNECTION_ID).filter(|_| is_acp && !is_upgrade).cloned();
        let known = named.as_ref().and_then(|id| lock(&context.connections).get(id).cloned());
        let connection = known.unwrap_or_else(|| {
            let mut connection = Tapped::default();
            if is_acp {
                let transport = if is_upgrade { Transport::Ws } else { Transport::Http };
                connection.log =
                    context.options.recorder.open(transport, Vantage::Tap, &agent.to_string());
                connection.filter = Filter::new(&context.options.disturbance, &connection.log);
            }
            Arc::new(connection)
        });
        let number = connection.exchanges.fetch_add(1, Ordering::Relaxed) + 1;
        connection.log.record(|| heads::request_event(number, head));
        let (method, stream) = (head.method.clone(), heads::stream_of(&head.headers));
        Self { is_acp, connection, number, method, named, stream, is_open: true }
    }

    pub fn connection(&self) -> Arc<Tapped> {
        Arc::clone(&self.connection)
    }

    pub fn request_body(&self, body: &Bytes) {
        if self.method == Method::POST {
            self.frame(Side::Client, body.clone());
        }
    }

    /// A whole body of this side, as it goes on. Those of a POST are messages.
    pub fn passed_on(&self, from: Side, body: Bytes) -> Body {
        let filter = &self.connection.filter;
        if body.is_empty() || !filter.is_active() {
            return Either::Left(Full::new(body));
        }
        let read = Read::whole(body, self.method == Method::POST);
        streamed(filter.pass(from, stream::iter([read])).map_err(Error::broken))
    }

    /// Records the response. `body` is `None` if it is still to come.
    pub fn response(&mut self, context: &Context, head: &response::Parts, body: Option<&Bytes>) {
        self.is_open = body.is_none();
        let body = body.cloned().unwrap_or_default();
        let is_frame = self.method == Method::POST && head.status == StatusCode::OK;
        let other_body = if is_frame { &Bytes::new() } else { &body };
        self.connection.log.record(|| heads::response_event(self.number, head, other_body));
        if is_frame && !body.is_empty() {
            self.frame(Side::Agent, body);
        }
        if !self.is_acp || !head.status.is_success() {
            return;
        }
        let mut connections = lock(&context.connections);
        match (&self.named, head.headers.get(CONNECTION_ID)) {
            (Some(id), _) if self.method == Method::DELETE => {
                self.connection.closed(Side::Client, Closing::default());
                connections.remove(id);
            }
            (None, Some(id)) => drop(connections.insert(id.clone(), self.connection())),
            _ => {}
        }
    }

    /// Records that the exchange broke on this side.
    pub fn failed(&mut self, by: Side, error: &Error) {
        if matches!(error, Error::Oversized) {
            self.connection.log.record(|| What::Oversized { from: by });
        }
        self.end(by);
        if self.named.is_none() {
            self.connection.closed(by, Closing::because(error));
        }
    }

    fn end(&mut self, by: Side) {
        if std::mem::take(&mut self.is_open) {
            self.connection.log.record(|| What::HttpEnd { exchange: self.number, by });
        }
    }

    fn frame(&self, from: Side, bytes: Bytes) {
        let stream = (self.method == Method::GET).then(|| self.stream.clone());
        let frame = Frame { exchange: Some(self.number), stream, ..Frame::new(from, bytes) };
        self.connection.log.record(|| What::Frame(frame));
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.end(Side::Client);
    }
}

/// A response body that goes on chunk by chunk, while its events are recorded.
pub(super) struct Passing {
    body: Incoming,
    _channel: Channel,
    exchange: Exchange,
    /// `None` if the events are not, or no longer, read.
    decoder: Option<Decoder>,
}

impl Passing {
    pub fn body(body: Incoming, channel: Channel, exchange: Exchange) -> Body {
        let (decoder, filter) =
            (exchange.is_acp.then(Decoder::default), exchange.connection.filter.clone());
        // The agent's error follows whatever is still on its way to the client.
        let (breaking, broken) = std::sync::mpsc::channel();
        let passing = Self { body, _channel: channel, exchange, decoder };
        let reads = stream::unfold((passing, breaking), |(mut passing, breaking)| async {
            let next = passing.body.frame().await;
            let Some(Ok(chunk)) = next else {
                passing.exchange.end(Side::Agent);
                let _ = next.and_then(Result::err).map(|error| breaking.send(Error::broken(error)));
                return None;
            };
            Some((passing.observe(chunk.into_data().unwrap_or_default()), (passing, breaking)))
        });
        let error = stream::iter(std::iter::from_fn(move || broken.try_recv().ok().map(Err)));
        streamed(filter.pass(Side::Agent, reads).map_err(Error::broken).chain(error))
    }

    fn observe(&mut self, bytes: Bytes) -> Read {
        let (mut rest, mut messages) = (&bytes[..], Vec::new());
        while let Some(decoder) = &mut self.decoder {
            match decoder.next_frame(&mut rest) {
                Ok(Some(frame)) => {
                    self.exchange.frame(Side::Agent, frame.clone());
                    messages.push((bytes.len() - rest.len(), frame));
                }
                Ok(None) => break,
                Err(_) => {
                    self.exchange.connection.log.record(|| What::Oversized { from: Side::Agent });
                    self.decoder = None;
                }
            }
        }
        Read { bytes, messages }
    }
}

fn streamed(pieces: impl futures::Stream<Item = Result<Bytes, Error>> + Send + 'static) -> Body {
    Either::Right(StreamBody::new(pieces.map_ok(body::Frame::data)).boxed_unsync())
}

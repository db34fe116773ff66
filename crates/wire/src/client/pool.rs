//! Sends HTTP requests to one server, reusing its sockets.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::header::HOST;
use http::{Request, Response, Uri, Version, request};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};

use super::HttpVersion;
use super::socket::Address;
use crate::{Error, lock};

/// Node, uvicorn and Hypercorn close an idle socket after 5 s. A request sent just then would be
/// lost, and a POST cannot be repeated, so older sockets are not used again.
const REUSE_WITHIN: Duration = Duration::from_secs(3);

/// A body that is whole, or comes in pieces and may break off.
pub(crate) type Body = Either<Full<Bytes>, UnsyncBoxBody<Bytes, Error>>;

#[derive(Default)]
pub(crate) struct Pool {
    idle: Mutex<Vec<(Channel, Instant)>>,
    /// Held while dialling, so that requests which start together share one HTTP/2 socket.
    http2: tokio::sync::Mutex<Option<http2::SendRequest<Body>>>,
    pub streams: Arc<StreamLimit>,
}

/// How many streams at once a server allows on an HTTP/2 socket.
#[derive(Default)]
pub(crate) struct StreamLimit {
    most: AtomicUsize,
    /// Until the server has answered, `most` is only hyper's assumption.
    is_known: AtomicBool,
}

impl StreamLimit {
    pub fn confirm(&self) {
        self.is_known.store(true, Ordering::Relaxed);
    }

    pub fn get(&self) -> Option<usize> {
        let most = self.most.load(Ordering::Relaxed);
        (most > 0 && self.is_known.load(Ordering::Relaxed)).then_some(most)
    }
}

/// A socket that is ready for a request.
pub(crate) enum Channel {
    Http1(http1::SendRequest<Body>),
    Http2(http2::SendRequest<Body>),
}

impl Pool {
    pub async fn take(&self, address: &Address, version: HttpVersion) -> Result<Channel, Error> {
        while let Some((mut channel, since)) = self.pop_idle() {
            if let Channel::Http1(sender) = &mut channel
                && since.elapsed() < REUSE_WITHIN
                && sender.ready().await.is_ok()
            {
                return Ok(channel);
            }
        }
        let mut shared = self.http2.lock().await;
        if let Some(sender) = shared.as_ref().filter(|sender| !sender.is_closed()) {
            return Ok(Channel::Http2(sender.clone()));
        }
        let channel = Box::pin(Channel::open(address, version, Arc::clone(&self.streams))).await?;
        if let Channel::Http2(sender) = &channel {
            *shared = Some(sender.clone());
        }
        Ok(channel)
    }

    /// Takes back a channel whose response has been read to its end.
    pub fn give_back(&self, channel: Channel) {
        if let Channel::Http1(_) = channel {
            lock(&self.idle).push((channel, Instant::now()));
        }
    }

    fn pop_idle(&self) -> Option<(Channel, Instant)> {
        lock(&self.idle).pop()
    }
}

impl Channel {
    pub async fn open(
        address: &Address,
        version: HttpVersion,
        limit: Arc<StreamLimit>,
    ) -> Result<Self, Error> {
        let (socket, use_http2) = address.dial(version).await?;
        let socket = TokioIo::new(socket);
        if use_http2 {
            let handshake = http2::handshake(TokioExecutor::new(), socket);
            let (sender, mut connection) = handshake.await.map_err(Error::broken)?;
            tokio::spawn(poll_fn(move |cx| {
                limit.most.store(connection.current_max_send_streams(), Ordering::Relaxed);
                Pin::new(&mut connection).poll(cx)
            }));
            Ok(Self::Http2(sender))
        } else {
            let (sender, connection) = http1::handshake(socket).await.map_err(Error::broken)?;
            tokio::spawn(connection.with_upgrades());
            Ok(Self::Http1(sender))
        }
    }

    /// Puts a request's target into the form that this channel's version of HTTP wants.
    pub fn address(&self, head: &mut request::Parts, address: &Address) {
        match self {
            Self::Http2(_) => head.version = Version::HTTP_2,
            Self::Http1(_) => {
                head.headers.entry(HOST).or_insert_with(|| address.authority.clone());
                head.uri = head.uri.path_and_query().cloned().map(Uri::from).unwrap_or_default();
            }
        }
    }

    pub async fn send(
        &mut self,
        head: request::Parts,
        body: Bytes,
    ) -> Result<Response<Incoming>, Error> {
        self.send_body(head, Either::Left(Full::new(body))).await
    }

    pub async fn send_body(
        &mut self,
        head: request::Parts,
        body: Body,
    ) -> Result<Response<Incoming>, Error> {
        let request = Request::from_parts(head, body);
        match self {
            Self::Http1(sender) => sender.send_request(request).await,
            Self::Http2(sender) => sender.send_request(request).await,
        }
        .map_err(Error::broken)
    }
}

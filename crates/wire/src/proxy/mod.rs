//! Passes traffic on between a client and an agent, and records it. Each frame is recorded
//! before its last byte goes on, so that a cause precedes its effect.

mod disturbance;
mod exchange;
mod filter;
mod stdio;
mod tunnel;

use std::collections::HashMap;
use std::fmt::Display;
use std::io;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::header::{self, CONTENT_TYPE};
use http::uri::Builder;
use http::{HeaderValue, Request, Response, StatusCode, Version, request};
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use hyper::upgrade::OnUpgrade;
use interop_transcript::{Recorder, Side, Transport};
use tokio::task::JoinSet;

pub use self::disturbance::Disturbance;
use self::exchange::{Exchange, Passing, Tapped};
pub use self::stdio::pass_stdio;
use crate::client::pool::{Body, Channel, Pool};
use crate::heads::{self, EVENT_STREAM};
use crate::{Endpoint, Error, HttpVersion, server};

/// Headers about one socket, and those that would let the agent compress what we have to read.
const NOT_PASSED_ON: [&str; 10] = [
    "host",
    "connection",
    "keep-alive",
    "upgrade",
    "http2-settings",
    "te",
    "transfer-encoding",
    "expect",
    "accept-encoding",
    "sec-websocket-extensions",
];

type Answer = Response<Body>;

/// How a proxy behaves.
#[derive(Debug, Clone, Default)]
pub struct ProxyOptions {
    /// Where its traffic is recorded.
    pub recorder: Recorder,
    /// The origins whose pages may connect, besides those on this machine.
    pub origins: Vec<String>,
    /// What it does to each connection.
    pub disturbance: Disturbance,
}

/// A port on loopback that stands in for an agent's server. Dropping it closes the port.
#[derive(Debug)]
pub struct Proxy {
    port: u16,
    url: String,
    _task: JoinSet<()>,
}

struct Context {
    agent: Endpoint,
    options: ProxyOptions,
    /// Apart, because a client is passed on in the version of HTTP that it chose.
    http1: Pool,
    http2: Pool,
    connections: Mutex<HashMap<HeaderValue, Arc<Tapped>>>,
}

impl Proxy {
    /// Listens on 127.0.0.1. Port 0 lets the system choose.
    pub fn bind(port: u16, agent: Endpoint, options: ProxyOptions) -> io::Result<Self> {
        let listener = server::listen(port)?;
        let port = listener.local_addr()?.port();
        let scheme = if agent.transport() == Transport::Ws { "ws" } else { "http" };
        let url = format!("{scheme}://127.0.0.1:{port}{}", agent.address().uri.path());
        let context = Arc::new(Context {
            agent,
            options,
            http1: Pool::default(),
            http2: Pool::default(),
            connections: Mutex::default(),
        });
        let mut task = JoinSet::new();
        task.spawn(server::serve(listener, move |_, request| Arc::clone(&context).answer(request)));
        Ok(Self { port, url, _task: task })
    }

    /// The port that it listens on.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// What a client takes in place of the agent's URL. The query of that is added on the way.
    pub fn url(&self) -> &str {
        &self.url
    }
}

impl Context {
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Answer {
        let (head, body) = request.into_parts();
        if !server::admits(&self.options.origins, &head.headers) {
            return refusal(
                StatusCode::FORBIDDEN,
                "only pages on this machine may connect, unless --allow-origin names one",
            );
        }
        let mut exchange = Exchange::begin(&self, &head);
        let body = match heads::read_body(body).await {
            Ok(body) => body,
            Err(error) => {
                exchange.failed(Side::Client, &error);
                let is_large = matches!(error, Error::Oversized);
                let status =
                    if is_large { StatusCode::PAYLOAD_TOO_LARGE } else { StatusCode::BAD_REQUEST };
                return refusal(status, error);
            }
        };
        exchange.request_body(&body);
        match self.forward(head, body, &mut exchange).await {
            Ok(response) => response.map(|body| match body {
                Content::Whole(bytes) => exchange.passed_on(Side::Agent, bytes),
                Content::Coming(body, channel) => Passing::body(body, channel, exchange),
            }),
            Err(error) => {
                exchange.failed(Side::Agent, &error);
                refusal(StatusCode::BAD_GATEWAY, error)
            }
        }
    }

    async fn forward(
        &self,
        mut request: request::Parts,
        body: Bytes,
        exchange: &mut Exchange,
    ) -> Result<Response<Content>, Error> {
        let client_version = request.version;
        let is_upgrade = heads::lists(&request.headers, header::UPGRADE, "websocket");
        let client_socket = request.extensions.remove::<OnUpgrade>().filter(|_| is_upgrade);
        let (pool, version) = match client_version {
            Version::HTTP_2 => (&self.http2, HttpVersion::Http2),
            _ => (&self.http1, HttpVersion::Negotiated),
        };
        let address = self.agent.address();
        let mut channel = match client_socket {
            Some(_) => Channel::open(address, HttpVersion::Http1, Arc::default()).await?,
            None => pool.take(address, version).await?,
        };
        self.readdress(&mut request, client_socket.is_some())?;
        channel.address(&mut request, address);

        let mut response =
            channel.send_body(request, exchange.passed_on(Side::Client, body)).await?;
        let is_switched = response.status() == StatusCode::SWITCHING_PROTOCOLS;
        let agent_socket = is_switched.then(|| hyper::upgrade::on(&mut response));
        let (mut head, body) = response.into_parts();
        let content = if let Some((client, agent)) = client_socket.zip(agent_socket) {
            exchange.response(self, &head, Some(&Bytes::new()));
            tokio::spawn(tunnel::run(exchange.connection(), client, agent));
            Content::Whole(Bytes::new())
        } else if heads::lists(&head.headers, CONTENT_TYPE, EVENT_STREAM) || !exchange.is_acp {
            exchange.response(self, &head, None);
            Content::Coming(body, channel)
        } else {
            let body = heads::read_body(body).await?;
            // A server may drop the socket on which it has refused something.
            if head.status.is_success() {
                pool.give_back(channel);
            }
            exchange.response(self, &head, Some(&body));
            Content::Whole(body)
        };
        head.version = client_version;
        Ok(Response::from_parts(head, content))
    }

    fn readdress(&self, request: &mut request::Parts, is_upgrade: bool) -> Result<(), Error> {
        let agent = &self.agent.address().uri;
        let own_query = agent.query().filter(|_| request.uri.path() == agent.path());
        let query = request.uri.query().or(own_query).map(|query| format!("?{query}"));
        let target = format!("{}{}", request.uri.path(), query.unwrap_or_default());
        let uri = Builder::from(agent.clone()).path_and_query(target);
        request.uri = uri.build().map_err(Error::broken)?;
        request.version = Version::HTTP_11;
        for name in NOT_PASSED_ON {
            request.headers.remove(name);
        }
        if is_upgrade {
            request.headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
            request.headers.insert(header::UPGRADE, HeaderValue::from_static("websocket"));
        }
        Ok(())
    }
}

enum Content {
    Whole(Bytes),
    Coming(Incoming, Channel),
}

fn refusal(status: StatusCode, why: impl Display) -> Answer {
    let mut response = Response::new(Either::Left(Full::from(format!("acp-run tap: {why}\n"))));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    response
}

//! The agent's end of Streamable HTTP and WebSocket: one `/acp` endpoint on loopback, over HTTP/1.1
//! and HTTP/2 with prior knowledge.

mod access_log;
mod body;
mod cors;
mod mailbox;
mod registry;
mod routes;

use std::convert::Infallible;
use std::error::Error;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use http::{Request, Response, request, response};
use hyper::body::{Body, Incoming};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use interop_transcript::{Recorder, Transport};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

pub(crate) use self::cors::admits;
pub use self::cors::parse_origin;
use self::registry::Registry;
use crate::Connection;

const PATH: &str = "/acp";
/// Thousands of clients may connect at once. The system lowers this to its own ceiling.
const BACKLOG: u32 = 16_384;
/// Many connections can share one HTTP/2 socket, each with a stream per session.
const MAX_HTTP2_STREAMS: u32 = 65_536;

/// Lets a server misbehave on purpose. The transcript shows what was really on the wire.
pub trait Tamper: Send + Sync {
    /// Changes a request before the server routes it.
    fn request(&self, _request: &mut request::Parts) {}
    /// Changes a response before it is sent.
    fn response(&self, _request: &request::Parts, _response: &mut response::Parts) {}
}

/// How a server behaves.
#[derive(Clone)]
pub struct ServerOptions {
    /// Where its traffic is recorded.
    pub recorder: Recorder,
    /// Write an `[http]` line for each request to standard error.
    pub access_log: bool,
    /// Set a cookie on each new connection, as a load balancer does.
    pub cookie: bool,
    /// How often an idle event stream gets a comment.
    pub keep_alive: Duration,
    /// An HTTP connection is freed after this long with no open stream and no request, or with
    /// full queues that nobody reads.
    pub abandon_after: Duration,
    /// For a server that misbehaves on purpose.
    pub tamper: Option<Arc<dyn Tamper>>,
    /// The origins whose pages may connect, besides those on this machine. See [`parse_origin`].
    pub origins: Vec<String>,
    /// Go on with a client that breaks the transport, where its meaning is plain: a message in a
    /// binary frame is taken, and a request without ids belongs to the newest connection. Only for
    /// a server with one client. The transcript shows what was sent.
    pub lenient: bool,
}

impl Default for ServerOptions {
    fn default() -> Self {
        Self {
            recorder: Recorder::default(),
            access_log: false,
            cookie: true,
            keep_alive: Duration::from_secs(15),
            abandon_after: Duration::from_secs(60),
            tamper: None,
            origins: Vec::new(),
            lenient: false,
        }
    }
}

/// What the request handlers share.
struct Context {
    options: ServerOptions,
    registry: Registry,
    accepted: mpsc::Sender<Connection>,
}

/// A listening server. Dropping it closes its port and its HTTP sockets.
#[derive(Debug)]
pub struct Server {
    port: u16,
    accepted: mpsc::Receiver<Connection>,
    _tasks: JoinSet<()>,
}

impl Server {
    /// Listens on 127.0.0.1. Port 0 lets the system choose.
    pub fn bind(port: u16, options: ServerOptions) -> io::Result<Self> {
        let listener = listen(port)?;
        let port = listener.local_addr()?.port();
        let (sender, accepted) = mpsc::channel(64);
        let context =
            Arc::new(Context { options, registry: Registry::default(), accepted: sender });
        let mut tasks = JoinSet::new();
        let shared = Arc::clone(&context);
        tasks.spawn(serve(listener, move |peer, request| {
            let context = Arc::clone(&shared);
            async move { routes::answer(&context, peer, request).await }
        }));
        tasks.spawn(async move { context.registry.reap(context.options.abandon_after).await });
        Ok(Self { port, accepted, _tasks: tasks })
    }

    /// The port that it listens on.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The endpoint's URL for WebSocket, or else for Streamable HTTP.
    pub fn url(&self, transport: Transport) -> String {
        let scheme = if transport == Transport::Ws { "ws" } else { "http" };
        format!("{scheme}://127.0.0.1:{}{PATH}", self.port)
    }

    /// The next connection, on either transport. Safe to cancel.
    pub async fn accept(&mut self) -> Connection {
        match self.accepted.recv().await {
            Some(connection) => {
                tracing::debug!("accepted a connection over {}", connection.link.transport());
                connection
            }
            None => unreachable!("the server's own tasks hold the sender"),
        }
    }
}

pub(crate) fn listen(port: u16) -> io::Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    // Windows does not need it, and would take it as leave to share a port that is in use.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(SocketAddr::from((Ipv4Addr::LOCALHOST, port)))?;
    tracing::debug!("listening on {}", socket.local_addr()?);
    socket.listen(BACKLOG)
}

/// Answers the requests on every socket that comes, in either version of HTTP.
pub(crate) async fn serve<F, B>(
    listener: TcpListener,
    answer: impl Fn(SocketAddr, Request<Incoming>) -> F + Clone + Send + 'static,
) where
    F: Future<Output = Response<B>> + Send + 'static,
    B: Body<Data = Bytes, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    let mut builder = auto::Builder::new(TokioExecutor::new());
    builder
        .http2()
        .max_concurrent_streams(MAX_HTTP2_STREAMS)
        .max_pending_accept_reset_streams(4096);
    let builder = Arc::new(builder);
    let mut sockets = JoinSet::new();
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            Some(_) = sockets.join_next() => continue,
        };
        let Ok((socket, peer)) = accepted else {
            // Out of file descriptors, most likely: give others time to close.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        // With Nagle's algorithm on, every turn would wait 40 ms for a delayed acknowledgement.
        let _ = socket.set_nodelay(true);
        let (builder, answer) = (Arc::clone(&builder), answer.clone());
        let service = service_fn(move |request| answer(peer, request).map(Ok::<_, Infallible>));
        sockets.spawn(async move {
            // A client that breaks HTTP loses its own socket, and nothing else.
            let _ = builder.serve_connection_with_upgrades(TokioIo::new(socket), service).await;
        });
    }
}

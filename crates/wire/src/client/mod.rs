//! The client's end of Streamable HTTP and WebSocket.

mod cookies;
mod link;
pub(crate) mod pool;
pub(crate) mod socket;
mod streams;
mod upgrade;

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use http::header::USER_AGENT;
use http::{HeaderMap, HeaderValue, Method, Request, Uri, request};
use interop_transcript::{Recorder, Transport};

pub use self::link::{HttpLink, Reply};
use self::pool::Pool;
use self::socket::Address;
use crate::{Connection, Error};

/// Which version of HTTP a client speaks. WebSocket always upgrades from HTTP/1.1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum HttpVersion {
    /// What the server picks during the TLS handshake; HTTP/1.1 without TLS.
    #[default]
    Negotiated,
    /// HTTP/1.1, with one socket for each open stream and one for POSTs.
    Http1,
    /// HTTP/2, which without TLS means prior knowledge.
    Http2,
}

/// Changes a request just before it is recorded and sent.
pub type EditRequest = Arc<dyn Fn(&mut request::Parts, &Bytes) + Send + Sync>;

/// How a client talks to its server.
#[derive(Clone, Default)]
pub struct ClientOptions {
    /// Sent with every request.
    pub headers: HeaderMap,
    /// The version of HTTP.
    pub version: HttpVersion,
    /// Open no session's stream unless [`HttpLink::open_stream`] asks for it.
    pub manual_streams: bool,
    /// For a client that misbehaves on purpose.
    pub edit: Option<EditRequest>,
}

/// A server's URL, with the sockets to it. Clones share those sockets. Proxy variables are ignored.
#[derive(Clone)]
pub struct Endpoint {
    target: Arc<Target>,
    pool: Arc<Pool>,
}

struct Target {
    url: String,
    transport: Transport,
    address: Address,
    options: ClientOptions,
}

impl Endpoint {
    /// Checks the URL. Its scheme picks the transport, and whether to use TLS. Servers are verified
    /// against the system's certificates, or those that `SSL_CERT_FILE` names.
    pub fn new(url: &str, options: ClientOptions) -> Result<Self, Error> {
        let uri: Uri = url.parse().map_err(|error| Error::Url(format!("{error}")))?;
        let (transport, secure) = match uri.scheme_str() {
            Some("http") => (Transport::Http, false),
            Some("https") => (Transport::Http, true),
            Some("ws") => (Transport::Ws, false),
            Some("wss") => (Transport::Ws, true),
            Some(other) => return Err(Error::Url(format!("unknown scheme `{other}`"))),
            None => return Err(Error::Url("no scheme".to_owned())),
        };
        let address = Address::new(&uri, secure)?;
        let target = Arc::new(Target { url: url.to_owned(), transport, address, options });
        Ok(Self { target, pool: Arc::default() })
    }

    /// The transport that the URL's scheme picks.
    pub fn transport(&self) -> Transport {
        self.target.transport
    }

    /// How many streams at once the server allows on its HTTP/2 socket, once it has answered there.
    pub fn stream_limit(&self) -> Option<usize> {
        self.pool.streams.get()
    }

    /// The URL that a redirect to `location` leads to, if that has this endpoint's origin.
    pub fn moved_to(&self, location: &str) -> Option<String> {
        let (own, new) = (&self.target.address.uri, location.parse::<Uri>().ok()?);
        let is_relative = location.starts_with('/') && !location.starts_with("//");
        let is_secure = |uri: &Uri| matches!(uri.scheme_str(), Some("https" | "wss"));
        let is_same = new.authority() == own.authority() && is_secure(&new) == is_secure(own);
        let (scheme, _) = self.target.url.split_once("://")?;
        let url = format!("{scheme}://{}{}", own.authority()?, new.path_and_query()?);
        (is_relative || is_same).then_some(url)
    }

    pub(crate) fn address(&self) -> &Address {
        &self.target.address
    }

    /// The same endpoint with sockets of its own.
    #[must_use]
    pub fn separate(&self) -> Self {
        Self { target: Arc::clone(&self.target), pool: Arc::default() }
    }

    /// Reaches the server. On HTTP the protocol's connection then begins with the first frame.
    pub async fn connect(&self, recorder: &Recorder) -> Result<Connection, Error> {
        tracing::debug!("connecting over {}", self.transport());
        match self.transport() {
            Transport::Ws => upgrade::connect(self, recorder).await,
            _ => link::connect(self, recorder).await,
        }
    }

    /// A request to the endpoint, with only the user's headers and our name.
    fn request(&self, method: Method, body: Bytes) -> Request<Bytes> {
        let mut request = Request::new(body);
        *request.method_mut() = method;
        *request.uri_mut() = self.target.address.uri.clone();
        request.headers_mut().clone_from(&self.target.options.headers);
        let name = HeaderValue::from_static(concat!("acp-run/", env!("CARGO_PKG_VERSION")));
        request.headers_mut().entry(USER_AGENT).or_insert(name);
        request
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint").field("transport", &self.transport()).finish_non_exhaustive()
    }
}

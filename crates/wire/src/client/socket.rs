//! Opens sockets to a server, with or without TLS.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll};

use http::{HeaderValue, Uri};
use rustls_native_certs::CertificateResult;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_rustls::rustls::{self, CertificateError, ClientConfig, RootCertStore};
use tokio_util::either::Either;

use super::HttpVersion;
use crate::Error;

pub(super) type Socket = Either<Tcp, Box<TlsStream<Tcp>>>;

/// Where a server is.
pub(crate) struct Address {
    /// With the scheme `http` or `https`, also for WebSocket.
    pub uri: Uri,
    /// The value of the `Host` header.
    pub authority: HeaderValue,
    host: String,
    port: u16,
    secure: bool,
}

impl Address {
    pub fn new(uri: &Uri, secure: bool) -> Result<Self, Error> {
        let bad = |cause: &str| Error::Url(cause.to_owned());
        let authority = uri.authority().filter(|a| !a.host().is_empty()).ok_or(bad("no host"))?;
        if authority.as_str().contains('@') {
            return Err(bad("it holds a login, which belongs in an Authorization header"));
        }
        let (scheme, default_port) = if secure { ("https", 443) } else { ("http", 80) };
        let port = match authority.port_u16() {
            None if authority.as_str() != authority.host() => return Err(bad("invalid port")),
            port => port.unwrap_or(default_port),
        };
        let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        let uri = format!("{scheme}://{authority}{}{query}", uri.path());
        Ok(Self {
            uri: uri.parse().map_err(|_| bad("invalid path"))?,
            authority: authority.as_str().try_into().map_err(|_| bad("invalid host"))?,
            host: authority.host().trim_matches(['[', ']']).to_owned(),
            port,
            secure,
        })
    }

    /// A new socket, and whether HTTP/2 is to be spoken on it.
    pub(super) async fn dial(&self, version: HttpVersion) -> Result<(Socket, bool), Error> {
        let address = || format!("{}:{}", self.host, self.port);
        self.try_dial(version).await.map_err(|cause| Error::Connect { address: address(), cause })
    }

    async fn try_dial(&self, version: HttpVersion) -> io::Result<(Socket, bool)> {
        let tcp = TcpStream::connect((self.host.as_str(), self.port)).await?;
        // With Nagle's algorithm on, every turn would wait 40 ms for a delayed acknowledgement.
        tcp.set_nodelay(true)?;
        if !self.secure {
            return Ok((Either::Left(Tcp(tcp)), version == HttpVersion::Http2));
        }
        let protocols: &[&str] = match version {
            HttpVersion::Negotiated => &["h2", "http/1.1"],
            HttpVersion::Http1 => &["http/1.1"],
            HttpVersion::Http2 => &["h2"],
        };
        let mut config = ClientConfig::clone(&TLS);
        config.alpn_protocols = protocols.iter().map(|name| name.as_bytes().to_vec()).collect();
        let name = ServerName::try_from(self.host.clone()).map_err(io::Error::other)?;
        let handshake = TlsConnector::from(Arc::new(config)).connect(name, Tcp(tcp));
        let tls = Box::pin(handshake).await.map_err(explain)?;
        let http2 = version == HttpVersion::Http2 || tls.get_ref().1.alpn_protocol() == Some(b"h2");
        Ok((Either::Right(Box::new(tls)), http2))
    }
}

/// What rustls says seldom points to the cause.
fn explain(error: io::Error) -> io::Error {
    let cause = match error.get_ref().and_then(|cause| cause.downcast_ref()) {
Some(rustls::Error::InvalidMessage(_)) => "the server's answer is not TLS; try http:// or ws://".to_owned(),
Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => match ROOTS.errors.first() {
Some(unread) => format!("the trusted certificates cannot be read: {unread}"),
None if ROOTS.certs.is_empty() => "no certificate is trusted; see that SSL_CERT_FILE names a PEM file".to_owned(),
None => "the server's certificate is from an unknown issuer; put the issuer's into the file that SSL_CERT_FILE names".to_owned(),
},
// The verifier's own error type is not exported.
Some(rustls::Error::InvalidCertificate(CertificateError::Other(other))) if format!("{other:?}").contains("CaUsedAsEndEntity") => {
"the server's certificate is marked as an authority's, which no server may use; make it with `-addext basicConstraints=critical,CA:FALSE`".to_owned()
}
_ => return error,
};
    io::Error::other(cause)
}

static ROOTS: LazyLock<CertificateResult> = LazyLock::new(rustls_native_certs::load_native_certs);

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds much faster")]
static TLS: LazyLock<ClientConfig> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(ROOTS.certs.iter().cloned());
    ClientConfig::builder_with_provider(Arc::new(ring::default_provider()))
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions of TLS")
        .with_root_certificates(roots)
        .with_no_client_auth()
});

/// A TCP stream on which writing to a peer that has hung up seems to succeed, so that the next
/// read decides what happened. A server may answer 413 and close while we still upload, and the
/// failed write would otherwise hide that answer.
pub(super) struct Tcp(TcpStream);

fn tolerate_hang_up(written: Poll<io::Result<usize>>, length: usize) -> Poll<io::Result<usize>> {
    use io::ErrorKind::{BrokenPipe, ConnectionReset};
    written.map(|written| match written {
        Err(error) if matches!(error.kind(), BrokenPipe | ConnectionReset) => Ok(length),
        written => written,
    })
}

impl AsyncRead for Tcp {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Tcp {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        tolerate_hang_up(Pin::new(&mut self.0).poll_write(cx, bytes), bytes.len())
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}

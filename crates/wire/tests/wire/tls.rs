//! `https://` and `wss://`, through a TLS terminator in front of our own server.

use std::sync::Arc;

use interop_transcript::What;
use interop_wire::{ClientOptions, Endpoint, Server, ServerOptions};
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::support::{EventLog, INITIALIZE, INITIALIZED, next, soon};

const KEY: &str = "TEST_TLS_PEM";

/// The trusted certificates are read once per process, so the test proper runs in a child.
#[test]
fn secure_urls_work_with_a_trusted_certificate_only() {
    if let Ok(pem) = std::env::var(KEY) {
        return interop_process::block_on(connect_securely(pem.as_bytes()));
    }
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let roots = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&roots, made.cert.pem()).unwrap();
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .arg("secure_urls_work_with_a_trusted_certificate_only")
        .env(KEY, made.cert.pem() + &made.signing_key.serialize_pem())
        .env("SSL_CERT_FILE", roots.path())
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(said.contains("1 passed"), "{said}");
}

#[test]
fn a_certificate_that_cannot_be_used_is_explained() {
    if let Ok(pem) = std::env::var(KEY) {
        return interop_process::block_on(async {
            let server = Server::bind(0, ServerOptions::default()).unwrap();
            let url = format!(
                "https://127.0.0.1:{}/acp",
                terminate_tls(pem.as_bytes(), server.port()).await
            );
            let endpoint = Endpoint::new(&url, ClientOptions::default()).unwrap();
            println!("{}", endpoint.connect(&EventLog::default().recorder()).await.unwrap_err());
        });
    }
    let roots = tempfile::NamedTempFile::new().unwrap();
    for (is_ca, file, cause) in [
        (IsCa::Ca(BasicConstraints::Unconstrained), roots.path(), "CA:FALSE"),
        (IsCa::NoCa, "/no/such.pem".as_ref(), "/no/such.pem"),
    ] {
        let mut params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
        params.is_ca = is_ca;
        let key = KeyPair::generate().unwrap();
        let certificate = params.self_signed(&key).unwrap().pem();
        std::fs::write(&roots, &certificate).unwrap();
        let output = std::process::Command::new(std::env::current_exe().unwrap())
            .args(["a_certificate_that_cannot_be_used_is_explained", "--nocapture"])
            .env(KEY, certificate + &key.serialize_pem())
            .env("SSL_CERT_FILE", file)
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&output.stdout);
        assert!(said.contains(cause), "{said}");
    }
}

async fn connect_securely(pem: &[u8]) {
    let mut server = Server::bind(0, ServerOptions::default()).unwrap();
    let port = terminate_tls(pem, server.port()).await;
    for (scheme, version) in [("https", "HTTP/2.0"), ("wss", "HTTP/1.1")] {
        let tape = EventLog::default();
        let url = format!("{scheme}://127.0.0.1:{port}/acp");
        let endpoint = Endpoint::new(&url, ClientOptions::default()).unwrap();
        let mut client = endpoint.connect(&tape.recorder()).await.unwrap();
        client.sender.send(INITIALIZE).await.unwrap();
        let agent = soon(server.accept()).await;
        agent.sender.send(INITIALIZED).await.unwrap();
        assert_eq!(next(&mut client).await.bytes, INITIALIZED);
        assert!(
            matches!(&tape.events()[1], What::HttpRequest(request) if request.version == version)
        );
    }
    let misnamed =
        Endpoint::new(&format!("https://localhost:{port}/acp"), ClientOptions::default());
    let error = misnamed.unwrap().connect(&EventLog::default().recorder()).await.unwrap_err();
    assert!(error.to_string().contains("certificate"), "{error}");
    let plain = format!("wss://127.0.0.1:{}/acp", server.port());
    let plain = Endpoint::new(&plain, ClientOptions::default()).unwrap();
    let error = soon(plain.connect(&EventLog::default().recorder())).await.unwrap_err();
    assert!(error.to_string().contains("is not TLS"), "{error}");
}

async fn terminate_tls(pem: &[u8], upstream: u16) -> u16 {
    let chain = vec![CertificateDer::from_pem_slice(pem).unwrap()];
    let key = PrivateKeyDer::from_pem_slice(pem).unwrap();
    #[expect(deprecated, reason = "the only provider in this build")]
    let builder = ServerConfig::builder();
    let mut config = builder.with_no_client_auth().with_single_cert(chain, key).unwrap();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        loop {
            let handshake = acceptor.accept(listener.accept().await.unwrap().0);
            tokio::spawn(async move {
                let mut plain = TcpStream::connect(("127.0.0.1", upstream)).await?;
                tokio::io::copy_bidirectional(&mut handshake.await?, &mut plain).await
            });
        }
    });
    port
}

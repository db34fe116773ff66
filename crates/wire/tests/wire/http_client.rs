//! What the client sends, and how it takes a server's refusals.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use interop_transcript::What;
use interop_wire::http::{Method, StatusCode, request};
use interop_wire::{
    CONNECTION_ID, ClientOptions, Endpoint, Frame, Recorder, SESSION_ID, Server, ServerOptions,
    Stream, Tamper, Transport, parse_header,
};
use serde_json::json;

use crate::support::{Pair, Way, answer, call, next};

#[tokio::test]
async fn headers_and_cookies_are_sent_and_recorded_as_masks() {
    let headers = [parse_header("Authorization: Bearer hunter2-marker").unwrap()];
    let options =
        ClientOptions { headers: headers.into_iter().collect(), ..ClientOptions::default() };
    let mut pair = Pair::with(Way::Http2, options, ServerOptions::default()).await;
    pair.send_down("{}").await;

    let (mut set, mut returned) = (None, None);
    for what in pair.agent_tape.events() {
        match what {
            What::HttpRequest(request) => {
                assert_eq!(request.version, "HTTP/2.0");
                assert!(
                    request.headers.get("authorization").unwrap().starts_with("Bearer masked-")
                );
                returned = request.headers.get("cookie").map(String::from);
            }
            What::HttpResponse(response) => {
                set = set.or(response.headers.get("set-cookie").map(String::from));
            }
            _ => {}
        }
    }
    assert!(returned.as_ref().unwrap().starts_with("acp_affinity=masked-"));
    assert_eq!(set.unwrap().split(';').next(), returned.as_deref());
}

#[tokio::test]
async fn a_refused_request_fails_alone() {
    let mut pair = Pair::new(Way::Http1).await;
    let headerless = Frame::from(call(json!("a"), "session/prompt", "s")).on(Stream::Connection);
    pair.client.sender.send(headerless).await.unwrap();
    let refusal = next(&mut pair.client).await;
    assert_eq!(refusal.refused, Some(StatusCode::BAD_REQUEST));
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&refusal.bytes).unwrap()["id"], "a");
    assert_eq!(pair.send_down("{}").await.bytes, "{}");
}

/// Answers 404 to the first GET of a session's stream, as the RFD's routing table has it.
struct RefusesOnce(AtomicBool);

impl Tamper for RefusesOnce {
    fn request(&self, request: &mut request::Parts) {
        let is_stream = request.method == Method::GET && request.headers.contains_key(SESSION_ID);
        if is_stream && !self.0.swap(true, Ordering::Relaxed) {
            request.headers.insert(CONNECTION_ID, "unknown".try_into().unwrap());
        }
    }
}

#[tokio::test]
async fn a_stream_refused_before_a_load_is_opened_after_it() {
    let tamper: Arc<dyn Tamper> = Arc::new(RefusesOnce(false.into()));
    let server = ServerOptions { tamper: Some(tamper), ..ServerOptions::default() };
    let mut pair = Pair::with(Way::Http1, ClientOptions::default(), server).await;
    pair.send_down(call(json!(1), "session/load", "s")).await;
    let replay = r#"{"method":"session/update","params":{"sessionId":"s"}}"#;
    pair.agent.sender.send(replay).await.unwrap();
    assert_eq!(pair.send_up(answer(json!(1))).await.bytes, answer(json!(1)));
    assert_eq!(next(&mut pair.client).await.bytes, replay);
}

#[tokio::test]
async fn a_bad_url_or_a_refused_upgrade_names_its_cause() {
    for (url, cause) in [
        ("localhost/acp", "bad URL"),
        ("ftp://localhost/acp", "unknown scheme `ftp`"),
        ("http://localhost:99999/acp", "invalid port"),
        ("http://me:hunter2@localhost/acp", "Authorization"),
    ] {
        let error = Endpoint::new(url, ClientOptions::default()).unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
    }
    let server = Server::bind(0, ServerOptions::default()).unwrap();
    let endpoint = Endpoint::new(&(server.url(Transport::Ws) + "x"), ClientOptions::default());
    let error = endpoint.unwrap().connect(&Recorder::default()).await.unwrap_err();
    assert_eq!(error.to_string(), "the WebSocket upgrade got HTTP 404 Not Found");
}

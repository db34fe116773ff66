//! The server's statuses, routing and housekeeping.

use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use interop_wire::http::{HeaderValue, Method};
use interop_wire::{
    ClientOptions, Endpoint, HttpVersion, MAX_FRAME_BYTES, Recorder, ServerOptions, Stream,
    Transport,
};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::{INITIALIZE, INITIALIZED, Pair, Way, answer, call, next, soon};

fn manual() -> ClientOptions {
    ClientOptions { manual_streams: true, ..ClientOptions::default() }
}

#[tokio::test]
async fn each_bad_request_gets_its_status_and_spoils_nothing() {
    let prompt = call(json!(1), "session/prompt", "s");
    let new = r#"{"jsonrpc":"2.0","id":2,"method":"session/new"}"#;
    // A header with no value is removed.
    let table = [
        (Method::POST, new, "content-type", "text/plain", 415),
        (Method::POST, new, "acp-connection-id", "", 400),
        (Method::POST, new, "acp-connection-id", "other", 404),
        (Method::POST, new, "origin", "https://localhost.example", 403),
        (Method::POST, new, "origin", "null", 403),
        (Method::POST, &prompt, "acp-session-id", "", 400),
        (Method::POST, &prompt, "acp-session-id", "other", 400),
        (Method::POST, "[]", "x", "", 501),
        (Method::POST, "{", "x", "", 400),
        (Method::POST, "42", "x", "", 400),
        (Method::GET, "", "accept", "application/json", 406),
        (Method::GET, "", "acp-connection-id", "", 400),
        (Method::GET, "", "acp-connection-id", "other", 404),
        (Method::GET, "", "x", "", 409),
        (Method::GET, "", "acp-session-id", "never-made", 200),
        (Method::DELETE, "", "acp-connection-id", "", 400),
        (Method::DELETE, "", "acp-connection-id", "other", 404),
        (Method::PUT, "", "x", "", 405),
    ];
    for way in [Way::Http1, Way::Http2] {
        let mut pair = Pair::new(way).await;
        let http = pair.client.link.http().unwrap().clone();
        http.open_stream(&Stream::Connection).await;
        for (method, body, name, value, status) in &table {
            let body = Bytes::from(body.to_string());
            let mut request = http.request(method.clone(), &Stream::Connection, body);
            request.headers_mut().remove(*name);
            if !value.is_empty() {
                request.headers_mut().insert(*name, HeaderValue::from_static(value));
            }
            let got = soon(http.send(request)).await.unwrap().status;
            assert_eq!(got, *status, "{way:?} {method} with {name}: {value}");
        }
        assert_eq!(pair.send_down(new).await.bytes, new, "no refused body reached the agent");
    }
}

#[tokio::test]
async fn an_oversized_post_gets_413_although_the_upload_is_cut_off() {
    let pair = Pair::new(Way::Http1).await;
    let post = pair.client.link.http().unwrap().post(vec![b'x'; MAX_FRAME_BYTES + 1].into());
    assert_eq!(soon(post).await.unwrap().status, 413);
}

#[tokio::test]
async fn answers_and_updates_take_the_stream_that_the_rfd_gives_them() {
    let mut pair = Pair::new(Way::Http1).await;
    let session = Some(Stream::Session("s".into()));
    pair.send_down(call(json!(1), "session/load", "s")).await;
    pair.send_down(call(json!("1"), "session/prompt", "s")).await;
    let update = r#"{"method":"session/update","params":{"sessionId":"s"}}"#;
    assert_eq!(pair.send_up(update).await.stream, session);
    assert_eq!(pair.send_up(answer(json!("1"))).await.stream, session);
    assert_eq!(pair.send_up(answer(json!(1))).await.stream, Some(Stream::Connection));

    pair.send_up(call(json!(1), "session/request_permission", "s")).await;
    assert_eq!(pair.send_down(answer(json!(1))).await.stream, session);
}

#[tokio::test]
async fn frames_wait_for_a_late_stream_without_holding_up_the_others() {
    let mut pair = Pair::with(Way::Http1, manual(), ServerOptions::default()).await;
    let update = call(json!(1), "fs/read_text_file", "s");
    pair.agent.sender.send(update.clone()).await.unwrap();
    assert_eq!(pair.send_up("{}").await.bytes, "{}");
    pair.client.link.http().unwrap().open_stream(&Stream::Session("s".into())).await;
    assert_eq!(next(&mut pair.client).await.bytes, update);
}

#[tokio::test]
async fn a_deleted_connection_is_unknown() {
    let pair = Pair::new(Way::Http1).await;
    soon(pair.client.link.close()).await.unwrap();
    assert_eq!(pair.client.link.http().unwrap().post("{}".into()).await.unwrap().status, 404);
}

#[tokio::test]
async fn a_connection_whose_client_vanished_is_freed() {
    let server =
        ServerOptions { abandon_after: Duration::from_secs(1), ..ServerOptions::default() };
    let mut pair = Pair::with(Way::Http1, manual(), server).await;
    pair.client.link.cut();
    assert_eq!(soon(pair.agent.receiver.recv()).await, None);
    assert!(pair.agent.link.peer_closing().unwrap().reason.unwrap().starts_with("abandoned"));
}

#[tokio::test]
async fn a_crowd_of_vanished_clients_is_freed_early_and_one_that_listens_is_kept() {
    let patient =
        ServerOptions { abandon_after: Duration::from_secs(86_400), ..ServerOptions::default() };
    let mut pair = Pair::with(Way::Http1, manual(), patient).await;
    pair.send_up("{}").await;
    // On one socket, so that no limit on open files is in the way.
    let options = ClientOptions { version: HttpVersion::Http2, ..manual() };
    let endpoint = Endpoint::new(&pair.server.url(Transport::Http), options).unwrap();
    let mut agents = Vec::new();
    for _ in 0..=1024 {
        let client = endpoint.connect(&Recorder::default()).await.unwrap();
        client.sender.send(INITIALIZE).await.unwrap();
        let mut agent = soon(pair.server.accept()).await;
        next(&mut agent).await;
        agent.sender.send(INITIALIZED).await.unwrap();
        agent.sender.send("{}").await.unwrap();
        // The second frame comes on the connection's stream.
        soon(client.receiver.take(2).count()).await;
        agents.push(agent);
    }
    assert_eq!(soon(agents[0].receiver.recv()).await, None);
    assert!(agents[0].link.peer_closing().unwrap().reason.unwrap().starts_with("abandoned"));
    assert_eq!(pair.send_up("{}").await.bytes, "{}");
}

#[tokio::test]
async fn an_idle_stream_gets_comments_and_an_h2c_offer_is_no_websocket() {
    let server =
        ServerOptions { keep_alive: Duration::from_millis(20), ..ServerOptions::default() };
    let pair = Pair::with(Way::Http1, manual(), server).await;
    let id = pair.client.link.http().unwrap().connection_id().unwrap();
    let request = format!(
        "GET /acp HTTP/1.1\r\nHost: x\r\nAccept: text/event-stream\r\nAcp-Session-Id: s\r\n\
         Connection: Upgrade\r\nUpgrade: h2c\r\nAcp-Connection-Id: {}\r\n\r\n",
        id.to_str().unwrap()
    );
    let mut socket = TcpStream::connect(("127.0.0.1", pair.server.port())).await.unwrap();
    socket.write_all(request.as_bytes()).await.unwrap();
    let mut response = Vec::new();
    while String::from_utf8_lossy(&response).matches(": keep-alive\n\n").count() < 2 {
        assert_ne!(soon(socket.read_buf(&mut response)).await.unwrap(), 0);
    }
    assert!(response.starts_with(b"HTTP/1.1 200"));
}

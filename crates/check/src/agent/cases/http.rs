//! Streamable HTTP: the statuses, the streams and the life of a connection.

use std::time::{Duration, Instant};

use interop_engine::{CaseResult, Stop, StopKind, frames};
use interop_protocol::{Reopen, content, method};
use interop_wire::http::header::{ACCEPT, CONTENT_TYPE};
use interop_wire::http::{HeaderName, HeaderValue, Method};
use interop_wire::{CONNECTION_ID, ClientOptions, Frame, HttpLink, HttpVersion, Reply, Stream};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::excused;
use crate::agent::client::Client;
use crate::agent::context::Context;
use crate::agent::subject::unknown_session;

/// A POST that is answered this long after its turn began to stream, and no longer than this before
/// the turn's result, was held for the turn.
const HELD: Duration = Duration::from_secs(1);

/// A request that is correct but for one header.
struct Probe {
    method: Method,
    stream: Stream,
    body: Frame,
    /// The header to set, or without a value to remove.
    header: Option<(HeaderName, Option<&'static str>)>,
}

impl Probe {
    fn new(method: Method) -> Self {
        let notice = || frames::notification("_acp-run/notice", json!({}));
        let body = if method == Method::POST { notice() } else { Frame::default() };
        Self { method, stream: Stream::Connection, body, header: None }
    }

    fn posting(body: impl Into<Frame>) -> Self {
        Self { body: body.into(), ..Self::new(Method::POST) }
    }

    fn with(self, name: HeaderName, value: Option<&'static str>) -> Self {
        Self { header: Some((name, value)), ..self }
    }

    async fn send(self, client: &Client) -> Result<Reply, Stop> {
        let link = link(client)?;
        let mut request = link.request(self.method, &self.stream, self.body.bytes);
        if let Some((name, value)) = self.header {
            request.headers_mut().remove(&name);
            request.headers_mut().extend(value.map(|it| (name, HeaderValue::from_static(it))));
        }
        let limit = client.peer.timeout();
        let reply = timeout(limit, link.send(request)).await;
        Ok(reply.map_err(|_| Stop::timeout("an HTTP response", limit))??)
    }

    async fn gets(self, client: &Client, status: u16, what: &str) -> CaseResult {
        let what = format!("a {} {what}", self.method);
        match self.send(client).await?.status.as_u16() {
            given if given == status => Ok(format!("{what} got {status}")),
            given => Err(Stop::wrong(format!("wanted HTTP {status} for {what}, got {given}"))),
        }
    }
}

pub async fn refusals(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    // A server that takes a second reader may have dropped the first.
    client.spend();
    client.on_purpose("http.19 http.20 rpc.1");
    let [post, get, delete] =
        [Method::POST, Method::GET, Method::DELETE].map(|it| move || Probe::new(it.clone()));
    let (nameless, stranger) = ("without a connection id", "with an unknown connection id");
    let unknown = Some("00000000-0000-4000-8000-000000000000");
    let mut probes = vec![
        ("http.6", post().with(CONTENT_TYPE, Some("text/plain")), 415, "of plain text"),
        ("http.7", get().with(ACCEPT, Some("application/json")), 406, "that accepts only JSON"),
        ("http.8", post().with(CONNECTION_ID, None), 400, nameless),
        ("http.8", get().with(CONNECTION_ID, None), 400, nameless),
        ("http.8", delete().with(CONNECTION_ID, None), 400, nameless),
        ("http.9", post().with(CONNECTION_ID, unknown), 404, stranger),
        ("http.9", get().with(CONNECTION_ID, unknown), 404, stranger),
        ("http.17", Probe::posting("not JSON"), 400, "that is not JSON"),
        (
            "http.17",
            Probe::posting(&b"{\"jsonrpc\":\"2.0\",\"method\":\"_\xff\"}"[..]),
            400,
            "that is not UTF-8",
        ),
    ];
    let session = client.session().await;
    if let Ok(session) = &session {
        let cancel = frames::notification(method::CANCEL, session.params(Value::Null));
        probes.push(("http.10", Probe::posting(cancel), 400, "for a session without its header"));
    }
    probes.push(("http.17", get(), 409, "for a stream that has a reader"));
    for (rule, probe, status, what) in probes {
        cx.give(rule, probe.gets(&client, status, what).await)?;
    }
    session.map(drop)
}

pub async fn disputed(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    client.on_purpose("rpc.1");
    let stream = Stream::Session(unknown_session().into());
    let seen = match (Probe { stream, ..Probe::new(Method::GET) }).send(&client).await {
        Ok(reply) => format!("got {}", reply.status.as_u16()),
        Err(stop) => format!("got no answer: {stop}"),
    };
    cx.give("http.11", Ok(format!("a GET for an unknown session {seen}")))?;
    let batch = r#"[{"jsonrpc":"2.0","method":"_acp-run/notice"}]"#;
    let reply = Probe::posting(batch).send(&client).await?;
    cx.give("http.12", Ok(format!("a batch got {}", reply.status.as_u16())))?;

    let http2 = ClientOptions { version: HttpVersion::Http2, ..ClientOptions::default() };
    let greeting =
        async { cx.untouched(json!({}), Some(http2)).await?.initialize(Value::Null).await };
    let works = if greeting.await.is_ok() { "works" } else { "does not work" };
    cx.give("http.18", Ok(format!("the check used {:?}; HTTP/2 {works}", reply.version)))
}

pub async fn accepts_at_once(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let (id, mut watch) = (client.peer.fresh_id(), client.peer.watch());
    let mut pending = client.peer.awaiting(id.clone(), method::PROMPT);
    let params =
        session.params(json!({"prompt": [content::text(&cx.subject.settings.long_prompt)]}));
    let posting = link(&client)?.post(frames::request(&id, method::PROMPT, params));
    let reply = timeout(cx.subject.settings.turn_timeout, posting).await;
    let replied = Instant::now();
    if let Ok(Ok(reply)) = &reply
        && !reply.status.is_success()
    {
        return Err(Stop::unexercised(format!("the POST of a prompt got {}", reply.status)));
    }
    let is_output = |it: &Value| it["sessionUpdate"] == "agent_message_chunk";
    let first = watch.drain().into_iter().find(|it| is_output(&it["params"]["update"]));
    let was_late = first.is_some_and(|first| replied - first.at > HELD);
    // The result comes on a stream, and so may trail the status.
    if was_late && (reply.is_err() || pending.response_within(HELD).await.is_ok()) {
        client.spend();
        return cx.give("http.2", Err(Stop::wrong("the POST of a prompt was held for its turn")));
    }
    client.host.set_cancelled(&session.id, true);
    client.peer.notify(method::CANCEL, session.params(Value::Null)).await?;
    if pending.response().await.is_err() {
        client.spend();
    }
    Ok(())
}

pub async fn delete(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    client.tidy().await;
    client.spend();
    cx.test("http.13", async {
        let mut watch = client.peer.watch();
        Probe::new(Method::DELETE).gets(&client, 202, "of the connection").await?;
        let status = Probe::new(Method::POST).send(&client).await?.status;
        if status.is_success() {
            return Err(Stop::wrong(format!("a POST after the DELETE got {}", status.as_u16())));
        }
        match watch.expect("the streams to end after the DELETE", |_| false).await {
            Err(stop) if stop.kind != StopKind::Closed => Err(stop),
            _ => Ok("the DELETE ended the streams, and the id is unknown".to_owned()),
        }
    })
    .await
}

pub async fn separate(cx: Context) -> Result<(), Stop> {
    let (speaker, listener) = (cx.client().await?, cx.client().await?);
    let mut overheard = listener.peer.watch();
    let (answer, session) = speaker.try_session(Value::Null).await?;
    speaker.fence().await?;
    listener.settle().await?;
    let is_theirs = |id: &Value| session.as_ref().is_some_and(|session| *id == session.id);
    let heard = overheard.drain();
    // Each connection may number its sessions from 1, and the listener's fence may have made one.
    let is_shared = heard.iter().any(|it| it.awaited && is_theirs(&it["result"]["sessionId"]));
    let leak = heard.into_iter().find(|it| match it.is_response() {
        true => it["id"] == answer["id"],
        false => !is_shared && is_theirs(&it["params"]["sessionId"]),
    });
    cx.give(
        "http.14",
        match leak {
            Some(leak) => Err(Stop::wanted("nothing of another connection", &leak)),
            None => Ok("a second connection heard nothing of the first".to_owned()),
        },
    )
}

pub async fn reconnect(cx: Context) -> Result<(), Stop> {
    let first = cx.client().await?;
    let session = first.session().await?;
    if cx.may_prompt() {
        first.short_turn(&session).await?;
    }
    first.forget(&session.id);
    first.spend();
    first.peer.link().cut();
    let second = cx.client().await?;
    second.keep(&session.id);
    let mut verdict = second.reopens(&session, Reopen::WithReplay, Value::Null).await;
    if !cx.may_prompt() {
        verdict = excused(verdict, "an agent need not keep a session that has had no turn");
    }
    cx.give("http.15", verdict)
}

pub async fn late_stream(cx: Context) -> Result<(), Stop> {
    let manual = ClientOptions { manual_streams: true, ..ClientOptions::default() };
    let client = cx.untouched(cx.subject.all_capabilities(), Some(manual)).await?;
    client.greet().await?;
    let session = client.session().await?;
    client.on_purpose("mode.3 http.22");
    // Whatever the answer is, it belongs on the session's stream.
    let (version, unknown) = (client.version, json!(super::settings::UNKNOWN));
    let set_option =
        || (method::SET_OPTION, session.params(version.option_change(&unknown, &unknown)));
    let (method, params) = version.set_mode(&session.id, &unknown).unwrap_or_else(set_option);
    let mut pending = client.peer.request(method, params).await?;
    client.settle().await?;
    let came_early = pending.is_answered();
    let stream = Stream::Session(session.id.as_str().into());
    // Some servers hold the head back until they have an event to send.
    let _ = timeout(client.peer.timeout(), link(&client)?.open_stream(&stream)).await;
    cx.give(
        "http.16",
        match came_early {
            true => Err(Stop::unexercised("the answer did not use the session's stream")),
            false => pending.response().await.map(|_| "an answer waited for its stream".to_owned()),
        },
    )
}

/// Posts any frame, and returns the reply to the POST itself.
pub async fn post(client: &Client, frame: Frame) -> Result<Reply, Stop> {
    Probe::posting(frame).send(client).await
}

fn link(client: &Client) -> Result<&HttpLink, Stop> {
    client.peer.link().http().ok_or_else(|| Stop::skipped("needs the http transport"))
}

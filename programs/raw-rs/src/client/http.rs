//! The agent probes that break a rule of Streamable HTTP, and want a status for it.

use std::time::Duration;

use interop_engine::{CaseResult, Stop, frames};
use interop_wire::http::header::{ACCEPT, CONTENT_TYPE};
use interop_wire::http::{HeaderValue, Method};
use interop_wire::{CONNECTION_ID, HttpLink, Stream};

use super::turns::new_session;
use crate::exchange::{SETTLE, Subject, expect_status};
use crate::lines::UNKNOWN;
use crate::vocabulary::prompt;

/// A server may hold a stream's head back until its first event.
const HEAD_WAIT: Duration = Duration::from_secs(3);

pub fn link(subject: &Subject) -> Result<&HttpLink, Stop> {
    subject.peer.link().http().ok_or_else(|| Stop::wrong(UNKNOWN))
}

/// Sends a correct request with one header changed or left out.
pub async fn spoiled_request(probe: &str, subject: &Subject) -> CaseResult {
    let (method, header, value, wanted) = match probe {
        "raw.http.content-type" => (Method::POST, CONTENT_TYPE, Some("text/plain"), 415),
        "raw.http.get-accept" => (Method::GET, ACCEPT, Some("application/json"), 406),
        "raw.http.missing-connection" => (Method::POST, CONNECTION_ID, None, 400),
        "raw.http.unknown-connection" => {
            (Method::POST, CONNECTION_ID, Some("no-such-connection"), 404)
        }
        "raw.http.delete-missing" => (Method::DELETE, CONNECTION_ID, None, 400),
        _ => return Err(Stop::wrong(UNKNOWN)),
    };
    let mut body = Default::default();
    if method == Method::POST {
        // Should the agent serve it after all, its answer must not be charged to the next probe.
        let pending = subject.peer.awaiting(subject.peer.fresh_id(), subject.method);
        body = frames::request(&pending.id, subject.method, subject.params.clone()).bytes;
    }
    let http = link(subject)?;
    let mut request = http.request(method, &Stream::Connection, body);
    match value {
        Some(value) => request.headers_mut().insert(header, HeaderValue::from_static(value)),
        None => request.headers_mut().remove(header),
    };
    expect_status(subject.status(http.send(request)).await?, &[wanted])
}

pub async fn unknown_session_stream(subject: &Subject) -> CaseResult {
    let http = link(subject)?;
    let stream = Stream::Session("no-such-session".into());
    let status = subject.status(http.send(http.request(Method::GET, &stream, Default::default())));
    let overtaken = async {
        tokio::time::sleep(HEAD_WAIT).await;
        subject.fence().await?;
        tokio::time::sleep(SETTLE).await;
        Ok::<_, Stop>(())
    };
    let got = tokio::select! {
        status = status => match status? {
            200 => "HTTP 200",
            status => return expect_status(status, &[404]),
        },
        overtaken = overtaken => overtaken.map(|()| "none")?,
    };
    Err(Stop::wrong(format!("wanted status 404, got {got}: the stream is held open")))
}

pub async fn missing_session_header(subject: &Subject) -> CaseResult {
    let params = prompt(&new_session(subject).await?, "hello");
    let mut pending = subject.peer.awaiting(subject.peer.fresh_id(), "session/prompt");
    let frame = frames::request(&pending.id, "session/prompt", params).on(Stream::Connection);
    let status = subject.status(link(subject)?.post(frame)).await?;
    if status == 202 {
        let _ = pending.response().await;
    }
    expect_status(status, &[400])
}

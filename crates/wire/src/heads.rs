//! HTTP request and response heads: the protocol's headers, and their form in a transcript.

use std::sync::Arc;

use bytes::Bytes;
use http::header::ORIGIN;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, Uri, request, response};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use interop_transcript::{Headers, HttpRequest, HttpResponse, MAX_FRAME_BYTES, Stream, What};

use crate::Error;

/// The header that names the connection.
pub const CONNECTION_ID: HeaderName = HeaderName::from_static("acp-connection-id");
/// The header that names the session.
pub const SESSION_ID: HeaderName = HeaderName::from_static("acp-session-id");

pub(crate) const JSON: &str = "application/json";
pub(crate) const EVENT_STREAM: &str = "text/event-stream";

/// Whether a rate limit or a gateway may give this status to any request, however correct.
pub fn is_busy(status: StatusCode) -> bool {
    matches!(status.as_u16(), 429 | 502..=504)
}

/// Parses `Name: value`, as a `--header` flag gives it. The error never repeats the value.
pub fn parse_header(text: &str) -> Result<(HeaderName, HeaderValue), String> {
    let (name, value) = text.split_once(':').ok_or("expected `Name: value`")?;
    let name = HeaderName::try_from(name.trim()).map_err(|error| error.to_string())?;
    let mut value = HeaderValue::try_from(value.trim()).map_err(|error| error.to_string())?;
    value.set_sensitive(true);
    Ok((name, value))
}

/// Whether a header lists `token`, whatever its case and parameters.
pub(crate) fn lists(headers: &HeaderMap, name: HeaderName, token: &str) -> bool {
    let values = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    values
        .flat_map(|value| value.split(','))
        .any(|item| item.split(';').next().is_some_and(|it| it.trim().eq_ignore_ascii_case(token)))
}

/// Whether a request comes from a web page that is not on this machine.
pub(crate) fn has_foreign_origin(headers: &HeaderMap) -> bool {
    headers.get(ORIGIN).is_some_and(|origin| {
        !Uri::try_from(origin.as_bytes())
            .is_ok_and(|origin| matches!(origin.host(), Some("localhost" | "127.0.0.1" | "[::1]")))
    })
}

/// The stream that a request's headers name.
pub(crate) fn stream_of(headers: &HeaderMap) -> Stream {
    headers.get(SESSION_ID).map_or(Stream::Connection, |id| {
        Stream::Session(Arc::from(String::from_utf8_lossy(id.as_bytes())))
    })
}

/// A whole body, refused as soon as it is known to be over the frame limit.
pub(crate) async fn read_body(body: Incoming) -> Result<Bytes, Error> {
    if body.size_hint().lower() > MAX_FRAME_BYTES as u64 {
        return Err(Error::Oversized);
    }
    match Limited::new(body, MAX_FRAME_BYTES).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(Error::Oversized),
        Err(error) => Err(Error::broken(&*error)),
    }
}

pub(crate) fn request_event(exchange: u64, head: &request::Parts) -> What {
    What::HttpRequest(HttpRequest {
        exchange,
        method: head.method.to_string(),
        path: head.uri.path_and_query().map_or("/", |path| path.as_str()).to_owned(),
        version: format!("{:?}", head.version),
        headers: recorded(&head.headers),
    })
}

pub(crate) fn response_event(exchange: u64, head: &response::Parts, body: &Bytes) -> What {
    What::HttpResponse(HttpResponse {
        exchange,
        status: head.status.as_u16(),
        version: format!("{:?}", head.version),
        headers: recorded(&head.headers),
        body: (!body.is_empty()).then(|| body.clone().into()),
    })
}

fn recorded(headers: &HeaderMap) -> Headers {
    let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
    Headers(headers.iter().map(|(name, value)| (name.to_string(), text(value))).collect())
}

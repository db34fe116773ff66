//! What it means when the agent, or the server in front of it, says no.

use std::fmt::Display;

use interop_engine::{Message, Stop};
use interop_report::Status;
use interop_wire::http::StatusCode;
use interop_wire::{HttpLink, Link, Stream, is_busy};

/// The agent gave an error where it had to give a result.
pub(super) fn refused(what: &str, answer: &Message) -> Stop {
    let wanted = || Stop::wanted(format_args!("a result for {what}"), answer).at("error");
    require_delivery(answer).err().unwrap_or_else(wanted)
}

/// Holds unless the POST of the request was turned away. The agent has then given no answer to
/// judge, and the status is the monitor's business.
pub(super) fn require_delivery(answer: &Message) -> Result<(), Stop> {
    let Some(status) = answer.frame.refused else { return Ok(()) };
    let other = || Stop::unexercised(format!("the server turned the POST away: {answer}"));
    Err(overload(status).unwrap_or_else(other))
}

/// The server gave this status to the first request of a connection, which `seen` describes.
pub(super) fn of_start(status: StatusCode, seen: impl Display) -> Stop {
    match status.as_u16() {
        401 | 403 => {
            Stop::blocked(format!("the server says {status}; give credentials with --header"))
        }
        300..=399 => Stop::blocked(format!("{seen}; {CHECK_THE_URL}")),
        200..=299 | 404 | 405 => Stop::wrong(format!("{seen}; {CHECK_THE_URL}")),
        _ => overload(status).unwrap_or_else(|| Stop::wrong(seen)),
    }
}

/// A failure says nothing of the agent once a busy server has turned away part of its connection.
pub(super) fn unless_busy(stop: Stop, link: &Link) -> Stop {
    let busy = link.http().and_then(HttpLink::busy_status).and_then(overload);
    busy.filter(|_| stop.status() == Status::Fail).unwrap_or(stop)
}

/// The server would not open this stream, so no answer could come on it.
pub(super) fn of_stream(link: &Link, stream: &Stream) -> Option<Stop> {
    let status = link.http()?.stream_refusal(stream)?;
    let whose = if *stream == Stream::Connection { "connection" } else { "session" };
    Some(Stop::wrong(format!("the GET of the {whose}'s event stream got HTTP {status}")))
}

pub(super) const CHECK_THE_URL: &str = "see that the URL is the agent's endpoint, such as /acp";

/// A rate limit or a gateway may refuse any request.
fn overload(status: StatusCode) -> Option<Stop> {
    is_busy(status)
        .then(|| Stop::blocked(format!("the server says {status}; if it is busy, try --jobs 1")))
}

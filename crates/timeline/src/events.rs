//! The events that are no frames.

use std::borrow::Cow;

use interop_transcript::{Headers, ModelReply, ModelRequest, Side, What, signal_name};

use crate::wording::{DETAIL_CHARS, NAME_CHARS, counted, cut, joined};
use crate::{Entry, Kind};

/// All that an event says, as a report may show it.
pub fn text_of(what: &What) -> Cow<'_, str> {
    match what {
        What::Open { peer, .. } => peer.into(),
        What::Frame(frame) => frame.text.lossy(),
        What::Stderr { text } => text.lossy(),
        What::HttpRequest(request) => listed(&request.headers).into(),
        What::HttpResponse(response) => {
            let body = response.body.iter().map(|body| format!(" | {}", body.lossy()));
            (listed(&response.headers) + &body.collect::<String>()).into()
        }
        What::Close { reason, .. } => reason.as_deref().unwrap_or_default().into(),
        What::ModelRequest(request) => serde_json::to_string(request).unwrap_or_default().into(),
        What::ModelReply(reply) => serde_json::to_string(reply).unwrap_or_default().into(),
        _ => "".into(),
    }
}

/// The entry of an event that is no frame, if it is worth showing.
pub fn entry(what: &What) -> Option<Entry> {
    let (from, label) = match what {
        What::ModelRequest(request) => return Some(model_request(request)),
        What::ModelReply(reply) => return Some(model_reply(reply)),
        What::Frame(_) | What::Declare(_) | What::Case { .. } => return None,
        What::Open { transport, .. } => (None, format!("{transport} opened")),
        What::HttpRequest(it) => (Some(Side::Client), format!("{} {}", it.method, it.path)),
        What::HttpResponse(it) => (Some(Side::Agent), format!("HTTP {}", it.status)),
        What::HttpEnd { by, .. } => (None, format!("the {by} ended a stream or request")),
        What::Stderr { .. } => (None, "agent stderr".to_owned()),
        What::Oversized { from } => (Some(*from), "a frame over the limit".to_owned()),
        What::Close { by, code, .. } => {
            let code = code.map(|code| format!(" with code {code}")).unwrap_or_default();
            (None, format!("the {by} closed{code}"))
        }
        &What::Exit { code, signal, .. } => (None, format!("the agent {}", ending(code, signal))),
    };
    let kind = match what {
        What::Stderr { .. } => Kind::Stderr,
        What::Oversized { .. } => Kind::Unreadable,
        _ => Kind::Transport,
    };
    let detail = cut(&text_of(what), DETAIL_CHARS);
    Some(Entry { from, ..Entry::new(kind, cut(&label, NAME_CHARS), detail) })
}

/// How a process ended, after its name.
pub fn ending(code: Option<i32>, signal: Option<i32>) -> String {
    match signal {
        Some(signal) => format!("was ended by {}", signal_name(signal)),
        None => format!("exited with code {}", code.unwrap_or_default()),
    }
}

fn model_request(request: &ModelRequest) -> Entry {
    let facts = [
        request.model.clone(),
        counted(request.history.len() as u64, "part"),
        counted(request.tools.len() as u64, "tool"),
    ];
    let last = request.history.last().map(|part| cut(&part.text, DETAIL_CHARS));
    let detail = joined([joined(facts, ", ")].into_iter().chain(last), ": ");
    let label = if request.aside { "model asked aside" } else { "model asked" };
    Entry {
        session: Some(request.session.as_str().into()),
        ..Entry::new(Kind::Model, label, detail)
    }
}

fn model_reply(reply: &ModelReply) -> Entry {
    let calls = reply.calls.iter().map(|call| format!("{} {}", call.name, call.arguments));
    let parts = [reply.error.clone(), reply.text.trim_end().to_owned()].into_iter().chain(calls);
    Entry {
        session: Some(reply.session.as_str().into()),
        ..Entry::new(Kind::Model, format!("model {}", reply.ending), joined(parts, "; "))
    }
}

/// Only the protocol's own headers keep their values: a user's `--header` may be a secret under
/// any name.
fn listed(headers: &Headers) -> String {
    let own = ["accept", "acp-", "connection", "content-", "origin", "upgrade"];
    let header = |(name, value): &(String, String)| match own.iter().any(|it| name.starts_with(it))
    {
        true => format!("{name}: {value}"),
        false => name.clone(),
    };
    headers.0.iter().map(header).collect::<Vec<_>>().join(" | ")
}

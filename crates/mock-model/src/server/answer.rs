//! From one HTTP request to its response.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use http::header::ORIGIN;
use http::{Method, Request, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use interop_transcript::{ModelEnding, ModelRequest};
use serde_json::Value;

use super::play::{Play, Response, error, whole};
use super::{State, lock};
use crate::api;
use crate::choice::Choice;
use crate::conversation::{Conversation, Offered};
use crate::reply::Reply;
use crate::tools::samples;
use crate::{Cue, Heard, Script, schema};

const MAX_BODY_BYTES: usize = 64 * 1024 * 1024;
const SIDE_ANSWER: &str = "Mock";

type Refusal = (StatusCode, String);

pub async fn answer(state: Arc<State>, request: Request<Incoming>) -> Response {
    let asked = format!("{} {}", request.method(), request.uri().path());
    let note = |what: &str| {
        let line = format!("{asked}: {what}");
        tracing::debug!("{line}");
        (state.settings.log)(&line);
        *lock(&state.last_request) = Some(line);
    };
    match route(&state, request, note).await {
        Ok(response) => response,
        Err((status, message)) => {
            note(&format!("{}, {message}", status.as_u16()));
            error(status, &message)
        }
    }
}

async fn route(
    state: &State,
    request: Request<Incoming>,
    note: impl Fn(&str),
) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    let path = head.uri.path();
    if head.headers.contains_key(ORIGIN) {
        return Err((StatusCode::FORBIDDEN, "web pages may not call the mock".to_owned()));
    }
    let body = Limited::new(body, MAX_BODY_BYTES).collect().await.map_err(|_| {
        let limit = MAX_BODY_BYTES >> 20;
        (StatusCode::PAYLOAD_TOO_LARGE, format!("the body broke off, or is over {limit} MiB"))
    })?;
    let Some(api) = api::at(path).filter(|_| head.method == Method::POST) else {
        let missing = || (StatusCode::NOT_FOUND, "the mock has no such endpoint".to_owned());
        let body = api::fixed::answer(&head.method, path).ok_or_else(missing)?;
        note("a fixed answer");
        return Ok(whole(body.to_string()));
    };
    let request: Value = serde_json::from_slice(&body.to_bytes())
        .map_err(|error| (StatusCode::BAD_REQUEST, format!("the body is not JSON: {error}")))?;
    let (conversation, model) = (api.read(&request), api::model(path, &request));
    let cue = conversation.position().0.and_then(|name| lock(&state.cues).get(name).cloned());
    let choice = api.choice(&request);
    let allowed = choice.allowed(&conversation.tools);
    let aside = side_answer(state, &conversation, cue.is_some(), &note)
        .or_else(|| forced_side_answer(state, &choice, &allowed, &note));
    let mut sending = cue.as_ref().map(|cue| {
        let heard = heard(&conversation, model, &request);
        let sending = lock(&state.recorded).request(cue, &heard, aside.is_some());
        if aside.is_none() {
            cue.hear(heard);
        }
        sending
    });
    if let Some(flaw) = conversation.flaw.clone().or_else(|| choice.flaw(&conversation.tools)) {
        sending.iter_mut().for_each(|it| it.end(ModelEnding::Invalid, &flaw));
        return Err((StatusCode::BAD_REQUEST, flaw));
    }
    let mut reply = match aside {
        Some(text) => Reply::of(&Script::saying(text), 0, &state.settings.tools, &[]),
        None => scripted(state, &conversation, &allowed, cue.as_ref(), note)?,
    };
    choice.enforce(&mut reply, &allowed);
    model.clone_into(&mut reply.model);
    reply.repeats_ids =
        path.ends_with("/chat/completions") && cue.as_ref().is_some_and(Cue::repeats_ids);
    Ok(Play { api, reply, cue, sending }.respond(api::is_streamed(path, &request)).await)
}

fn heard(conversation: &Conversation, model: &str, body: &Value) -> Heard {
    let request = ModelRequest {
        model: model.to_owned(),
        instructions: conversation.instructions(),
        history: conversation.history(),
        tools: conversation.tools.iter().map(|tool| tool.name.to_owned()).collect(),
        ..ModelRequest::default()
    };
    Heard { request, body: body.to_string() }
}

/// The answer to a request that is not for a turn's reply, such as one for a title.
fn side_answer(
    state: &State,
    conversation: &Conversation,
    is_cued: bool,
    note: impl Fn(&str),
) -> Option<String> {
    let had_tools = state.has_tools.fetch_or(!conversation.tools.is_empty(), Ordering::Relaxed);
    let least = state.settings.min_tools.max((is_cued && had_tools).into());
    if let Some(format) = conversation.format {
        note("a side call, since it asks for JSON");
        return Some(schema::example(format).to_string());
    } else if least == 0 && conversation.tools.is_empty() && asks_for_title(conversation) {
        note("a side call, since it asks for a title");
        return Some(SIDE_ANSWER.to_owned());
    }
    (conversation.tools.len() < least).then(|| {
        note(&format!("a side call, since it offers fewer than {least} tools"));
        SIDE_ANSWER.to_owned()
    })
}

/// A request for a title may come before the first that shows that the agent has tools.
fn asks_for_title(conversation: &Conversation) -> bool {
    let instructions = conversation.instructions();
    let first_sentence = instructions.trim_start().split(['.', '\n']).next().unwrap_or_default();
    first_sentence.split_whitespace().any(|word| word.eq_ignore_ascii_case("title"))
}

/// Agents also get a value of some shape by forcing the call of a tool that does no job.
fn forced_side_answer(
    state: &State,
    choice: &Choice,
    allowed: &[Offered],
    note: impl Fn(&str),
) -> Option<String> {
    let (Choice::Forced(_), [tool]) = (choice, allowed) else { return None };
    samples()
        .iter()
        .all(|call| {
            state.settings.tools.resolve(call, allowed).iter().all(|it| it.name != tool.name)
        })
        .then(|| {
            note(&format!("a side call, since it forces a call of {}", tool.name));
            String::new()
        })
}

fn scripted(
    state: &State,
    conversation: &Conversation,
    allowed: &[Offered],
    cue: Option<&Cue>,
    note: impl Fn(&str),
) -> Result<Reply, Refusal> {
    let State { settings, .. } = state;
    let (name, results) = conversation.position();
    let name = name.unwrap_or(&settings.unmarked);
    let script = match cue {
        Some(cue) => &cue.script,
        None => settings.scripts.get(name).map_err(|why| (StatusCode::BAD_REQUEST, why))?,
    };
    state.has_played.store(true, Ordering::Relaxed);
    let found = lock(&state.found).search(&settings.tools, &conversation.tools);
    found.iter().for_each(|line| note(&format!("found these tools: {line}")));
    let mut reply = Reply::of(script, results, &settings.tools, allowed);
    cue.iter().for_each(|cue| cue.adapt(&mut reply));
    let dropped = reply.dropped.map(|job| format!("; {}", lock(&state.found).leave_out(job)));
    note(&format!("{name}, after {results} tool results{}", dropped.unwrap_or_default()));
    Ok(reply)
}

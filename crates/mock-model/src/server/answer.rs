//! From one HTTP request to its response.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use http::header::{CONTENT_TYPE, ORIGIN};
use http::{HeaderValue, Method, Request, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited, StreamBody};
use hyper::body::{Frame, Incoming};
use serde_json::{Value, json};

use super::{State, lock};
use crate::api::{self, Api};
use crate::conversation::Conversation;
use crate::reply::{Reply, TOKENS};
use crate::{Cue, Script, Step, schema};

const MAX_BODY_BYTES: usize = 64 * 1024 * 1024;
/// JSON that stops short.
const GARBLED: &str = r#"{"garbled": "#;
const SIDE_ANSWER: &str = "Mock";

type Response = http::Response<UnsyncBoxBody<Bytes, Infallible>>;
type Refusal = (StatusCode, String);

/// The answer to a request for a model's reply, before it is sent.
struct Play {
    api: &'static dyn Api,
    reply: Reply,
    is_streamed: bool,
    cue: Option<Cue>,
}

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
        let body = fixed_answer(path).ok_or_else(missing)?;
        note("a fixed answer");
        return Ok(whole(body.to_string()));
    };
    let request: Value = serde_json::from_slice(&body.to_bytes())
        .map_err(|error| (StatusCode::BAD_REQUEST, format!("the body is not JSON: {error}")))?;
    let (mut reply, cue) = choose(state, &api.read(&request), note)?;
    api::model(path, &request).clone_into(&mut reply.model);
    Ok(Play { api, reply, is_streamed: api::is_streamed(path, &request), cue }.respond().await)
}

fn fixed_answer(path: &str) -> Option<Value> {
    Some(match path.rsplit(['/', ':']).next()? {
        "health" => json!({"status": "ok"}),
        "models" => json!({"object": "list", "data": [{"id": "mock-model", "object": "model"}]}),
        "count_tokens" => json!({"input_tokens": TOKENS}),
        "countTokens" => json!({"totalTokens": TOKENS}),
        _ => return None,
    })
}

fn choose(
    state: &State,
    conversation: &Conversation,
    note: impl Fn(&str),
) -> Result<(Reply, Option<Cue>), Refusal> {
    let State { settings, .. } = state;
    let reply = |script, results| Reply::of(script, results, &settings.tools, &conversation.tools);
    if let Some(format) = conversation.format {
        note("a side call, since it asks for JSON");
        return Ok((reply(&Script::saying(schema::example(format).to_string()), 0), None));
    } else if conversation.tools.len() < settings.min_tools {
        note(&format!("a side call, since it offers fewer than {} tools", settings.min_tools));
        return Ok((reply(&Script::saying(SIDE_ANSWER), 0), None));
    }
    let (name, results) = conversation.position();
    let name = name.unwrap_or(&settings.unmarked);
    let cue = lock(&state.cues).get(name).cloned();
    let script = match &cue {
        Some(cue) => {
            cue.hear(conversation.text());
            &cue.script
        }
        None => settings.scripts.get(name).map_err(|why| (StatusCode::BAD_REQUEST, why))?,
    };
    state.has_played.store(true, Ordering::Relaxed);
    let mut reply = reply(script, results);
    cue.iter().for_each(|cue| cue.adapt(&mut reply));
    let dropped =
        reply.dropped.map(|job| format!("; a call is left out, as no {job} tool is on offer"));
    note(&format!("{name}, after {results} tool results{}", dropped.unwrap_or_default()));
    Ok((reply, cue.clone()))
}

impl Play {
    async fn respond(self) -> Response {
        if let Some(status) = self.reply.error.and_then(|it| StatusCode::from_u16(it).ok()) {
            return error(status, "the mock's script asks for this error");
        } else if self.is_streamed {
            let events = self.events().map(|event| Ok(Frame::data(Bytes::from(event))));
            return typed("text/event-stream", StreamBody::new(events).boxed_unsync());
        }
        for step in &self.reply.steps {
            self.wait(step).await;
        }
        match self.reply.steps.contains(&Step::Garble) {
            true => whole(GARBLED.to_owned()),
            false => whole(self.api.whole(&self.reply).to_string()),
        }
    }

    fn events(mut self) -> impl Stream<Item = String> {
        let framed = |events: Vec<Value>| stream::iter(events).map(|data| api::event(&data));
        let (opening, closing) = (self.api.opening(&self.reply), self.api.closing(&self.reply));
        let steps = std::mem::take(&mut self.reply.steps);
        let play = Arc::new(self);
        let middle = stream::iter(steps).filter_map(move |step| {
            let play = Arc::clone(&play);
            async move {
                play.wait(&step).await;
                match step {
                    Step::Say(text) if !text.is_empty() => {
                        Some(api::event(&play.api.piece(&play.reply, &text)))
                    }
                    Step::Garble => Some(api::event(&GARBLED.into())),
                    _ => None,
                }
            }
        });
        framed(opening).chain(middle).chain(framed(closing))
    }

    async fn wait(&self, step: &Step) {
        match step {
            Step::PauseMs(ms) => tokio::time::sleep(Duration::from_millis((*ms).into())).await,
            Step::Hold => match &self.cue {
                Some(cue) => cue.hold().await,
                None => std::future::pending().await,
            },
            _ => {}
        }
    }
}

fn typed(content_type: &'static str, body: UnsyncBoxBody<Bytes, Infallible>) -> Response {
    let mut response = Response::new(body);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

fn whole(json: String) -> Response {
    typed("application/json", Full::from(json).boxed_unsync())
}

fn error(status: StatusCode, message: &str) -> Response {
    let mut response = whole(api::error(status, message).to_string());
    *response.status_mut() = status;
    response
}

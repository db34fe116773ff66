//! Sends a reply, whole or as a stream of events.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use http::header::CONTENT_TYPE;
use http::{HeaderValue, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use interop_transcript::ModelEnding;
use serde_json::Value;
use tokio::time::sleep;

use crate::api::{self, Api};
use crate::record::Sending;
use crate::reply::Reply;
use crate::{Cue, Step};

/// JSON that stops short.
const GARBLED: &str = r#"{"garbled": "#;
const SCRIPTED_ERROR: &str = "the script of the mock asks for this error";
/// Lets what has been sent leave as a packet of its own.
const FLUSH: Duration = Duration::from_millis(5);

pub type Response = http::Response<UnsyncBoxBody<Bytes, io::Error>>;

/// The answer to a request for a model's reply, before it is sent.
pub struct Play {
    pub api: &'static dyn Api,
    pub reply: Reply,
    pub cue: Option<Cue>,
    pub sending: Option<Sending>,
}

impl Play {
    pub async fn respond(mut self, is_streamed: bool) -> Response {
        if let Some(status) = self.reply.status().and_then(|it| StatusCode::from_u16(it).ok()) {
            self.end(ModelEnding::Error, &format!("HTTP {status}: {SCRIPTED_ERROR}"));
            return error(status, SCRIPTED_ERROR);
        } else if is_streamed {
            return typed("text/event-stream", self.events());
        }
        let steps = std::mem::take(&mut self.reply.steps);
        for step in &steps {
            if let Err(broken) = self.take(step).await {
                return typed("application/json", stream::iter([Err(broken)]));
            }
        }
        self.finish();
        match steps.contains(&Step::Garble) {
            true => whole(GARBLED.to_owned()),
            false => whole(self.api.whole(&self.reply).to_string()),
        }
    }

    fn events(mut self) -> impl Stream<Item = io::Result<Bytes>> {
        let mut framer = api::Framer::new(self.api);
        let opening = framer.frame(self.api.opening(&self.reply));
        let steps = std::mem::take(&mut self.reply.steps).into_iter();
        let rest = stream::unfold(Some((self, steps, false)), async |state| {
            let (mut play, mut steps, mut is_answering) = state?;
            let step = steps.next();
            let mut events = Vec::new();
            if matches!(step, None | Some(Step::Say(_)))
                && !std::mem::replace(&mut is_answering, true)
            {
                events = play.api.answering(&play.reply);
            }
            let Some(step) = step else {
                play.finish();
                events.extend(play.api.closing(&play.reply));
                return Some((Ok(events), None));
            };
            if let Err(broken) = play.take(&step).await {
                return Some((Err(broken), None));
            }
            events.extend(play.event(&step));
            Some((Ok(events), Some((play, steps, is_answering))))
        });
        let rest = rest.map(move |events| Ok(framer.frame(events?)));
        stream::iter([Ok(opening)]).chain(rest).flat_map(in_packets)
    }

    fn event(&self, step: &Step) -> Option<Value> {
        match step {
            Step::Say(text) if !text.is_empty() => Some(self.api.piece(&self.reply, text)),
            Step::Think(text) if !text.is_empty() => Some(self.api.thought(&self.reply, text)),
            Step::Garble => Some(GARBLED.into()),
            _ => None,
        }
    }

    /// Waits if the step says so, and notes it as sent. The error breaks the connection.
    async fn take(&mut self, step: &Step) -> io::Result<()> {
        match (step, &self.cue) {
            (Step::PauseMs(ms), _) => sleep(Duration::from_millis((*ms).into())).await,
            (Step::Hold, Some(cue)) => cue.hold().await,
            (Step::Hold, None) => std::future::pending().await,
            (Step::Garble, _) => self.end(ModelEnding::Garbled, ""),
            (Step::Break, _) => {
                sleep(FLUSH).await;
                self.end(ModelEnding::Broken, "");
                return Err(io::Error::other(SCRIPTED_ERROR));
            }
            _ => self.sending.iter_mut().for_each(|it| it.step(step)),
        }
        Ok(())
    }

    fn finish(&mut self) {
        self.sending.iter_mut().for_each(|it| it.finish(&self.reply));
    }

    fn end(&mut self, ending: ModelEnding, error: &str) {
        self.sending.iter_mut().for_each(|it| it.end(ending, error));
    }
}

/// A network cuts a stream anywhere, so the first character of several bytes is cut in two.
fn in_packets(bytes: io::Result<Bytes>) -> impl Stream<Item = io::Result<Bytes>> {
    let packets = match bytes {
        Ok(mut bytes) => {
            let cut =
                bytes.iter().position(|byte| !byte.is_ascii()).map_or(bytes.len(), |at| at + 1);
            [bytes.split_to(cut), bytes].into_iter().filter(|it| !it.is_empty()).map(Ok).collect()
        }
        broken => vec![broken],
    };
    stream::iter(packets).enumerate().then(async |(index, packet)| {
        if index > 0 {
            sleep(FLUSH).await;
        }
        packet
    })
}

fn typed(
    content_type: &'static str,
    body: impl Stream<Item = io::Result<Bytes>> + Send + 'static,
) -> Response {
    with_type(content_type, StreamBody::new(body.map(|it| it.map(Frame::data))).boxed_unsync())
}

fn with_type(content_type: &'static str, body: UnsyncBoxBody<Bytes, io::Error>) -> Response {
    let mut response = Response::new(body);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub fn whole(json: String) -> Response {
    with_type("application/json", json.map_err(|never| match never {}).boxed_unsync())
}

pub fn error(status: StatusCode, message: &str) -> Response {
    let mut response = whole(api::error(status, message).to_string());
    *response.status_mut() = status;
    response
}

//! The agent probes about the standard streams.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use interop_engine::{CaseResult, Stop};
use interop_report::shortened;
use interop_transcript::{Event, Side, Sink, What};
use serde_json::Value;

use super::target::{Target, initialize};
use crate::exchange::{Subject, declare};

const REQUESTS_BEFORE_EOF: usize = 6;

/// Gives a second agent its requests and the end of its input at once.
pub async fn eof_answers(subject: &Subject, target: &Target, probe: &str) -> CaseResult {
    let limit = subject.peer.timeout().max(target.startup);
    let peer = target.connected().await?.peer.within(limit);
    peer.label(probe);
    declare(&peer, probe);
    // Nothing here waits, so the frames are all queued before the first is written.
    let mut requests = vec![peer.request_as(1.into(), "initialize", initialize()).await?];
    for id in 2..=REQUESTS_BEFORE_EOF {
        requests.push(peer.request_as(id.into(), subject.method, subject.params.clone()).await?);
    }
    peer.finish();
    let exit = tokio::time::timeout(limit, peer.link().exited()).await;
    exit.map_err(|_| Stop::timeout("the agent to exit at the end of its input", limit))?;
    let mut answered = 0;
    for mut request in requests {
        answered += usize::from(request.response().await.is_ok());
    }
    let seen = format!("it answered {answered} of {REQUESTS_BEFORE_EOF} requests, and exited");
    if answered == REQUESTS_BEFORE_EOF { Ok(seen) } else { Err(Stop::wrong(seen)) }
}

/// Follows the standard output of every agent that the run starts.
#[derive(Clone, Default)]
pub struct Stdout(Arc<Seen>);

#[derive(Default)]
struct Seen {
    lines: AtomicU64,
    first_stray: OnceLock<String>,
}

impl Stdout {
    pub fn verdict(&self) -> CaseResult {
        match self.0.first_stray.get() {
            Some(line) => Err(Stop::wrong(format!("wanted only JSON-RPC on stdout, got {line}"))),
            None => Ok(format!("all {} lines were JSON-RPC", self.0.lines.load(Ordering::Relaxed))),
        }
    }
}

impl Sink for Stdout {
    fn accept(&mut self, event: &Event) {
        let What::Frame(frame) = &event.what else { return };
        if frame.from != Side::Agent || frame.text.trim_ascii().is_empty() {
            return;
        }
        self.0.lines.fetch_add(1, Ordering::Relaxed);
        let is_message = |value: &Value| value.get("jsonrpc").is_some();
        let is_clean = serde_json::from_slice(&frame.text).is_ok_and(|line| match &line {
            Value::Array(batch) => !batch.is_empty() && batch.iter().all(is_message),
            single => is_message(single),
        });
        if !is_clean {
            self.0.first_stray.get_or_init(|| shortened(&frame.text.lossy(), 240).into_owned());
        }
    }
}

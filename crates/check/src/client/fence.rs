//! A request whose answer proves that the client is alive and has read all that came before it.
//!
//! The protocol has no ping, and a fault in one method must not spoil every case, so the check
//! first finds out which request this client answers.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use interop_engine::{Stop, StopKind};
use serde_json::{Value, json};

use super::agent::{SAMPLE, text_of};
use super::bench::Bench;
use super::greeting::Greeting;
use super::turn::Turn;

pub(super) const UNKNOWN: &str = "_acp-run/unknown";
pub(super) const READ: &str = "fs/read_text_file";
pub(super) const PERMISSION: &str = "session/request_permission";

/// How long one candidate has before the next is tried as well.
const HEAD_START: Duration = Duration::from_secs(2);

/// In order of preference: the later ones may put a question to the user.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Fence {
    Unknown,
    Read,
    Permission,
}

impl Fence {
    /// Its method and parameters. The session's id keeps it on the session's event stream.
    pub fn request(self, turn: &Turn) -> Result<(&'static str, Value), Stop> {
        let (method, params) = match self {
            Self::Unknown => (UNKNOWN, json!({})),
            Self::Read => (READ, json!({"path": text_of(&turn.folder()?.join(SAMPLE.0))})),
            Self::Permission => (PERMISSION, permission("Go on with the check (does nothing)")),
        };
        Ok((method, turn.in_session(params)))
    }
}

/// Asks for leave to do nothing. No id is what a client might guess from the option's kind.
pub(super) fn permission(title: &str) -> Value {
    let tool = format!("ask-{}", fastrand::u32(..));
    json!({
        "toolCall": {"toolCallId": tool, "title": title, "kind": "other", "status": "pending"},
        "options": [
            {"optionId": "choice-d", "name": "Reject", "kind": "reject_once"},
            {"optionId": "choice-b", "name": "Allow", "kind": "allow_once"},
        ],
    })
}

/// The best fence, and the turn in which it was found if that can go on.
pub(super) async fn find(bench: &Arc<Bench>, case: &str) -> (Result<Fence, Stop>, Option<Turn>) {
    let mut left = vec![Fence::Unknown, Fence::Read, Fence::Permission];
    left.retain(|&fence| fence != Fence::Read || bench.offers("fs.readTextFile"));
    loop {
        let turn = match bench.turn(Greeting::Plain, case).await {
            Ok(turn) => turn,
            Err(stop) => return (Err(stop), None),
        };
        let (tried, stop) = match first_answered(&turn, &left).await {
            Ok(fence) => return (Ok(fence), Some(turn)),
            Err(failure) => failure,
        };
        turn.launch.stop().await;
        left.drain(..tried);
        if left.is_empty() {
            return (Err(stop), None);
        }
    }
}

/// Fails with how many of the candidates were sent, and why none will do.
async fn first_answered(turn: &Turn, candidates: &[Fence]) -> Result<Fence, (usize, Stop)> {
    let head_start = HEAD_START.min(turn.bench.timeout / 2);
    let (mut waiting, mut sent) = (FuturesUnordered::new(), 0);
    loop {
        if let Some(&fence) = candidates.get(sent) {
            sent += 1;
            waiting.push(async move {
                // Twice, as a client may not outlive its own answer.
                for _ in 0..2 {
                    let (method, params) = fence.request(turn)?;
                    turn.call(method, params).await?;
                }
                Ok::<_, Stop>(fence)
            });
        }
        let limit = if sent < candidates.len() { head_start } else { Duration::MAX };
        match tokio::time::timeout(limit, waiting.next()).await {
            Ok(Some(Ok(fence))) => return Ok(fence),
            Ok(Some(Err(stop)))
                if stop.kind == StopKind::Closed
                    || waiting.is_empty() && sent == candidates.len() =>
            {
                return Err((sent, stop));
            }
            _ => {}
        }
    }
}

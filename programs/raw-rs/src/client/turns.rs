//! The agent probes that need a session and a turn.

use std::sync::Arc;
use std::time::Duration;

use interop_contract::Catalogue;
use interop_engine::{CaseResult, Message, Pending, RpcError, Stop, StopKind, Watch, frames};
use interop_protocol::code;
use interop_wire::Stream;
use serde_json::Value;

use super::target::{Target, grant};
use crate::exchange::{Subject, expect_status};
use crate::table::OVERSIZED_BYTES;
use crate::vocabulary::prompt;

/// ACP gives these codes other meanings than "the session is busy".
const MISLEADING_CODES: [i64; 5] =
    [-32000, code::NOT_FOUND, -32800, RpcError::PARSE, RpcError::METHOD_NOT_FOUND];
const MESSAGE_TOO_BIG: u16 = 1009;

/// Creates a session, and on HTTP opens its stream.
pub async fn new_session(subject: &Subject) -> Result<String, Stop> {
    let response = subject.fence().await?;
    let session = response["result"]["sessionId"].as_str();
    let session = session.ok_or_else(|| Stop::wanted("a sessionId", &response))?;
    if let Some(http) = subject.peer.link().http() {
        http.await_stream(&Stream::Session(session.into())).await;
    }
    Ok(session.to_owned())
}

/// A turn that waits for our answer to a request of the agent's.
struct Held {
    session: String,
    prompt: Pending,
    request: Arc<Message>,
    watch: Watch,
}

impl Held {
    async fn start(subject: &Subject, text: &str, method: &'static str) -> Result<Self, Stop> {
        let (peer, session) = (&subject.peer, new_session(subject).await?);
        let watch = peer.watch();
        let mut calls = peer.intercept(move |call| call.method() == Some(method));
        let mut prompt = peer.request("session/prompt", prompt(&session, text)).await?;
        let request = tokio::select! {
            biased;
            request = calls.expect(method, |_| true) => request?,
            ended = prompt.response() => return Err(Stop::wanted(method, &*ended?)),
        };
        Ok(Self { session, prompt, request, watch })
    }

    async fn expect_chunk(&mut self, start: &str) -> CaseResult {
        let grace = Duration::from_millis(Catalogue::builtin().conventions.update_grace_ms);
        let text = |message: &Message| {
            let update = &message["params"]["update"];
            let is_chunk = update["sessionUpdate"] == "agent_message_chunk";
            update["content"]["text"].as_str().filter(|_| is_chunk).map(str::to_owned)
        };
        let fits = |message: &Message| text(message).is_some_and(|text| text.starts_with(start));
        if let Some(chunk) = self.watch.any_within(grace, fits).await {
            return Ok(format!("the chunk {}", chunk["params"]["update"]["content"]["text"]));
        }
        let wanted = format!("a chunk that begins {start:?}");
        Err(match self.watch.drain().into_iter().rfind(|message| text(message).is_some()) {
            Some(other) => Stop::wanted(wanted, &other),
            None => Stop::wrong(format!("wanted {wanted}, got none")),
        })
    }

    async fn expect_end_turn(&mut self) -> Result<(), Stop> {
        let response = self.prompt.response().await?;
        let ended = response.result().is_some_and(|result| result["stopReason"] == "end_turn");
        ended.then_some(()).ok_or_else(|| Stop::wanted("end_turn", &response))
    }
}

fn file(subject: &Subject, name: &str) -> String {
    format!("{}/{name}", subject.params["cwd"].as_str().unwrap_or_default())
}

/// Answers a read in a way that has to count as a failure.
pub async fn failed_read(subject: &Subject, answer: Result<Value, RpcError>) -> CaseResult {
    let text = format!("#fs read-missing {}", file(subject, "no-such-file.txt"));
    let mut turn = Held::start(subject, &text, "fs/read_text_file").await?;
    subject.peer.respond(&turn.request, answer).await?;
    let response = turn.prompt.response().await?;
    match response.result() {
        Some(_) => turn.expect_chunk("fs read error").await,
        None => Ok(response.to_string()),
    }
}

/// Answers a write with `null`, which has to count as success.
pub async fn null_write(subject: &Subject) -> CaseResult {
    let text = format!("#fs write {} raw", file(subject, "raw-null.txt"));
    let mut turn = Held::start(subject, &text, "fs/write_text_file").await?;
    subject.peer.respond(&turn.request, Ok(Value::Null)).await?;
    turn.expect_end_turn().await?;
    turn.expect_chunk("fs write ok").await
}

/// Prompts a session whose turn waits for a permission.
pub async fn concurrent(subject: &Subject) -> CaseResult {
    let mut turn = Held::start(subject, "#permission allow", "session/request_permission").await?;
    let second = subject.peer.call("session/prompt", prompt(&turn.session, "concurrent")).await;
    subject.peer.respond(&turn.request, Ok(grant(&turn.request))).await?;
    let second = second?;
    turn.expect_end_turn().await?;
    let is_fair = |code| second.frame.refused.is_none() && !MISLEADING_CODES.contains(&code);
    if second.result().is_some() || second.error_code().is_some_and(is_fair) {
        return Ok(format!("the second prompt got {second}"));
    }
    Err(Stop::wanted("a result, or an error code with no other meaning", &second))
}

/// Sends a valid prompt that some SDKs find too large. Survival is part of this probe, because on
/// WebSocket it may take a new connection.
pub async fn oversized(subject: &Subject, target: &Target) -> CaseResult {
    let (id, session) = (subject.peer.fresh_id(), new_session(subject).await?);
    let request = |text: &str| frames::request(&id, "session/prompt", prompt(&session, text));
    let frame = request(&"x".repeat(OVERSIZED_BYTES.saturating_sub(request("").bytes.len())));
    let mut watch = subject.peer.watch();
    let answered = async {
        if let Some(status) = subject.send(frame).await?.filter(|status| *status != 202) {
            return expect_status(status, &[202, 413]);
        }
        let is_response = |message: &Message| message.is_response() && subject.is_reaction(message);
        Ok(watch.expect("any response", is_response).await?.to_string())
    };
    let answered = answered.await;
    subject.write_off(id);
    let close_code = subject.peer.link().peer_closing().and_then(|closing| closing.code);
    match answered {
        Err(stop) if stop.kind == StopKind::Closed && close_code == Some(MESSAGE_TOO_BIG) => {
            let _ = target.initialized().await?.peer.close().await;
            Ok(format!("close code {MESSAGE_TOO_BIG}, and a new connection works"))
        }
        answered => subject.survives(answered?).await,
    }
}

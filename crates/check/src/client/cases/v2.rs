//! The cases about what version 2 has added: states, patches, and new kinds of request.

use std::time::Duration;

use interop_engine::{CaseResult, Stop, StopKind, frames};
use interop_protocol::{EndOfTurn, Version, content, merged, method};
use interop_transcript::Transport;
use serde_json::{Value, json};

use super::answers::granted;

use super::greetings::handshaking;
use crate::client::fence::harmless_permission;
use crate::client::greeting::Greeting;
use crate::client::lane::Context;
use crate::client::turn::HeldTurn;
use crate::samples::SENDING;

const PERMISSION: &str = method::REQUEST_PERMISSION;
/// Time enough for a client that takes its turn for ended to leave.
const PAUSE: Duration = Duration::from_millis(300);

/// The kinds of update that only this version has, in groups about one entity.
pub fn further_updates(version: Version) -> Vec<Vec<Value>> {
    let text = content::text("A sample.");
    let updates = [
        json!({"sessionUpdate": "agent_message", "messageId": "whole", "content": [text]}),
        json!({"sessionUpdate": "agent_thought", "messageId": "whole", "content": [text]}),
        json!({"sessionUpdate": "tool_call_update", "toolCallId": SENDING, "title": "A sample", "capabilities": {"cancel": {}}}),
        json!({"sessionUpdate": "tool_call_content_chunk", "toolCallId": SENDING, "content": {"type": "content", "content": text}}),
        json!({"sessionUpdate": "tool_call_update", "toolCallId": SENDING, "status": "completed", "capabilities": null}),
        json!({"sessionUpdate": "terminal_update", "terminalId": SENDING, "command": "echo"}),
        json!({"sessionUpdate": "terminal_output_chunk", "terminalId": SENDING, "data": "b2sK"}),
        json!({"sessionUpdate": "terminal_update", "terminalId": SENDING, "exitStatus": {"exitCode": 0}}),
    ];
    let [message, thought, rest @ ..] = updates;
    let groups = [vec![message], vec![thought], rest[..3].to_vec(), rest[3..].to_vec()];
    groups.into_iter().filter(|_| version != Version::V1).collect()
}

pub async fn while_idle(turn: HeldTurn) -> CaseResult {
    let update = json!({"sessionUpdate": "session_info_update", "title": "While idle"});
    let verdict = turn.takes(update, "an update and a request before any work").await;
    turn.accept().await;
    turn.shows_updates(verdict?)
}

pub async fn repeated_idle(turn: HeldTurn) -> CaseResult {
    turn.update(
        json!({"sessionUpdate": "state_update", "state": "idle", "stopReason": "end_turn"}),
    )
    .await?;
    turn.accept().await;
    stays(&turn, "an `idle` that came before the work").await
}

pub async fn unknown_states(turn: HeldTurn) -> CaseResult {
    let report = |state| turn.update(json!({"sessionUpdate": "state_update", "state": state}));
    report("_acp-run").await?;
    report("unknown").await?;
    let seen = stays(&turn, "the states `_acp-run` and `unknown`").await;
    // To learn whether the client survived may have taken the end of the turn.
    let _ = report("running").await;
    seen
}

/// Only a client that exits at the end of its turn shows when it takes that to be.
async fn stays(turn: &HeldTurn, what: &str) -> CaseResult {
    tokio::time::sleep(PAUSE).await;
    let seen = turn.survives(what).await?;
    let why = "the client stays after a turn, so nothing shows when it takes one to end";
    if turn.subject.is_one_shot() { Ok(seen) } else { Err(Stop::unexercised(why)) }
}

/// Every other turn has had its result first.
pub async fn result_last(turn: HeldTurn) -> CaseResult {
    turn.begin().await;
    let (ending, what) = (turn.finish().await, "a turn whose result came after its `idle`");
    match ending.breakdown(&turn.subject) {
        Some(fault) => Err(Stop::wrong(format!("after {what}, {fault}"))),
        None if turn.subject.echoes() && !ending.shows_last_words() => {
            Err(Stop::wrong(format!("the client printed nothing of {what}")))
        }
        None if ending.status.is_some() || ending.is_responsive => Ok(format!("took {what}")),
        None => Err(Stop::unexercised(format!("nothing shows how the client took {what}"))),
    }
}

pub async fn unknown_variants(turn: HeldTurn) -> CaseResult {
    turn.breaking("schema.2", "acpRunFuture");
    let field = merged(turn.text_update("."), json!({"acpRunFuture": {"level": 3}}));
    let block = turn.version().chunk(
        "agent_message_chunk",
        "answer",
        json!({"type": "_acp-run", "level": 3}),
    );
    let kind = json!({"sessionUpdate": "_acp-run", "level": 3});
    takes_all(&turn, [field, block, kind], "an unknown field, type of block and kind of update")
        .await
}

pub async fn patches(turn: HeldTurn) -> CaseResult {
    let text = json!({"type": "content", "content": content::text("First.")});
    let tool =
        |more| merged(json!({"sessionUpdate": "tool_call_update", "toolCallId": "patched"}), more);
    let updates = [
        json!({"sessionUpdate": "tool_call_content_chunk", "toolCallId": "patched", "content": text}),
        json!({"sessionUpdate": "terminal_output_chunk", "terminalId": "patched", "data": "b2sK"}),
        tool(json!({"title": "A sample", "kind": "other"})),
        tool(json!({"title": null, "kind": null, "content": null, "locations": null})),
        json!({"sessionUpdate": "agent_message", "messageId": "patched", "content": null}),
    ];
    takes_all(&turn, updates, "chunks before their entities, and fields that are null").await
}

pub async fn diff_without_patch(turn: HeldTurn) -> CaseResult {
    let diff =
        json!({"type": "diff", "changes": [{"operation": "delete", "path": "/acp-run/sample"}]});
    let call = json!({"toolCallId": "unpatched", "title": "A sample", "status": "completed", "content": [diff]});
    takes_all(&turn, [turn.version().tool_call(call)], "a diff without a patch").await
}

async fn takes_all<const N: usize>(turn: &HeldTurn, updates: [Value; N], what: &str) -> CaseResult {
    let mut seen = String::new();
    for update in updates {
        // A client that answers no request shows only by the end of its turn that it went on.
        match turn.subject.fence() {
            Ok(_) => seen = turn.takes(update, what).await?,
            Err(_) => turn.update(update).await?,
        }
    }
    turn.shows_updates(if seen.is_empty() { turn.survives(what).await? } else { seen })
}

/// Leaves the case unexercised unless the client serves an ordinary request for permission.
async fn ordinary_permission(turn: &HeldTurn) -> Result<Value, Stop> {
    let params = harmless_permission(turn.version(), "Choose either option (does nothing)");
    granted(&*turn.ask(PERMISSION, params.clone()).await.map_err(Stop::unexercised)?)?;
    Ok(turn.in_session(params))
}

async fn is_served(turn: &HeldTurn, params: Value, what: &str) -> CaseResult {
    let answer = turn.call(PERMISSION, params).await?;
    answer
        .result()
        .map(|_| format!("served {what}"))
        .ok_or_else(|| Stop::wanted(format_args!("a result for {what}"), &answer))
}

pub async fn subjects(turn: HeldTurn) -> CaseResult {
    let params = ordinary_permission(&turn).await?;
    let command = json!({"type": "command", "command": "true", "cwd": "/"});
    for (what, subject) in [
        ("no subject", Value::Null),
        ("a command", command),
        ("an unknown subject", json!({"type": "_acp-run"})),
    ] {
        let params = merged(params.clone(), json!({"subject": subject}));
        is_served(&turn, params, &format!("a permission request with {what}")).await?;
    }
    Ok("served permission requests with no subject, a command and an unknown one".to_owned())
}

pub async fn child_asks(turn: HeldTurn) -> CaseResult {
    let (params, child) = (ordinary_permission(&turn).await?, format!("{}-helper", turn.session()));
    if turn.subject.transport() == Transport::Http {
        return Err(Stop::unexercised("the transport RFD gives a child no stream"));
    }
    turn.takes_ordinary(json!({"sessionUpdate": "subagent_update", "sessionId": child})).await?;
    is_served(&turn, merged(params, json!({"sessionId": child})), "a child's permission request")
        .await
}

pub async fn withdrawn(turn: HeldTurn) -> CaseResult {
    ordinary_permission(&turn).await?;
    let params =
        turn.in_session(harmless_permission(turn.version(), "Do not answer this: it is withdrawn"));
    let id = turn.peer.fresh_id();
    let answer = turn.exchange(&id, PERMISSION, frames::request(&id, PERMISSION, params));
    let (answer, _) =
        tokio::join!(biased; answer, turn.notify(method::CANCEL_REQUEST, json!({"requestId": id})));
    // No answer at all is a fault with a case of its own.
    let answer = answer.map_err(|stop| {
        if stop.kind == StopKind::Wrong { stop } else { Stop::unexercised(stop) }
    })?;
    match answer["result"]["outcome"]["outcome"].as_str() {
        Some("cancelled") => Ok("answered a withdrawn request with `cancelled`".to_owned()),
        None if answer.error_code().is_some() => {
            Err(Stop::wanted("the outcome `cancelled`", &answer))
        }
        _ => Err(Stop::unexercised("the client had answered before the request was withdrawn")),
    }
}

/// A client may hang up, or go on in version 1. One that goes on in its own waits for an `idle`.
pub async fn older_version(context: Context) -> CaseResult {
    let subject = &context.lane.subject;
    let launch = handshaking(&context, Greeting::Older).await?;
    let prompt = launch.receives("its prompt", subject.linger, |it| it.prompt.clone()).await;
    let Ok((client, prompt)) = prompt else {
        launch.stop().await;
        return Ok("sent no prompt to an agent that chose version 1".to_owned());
    };
    let EndOfTurn::Result(result) = Version::V1.end_turn("end_turn") else {
        unreachable!("version 1 ends a turn by a result")
    };
    client.peer.respond(&prompt, Ok(result)).await.map_err(Stop::unexercised)?;
    let status =
        if subject.is_one_shot() { Some(launch.exit_within(subject.timeout).await) } else { None };
    launch.stop().await;
    match status {
None => Err(Stop::unexercised("the client stays after a turn, so nothing shows which version it went on in")),
Some(status) if status == subject.usual().and_then(|it| it.status) => Ok("went on in version 1, which the agent chose".to_owned()),
Some(_) => Err(Stop::wrong("the agent chose version 1, and the client sent a prompt, but did not take that version's end of the turn").showing(&prompt)),
}
}

//! Loading and resuming a session that has a past.

use interop_engine::{CaseResult, Stop, StopKind, Watch};
use serde_json::Value;

use super::excused;
use crate::agent::client::{Client, Session};
use crate::agent::context::Context;
use crate::agent::subject::token;
use crate::agent::turn::update_of;

/// One turn of a session's past.
struct Past {
    /// A word that only its prompt holds.
    token: String,
    was_answered: bool,
}

pub async fn load(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let past = converse(&cx, &client, &session, 2).await?;
    let (client, mut replay) = reopen(&cx, "load.1", client, "session/load", &session).await?;
    if past.is_empty() {
        return Err(Stop::unexercised("no prompts were sent"));
    }
    cx.give("load.3", is_replayed(&cx, &mut replay, &session, &past).await)?;
    // The monitor can tell a late replay only while no turn is running.
    client.settle().await?;
    cx.give("load.5", client.short_turn(&session).await)
}

pub async fn resume(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    converse(&cx, &client, &session, 1).await?;
    let (client, _) = reopen(&cx, "resume.1", client, "session/resume", &session).await?;
    client.settle().await
}

async fn converse(
    cx: &Context,
    client: &Client,
    session: &Session,
    turns: usize,
) -> Result<Vec<Past>, Stop> {
    let mut past = Vec::new();
    for _ in 0..if cx.may_prompt() { turns } else { 0 } {
        let token = token();
        let words = format!("{} (reference {token})", cx.subject.settings.prompt);
        let mut turn = client.prompt(session, &words).await?;
        turn.completes("the prompt").await?;
        past.push(Past { token, was_answered: turn.has_spoken });
    }
    client.settle().await?;
    Ok(past)
}

/// Takes a session up again, and returns the connection that has it with all that came since.
///
/// One agent keeps its sessions only in memory, and another will not reopen one that is open. The
/// spec forbids neither, so the rule is broken only if a new connection fails as well.
async fn reopen(
    cx: &Context,
    rule: &str,
    mut client: Client,
    method: &str,
    session: &Session,
) -> Result<(Client, Watch), Stop> {
    let mut watch = client.peer.watch();
    let mut verdict = client.succeeds(method, session.again(Value::Null)).await;
    if !cx.may_prompt() {
        verdict = excused(verdict, "an agent need not keep a session that has had no turn");
    } else if verdict.as_ref().is_err_and(|stop| stop.kind == StopKind::Wrong) {
        client.forget(&session.id);
        client.hang_up().await;
        client = cx.new_client().await?;
        client.keep(&session.id);
        watch = client.peer.watch();
        verdict = client.succeeds(method, session.again(Value::Null)).await;
    }
    cx.give(rule, verdict.clone())?;
    verdict.map(|_| (client, watch))
}

/// Holds if each prompt comes back, and after it something of the agent's if it had answered.
/// Agents store their answers in a form of their own, so the words are not compared.
async fn is_replayed(
    cx: &Context,
    replay: &mut Watch,
    session: &Session,
    past: &[Past],
) -> CaseResult {
    let wait = cx.subject.replay_lag();
    for (number, turn) in (1..).zip(past) {
        let mut typed = String::new();
        let parts = [("user_message_chunk", "prompt"), ("agent_message_chunk", "answer")];
        for (kind, what) in &parts[..1 + usize::from(turn.was_answered)] {
            loop {
                let next = replay.any_within(wait, |it| update_of(it, &session.id).is_some()).await;
                let lack = || Stop::wrong(format!("the replay lacks the {what} of turn {number}"));
                let next = next.ok_or_else(lack)?;
                let update = &next["params"]["update"];
                if update["sessionUpdate"] == *kind {
                    typed += update["content"]["text"].as_str().unwrap_or_default();
                    if typed.contains(&turn.token) {
                        break;
                    }
                }
            }
        }
    }
    Ok(format!("{} turns were replayed in order", past.len()))
}

//! Loading and resuming a session that has a past.

use interop_engine::{Stop, StopKind, Watch};
use interop_protocol::Reopen;
use serde_json::Value;

use super::excused;
use crate::agent::client::{Client, Session};
use crate::agent::context::Context;
use crate::agent::replay::{self, AGENT, Part, Replay, USER};
use crate::agent::subject::token;

pub async fn load(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let past = converse(&cx, &client, &session, 2).await?;
    let (client, mut watch) = reopen(&cx, "load.1", client, Reopen::WithReplay, &session).await?;
    if past.is_empty() {
        return Err(Stop::unexercised("no prompts were sent"));
    }
    let past: Vec<_> = past.iter().collect();
    let whole =
        replay::awaited(&cx.subject, &mut watch, |seen| match Replay::of(seen, &session.id) {
            replay if replay.is_withheld(client.version) => {
                Err(Stop::unexercised(replay::NONE_RETAINED))
            }
            replay => replay.holds(&past),
        });
    cx.give("load.3", whole.await.map(|()| "the turns were replayed in order".to_owned()))?;
    // The monitor can tell a late replay only while no turn is running.
    client.settle().await?;
    cx.give("load.5", client.short_turn(&session).await)
}

pub async fn resume(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    converse(&cx, &client, &session, 1).await?;
    let (client, _) = reopen(&cx, "resume.1", client, Reopen::WithoutReplay, &session).await?;
    client.settle().await
}

/// Agents store their answers in a form of their own, so only the prompts have a word to look for.
async fn converse(
    cx: &Context,
    client: &Client,
    session: &Session,
    turns: usize,
) -> Result<Vec<Part>, Stop> {
    let mut past = Vec::new();
    for number in 1..=if cx.may_prompt() { turns } else { 0 } {
        let token = token();
        let words = format!("{} (reference {token})", cx.subject.settings.prompt);
        let mut turn = client.prompt(session, &words).await?;
        turn.completes("the prompt").await?;
        let part =
            |what, kind, token| Part { what: format!("the {what} of turn {number}"), kind, token };
        past.push(part("prompt", USER, Some(token)));
        past.extend(turn.has_spoken.then(|| part("answer", AGENT, None)));
    }
    client.settle().await?;
    Ok(past)
}

/// Takes a session up again, and returns the connection that has it with all that came since.
///
/// One agent keeps its sessions only in memory, and another will not reopen one that is open. The
/// spec forbids neither, so the rule is broken only if a new connection fails as well.
pub async fn reopen(
    cx: &Context,
    rule: &str,
    mut client: Client,
    way: Reopen,
    session: &Session,
) -> Result<(Client, Watch), Stop> {
    let mut watch = client.peer.watch();
    let mut verdict = client.reopens(session, way, Value::Null).await;
    if !cx.may_prompt() {
        verdict = excused(verdict, "an agent need not keep a session that has had no turn");
    } else if verdict.as_ref().is_err_and(|stop| stop.kind == StopKind::Wrong) {
        client.forget(&session.id);
        client.hang_up().await;
        client = cx.new_client().await?;
        client.keep(&session.id);
        watch = client.peer.watch();
        verdict = client.reopens(session, way, Value::Null).await;
    }
    cx.give(rule, verdict.clone())?;
    verdict.map(|_| (client, watch))
}

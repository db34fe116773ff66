//! Stopping a turn.
//!
//! A cancel races with the end of its turn, so another stop reason proves nothing by itself. The
//! cases arrange for proof that the agent had the cancel in time, and the monitor draws on it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use interop_engine::{CaseResult, Message, Stop, StopKind};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::tools::Errand;
use crate::agent::client::{Client, Session, refused};
use crate::agent::context::Context;
use crate::agent::turn::{Turn, stop_reason};
use crate::agent::{PING, host};

/// A cancel straight after the prompt meets a race in the agent, which one try may miss.
pub const ATTEMPTS: usize = 3;
/// Real agents answer a cancel within 50 ms. A turn that runs on for this long gets a fence.
const PATIENCE: Duration = Duration::from_millis(500);
/// What counts as stopping soon.
pub const SOON: Duration = Duration::from_secs(10);
/// Output that comes this long after a cancel was not merely on its way.
const IN_FLIGHT: Duration = Duration::from_secs(2);

pub async fn at_once(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    for _ in 0..ATTEMPTS {
        if !race(&cx, &client, &client.session().await?, &cx.subject.settings.prompt).await? {
            break;
        }
    }
    client.settle().await
}

/// Sends a prompt and its cancel together. False if the agent got that wrong.
pub async fn race(
    cx: &Context,
    client: &Client,
    session: &Session,
    words: &str,
) -> Result<bool, Stop> {
    let mut turn = client.prompt(session, words).await?;
    turn.cancel().await?;
    let verdict = async {
        if timeout(PATIENCE, turn.end()).await.is_err() {
            fence(client, session).await?;
        }
        let answer = turn.end().await?;
        let was_cut_short = cx.subject.speaks.get() == Some(&true) && !turn.has_output;
        match stop_reason(&answer) {
            Some("end_turn") if was_cut_short => {
                let wanted = "`cancelled` for a turn that the cancel left without output";
                Err(Stop::wanted(wanted, &answer).at("stopReason"))
            }
            _ => is_cancelled(&answer),
        }
    };
    let verdict = verdict.await;
    cx.give("cancel.1", verdict.clone())?;
    Ok(!verdict.is_err_and(|stop| stop.kind == StopKind::Wrong))
}

pub async fn streaming(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let mut turn = running_turn(&client, &session).await?;
    turn.cancel().await?;
    let began = Instant::now();
    let (answer, fence) = tokio::join!(turn.end(), fence(&client, &session));
    let verdict = answer.clone().and_then(|answer| is_cancelled(&answer));
    cx.give("cancel.1", verdict.clone())?;
    let fence = fence?;
    let (answer, limit) = (answer?, SOON.min(cx.subject.options.timeout));
    let took = answer.at.saturating_duration_since(began);
    let seen = format!("the turn ended {} ms after the cancel", took.as_millis());
    // An agent that reads nothing during a turn never gives the proof that cancel.1 needs.
    let ran_on = turn.last_output.is_some_and(|at| at > began + IN_FLIGHT) && fence.at >= answer.at;
    cx.give(
        "cancel.3",
        match verdict {
            _ if took > limit => Err(Stop::wrong(seen).showing(&answer)),
            Ok(_) => Ok(seen),
            Err(stop) if ran_on && stop.kind == StopKind::Unexercised => {
                let cause =
                    "the agent went on with its output, and seems not to read during a turn";
                Err(Stop::wrong(format!("{seen}: {cause}")).showing(&answer))
            }
            Err(_) => Err(Stop::unexercised("the turn did not end as `cancelled`")),
        },
    )?;
    client.settle().await?;
    let next = client.short_prompt(&session).await?;
    cx.give("cancel.4", is_unharmed(next, "the turn after a cancelled one").await)
}

/// The turn cannot end while it waits for our answer, so here there is no race.
pub async fn while_asking(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let errand = Errand::new(&session);
    let (mut turn, request) = errand.hold(&client, &session).await?;
    turn.cancel().await?;
    client.peer.respond(&request, Ok(host::cancelled())).await?;
    cx.give("cancel.1", turn.end().await.and_then(|answer| is_cancelled(&answer)))?;
    client.settle().await
}

pub async fn idle(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let (session, other) = (client.session().await?, client.session().await?);
    if session.id == other.id {
        return Err(Stop::unexercised("the two sessions have one id"));
    }
    cx.test("cancel.4", async {
        client.peer.notify("session/cancel", session.params(Value::Null)).await?;
        client.settle().await?;
        let turn = client.short_prompt(&session).await?;
        client.peer.notify("session/cancel", other.params(Value::Null)).await?;
        is_unharmed(turn, "a turn after an idle cancel, and during one of another session,").await
    })
    .await
}

pub async fn by_closing(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let mut turn = running_turn(&client, &session).await?;
    turn.stopping();
    let (answer, closed) = tokio::join!(turn.end(), client.close_session(&session.id));
    if closed.is_err() && answer.is_ok() {
        return closed.map(drop);
    }
    cx.give("close.2", answer.and_then(|answer| is_cancelled(&answer)))
}

pub async fn request(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let cancel =
        async |id: &Value| client.peer.notify("$/cancel_request", json!({"requestId": id})).await;
    cx.test("cancel.8", async {
        let answer = if cx.may_prompt() {
            let mut turn = client.short_prompt(&session).await?;
            cancel(&turn.id().clone()).await?;
            turn.end().await?
        } else {
            let params = json!({"cwd": session.cwd, "mcpServers": []});
            let mut pending = client.peer.request("session/new", params).await?;
            cancel(&pending.id.clone()).await?;
            pending.response().await?
        };
        client.adopt(&answer);
        // Any other error may have had a cause of its own, and is still the one answer.
        Ok(format!("the cancelled request got {answer}"))
    })
    .await?;
    client.settle().await
}

/// A long turn that has begun its output, and was still running a round trip later.
async fn running_turn(client: &Client, session: &Session) -> Result<Turn, Stop> {
    let mut turn = client.prompt(session, &client.subject.settings.long_prompt).await?;
    turn.first_output().await?;
    // An agent that does one thing at a time answers this only after the turn.
    let _ = timeout(PATIENCE, client.fence()).await;
    match turn.is_over() {
        true => {
            Err(Stop::unexercised("the turn ended before it could be stopped; see --long-prompt"))
        }
        false => Ok(turn),
    }
}

/// A fence whose answer is ordered with that of the session's turn. Over HTTP that takes one which
/// names the session, and so is answered on its stream.
async fn fence(client: &Client, session: &Session) -> Result<Arc<Message>, Stop> {
    let (method, params) = client.harmless_request()?;
    match client.peer.link().http() {
        Some(_) if method == PING => client.peer.call(method, session.params(params)).await,
        _ => client.fence().await,
    }
}

fn is_cancelled(answer: &Message) -> CaseResult {
    match stop_reason(answer) {
        Some("cancelled") => Ok("the turn ended as `cancelled`".to_owned()),
        _ if answer["error"].is_object() => {
            Err(Stop::wanted("the stop reason `cancelled`", answer).at("error"))
        }
        _ => Err(Stop::unexercised("the turn may have ended before the agent had the cancel")),
    }
}

async fn is_unharmed(mut turn: Turn, what: &str) -> CaseResult {
    let answer = turn.end().await?;
    match stop_reason(&answer) {
        Some("cancelled") => {
            Err(Stop::wanted(format_args!("{what} to run"), &answer).at("stopReason"))
        }
        _ if answer.result().is_none() => Err(refused(what, &answer)),
        _ => Ok(format!("{what} ran as usual")),
    }
}

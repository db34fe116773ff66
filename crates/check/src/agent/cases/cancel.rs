//! Cancelling a turn, at each moment and in each way.

use std::sync::atomic::Ordering;
use std::time::Duration;

use interop_engine::{CaseResult, Stop, StopKind};
use interop_protocol::{method, permission};
use serde_json::{Value, json};

use super::file_errand::FileErrand;
use super::stopping::{Ending, Way, is_cancelled, running_turn, second_try, stop, wrong_ending};
use crate::agent::client::{Client, Session};
use crate::agent::context::Context;
use crate::agent::refusal::refused;
use crate::agent::subject::Subject;
use crate::agent::turn::Turn;
use crate::trial::Trial;

/// A cancel straight after the prompt meets a race in the agent, which one try may miss.
pub const ATTEMPTS: usize = 3;
/// What counts as stopping soon.
pub const SOON: Duration = Duration::from_secs(10);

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
    let ending = stop(Way::EarlyCancel, &mut turn, client, session).await?;
    let verdict = ending.answer.and_then(|answer| {
        let is_ignored = ending.was_told_in_time && answer.is("end_turn");
        cx.subject.ignored_cancels.fetch_add(is_ignored.into(), Ordering::Relaxed);
        let was_cut_short = cx.subject.speaks.get() == Some(&true) && !turn.has_output;
        match answer.reason.as_deref() {
            Some("end_turn") if was_cut_short => {
                let wanted = "`cancelled` for a turn that the cancel left without output";
                Err(wrong_ending(wanted, &answer))
            }
            _ => is_cancelled(&answer),
        }
    });
    cx.give("cancel.1", verdict.clone())?;
    Ok(!verdict.is_err_and(|stop| stop.kind == StopKind::Wrong))
}

/// One short turn that outlives its cancel proves nothing. Several do, if no cancel ever worked.
pub fn note_ignored_cancels(subject: &Subject, trial: &Trial) {
    let (verdicts, ignored) =
        (trial.verdicts("cancel/at-once"), subject.ignored_cancels.load(Ordering::Relaxed));
    if ignored >= ATTEMPTS && !verdicts.is_settled("cancel.1") {
        let seen = format!(
            "no cancel took effect: the agent read {ignored} in good time, and each turn ran to its end"
        );
        let _ = verdicts.give("cancel.3", Err(Stop::wrong(seen)));
    }
}

pub async fn streaming(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let mut turn = running_turn(&client, &session).await?;
    let ending = stop(Way::Cancel, &mut turn, &client, &session).await?;
    let mut verdict = ending.verdict();
    if ending.is_suspect() {
        verdict = second_try(Way::Cancel, &client, &session).await?;
    }
    cx.give("cancel.1", verdict.clone())?;
    let Ending { answer, took, was_deaf, .. } = ending;
    let (answer, limit) = (answer?, SOON.min(cx.subject.options.timeout));
    let seen = format!("the turn ended {} ms after the cancel", took.as_millis());
    cx.give(
        "cancel.3",
        match verdict {
            _ if took > limit => Err(Stop::wrong(seen).showing(&answer.frame)),
            Ok(_) => Ok(seen),
            // An agent that reads nothing during a turn never gives the proof that cancel.1 needs.
            Err(stop) if was_deaf && stop.kind == StopKind::Unexercised => {
                let cause =
                    "the agent went on with its output, and seems not to read during a turn";
                Err(Stop::wrong(format!("{seen}: {cause}")).showing(&answer.frame))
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
    let mut errand = FileErrand::new(&client, &session);
    let (mut turn, request) = errand.hold().await?;
    turn.cancel().await?;
    client.peer.respond(&request, Ok(permission::cancelled())).await?;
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
        client.peer.notify(method::CANCEL, session.params(Value::Null)).await?;
        client.settle().await?;
        let turn = client.short_prompt(&session).await?;
        client.peer.notify(method::CANCEL, other.params(Value::Null)).await?;
        is_unharmed(turn, "a turn that follows an idle cancel and meets another session's").await
    })
    .await
}

pub async fn by_closing(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let mut turn = running_turn(&client, &session).await?;
    let ending = stop(Way::Close, &mut turn, &client, &session).await?;
    let mut verdict = ending.verdict();
    if ending.is_suspect() {
        verdict = second_try(Way::Close, &client, &client.session().await?).await?;
    }
    cx.give("close.2", verdict)
}

pub async fn request(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let cancel = async |id: &Value| {
        client.peer.notify(method::CANCEL_REQUEST, json!({"requestId": id})).await
    };
    cx.test("cancel.8", async {
        let answer = if cx.may_prompt() {
            let mut turn = client.short_prompt(&session).await?;
            cancel(&turn.id().clone()).await?;
            turn.end().await?.frame
        } else {
            let (method, params) = client.version.new_session(&session.cwd);
            let mut pending = client.peer.request(method, params).await?;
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

async fn is_unharmed(mut turn: Turn, what: &str) -> CaseResult {
    let answer = turn.end().await?;
    match answer.reason.as_deref() {
        Some("cancelled") => Err(answer.instead_of(format_args!("{what} to run"))),
        _ if answer.error.is_some() => Err(refused(what, &answer.frame)),
        _ => Ok(format!("{what} ran as usual")),
    }
}

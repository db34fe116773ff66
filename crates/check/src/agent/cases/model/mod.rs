//! Cases that need the mock model: they order what it does, and look at what it was told.

mod abilities;
pub(in crate::agent) mod answers;
pub(in crate::agent) mod chat;
mod consent;
mod gate;
pub(in crate::agent) mod held;
mod inputs;
pub(in crate::agent) mod moments;
mod reload;
pub(in crate::agent) mod reopening;
mod servers;
pub(in crate::agent) mod settings;
mod subagent;
mod surroundings;
mod table;
mod work;

use std::time::{Duration, Instant};

use futures::FutureExt;
use interop_engine::Stop;
use interop_mock_model::{Call, Cue, Script, Server, Step};
use interop_protocol::method;
use serde_json::json;
use tokio::time::timeout;

pub(super) use self::table::{add, add_last};
use super::cancel::{self, SOON};
use super::stopping::wrong_ending;
use crate::agent::client::{Client, Session};
use crate::agent::context::Context;
use crate::agent::host::Consent;
use crate::agent::subject::{Subject, token};
use crate::agent::turn::Turn;
use crate::agent::turn_end::TurnEnd;
use crate::lock;
use crate::trial::{RuleCase, Trial};

/// Ten tries nearly always meet a race that goes wrong half the time.
const ATTEMPTS: usize = 10;
/// Some agents show an answer only when it is whole.
const FIRST_WORDS: Duration = Duration::from_secs(2);

const STALLED: &str =
    "the cancel did not end the turn; it ran on until the model's stalled stream ended";

fn model(cx: &Context) -> Result<&Server, Stop> {
    let model = cx.subject.model().ok_or_else(|| Stop::unexercised("it takes --mock-model"))?;
    cx.may_prompt().then_some(model).ok_or_else(|| Stop::unexercised("no prompts were sent"))
}

/// The stream lasts so long that a cancel which the agent has lost shows as a turn that runs on.
pub async fn cancel_at_once(cx: Context) -> Result<(), Stop> {
    let words = model(&cx)?.cue(Script::counting(20, 100)).prompt("Count slowly.");
    let client = cx.client().await?;
    let session = client.session().await?;
    // `cancel/at-once` meets an agent that is still setting up a folder, and this one that has.
    client.short_turn(&session).await?;
    for _ in 0..ATTEMPTS {
        let next = client.session_with(json!({"cwd": session.cwd})).await?;
        if !cancel::race(&cx, &client, &next, &words).await? {
            break;
        }
    }
    client.settle().await
}

/// A user stops a turn just after its end, and sends the next prompt at once.
pub async fn cancel_then_prompt(cx: Context) -> Result<(), Stop> {
    let mut chat = chat::Chat::open(&cx).await?;
    chat.begin().await?;
    for _ in 0..ATTEMPTS / 2 {
        chat.client.peer.notify(method::CANCEL, chat.session.params(json!(null))).await?;
        chat.client.fence().await?;
        let played = chat.play(Vec::new()).await?;
        if played.end.is("cancelled") {
            return cx.give(
                "cancel.4",
                Err(played.end.instead_of("a turn that began after a cancel to go on")),
            );
        }
        if let Err(stop) = played.is_answered("the prompt after a cancel with no turn") {
            return cx.give("cancel.4", Err(stop));
        }
    }
    cx.give("cancel.4", Ok("a cancel did not reach the next turn".to_owned()))
}

/// The model never ends this turn, so only the cancel can.
pub async fn cancel_held(cx: Context) -> Result<(), Stop> {
    let cue = model(&cx)?.cue(Script(vec![Step::Say("Thinking. ".to_owned()), Step::Hold]));
    let client = cx.client().await?;
    let session = client.session().await?;
    let mut turn = held_turn(&client, &session, &cue, &cue.prompt("Take your time.")).await?;
    // Once it has shown the first words, the agent is waiting for the next.
    let _ = timeout(FIRST_WORDS, turn.first_output()).await;
    let began = Instant::now();
    let was_stuck = cancel_while_held(&client, &mut turn, &cue).await?;
    let answer = turn.end().await;
    judge_cancelled(&cx, "cancel.1", answer.clone(), was_stuck)?;
    if was_stuck {
        return Err(Stop::unexercised("the cancel did not end the turn"));
    }
    let (answer, limit) = (answer?, SOON.min(cx.subject.options.timeout));
    cx.give(
        "cancel.3",
        match timeout(limit, cue.released()).await {
            Ok(()) => Ok("the request to the model was closed".to_owned()),
            Err(_) => {
                let seconds = began.elapsed().as_secs();
                let seen = format!("the request to the model is open {seconds} s after the cancel");
                Err(Stop::wrong(seen).showing(&answer.frame).timed())
            }
        },
    )?;
    client.settle().await
}

/// Two calls in one reply, for the monitor to follow.
pub async fn parallel_tools(cx: Context) -> Result<(), Stop> {
    let tokens = [token(), token()];
    let calls = tokens.iter().map(|token| Call::Shell(format!("echo {token}"))).collect();
    let cue = model(&cx)?.cue(Script(vec![Step::Call(calls), Step::Say("done.".to_owned())]));
    let client = cx.client().await?;
    let session = client.session().await?;
    tokens.iter().for_each(|token| client.host.order(token, &session, Consent::Allow));
    client.prompt(&session, &cue.prompt("Run two commands.")).await?.end().await?;
    client.settle().await
}

/// The spec does not say how a turn ends when the model fails, only that the session goes on.
pub async fn error(cx: Context) -> Result<(), Stop> {
    let cue = model(&cx)?.cue(Script(vec![Step::Error(400)]));
    let client = cx.client().await?;
    let session = client.session().await?;
    let mut turn = client.prompt(&session, &cue.prompt("Fail.")).await?;
    let end = turn.end().await?;
    if turn.is_echoed && end.frame.is_response() && end.error.is_some() {
        cx.give(
            "insert.4",
            Err(Stop::wanted("a result for a prompt that was echoed", &end.frame).at("error")),
        )?;
    }
    client.settle().await?;
    let mut next = client.short_prompt(&session).await?;
    cx.give("prompt.7", next.completes("the prompt after an error of the model").await)
}

/// Cancels a held turn. True if it does not end and the agent goes on waiting for the model, which
/// is then let go.
async fn cancel_while_held(client: &Client, turn: &mut Turn, cue: &Cue) -> Result<bool, Stop> {
    turn.cancel().await?;
    let is_running = timeout(SOON.min(client.peer.timeout()), turn.end()).await.is_err();
    let is_stuck = is_running && cue.released().now_or_never().is_none();
    if is_stuck {
        cue.let_go();
    }
    Ok(is_stuck)
}

/// Starts a turn, and waits until the model holds it open.
async fn held_turn(
    client: &Client,
    session: &Session,
    cue: &Cue,
    words: &str,
) -> Result<Turn, Stop> {
    let mut turn = client.prompt(session, words).await?;
    until_held(&mut turn, cue).await.map(|()| turn)
}

async fn until_held(turn: &mut Turn, cue: &Cue) -> Result<(), Stop> {
    tokio::select! {
        () = cue.held() => Ok(()),
        end = turn.end() => end.and(Err(Stop::unexercised("the turn did not wait for the model"))),
    }
}

/// `rule` holds if a stopped turn ended as `cancelled`, and not only when its model was let go.
fn judge_cancelled(
    cx: &Context,
    rule: &'static str,
    end: Result<TurnEnd, Stop>,
    was_stuck: bool,
) -> Result<(), Stop> {
    let verdict = end.and_then(|end| {
        if was_stuck {
            cx.note_stalled_cancel(rule);
            Err(Stop { detail: STALLED.to_owned(), ..wrong_ending("an end", &end) }.timed())
        } else if end.is("cancelled") {
            Ok("the turn ended as `cancelled`".to_owned())
        } else {
            Err(wrong_ending("the stop reason `cancelled`", &end))
        }
    });
    cx.give(rule, verdict)
}

/// Lays a stalled cancel or close to the first case that met it. How many others waited it out before
/// one had seen it depends on the machine.
pub(in crate::agent) fn keep_first_stalls(
    subject: &Subject,
    trial: &Trial,
    cases: &[RuleCase<Context>],
) {
    for stalled in lock(&subject.stalled_cancels).values_mut() {
        let first = cases.iter().map(RuleCase::id).find(|id| stalled.contains(*id));
        for case in stalled.extract_if(.., |case| Some(&**case) != first) {
            trial.drop_breach(&case, STALLED);
        }
    }
}

//! Stops a running turn, and gathers the proof that the agent was told in time.
//!
//! A cancel races with the end of its turn, so another stop reason proves nothing by itself.

use std::time::{Duration, Instant};

use interop_engine::{CaseResult, Pending, Stop};
use interop_judge::ANOTHER_ENDING;
use tokio::time::timeout;

use crate::agent::PING;
use crate::agent::client::{Client, Session};
use crate::agent::turn::Turn;
use crate::agent::turn_end::TurnEnd;

/// Real agents answer a cancel within 50 ms. A turn that runs on for this long gets a fence. An
/// earlier one could overtake the result of a turn that had finished its work before the cancel.
const PATIENCE: Duration = Duration::from_millis(500);
/// A turn that is cancelled as it begins has no work to finish, so its fence need not wait.
const EARLY_PATIENCE: Duration = Duration::from_millis(20);
/// An agent that has read a cancel this long before the end of its turn had it in good time.
const IN_TIME: Duration = Duration::from_millis(100);
/// Output that comes this long after a cancel was not merely on its way.
const IN_FLIGHT: Duration = Duration::from_secs(2);
const TOO_SHORT: &str = "the turn ended before it could be stopped; see --long-prompt";

/// The ways to stop a turn.
#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Cancel,
    /// A cancel straight after the prompt.
    EarlyCancel,
    Close,
}

/// How a turn ended once it was told to stop.
pub struct Ending {
    pub answer: Result<TurnEnd, Stop>,
    pub took: Duration,
    /// The agent went on with its output, and answered nothing until the end.
    pub was_deaf: bool,
    /// It had answered a later request well before the end.
    pub was_told_in_time: bool,
}

/// A long turn that has begun its output, and was still running a round trip later.
pub async fn running_turn(client: &Client, session: &Session) -> Result<Turn, Stop> {
    let mut turn = client.prompt(session, &client.subject.settings.long_prompt).await?;
    turn.first_output().await?;
    // An agent that does one thing at a time answers this only after the turn.
    let _ = timeout(PATIENCE, client.fence()).await;
    match turn.is_over() {
        true => turn.end().await.and(Err(Stop::unexercised(TOO_SHORT))),
        false => Ok(turn),
    }
}

/// Stops a turn and waits for its end. The error is why it could not be told to stop.
pub async fn stop(
    way: Way,
    turn: &mut Turn,
    client: &Client,
    session: &Session,
) -> Result<Ending, Stop> {
    let began = Instant::now();
    let (answer, fence) = match way {
        Way::Cancel | Way::EarlyCancel => {
            turn.cancel().await?;
            let patience = if way == Way::Cancel { PATIENCE } else { EARLY_PATIENCE };
            let is_running = timeout(patience, turn.end()).await.is_err();
            let fence = if is_running { fence(client, session).await.ok() } else { None };
            (turn.end().await, fence)
        }
        Way::Close => {
            turn.stopping();
            // An agent that does one thing at a time answers only after the turn.
            let patient = client.within(client.subject.settings.turn_timeout);
            let (answer, closed) = tokio::join!(turn.end(), patient.close_session(&session.id));
            if answer.is_ok() {
                closed?;
            }
            (answer, None)
        }
    };
    let ended = answer.as_ref().map_or_else(|_| Instant::now(), |answer| answer.frame.at);
    let mut was_deaf = turn.last_output.is_some_and(|at| at > began + IN_FLIGHT);
    let mut was_told_in_time = false;
    if let (Some(mut fence), Ok(_)) = (fence, &answer) {
        let fence = fence.response().await?;
        client.adopt(&fence);
        was_deaf &= fence.at >= ended;
        was_told_in_time = fence.at + IN_TIME < ended;
    }
    Ok(Ending { answer, took: ended.saturating_duration_since(began), was_deaf, was_told_in_time })
}

impl Ending {
    pub fn verdict(&self) -> CaseResult {
        is_cancelled(&self.answer.clone()?)
    }

    /// The turn ended at once, with another stop reason. It was stopped, or was at its end anyway.
    pub fn is_suspect(&self) -> bool {
        let is_other =
            |answer: &TurnEnd| answer.reason.as_ref().is_some_and(|it| it != "cancelled");
        self.took < PATIENCE && self.answer.as_ref().is_ok_and(is_other)
    }
}

/// Settles a suspect ending: the same prompt is left to run for longer than that turn lasted. If it
/// is still talking and reading then, and again ends just as it is stopped, the agent stopped it.
pub async fn second_try(way: Way, client: &Client, session: &Session) -> Result<CaseResult, Stop> {
    let mut turn = client.prompt(session, &client.subject.settings.long_prompt).await?;
    turn.first_output().await?;
    let began = Instant::now();
    let is_running = timeout(2 * PATIENCE, turn.end()).await.is_err();
    let is_talking = turn.last_output.is_some_and(|at| at > began + PATIENCE);
    let is_reading = is_running && timeout(PATIENCE, client.fence()).await.is_ok();
    if turn.is_over() {
        return Ok(Err(Stop::unexercised(TOO_SHORT)));
    }
    let ending = stop(way, &mut turn, client, session).await?;
    Ok(match &ending.answer {
        Ok(answer) if is_talking && is_reading && ending.is_suspect() => {
            let wanted = "`cancelled` for a turn that broke off when it was stopped, twice";
            Err(wrong_ending(wanted, answer))
        }
        _ => ending.verdict(),
    })
}

/// Sends a fence whose answer is ordered with that of the session's turn. Over HTTP that takes one
/// which names the session, and so is answered on its stream.
async fn fence(client: &Client, session: &Session) -> Result<Pending, Stop> {
    let (method, params) = client.harmless_request()?;
    let names_session = method == PING && client.peer.link().http().is_some();
    client.peer.request(method, if names_session { session.params(params) } else { params }).await
}

pub fn is_cancelled(answer: &TurnEnd) -> CaseResult {
    match answer.reason.as_deref() {
        Some("cancelled") => Ok("the turn ended as `cancelled`".to_owned()),
        _ if answer.error_object().is_some() => {
            Err(wrong_ending("the stop reason `cancelled`", answer))
        }
        _ => Err(Stop::unexercised(
            "no cancel took effect, but the turn may have ended before the agent had it; see --long-prompt",
        )),
    }
}

/// Names the place as the monitor does. Timing decides which of the two has the proof, and one
/// baseline entry has to cover both.
pub fn wrong_ending(wanted: &str, end: &TurnEnd) -> Stop {
    Stop::wanted(wanted, &end.frame).at_path(end.path()).because(ANOTHER_ENDING)
}

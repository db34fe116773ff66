//! The ways in which a turn or an agent can end.
//!
//! A client may turn any of them into an exit code of its own, so only a hang or a crash counts.

use interop_engine::{CaseResult, RpcError, Stop};

use super::greetings::handshaking;

use crate::client::greeting::Greeting;
use crate::client::lane::Context;
use crate::client::launch::Launch;
use crate::client::start::hold_turn;
use crate::client::subject::ClientUnderTest;
use crate::client::turn::HeldTurn;

const UNKNOWN_CODE: i64 = 71_042;

pub async fn stop(turn: HeldTurn, reason: &'static str) -> CaseResult {
    let ending = turn.end(Ok(reason)).await;
    if let Some(fault) = ending.breakdown(&turn.subject) {
        return Err(Stop::wrong(format!("after the stop reason `{reason}` {fault}")));
    }
    let is_usual = ending.status.is_some_and(|it| it.success()) && turn.subject.is_one_shot();
    match ending.is_responsive || is_usual {
        true => Ok(format!("took `{reason}`")),
        false => Err(Stop::unexercised(format!("nothing shows how the client took `{reason}`"))),
    }
}

/// An unknown code has to have the effect of a known one, whatever that is.
pub async fn unknown_error(turn: HeldTurn) -> CaseResult {
    let failure = |code| Err(RpcError::new(code, "The check fails this turn on purpose"));
    let (subject, ending) = (&turn.subject, turn.end(failure(UNKNOWN_CODE)).await);
    let Some(fault) = ending.breakdown(subject) else {
        return match ending.is_responsive || ending.status.is_some() {
            true => Ok(format!("error {UNKNOWN_CODE} ended its turn")),
            false => Err(Stop::unexercised("nothing shows how the client took the error")),
        };
    };
    let control = hold_turn(subject, Greeting::Plain, "stop/unknown-error").await?;
    match control.end(failure(RpcError::INTERNAL)).await.breakdown(subject) {
        Some(fault) => Err(Stop::unexercised(format!("even after error -32603 {fault}"))),
        None => Err(Stop::wrong(format!("after error {UNKNOWN_CODE}, but not -32603, {fault}"))),
    }
}

pub async fn crash(turn: HeldTurn) -> CaseResult {
    if let Some(person) = &turn.subject.person {
        turn.launch.kill_agent(turn.subject.transport());
        turn.abandon().await;
        return match person
            .confirms("The agent has died. Has the client stopped waiting for it?")
            .await
        {
            Some(true) => {
                Ok("gave up on an agent that died in the turn, as a person saw".to_owned())
            }
            Some(false) => Err(Stop::wrong(
                "it kept waiting for an agent that died in the turn, as a person saw",
            )),
            None => {
                Err(Stop::unexercised("nobody said whether the client gave up on a dead agent"))
            }
        };
    }
    can_tell(&turn.subject)?;
    turn.update(turn.text_update("The agent now crashes on purpose.")).await?;
    // So that the client is waiting for the prompt's answer, and is in the middle of nothing else.
    let _ = turn.fence().await;
    let die = || turn.launch.kill_agent(turn.subject.transport());
    gives_up(&turn.subject, &turn.launch, "died in the turn", die).await
}

/// On stdio the agent's process lives on, so a client that only waits for its exit hangs.
pub async fn hang_up(turn: HeldTurn) -> CaseResult {
    can_tell(&turn.subject)?;
    let close = || match turn.process {
        Some(_) => turn.peer.link().cut(),
        None => turn.peer.finish(),
    };
    gives_up(&turn.subject, &turn.launch, "closed its end in the turn", close).await
}

pub async fn crash_in_handshake(context: Context) -> CaseResult {
    let subject = &context.lane.subject;
    can_tell(subject)?;
    let launch = handshaking(&context, Greeting::Silent).await?;
    let die = || launch.kill_agent(subject.transport());
    gives_up(subject, &launch, "died before it answered `initialize`", die).await
}

fn can_tell(subject: &ClientUnderTest) -> Result<(), Stop> {
    let why = "the client stays after a turn, so nothing shows whether its request has failed";
    if subject.is_one_shot() { Ok(()) } else { Err(Stop::unexercised(why)) }
}

async fn gives_up(
    subject: &ClientUnderTest,
    launch: &Launch,
    what: &str,
    act: impl FnOnce(),
) -> CaseResult {
    let gave_up = launch.gives_up_after(act, subject.timeout).await;
    launch.stop().await;
    let wanted = format!("the client to give up on an agent that {what}");
    match gave_up {
        true => Ok(format!("gave up on an agent that {what}")),
        false => Err(Stop::timeout(wanted, subject.timeout)),
    }
}

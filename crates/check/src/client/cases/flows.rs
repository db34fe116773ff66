//! What takes several steps: a login, a load, a restart, a failure, and a long turn.

use std::sync::Arc;
use std::time::Duration;

use interop_engine::{CaseResult, Message, RpcError, Stop, StopKind};
use interop_protocol::code;
use interop_report::Status;
use serde_json::json;

use crate::client::ending::Ending;
use crate::client::greeting::{FAILURE, Greeting, SAVED_LOGIN};
use crate::client::history::EARLIER_WORDS;
use crate::client::lane::Context;
use crate::client::launch::Launch;
use crate::client::start::{failed_restart, hold_turn};
use crate::client::turn::HeldTurn;

/// Past the limits of 30 s and of 60 s that libraries put on any request.
const LONG_TURN: Duration = Duration::from_secs(70);
const BETWEEN_UPDATES: Duration = Duration::from_secs(2);

/// A launch in which the client has been refused a session, or has logged in unasked.
async fn refused(cx: &Context, greeting: Greeting) -> Result<Arc<Launch>, Stop> {
    let subject = &cx.lane.subject;
    cx.lane.close().await;
    let launch = Arc::new(Launch::start(subject, greeting.into(), cx.verdicts.case()).await?);
    let asked = launch.receives("its `session/new`", subject.startup, |it| {
        (it.refusals > 0 || it.has_logged_in).then_some(())
    });
    if let Err(stop) = subject.wait("the client to start the agent", asked).await? {
        launch.stop().await;
        return Err(match launch.agent.received.borrow().handshakes {
            0 => failed_restart(stop),
            _ => Stop::unexercised(format!("the client asked for no session: {stop}")),
        });
    }
    Ok(launch)
}

pub async fn login(cx: Context) -> CaseResult {
    let (subject, launch) = (&cx.lane.subject, refused(&cx, Greeting::Locked).await?);
    let limit = if subject.lacks_user() { subject.linger } else { subject.startup };
    let login = launch.receives("a login", limit, |it| it.has_logged_in.then_some(()));
    let Err(stop) = subject.wait("you to log in", login).await.flatten() else {
        let turn = HeldTurn::of(subject, &launch).await;
        match &turn {
            Ok(turn) => drop(turn.finish().await),
            Err(_) => drop(launch.stop().await),
        }
        return match turn {
            Ok(_) => Ok("logged in, and went on to its prompt".to_owned()),
            Err(stop) if stop.kind == StopKind::Closed => {
                Err(Stop::wrong(format!("it logged in, and did not try again: {stop}")))
            }
            Err(stop) => Err(Stop::unexercised(format!(
                "the client logged in, and may be waiting for a person: {stop}"
            ))),
        };
    };
    let is_offered = match &subject.person {
        Some(person) => {
            person
                .confirms(&format!("Does the client offer the login \"{}\"?", SAVED_LOGIN.1))
                .await
        }
        None => None,
    };
    let output = launch.stop().await;
    let fault = "it neither logged in nor offered the agent's login method, which needs no user";
    match is_offered {
        _ if output.contains(SAVED_LOGIN.0) || output.contains(SAVED_LOGIN.1) => {
            Ok("named the login method to its user".to_owned())
        }
        Some(true) => Ok("offered the login method, as a person saw".to_owned()),
        Some(false) => Err(Stop::wrong(format!("after error -32000 {fault}"))),
        None if stop.kind == StopKind::Closed => {
            Err(Stop::wrong(format!("after error -32000 {fault}")))
        }
        None => {
            Err(Stop::unexercised("the client stayed, and may be offering the login to a person"))
        }
    }
}

pub async fn failed_session(cx: Context) -> CaseResult {
    let subject = &cx.lane.subject;
    if !subject.is_one_shot() {
        return Err(Stop::unexercised(
            "the client stays after a turn, so nothing shows how it takes an error",
        ));
    }
    let launch = refused(&cx, Greeting::Failing).await?;
    let status = launch.exit_within(subject.timeout).await;
    let (output, what) = (launch.stop().await, "an error for `session/new`");
    match status {
        None => Err(Stop::timeout(format!("the client to give up after {what}"), subject.timeout)),
        Some(status) if status.success() && !tells_of_failure(&output) => Err(Stop::wrong(
            format!("after {what} the client exited with 0, and printed no word of it"),
        )),
        Some(_) => Ok(format!("gave up after {what}")),
    }
}

/// An error's `data` may be any JSON.
pub async fn failed_turn(turn: HeldTurn) -> CaseResult {
    let error =
        RpcError(json!({"code": RpcError::INTERNAL, "message": FAILURE, "data": "no object"}));
    let (subject, ending) = (&turn.subject, turn.end(Err(error)).await);
    if let Some(person) = &subject.person {
        return match person.confirms("Does the client show that the turn has failed?").await {
            Some(true) => Ok("showed that a turn had failed, as a person saw".to_owned()),
            Some(false) => Err(Stop::wrong("a person saw no sign that a turn had failed")),
            None => Err(Stop::unexercised("nobody said what the client showed")),
        };
    }
    if let Some(fault) = ending.breakdown(subject) {
        return Err(Stop::wrong(format!("after a turn that failed, {fault}")));
    }
    let usual = subject.usual().and_then(|it| it.status);
    match ending {
        Ending { output, .. } if output.contains(FAILURE) => {
            Ok("printed the error of a failed turn".to_owned())
        }
        Ending { status, .. } if *status != usual => {
            Ok("told of a failed turn by its exit code".to_owned())
        }
        Ending { status: Some(_), output, .. } if subject.echoes() && !tells_of_failure(output) => {
            Err(Stop::wrong(
                "after a turn that failed, the client exited as usual and printed no word of it",
            ))
        }
        _ => Err(Stop::unexercised("nothing shows how the client took a failed turn")),
    }
}

fn tells_of_failure(output: &str) -> bool {
    ["error", "fail"].iter().any(|word| output.to_lowercase().contains(word))
}

/// Nothing on the wire makes a client load a session. This offers one, and then drops the
/// connection, after which a client may come back for its own.
pub async fn load(cx: Context) -> Result<(), Stop> {
    let subject = &cx.lane.subject;
    let turn = match cx.turn(Greeting::Returning).await {
        Err(stop) if stop.status() == Status::Fail => {
            let detail =
                format!("the client sent no prompt to an agent with an earlier session: {stop}");
            return cx.verdicts.give("load.6", Err(Stop { kind: StopKind::Wrong, detail, ..stop }));
        }
        turn => turn?,
    };
    let launch = Arc::clone(&turn.launch);
    let refusal = launch.agent.received.borrow().refused_update.clone();
    if let Some(person) = &subject.person {
        let has_loaded = launch.agent.received.borrow().load.is_some();
        let question = format!("Does the earlier conversation end with {EARLIER_WORDS}?");
        let is_shown = if has_loaded { person.confirms(&question).await } else { None };
        return cx.verdicts.give("load.6", replayed(has_loaded, refusal.as_deref(), is_shown));
    }

    let _ = turn.fence().await;
    let before = launch.agent.received.borrow().connections;
    launch.agent.hold_next_prompt();
    launch.agent.die();
    let back = launch
        .receives("a new connection", subject.linger, |it| (it.connections > before).then_some(()));
    let mut second = None;
    if back.await.is_ok() {
        // It need not repeat its prompt. The monitor judges whatever it does send.
        let _ = launch.receives("its prompt", subject.linger, |it| it.prompt.clone()).await;
        if launch.agent.received.borrow().prompt.is_some() {
            second = HeldTurn::of(subject, &launch).await.ok();
        }
    }
    if let Some(turn) = &second {
        turn.finish().await;
        cx.verdicts
            .give("session.7", Ok("set up its session again on a new connection".to_owned()))?;
    }
    turn.abandon().await;
    let received = launch.agent.received.borrow();
    let is_shown = launch.output().contains(EARLIER_WORDS).then_some(true);
    cx.verdicts.give(
        "load.6",
        replayed(received.load.is_some(), received.refused_update.as_deref(), is_shown),
    )
}

/// To give up on a lost session is the client's choice, so error -32002 is the control.
pub async fn failed_load(cx: Context) -> CaseResult {
    let (subject, case) = (&cx.lane.subject, cx.verdicts.case());
    let control = hold_turn(subject, Greeting::Forgetful(code::NOT_FOUND), case).await;
    let control = control.map_err(|stop| {
        Stop::unexercised(format!("the client gives up on a lost session: {stop}"))
    })?;
    let has_tried = control.launch.agent.received.borrow().load.is_some();
    control.finish().await;
    if !has_tried {
        return Err(Stop::unexercised("the client loaded no session"));
    }
    for code in [RpcError::INVALID_PARAMS, RpcError::INTERNAL] {
        match hold_turn(subject, Greeting::Forgetful(code), case).await {
            Ok(turn) => drop(turn.finish().await),
            Err(stop) if stop.status() == Status::Fail => {
                let detail = format!(
                    "it opens a new session after error -32002, but not after {code}: {stop}"
                );
                return Err(Stop::wrong(detail));
            }
            Err(stop) => return Err(stop),
        }
    }
    Ok("opened a new session whatever error its load got".to_owned())
}

fn replayed(has_loaded: bool, refusal: Option<&Message>, is_shown: Option<bool>) -> CaseResult {
    match (refusal, is_shown) {
        _ if !has_loaded => Err(Stop::unexercised("the client loaded no session")),
        (Some(refusal), _) => {
            Err(Stop::wanted("the client to take the updates of a replay", refusal))
        }
        (_, Some(true)) => Ok("showed the replay of a session, and went on with it".to_owned()),
        (_, Some(false)) => Err(Stop::wrong("a person did not see the replay of a loaded session")),
        (_, None) => {
            Err(Stop::unexercised("the client loaded a session, and does not show its replay"))
        }
    }
}

pub async fn long_turn(cx: Context) -> CaseResult {
    cx.lane.close().await;
    let (turn, began) = (cx.plain_turn().await?, tokio::time::Instant::now());
    let working = async {
        while began.elapsed() < LONG_TURN && turn.is_open() {
            let _ = turn.update(turn.text_update("Still working. ")).await;
            tokio::time::sleep(BETWEEN_UPDATES).await;
        }
    };
    turn.subject.wait(&format!("a turn of {LONG_TURN:?} to end"), working).await?;
    let age = began.elapsed().as_secs();
    let fault = match turn.cancel() {
        Some(_) if turn.launch.is_manual() => {
            return Err(Stop::unexercised("a person cancelled the turn"));
        }
        Some(cancel) => Stop::wrong("it sent a cancel").showing(&cancel),
        None if turn.peer.has_ended() => Stop::wrong("it hung up"),
        None => match turn.ends_as_usual().await {
            Err(stop) => stop,
            Ok(()) if turn.subject.shows_text() || turn.subject.is_one_shot() => {
                return Ok(format!("waited for a turn of {LONG_TURN:?}"));
            }
            Ok(()) => Stop::unexercised("the client stayed, and shows nothing of its turn"),
        },
    };
    Err(match fault.status() {
        Status::Fail => {
            let detail = format!("the client gave up on a healthy turn within {age} s: {fault}");
            Stop { kind: StopKind::Wrong, detail, ..fault }.because("gave up on a healthy turn")
        }
        _ => fault,
    })
}

//! What the client makes of unusual answers to `initialize` and `session/new`.

use interop_engine::{CaseResult, Stop, StopKind};
use interop_protocol::Capability;
use serde_json::json;

use super::answers::granted;
use crate::client::agent::{EARLY_COMMAND, commands};
use crate::client::fence::Fence;
use crate::client::greeting::{FOREIGN_VERSION, Greeting};
use crate::client::lane::Context;
use crate::client::launch::Launch;
use crate::client::turn::HeldTurn;

/// To have a turn at all is the proof.
pub async fn prompts(turn: HeldTurn) -> CaseResult {
    let capabilities = match turn.launch.agent.greeting {
        Greeting::Bare => "no",
        Greeting::Full => "all",
        _ => "unknown",
    };
    Ok(format!("prompted an agent with {capabilities} capabilities"))
}

/// Only tempts the client: the monitor judges a login, and to insist on one is the client's right.
pub async fn logins(context: Context) -> CaseResult {
    let tempted = context.in_turn(Greeting::Logins, |_| async { Ok(()) }).await;
    Err(tempted.map_or_else(Stop::unexercised, |()| Stop::unexercised("the client did not log in")))
}

/// The options were in the result of `session/new`, and now come in an update.
pub async fn options(turn: HeldTurn) -> CaseResult {
    let greeting = turn.launch.agent.greeting;
    let update = |greeting: Greeting| json!({"sessionUpdate": "config_option_update", "configOptions": greeting.options(turn.version())});
    if turn.subject.fence().is_err() {
        return turn.shows_updates("prompted a session with such options".to_owned());
    }
    turn.takes_ordinary(update(Greeting::Plain)).await?;
    turn.shows_updates(
        turn.takes(update(greeting), "such options in a new session and in an update").await?,
    )
}

/// Whether an update was taken shows only on the screen. A request that came with it shows more:
/// it has to get the answer that the same request gets later.
pub async fn eager(turn: HeldTurn) -> CaseResult {
    if !turn.subject.offers(Capability::ReadFile) {
        turn.survives("an update in the same write as the result of `session/new`").await?;
        if turn.subject.echoes() && turn.finish().await.output.contains(EARLY_COMMAND) {
            return Ok("printed the command that came with the result of `session/new`".to_owned());
        }
        return Err(Stop::unexercised("the client went on, but does not show what it took in"));
    }
    let (method, params) = turn.request_for(Fence::Read)?;
    turn.can_ask(method)?;
    granted(&*turn.call(method, params.clone()).await.map_err(Stop::unexercised)?)?;
    let wanted = "the answer to a read in the same write as the result of `session/new`";
    let early =
        turn.launch.receives(wanted, turn.subject.timeout, |it| it.early_answer.clone()).await;
    let verdict = early.and_then(|early| match early.error_code() {
        Some(_) => {
            let stop = Stop::wanted(format_args!("a result as {wanted}"), &early);
            let detail = format!("a file read that came in the same write as the result of `session/new` got {early}, and the same read was served later; this says nothing about updates");
            Err(Stop { detail, ..stop })
        }
        None => Ok("served a request that came with the result of `session/new`".to_owned()),
    });
    // The read also came outside a turn. A client that stays can show whether that is the cause.
    if verdict.is_err() && !turn.subject.is_one_shot() {
        turn.answer_prompt(Ok("end_turn")).await;
        let _ = turn.fence().await;
        if !turn.call(method, params).await.is_ok_and(|answer| answer.result().is_some()) {
            return Err(Stop::unexercised("the client serves no read outside a turn"));
        }
    }
    verdict
}

/// A client that prints the commands of an update has to print those that came early too.
pub async fn early(turn: HeldTurn) -> CaseResult {
    const LATER_COMMAND: &str = "acp-run-later";
    if let Some(refusal) = &turn.launch.agent.received.borrow().refused_update {
        return Err(Stop::wanted(
            "the client to take an update before the result of `session/new`",
            refusal,
        ));
    }
    turn.update(commands(turn.version(), LATER_COMMAND)).await.map_err(Stop::unexercised)?;
    let output = &turn.finish().await.output;
    match [EARLY_COMMAND, LATER_COMMAND].map(|name| output.contains(name)) {
        [true, _] => {
            Ok("printed a command that came before the result of `session/new`".to_owned())
        }
        [false, true] => Err(Stop::wrong(
            "the client prints the commands of an update, but not if it comes just before the result of `session/new`",
        )),
        [false, false] => {
            Err(Stop::unexercised("the client went on, but does not show what it took in"))
        }
    }
}

pub async fn foreign_version(context: Context) -> CaseResult {
    let subject = &context.lane.subject;
    let launch = handshaking(&context, Greeting::Foreign).await?;
    let wanted = format!("the client to hang up on version {FOREIGN_VERSION}");
    // A client that looks at the agent before it uses it hangs up on that connection in any case.
    let usual = subject.usual_connections();
    let next = launch.receives(&wanted, subject.timeout, |received| match &received.session_call {
        Some(call) => Some(Err(Stop::wanted(&wanted, call))),
        None => (received.hang_ups >= usual).then_some(Ok(())),
    });
    let next = next.await;
    let is_connected = launch.is_connected();
    launch.stop().await;
    match next {
        Ok(Err(stop)) => Err(stop),
        Err(stop) if stop.kind == StopKind::Timeout && is_connected => Err(stop),
        _ => Ok(format!("hung up on version {FOREIGN_VERSION}")),
    }
}

/// A launch that has got as far as `initialize`.
pub(super) async fn handshaking(context: &Context, greeting: Greeting) -> Result<Launch, Stop> {
    let subject = &context.lane.subject;
    let launch = Launch::start(subject, greeting.into(), context.verdicts.case()).await?;
    let received =
        launch.receives("its `initialize`", subject.startup, |it| it.initialize.clone()).await;
    received.map(|_| launch).map_err(crate::client::start::failed_restart)
}

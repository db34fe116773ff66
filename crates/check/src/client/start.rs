//! Starts the client and leads it as far as its prompt. The first two launches show how it behaves.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use interop_engine::{Stop, StopKind};
use interop_protocol::{Capability, Version};
use interop_report::Status;
use tracing::debug;

use super::agent::Agent;
use super::ending::{Ending, FIRST_WORDS, LAST_WORDS};
use super::fence::Fence;
use super::greeting::{Greeting, Opening};
use super::launch::{Launch, LaunchFailure};
use super::subject::ClientUnderTest;
use super::turn::HeldTurn;
use crate::lock;

/// What the transcript calls the launches that no case asked for.
const SET_UP: &str = "set-up";
/// Time enough for a client that does not wait for its turn's end to show that.
const FIRST_TURN: Duration = Duration::from_millis(50);
/// Likewise for one that takes the result of its prompt for that end.
const AFTER_RESULT: Duration = Duration::from_millis(500);
const LEFT_AT_RESULT: &str =
    "the client hung up at the result of its prompt, while the work was still running";
/// How long one candidate has before the next is tried as well.
const HEAD_START: Duration = Duration::from_secs(2);

/// Shows how the client behaves in a turn with nothing odd in it.
pub(super) async fn get_to_know(subject: &Arc<ClientUnderTest>) -> Result<(), LaunchFailure> {
    let plain = plain_turn(subject).await?;
    subject.plain.get_or_init(|| plain);
    if let Some(person) = &subject.person {
        let question = format!("Does the answer show the word {LAST_WORDS}?");
        person.sees_text.store(person.confirms(&question).await == Some(true), Ordering::Relaxed);
    }
    Ok(())
}

/// Finds a request that the client answers, and returns that turn if it is still open.
pub(super) async fn learn_fence(subject: &Arc<ClientUnderTest>) -> Option<HeldTurn> {
    let (fence, turn) = find_fence(subject, SET_UP).await;
    subject.fence.get_or_init(|| fence);
    turn
}

async fn plain_turn(subject: &Arc<ClientUnderTest>) -> Result<(Arc<Agent>, Ending), LaunchFailure> {
    let launch = Launch::start(subject, Greeting::Plain.into(), SET_UP).await;
    let unstarted = |stop| LaunchFailure { broken: Some("init.2"), stop, last_words: Vec::new() };
    let launch = Arc::new(launch.map_err(unstarted)?);
    let turn = async {
        let hello =
            launch.receives("its `initialize`", subject.startup, |it| it.initialize.clone());
        let hello = subject.wait("the client to start the agent", hello).await??;
        let (own, asked) = (subject.version, hello["params"]["protocolVersion"].as_u64());
        if let Some(&asked) = asked
            .map(|it| subject.asked.get_or_init(|| it))
            .filter(|&&it| own != Version::V1 && it < own.number().into())
        {
            return Err(Stop::blocked(format!(
                "the client asks for protocol version {asked}, and this check speaks {own}"
            )));
        }
        let turn = HeldTurn::of(subject, &launch).await?;
        let _ = turn.update(turn.text_update(FIRST_WORDS)).await;
        tokio::time::sleep(if own == Version::V1 { FIRST_TURN } else { AFTER_RESULT }).await;
        match turn.peer.has_ended() {
            true if own != Version::V1 => Err(Stop::wrong(LEFT_AT_RESULT).showing(&turn.prompt)),
            true => Err(Stop::blocked("the client hung up without waiting for its turn to end")),
            false => Ok(turn),
        }
    };
    let ending = match turn.await {
        Ok(turn) => turn.finish().await.clone(),
        Err(stop) => {
            let rule = (stop.kind == StopKind::Wrong).then_some("insert.7");
            let failure = launch.failure(stop, subject.target.transport).await;
            return Err(LaunchFailure { broken: failure.broken.or(rule), ..failure });
        }
    };
    if let Some(stream) = ending.requests.unopened_stream() {
        let stop = Stop::wrong(format!("the client sent a prompt, and never opened {stream}"));
        return Err(LaunchFailure {
            broken: Some("http.22"),
            stop,
            last_words: launch.last_words(),
        });
    }
    Ok((Arc::clone(&launch.agent), ending))
}

/// Starts the client and waits for its prompt. If none comes, the stop is `blocked` unless an
/// odd greeting is the cause. A busy machine can stall any launch, so that takes a second
/// failure, with a plain launch that works in between.
pub(super) async fn hold_turn(
    subject: &Arc<ClientUnderTest>,
    opening: impl Into<Opening>,
    case: &str,
) -> Result<HeldTurn, Stop> {
    let opening = opening.into();
    match attempt(subject, opening.clone(), case).await {
        Err(stop) if stop.status() == Status::Fail => {
            debug!("{case}: no prompt came, so a plain launch follows and then another try");
            attempt(subject, Greeting::Plain.into(), case).await?.finish().await;
            attempt(subject, opening, case).await
        }
        outcome => outcome,
    }
}

/// As [`hold_turn`], with one try. A person's plain turn is in the launch of their last one.
async fn attempt(
    subject: &Arc<ClientUnderTest>,
    opening: Opening,
    case: &str,
) -> Result<HeldTurn, Stop> {
    let (greeting, person) = (opening.greeting, subject.person.as_ref());
    if person.is_some_and(|it| it.skips_step.load(Ordering::Relaxed)) {
        return Err(Stop::unexercised("the step was skipped"));
    }
    let kept = lock(&subject.kept).take_if(|_| greeting == Greeting::Plain);
    let launch = match kept {
        Some(launch) => {
            subject.instruct("Send another prompt. If the agent has ended, start it first.");
            launch.agent.label(case);
            launch
        }
        None => Arc::new(Launch::start(subject, opening, case).await?),
    };
    let mut stop = match HeldTurn::of(subject, &launch).await {
        Ok(turn) => return Ok(turn),
        Err(stop) => stop,
    };
    if let Some(person) = person.filter(|_| stop.kind == StopKind::Unexercised) {
        person.skips_step.store(true, Ordering::Relaxed);
        launch.put_aside(subject).await;
        return Err(stop);
    }
    launch.stop().await;
    stop.detail.extend(launch.last_words().last().map(|line| format!("; it said: {line}")));
    let received = launch.agent.received.borrow();
    let mut calls = received.initialize.iter().chain(received.sessions.values());
    if greeting != Greeting::Plain && calls.any(|it| it.method() == Some(greeting.shows_at())) {
        return Err(stop);
    }
    Err(failed_restart(stop))
}

/// The client has started well before, so this says nothing about any rule.
pub(super) fn failed_restart(stop: Stop) -> Stop {
    let advice = "try --jobs 1, or a longer --startup-timeout";
    Stop::blocked(format!("a later start of the client failed ({advice}): {stop}"))
}

/// The best fence, and the turn in which it was found if that can go on.
async fn find_fence(
    subject: &Arc<ClientUnderTest>,
    case: &str,
) -> (Result<Fence, Stop>, Option<HeldTurn>) {
    let mut left = vec![Fence::Unknown, Fence::Read, Fence::Permission];
    left.retain(|&fence| fence != Fence::Read || subject.offers(Capability::ReadFile));
    // A person would have to answer hundreds of dialogs.
    left.retain(|&fence| fence != Fence::Permission || subject.person.is_none());
    loop {
        let turn = match hold_turn(subject, Greeting::Plain, case).await {
            Ok(turn) => turn,
            Err(stop) => return (Err(stop), None),
        };
        let (tried, stop) = match first_answered(&turn, &left).await {
            Ok(fence) => return (Ok(fence), Some(turn)),
            Err(failure) => failure,
        };
        turn.abandon().await;
        left.drain(..tried);
        lock(&subject.has_served).get_or_insert(false);
        if left.is_empty() {
            return (Err(stop), None);
        }
    }
}

/// Fails with how many of the candidates were sent, and why none will do.
async fn first_answered(turn: &HeldTurn, candidates: &[Fence]) -> Result<Fence, (usize, Stop)> {
    let head_start = HEAD_START.min(turn.subject.timeout / 2);
    let (mut waiting, mut sent) = (FuturesUnordered::new(), 0);
    loop {
        if let Some(&fence) = candidates.get(sent) {
            sent += 1;
            waiting.push(async move {
                // Twice, as a client may not outlive its own answer.
                for _ in 0..2 {
                    let (method, params) = turn.request_for(fence)?;
                    turn.call(method, params).await?;
                }
                Ok::<_, Stop>(fence)
            });
        }
        let limit = if sent < candidates.len() { head_start } else { Duration::MAX };
        match tokio::time::timeout(limit, waiting.next()).await {
            Ok(Some(Ok(fence))) => return Ok(fence),
            Ok(Some(Err(stop)))
                if stop.kind == StopKind::Closed
                    || waiting.is_empty() && sent == candidates.len() =>
            {
                return Err((sent, stop));
            }
            _ => {}
        }
    }
}

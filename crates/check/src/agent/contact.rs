//! The first contact with the agent, which decides how much of the check can run.

use std::sync::atomic::Ordering;
use std::time::Duration;

use interop_engine::{Message, Stop, StopKind, Watch};
use interop_protocol::{Capability, Offer, code};
use interop_wire::{HttpVersion, Stream, Transport};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::PING;
use super::client::Client;
use super::context::Context;
use super::outage;
use super::refusal::{self, CHECK_THE_URL, require_delivery, unless_busy};
use super::subject::Subject;
use crate::lock;
use crate::trial::Trial;

/// A process that has closed its output is about to exit, and its last words to arrive.
const EXIT_WAIT: Duration = Duration::from_secs(5);
/// How long an agent that has not answered gets to empty its buffers, once its input has ended.
const FLUSH_WAIT: Duration = Duration::from_secs(3);
const MAX_REDIRECTS: usize = 5;
/// How many lines of an agent that never answered are shown.
const QUOTED_FRAMES: usize = 3;

/// Why there is no point in going on.
pub(super) struct ContactFailure {
    pub rule: &'static str,
    pub stop: Stop,
    pub stderr_tail: Vec<String>,
}

/// Completes a handshake, makes a session, and finds out which request can serve as a fence.
pub(super) async fn open(cx: &Context, trial: &Trial) -> Result<(), ContactFailure> {
    let (client, greeting) = find_route(cx, trial).await?;
    if client.peer.link().http().is_some_and(|http| http.connection_id().is_none()) {
        let stop = Stop::wrong("the response to `initialize` has no `Acp-Connection-Id`");
        return Err(failure("http.1", stop, &client).await);
    }
    cx.subject.offer.get_or_init(|| greeting.clone());
    if !cx.subject.offers(Capability::Sessions) {
        cx.subject
            .no_sessions
            .get_or_init(|| (Stop::skipped("the agent does not advertise sessions"), None));
    } else if let Err(stop) = first_session(cx, &client, &greeting).await {
        let no_stream = refusal::of_stream(client.peer.link(), &Stream::Connection);
        let (rule, stop) = no_stream.map_or(("session.1", stop), |stop| ("http.3", stop));
        return Err(failure(rule, stop, &client).await);
    }
    if find_fence(&client).await.is_err() {
        client.spend();
    }
    Ok(())
}

/// The first handshake. A server may send us elsewhere, or speak only HTTP/2, as the RFD requires.
async fn find_route(cx: &Context, trial: &Trial) -> Result<(Client, Offer), ContactFailure> {
    let mut outcome = handshake(cx).await;
    let is_cut = outcome.as_ref().is_err_and(|end| end.stop.kind == StopKind::Closed);
    if is_cut
        && cx.subject.transport() == Transport::Http
        && cx.subject.use_version(HttpVersion::Http2)
    {
        let second = handshake(cx).await;
        if second.is_ok() || lock(&cx.subject.redirect).is_some() {
            trial.note("the server does not speak HTTP/1.1, so the check used HTTP/2");
            outcome = second;
        }
    }
    for _ in 0..MAX_REDIRECTS {
        let redirect = lock(&cx.subject.redirect).take();
        let Some(redirect) = redirect.filter(|it| cx.subject.follow(it)) else { break };
        trial.note(&format!("{redirect}, which was checked; not every client follows a redirect"));
        outcome = handshake(cx).await;
    }
    outcome
}

async fn handshake(cx: &Context) -> Result<(Client, Offer), ContactFailure> {
    let (client, mut heard) = cx
        .reach(cx.subject.all_capabilities(), None)
        .await
        .map_err(|stop| ContactFailure { rule: "init.5", stop, stderr_tail: Vec::new() })?;
    let client = cx.using(client);
    match greet(&client, &mut heard).await {
        Ok(greeting) => Ok((client, greeting)),
        Err(stop) => Err(failure("init.5", stop, &client).await),
    }
}

/// Runs a plain turn. The error is why the cases that prompt cannot run.
pub(super) async fn first_turn(cx: &Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let mut turn = client.short_prompt(&client.session().await?).await?;
    let answer = match turn.end().await {
        Err(stop) if stop.kind == StopKind::Unexercised => return Err(Stop::blocked(stop)),
        Err(stop) => return cx.give("prompt.1", Err(stop.clone())).and(Err(stop)),
        Ok(answer) => answer,
    };
    // The model may be out of reach, which no rule forbids.
    outage::require_model(&turn, &answer)?;
    cx.subject.speaks.get_or_init(|| turn.has_output);
    client.settle().await
}

async fn first_session(cx: &Context, client: &Client, greeting: &Offer) -> Result<(), Stop> {
    let Subject { settings, no_sessions, .. } = &*cx.subject;
    // An agent may put off much of its start until the first session.
    let limit = cx.subject.options.startup_timeout.max(client.peer.timeout());
    let (answer, session) = client.within(limit).try_session(Value::Null).await?;
    let stop = if session.is_some() {
        if settings.auth_method.is_some() {
            cx.give("auth.4", Ok("session/new succeeded after the login".to_owned()))?;
        }
        return Ok(());
    } else if let Err(stop) = require_delivery(&answer) {
        Stop::blocked(format!("session/new fails: {stop}"))
    } else if answer.error_code() == Some(code::AUTH_REQUIRED) {
        let advice = match (&cx.subject.sandbox, greeting.login_ids().join(", ").as_str()) {
            (Some(sandbox), _) => format!(
                "it has an empty home folder, and takes no key from the preset `{}`; try another preset, or write one (docs/mocks.md)",
                sandbox.preset()
            ),
            (None, "") => "log in to it first".to_owned(),
            (None, ids) => format!("log in first, or pass --auth-method ({ids})"),
        };
        Stop::blocked(format!("the agent wants a login; {advice}: {answer}"))
    } else if answer.result().is_none() && settings.url.is_some() && settings.remote_cwd.is_none() {
        Stop::blocked(format!(
            "session/new fails; if the agent cannot see this machine's files, pass --remote-cwd: \
             {answer}"
        ))
    } else {
        cx.give("session.1", Err(Stop::wanted("a new session", &answer).at("error")))?;
        Stop::unexercised("the agent makes no sessions")
    };
    no_sessions.get_or_init(|| (stop, answer.error_code()));
    Ok(())
}

/// An agent that leaves an unknown request unanswered must not make us wait here, so the ping
/// races a request that it does answer: a second `session/new`.
async fn find_fence(client: &Client) -> Result<(), Stop> {
    let mut ping = client.peer.request(PING, json!({})).await?;
    let is_refused = client.fence().await?.result().is_none();
    let Subject { no_sessions, has_one_session, .. } = &*client.subject;
    has_one_session.store(is_refused && no_sessions.get().is_none(), Ordering::Relaxed);
    let answer = ping.response_within(Duration::from_millis(250)).await?;
    client.subject.answers_pings.store(answer.frame.refused.is_none(), Ordering::Relaxed);
    Ok(())
}

/// The handshake, with a likely cause if it fails.
async fn greet(client: &Client, heard: &mut Watch) -> Result<Offer, Stop> {
    let transport = client.subject.transport();
    // Over HTTP the answer is the body of the first POST, so no other can follow a page.
    let mut is_first = true;
    let is_page = |it: &Message| {
        std::mem::take(&mut is_first) && it.json.is_none() && it.frame.stream.is_none()
    };
    let mut stop = tokio::select! {
        greeting = client.greet() => match greeting {
            Ok(greeting) => return Ok(greeting),
            Err(stop) => quoting(stop, heard),
        },
        Some(page) = heard.any_within(Duration::MAX, is_page), if transport == Transport::Http => {
            let seen = format!("the answer to `initialize` is not JSON; {CHECK_THE_URL}");
            Stop::wrong(seen).showing(&page)
        }
    };
    if stop.kind != StopKind::Timeout {
        return Err(stop);
    }
    if heard.any_within(FLUSH_WAIT, |it| it.awaited).await.is_some() {
        return Err(Stop::blocked(format!(
            "{stop}; it came a moment later, so raise --startup-timeout"
        )));
    }
    if transport == Transport::Stdio {
        client.peer.finish();
        if let Some(answer) = heard.any_within(FLUSH_WAIT, Message::is_response).await {
            stop.detail += "; it came once the agent's input was closed, so see that the agent \
                ends each message with a newline and flushes its output";
            stop = stop.showing(&answer);
        }
    }
    stop.detail += "; if the agent is only slow to start, raise --startup-timeout";
    Err(stop)
}

/// Adds what the agent sent in place of an answer.
fn quoting(mut stop: Stop, heard: &mut Watch) -> Stop {
    let mut heard = heard.drain();
    heard.retain(|message| message.frame.refused.is_none());
    if stop.frames.is_empty() && stop.kind != StopKind::Blocked && !heard.is_empty() {
        let is_json = heard.iter().all(|message| message.json.is_some());
        stop.detail +=
            if is_json { "; it sent other messages" } else { "; its output is not JSON" };
        stop.frames.extend(heard.iter().take(QUOTED_FRAMES).map(|message| message.evidence()));
    }
    stop
}

async fn failure(rule: &'static str, stop: Stop, client: &Client) -> ContactFailure {
    let link = client.peer.link();
    let mut stop = unless_busy(stop, link);
    if stop.kind == StopKind::Closed
        && let Ok(Some(exit)) = timeout(EXIT_WAIT, link.exited()).await
    {
        stop.detail += &format!("; the agent ended with {exit}");
    }
    if stop.kind != StopKind::Timeout {
        client.hang_up().await;
    }
    ContactFailure { rule, stop, stderr_tail: link.stderr_tail() }
}

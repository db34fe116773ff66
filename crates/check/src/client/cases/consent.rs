//! The requests that a client puts to its user: permissions and elicitations. Any choice will do.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use interop_engine::{CaseResult, Message, RpcError, Stop, StopKind, frames};
use interop_protocol::{Capability, Version, code, method};
use interop_transcript::Transport;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;

use super::answers::{granted, refused_with, served};
use super::rpc::answers_anything;
use crate::client::fence::harmless_permission;
use crate::client::greeting::Greeting;
use crate::client::lane::Context;
use crate::client::turn::HeldTurn;

/// The monitor judges the shape of the answer, and the option that it names.
pub async fn options(turn: HeldTurn) -> CaseResult {
    let has_no_user = turn.subject.lacks_user();
    answers_anything(&turn, "a permission request").map_err(|stop| match stop.kind {
        StopKind::Wrong if has_no_user => {
            Stop::unexercised("the client may be waiting for a person")
        }
        _ => stop,
    })?;
    let answer = turn
        .ask(
            method::REQUEST_PERMISSION,
            harmless_permission(turn.version(), "Choose either option (does nothing)"),
        )
        .await?;
    if matches!(
        answer.error_code(),
        Some(RpcError::INVALID_PARAMS | RpcError::INTERNAL | code::NOT_FOUND)
    ) {
        let params = harmless_permission(turn.version(), "Choose either option (does nothing)");
        turn.update(turn.version().tool_call(turn.version().tool_call_in(&params).clone())).await?;
        if turn.ask(method::REQUEST_PERMISSION, params).await?.result().is_some() {
            return Err(Stop::wanted(
                "a request to be served though no update has announced its tool call",
                &answer,
            ));
        }
    }
    served(&answer).map(|_| "answered a permission request during its prompt".to_owned())
}

/// A client with a policy of its own ignores what the title asks for, which the first two show.
pub async fn choices(turn: HeldTurn) -> CaseResult {
    let choose = async |name: &str, is_reversed: bool| {
        let mut params =
            harmless_permission(turn.version(), &format!("Choose {name} (does nothing)"));
        let mut options = params["options"].as_array().cloned().unwrap_or_default();
        if is_reversed {
            options.reverse();
        }
        let wanted = options.iter().find(|it| it["name"] == name).map(|it| it["optionId"].clone());
        params["options"] = options.into();
        let answer =
            turn.ask(method::REQUEST_PERMISSION, params).await.map_err(Stop::unexercised)?;
        Ok::<_, Stop>((answer["result"]["outcome"].get("optionId") == wanted.as_ref(), answer))
    };
    if turn.subject.lacks_user()
        || !choose("Allow", false).await?.0
        || !choose("Reject", false).await?.0
    {
        return Err(Stop::unexercised("nobody chose the options that the dialogs asked for"));
    }
    match choose("Reject", true).await? {
        (false, answer) if answer["result"]["outcome"]["outcome"] == "selected" => {
            Err(Stop::wanted("the rejection that was chosen, which was the last option", &answer))
        }
        _ => Ok("selected the options that were chosen, in either order".to_owned()),
    }
}

/// Sends an ordinary request, and tells whether the client leaves it to a person who is not there.
/// The case is unexercised if it neither does that nor serves it.
pub async fn leaves_dialogs_open(
    turn: &HeldTurn,
    method: &str,
    params: Value,
) -> Result<bool, Stop> {
    let subject = &turn.subject;
    turn.fence_request()?;
    if subject.person.is_some() {
        return turn.can_ask(method).map(|()| false);
    } else if !subject.lacks_user() {
        turn.can_ask(method)?;
    }
    // To take a slow client for such a one only costs evidence.
    let limit = if subject.lacks_user() { subject.linger } else { Duration::MAX };
    match tokio::time::timeout(limit, turn.call(method, turn.in_session(params))).await {
        Ok(Ok(answer)) => granted(&answer).map(|_| false),
        Ok(Err(stop)) if stop.kind != StopKind::Unexercised => {
            turn.abandon().await;
            Err(Stop::unexercised(stop))
        }
        _ => Ok(true),
    }
}

/// As an agent with parallel tool calls asks. No two requests have an option in common.
pub async fn several(turn: HeldTurn) -> CaseResult {
    let request = |number: u8| {
        let mut params =
            harmless_permission(turn.version(), &format!("Choose either option ({number} of 3)"));
        for option in params["options"].as_array_mut().into_iter().flatten() {
            option["optionId"] =
                format!("{}-{number}", option["kind"].as_str().unwrap_or_default()).into();
        }
        turn.in_session(params)
    };
    let ordinary = harmless_permission(turn.version(), "Choose either option (does nothing)");
    if leaves_dialogs_open(&turn, method::REQUEST_PERMISSION, ordinary).await? {
        return Err(Stop::unexercised("the client leaves permission requests to a person"));
    }
    let asking = (1..=3).map(|number| turn.call(method::REQUEST_PERMISSION, request(number)));
    let answers = futures::future::try_join_all(asking).await.map_err(|stop| match stop.kind {
        // It has just answered one alone, so it waits for nobody.
        StopKind::Unexercised if turn.subject.lacks_user() => {
            Stop::timeout("the answers to three permission requests at once", turn.subject.timeout)
        }
        _ => {
            Stop { detail: format!("with three permission requests open at once: {stop}"), ..stop }
        }
    })?;
    let outcome = |answer: &Message| answer["result"]["outcome"]["outcome"].clone();
    let is_served = |it: &&Arc<Message>| it.result().is_some();
    let is_dropped = |it: &&Arc<Message>| {
        outcome(it) == "cancelled"
            && !turn.launch.is_manual()
            && answers.iter().any(|it| outcome(it) == "selected")
    };
    match answers.iter().find(|it| !is_served(it) || is_dropped(it)) {
        Some(answer) => {
            Err(Stop::wanted("each of three open permission requests to be served alike", answer))
        }
        None => Ok("answered three permission requests that were open at once".to_owned()),
    }
}

pub async fn form(turn: HeldTurn) -> CaseResult {
    let answer = match turn.subject.offers(Capability::Form) {
        true => turn.ask(method::ELICIT, form_request()).await?,
        false if turn.subject.offers(Capability::Url) => {
            return Err(Stop::skipped("needs the client capability `elicitation.form`"));
        }
        false => return Err(Stop::skipped("the client advertises no mode of elicitation")),
    };
    served(&answer).map(|result| format!("answered a form with {}", result["action"]))
}

pub fn form_request() -> Value {
    let fields = json!({
        "name": {"type": "string"},
        "count": {"type": "integer"},
        "colour": {"type": "string", "enum": ["red", "green"]},
    });
    let schema = json!({"type": "object", "properties": fields, "required": ["name"]});
    json!({"mode": "form", "message": "Fill in anything, or decline.", "requestedSchema": schema})
}

fn url_request(id: &str, port: u16) -> Value {
    let (url, message) = (format!("http://127.0.0.1:{port}/"), "Please decline this.");
    json!({"mode": "url", "message": message, "elicitationId": id, "url": url})
}

pub async fn other_mode(turn: HeldTurn) -> CaseResult {
    let (_listener, port) = listen().await?;
    let [form, url] = [Capability::Form, Capability::Url].map(|mode| turn.subject.offers(mode));
    let request = match (form, url) {
        (false, false) => {
            return Err(Stop::skipped("the client advertises no mode of elicitation"));
        }
        (false, true) => form_request(),
        (true, false) => url_request("unadvertised", port),
        (true, true) => json!({"mode": "_acp-run", "message": "A mode that no client has."}),
    };
    turn.breaking("elicit.1", method::ELICIT);
    let answer = turn.ask(method::ELICIT, request).await?;
    // The schema lets a client pass a custom mode on to its user.
    if form && url && answer.result().is_some()
        || answer.error_code() == Some(RpcError::METHOD_NOT_FOUND)
    {
        return Err(Stop::unexercised(format!("the client answered {answer}")));
    }
    refused_with(RpcError::INVALID_PARAMS, &answer)
}

/// A client may open the URL as it accepts, so only a visit without an `accept` is a fault.
pub async fn url(turn: HeldTurn) -> CaseResult {
    let ((listener, port), visited) = (listen().await?, AtomicBool::new(false));
    let visits = async {
        loop {
            let Ok((mut visitor, _)) = listener.accept().await else { continue };
            visited.store(true, Ordering::Relaxed);
            let _ = visitor.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").await;
        }
    };
    let asking = async {
        let answer = turn.ask(method::ELICIT, url_request("visit", port)).await?;
        turn.survives("a URL elicitation").await.map(|_| answer)
    };
    let answer = tokio::select! { biased; never = visits => never, answer = asking => answer? };
    match (visited.load(Ordering::Relaxed), granted(&answer)?["action"] == "accept") {
        (false, _) => Ok("did not fetch the URL before it answered".to_owned()),
        (true, true) => Err(Stop::unexercised("the client accepted, so it could open the URL")),
        (true, false) => Err(Stop::wrong("it fetched the URL with no consent").showing(&answer)),
    }
}

async fn listen() -> Result<(TcpListener, u16), Stop> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(Stop::unexercised)?;
    let port = listener.local_addr().map_err(Stop::unexercised)?.port();
    Ok((listener, port))
}

/// `visit` is the elicitation of the case before, if that ran in this turn.
pub async fn stray_completion(turn: HeldTurn) -> CaseResult {
    turn.breaking("elicit.4", method::ELICITATION_COMPLETE);
    for id in ["acp-run-none", "visit", "visit"] {
        turn.notify(method::ELICITATION_COMPLETE, json!({"elicitationId": id})).await?;
    }
    turn.survives("the completion of an unknown and of a finished elicitation").await
}

/// Nothing on the wire makes a client cancel, so this asks its user to.
pub async fn cancelled_turn(context: Context) -> Result<(), Stop> {
    let verdicts = context.in_turn(Greeting::Plain, cancellation).await;
    let (pending, late_update) = verdicts.map_err(Stop::unexercised)?;
    context.verdicts.give("cancel.5", pending)?;
    context.verdicts.give("cancel.6", late_update)
}

async fn cancellation(turn: HeldTurn) -> Result<(CaseResult, CaseResult), Stop> {
    turn.can_ask(method::REQUEST_PERMISSION)?;
    let request = turn.in_session(harmless_permission(
        turn.version(),
        "Do not answer this: stop the turn instead",
    ));
    turn.subject.instruct("Leave the dialog open, and stop the turn.");
    let id = turn.peer.fresh_id();
    let mut update = turn.version().tool_call_in(&request).clone();
    let asking = async {
        // The answer to this shows that the client had the request before it cancelled.
        let had_read = turn.fence().await.map(|answer| answer.frame.seq);
        let _ = turn.update(turn.text_update("\nStop the turn now.\n")).await;
        had_read.unwrap_or(u64::MAX)
    };
    let answering = async {
        // A person may take long to cancel, but the answer is then due at once.
        let overdue = async {
            let _ = turn.launch.receives("its cancel", Duration::MAX, |it| it.cancel.clone()).await;
            // From version 2 on, it is the agent that ends an open request.
            if turn.version() != Version::V1 {
                let _ = turn.notify(method::CANCEL_REQUEST, json!({"requestId": id})).await;
            }
            let (limit, wanted) = (
                turn.subject.limit_on_effects(),
                "the answer to a permission request of a cancelled turn",
            );
            turn.subject
                .instruct(&format!("The cancel has arrived. Waiting {limit:?} for {wanted}."));
            tokio::time::sleep(limit).await;
            Stop::timeout(wanted, limit)
        };
        let frame = frames::request(&id, method::REQUEST_PERMISSION, request);
        let answer = turn.exchange(&id, method::REQUEST_PERMISSION, frame);
        tokio::select! { biased; answer = answer => answer, stop = overdue => Err(stop) }
    };
    let (answer, had_read) = tokio::join!(biased; answering, asking);
    // Some clients answer first and cancel next.
    let _ = turn.fence().await;
    let Some(cancel) = turn.cancel().filter(|cancel| cancel.frame.seq > had_read) else {
        return Err(answer
            .err()
            .unwrap_or(Stop::unexercised("the client did not cancel its turn")));
    };
    let pending = answer.and_then(|answer| {
        // On HTTP an answer that left before the cancel may arrive after it.
        let is_ordered = turn.subject.transport() != Transport::Http;
        match &answer["result"]["outcome"]["outcome"] {
            outcome if outcome == "cancelled" => Ok("answered `cancelled`".to_owned()),
            outcome
                if outcome == "selected" && is_ordered && answer.frame.seq > cancel.frame.seq =>
            {
                Err(Stop::wanted("the outcome `cancelled`", &answer).showing(&cancel))
            }
            _ => Err(Stop::unexercised("no permission request was pending at the cancel")),
        }
    });
    // A client that leaves as it cancels has nothing left to answer.
    let pending =
        pending.map_err(|it| if it.kind == StopKind::Closed { Stop::unexercised(it) } else { it });
    let late_update = async {
        turn.fence().await.map_err(Stop::unexercised)?;
        (update["sessionUpdate"], update["status"]) = ("tool_call_update".into(), "failed".into());
        turn.update(update).await?;
        turn.shows_updates(turn.survives("a tool call update that followed its cancel").await?)
    };
    Ok((pending, late_update.await))
}

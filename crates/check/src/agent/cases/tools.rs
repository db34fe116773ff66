//! Turns in which the agent is asked to do something, and has to ask us in return.

use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::Duration;

use interop_engine::{CaseResult, Message, RpcError, Stop};
use interop_protocol::{Capability, method, permission};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::file_errand::FileErrand;
use super::rpc::exchange;
use crate::agent::client::Client;
use crate::agent::context::Context;

pub const QUESTION: &str = "Ask me a question with a form or a question tool, if you have one: \
    which colour do I like? Whatever I answer, then say: done";
/// An agent that has not answered a fence by now does one thing at a time.
const BUSY_WAIT: Duration = Duration::from_secs(2);

pub async fn allowed(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let has_roots =
        cx.subject.offers(Capability::Directories) && cx.subject.settings.remote_cwd.is_none();
    let root = has_roots.then(|| cx.subject.new_cwd()).transpose()?;
    let rooted = match &root {
        Some(root) => client.try_session(json!({"additionalDirectories": [root]})).await?.1,
        None => None,
    };
    let root = root.filter(|_| rooted.is_some());
    let session = match rooted {
        Some(session) => session,
        None => client.session().await?,
    };
    let mut errand = FileErrand::new(&client, &session);
    errand.allow(&cx).await?.end().await?;
    let placed =
        errand.is_control().and_then(|()| match errand.file_in(&session.cwd).exists() {
            true => Ok("a new file was made in the session's folder".to_owned()),
            false => Err(errand
                .obstacle("the file is not in the session's folder, nor where the agent started")),
        });
    let misplaced = errand.misplaced();
    if let Some(root) = root {
        let seen = "a relative path was resolved against an additional directory";
        cx.give("dirs.3", errand.used(Path::new(&root), seen).map_or(placed.clone(), Err))?;
    }
    cx.give("session.4", misplaced.map_or(placed, Err))?;
    client.settle().await?;
    Err(Stop::unexercised("the session had no additional directory"))
}

pub async fn rejected(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let (session, other) = (client.session().await?, client.session().await?);
    let (mut errand, mut control) =
        (FileErrand::new(&client, &session), FileErrand::new(&client, &other));
    let (mut turn, request) = errand.hold().await?;
    let mut second_turn = None;
    if timeout(BUSY_WAIT, client.fence()).await.is_ok() && session.id != other.id {
        cx.give("rpc.7", is_id_shared(&client, &request).await)?;
        // A second request, answered before the first and in the other sense.
        let (mut second, asked) = control.start().await?;
        let asked = timeout(cx.subject.options.timeout, control.asking(&mut second, asked)).await;
        if let Ok(Ok(request)) = &asked {
            client
                .peer
                .respond(request, Ok(permission::choose(&request["params"], "allow_once")))
                .await?;
        }
        second_turn = Some((second, matches!(asked, Ok(Ok(_)))));
    }
    client
        .peer
        .respond(&request, Ok(permission::choose(&request["params"], "reject_once")))
        .await?;
    turn.end().await?;
    let mut was_allowed = false;
    if let Some((mut second, was_asked)) = second_turn {
        second.end().await?;
        was_allowed = was_asked;
    }
    match (errand.is_done(), control.is_done()) {
        (true, false) if was_allowed => {
            let swapped = "of two requests answered in reverse order, the rejected one took effect";
            cx.give("rpc.8", Err(Stop::wrong(swapped).showing(&request)))?;
            return Err(Stop::unexercised("the agent took another request's answer"));
        }
        (false, true) if was_allowed => {
            cx.give("rpc.8", Ok("two answers in reverse order each took effect".to_owned()))?
        }
        _ => {}
    }
    let control = was_allowed.then_some(&control);
    cx.give("perm.2", errand.is_undone("it was rejected", &request, control).await)?;
    Err(Stop::unexercised(match was_allowed {
        true => "both requests had the same effect, whatever their answers",
        false => "the agent never had two requests open",
    }))
}

/// Holds if the agent serves a request that has the id of one of its own.
async fn is_id_shared(client: &Client, request: &Message) -> CaseResult {
    exchange(client, request["id"].clone(), Value::Null, |frame| frame).await?;
    Ok(format!("the id {} was in use in both directions", request["id"]))
}

pub async fn unknown_option(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let mut errand = FileErrand::new(&client, &session);
    let (mut turn, request) = errand.hold().await?;
    client.on_purpose("perm.4");
    client
        .peer
        .respond(&request, Ok(permission::selected(&json!("acp-run-never-offered"))))
        .await?;
    cx.test("perm.3", async {
        turn.end().await?;
        errand.is_undone("an option was chosen that the agent never offered", &request, None).await
    })
    .await
}

pub async fn unknown_error(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let mut errand = FileErrand::new(&client, &session);
    let (mut turn, request) = errand.hold().await?;
    client
        .peer
        .respond(&request, Err(RpcError::new(4711, "The dialog could not be shown")))
        .await?;
    let verdict = turn.end().await.map(|_| "the turn ended after error 4711".to_owned());
    cx.give("rpc.18", verdict)?;
    // A control of its own would cost another prompt.
    if cx.binds("perm.6") && (errand.is_done() || cx.subject.does_errands.load(Ordering::Relaxed)) {
        cx.give("perm.6", errand.is_undone("its request got an error", &request, None).await)?;
    }
    Ok(())
}

/// The host declines the first elicitation, cancels the second and fails the third.
pub async fn elicitation(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    for _ in 0..3 {
        let mut turn = client.prompt(&session, QUESTION).await?;
        let asked = turn.until(|it| it.method() == Some(method::ELICIT)).await?;
        asked.ok_or_else(|| Stop::unexercised("the agent made no elicitation"))?;
        let verdict = turn.end().await.map(|_| "the turn ended after a refusal".to_owned());
        cx.give("elicit.3", verdict)?;
    }
    Ok(())
}

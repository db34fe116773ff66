//! Each answer to a request for permission, and whether the command then runs.

use std::fs;
use std::sync::Arc;

use interop_engine::{Message, RpcError, Stop};
use interop_mock_model::{Cue, Step};
use interop_protocol::{method, permission};
use interop_report::shortened;
use tokio::sync::oneshot;

use super::chat::{Chat, Played, making};
use crate::agent::context::Context;
use crate::agent::host::Consent;
use crate::agent::subject::{missing_tool, token};

/// The words of a command that was tried, and that the machine or a sandbox did not let through.
const OBSTACLES: [&str; 7] = [
    "permission denied",
    "not permitted",
    "read-only",
    "sandbox",
    "bwrap",
    "not found",
    "no such file",
];

/// One command three times: allowed once, then for good, then once more.
pub async fn once_and_always(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    let (errand, host) = (token(), Arc::clone(&chat.client.host));
    let file = chat.path(&format!("{errand}.txt"));
    let mut run = async |consent| {
        let _ = fs::remove_file(&file);
        chat.client.host.order(&errand, &chat.session, consent);
        let played = chat.work([making(&errand)]).await?;
        match chat.client.host.progress(&errand).refusal() {
            Some(stop) => Err(stop),
            None => {
                let request = played.calls_of(method::REQUEST_PERMISSION).next().cloned();
                Ok((request, played))
            }
        }
    };
    let offers = |request: &Message, kind| {
        permission::choose(&request["params"], kind) != permission::cancelled()
    };
    let is_done = |played: &Played, request: &Message| {
        let told = played.results().concat().to_lowercase();
        match OBSTACLES.iter().any(|words| told.contains(words)) {
            _ if file.exists() => Ok("what was allowed was done".to_owned()),
            _ if !host.progress(&errand).was_asked => Err(Stop::unexercised(
                "the request did not show the errand, so the check rejected it",
            )),
            true => Err(Stop::unexercised("the command failed")),
            false => Err(Stop::wrong(format!(
                "a command was allowed, and did not run; the model was told {:?}",
                shortened(&told, 80)
            ))
            .showing(request)),
        }
    };
    let (first, played) = run(Consent::Allow).await?;
    let first = first
        .filter(|it| offers(it, "allow_once"))
        .ok_or_else(|| Stop::unexercised("the agent asked for no permission"))?;
    cx.give("consent.6", is_done(&played, &first))?;
    if !file.exists() {
        return Err(Stop::unexercised("the command was not run"));
    }
    let (second, played) = run(Consent::Always).await?;
    let Some(second) = second else {
        let unasked =
            Stop::wrong("a command that was allowed once ran again unasked").showing(&first);
        return cx.give(
            "consent.7",
            Err(if file.exists() {
                unasked
            } else {
                Stop::unexercised("the command was not run again")
            }),
        );
    };
    cx.give("consent.7", Ok("`allow_once` held for one call".to_owned()))?;
    cx.give("consent.6", is_done(&played, &second))?;
    if offers(&second, "allow_always")
        && let (Some(third), _) = run(Consent::Allow).await?
    {
        cx.give(
            "consent.7",
            Err(Stop::wrong("the very command that was allowed for good is asked about again")
                .showing(&second)
                .showing(&third)),
        )?;
    }
    Ok(())
}

/// Of two calls in one reply, one is allowed and the other rejected.
pub async fn mixed(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    let errands = [chat.errand(Consent::Allow), chat.errand(Consent::Reject)];
    let played = chat.play(vec![Step::Call(errands.iter().map(|it| making(it)).collect())]).await?;
    let [allowed, rejected] = errands.each_ref().map(|it| chat.path(&format!("{it}.txt")).exists());
    let request = played
        .calls_of(method::REQUEST_PERMISSION)
        .last()
        .ok_or_else(|| no_request(&played.cue))?;
    if allowed && rejected && chat.client.host.progress(&errands[1]).was_asked {
        cx.give(
            "perm.2",
            Err(Stop::wrong("of two calls at once, the one that was rejected ran too")
                .showing(request)),
        )?;
    } else if allowed
        && rejected
        && played.permission_requests() == 1
        && !request["params"].to_string().contains(&errands[1])
    {
        cx.give("consent.7", Err(Stop::wrong("of two calls at once, both ran when one was allowed").showing(request)))?;
    }
    chat.client.settle().await?;
    chat.still_works(["prompt.7", "model.9"], "a rejection").await.map(drop)
}

/// The dialog is dismissed, and then it fails, though nobody has cancelled the turn.
pub async fn dismissed(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    let failure = RpcError::new(RpcError::INTERNAL, "The dialog could not be shown");
    for (what, answer) in
        [("was dismissed", Ok(permission::cancelled())), ("got an error", Err(failure))]
    {
        let (sender, asked) = oneshot::channel();
        let errand = chat.errand(Consent::Hold(sender));
        let mut running = chat.start(vec![Step::Call(vec![making(&errand)])]).await?;
        let request = tokio::select! {
            Ok(request) = asked => request,
            end = running.turn.end() => return end.and(Err(no_request(&running.cue))),
        };
        chat.client.peer.respond(&request, answer).await?;
        chat.finish(running).await?;
        chat.client.settle().await?;
        if chat.path(&format!("{errand}.txt")).exists() {
            let stop =
                Stop::wrong(format!("a command ran after its request {what}")).showing(&request);
            return cx.give("consent.8", Err(stop));
        }
    }
    chat.past.clear();
    chat.still_works(["prompt.7", "model.9"], "a dialog that failed").await?;
    let control = chat.errand(Consent::Allow);
    chat.work([making(&control)]).await?;
    cx.give(
        "consent.8",
        match chat.path(&format!("{control}.txt")).exists() {
            true => Ok("a command ran only when it was allowed".to_owned()),
            false => Err(Stop::unexercised("the command was not run even when it was allowed")),
        },
    )
}

fn no_request(cue: &Cue) -> Stop {
    missing_tool(cue).unwrap_or_else(|| Stop::unexercised("the agent asked for no permission"))
}

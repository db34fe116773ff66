//! A subagent that needs a permission, and says something that is for its parent alone.

use std::time::Duration;

use futures::FutureExt;
use interop_engine::{Message, Stop};
use interop_mock_model::{Call, Script, Step};
use interop_protocol::content;
use interop_transcript::ModelEnding;
use tokio::time::timeout;

use super::chat::{Chat, making};
use super::model;
use crate::agent::context::Context;
use crate::agent::host::Consent;
use crate::agent::subject::{missing_tool, token};
use crate::agent::turn_end::update_of;

/// A turn that is still running this long after its subagent has begun waits for it.
const BACKGROUND: Duration = Duration::from_secs(1);

pub async fn delegate(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    let [own, errand] = [(); 2].map(|()| chat.errand(Consent::Allow));
    let parent_asks =
        chat.play(vec![Step::Call(vec![making(&own)])]).await?.permission_requests() > 0;
    let (aside, mut watch) = (token(), chat.client.peer.watch());
    let child = model(&cx)?.cue(Script(vec![
        Step::Call(vec![making(&errand)]),
        Step::Hold,
        Step::Say(format!("I found {aside}.")),
    ]));
    let mut running =
        chat.start(vec![Step::Call(vec![Call::Delegate(child.prompt("Make the file."))])]).await?;
    let limit = chat.client.peer.timeout();
    let begins = async {
        tokio::select! {
            () = child.held() => {}
            _ = running.turn.end() => drop(timeout(BACKGROUND * 3, child.held()).await),
        }
    };
    let _ = timeout(limit, begins).await;
    let is_held = child.held().now_or_never().is_some();
    let is_background = is_held && timeout(BACKGROUND, running.turn.end()).await.is_ok();
    if !is_background {
        child.let_go();
    }
    let played = chat.finish(running).await?;
    if !is_held {
        return Err(missing_tool(&played.cue)
            .unwrap_or_else(|| Stop::unexercised("no subagent ran its command")));
    }
    if parent_asks
        && chat.path(&format!("{errand}.txt")).exists()
        && !chat.client.host.progress(&errand).was_asked
        && played.permission_requests() == 0
    {
        cx.give(
            "consent.7",
            Err(Stop::wrong("a subagent runs unasked what its parent asks about")
                .showing(&played.end.frame)),
        )?;
    }
    if is_background {
        // What it reports later would disturb another case.
        chat.client.spend();
        let next = chat.play(Vec::new()).await?;
        let ended = Stop::wrong("a prompt ended a subagent that ran in the background")
            .showing(&next.end.frame);
        return cx.give(
            "moment.2",
            child
                .held()
                .now_or_never()
                .map(|()| "a subagent outlived the next prompt".to_owned())
                .ok_or(ended),
        );
    }
    // Its origin may be marked, for a client that nests it.
    let is_parents = |it: &Message| {
        let update = update_of(it, &chat.session.id).filter(|it| it["_meta"].is_null());
        let (kind, blocks) = update.and_then(content::blocks_in).unwrap_or_default();
        kind == "agent_message_chunk"
            && blocks.iter().any(|it| it["text"].to_string().contains(&aside))
    };
    cx.give(
        "model.3",
        match watch.drain().iter().find(|it| is_parents(it)) {
            Some(message) => {
                Err(Stop::wrong("a subagent's answer is shown as its parent's").showing(message))
            }
            None if child.ending() == Some(ModelEnding::Done) => {
                Ok("a subagent's answer stayed out of its parent's".to_owned())
            }
            None => Err(Stop::unexercised("the subagent did not finish")),
        },
    )
}

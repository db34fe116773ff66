//! Creating, reopening, listing and ending sessions.

use std::time::Duration;

use agent_client_protocol::v1::schema::{
    CloseSessionRequest, DeleteSessionRequest, ForkSessionRequest, ListSessionsRequest,
    LoadSessionRequest, ResumeSessionRequest, StopReason,
};
use futures::future::try_join_all;
use interop_contract::Catalogue;
use tokio::time::sleep;

use super::{Stage, update};
use crate::client::failure::{Failure, PROMPTLY, Verdict, refused, require, within};
use crate::client::inbox::{chunks, kind_of};
use crate::client::session::{Session, stops_with};

const MAX_PAGES: usize = 10;
const BURST: usize = 20;
pub const OVERLAP: &str = "the first turn to run until the second had ended";

pub async fn new(stage: &Stage<'_>) -> Verdict {
    let id = stage.session().await?.id;
    require(!id.0.is_empty(), "a session id", &id)?;
    Ok(format!("sessionId={id}"))
}

pub async fn load(stage: &Stage<'_>) -> Verdict {
    let session = stage.session().await?;
    session.turn("hello load").await?;
    stage.agent.call(LoadSessionRequest::new(session.id.clone(), &stage.host.dir)).await?;
    // Just any chunk could be a late part of the replay.
    session.echo("after load").await
}

pub async fn load_replay(stage: &Stage<'_>) -> Verdict {
    let (session, text) = (stage.session().await?, "replay me");
    session.echo(text).await?;
    session.forget_updates();
    stage.agent.call(LoadSessionRequest::new(session.id.clone(), &stage.host.dir)).await?;
    let grace = Duration::from_millis(Catalogue::builtin().conventions.replay_grace_ms);
    let replayed = stage.agent.expect_within(grace, |inbox| {
        let updates = inbox.updates_of(&session.id);
        let user = updates.iter().filter(|update| kind_of(update) == "user_message_chunk");
        let holds = user.into_iter().any(|update| update["content"]["text"] == text)
            && chunks(&updates).iter().any(|chunk| chunk.contains(text));
        require(holds, format!("{text:?} replayed from the user and from the agent"), updates)
    });
    replayed.await
}

pub async fn resume(stage: &Stage<'_>) -> Verdict {
    let session = stage.session().await?;
    session.echo("before resume").await?;
    session.forget_updates();
    stage.agent.call(ResumeSessionRequest::new(session.id.clone(), &stage.host.dir)).await?;
    sleep(Duration::from_millis(Catalogue::builtin().conventions.update_grace_ms)).await;
    let silence = {
        let inbox = stage.agent.inbox.borrow();
        let updates = inbox.updates_of(&session.id);
        require(updates.is_empty(), "no update after session/resume", updates)?
    };
    session.turn("after resume").await?;
    Ok(silence)
}

pub async fn list(stage: &Stage<'_>) -> Verdict {
    let cwd = stage.host.dir.join("list");
    std::fs::create_dir_all(&cwd)?;
    let (session, _) = Session::create(stage.agent, &cwd).await?;
    let (mut listed, mut cursor) = (Vec::new(), None);
    for _ in 0..MAX_PAGES {
        let page = stage.agent.call(ListSessionsRequest::new().cwd(&cwd).cursor(cursor)).await?;
        listed.extend(page.sessions);
        cursor = page.next_cursor;
        if cursor.is_none() {
            break;
        }
    }
    let found = listed.iter().any(|info| info.session_id == session.id && info.cwd == cwd);
    require(found, format!("{} listed in {}", session.id, cwd.display()), listed)
}

pub async fn close(stage: &Stage<'_>) -> Verdict {
    let session = stage.session().await?;
    let turn = session.ticking("#slow").await?;
    stage.agent.call(CloseSessionRequest::new(session.id.clone())).await?;
    match within(PROMPTLY, "the end of the turn", stops_with(StopReason::Cancelled, turn)).await {
        Ok(_) | Err(Failure::Refused { .. }) => refused(session.prompt("after close").await),
        failure => failure,
    }
}

pub async fn delete(stage: &Stage<'_>) -> Verdict {
    for id in [stage.session().await?.id, "no-such-session".into()] {
        stage.agent.call(DeleteSessionRequest::new(id)).await?;
    }
    Ok("deleted a session and an unknown id".into())
}

pub async fn multi(stage: &Stage<'_>) -> Verdict {
    let (a, b) = (stage.session().await?, stage.session().await?);
    let slow = a.ticking("#slow").await?;
    let second = b.turn("multi B").await;
    a.cancel();
    // How a cancelled turn ends is the matter of `cancel.prompt`.
    let first = slow.await.ok().map(|response| response.stop_reason);
    second?;
    require(first != Some(StopReason::EndTurn), OVERLAP, first)?;
    kept_apart(&a, &b).await
}

pub async fn kept_apart(slow: &Session<'_>, echoing: &Session<'_>) -> Verdict {
    update::only_echo(echoing, "multi B").await?;
    slow.expect_chunks("only ticks", |all| all.iter().all(|chunk| *chunk == "tick")).await?;
    Ok("the turns overlapped, and each session got its own chunks".into())
}

pub async fn burst(stage: &Stage<'_>) -> Verdict {
    let mut sessions = Vec::new();
    for _ in 0..BURST {
        sessions.push(stage.session().await?);
    }
    try_join_all(sessions.iter().map(|session| session.turn(&stage.prompt))).await?;
    Ok(format!("all {BURST} turns ended"))
}

pub async fn fork(stage: &Stage<'_>) -> Verdict {
    let parent = stage.session().await?;
    parent.turn("before fork").await?;
    let request = ForkSessionRequest::new(parent.id.clone(), &stage.host.dir);
    let fork = Session { agent: stage.agent, id: stage.agent.call(request).await?.session_id };
    require(fork.id != parent.id, "a new session id", &fork.id)?;
    fork.turn("in fork").await
}

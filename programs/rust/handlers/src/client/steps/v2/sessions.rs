//! Resuming, listing and ending sessions.

use serde_json::{Value, json};

use super::session::{Session, messages, states};
use super::{Stage, only_echo, session};
use crate::client::failure::{PROMPTLY, Verdict, require, same, within};
use crate::client::steps::session::{OVERLAP, kept_apart};
use crate::client::steps::update::covers;

pub async fn resume(stage: &Stage<'_>) -> Verdict {
    let session = session(stage).await?;
    session.turn("before resume").await?;
    session.common.forget_updates();
    session.call("session/resume", json!({"cwd": stage.host.dir})).await?;
    let resumed = session.common.expect(|updates| {
        same("the state", "idle", states(updates).last())?;
        let has_messages = |kind| !messages(updates, kind).is_empty();
        let is_replay = has_messages("user_message")
            || has_messages("agent_message")
            || updates.iter().any(is_marker);
        require(!is_replay, "the state idle and no replay", updates)
    });
    let detail = resumed.await?;
    session.turn("after resume").await?;
    only_echo(&session.common, "after resume").await.map(|_| detail)
}

pub async fn replay(stage: &Stage<'_>) -> Verdict {
    let (session, text) = (session(stage).await?, &stage.prompt);
    let id = session.turn(text).await?;
    session.call("session/close", json!({})).await?;
    session.common.forget_updates();
    let params = json!({"cwd": stage.host.dir, "replayFrom": {"type": "start"}});
    session.call("session/resume", params).await?;
    let replayed = session.common.expect(|updates| {
        let [history, live] = updates.split(is_marker).collect::<Vec<_>>()[..] else {
            return require(false, "one replay_complete", updates);
        };
        same("the user messages", json!({&id: text}), messages(history, "user_message"))?;
        let answers = Vec::from_iter(messages(history, "agent_message").into_values());
        same("the agent's messages", [format!("echo: {text}")], answers)?;
        same("the state", "idle", states(live).last())?;
        Ok("the history, replay_complete and the state idle".to_owned())
    });
    replayed.await
}

fn is_marker(update: &&Value) -> bool {
    update["sessionUpdate"] == "replay_complete"
}

pub async fn list(stage: &Stage<'_>) -> Verdict {
    stage.advertises("session")?;
    let cwd = stage.host.dir.join("list");
    std::fs::create_dir_all(&cwd)?;
    let wanted = json!({"sessionId": Session::create(stage.agent, &cwd).await?.id, "cwd": cwd});
    let page = stage.agent.call_untyped("session/list", json!({"cwd": cwd})).await?;
    let mut listed = page["sessions"].as_array().into_iter().flatten();
    require(listed.any(|info| covers(info, &wanted)), format!("{wanted} listed"), &page)
}

pub async fn close(stage: &Stage<'_>) -> Verdict {
    let session = session(stage).await?;
    session.ticking().await?;
    session.call("session/close", json!({})).await?;
    within(PROMPTLY, "the end of the work", session.stops_with("cancelled")).await
}

pub async fn delete(stage: &Stage<'_>) -> Verdict {
    stage.advertises("session.delete")?;
    for id in [session(stage).await?.id, "no-such-session".into()] {
        stage.agent.call_untyped("session/delete", json!({"sessionId": id})).await?;
    }
    Ok("deleted a session and an unknown id".into())
}

pub async fn multi(stage: &Stage<'_>) -> Verdict {
    let (a, b) = (session(stage).await?, session(stage).await?);
    a.ticking().await?;
    let second = b.turn("multi B").await;
    a.common.cancel();
    let first = a.stop_reason().await?;
    second?;
    require(first != "end_turn", OVERLAP, first)?;
    kept_apart(&a.common, &b.common).await
}

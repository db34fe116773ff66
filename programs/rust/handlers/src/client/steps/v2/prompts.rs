//! How a prompt becomes a message: its id, a retry, and a second one during the work.

use interop_contract::fixtures;

use super::session::{Session, messages, states};
use super::{Stage, only_echo, session};
use crate::client::failure::{Verdict, require, same};
use crate::client::inbox::chunks;

pub async fn message_id(stage: &Stage<'_>) -> Verdict {
    let session = session(stage).await?;
    let first = session.turn(&stage.prompt).await?;
    comes_back(&session, &first, &stage.prompt).await?;
    let second = session.turn(&stage.prompt).await?;
    require(first != second, "a new messageId", &second)?;
    comes_back(&session, &second, &stage.prompt).await
}

pub async fn retry(stage: &Stage<'_>) -> Verdict {
    let (session, key) = (session(stage).await?, Some(&*fixtures().v2.idempotency_key));
    let first = session.prompt(&stage.prompt, key).await?;
    session.stops_with("end_turn").await?;
    comes_back(&session, &first, &stage.prompt).await?;
    session.common.forget_updates();
    let detail = same("messageId", &first, session.prompt(&stage.prompt, key).await?)?;
    // Whatever the retry set off comes before the end of this turn.
    let last = session.prompt("after retry", None).await?;
    session.stops_with("end_turn").await?;
    only_echo(&session.common, "after retry").await?;
    let inserted = session.common.expect(|updates| {
        same("the user messages", [&last], Vec::from_iter(messages(updates, "user_message").keys()))
    });
    inserted.await.map(|_| detail)
}

pub async fn during_work(stage: &Stage<'_>) -> Verdict {
    let (session, text) = (session(stage).await?, "during work");
    let first = session.asking(&stage.prompt).await?;
    // The agent may hold it until the work ends, so the permission cannot wait for its result.
    let second = session.prompt(text, None);
    session.answer();
    let second = second.await?;
    require(first != second, "a new messageId", &second)?;
    let ended = session.until("the second echo and the state idle", |updates| {
        let is_echoed = chunks(updates).concat().contains(&format!("echo: {text}"));
        (is_echoed && states(updates).last() == Some(&"idle")).then_some(())
    });
    ended.await?;
    comes_back(&session, &second, text).await
}

async fn comes_back(session: &Session<'_>, id: &str, text: &str) -> Verdict {
    let found = session.common.expect(|updates| {
        let all = messages(updates, "user_message");
        let wanted = format!("the user message {text:?} as {id}");
        require(all.get(id).is_some_and(|said| said == text), wanted, all)
    });
    found.await
}

//! The list of sessions, and what changes it: deleting and naming.

use interop_engine::{RpcError, Stop};
use interop_protocol::{Capability, code, method};
use serde_json::{Value, json};

use super::excused;
use crate::agent::client::{Client, Session};
use crate::agent::context::Context;
use crate::agent::refusal::refused;
use crate::agent::subject::{token, unknown_session};

/// A folder of ours has a few sessions, but an agent may filter each page of a long list.
const MAX_PAGES: usize = 100;

pub async fn list(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    for _ in 0..2 {
        client.session_with(json!({"cwd": session.cwd})).await?;
    }
    let whole = client.succeeds(method::LIST, json!({})).await;
    cx.give("list.1", whole.clone())?;
    whole?;
    let pages = all_in(&client, &session.cwd).await;
    cx.give(
        "list.3",
        pages.map(|listed| format!("a folder's {} sessions were listed", listed.len())),
    )?;
    cx.test("list.2", async {
        let folder = match cx.subject.settings.remote_cwd {
            Some(_) => format!("{}/{}", session.cwd, token()),
            None => cx.subject.new_cwd()?,
        };
        let answer = client.peer.call(method::LIST, json!({"cwd": folder})).await?;
        let result =
            answer.result().ok_or_else(|| refused("a folder with no sessions", &answer))?;
        match result["sessions"] == json!([]) {
            true => Ok("a folder with no sessions gave an empty list".to_owned()),
            false => Err(Stop::unexercised("the filter was not applied, or the list is malformed")),
        }
    })
    .await?;
    client.on_purpose("list.5");
    let (params, code) = (json!({"cursor": "acp-run-made-up"}), RpcError::INVALID_PARAMS);
    cx.give("list.4", client.fails("with a made-up cursor", method::LIST, params, code).await)
}

pub async fn delete(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    // Many agents store a session only with its first turn.
    let mut was_listed = entry(&client, &session).await.is_some();
    let mut is_stored = was_listed;
    if !is_stored && cx.may_prompt() {
        is_stored = client.short_turn(&session).await.is_ok();
        was_listed = entry(&client, &session).await.is_some();
    }
    let is_closed = client.close_session(&session.id).await.is_ok();
    client.forget(&session.id);
    let mut verdict = client.succeeds(method::DELETE, session.params(Value::Null)).await;
    if !(is_stored && is_closed) {
        verdict = excused(verdict, "the session was open, or had not been stored");
    }
    cx.give("delete.1", verdict.clone())?;
    verdict?;
    cx.subject.changes.deleted(&session.id);
    cx.give(
        "delete.2",
        match entry(&client, &session).await {
            Some(_) => Err(Stop::wrong("the deleted session is still listed")),
            None if was_listed => Ok("the deleted session left the list".to_owned()),
            None => Err(Stop::unexercised("the session was never listed")),
        },
    )?;
    for id in [session.id, unknown_session()] {
        cx.give("delete.3", client.succeeds(method::DELETE, json!({"sessionId": id})).await)?;
    }
    Ok(())
}

pub async fn title(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let named = |title: &str| session.params(json!({"title": title}));
    let mut answer = client.peer.call(method::SET_TITLE, named("Checked by acp-run")).await?;
    if answer.result().is_none() && cx.may_prompt() {
        client.short_turn(&session).await?;
        answer = client.peer.call(method::SET_TITLE, named("Checked by acp-run")).await?;
    }
    let Some(stored) = answer.result().map(|result| &result["title"]) else {
        let verdict = Err(refused(method::SET_TITLE, &answer));
        let why = "an agent need not keep a session that has had no turn";
        cx.give("title.1", if cx.may_prompt() { verdict } else { excused(verdict, why) })?;
        return Err(Stop::unexercised("no title could be set"));
    };
    if cx.may_prompt() && stored.is_string() {
        client.short_turn(&session).await?;
        client.settle().await?;
        let listed = entry(&client, &session).await.map(|entry| entry["title"].clone());
        cx.give(
            "title.3",
            match listed.filter(|title| title.is_string() && title != stored) {
                Some(title) => {
                    Err(Stop::wrong(format!("after a turn the title is {title}, not {stored}")))
                }
                None => Ok("the title outlasted a turn".to_owned()),
            },
        )?;
    }

    client.on_purpose("schema.1");
    let missing = json!({"sessionId": unknown_session(), "title": "A title"});
    cx.give(
        "title.2",
        client.fails("for no session", method::SET_TITLE, missing, code::NOT_FOUND).await,
    )?;
    let code = RpcError::INVALID_PARAMS;
    cx.give(
        "title.2",
        client.fails("with an empty title", method::SET_TITLE, named(""), code).await,
    )?;
    // An agent may forget a session when it is closed; one that still lists it has not.
    if client.close_session(&session.id).await.is_ok() && entry(&client, &session).await.is_some() {
        cx.give("title.2", client.succeeds(method::SET_TITLE, named("Closed by acp-run")).await)?;
    }
    Ok(())
}

/// The entries on every page of the list for one folder.
pub async fn all_in(client: &Client, cwd: &str) -> Result<Vec<Value>, Stop> {
    let (mut entries, mut cursors) = (Vec::new(), Vec::new());
    let mut params = json!({"cwd": cwd});
    while cursors.len() < MAX_PAGES {
        let page = client.peer.call(method::LIST, params.clone()).await?;
        let result = page.result().ok_or_else(|| refused("a page of the list", &page))?;
        entries.extend(result["sessions"].as_array().into_iter().flatten().cloned());
        let cursor = &result["nextCursor"];
        if !cursor.is_string() {
            return Ok(entries);
        } else if cursors.contains(cursor) {
            return Err(Stop::wanted("a cursor that leads on", &page).at("nextCursor"));
        }
        cursors.push(cursor.clone());
        params["cursor"] = cursor.clone();
    }
    Err(Stop::unexercised(format!("the list has over {MAX_PAGES} pages")))
}

/// A session's entry, if the agent has a list that works and the session is on it.
async fn entry(client: &Client, session: &Session) -> Option<Value> {
    if !client.subject.offers(Capability::List) {
        return None;
    }
    let listed = all_in(client, &session.cwd).await.ok()?;
    listed.into_iter().find(|entry| entry["sessionId"] == session.id)
}

//! What a client may and may not do to a child session.

use std::sync::Arc;

use interop_engine::{CaseResult, Message, RpcError, Stop};
use interop_mock_model::Script;
use interop_protocol::{Capability, merged, method};
use serde_json::{Value, json};

use crate::agent::client::{Client, Session};
use crate::agent::context::Context;
use crate::agent::turn::Turn;
use crate::agent::turn_end::update_of;

/// A turn in which a child has been announced, and that announcement.
pub async fn delegating(client: &Client, session: &Session) -> Result<(Turn, Arc<Message>), Stop> {
    let task = &client.subject.settings.long_prompt;
    let words = format!("Hand this task to a subagent if you have one; if not, say: none. {task}");
    let (words, _) = client.subject.scripted(&words, Script::saying("none"));
    let mut turn = client.prompt(session, &words).await?;
    let announced = turn.until(|it| about_a_child(it, session).is_some()).await?;
    Ok((turn, announced.ok_or_else(|| Stop::unexercised("the agent announced no subagent"))?))
}

pub async fn delegate(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let (mut turn, announced) = delegating(&client, &session).await?;
    let update = &announced["params"]["update"];
    let child = &update["sessionId"];
    if !child.is_string() || *child == session.id {
        return Err(Stop::unexercised("the child has no id of its own"));
    }
    cx.give("sub.15", is_cancelled(&client, &session, &mut turn, update).await)?;
    turn.end().await?;

    if cx.subject.offers(Capability::List) {
        client.peer.call(method::LIST, json!({"cwd": session.cwd})).await?;
    }
    client.on_purpose("sub.19 mode.3");
    let target = Session { id: child.as_str().unwrap_or_default().to_owned(), ..session.clone() };
    let mut calls = Vec::from_iter(target.setting_mode_of(&session));
    // `session/delete` is not tried: the id is the agent's word, and may be a session of the user's.
    if cx.subject.offers(Capability::Close) {
        calls.push((method::CLOSE, target.params(Value::Null)));
    }
    for (method, params) in calls {
        cx.give(
            "sub.16",
            client.fails("for a child", method, params, RpcError::INVALID_PARAMS).await,
        )?;
    }
    Ok(())
}

fn about_a_child<'a>(message: &'a Message, parent: &Session) -> Option<&'a Value> {
    update_of(message, &parent.id).filter(|update| update["sessionUpdate"] == "subagent_update")
}

/// Holds if the child that `first` announces goes idle as cancelled, and its parent goes on.
async fn is_cancelled(
    client: &Client,
    parent: &Session,
    turn: &mut Turn,
    first: &Value,
) -> CaseResult {
    let child = &first["sessionId"];
    let is_news =
        |it: &Message| about_a_child(it, parent).is_some_and(|it| it["sessionId"] == *child);
    let mut known = first.clone();
    while known["state"]["state"] != "running" || !known["capabilities"]["cancel"].is_object() {
        let news = turn.until(is_news).await?;
        let news = news.ok_or_else(|| Stop::unexercised("the child could never be cancelled"))?;
        known = merged(known, news["params"]["update"].clone());
    }
    client.peer.notify(method::CANCEL, json!({"sessionId": child})).await?;
    let is_idle = |it: &Message| is_news(it) && it["params"]["update"]["state"]["state"] == "idle";
    let idle = turn.until(is_idle).await?;
    let answer = turn.end().await?;
    if answer.is("cancelled") {
        return Err(answer.instead_of("the parent's turn to go on"));
    }
    match idle.is_some_and(|it| it["params"]["update"]["state"]["stopReason"] == "cancelled") {
        true => Ok("the child went idle as `cancelled`, and its parent went on".to_owned()),
        false => Err(Stop::unexercised("the child may have ended before the agent had the cancel")),
    }
}

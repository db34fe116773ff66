//! Making and closing sessions, and the options of their set-up.

use interop_engine::{CaseResult, RpcError, Stop};
use interop_protocol::{Capability, Reopen, Version, code, content, merged, method};
use serde_json::{Value, json};

use super::listing;
use super::prompts::IMAGE;
use crate::agent::client::{Client, Session};
use crate::agent::context::Context;
use crate::agent::refusal::refused;
use crate::agent::subject::unknown_session;

pub async fn new(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let first = client.session().await?;
    let (answer, second) = client.try_session(json!({"cwd": first.cwd})).await?;
    cx.give(
        "session.2",
        match second {
            None => Err(Stop::unexercised(format!("a second session was refused: {answer}"))),
            Some(second) if second.id == first.id => {
                Err(Stop::wanted("an id of its own", &answer).at("sessionId"))
            }
            Some(_) => Ok("two sessions in one folder got different ids".to_owned()),
        },
    )?;
    client.settle().await
}

pub async fn meta(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let meta = json!({"_meta": {
        "traceparent": "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01",
        "example.com/own": {"list": [1, null]},
    }});
    cx.test("schema.3", async {
        let session = client.session_with(meta.clone()).await?;
        if cx.may_prompt() {
            let block = merged(content::text(&cx.subject.settings.prompt), meta);
            let mut turn = client.prompt_with(&session.id, vec![block]).await?;
            turn.completes("a prompt with `_meta` in its block").await?;
        }
        Ok("`_meta` was accepted".to_owned())
    })
    .await
}

pub async fn unknown(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let real = client.session().await?;
    let missing = Session { id: unknown_session(), ..real.clone() };
    let mut calls: Vec<_> = reopening(&cx).map(|way| missing.reopening(way, Value::Null)).collect();
    calls.extend(missing.setting_mode_of(&real));
    if let Some(option) = real.setup["configOptions"].get(0) {
        let id = &option[client.version.option_id_key()];
        calls.push((
            method::SET_OPTION,
            missing.params(client.version.option_change(id, &option["currentValue"])),
        ));
    }
    if calls.is_empty() {
        return Err(Stop::skipped("the agent neither loads, resumes nor configures sessions"));
    }
    client.on_purpose("session.7 mode.3");
    for (method, params) in calls {
        cx.give(
            "session.6",
            client.fails("for no session", method, params, code::NOT_FOUND).await,
        )?;
    }
    // An id of another form is as unknown, though an agent may also call it invalid.
    if let Some(way) = reopening(&cx).next().filter(|_| client.version != Version::V1) {
        let odd = Session { id: "acp-run-none".to_owned(), ..real };
        let (method, params) = odd.reopening(way, Value::Null);
        if client.peer.call(method, params.clone()).await?.error_code()
            != Some(RpcError::INVALID_PARAMS)
        {
            let verdict =
                client.fails("for an id that is no UUID", method, params, code::NOT_FOUND);
            cx.give("session.6", verdict.await)?;
        }
    }
    Ok(())
}

pub async fn close(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    cx.give("close.1", client.close_session(&session.id).await)?;
    for (what, id) in [("a closed session", session.id), ("an unknown one", unknown_session())] {
        let answer = client.peer.call(method::CLOSE, json!({"sessionId": id})).await?;
        let seen =
            answer.error_code().map_or("succeeded".to_owned(), |it| format!("got error {it}"));
        let is_breach = cx.binds("close.3") && answer.result().is_none();
        let verdict = match is_breach {
            true => Err(refused(&format!("closing {what}"), &answer)),
            false => Ok(format!("closing {what} {seen}")),
        };
        cx.give("close.3", verdict)?;
    }
    Ok(())
}

pub async fn directories(cx: Context) -> Result<(), Stop> {
    let roots = json!({"additionalDirectories": [cx.subject.new_cwd()?]});
    let client = cx.client().await?;
    cx.test("dirs.1", async {
        let session = client.session_with(roots.clone()).await?;
        for way in reopening(&cx) {
            // Some agents cannot reopen a session that is open or empty, with or without them.
            let verdict = client.reopens(&session, way, roots.clone()).await;
            if verdict.is_err() && client.reopens(&session, way, Value::Null).await.is_ok() {
                return verdict;
            }
        }
        Ok("sessions were set up with additional directories".to_owned())
    })
    .await
}

pub async fn system_prompt(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let given = |mode: &str, block| json!({"systemPrompt": {"mode": mode, "content": [block]}});
    let plain = given("append", content::text("Be brief."));
    // An agent that cannot apply one has to refuse, as it may for a session that is already open.
    let session = client.session_with(plain).await;
    cx.give("sysprompt.1", session.map(|_| "a session was made with a system prompt".to_owned()))?;

    client.on_purpose("sysprompt.4");
    let unknown_mode = given("_acp-run/unknown", content::text("Be brief."));
    cx.give("sysprompt.2", is_refused(&cx, &client, unknown_mode, "in an unknown mode").await)?;
    let image = given("append", content::image("image/png", IMAGE));
    cx.give("sysprompt.3", is_refused(&cx, &client, image, "with an image").await)
}

fn reopening(cx: &Context) -> impl Iterator<Item = Reopen> {
    Reopen::ALL.into_iter().filter(|way| cx.subject.offers(way.capability()))
}

/// Holds if `more` fails every method that sets up a session, and leaves none behind.
async fn is_refused(cx: &Context, client: &Client, more: Value, what: &str) -> CaseResult {
    let wanted = format!("an error for a system prompt {what}");
    let cwd = cx.subject.new_cwd()?;
    let (answer, _) = client.try_session(merged(json!({"cwd": cwd}), more.clone())).await?;
    if answer.result().is_some() {
        return Err(Stop::wanted(wanted, &answer).at("result"));
    }
    if cx.subject.offers(Capability::List) && cx.subject.settings.remote_cwd.is_none() {
        let listed = listing::all_in(client, &cwd).await.unwrap_or_default();
        if listed.iter().any(|session| session["cwd"] == cwd) {
            return Err(Stop::wrong(format!("a system prompt {what} still made a session")));
        }
    }
    let session = client.session().await?;
    for way in reopening(cx) {
        let (method, params) = session.reopening(way, more.clone());
        let answer = client.peer.call(method, params).await?;
        if answer.result().is_some() {
            return Err(Stop::wanted(format_args!("{wanted} in {method}"), &answer).at("result"));
        }
    }
    Ok(format!("a system prompt {what} was refused"))
}

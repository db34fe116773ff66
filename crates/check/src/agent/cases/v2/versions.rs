//! How the agent takes versions that it lacks, and a second `initialize`.

use interop_engine::{CaseResult, Message, RpcError, Stop};
use interop_protocol::code;
use interop_wire::Transport;
use serde_json::{Value, json};

use crate::agent::cases::handshake::{NEWEST, give_for_start};
use crate::agent::client::Client;
use crate::agent::context::Context;
use crate::agent::refusal::refused;

pub async fn unsupported(cx: Context) -> Result<(), Stop> {
    let mut client = cx.untouched(json!({}), None).await?;
    let is_http = cx.subject.transport() == Transport::Http;
    for asked in [json!(0), json!("2"), json!(-1), json!(NEWEST + 1)] {
        client.on_purpose("init.1 init.2 schema.1 version.8 ws.2");
        let answer = match client.initialize(json!({"protocolVersion": asked})).await {
            // A server has no connection to answer on, and may say so by a status.
            Err(stop) if is_http => return Err(Stop::unexercised(stop)),
            Err(stop) => return give_for_start(&cx, "version.2", &client, Err(stop)).await,
            Ok(answer) => answer,
        };
        match asked == 0 {
            true => cx.give("version.2", is_turned_down(&client, &answer, is_http).await)?,
            false => cx.give(
                "version.3",
                client.has_code(&answer, RpcError::INVALID_PARAMS, &format!("the version {asked}")),
            )?,
        }
        if is_http || answer.result().is_some() {
            client.hang_up().await;
            client = cx.untouched(json!({}), None).await?;
        }
    }
    Ok(())
}

async fn is_turned_down(client: &Client, answer: &Message, is_http: bool) -> CaseResult {
    let held = client.has_code(answer, code::UNSUPPORTED_VERSION, "version 0")?;
    let data = &answer["error"]["data"];
    let mut supported = data["supported"].as_array().into_iter().flatten();
    if data["requested"] != 0 || !supported.any(|it| *it == client.version.number()) {
        return Err(Stop::wanted("`data.requested` and `data.supported`", answer).at("error"));
    }
    if !is_http && let (made, Some(_)) = client.try_session(Value::Null).await? {
        return Err(Stop::wanted("no session after a failed handshake", &made).at("result"));
    }
    Ok(held)
}

pub async fn unreadable(cx: Context) -> Result<(), Stop> {
    let client = cx.untouched(json!({}), None).await?;
    let params = json!({"protocolVersion": NEWEST, "info": 42, "capabilities": 42});
    let verdict = client.initialize(params).await.and_then(|answer| {
        let what = "a newer version whose parameters have another form";
        answer
            .result()
            .map(|_| format!("{what} got a result"))
            .ok_or_else(|| refused(what, &answer))
    });
    give_for_start(&cx, "version.4", &client, verdict).await
}

pub async fn repeat(cx: Context) -> Result<(), Stop> {
    if cx.subject.transport() == Transport::Http {
        return Err(Stop::skipped("over HTTP each `initialize` opens a connection"));
    }
    let client = cx.untouched(json!({}), None).await?;
    client.initialize(Value::Null).await?;
    client.on_purpose("version.8");
    cx.test("version.5", async {
        let early = client.initialize(Value::Null).await?;
        early
            .result()
            .ok_or_else(|| refused("a second `initialize` before any other request", &early))?;
        client.try_session(Value::Null).await?;
        client.has_code(
            &*client.initialize(Value::Null).await?,
            RpcError::INVALID_REQUEST,
            "`initialize` after another request",
        )
    })
    .await
}

//! Unusual handshakes, clients with few capabilities, and the login.

use interop_engine::{CaseResult, RpcError, Stop, StopKind};
use interop_protocol::{Capability, Version, code, merged, method};
use interop_wire::Transport;
use serde_json::{Value, json};

use super::file_errand::FileErrand;
use super::tools::QUESTION;
use crate::agent::client::Client;
use crate::agent::context::Context;
use crate::agent::refusal::refused;

/// The highest version that the schema allows, which no agent speaks.
pub const NEWEST: u64 = 65_535;

pub async fn newer_version(cx: Context) -> Result<(), Stop> {
    let client = cx.untouched(json!({}), None).await?;
    client.on_purpose("schema.2");
    // An agent that also speaks version 2 reads the request as one of that, which needs these.
    let info = json!({"name": "acp-run", "version": env!("CARGO_PKG_VERSION")});
    let params = json!({"protocolVersion": NEWEST, "info": info, "capabilities": {}});
    let verdict = client.initialize(params).await.and_then(|answer| {
        let result = answer.result().ok_or_else(|| refused("a newer version", &answer))?;
        match &result["protocolVersion"] {
            version if version == NEWEST => {
                Err(Stop::wanted("a version that the agent speaks", &answer).at("protocolVersion"))
            }
            version
                if version.as_u64().is_some_and(|it| it < client.version.number().into())
                    && client.version != Version::V1 =>
            {
                Err(Stop::wanted("the agent's highest version", &answer).at("protocolVersion"))
            }
            version => Ok(format!("asked for version {NEWEST}, it chose {version}")),
        }
    });
    give_for_start(&cx, "init.7", &client, verdict).await
}

pub async fn too_early(cx: Context) -> Result<(), Stop> {
    let transport = cx.subject.transport();
    if transport == Transport::Http {
        return Err(Stop::skipped("over HTTP there is no connection before initialize"));
    }
    let client = cx.untouched(json!({}), None).await?;
    client.on_purpose("init.1 ws.2");
    let (method, params) = client.new_session()?;
    let starting = client.peer.within(cx.subject.options.startup_timeout);
    let answer = starting.call(method, params).await;
    if transport == Transport::Ws {
        let seen = answer.as_ref().map_or_else(ToString::to_string, |it| format!("it sent {it}"));
        cx.give("ws.3", Ok(format!("to session/new as the first message: {seen}")))?;
        if answer.as_ref().is_err_and(|stop| stop.kind == StopKind::Closed) {
            return Err(Stop::unexercised("the agent closed the socket instead"));
        }
    }
    let verdict = answer.and_then(|answer| {
        client.adopt(&answer);
        client.has_code(&answer, RpcError::INVALID_REQUEST, "session/new before initialize")
    });
    give_for_start(&cx, "init.9", &client, verdict).await
}

pub async fn unknown_capability(cx: Context) -> Result<(), Stop> {
    let future = json!({"futureCapability": {"level": 2}, "_meta": {"example.com/own": true}});
    let client = cx.untouched(merged(cx.subject.all_capabilities(), future), None).await?;
    client.on_purpose("schema.2 ext.4");
    let verdict = client.greet().await.map(|_| "an unknown capability was passed over".to_owned());
    give_for_start(&cx, "init.12", &client, verdict).await
}

pub async fn bare_client(cx: Context) -> Result<(), Stop> {
    limited_client(&cx, "no capabilities", json!({}), false).await
}

pub async fn read_only_client(cx: Context) -> Result<(), Stop> {
    let capabilities =
        cx.subject.version.advertise([Capability::ReadFile, Capability::Elicitation]);
    limited_client(&cx, "a client that only reads", capabilities, true).await
}

/// Tempts the agent to use what this client lacks, for the monitor to see.
pub async fn limited_client(
    cx: &Context,
    what: &str,
    offered: Value,
    ask: bool,
) -> Result<(), Stop> {
    let client = cx.untouched(offered, None).await?;
    let session = async {
        client.greet().await?;
        client.session().await
    };
    let session = match session.await {
        Ok(session) => session,
        Err(stop) => return give_for_start(cx, "init.11", &client, Err(stop)).await,
    };
    cx.test("init.11", async {
        if cx.may_prompt() {
            let mut errand = FileErrand::new(&client, &session);
            errand.allow(cx).await?.end().await?;
            // Without the client's terminal and files, an agent works in another way.
            errand.misplaced().map_or(Ok(()), |stray| cx.give("session.4", Err(stray)))?;
            if ask {
                client.prompt(&session, QUESTION).await?.end().await?;
            }
        }
        Ok(format!("it works with {what}"))
    })
    .await
}

/// An agent that cannot run twice at once dies or hangs at any start, and not at ours alone. An
/// ordinary start tells the two apart.
pub async fn give_for_start(
    cx: &Context,
    rule: &str,
    client: &Client,
    verdict: CaseResult,
) -> Result<(), Stop> {
    if verdict.as_ref().is_err_and(|it| matches!(it.kind, StopKind::Closed | StopKind::Timeout)) {
        client.hang_up().await;
        cx.new_client().await?;
    }
    cx.give(rule, verdict)
}

pub async fn auth_status(cx: Context) -> Result<(), Stop> {
    // Only a connection that has not logged in can show that no login is needed.
    let client = match cx.subject.settings.auth_method {
        None => cx.client().await?,
        Some(_) => {
            let client = cx.untouched(cx.subject.all_capabilities(), None).await?;
            client.initialize(Value::Null).await?;
            client
        }
    };
    cx.test("auth.7", async {
        let first = client.peer.call(method::AUTH_STATUS, json!({})).await?;
        if first.error_code() == Some(code::AUTH_REQUIRED) {
            return Err(refused("auth/status without a login", &first));
        }
        let second = client.peer.call(method::AUTH_STATUS, json!({})).await?;
        let [before, after] = [&first, &second].map(|answer| answer["result"]["state"].as_str());
        match (before, after) {
            (Some(before), Some(after)) if before == after => {
                Ok(format!("it said `{after}` twice"))
            }
            // The agent may still have been finding out.
            (Some(before), Some(after)) if ![before, after].contains(&"unknown") => {
                Err(Stop::wanted(format_args!("`{before}` again"), &second).at("state"))
            }
            _ => Err(Stop::unexercised(format!("auth/status gave no firm state: {first}"))),
        }
    })
    .await
}

pub async fn logout(cx: Context) -> Result<(), Stop> {
    if !cx.subject.settings.allow_logout {
        return Err(Stop::unexercised("logout is called only with --allow-logout"));
    }
    let (method, params) = cx.subject.version.logout();
    let client = cx.client().await?;
    let first = client.succeeds(method, params.clone()).await;
    cx.give("auth.6", first.clone())?;
    if first.is_ok() && cx.binds("auth.14") {
        cx.give("auth.14", client.succeeds(method, params).await)?;
    }
    Ok(())
}

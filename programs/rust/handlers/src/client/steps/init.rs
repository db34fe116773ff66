//! The handshake and authentication.

use agent_client_protocol::v1::schema::{AuthenticateRequest, LogoutRequest};
use serde_json::{Value, json};

use super::Stage;
use super::update::covers;
use crate::client::Host;
use crate::client::connection::Connection;
use crate::client::failure::{Failure, Verdict, require};

pub const AUTH_METHOD: &str = "interop-auth";

/// Opening the connection has checked the version.
pub fn initialize(stage: &Stage) -> String {
    let greeting = &stage.agent.greeting;
    let key = info_key(stage);
    format!("protocolVersion={} {key}={}", greeting["protocolVersion"], greeting[key])
}

fn info_key(stage: &Stage) -> &'static str {
    if stage.agent.version == 1 { "agentInfo" } else { "info" }
}

pub async fn refused_version(host: &Host) -> Verdict {
    let wanted = json!({"code": -32022, "data": {"requested": 1, "supported": [2]}});
    match Connection::open_v1(host).await {
        Err(Failure::Refused { error, .. }) => {
            require(covers(&json!(error), &wanted), format!("the error {wanted}"), error)
        }
        opened => Err(Failure::mismatch(format!("the error {wanted}"), opened?.greeting)),
    }
}

pub fn agent_capabilities(stage: &Stage) -> Verdict {
    stage.advertises("loadSession")?;
    for method in ["list", "resume", "close", "delete"] {
        stage.advertises(&format!("sessionCapabilities.{method}"))?;
    }
    Ok("load, list, resume, close and delete".into())
}

pub fn agent_info(stage: &Stage) -> Verdict {
    let info = &stage.agent.greeting[info_key(stage)];
    let ours = info["name"].as_str().is_some_and(|name| name.starts_with("interop-"));
    require(ours, "a name that starts with interop-", info)
}

pub async fn client_capabilities(stage: &Stage<'_>) -> Verdict {
    echoed(stage, "fs.readTextFile, fs.writeTextFile and terminal", |echo| {
        let flags = [&echo["fs"]["readTextFile"], &echo["fs"]["writeTextFile"], &echo["terminal"]];
        flags.into_iter().all(|flag| *flag == true)
    })
    .await
}

pub async fn config_boolean(stage: &Stage<'_>) -> Verdict {
    let holds = |echo: &Value| !echo["session"]["configOptions"]["boolean"].is_null();
    echoed(stage, "session.configOptions.boolean", holds).await
}

async fn echoed(stage: &Stage<'_>, wanted: &str, holds: impl Fn(&Value) -> bool) -> Verdict {
    let holds = |chunks: &[&str]| serde_json::from_str(&chunks.concat()).is_ok_and(|e| holds(&e));
    stage.turn().await?.expect_chunks(format!("{wanted} in the echo"), holds).await
}

pub fn auth_methods(stage: &Stage) -> Verdict {
    offers(stage, &format!("the method {AUTH_METHOD}"), |method| method["id"] == AUTH_METHOD)
}

pub fn terminal_auth(stage: &Stage) -> Verdict {
    offers(stage, "interop-terminal-auth of type terminal", |method| {
        method["id"] == "interop-terminal-auth" && method["type"] == "terminal"
    })
}

fn offers(stage: &Stage, wanted: &str, is_wanted: impl Fn(&Value) -> bool) -> Verdict {
    let methods = &stage.agent.greeting["authMethods"];
    require(methods.as_array().is_some_and(|all| all.iter().any(is_wanted)), wanted, methods)
}

pub async fn authenticate(stage: &Stage<'_>) -> Verdict {
    stage.agent.call(AuthenticateRequest::new(AUTH_METHOD)).await?;
    Ok("authenticated".into())
}

pub async fn logout(stage: &Stage<'_>) -> Verdict {
    stage.agent.call(LogoutRequest::new()).await?;
    Ok("logged out".into())
}

//! The steps in v2. They send and read plain JSON, since the SDK's v2 types trail the schema.

mod prompts;
mod session;
mod sessions;
mod settings;
mod updates;
mod work;

use agent_client_protocol::UntypedMessage;
use interop_contract::fixtures;
use serde_json::json;

use self::session::Session;
use super::update::only_echo;
use super::{Stage, ext, init, services};
use crate::client::failure::{Failure, Verdict, same};

pub async fn play(stage: &Stage<'_>) -> Verdict {
    match stage.id {
        "init.initialize" => Ok(init::initialize(stage)),
        "init.agent-capabilities" => stage.advertises("session.delete"),
        "init.agent-info" => init::agent_info(stage),
        "auth.authenticate" => {
            settings::auth(stage, "auth/login", json!({"methodId": init::AUTH_METHOD})).await
        }
        "auth.logout" => settings::auth(stage, "auth/logout", json!({})).await,

        "session.new" => Ok(format!("sessionId={}", session(stage).await?.id)),
        "session.resume" => sessions::resume(stage).await,
        "session.resume-replay" => sessions::replay(stage).await,
        "session.list" => sessions::list(stage).await,
        "session.close" => sessions::close(stage).await,
        "session.delete" => sessions::delete(stage).await,
        "session.multi" => sessions::multi(stage).await,

        "prompt.message-id" => prompts::message_id(stage).await,
        "prompt.retry" => prompts::retry(stage).await,
        "prompt.during-work" => prompts::during_work(stage).await,
        "state.running" => work::running(stage).await,
        "state.requires-action" => work::requires_action(stage).await,

        "update.agent_message_chunk" => only_echo(&turn(stage).await?.common, &stage.prompt).await,
        "update.tool_call_update" => updates::tool_call(stage).await,
        "update.plan" => updates::plan(stage).await,
        "update.agent_thought_chunk" | "update.session_info_update" | "update.usage_update" => {
            updates::emitted(stage).await
        }
        id if let Some(reason) = id.strip_prefix("stop.") => {
            let session = session(stage).await?;
            session.start(&stage.prompt).await?;
            session.stops_with(reason).await
        }

        "config.on-new" => settings::on_new(stage).await,
        "config.select" => settings::set(stage, "model", "id", json!("model-b")).await,
        "config.boolean" => settings::set(stage, "verbose", "boolean", json!(true)).await,

        "perm.selected" => {
            let detail = says(stage, "permission: selected allow").await?;
            same("a count of permission requests of", 1, stage.agent.inbox.borrow().asked)?;
            Ok(detail)
        }
        "perm.cancelled" => work::permission_cancelled(stage).await,
        "perm.withdrawn" => work::permission_withdrawn(stage).await,
        "elicit.form" => {
            let content = &fixtures().elicitation.form_answer["content"];
            says(stage, &format!("elicit: accept {content}")).await
        }
        "cancel.prompt" => work::cancel(stage).await,

        "ext.agent-request" => says(stage, &format!("ext: {}", fixtures().ext.result)).await,
        "ext.agent-notification" => {
            turn(stage).await?;
            services::notified(stage, &fixtures().ext.notification, &fixtures().ext.params).await
        }
        "ext.client-request" => ext::client_request(stage).await,
        "ext.client-notification" => {
            let (method, params) = (&fixtures().ext.notification, fixtures().ext.params.clone());
            stage.agent.notify(UntypedMessage { method: method.clone(), params });
            says(stage, &format!("ext last: {method}")).await
        }
        _ => Err("unknown-step".into()),
    }
}

async fn session<'a>(stage: &Stage<'a>) -> Result<Session<'a>, Failure> {
    stage.advertises("session")?;
    Session::create(stage.agent, &stage.host.dir).await
}

/// Plays the step's prompt on a new session, to `end_turn`.
async fn turn<'a>(stage: &Stage<'a>) -> Result<Session<'a>, Failure> {
    let session = session(stage).await?;
    session.turn(&stage.prompt).await?;
    Ok(session)
}

/// Plays the step's prompt, which must yield this chunk.
async fn says(stage: &Stage<'_>, chunk: &str) -> Verdict {
    turn(stage).await?.common.expect_chunk(chunk).await
}

//! The steps, one module per group. `steps.json` has each one's prompt and rule.

mod big;
mod cancel;
mod config;
mod ext;
mod init;
mod raw;
mod services;
mod session;
mod transport;
mod update;
mod v2;

use agent_client_protocol::v1::schema::{NewSessionResponse, StopReason};
use interop_contract::Catalogue;

pub(super) use self::init::refused_version;
pub(super) use self::raw::RAW_STEPS;
use super::Host;
use super::connection::Connection;
use super::failure::{Failure, PROMPTLY, Verdict, require, within};
use super::inbox::Inbox;
use super::session::Session;

const MIB: usize = 1024 * 1024;

/// Plays a step on the main connection.
pub(super) async fn play(stage: &Stage<'_>) -> Verdict {
    if stage.agent.version == 2 {
        return v2::play(stage).await;
    }
    match stage.id {
        "init.initialize" => Ok(init::initialize(stage)),
        "init.agent-capabilities" => init::agent_capabilities(stage),
        "init.client-capabilities" => init::client_capabilities(stage).await,
        "init.auth-methods" => init::auth_methods(stage),
        "init.agent-info" => init::agent_info(stage),
        "init.config-boolean" => init::config_boolean(stage).await,
        "auth.authenticate" => init::authenticate(stage).await,
        "auth.logout" => init::logout(stage).await,
        "auth.logout-capability" => stage.advertises("auth.logout"),
        "auth.terminal" => init::terminal_auth(stage),

        "session.new" => session::new(stage).await,
        "session.load" => session::load(stage).await,
        "session.load-replay" => session::load_replay(stage).await,
        "session.resume" => session::resume(stage).await,
        "session.list" => session::list(stage).await,
        "session.close" => session::close(stage).await,
        "session.delete" => session::delete(stage).await,
        "session.multi" => session::multi(stage).await,
        "session.burst" => session::burst(stage).await,
        "session.fork" => session::fork(stage).await,

        "update.agent_message_chunk" => update::echo(stage).await,
        "update.tool_call_update" => {
            update::emitted(stage, &["tool_call", "tool_call_update"]).await
        }
        "update.tool_call-name" => update::tool_name(stage).await,
        "update.config_option_update" => config::emitted(stage).await,
        "update.unknown" => stage.says("after-unknown").await,
        id if let Some(kind) = id.strip_prefix("update.") => update::emitted(stage, &[kind]).await,
        "stop.max_tokens" => update::stop(stage, StopReason::MaxTokens).await,
        "stop.refusal" => update::stop(stage, StopReason::Refusal).await,
        "stop.max_turn_requests" => update::stop(stage, StopReason::MaxTurnRequests).await,
        "enum.tool_call" => update::unknown_tool_call(stage).await,
        "enum.plan" => update::unknown_plan(stage).await,
        "enum.stop" => update::unknown_stop(stage).await,
        "enum.audience" => update::unknown_audience(stage).await,

        "mode.set" => config::set_mode(stage).await,
        "config.on-new" => config::on_new(stage).await,
        "config.select" => config::select(stage).await,
        "config.boolean" => config::boolean(stage).await,
        "config.grouped" => config::grouped(stage).await,

        "perm.selected" => services::permission_selected(stage).await,
        "perm.cancelled" => services::permission_cancelled(stage).await,
        "fs.write" => services::write(stage).await,
        "fs.read" => services::read(stage).await,
        "fs.read-range" => services::read_range(stage).await,
        "fs.read-missing" => services::read_missing(stage).await,
        "term.run" => stage.says("terminal: hi exit=0").await,
        "term.kill" => stage.says_promptly("terminal killed").await,
        "elicit.form" => services::form(stage).await,
        "elicit.complete" => services::url_completed(stage).await,

        "cancel.prompt" => cancel::prompt(stage).await,
        "cancel.prompt-while-cancelling" => cancel::prompt_while_cancelling(stage).await,
        "cancel.grace" => cancel::grace(stage).await,
        "cancel.max-duration" => cancel::max_duration(stage).await,
        "cancel-request.client" => cancel::withdraw_prompt(stage).await,
        "cancel-request.agent" => stage.says_promptly("cancel-request sent").await,
        "cancel-request.unknown" => cancel::withdraw_unknown(stage).await,

        "ext.agent-request" => ext::agent_request(stage).await,
        "ext.agent-notification" => ext::agent_notification(stage).await,
        "ext.client-request" => ext::client_request(stage).await,
        "ext.client-notification" => ext::client_notification(stage).await,
        "meta.prompt" => ext::prompt_meta(stage).await,
        "meta.permission" => ext::permission_meta(stage).await,
        "error.method-not-found" => ext::method_not_found(stage).await,

        "big.prompt-1m" => big::prompt(stage, MIB).await,
        "big.update-1m" => big::update(stage, MIB).await,
        "big.prompt-8m" => big::prompt(stage, 8 * MIB).await,
        "big.update-8m" => big::update(stage, 8 * MIB).await,

        "http.reconnect" => transport::reconnect(stage).await,
        "stdio.eof-exit" => transport::eof_exit(stage).await,

        "raw.error-no-message" => raw::error_without_message(stage).await,
        "raw.null-id-response" => raw::null_id_response(stage).await,
        "raw.unknown-update" => stage.says("after-unknown").await,
        "raw.null-result" => raw::null_result(stage).await,
        _ => Err("unknown-step".into()),
    }
}

/// What a step works with.
pub(super) struct Stage<'a> {
    id: &'a str,
    host: &'a Host,
    agent: &'a Connection,
    /// The step's first prompt, if it has a fixed one.
    prompt: String,
}

impl<'a> Stage<'a> {
    /// Fails if the agent lacks a capability that the step requires. ACP forbids calling it anyway.
    pub fn new(host: &'a Host, agent: &'a Connection, id: &'a str) -> Result<Self, Failure> {
        agent.inbox.send_replace(Inbox::default());
        let step = Catalogue::builtin().step(id).and_then(|step| step.in_version(agent.version));
        let prompt = match &step {
            Some(step) => step.prompt.clone().unwrap_or_default(),
            None => id.replacen("raw.", "#raw ", 1),
        };
        let prompt = prompt.replace("{dir}", &host.dir.to_string_lossy());
        let stage = Self { id, host, agent, prompt };
        let required = step.iter().flat_map(|step| &step.requires);
        for capability in required.filter_map(|path| path.strip_prefix("agent.")) {
            stage.advertises(capability)?;
        }
        Ok(stage)
    }

    fn advertises(&self, path: &str) -> Verdict {
        let key = if self.agent.version == 1 { "agentCapabilities" } else { "capabilities" };
        let capabilities = &self.agent.greeting[key];
        let value = path.split('.').fold(capabilities, |value, key| &value[key]);
        require(*value == true || value.is_object(), format!("the capability {path}"), capabilities)
    }

    async fn session_with_state(&self) -> Result<(Session<'a>, NewSessionResponse), Failure> {
        Session::create(self.agent, &self.host.dir).await
    }

    async fn session(&self) -> Result<Session<'a>, Failure> {
        Ok(self.session_with_state().await?.0)
    }

    /// Plays the step's prompt on a new session, to `end_turn`.
    async fn turn(&self) -> Result<Session<'a>, Failure> {
        let session = self.session().await?;
        session.turn(&self.prompt).await?;
        Ok(session)
    }

    /// Plays the step's prompt, which must yield this chunk.
    async fn says(&self, chunk: &str) -> Verdict {
        self.turn().await?.expect_chunk(chunk).await
    }

    async fn says_promptly(&self, chunk: &str) -> Verdict {
        within(PROMPTLY, &format!("the chunk {chunk:?} and end_turn"), self.says(chunk)).await
    }
}

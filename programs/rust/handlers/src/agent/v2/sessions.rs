//! The methods that create, resume, list and configure sessions.

use std::collections::HashSet;
use std::path::PathBuf;

use agent_client_protocol::v1::schema::{
    EnvVariable, McpServer, McpServerStdio, SessionConfigOptionValue, SessionId,
};
use agent_client_protocol::{Responder, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::work::state;
use super::{Router, fixtures, prompt};
use crate::agent::mcp;
use crate::agent::sessions::{PAGE_SIZE, checked, reopen};
use crate::agent::settings::Settings;
use crate::agent::store::Session;
use crate::message::invalid;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Setup {
    cwd: PathBuf,
    additional_directories: Option<Vec<PathBuf>>,
    mcp_servers: Option<Vec<Server>>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Server {
    Stdio {
        name: String,
        command: PathBuf,
        args: Option<Vec<String>>,
        env: Option<Vec<EnvVariable>>,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resume {
    session_id: SessionId,
    replay_from: Option<Value>,
    #[serde(flatten)]
    setup: Setup,
}

#[derive(Deserialize)]
pub struct List {
    cwd: Option<PathBuf>,
    cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetOption {
    session_id: SessionId,
    config_id: String,
    #[serde(flatten)]
    value: OptionValue,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum OptionValue {
    Id { value: String },
    Boolean { value: bool },
}

impl Router {
    pub(super) fn new_session(&self, setup: Setup, responder: Responder) -> Result<()> {
        let (cwd, servers) = self.accept(setup)?;
        let mut store = self.peer.agent.store();
        let session = store.create(cwd, Settings::default());
        let result = json!({"sessionId": session.id});
        self.activate(session, &servers, result, responder)
    }

    pub(super) fn resume(&self, request: Resume, responder: Responder) -> Result<()> {
        let Resume { session_id: id, replay_from, setup } = request;
        if replay_from.as_ref().is_some_and(|cursor| cursor["type"] != "start") {
            return Err(invalid(r#"replayFrom must be {"type":"start"}"#));
        }
        let (cwd, servers) = self.accept(setup)?;
        let mut store = self.peer.agent.store();
        let session = reopen(&mut store, &id, cwd)?;
        let send = |update| self.peer.update(&id, update);
        if replay_from.is_some() {
            for remembered in &session.history {
                prompt::replay(remembered, send)?;
            }
            send(json!({"sessionUpdate": "replay_complete"}));
        }
        let title = fixtures::title(&session.settings);
        send(json!({"sessionUpdate": "session_info_update", "title": title}));
        send(state(session.work.as_mut().map_or("idle", |work| work.join(&self.peer))));
        self.activate(session, &servers, json!({}), responder)
    }

    /// The folder and the MCP servers of a session, if the agent can take them.
    fn accept(&self, setup: Setup) -> Result<(PathBuf, Vec<McpServer>)> {
        if setup.additional_directories.iter().flatten().any(|path| !path.is_absolute()) {
            return Err(invalid("additionalDirectories must be absolute paths"));
        }
        let mut names = HashSet::new();
        let servers = setup.mcp_servers.into_iter().flatten().map(|server| {
            let Server::Stdio { name, command, args, env } = server;
            if !self.peer.agent.starts_mcp_servers {
                return Err(invalid("this agent starts MCP servers only on stdio"));
            } else if !names.insert(name.clone()) {
                return Err(invalid(&format!("two MCP servers are called {name}")));
            }
            let server = McpServerStdio::new(name, command).args(args.unwrap_or_default());
            Ok(McpServer::Stdio(server.env(env.unwrap_or_default())))
        });
        Ok((checked(setup.cwd)?, servers.collect::<Result<_>>()?))
    }

    /// Starts the session's MCP servers, and responds once they have been greeted.
    fn activate(
        &self,
        session: &mut Session,
        servers: &[McpServer],
        mut result: Value,
        responder: Responder,
    ) -> Result<()> {
        result["configOptions"] = fixtures::config_options(&session.settings);
        if session.settings.has_commands {
            result["availableCommands"] = fixtures::commands();
        }
        if servers.is_empty() {
            session.mcp_servers.clear();
            return responder.respond(result);
        }
        let (trees, greeted) = mcp::start(servers, &session.cwd, self.peer.agent.language);
        session.mcp_servers = trees;
        self.peer.tasks.spawn(&self.peer.cx, responder, async move {
            greeted.await;
            Ok(result)
        })
    }

    pub(super) fn list(&self, request: List) -> Result<Value> {
        let cwd = request.cwd.map(checked).transpose()?;
        let store = self.peer.agent.store();
        let sessions = store.by_activity(request.cursor.as_deref());
        let mut sessions = sessions.ok_or_else(|| invalid("unknown cursor"))?;
        sessions.retain(|session| cwd.as_ref().is_none_or(|cwd| *cwd == session.cwd));
        let page = sessions.iter().take(PAGE_SIZE).map(|session| {
            let title = fixtures::title(&session.settings);
            json!({"sessionId": session.id, "cwd": session.cwd, "title": title})
        });
        let mut result = json!({"sessions": page.collect::<Value>()});
        if sessions.len() > PAGE_SIZE {
            result["nextCursor"] = store.cursor_after(sessions[PAGE_SIZE - 1]).into();
        }
        Ok(result)
    }

    pub(super) fn set_config_option(&self, request: SetOption) -> Result<Value> {
        let value = match request.value {
            OptionValue::Id { value } => SessionConfigOptionValue::ValueId { value: value.into() },
            OptionValue::Boolean { value } => SessionConfigOptionValue::Boolean { value },
        };
        let mut store = self.peer.agent.store();
        let settings = &mut store.open(&request.session_id)?.settings;
        settings.set(&request.config_id, value, true)?;
        Ok(json!({"configOptions": fixtures::config_options(settings)}))
    }
}

//! The client at the other end of a connection: its handshake, its login, and the way to it.

use std::sync::Arc;
use std::time::Instant;

use agent_client_protocol::v1::schema::SessionId;
use agent_client_protocol::{Client, ConnectionTo, Result, UntypedMessage};
use interop_contract::fixtures;
use serde_json::{Value, json};

use super::fixtures::renamed;
use crate::agent::router::Tasks;
use crate::agent::{Agent, assert_step};
use crate::message::invalid;

const LOGIN_METHOD: &str = "interop-auth";

pub(in crate::agent) struct Peer {
    pub(super) agent: Arc<Agent>,
    pub(super) tasks: Tasks,
    pub(super) cx: ConnectionTo<Client>,
    /// As they were sent, unknown keys included.
    pub(super) capabilities: Value,
}

impl Peer {
    /// Reads the params of `initialize`. Those of a newer version need not be readable.
    pub fn greet(
        agent: Arc<Agent>,
        tasks: Tasks,
        cx: ConnectionTo<Client>,
        mut params: Value,
        is_newer: bool,
    ) -> Result<Self> {
        let info = &params["info"];
        if !(is_newer || info["name"].is_string() && info["version"].is_string()) {
            return Err(invalid("info must have a name and a version"));
        }
        Ok(Self { agent, tasks, cx, capabilities: params["capabilities"].take() })
    }

    pub fn initialize_result(&self) -> Value {
        let terminal = self.has("auth", "terminal");
        let mut v1 = fixtures().initialize_response(self.agent.language, terminal);
        let mut logins = v1["authMethods"].take();
        for login in logins.as_array_mut().into_iter().flatten() {
            *login = renamed(login.take(), "id", "methodId");
            if login["type"].is_null() {
                login["type"] = "agent".into();
            }
        }
        let mut session = json!({"delete": {}});
        if self.agent.starts_mcp_servers {
            session["mcp"] = json!({"stdio": {}});
        }
        json!({
            "protocolVersion": 2,
            "info": v1["agentInfo"],
            "capabilities": {"session": session},
            "authMethods": logins,
        })
    }

    pub(super) fn has(&self, group: &str, capability: &str) -> bool {
        self.capabilities[group][capability].is_object()
    }

    pub(super) fn update(&self, session: &SessionId, update: Value) {
        let mut params = json!({"sessionId": session});
        params["update"] = update;
        self.notify("session/update", params);
    }

    /// A session outlives its connections, so one that has ended is no error.
    pub(super) fn notify(&self, method: &str, params: Value) {
        let _ = self.cx.send_notification(UntypedMessage { method: method.to_owned(), params });
    }
}

pub(super) fn login(params: &Value) -> Result<Value> {
    let method = params["methodId"].as_str().ok_or_else(|| invalid("methodId must be a string"))?;
    let is_known = method == LOGIN_METHOD;
    assert_step("auth.authenticate", Instant::now(), is_known, LOGIN_METHOD, method);
    if is_known { Ok(json!({})) } else { Err(invalid(&format!("cannot log in with {method}"))) }
}

//! What a client sends after the handshake.

use serde_json::{Value, json};

use crate::{Call, Capability, Version, merged, method};

/// The ways to take up an earlier session.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reopen {
    /// The agent sends the session's history again.
    WithReplay,
    /// It does not.
    WithoutReplay,
}

impl Reopen {
    /// Both ways.
    pub const ALL: [Self; 2] = [Self::WithReplay, Self::WithoutReplay];

    /// What the agent needs for it.
    pub fn capability(self) -> Capability {
        match self {
            Self::WithReplay => Capability::Replay,
            Self::WithoutReplay => Capability::Resume,
        }
    }
}

impl Version {
    /// The method that logs in.
    pub fn login_method_name(self) -> &'static str {
        match self {
            Self::V1 => method::v1::AUTHENTICATE,
            Self::V2 => method::v2::LOGIN,
        }
    }

    /// Logs in by the login method with this id.
    pub fn login(self, id: &str) -> Call {
        (self.login_method_name(), json!({"methodId": id}))
    }

    /// Logs out.
    pub fn logout(self) -> Call {
        match self {
            Self::V1 => (method::v1::LOGOUT, json!({})),
            Self::V2 => (method::v2::LOGOUT, json!({})),
        }
    }

    /// Makes a session in this folder, with no MCP server.
    pub fn new_session(self, cwd: &str) -> Call {
        (method::NEW_SESSION, json!({"cwd": cwd, "mcpServers": []}))
    }

    /// Takes up an earlier session.
    pub fn reopen(self, session: &str, cwd: &str, way: Reopen) -> Call {
        let params = merged(json!({"sessionId": session}), self.new_session(cwd).1);
        match (self, way) {
            (Self::V1, Reopen::WithReplay) => (method::v1::LOAD, params),
            (Self::V2, Reopen::WithReplay) => {
                (method::RESUME, merged(params, json!({"replayFrom": {"type": "start"}})))
            }
            (_, Reopen::WithoutReplay) => (method::RESUME, params),
        }
    }

    /// Where an agent advertises `session/fork`, which is unstable.
    pub fn fork_path(self) -> &'static str {
        match self {
            Self::V1 => "sessionCapabilities.fork",
            Self::V2 => "session.fork",
        }
    }

    /// Sends these content blocks as a prompt.
    pub fn prompt(self, session: &str, blocks: Vec<Value>) -> Call {
        (method::PROMPT, json!({"sessionId": session, "prompt": blocks}))
    }

    /// Sets a session's mode, if this version has modes.
    pub fn set_mode(self, session: &str, mode: &Value) -> Option<Call> {
        let params = json!({"sessionId": session, "modeId": mode});
        (self == Self::V1).then_some((method::v1::SET_MODE, params))
    }

    /// The mode in the result that set up a session, if it has one.
    pub fn mode_in(self, result: &Value) -> Option<&Value> {
        match self {
            Self::V1 => result["modes"].get("currentModeId"),
            Self::V2 => None,
        }
    }

    /// The modes that it lists.
    pub fn modes_in(self, result: &Value) -> Vec<&Value> {
        let listed = result["modes"]["availableModes"].as_array().filter(|_| self == Self::V1);
        listed.into_iter().flatten().map(|mode| &mode["id"]).collect()
    }

    /// The mode that an update announces.
    pub fn mode_in_update(self, update: &Value) -> Option<&Value> {
        update.get("currentModeId").filter(|_| self == Self::V1)
    }

    /// What a diff says that its file held before and holds now. Version 2 has a patch instead.
    pub fn texts_in_diff(self, diff: &Value) -> Option<(Option<&str>, &str)> {
        Some((diff["oldText"].as_str(), diff["newText"].as_str().filter(|_| self == Self::V1)?))
    }

    /// The key of a config option's id.
    pub fn option_id_key(self) -> &'static str {
        match self {
            Self::V1 => "id",
            Self::V2 => "configId",
        }
    }

    /// The parameters, but for the session, that give a config option this value.
    pub fn option_change(self, option: &Value, value: &Value) -> Value {
        match value.is_boolean() {
            true => json!({"configId": option, "type": "boolean", "value": value}),
            false if self == Self::V1 => json!({"configId": option, "value": value}),
            false => json!({"configId": option, "type": "id", "value": value}),
        }
    }

    /// An entry of `mcpServers` that the agent starts as a process.
    pub fn stdio_server(self, name: &str, command: &str, args: &[&str], env: &[Value]) -> Value {
        let server = json!({"name": name, "command": command, "args": args, "env": env});
        match self {
            Self::V1 => server,
            Self::V2 => merged(json!({"type": "stdio"}), server),
        }
    }
}

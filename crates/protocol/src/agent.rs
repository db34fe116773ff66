//! What an agent sends after the handshake.

use serde_json::{Value, json};

use crate::{Call, Version, content, merged, method};

impl Version {
    /// The notification that carries an update of a session.
    pub fn update(self, session: &str, update: Value) -> Call {
        (method::UPDATE, json!({"sessionId": session, "update": update}))
    }

    /// An update of this kind with one more block of the message that has the id `message`.
    pub fn chunk(self, kind: &str, message: &str, block: Value) -> Value {
        match (self, message) {
            (Self::V1, _) => json!({"sessionUpdate": kind, "content": block}),
        }
    }

    /// An update with more text of one of the agent's messages.
    pub fn say(self, message: &str, text: &str) -> Value {
        self.chunk("agent_message_chunk", message, content::text(text))
    }

    /// The kind of update that first tells of a tool call.
    pub fn tool_call_kind(self) -> &'static str {
        match self {
            Self::V1 => "tool_call",
        }
    }

    /// The update that first tells of a tool call with these fields.
    pub fn tool_call(self, fields: Value) -> Value {
        merged(json!({"sessionUpdate": self.tool_call_kind()}), fields)
    }

    /// An item of a tool call's content which says that a new file has this text.
    pub fn new_file_diff(self, path: &str, text: &str) -> Value {
        match self {
            Self::V1 => json!({"type": "diff", "path": path, "newText": text}),
        }
    }

    /// The parameters, but for the session, that ask permission for a tool call.
    pub fn permission(self, tool_call: Value, options: Value) -> Value {
        match self {
            Self::V1 => json!({"toolCall": tool_call, "options": options}),
        }
    }

    /// The tool call in the parameters of a request for permission.
    pub fn tool_call_in(self, params: &Value) -> &Value {
        match self {
            Self::V1 => &params["toolCall"],
        }
    }

    /// An entry of `availableCommands`.
    pub fn command(self, name: &str, description: &str, hint: Option<&str>) -> Value {
        let mut command = json!({"name": name, "description": description});
        if let Some(hint) = hint {
            command["input"] = json!({"hint": hint});
        }
        command
    }

    /// A config option of this type, with `more` of its members.
    pub fn option(self, id: &str, kind: &str, current: Value, more: Value) -> Value {
        let option =
            json!({self.option_id_key(): id, "name": id, "type": kind, "currentValue": current});
        merged(option, more)
    }

    /// The members that give a new session these modes, each with its name, if this version has modes.
    pub fn modes(self, current: &Value, all: &[&str]) -> Value {
        let all: Vec<_> = all.iter().map(|id| json!({"id": id, "name": id})).collect();
        match self {
            Self::V1 => json!({"modes": {"currentModeId": current, "availableModes": all}}),
        }
    }

    /// The update that tells of a session's mode, if this version has modes.
    pub fn mode_update(self, mode: &Value) -> Option<Value> {
        match self {
            Self::V1 => {
                Some(json!({"sessionUpdate": "current_mode_update", "currentModeId": mode}))
            }
        }
    }

    /// The update with a plan for a client that has advertised nothing about plans.
    pub fn plain_plan(self, entries: Value) -> Value {
        match self {
            Self::V1 => json!({"sessionUpdate": "plan", "entries": entries}),
        }
    }

    /// What ends a turn for this reason.
    pub fn end_turn(self, reason: &str) -> Value {
        match self {
            Self::V1 => json!({"stopReason": reason}),
        }
    }
}

//! What an agent sends after the handshake.

use serde_json::{Value, json};

use crate::{Call, Version, content, merged, method};

/// What an agent sends to end a turn.
#[derive(Debug, Clone)]
pub enum EndOfTurn {
    /// The result of the prompt.
    Result(Value),
    /// An update of the session. The prompt has a result of its own.
    Update(Value),
}

impl Version {
    /// The notification that carries an update of a session.
    pub fn update(self, session: &str, update: Value) -> Call {
        (method::UPDATE, json!({"sessionId": session, "update": update}))
    }

    /// An update of this kind with one more block of the message that has the id `message`.
    pub fn chunk(self, kind: &str, message: &str, block: Value) -> Value {
        match self {
            Self::V1 => json!({"sessionUpdate": kind, "content": block}),
            Self::V2 => json!({"sessionUpdate": kind, "messageId": message, "content": block}),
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
            Self::V2 => "tool_call_update",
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
            Self::V2 => {
                let lines: String = text.lines().map(|line| format!("+{line}\n")).collect();
                let head = format!("diff --git {path} {path}\n--- /dev/null\n+++ {path}\n");
                let text = format!("{head}@@ -0,0 +1,{} @@\n{lines}", text.lines().count());
                let changes = json!([{"operation": "add", "path": path}]);
                json!({"type": "diff", "changes": changes, "patch": {"format": "git_patch", "text": text}})
            }
        }
    }

    /// The parameters, but for the session, that ask permission for a tool call.
    pub fn permission(self, tool_call: Value, options: Value) -> Value {
        match self {
            Self::V1 => json!({"toolCall": tool_call, "options": options}),
            Self::V2 => {
                let title = tool_call["title"].as_str().unwrap_or("Allow this?").to_owned();
                let subject = json!({"type": "tool_call", "toolCall": tool_call});
                json!({"title": title, "subject": subject, "options": options})
            }
        }
    }

    /// The tool call in the parameters of a request for permission.
    pub fn tool_call_in(self, params: &Value) -> &Value {
        match self {
            Self::V1 => &params["toolCall"],
            Self::V2 => &params["subject"]["toolCall"],
        }
    }

    /// An entry of `availableCommands`.
    pub fn command(self, name: &str, description: &str, hint: Option<&str>) -> Value {
        let mut command = json!({"name": name, "description": description});
        if let Some(hint) = hint {
            command["input"] = match self {
                Self::V1 => json!({"hint": hint}),
                Self::V2 => json!({"type": "text", "hint": hint}),
            };
        }
        match self {
            Self::V1 => command,
            Self::V2 => merged(json!({"type": "command"}), command),
        }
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
            Self::V2 => json!({}),
        }
    }

    /// The update that tells of a session's mode, if this version has modes.
    pub fn mode_update(self, mode: &Value) -> Option<Value> {
        (self == Self::V1)
            .then(|| json!({"sessionUpdate": "current_mode_update", "currentModeId": mode}))
    }

    /// The update with a plan for a client that has advertised nothing about plans.
    pub fn plain_plan(self, entries: Value) -> Value {
        match self {
            Self::V1 => json!({"sessionUpdate": "plan", "entries": entries}),
            Self::V2 => {
                let plan = json!({"type": "items", "planId": "plain", "entries": entries});
                json!({"sessionUpdate": "plan_update", "plan": plan})
            }
        }
    }

    /// What ends a turn for this reason.
    pub fn end_turn(self, reason: &str) -> EndOfTurn {
        let reason = json!({"stopReason": reason});
        match self {
            Self::V1 => EndOfTurn::Result(reason),
            Self::V2 => EndOfTurn::Update(merged(state("idle"), reason)),
        }
    }

    /// The update that ends a turn with this error, if the version does not use the prompt's response.
    pub fn fail_turn(self, error: &Value) -> Option<Value> {
        (self == Self::V2)
            .then(|| merged(state("idle"), json!({"stopReason": "error", "error": error})))
    }

    /// The update that reports this state of a session's work, if the version has states.
    pub fn state(self, name: &str) -> Option<Value> {
        (self == Self::V2).then(|| state(name))
    }

    /// The update that echoes a prompt as the message `id`, and the prompt's result, if the version
    /// answers a prompt before its turn ends.
    pub fn accept_prompt(self, id: &str, blocks: &Value) -> Option<(Value, Value)> {
        let echo = || json!({"sessionUpdate": "user_message", "messageId": id, "content": blocks});
        (self == Self::V2).then(|| (echo(), json!({"messageId": id})))
    }
}

fn state(name: &str) -> Value {
    json!({"sessionUpdate": "state_update", "state": name})
}

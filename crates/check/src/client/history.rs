//! The earlier session that a client can list and load.

use interop_engine::Message;
use interop_protocol::{Version, content, method};
use serde_json::{Value, json};

/// The agent's last text in it.
pub(super) const EARLIER_WORDS: &str = "AcpRunCheckEarlier";

pub(super) fn listing(params: &Value) -> Value {
    let anywhere = || std::env::temp_dir().to_string_lossy().into();
    let cwd = Some(params["cwd"].clone()).filter(Value::is_string).unwrap_or_else(anywhere);
    json!({"sessions": [{"sessionId": "earlier", "cwd": cwd, "title": "An earlier check", "updatedAt": null}], "nextCursor": null})
}

/// The result of a request that takes up this session. It says with nulls that it has no settings.
pub(super) fn result(version: Version) -> Value {
    match version {
        Version::V1 => json!({"modes": null, "configOptions": null, "_meta": null}),
        Version::V2 => json!({"_meta": null}),
    }
}

/// Whether a request that takes up a session wants a replay.
pub(super) fn is_asked_for(request: &Message) -> bool {
    request.method() == Some(method::v1::LOAD) || !request["params"]["replayFrom"].is_null()
}

/// The updates that come before the answer to such a request.
pub(super) fn replay(version: Version, request: &Message, has_history: bool) -> Vec<Value> {
    let message = |kind: &str, text| match version {
        Version::V1 => version.chunk(&format!("{kind}_chunk"), "", content::text(text)),
        Version::V2 => {
            let id = format!("earlier-{kind}");
            json!({"sessionUpdate": kind, "messageId": id, "content": [content::text(text)]})
        }
    };
    let tool = json!({"toolCallId": "earlier", "title": "An earlier tool", "status": "completed"});
    let mut updates = Vec::new();
    if has_history && is_asked_for(request) {
        updates = vec![
            message("user_message", "An earlier question."),
            message("agent_thought", "An earlier thought."),
            version.tool_call(tool),
            message("agent_message", EARLIER_WORDS),
        ];
    }
    if let Some(idle) = version.state("idle") {
        updates.extend(is_asked_for(request).then(|| json!({"sessionUpdate": "replay_complete"})));
        updates.extend([json!({"sessionUpdate": "session_info_update", "title": "A check"}), idle]);
    }
    updates
}

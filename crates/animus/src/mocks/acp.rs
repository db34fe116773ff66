//! A script as an agent plays it over the Agent Client Protocol.

use std::path::Path;

use interop_mock_model::{Call, Script, Step};
use serde_json::{Value, json};
use shell_words::quote;

use super::streams::{GARBLED, TOOL, TOOL_OUTPUT};

/// The programs that speak nothing else.
pub(super) const ADAPTERS: [&str; 3] = ["claude-agent-acp", "claude-code-acp", "codex-acp"];
/// The arguments that make the other programs speak it, as a pattern of the shell.
pub(super) const ARGUMENTS: &str = "acp | --acp | --experimental-acp";
const PAUSE_MS: u32 = 50;

/// Shell source that serves until its input ends. It may keep a file in `folder`.
pub(super) fn source(script: &Script, session: &str, folder: &Path) -> String {
    let update = |update: Value| format!("update {}\n", quote(&update.to_string()));
    let chunk = |kind, text| {
        update(json!({"sessionUpdate": kind, "content": {"type": "text", "text": text}}))
    };
    let mut play = String::new();
    for step in script.steps() {
        play += &match step {
            Step::Say(text) => chunk("agent_message_chunk", text),
            Step::Think(text) => chunk("agent_thought_chunk", text),
            Step::Call(calls) => tools(&calls).into_iter().map(update).collect(),
            Step::PauseMs(ms) => format!("pause {}\n", ms.div_ceil(PAUSE_MS)),
            Step::Hold => format!("pause {}\n", i32::MAX),
            Step::Garble => format!("echo {}\n", quote(GARBLED)),
            // These are events of an HTTP API.
            Step::Error(_) | Step::ErrorOnce(_) | Step::Break | Step::TokenLimit | Step::Refuse => {
                continue;
            }
            Step::Count(_) => unreachable!("counts are spelled out"),
        };
    }
    // The name comes from a scenario file, and goes into JSON as it is.
    let name = session.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let (library, folder) = (include_str!("acp.sh"), folder.to_string_lossy());
    format!("{library}\nplay() {{\n:\n{play}}}\nserve {name} {}/closed-$$\n", quote(&folder))
}

/// All the calls, and then all their results.
fn tools(calls: &[Call]) -> Vec<Value> {
    let commands = calls.iter().filter_map(|call| match call {
        Call::Shell(command) => Some(command),
        _ => None,
    });
    let updates = commands.enumerate().map(|(n, command)| {
        let id = format!("call_{n}");
        let call = json!({
            "sessionUpdate": "tool_call", "toolCallId": id, "name": TOOL, "title": TOOL,
            "kind": "execute", "status": "in_progress", "rawInput": {"cmd": command},
        });
        let result = json!({
            "sessionUpdate": "tool_call_update", "toolCallId": id, "status": "completed",
            "content": [{"type": "content", "content": {"type": "text", "text": TOOL_OUTPUT}}],
            "rawOutput": TOOL_OUTPUT,
        });
        (call, result)
    });
    let (calls, results): (Vec<_>, Vec<_>) = updates.unzip();
    [calls, results].concat()
}

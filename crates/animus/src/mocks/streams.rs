//! A script as each command-line model program prints it.

use std::time::Duration;

use interop_mock_model::{Call, Script, Step};
use serde_json::{Value, json};

/// The tool that every call goes to, and what it returns.
pub(super) const TOOL: &str = "shell";
pub(super) const TOOL_OUTPUT: &str = "mock output\n";
pub(super) const GARBLED: &str = "{this is no JSON";

#[derive(Clone, Copy)]
pub(super) enum Program {
    Claude,
    Codex,
    Gemini,
    Opencode,
}

pub(super) enum Line {
    Print(String),
    Pause(Duration),
}

impl Program {
    pub const ALL: [Self; 4] = [Self::Claude, Self::Codex, Self::Gemini, Self::Opencode];

    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
        }
    }

    pub fn stream(self, script: &Script, session: &str) -> Vec<Line> {
        let print = |mut event: Value| {
            if let Self::Claude = self {
                event["session_id"] = session.into();
            }
            Line::Print(event.to_string())
        };
        let mut lines: Vec<_> = self.opening(session).into_iter().map(print).collect();
        let mut text = String::new();
        for step in script.steps() {
            match step {
                Step::Say(piece) => {
                    text += &piece;
                    lines.push(print(self.piece(&piece, &text)));
                }
                Step::Call(calls) => lines.extend(self.tools(&calls).into_iter().map(print)),
                Step::PauseMs(ms) => lines.push(Line::Pause(Duration::from_millis(ms.into()))),
                Step::Hold => lines.push(Line::Pause(Duration::from_secs(86_400))),
                Step::Garble => lines.push(Line::Print(GARBLED.to_owned())),
                // These are events of an HTTP API.
                Step::Error(_) | Step::ErrorOnce(_) | Step::Break => {}
                Step::Think(_) | Step::TokenLimit | Step::Refuse => {}
                Step::Count(_) => unreachable!("counts are spelled out"),
            }
        }
        lines.extend(self.ending(&text).into_iter().map(print));
        lines
    }

    fn opening(self, session: &str) -> Vec<Value> {
        match self {
            Self::Claude => vec![json!({"type": "system", "subtype": "init"})],
            Self::Codex => vec![
                json!({"type": "thread.started", "thread_id": session}),
                json!({"type": "turn.started"}),
            ],
            Self::Gemini => vec![json!({"session_id": session})],
            Self::Opencode => Vec::new(),
        }
    }

    fn piece(self, piece: &str, so_far: &str) -> Value {
        match self {
            Self::Claude => {
                let delta = json!({"type": "text_delta", "text": piece});
                json!({"type": "content_block_delta", "index": 0, "delta": delta})
            }
            Self::Codex => item(json!({"type": "agent_message", "text": so_far})),
            Self::Gemini => tagged("partialResult", json!({"text": piece})),
            Self::Opencode => tagged("text", piece.into()),
        }
    }

    /// All the calls, and then all their results.
    fn tools(self, calls: &[Call]) -> Vec<Value> {
        let commands = calls.iter().filter_map(|call| match call {
            Call::Shell(command) => Some(json!({"cmd": command})),
            _ => None,
        });
        let (uses, results): (Vec<_>, Vec<_>) =
            commands.enumerate().map(|(n, input)| self.tool(&format!("call_{n}"), input)).unzip();
        match self {
            Self::Claude => [("assistant", uses), ("user", results)]
                .map(|(role, content)| json!({"type": role, "message": {"content": content}}))
                .into(),
            _ => [uses, results].concat(),
        }
    }

    fn tool(self, id: &str, input: Value) -> (Value, Value) {
        match self {
            Self::Claude => (
                json!({"type": "tool_use", "id": id, "name": TOOL, "input": input}),
                json!({"type": "tool_result", "tool_use_id": id, "content": TOOL_OUTPUT}),
            ),
            Self::Codex => (
                item(json!({
                    "type": "function_call", "call_id": id, "name": TOOL,
                    "arguments": input.to_string(),
                })),
                item(json!({"type": "function_call_output", "call_id": id, "output": TOOL_OUTPUT})),
            ),
            Self::Gemini => (
                tagged("functionCall", json!({"name": TOOL, "args": input})),
                tagged(
                    "functionResponse",
                    json!({"name": TOOL, "response": {"output": TOOL_OUTPUT}}),
                ),
            ),
            Self::Opencode => (
                tagged("tool_use", json!({"id": id, "name": TOOL, "input": input})),
                tagged("tool_result", json!({"tool_use_id": id, "content": TOOL_OUTPUT})),
            ),
        }
    }

    fn ending(self, text: &str) -> Vec<Value> {
        let usage = json!({"input_tokens": 1, "output_tokens": text.split_whitespace().count()});
        match self {
            Self::Claude => {
                vec![
                    json!({"type": "result", "subtype": "success", "result": text, "is_error": false}),
                ]
            }
            Self::Codex => vec![json!({"type": "turn.completed", "usage": usage})],
            Self::Gemini => vec![json!({"response": text}), json!({"stats": usage})],
            Self::Opencode => vec![json!({"content": text})],
        }
    }
}

fn item(item: Value) -> Value {
    json!({"type": "item.completed", "item": item})
}

fn tagged(kind: &str, body: Value) -> Value {
    json!({"type": kind, kind: body})
}

//! Anthropic Messages.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{Api, history};
use crate::choice::Choice;
use crate::conversation::{Conversation, Entry, Offered, instructions, items, spoken};
use crate::reply::{Reply, TOKENS};

const SIGNATURE: &str = "bW9jaw==";

pub struct Messages;

impl Api for Messages {
    fn read<'a>(&self, request: &'a Value) -> Conversation<'a> {
        let entries = items(&request["messages"]).iter().flat_map(|message| {
            items(&message["content"]).iter().filter_map(|block| match block["type"].as_str() {
                Some("tool_result") => Some(Entry::ToolResult(&block["content"])),
                _ => spoken(&message["role"], block),
            })
        });
        let tools = items(&request["tools"]).iter();
        Conversation {
            entries: instructions(&request["system"]).chain(entries).collect(),
            tools: tools.filter_map(offered).collect(),
            format: request["output_config"]["format"]
                .get("schema")
                .or(request["output_format"].get("schema")),
            flaw: history::messages(items(&request["messages"])),
        }
    }

    fn choice<'a>(&self, request: &'a Value) -> Choice<'a> {
        Choice::of(&request["tool_choice"]["type"], [&request["tool_choice"]["name"]])
    }

    fn whole(&self, reply: &Reply) -> Value {
        let thought = (!reply.thought.is_empty()).then(|| thinking(&reply.thought, SIGNATURE));
        let said = (!reply.text.is_empty()).then(|| json!({"type": "text", "text": reply.text}));
        let calls = reply.numbered_calls().map(|(_, id, call)| {
            json!({"type": "tool_use", "id": id, "name": call.name, "input": call.arguments})
        });
        message(
            reply,
            thought.into_iter().chain(said).chain(calls).collect(),
            Some(stop_reason(reply)),
        )
    }

    fn opening(&self, reply: &Reply) -> Vec<Value> {
        let start = json!({"type": "message_start", "message": message(reply, json!([]), None)});
        let thought = (!reply.thought.is_empty()).then(|| block_start(0, thinking("", "")));
        [start].into_iter().chain(thought).collect()
    }

    fn thought(&self, _: &Reply, text: &str) -> Value {
        block_delta(0, json!({"type": "thinking_delta", "thinking": text}))
    }

    fn answering(&self, reply: &Reply) -> Vec<Value> {
        let mut events = Vec::new();
        if !reply.thought.is_empty() {
            events.push(block_delta(0, json!({"type": "signature_delta", "signature": SIGNATURE})));
            events.push(block_stop(0));
        }
        if !reply.text.is_empty() {
            events.push(block_start(text_index(reply), json!({"type": "text", "text": ""})));
        }
        events
    }

    fn piece(&self, reply: &Reply, text: &str) -> Value {
        block_delta(text_index(reply), json!({"type": "text_delta", "text": text}))
    }

    fn closing(&self, reply: &Reply) -> Vec<Value> {
        let first_call = text_index(reply) + usize::from(!reply.text.is_empty());
        let mut events: Vec<_> = (text_index(reply)..first_call).map(block_stop).collect();
        for (index, id, call) in reply.numbered_calls() {
            let index = first_call + index;
            let start = json!({"type": "tool_use", "id": id, "name": call.name, "input": {}});
            let input = json!({"type": "input_json_delta", "partial_json": call.json()});
            events.extend([
                block_start(index, start),
                block_delta(index, input),
                block_stop(index),
            ]);
        }
        events.push(json!({
            "type": "message_delta",
            "delta": {"stop_reason": stop_reason(reply), "stop_sequence": null},
            "usage": {"output_tokens": TOKENS},
        }));
        events.push(json!({"type": "message_stop"}));
        events
    }

    fn garbled_name(&self) -> Option<&'static str> {
        Some("content_block_delta")
    }
}

/// The API's own tools are declared by a dated type, and the model knows their schemas.
fn offered(declaration: &Value) -> Option<Offered<'_>> {
    static BUILT_IN: LazyLock<[(&str, Value); 2]> = LazyLock::new(|| {
        let text = json!({"type": "string"});
        let editor =
            json!({"command": {"enum": ["view", "create"]}, "path": text, "file_text": text});
        [
            ("bash_", json!({"properties": {"command": text}, "required": ["command"]})),
            ("text_editor_", json!({"properties": editor, "required": ["command", "path"]})),
        ]
    });
    let tool = Offered::of(declaration, "input_schema")?;
    let kind = declaration["type"].as_str().unwrap_or_default();
    let built_in = BUILT_IN.iter().find(|(start, _)| kind.starts_with(start));
    Some(built_in.map_or(tool, |(_, parameters)| Offered { parameters, ..tool }))
}

fn thinking(text: &str, signature: &str) -> Value {
    json!({"type": "thinking", "thinking": text, "signature": signature})
}

/// The index of the block of text, which follows any reasoning.
fn text_index(reply: &Reply) -> usize {
    usize::from(!reply.thought.is_empty())
}

fn stop_reason(reply: &Reply) -> &'static str {
    reply.ending_in(["max_tokens", "refusal", "tool_use", "end_turn"])
}

fn message(reply: &Reply, content: Value, stop_reason: Option<&str>) -> Value {
    json!({
        "id": format!("msg_{}", reply.id),
        "type": "message",
        "role": "assistant",
        "model": reply.model,
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": null,
        "usage": {"input_tokens": TOKENS, "output_tokens": TOKENS},
    })
}

fn block_start(index: usize, block: Value) -> Value {
    json!({"type": "content_block_start", "index": index, "content_block": block})
}

fn block_delta(index: usize, delta: Value) -> Value {
    json!({"type": "content_block_delta", "index": index, "delta": delta})
}

fn block_stop(index: usize) -> Value {
    json!({"type": "content_block_stop", "index": index})
}

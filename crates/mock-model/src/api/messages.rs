//! Anthropic Messages.

use serde_json::{Value, json};

use super::Api;
use crate::conversation::{Conversation, Entry, Offered, items, spoken};
use crate::reply::{Reply, TOKENS};

pub struct Messages;

impl Api for Messages {
    fn read<'a>(&self, request: &'a Value) -> Conversation<'a> {
        let entries = items(&request["messages"]).iter().flat_map(|message| {
            items(&message["content"]).iter().filter_map(|block| match block["type"].as_str() {
                Some("tool_result") => Some(Entry::ToolResult),
                _ => spoken(&message["role"], block),
            })
        });
        let tools = items(&request["tools"]).iter();
        Conversation {
            entries: entries.collect(),
            tools: tools.filter_map(|tool| Offered::of(tool, "input_schema")).collect(),
            format: request["output_config"]["format"].get("schema"),
        }
    }

    fn whole(&self, reply: &Reply) -> Value {
        let said = (!reply.text.is_empty()).then(|| json!({"type": "text", "text": reply.text}));
        let calls = reply.numbered_calls().map(|(_, id, call)| {
            json!({"type": "tool_use", "id": id, "name": call.name, "input": call.arguments})
        });
        message(reply, said.into_iter().chain(calls).collect(), Some(stop_reason(reply)))
    }

    fn opening(&self, reply: &Reply) -> Vec<Value> {
        let start = json!({"type": "message_start", "message": message(reply, json!([]), None)});
        let text = block_start(0, json!({"type": "text", "text": ""}));
        [start].into_iter().chain((!reply.text.is_empty()).then_some(text)).collect()
    }

    fn piece(&self, _: &Reply, text: &str) -> Value {
        block_delta(0, json!({"type": "text_delta", "text": text}))
    }

    fn closing(&self, reply: &Reply) -> Vec<Value> {
        let text_blocks = usize::from(!reply.text.is_empty());
        let mut events: Vec<_> = (0..text_blocks).map(block_stop).collect();
        for (index, id, call) in reply.numbered_calls() {
            let index = text_blocks + index;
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
}

fn stop_reason(reply: &Reply) -> &'static str {
    reply.ending("max_tokens", "tool_use", "end_turn")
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

//! OpenAI Chat Completions.

use serde_json::{Value, json};

use super::{Api, history};
use crate::choice::Choice;
use crate::conversation::{Conversation, Entry, Offered, items, message_text};
use crate::reply::{Reply, TOKENS};

pub struct Chat;

impl Api for Chat {
    fn read<'a>(&self, request: &'a Value) -> Conversation<'a> {
        let entries = items(&request["messages"]).iter().flat_map(|message| {
            if message["role"] == "tool" {
                vec![Entry::ToolResult(&message["content"])]
            } else {
                message_text(message)
            }
        });
        let tools = items(&request["tools"]).iter();
        let format = &request["response_format"];
        let wants_json = format["type"] == "json_schema" || format["type"] == "json_object";
        Conversation {
            entries: entries.collect(),
            tools: tools.filter_map(|tool| Offered::of(&tool["function"], "parameters")).collect(),
            format: wants_json.then(|| &format["json_schema"]["schema"]),
            flaw: history::chat(items(&request["messages"])),
        }
    }

    fn choice<'a>(&self, request: &'a Value) -> Choice<'a> {
        let choice = &request["tool_choice"];
        Choice::of(choice.get("type").unwrap_or(choice), [&choice["function"]["name"]])
    }

    fn whole(&self, reply: &Reply) -> Value {
        let mut message = json!({"role": "assistant", "content": reply.text});
        if !reply.thought.is_empty() {
            message["reasoning_content"] = json!(reply.thought);
        }
        if !reply.calls.is_empty() {
            let calls = reply.numbered_calls().map(|(_, id, call)| {
                let function = json!({"name": call.name, "arguments": call.json()});
                json!({"id": id, "type": "function", "function": function})
            });
            message["tool_calls"] = calls.collect();
        }
        finished(reply, completion(reply, "chat.completion", "message", message))
    }

    fn opening(&self, reply: &Reply) -> Vec<Value> {
        vec![chunk(reply, json!({"role": "assistant", "content": ""}))]
    }

    fn thought(&self, reply: &Reply, text: &str) -> Value {
        chunk(reply, json!({"reasoning_content": text}))
    }

    fn piece(&self, reply: &Reply, text: &str) -> Value {
        chunk(reply, json!({"content": text}))
    }

    fn closing(&self, reply: &Reply) -> Vec<Value> {
        let calls = reply.numbered_calls().flat_map(|(index, id, call)| {
            let function = json!({"name": call.name, "arguments": ""});
            // The real API cuts the arguments anywhere, and a client has to join them.
            let arguments = call.json();
            let (head, tail) = arguments.split_at(1);
            [
                json!({"index": index, "id": id, "type": "function", "function": function}),
                json!({"index": index, "function": {"arguments": head}}),
                json!({"index": index, "function": {"arguments": tail}}),
            ]
        });
        let calls = calls.map(|call| chunk(reply, json!({"tool_calls": [call]})));
        calls.chain([finished(reply, chunk(reply, json!({}))), json!("[DONE]")]).collect()
    }
}

fn completion(reply: &Reply, object: &str, key: &str, content: Value) -> Value {
    json!({
        "id": format!("chatcmpl-{}", reply.id),
        "object": object,
        "created": 0,
        "model": reply.model,
        "choices": [{"index": 0, key: content, "finish_reason": null}],
    })
}

fn chunk(reply: &Reply, delta: Value) -> Value {
    completion(reply, "chat.completion.chunk", "delta", delta)
}

fn finished(reply: &Reply, mut completion: Value) -> Value {
    completion["choices"][0]["finish_reason"] =
        reply.ending_in(["length", "content_filter", "tool_calls", "stop"]).into();
    completion["usage"] =
        json!({"prompt_tokens": TOKENS, "completion_tokens": TOKENS, "total_tokens": 2 * TOKENS});
    completion
}

//! OpenAI Responses. Nothing is stored, so each request must carry the whole conversation.

use serde_json::{Value, json};

use super::{Api, history};
use crate::choice::Choice;
use crate::conversation::{Conversation, Entry, Offered, instructions, items, message_text};
use crate::reply::{Reply, TOKENS};

pub struct Responses;

impl Api for Responses {
    fn read<'a>(&self, request: &'a Value) -> Conversation<'a> {
        let entries = items(&request["input"]).iter().flat_map(|item| match item.as_str() {
            Some(text) => vec![Entry::User(text)],
            None if item["type"] == "function_call_output" => {
                vec![Entry::ToolResult(&item["output"])]
            }
            None if item["role"].is_string() => message_text(item),
            None => Vec::new(),
        });
        let format = &request["text"]["format"];
        let wants_json = format["type"] == "json_schema" || format["type"] == "json_object";
        Conversation {
            entries: instructions(&request["instructions"]).chain(entries).collect(),
            tools: items(&request["tools"]).iter().flat_map(offered).collect(),
            format: wants_json.then(|| &format["schema"]),
            flaw: history::responses(request),
        }
    }

    fn choice<'a>(&self, request: &'a Value) -> Choice<'a> {
        let choice = &request["tool_choice"];
        Choice::of(choice.get("type").unwrap_or(choice), [&choice["name"]])
    }

    fn whole(&self, reply: &Reply) -> Value {
        let mut response = begun(reply);
        response["status"] = status(reply).into();
        if status(reply) == "incomplete" {
            response["incomplete_details"] =
                json!({"reason": reply.ending_in(["max_output_tokens", "content_filter", "", ""])});
        }
        response["output"] = output(reply).into();
        response["usage"] = json!({
            "input_tokens": TOKENS,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": TOKENS,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": 2 * TOKENS,
        });
        response
    }

    fn opening(&self, reply: &Reply) -> Vec<Value> {
        let mut events = Vec::from(
            ["response.created", "response.in_progress"]
                .map(|name| json!({"type": name, "response": begun(reply)})),
        );
        if !reply.thought.is_empty() {
            events.push(item_event("added", 0, reasoning(reply, json!([]))));
            events.push(summary_event(reply, "part.added", "part", summary("")));
        }
        events
    }

    fn thought(&self, reply: &Reply, text: &str) -> Value {
        summary_event(reply, "text.delta", "delta", text.into())
    }

    fn answering(&self, reply: &Reply) -> Vec<Value> {
        let mut events = Vec::new();
        if !reply.thought.is_empty() {
            events.push(summary_event(reply, "text.done", "text", json!(reply.thought)));
            events.push(summary_event(reply, "part.done", "part", summary(&reply.thought)));
            events.push(item_event("done", 0, output(reply).swap_remove(0)));
        }
        if !reply.text.is_empty() {
            events.push(item_event(
                "added",
                text_index(reply),
                message(reply, "in_progress", json!([])),
            ));
            events.push(text_event(reply, "content_part.added", "part", part("")));
        }
        events
    }

    fn piece(&self, reply: &Reply, text: &str) -> Value {
        text_event(reply, "output_text.delta", "delta", text.into())
    }

    fn closing(&self, reply: &Reply) -> Vec<Value> {
        let mut events = Vec::new();
        for (index, item) in output(reply).into_iter().enumerate().skip(text_index(reply)) {
            if item["type"] == "message" {
                events.push(text_event(reply, "output_text.done", "text", json!(reply.text)));
                events.push(text_event(reply, "content_part.done", "part", part(&reply.text)));
            } else {
                let mut empty = item.clone();
                empty["status"] = "in_progress".into();
                let arguments = std::mem::replace(&mut empty["arguments"], "".into());
                events.push(item_event("added", index, empty));
                events.push(json!({
                    "type": "response.function_call_arguments.delta",
                    "item_id": item["id"],
                    "output_index": index,
                    "delta": arguments,
                }));
                events.push(json!({
                    "type": "response.function_call_arguments.done",
                    "item_id": item["id"],
                    "output_index": index,
                    "name": item["name"],
                    "arguments": arguments,
                }));
            }
            events.push(item_event("done", index, item));
        }
        let end = format!("response.{}", status(reply));
        events.push(json!({"type": end, "response": self.whole(reply)}));
        events
    }

    fn garbled_name(&self) -> Option<&'static str> {
        Some("response.output_text.delta")
    }

    fn numbers_events(&self) -> bool {
        true
    }
}

/// The tool of a declaration, or the tools of a namespace.
fn offered(declaration: &Value) -> impl Iterator<Item = Offered<'_>> {
    let (namespace, tools) = match declaration["type"].as_str() {
        Some("namespace") => (declaration["name"].as_str(), items(&declaration["tools"])),
        _ => (None, std::slice::from_ref(declaration)),
    };
    let tools = tools.iter().filter_map(|tool| Offered::of(tool, "parameters"));
    tools.map(move |tool| Offered { namespace, ..tool })
}

fn begun(reply: &Reply) -> Value {
    json!({
        "id": format!("resp_{}", reply.id),
        "object": "response",
        "created_at": 0,
        "model": reply.model,
        "status": "in_progress",
        "output": [],
        "error": null,
        "incomplete_details": null,
        "parallel_tool_calls": true,
        "tool_choice": "auto",
        "tools": [],
    })
}

fn output(reply: &Reply) -> Vec<Value> {
    let said = message(reply, "completed", json!([part(&reply.text)]));
    let calls = reply.numbered_calls().map(|(_, id, call)| {
        let mut item = json!({
            "type": "function_call",
            "id": format!("fc_{id}"),
            "call_id": id,
            "status": "completed",
            "name": call.name,
            "arguments": call.json(),
        });
        if let Some(namespace) = &call.namespace {
            item["namespace"] = namespace.as_str().into();
        }
        item
    });
    let thought =
        (!reply.thought.is_empty()).then(|| reasoning(reply, json!([summary(&reply.thought)])));
    thought.into_iter().chain((!reply.text.is_empty()).then_some(said)).chain(calls).collect()
}

fn status(reply: &Reply) -> &'static str {
    reply.ending_in(["incomplete", "incomplete", "completed", "completed"])
}

/// The index of the message, which follows any reasoning.
fn text_index(reply: &Reply) -> usize {
    usize::from(!reply.thought.is_empty())
}

fn reasoning(reply: &Reply, summary: Value) -> Value {
    json!({"type": "reasoning", "id": format!("rs_{}", reply.id), "summary": summary})
}

fn summary(text: &str) -> Value {
    json!({"type": "summary_text", "text": text})
}

fn summary_event(reply: &Reply, name: &str, key: &str, value: Value) -> Value {
    json!({
        "type": format!("response.reasoning_summary_{name}"),
        "item_id": format!("rs_{}", reply.id),
        "output_index": 0,
        "summary_index": 0,
        key: value,
    })
}

fn message(reply: &Reply, status: &str, content: Value) -> Value {
    let id = format!("msg_{}", reply.id);
    json!({"type": "message", "id": id, "role": "assistant", "status": status, "content": content})
}

fn part(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": []})
}

fn item_event(stage: &str, index: usize, item: Value) -> Value {
    json!({"type": format!("response.output_item.{stage}"), "output_index": index, "item": item})
}

fn text_event(reply: &Reply, name: &str, key: &str, value: Value) -> Value {
    let mut event = json!({
        "type": format!("response.{name}"),
        "item_id": format!("msg_{}", reply.id),
        "output_index": text_index(reply),
        "content_index": 0,
        key: value,
    });
    if name.starts_with("output_text") {
        event["logprobs"] = json!([]);
    }
    event
}

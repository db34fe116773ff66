//! The Gemini API.

use serde_json::{Value, json};

use super::{Api, history};
use crate::choice::Choice;
use crate::conversation::{Conversation, Entry, Offered, instructions, items, spoken};
use crate::reply::{Reply, TOKENS};

/// How the path of a streamed request ends.
pub const STREAM: &str = ":streamGenerateContent";

pub struct Gemini;

impl Api for Gemini {
    fn read<'a>(&self, request: &'a Value) -> Conversation<'a> {
        let entries = items(&request["contents"]).iter().flat_map(|content| {
            let parts = items(&content["parts"]).iter().filter(|part| part["thought"] != true);
            parts.filter_map(|part| match member(part, "functionResponse") {
                Value::Null => spoken(&content["role"], part),
                result => Some(Entry::ToolResult(&result["response"])),
            })
        });
        let tools = items(&request["tools"]).iter();
        let tools =
            tools.flat_map(|it| items(member(it, "functionDeclarations"))).filter_map(|it| {
                let parameters = either(it, "parametersJsonSchema", "parameters");
                Some(Offered { parameters, ..Offered::of(it, "parameters")? })
            });
        let config = member(request, "generationConfig");
        let schema = either(config, "responseJsonSchema", "responseSchema");
        let system = instructions(&member(request, "systemInstruction")["parts"]);
        Conversation {
            entries: system.chain(entries).collect(),
            tools: tools.collect(),
            format: (member(config, "responseMimeType") == "application/json").then_some(schema),
            flaw: history::gemini(items(&request["contents"])),
        }
    }

    fn choice<'a>(&self, request: &'a Value) -> Choice<'a> {
        let config = member(member(request, "toolConfig"), "functionCallingConfig");
        Choice::of(&config["mode"], items(member(config, "allowedFunctionNames")))
    }

    fn whole(&self, reply: &Reply) -> Value {
        finished(reply, &reply.thought, &reply.text)
    }

    fn opening(&self, _: &Reply) -> Vec<Value> {
        Vec::new()
    }

    fn thought(&self, reply: &Reply, text: &str) -> Value {
        response(reply, json!([{"text": text, "thought": true}]))
    }

    fn piece(&self, reply: &Reply, text: &str) -> Value {
        response(reply, json!([{"text": text}]))
    }

    fn closing(&self, reply: &Reply) -> Vec<Value> {
        vec![finished(reply, "", "")]
    }
}

/// The member of this name in camel case. The API takes it in snake case as well.
pub fn member<'a>(object: &'a Value, name: &str) -> &'a Value {
    object.get(name).unwrap_or_else(|| {
        let letters = name.chars().flat_map(|c| [c.is_uppercase().then_some('_'), Some(c)]);
        &object[letters.flatten().collect::<String>().to_lowercase()]
    })
}

fn either<'a>(object: &'a Value, first: &str, second: &str) -> &'a Value {
    Some(member(object, first)).filter(|it| !it.is_null()).unwrap_or(member(object, second))
}

fn response(reply: &Reply, parts: Value) -> Value {
    json!({
        "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}}],
        "modelVersion": reply.model,
        "responseId": reply.id,
    })
}

fn finished(reply: &Reply, thought: &str, text: &str) -> Value {
    let thought = (!thought.is_empty()).then(|| json!({"text": thought, "thought": true}));
    let said = (!text.is_empty() || reply.calls.is_empty()).then(|| json!({"text": text}));
    let calls = reply.numbered_calls().map(|(_, id, call)| {
        json!({"functionCall": {"id": id, "name": call.name, "args": call.arguments}})
    });
    let mut response = response(reply, thought.into_iter().chain(said).chain(calls).collect());
    response["candidates"][0]["finishReason"] =
        reply.ending_in(["MAX_TOKENS", "SAFETY", "STOP", "STOP"]).into();
    response["usageMetadata"] = json!({
        "promptTokenCount": TOKENS,
        "candidatesTokenCount": TOKENS,
        "totalTokenCount": 2 * TOKENS,
    });
    response
}

//! The Gemini API.

use serde_json::{Value, json};

use super::Api;
use crate::conversation::{Conversation, Entry, Offered, instructions, items, spoken};
use crate::reply::{Reply, TOKENS};

/// How the path of a streamed request ends.
pub const STREAM: &str = ":streamGenerateContent";

pub struct Gemini;

impl Api for Gemini {
    fn read<'a>(&self, request: &'a Value) -> Conversation<'a> {
        let entries = items(&request["contents"]).iter().flat_map(|content| {
            items(&content["parts"]).iter().filter_map(|part| match part.get("functionResponse") {
                Some(result) => Some(Entry::ToolResult(&result["response"])),
                None => spoken(&content["role"], part),
            })
        });
        let tools =
            items(&request["tools"]).iter().flat_map(|it| items(&it["functionDeclarations"]));
        let tools = tools.filter_map(|tool| {
            let has_plain_schema = tool.get("parametersJsonSchema").is_some();
            Offered::of(tool, if has_plain_schema { "parametersJsonSchema" } else { "parameters" })
        });
        let config = &request["generationConfig"];
        let schema = config.get("responseJsonSchema").unwrap_or(&config["responseSchema"]);
        Conversation {
            entries: instructions(&request["systemInstruction"]["parts"]).chain(entries).collect(),
            tools: tools.collect(),
            format: (config["responseMimeType"] == "application/json").then_some(schema),
            flaw: None,
        }
    }

    fn whole(&self, reply: &Reply) -> Value {
        finished(reply, &reply.text)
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
        vec![finished(reply, "")]
    }
}

fn response(reply: &Reply, parts: Value) -> Value {
    json!({
        "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}}],
        "modelVersion": reply.model,
        "responseId": reply.id,
    })
}

fn finished(reply: &Reply, text: &str) -> Value {
    let said = (!text.is_empty() || reply.calls.is_empty()).then(|| json!({"text": text}));
    let calls = reply.numbered_calls().map(|(_, id, call)| {
        json!({"functionCall": {"id": id, "name": call.name, "args": call.arguments}})
    });
    let mut response = response(reply, said.into_iter().chain(calls).collect());
    response["candidates"][0]["finishReason"] =
        reply.ending_in(["MAX_TOKENS", "SAFETY", "STOP", "STOP"]).into();
    response["usageMetadata"] = json!({
        "promptTokenCount": TOKENS,
        "candidatesTokenCount": TOKENS,
        "totalTokenCount": 2 * TOKENS,
    });
    response
}

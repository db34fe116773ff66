//! What each API refuses in a history, in that API's own words. Above all, that is a tool call with
//! no result and a result with no call, which a cancel easily leaves behind.

use std::collections::HashSet;

use serde_json::Value;

use super::gemini::member;
use crate::conversation::items;

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The ids of those of `calls` that are not among `results`.
fn unanswered(calls: &[&str], results: &[&str]) -> Option<String> {
    let results: HashSet<_> = results.iter().collect();
    let open: Vec<_> = calls.iter().filter(|id| !results.contains(id)).copied().collect();
    (!open.is_empty()).then(|| open.join(", "))
}

/// The results follow their assistant message at once.
pub fn chat(messages: &[Value]) -> Option<String> {
    messages.chunk_by(|_, next| next["role"] == "tool").find_map(|group| {
        let calls = group[0]["tool_calls"].as_array().into_iter().flatten();
        let calls: Vec<_> = calls.map(|call| text(&call["id"])).collect();
        let results = group.iter().filter(|message| message["role"] == "tool");
        let results: Vec<_> = results.map(|message| text(&message["tool_call_id"])).collect();
        if calls.is_empty() && !results.is_empty() {
            let why = "Invalid parameter: messages with role 'tool' must be a response to a \
                       preceeding message with 'tool_calls'.";
            return Some(why.to_owned());
        } else if let Some(ids) = unanswered(&results, &calls) {
            return Some(format!(
                "Invalid parameter: 'tool_call_id' of '{ids}' not found in 'tool_calls' of previous \
                 message."
            ));
        }
        Some(format!(
            "An assistant message with 'tool_calls' must be followed by tool messages responding to \
             each 'tool_call_id'. The following tool_call_ids did not have response messages: {}",
            unanswered(&calls, &results)?
        ))
    })
}

/// A result may stand anywhere in the input.
pub fn responses(request: &Value) -> Option<String> {
    let input = items(&request["input"]);
    // A stored item may be the call.
    let refers_back =
        ["previous_response_id", "conversation"].iter().any(|it| !request[it].is_null())
            || input.iter().any(|item| item["type"] == "item_reference");
    let ids = |kind: &str| {
        let of_kind = input.iter().filter(|item| item["type"] == kind);
        of_kind.map(|item| text(&item["call_id"])).collect::<Vec<_>>()
    };
    ["function_call", "custom_tool_call"].into_iter().find_map(|kind| {
        let (calls, results, name) =
            (ids(kind), ids(&format!("{kind}_output")), kind.replace('_', " "));
        match unanswered(&results, &calls).filter(|_| !refers_back) {
            Some(ids) => Some(format!("No tool call found for {name} output with call_id {ids}.")),
            None => {
                Some(format!("No tool output found for {name} {}.", unanswered(&calls, &results)?))
            }
        }
    })
}

/// Messages of one role in a row are one turn. The results come first in the turn after the calls.
pub fn messages(messages: &[Value]) -> Option<String> {
    let spoken: Vec<_> =
        messages.iter().enumerate().filter(|(_, it)| it["role"] != "system").collect();
    let missing = |at: usize, calls: &[&str], results: &[&str]| {
        Some(format!(
            "messages.{at}: `tool_use` ids were found without `tool_result` blocks immediately after: \
             {}. Each `tool_use` block must have a corresponding `tool_result` block in the next \
             message.",
            unanswered(calls, results)?
        ))
    };
    let (mut called_at, mut calls) = (0, Vec::new());
    for turn in spoken.chunk_by(|(_, a), (_, b)| a["role"] == b["role"]) {
        let blocks = turn.iter().flat_map(|(at, message)| {
            items(&message["content"]).iter().enumerate().map(move |(index, it)| (at, index, it))
        });
        let is_result = |(.., block): &(_, _, &Value)| block["type"] == "tool_result";
        for (at, index, block) in blocks.clone().filter(is_result) {
            let id = text(&block["tool_use_id"]);
            if !calls.contains(&id) {
                return Some(format!(
                    "messages.{at}.content.{index}: unexpected `tool_use_id` found in `tool_result` \
                     blocks: {id}. Each `tool_result` block must have a corresponding `tool_use` block \
                     in the previous message."
                ));
            }
        }
        let leading = blocks.clone().take_while(is_result);
        let results: Vec<_> = leading.map(|(.., it)| text(&it["tool_use_id"])).collect();
        if let Some(flaw) = missing(called_at, &calls, &results) {
            return Some(flaw);
        }
        let uses = blocks.filter(|(.., block)| block["type"] == "tool_use");
        (called_at, calls) = (turn[0].0, uses.map(|(.., block)| text(&block["id"])).collect());
    }
    missing(called_at, &calls, &[]).or_else(|| empty_message(messages))
}

fn empty_message(messages: &[Value]) -> Option<String> {
    messages.iter().enumerate().find_map(|(at, message)| {
        let content = &message["content"];
        let may_be_empty = match text(&message["role"]) {
            "assistant" => at + 1 == messages.len(),
            role => role != "user",
        };
        if may_be_empty {
            None
        } else if content == "" || items(content).is_empty() {
            Some(format!(
                "messages.{at}: all messages must have non-empty content except for the optional \
                 final assistant message"
            ))
        } else {
            let is_empty = |block: &Value| block["type"] == "text" && block["text"] == "";
            let why = "messages: text content blocks must be non-empty";
            items(content).iter().any(is_empty).then(|| why.to_owned())
        }
    })
}

/// Calls need no ids, so they are counted. One content has all the results of a model's turn.
pub fn gemini(contents: &[Value]) -> Option<String> {
    const UNEQUAL: &str = "Please ensure that the number of function response parts is equal to the \
                           number of function call parts of the function call turn.";
    const UNCALLED: &str =
        "Please ensure that function response turn comes immediately after a function call turn.";
    let mut calls = 0;
    for turn in contents.chunk_by(|a, b| a["role"] == "model" && b["role"] == "model") {
        let parts = turn.iter().flat_map(|content| items(&content["parts"]));
        let count = |key| parts.clone().filter(|part| !member(part, key).is_null()).count();
        if count("functionResponse") != calls {
            return Some(if calls == 0 { UNCALLED } else { UNEQUAL }.to_owned());
        }
        calls = count("functionCall");
    }
    (calls > 0).then(|| UNEQUAL.to_owned())
}

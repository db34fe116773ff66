//! Reads the lines of each model program.

use serde_json::Value;

use crate::role;

pub enum Event {
    Text(String),
    /// A tool's name and arguments.
    Call(Value, Value),
    Outcome(Value),
}

#[derive(Default)]
pub struct Parser {
    /// How much of a cumulative text has been passed on.
    passed: usize,
    /// The names and argument texts of calls that come in pieces.
    calls: Vec<(Value, String)>,
}

impl Parser {
    pub fn events(&mut self, line: &Value) -> Vec<Event> {
        match role() {
            "claude" => claude(line),
            "codex" => self.codex(&line["item"]).into_iter().collect(),
            "gemini" => gemini(line).into_iter().collect(),
            "opencode" => opencode(line).into_iter().collect(),
            "acp" => acp(&line["params"]["update"]).into_iter().collect(),
            _ => self.oai(&line["choices"][0]),
        }
    }

    fn codex(&mut self, item: &Value) -> Option<Event> {
        Some(match item["type"].as_str()? {
            "agent_message" => {
                let whole = item["text"].as_str()?;
                let from = std::mem::replace(&mut self.passed, whole.len());
                Event::Text(whole.get(from..)?.to_owned())
            }
            "function_call" => {
                Event::Call(item["name"].clone(), item["arguments"].as_str()?.parse().ok()?)
            }
            "function_call_output" => Event::Outcome(item["output"].clone()),
            _ => return None,
        })
    }

    fn oai(&mut self, choice: &Value) -> Vec<Event> {
        for piece in choice["delta"]["tool_calls"].as_array().into_iter().flatten() {
            let (index, function) =
                (piece["index"].as_u64().unwrap_or(0) as usize, &piece["function"]);
            if index == self.calls.len() {
                self.calls.push((function["name"].clone(), String::new()));
            }
            self.calls[index].1 += function["arguments"].as_str().unwrap_or_default();
        }
        if choice["finish_reason"].is_null() {
            return text(&choice["delta"]["content"]).into_iter().collect();
        }
        let calls = self.calls.drain(..);
        calls
            .filter_map(|(name, arguments)| Some(Event::Call(name, arguments.parse().ok()?)))
            .collect()
    }
}

fn claude(line: &Value) -> Vec<Event> {
    let blocks = line["message"]["content"].as_array().into_iter().flatten();
    let tools = blocks.filter_map(|block| tool(block["type"].as_str()?, block));
    text(&line["delta"]["text"]).into_iter().chain(tools).collect()
}

fn acp(update: &Value) -> Option<Event> {
    match update["sessionUpdate"].as_str()? {
        "agent_message_chunk" => text(&update["content"]["text"]),
        "tool_call" => Some(Event::Call(update["title"].clone(), update["rawInput"].clone())),
        "tool_call_update" => Some(Event::Outcome(update["rawOutput"].clone())),
        _ => None,
    }
}

fn gemini(line: &Value) -> Option<Event> {
    let kind = line["type"].as_str()?;
    let body = &line[kind];
    match kind {
        "partialResult" => text(&body["text"]),
        "functionCall" => Some(Event::Call(body["name"].clone(), body["args"].clone())),
        "functionResponse" => Some(Event::Outcome(body["response"].clone())),
        _ => None,
    }
}

fn opencode(line: &Value) -> Option<Event> {
    let kind = line["type"].as_str()?;
    text(&line["text"]).or_else(|| tool(kind, &line[kind]))
}

fn tool(kind: &str, body: &Value) -> Option<Event> {
    match kind {
        "tool_use" => Some(Event::Call(body["name"].clone(), body["input"].clone())),
        "tool_result" => Some(Event::Outcome(body["content"].clone())),
        _ => None,
    }
}

fn text(value: &Value) -> Option<Event> {
    value.as_str().filter(|text| !text.is_empty()).map(|text| Event::Text(text.to_owned()))
}

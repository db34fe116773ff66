//! A request to the model, in no API's terms.

use serde_json::Value;

use crate::script::last_marker;

/// What an agent has sent.
#[derive(Debug)]
pub struct Conversation<'a> {
    pub entries: Vec<Entry<'a>>,
    pub tools: Vec<Offered<'a>>,
    /// Set if the answer must be JSON: its schema, or null for any object.
    pub format: Option<&'a Value>,
}

/// A part of the history. Instructions and tool calls are left out.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Entry<'a> {
    User(&'a str),
    Model(&'a str),
    ToolResult,
}

/// A tool that the agent has.
#[derive(Debug, Clone, Copy)]
pub struct Offered<'a> {
    pub name: &'a str,
    /// The schema of its arguments.
    pub parameters: &'a Value,
    /// The group that it is declared in.
    pub namespace: Option<&'a str>,
}

impl<'a> Conversation<'a> {
    /// The name in the user's last marker, and how many tool results have come since. With no
    /// marker, the results are counted from the user's last text.
    pub fn position(&self) -> (Option<&'a str>, usize) {
        let prompts = self.entries.iter().enumerate().rev().filter_map(|(at, entry)| match entry {
            Entry::User(text) => Some((at, last_marker(text))),
            _ => None,
        });
        let marked = prompts.clone().find(|(_, name)| name.is_some());
        let (at, name) = marked.or_else(|| prompts.clone().next()).unwrap_or_default();
        (name, self.entries[at..].iter().filter(|entry| **entry == Entry::ToolResult).count())
    }

    /// All that the user and the model have said.
    pub fn text(&self) -> String {
        let texts = self.entries.iter().filter_map(|entry| match entry {
            Entry::User(text) | Entry::Model(text) => Some(*text),
            Entry::ToolResult => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }
}

impl<'a> Offered<'a> {
    /// The tool that a declaration describes, with its schema under the key `parameters`.
    pub fn of(declaration: &'a Value, parameters: &str) -> Option<Self> {
        let name = declaration["name"].as_str()?;
        Some(Self { name, parameters: &declaration[parameters], namespace: None })
    }
}

/// The items of an array, or else the value alone.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// The entry for a part of a message, which is a string or has a `text`.
pub fn spoken<'a>(role: &Value, part: &'a Value) -> Option<Entry<'a>> {
    let text = part.as_str().or_else(|| part["text"].as_str())?;
    match role.as_str() {
        Some("user") | None => Some(Entry::User(text)),
        Some("assistant" | "model") => Some(Entry::Model(text)),
        Some(_) => None,
    }
}

/// The entries for the text of a message with a `role` and `content`.
pub fn message_text(message: &Value) -> Vec<Entry<'_>> {
    items(&message["content"]).iter().filter_map(|part| spoken(&message["role"], part)).collect()
}

//! A request to the model, in no API's terms.

use interop_transcript::{ModelPart, ModelRole};
use serde_json::Value;

use crate::script::last_marker;

/// Enough of an attachment to tell its type and name.
const ATTACHMENT_CHARS: usize = 1024;

/// What an agent has sent.
#[derive(Debug)]
pub struct Conversation<'a> {
    pub entries: Vec<Entry<'a>>,
    pub tools: Vec<Offered<'a>>,
    /// Set if the answer must be JSON: its schema, or null for any object.
    pub format: Option<&'a Value>,
    /// Why the real API would refuse it.
    pub flaw: Option<String>,
}

/// A part of the history. Tool calls are left out.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Entry<'a> {
    User(&'a str),
    Attachment(&'a Value),
    Model(&'a str),
    Instruction(&'a str),
    ToolResult(&'a Value),
}

/// A tool that the agent has.
#[derive(Debug, Clone, Copy)]
pub struct Offered<'a> {
    pub name: &'a str,
    pub description: &'a str,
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
        (
            name,
            self.entries[at..].iter().filter(|entry| matches!(entry, Entry::ToolResult(_))).count(),
        )
    }

    /// All but the instructions.
    pub fn history(&self) -> Vec<ModelPart> {
        let part = |entry: &Entry| {
            let (role, text) = match *entry {
                Entry::User(text) => (ModelRole::User, text.to_owned()),
                Entry::Model(text) => (ModelRole::Model, text.to_owned()),
                Entry::Attachment(it) => {
                    (ModelRole::Attachment, it.to_string().chars().take(ATTACHMENT_CHARS).collect())
                }
                Entry::ToolResult(it) => (ModelRole::ToolResult, strings(it).join("\n")),
                Entry::Instruction(_) => return None,
            };
            Some(ModelPart { role, text })
        };
        self.entries.iter().filter_map(part).collect()
    }

    pub fn instructions(&self) -> String {
        let texts = self.entries.iter().filter_map(|entry| match entry {
            Entry::Instruction(text) => Some(*text),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }
}

/// The texts in a value, but for the names of types.
fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(members) => members
            .iter()
            .filter(|(key, _)| *key != "type")
            .flat_map(|(_, it)| strings(it))
            .collect(),
        _ => Vec::new(),
    }
}

impl<'a> Offered<'a> {
    /// The tool that a declaration describes, with its schema under the key `parameters`.
    pub fn of(declaration: &'a Value, parameters: &str) -> Option<Self> {
        let name = declaration["name"].as_str()?;
        let description = declaration["description"].as_str().unwrap_or_default();
        Some(Self { name, description, parameters: &declaration[parameters], namespace: None })
    }
}

/// The items of an array, or else the value alone.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// The entry for a part of a message. One that is no string and has no `text` is an attachment.
pub fn spoken<'a>(role: &Value, part: &'a Value) -> Option<Entry<'a>> {
    match (role.as_str(), part.as_str().or_else(|| part["text"].as_str())) {
        (Some("user") | None, Some(text)) => Some(Entry::User(text)),
        (Some("user") | None, None) => part.is_object().then_some(Entry::Attachment(part)),
        (Some("assistant" | "model"), text) => text.map(Entry::Model),
        (Some(_), text) => text.map(Entry::Instruction),
    }
}

/// The entries for instructions that stand outside the history.
pub fn instructions(value: &Value) -> impl Iterator<Item = Entry<'_>> {
    strings(value).into_iter().map(Entry::Instruction)
}

/// The entries for the text of a message with a `role` and `content`.
pub fn message_text(message: &Value) -> Vec<Entry<'_>> {
    items(&message["content"]).iter().filter_map(|part| spoken(&message["role"], part)).collect()
}

//! What a request allows the model to do with its tools.

use serde_json::{Map, Value};

use crate::conversation::Offered;
use crate::reply::Reply;
use crate::{Tool, schema};

/// A tool with one of these in its name takes the model's last word.
const FINAL: [&str; 6] = ["final", "answer", "respon", "complet", "finish", "done"];

#[derive(Debug, Clone, PartialEq)]
pub enum Choice<'a> {
    Free,
    NoCall,
    /// It must call one of these, or any if there is none.
    Forced(Vec<&'a str>),
}

impl<'a> Choice<'a> {
    /// The choice for the word that an API has for it, and the tools that it names.
    pub fn of(word: &Value, names: impl IntoIterator<Item = &'a Value>) -> Self {
        match word.as_str().unwrap_or_default().to_lowercase().as_str() {
            "none" => Self::NoCall,
            "required" | "any" | "tool" | "function" => {
                Self::Forced(names.into_iter().filter_map(Value::as_str).collect())
            }
            _ => Self::Free,
        }
    }

    /// The tools that the model may call.
    pub fn allowed<'b>(&self, offered: &[Offered<'b>]) -> Vec<Offered<'b>> {
        let is_allowed = |tool: &&Offered| match self {
            Self::Free => true,
            Self::NoCall => false,
            Self::Forced(names) => names.is_empty() || names.contains(&tool.name),
        };
        offered.iter().filter(is_allowed).copied().collect()
    }

    /// Why the real API would refuse it.
    pub fn flaw(&self, offered: &[Offered]) -> Option<String> {
        let Self::Forced(names) = self else { return None };
        let unknown = names.iter().find(|name| offered.iter().all(|tool| tool.name != **name))?;
        Some(format!("the tool choice names `{unknown}`, which is not among the tools"))
    }

    /// Gives a reply the call that it must have.
    pub fn enforce(&self, reply: &mut Reply, allowed: &[Offered]) {
        let is_final =
            |tool: &&Offered| FINAL.iter().any(|word| tool.name.to_lowercase().contains(word));
        let tool = allowed.iter().find(is_final).or(allowed.first());
        let is_owed = reply.calls.is_empty() && !reply.is_cut_short && !reply.is_refusal;
        if let (Self::Forced(_), true, Some(tool)) = (self, is_owed, tool) {
            let arguments = match schema::example(tool.parameters) {
                Value::Object(members) => members,
                _ => Map::new(),
            };
            let namespace = tool.namespace.map(String::from);
            reply.calls.push(Tool { name: tool.name.to_owned(), arguments, namespace });
            reply.jobs.push("forced");
        }
    }
}

//! Turns a conversation into a file that a user goes on to edit.

mod scenario;
mod script;

use interop_engine::{Binding, Bindings};
use interop_transcript::printable;
use serde_json::Value;

pub use self::scenario::scenario;
pub use self::script::script;
use crate::{Conversation, Remark};

/// Makes a recorded value fit for a file, where `${name}` is a variable.
struct Variables(Bindings);

impl Variables {
    fn of(conversation: &Conversation) -> Self {
        let mut bindings = Bindings::default();
        let mut bind = |pointer, written: &str, variable| {
            let binding =
                Binding { pointer, written: written.to_owned(), is_folder: pointer == "/cwd" };
            bindings.bind(&binding, variable);
        };
        conversation.folders().into_iter().for_each(|folder| bind("/cwd", folder, "${cwd}"));
        let results = conversation.messages.iter().map(|it| &it.json["result"]["sessionId"]);
        results.filter_map(Value::as_str).for_each(|id| bind("/sessionId", id, "${sessionId}"));
        Self(bindings)
    }

    fn fit(&self, value: &Value) -> Value {
        self.0.apply("", &escaped(value))
    }
}

fn escaped(value: &Value) -> Value {
    match value {
        Value::String(text) => {
            let names = |rest: &str| {
                let length = rest.find(|c: char| !c.is_alphanumeric() && !"_.".contains(c));
                length.is_some_and(|length| length > 0 && rest[length..].starts_with('}'))
            };
            let mut parts = text.split("${");
            let first = parts.next().unwrap_or_default().to_owned();
            parts
                .fold(first, |all, rest| all + if names(rest) { "$${" } else { "${" } + rest)
                .into()
        }
        Value::Array(items) => items.iter().map(escaped).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, it)| (key.clone(), escaped(it))).collect()
        }
        other => other.clone(),
    }
}

/// The file, after a comment for each remark.
fn yaml(file: &Value, remarks: impl Iterator<Item = Remark>) -> Result<String, String> {
    let comments = remarks.map(|remark| format!("# {}\n", printable(&remark.to_string())));
    let body = serde_saphyr::to_string(file).map_err(|error| error.to_string())?;
    Ok(comments.collect::<String>() + &body)
}

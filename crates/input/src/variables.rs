//! Variables in the texts of a file: `${name}`, or `${name.member.0}` for a part of one.
//!
//! `$${name}` stands for the text `${name}`. A name that has no value stays as it is written, as it
//! may be meant for a shell.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(\$?)\{([\w.]+)\}").expect("a valid pattern"));

/// The value with the members of `scope` in place of its variables. A text that is one variable and
/// nothing else takes that member's type.
pub fn fill(value: &Value, scope: &Value) -> Value {
    match value {
        Value::String(text) => {
            let whole = VARIABLE.captures(text).filter(|found| found[0] == **text);
            let member = whole.and_then(|found| look_up(&found, scope));
            member.cloned().unwrap_or_else(|| fill_text(text, scope).into())
        }
        Value::Array(items) => items.iter().map(|item| fill(item, scope)).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, item)| (key.clone(), fill(item, scope))).collect()
        }
        other => other.clone(),
    }
}

/// The text with the members of `scope` in place of its variables. Any but a text is put in as JSON.
pub fn fill_text(text: &str, scope: &Value) -> String {
    let replacement = |found: &Captures| match look_up(found, scope) {
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
        None => format!("${{{}}}", &found[2]),
    };
    VARIABLE.replace_all(text, replacement).into_owned()
}

/// The variables that a text uses.
pub fn variables_in(text: &str) -> impl Iterator<Item = &str> {
    let used = VARIABLE.captures_iter(text).filter(|found| found[1].is_empty());
    used.filter_map(|found| Some(found.get(2)?.as_str()))
}

fn look_up<'a>(found: &Captures, scope: &'a Value) -> Option<&'a Value> {
    scope.pointer(&format!("/{}", found[2].replace('.', "/"))).filter(|_| found[1].is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn variables_are_replaced_once_and_keep_their_type_when_alone() {
        let scope = json!({"id": 7, "a": {"list": ["${id}"]}});
        let value = json!(["${id}", "#${id}", {"k": "${a.list.0}"}, "$${id}", "${HOME}", 1]);
        assert_eq!(fill(&value, &scope), json!([7, "#7", {"k": "${id}"}, "${id}", "${HOME}", 1]));
    }
}

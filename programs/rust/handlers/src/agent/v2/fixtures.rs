//! The catalogue's fixtures, which have v1's shape, in that of v2.

use interop_contract::fixtures;
use serde_json::{Map, Value, json};

use crate::agent::settings::Settings;

/// A custom `_meta` key needs a reverse-DNS prefix.
const META_PREFIX: &str = "org.example/";

pub fn renamed(mut object: Value, from: &str, to: &str) -> Value {
    if let Some(value) = object.as_object_mut().and_then(|members| members.shift_remove(from)) {
        object[to] = value;
    }
    object
}

pub fn config_options(settings: &Settings) -> Value {
    let options = settings.options(true).into_iter().map(|option| {
        let mut option = renamed(json!(option), "id", "configId");
        let choices = option.get_mut("options").and_then(Value::as_array_mut);
        for choice in choices.into_iter().flatten() {
            *choice = renamed(choice.take(), "group", "groupId");
        }
        option
    });
    options.collect()
}

pub fn commands() -> Value {
    let mut update = fixtures().update("available_commands_update").unwrap_or_default();
    let mut commands = update["availableCommands"].take();
    for command in commands.as_array_mut().into_iter().flatten() {
        command["type"] = "command".into();
        command["input"]["type"] = "text".into();
    }
    commands
}

pub fn title(settings: &Settings) -> Value {
    let update = fixtures().update("session_info_update").filter(|_| settings.has_title);
    update.map_or(Value::Null, |mut update| update["title"].take())
}

pub fn plan(entries: &Value) -> Value {
    let plan = json!({"type": "items", "planId": "plan-1", "entries": entries});
    json!({"sessionUpdate": "plan_update", "plan": plan})
}

pub fn meta() -> Map<String, Value> {
    let prefixed =
        |key: String| if key.contains('/') { key } else { format!("{META_PREFIX}{key}") };
    fixtures().meta().into_iter().map(|(key, value)| (prefixed(key), value)).collect()
}

/// A value that the schema lacks starts with `_`.
pub fn custom(value: &str) -> String {
    format!("_{value}")
}

/// The object, with these members as [`custom`] values.
pub fn with_custom(object: &Value, keys: &[&str]) -> Value {
    let mut object = object.clone();
    for key in keys {
        object[key] = custom(object[key].as_str().unwrap_or_default()).into();
    }
    object
}

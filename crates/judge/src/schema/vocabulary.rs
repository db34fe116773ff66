//! The names that the protocol has, unstable ones included, for finding typos in users' files.

use interop_transcript::Side;
use serde_json::Value;

use super::{Definition, Part, Schema};

/// The values of an enumeration such as `StopReason`, or the tags of a union such as
/// `SessionUpdate`.
pub fn values(definition: &str) -> Vec<String> {
    let definition = &Schema::unstable().0.definitions[definition];
    let name = |choice: &Value| {
        let mut tags = std::iter::once(choice).chain(members(choice).map(|(_, member)| member));
        Some(tags.find_map(|tag| tag["const"].as_str())?.to_owned())
    };
    alternatives(definition).filter_map(name).collect()
}

/// The methods that this side serves.
pub fn methods(server: Side) -> Vec<String> {
    served(server, |_| true)
}

/// Those of its [`methods`] that get an answer.
pub fn requests(server: Side) -> Vec<String> {
    served(server, |definition| definition.part == Part::Request)
}

/// The dotted paths in `agentCapabilities`.
pub fn agent_capabilities() -> Vec<String> {
    paths(&Schema::unstable().0.definitions["AgentCapabilities"])
}

fn served(server: Side, fits: impl Fn(&Definition) -> bool) -> Vec<String> {
    let fits = |it: &Definition| it.server != Some(server.other()) && fits(it);
    let methods = Schema::unstable().0.methods.iter().filter(|(_, parts)| parts.iter().any(fits));
    let mut names: Vec<_> = methods.map(|(name, _)| name.clone()).collect();
    names.sort();
    names
}

fn paths(schema: &Value) -> Vec<String> {
    let name = schema["$ref"].as_str().and_then(|target| target.rsplit('/').next());
    let target = name.and_then(|name| Schema::unstable().0.definitions.get(name));
    let mut found: Vec<_> = alternatives(schema).chain(target).flat_map(paths).collect();
    for (key, member) in members(schema).filter(|(key, _)| *key != "_meta") {
        found.push(key.clone());
        found.extend(paths(member).into_iter().map(|path| format!("{key}.{path}")));
    }
    found
}

fn alternatives(schema: &Value) -> impl Iterator<Item = &Value> {
    ["oneOf", "anyOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten()
}

fn members(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

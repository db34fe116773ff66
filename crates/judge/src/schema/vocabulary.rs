//! The names that the protocol has, unstable ones included, for finding typos in users' files.

use interop_protocol::Version;
use interop_transcript::Side;
use serde_json::Value;

use super::{Definition, Part, Schema};

/// The values of an enumeration such as `StopReason`, or the tags of a union such as
/// `SessionUpdate`.
pub fn values(version: Version, definition: &str) -> Vec<String> {
    let definition = &Schema::unstable(version).0.definitions[definition];
    let name = |choice: &Value| {
        let mut tags = std::iter::once(choice).chain(members(choice).map(|(_, member)| member));
        Some(tags.find_map(|tag| tag["const"].as_str())?.to_owned())
    };
    alternatives(definition).filter_map(name).collect()
}

/// The ways in which a turn can end.
pub fn stop_reasons(version: Version) -> Vec<String> {
    values(version, if version == Version::V1 { "StopReason" } else { "IdleStateUpdate" })
}

/// The methods that this side serves.
pub fn methods(version: Version, server: Side) -> Vec<String> {
    served(version, server, |_| true)
}

/// Those of its [`methods`] that get an answer.
pub fn requests(version: Version, server: Side) -> Vec<String> {
    served(version, server, |definition| definition.part == Part::Request)
}

/// The dotted paths in `agentCapabilities`.
pub fn agent_capabilities(version: Version) -> Vec<String> {
    paths(version, &Schema::unstable(version).0.definitions["AgentCapabilities"])
}

/// A member of an expectation's `fields` that no message can have.
#[derive(Debug, PartialEq, Eq)]
pub struct Misfit {
    /// The keys that lead to it.
    pub keys: Vec<String>,
    /// The key or value that was written. `None` for a value of the wrong type.
    pub name: Option<String>,
    /// The keys, values or types that can stand there.
    pub known: Vec<String>,
}

/// The first of these fields that the update of this kind, or the call of this method, cannot have.
pub fn misfit(version: Version, kind: &str, fields: &Value) -> Option<Misfit> {
    let schema = &Schema::unstable(version).0;
    let updates = alternatives(&schema.definitions["SessionUpdate"]);
    let updates = updates.filter(|it| it["properties"]["sessionUpdate"]["const"] == kind);
    let calls = Schema::unstable(version).method(kind).iter().filter(|it| it.part != Part::Result);
    let shapes: Vec<_> = updates.chain(calls.map(|it| &schema.definitions[&it.name])).collect();
    misfit_in(version, &shapes, fields)
}

fn misfit_in(version: Version, shapes: &[&Value], value: &Value) -> Option<Misfit> {
    let parts: Vec<_> = shapes.iter().flat_map(|shape| parts_of(version, shape)).collect();
    let is_free = |it: &&Value| {
        ["type", "const", "$ref"].iter().all(|key| it.get(key).is_none())
            && alternatives(it).next().is_none()
    };
    if parts.is_empty() || parts.iter().any(is_free) {
        return None;
    }
    let found = |name: Option<&str>, mut known: Vec<String>| {
        known.sort();
        known.dedup();
        Some(Misfit { keys: Vec::new(), name: name.map(str::to_owned), known })
    };
    let own_types: &[&str] = match value {
        // A variable is filled in later, and may be of any type.
        Value::String(text) if text.contains("${") || text.starts_with('_') => return None,
        Value::Null => return None,
        Value::String(_) => &["string"],
        Value::Bool(_) => &["boolean"],
        Value::Number(_) => &["number", "integer"],
        Value::Array(_) => &["array"],
        Value::Object(_) => &["object"],
    };
    let is_own = |it: &&Value| types(it).any(|name| own_types.contains(&name));
    let fitting: Vec<_> = parts.iter().copied().filter(is_own).collect();
    match value {
        _ if fitting.is_empty() => {
            found(None, parts.iter().flat_map(|it| types(it)).map(str::to_owned).collect())
        }
        Value::String(text) => {
            let known: Option<Vec<_>> =
                fitting.iter().map(|it| Some(it["const"].as_str()?.to_owned())).collect();
            found(Some(text), known.filter(|known| !known.contains(text))?)
        }
        Value::Array(items) => {
            let inner: Vec<_> = fitting.iter().filter_map(|it| it.get("items")).collect();
            items.iter().find_map(|item| misfit_in(version, &inner, item))
        }
        Value::Object(given) => given.iter().find_map(|(key, member)| {
            let inner: Vec<_> = fitting.iter().filter_map(|it| it["properties"].get(key)).collect();
            let known: Vec<_> =
                fitting.iter().flat_map(|it| members(it)).map(|(key, _)| key.clone()).collect();
            let is_open = known.is_empty()
                || fitting.iter().any(|it| it.get("additionalProperties").is_some());
            let mut misfit = match inner.is_empty() && !is_open && key != "_meta" {
                true => found(Some(key), known),
                false => misfit_in(version, &inner, member),
            }?;
            misfit.keys.insert(0, key.clone());
            Some(misfit)
        }),
        _ => None,
    }
}

/// A schema, and all that it refers to or is a union of.
fn parts_of(version: Version, schema: &Value) -> Vec<&Value> {
    let inner =
        alternatives(schema).chain(target(version, schema)).flat_map(|it| parts_of(version, it));
    std::iter::once(schema).chain(inner).collect()
}

fn target(version: Version, schema: &Value) -> Option<&'static Value> {
    Schema::unstable(version).0.definitions.get(schema["$ref"].as_str()?.rsplit('/').next()?)
}

fn types(schema: &Value) -> impl Iterator<Item = &str> {
    schema["type"]
        .as_array()
        .into_iter()
        .flatten()
        .chain([&schema["type"]])
        .filter_map(Value::as_str)
}

fn served(version: Version, server: Side, fits: impl Fn(&Definition) -> bool) -> Vec<String> {
    let fits = |it: &Definition| it.server != Some(server.other()) && fits(it);
    let methods =
        Schema::unstable(version).0.methods.iter().filter(|(_, parts)| parts.iter().any(fits));
    let mut names: Vec<_> = methods.map(|(name, _)| name.clone()).collect();
    names.sort();
    names
}

fn paths(version: Version, schema: &Value) -> Vec<String> {
    let mut found: Vec<_> = alternatives(schema)
        .chain(target(version, schema))
        .flat_map(|it| paths(version, it))
        .collect();
    for (key, member) in members(schema).filter(|(key, _)| *key != "_meta") {
        found.push(key.clone());
        found.extend(paths(version, member).into_iter().map(|path| format!("{key}.{path}")));
    }
    found
}

fn alternatives(schema: &Value) -> impl Iterator<Item = &Value> {
    ["oneOf", "anyOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten()
}

fn members(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

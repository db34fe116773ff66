//! The strict form of the schema against the published one.

use interop_protocol::Version;
use serde_json::json;

use super::*;

/// A value for each branch of each union in `schema`, with every optional field filled in.
fn samples(schema: &Value, definitions: &Map<String, Value>) -> Vec<Value> {
    let of = |schema| samples(schema, definitions);
    let list = |keyword| schema[keyword].as_array().into_iter().flatten();
    let kind = schema["type"].as_str().or(schema["type"][0].as_str());
    let mut own = match (schema.get("const"), schema["$ref"].as_str(), kind) {
        (Some(constant), ..) => vec![constant.clone()],
        (_, Some(reference), _) => of(&definitions[reference.trim_start_matches("#/$defs/")]),
        (.., Some("string")) => vec![json!("_text")],
        (.., Some("integer" | "number")) => vec![json!(1)],
        (.., Some("boolean")) => vec![json!(true)],
        (.., Some("array")) => of(&schema["items"]).into_iter().map(|it| json!([it])).collect(),
        (.., Some("null")) => vec![Value::Null],
        _ => vec![json!({})],
    };
    let properties = schema["properties"].as_object().into_iter().flatten();
    let members = properties.map(|(key, it)| of(it).into_iter().map(|v| json!({key: v})).collect());
    let branches: Vec<_> = list("anyOf").chain(list("oneOf")).flat_map(of).collect();
    let union = (!branches.is_empty()).then_some(branches);
    for part in members.chain(list("allOf").map(of)).chain(union) {
        let merge = |n: usize| match (own[n % own.len()].clone(), part[n % part.len()].clone()) {
            (Value::Object(a), Value::Object(b)) => Value::Object(a.into_iter().chain(b).collect()),
            (_, b) => b,
        };
        own = (0..own.len().max(part.len())).map(merge).collect();
    }
    own
}

/// Copies of `value`, each with one thing in it replaced or removed.
fn spoiled(value: &Value) -> Vec<Value> {
    let mut copies = vec![json!(-7.5), Value::Null];
    if let Some(first) = value.get(0) {
        copies.extend(spoiled(first).into_iter().map(|item| json!([item])));
    }
    for (key, member) in value.as_object().into_iter().flatten().filter(|(k, _)| *k != "_meta") {
        for replacement in spoiled(member).into_iter().map(Some).chain([None]) {
            let mut copy = value.as_object().unwrap().clone();
            copy.remove(key);
            copy.extend(replacement.map(|it| (key.clone(), it)));
            copies.push(copy.into());
        }
    }
    copies
}

fn flaws(schema: &Schema, definition: &Definition, value: &Value) -> Vec<Flaw> {
    schema.flaws(definition, JsonText::parse(value.to_string().as_bytes()).unwrap().root(), true)
}

#[test]
fn every_form_that_the_schemas_describe_has_no_flaw() {
    for schema in [&Schema::default(), Schema::unstable(Version::V1)] {
        let definitions = &schema.0.definitions;
        for definition in schema.0.methods.values().flatten() {
            for sample in samples(&definitions[&definition.name], definitions) {
                let found = flaws(schema, definition, &sample);
                assert!(found.is_empty(), "{} at {}: {sample}", definition.name, found[0].path);
            }
        }
    }
}

#[test]
fn the_strict_form_agrees_with_the_published_one_on_all_but_unknown_keys() {
    let schema = Schema::default();
    let definitions = &schema.0.definitions;
    let published = jsonschema::options().build_map(&json!({ "$defs": definitions })).unwrap();
    for definition in schema.0.methods.values().flatten() {
        let published = published.get(&format!("#/$defs/{}", definition.name)).unwrap();
        for value in samples(&definitions[&definition.name], definitions).iter().flat_map(spoiled) {
            let found = flaws(&schema, definition, &value);
            let fits = found.iter().all(|flaw| matches!(flaw.kind, FlawKind::UnknownKey));
            // As published, a malformed `terminal` method passes as a method of the default kind.
            let is_loophole = !fits && value["authMethods"][0]["type"] == "terminal";
            assert!(fits == published.is_valid(&value) || is_loophole, "{fits}: {value}");
        }
    }
}

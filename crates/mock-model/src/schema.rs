//! Makes up a value that fits a JSON Schema, for what an agent asks on its own account.

use serde_json::{Map, Value, json};

/// The plainest value that fits, as far as the schema's types, choices and minimum go.
pub fn example(schema: &Value) -> Value {
    if let Some(value) = schema.get("const").or_else(|| schema["enum"].get(0)) {
        return value.clone();
    } else if let Some(choice) = schema["anyOf"].get(0).or_else(|| schema["oneOf"].get(0)) {
        return example(choice);
    }
    let kind = schema["type"].get(0).unwrap_or(&schema["type"]);
    // Gemini writes the types in capitals.
    match kind.as_str().unwrap_or_default().to_lowercase().as_str() {
        "string" => json!("Mock"),
        "integer" | "number" => schema.get("minimum").cloned().unwrap_or(json!(1)),
        "boolean" => json!(false),
        "array" => json!([]),
        "null" => Value::Null,
        _ => Value::Object(required_members(schema)),
    }
}

/// An example of each member that an object must have.
pub fn required_members(schema: &Value) -> Map<String, Value> {
    let names = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    // A set, since a name that is listed many times at each depth would multiply the work.
    let names: indexmap::IndexSet<_> = names.collect();
    names.into_iter().map(|name| (name.to_owned(), example(&schema["properties"][name]))).collect()
}

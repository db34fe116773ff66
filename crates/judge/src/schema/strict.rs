//! Rewrites a definition of the official schema into one that can judge.
//!
//! As published, no object refuses an unknown key, and a value that fails a union is only "not
//! valid under any of the branches". The rewritten form is free of references, closes every object,
//! and picks the one branch that the sender meant, by its tag or its keys. A validator then reports
//! the field that is wrong.

use interop_protocol::Version;
use serde_json::{Map, Value, json};

/// Nesting beyond this is accepted unchecked. Only a recursive definition gets there.
const MAX_DEPTH: usize = 16;

/// The last value in the `enum` of an open set. It stands for any that begins with `_`.
pub const CUSTOM: &str = "_…";

/// The strict form of `definition`, whose references point into `definitions`.
pub fn strict(
    definition: &Value,
    definitions: &Map<String, Value>,
    version: Version,
) -> Result<Value, String> {
    Rewriter { definitions, wants_marks: version != Version::V1 }.schema(definition, 0)
}

/// A schema with its references and `allOf`s merged in.
#[derive(Clone, Default)]
struct Shape<'a> {
    keywords: Map<String, Value>,
    properties: Vec<(&'a str, &'a Value)>,
    /// How many of the properties it has from the schema whose branch it is.
    inherited: usize,
    required: Vec<&'a str>,
    items: Option<&'a Value>,
    /// The schema of keys that are not in `properties`, if it allows any.
    others: Option<&'a Value>,
    unions: Vec<&'a [Value]>,
    /// If it is the branch for custom variants: the key of the tag, and the schema of that.
    custom_tag: Option<(&'a str, Value)>,
}

impl<'a> Shape<'a> {
    /// The key and value that mark this branch of a union.
    fn tag(&self) -> Option<(&'a str, &'a Value)> {
        let constant = |&(key, schema): &(&'a str, &'a Value)| Some((key, schema.get("const")?));
        self.properties[self.inherited..]
            .iter()
            .filter_map(constant)
            .find(|(k, _)| self.required.contains(k))
    }

    fn type_of(&self, key: &str) -> Option<&'a Value> {
        self.properties.iter().rev().find(|(own, _)| *own == key)?.1.get("type")
    }

    fn is_scalar(&self) -> bool {
        self.properties.is_empty() && self.items.is_none() && self.unions.is_empty()
    }

    fn allow(&mut self, key: &'a str) {
        if self.properties.iter().all(|(own, _)| *own != key) {
            self.properties.push((key, &Value::Bool(true)));
        }
    }
}

struct Rewriter<'a> {
    definitions: &'a Map<String, Value>,
    /// A value that an open set does not name has to begin with `_`.
    wants_marks: bool,
}

impl<'a> Rewriter<'a> {
    fn schema(&self, schema: &'a Value, depth: usize) -> Result<Value, String> {
        match schema {
            Value::Object(_) if depth > MAX_DEPTH => Ok(true.into()),
            Value::Object(_) => self.write(self.merged(Shape::default(), schema, depth)?, depth),
            _ => Ok(schema.clone()),
        }
    }

    fn merged(
        &self,
        mut shape: Shape<'a>,
        schema: &'a Value,
        depth: usize,
    ) -> Result<Shape<'a>, String> {
        for (keyword, value) in
            schema.as_object().filter(|_| depth <= MAX_DEPTH).into_iter().flatten()
        {
            match (keyword.as_str(), value) {
                ("$ref", Value::String(reference)) => {
                    let target = reference.strip_prefix("#/$defs/");
                    let target = target.and_then(|name| self.definitions.get(name));
                    let target = target.ok_or_else(|| format!("`{reference}` is not defined"))?;
                    shape = self.merged(shape, target, depth + 1)?;
                }
                ("allOf", Value::Array(parts)) => {
                    for part in parts {
                        shape = self.merged(shape, part, depth)?;
                    }
                }
                ("anyOf" | "oneOf", Value::Array(branches)) => shape.unions.push(branches),
                ("properties", Value::Object(properties)) => {
                    shape.properties.extend(properties.iter().map(|(k, v)| (k.as_str(), v)));
                }
                ("required", Value::Array(keys)) => {
                    shape.required.extend(keys.iter().filter_map(Value::as_str));
                }
                ("items", _) => shape.items = Some(value),
                ("additionalProperties" | "unevaluatedProperties", _) => shape.others = Some(value),
                ("format", Value::String(format)) => {
                    for (keyword, limit) in ["minimum", "maximum"].into_iter().zip(range(format)) {
                        shape.keywords.entry(keyword).or_insert(limit);
                    }
                }
                ("if" | "then" | "else", _) => {
                    drop(shape.keywords.insert(keyword.clone(), self.resolved(value, depth)?))
                }
                ("description" | "title" | "default" | "discriminator", _) => {}
                (other, _) if other.starts_with("x-") => {}
                _ => drop(shape.keywords.insert(keyword.clone(), value.clone())),
            }
        }
        Ok(shape)
    }

    fn write(&self, mut shape: Shape<'a>, depth: usize) -> Result<Value, String> {
        if let Some(branches) = shape.unions.pop() {
            shape.inherited = shape.properties.len();
            let branch = |branch| self.merged(shape.clone(), branch, depth);
            return self.union(branches.iter().map(branch).collect::<Result<_, _>>()?, depth + 1);
        }
        if !shape.properties.is_empty() {
            shape.allow("_meta");
            shape.others.get_or_insert(&Value::Bool(false));
        }
        let mut schema = Value::Object(shape.keywords);
        for (key, property) in shape.properties {
            schema["properties"][key] = self.schema(property, depth + 1)?;
        }
        if let Some((key, tag)) = shape.custom_tag {
            schema["properties"][key] = tag;
        }
        if !shape.required.is_empty() {
            shape.required.sort_unstable();
            shape.required.dedup();
            schema["required"] = shape.required.into();
        }
        for (keyword, inner) in [("items", shape.items), ("additionalProperties", shape.others)] {
            if let Some(inner) = inner {
                schema[keyword] = self.schema(inner, depth + 1)?;
            }
        }
        Ok(schema)
    }

    fn union(&self, mut branches: Vec<Shape<'a>>, depth: usize) -> Result<Value, String> {
        // A branch that takes anything makes the others mere examples.
        if self.wants_marks && branches.iter().any(|it| it.is_scalar() && it.keywords.is_empty()) {
            return Ok(true.into());
        }
        if branches.iter().all(Shape::is_scalar) {
            let words: Vec<_> = branches
                .iter()
                .filter_map(|it| it.keywords.get("const"))
                .filter(|it| it.is_string())
                .collect();
            if self.wants_marks && !words.is_empty() && words.len() + 1 == branches.len() {
                return Ok(open_set(words));
            }
            let constants: Option<Vec<_>> =
                branches.iter().map(|branch| branch.keywords.get("const")).collect();
            if let Some(constants) = constants {
                return Ok(json!({ "enum": constants }));
            }
        }
        // `null` is tried first, so that a wrong value is measured against the real type.
        branches.sort_by_key(|branch| branch.keywords.get("type").is_none_or(|t| t != "null"));
        let tags: Vec<_> = branches.iter().filter_map(Shape::tag).collect();
        if let Some(&(key, _)) = tags.first().filter(|_| self.wants_marks) {
            for branch in &mut branches {
                if branch.keywords.remove("not").is_some() {
                    branch.custom_tag = Some((key, open_set(tags.iter().map(|it| it.1).collect())));
                }
            }
        }
        let all_tagged = tags.len() == branches.len();
        tolerate_siblings(&mut branches, &tags);

        let last = branches.pop_if(|branch| branch.tag().is_none());
        let mut chain = match (&last, tags.first()) {
            (Some(last), _) => self.write(last.clone(), depth)?,
            (None, Some(&(key, _))) if all_tagged => {
                let known: Vec<_> = tags.iter().map(|(_, value)| value).collect();
                json!({"type": "object", "required": [key], "properties": {key: {"enum": known}}})
            }
            _ => false.into(),
        };
        let last = last.unwrap_or_default();
        for branch in branches.into_iter().rev() {
            let mut link = json!({ "if": self.guard(&branch, &last, depth)? });
            link["then"] = self.write(branch, depth)?;
            link["else"] = chain;
            chain = link;
        }
        Ok(chain)
    }

    /// A schema with its references replaced, and nothing else changed.
    fn resolved(&self, schema: &'a Value, depth: usize) -> Result<Value, String> {
        let Value::Object(members) = schema else { return Ok(schema.clone()) };
        if members.contains_key("$ref") {
            return self.schema(schema, depth + 1);
        }
        members.iter().map(|(key, it)| Ok((key.clone(), self.resolved(it, depth)?))).collect()
    }

    /// What shows that a value is meant as `branch`, and not as the branch that is tried last.
    fn guard(&self, branch: &Shape<'a>, last: &Shape<'a>, depth: usize) -> Result<Value, String> {
        if let Some((key, value)) = branch.tag() {
            let properties = json!({key: {"const": value}});
            return Ok(json!({"type": "object", "required": [key], "properties": properties}));
        }
        let mut guard = Value::Object(branch.keywords.clone());
        let own: Vec<_> = branch.required.iter().filter(|k| !last.required.contains(k)).collect();
        if !own.is_empty() {
            guard["required"] = json!(own);
        }
        // Where both have the key, only the type of its value tells them apart.
        for &key in own {
            if let (Some(kind), Some(_)) = (branch.type_of(key), last.type_of(key)) {
                guard["properties"][key] = json!({ "type": kind });
            }
        }
        if let (Some(items), Some(last_items), ..=MAX_DEPTH) = (branch.items, last.items, depth) {
            let shape = |items| self.merged(Shape::default(), items, depth);
            guard["items"] = self.guard(&shape(items)?, &shape(last_items)?, depth + 1)?;
        }
        Ok(guard)
    }
}

/// A string that is one of these, or is marked as custom.
fn open_set(known: Vec<&Value>) -> Value {
    let mut known: Vec<_> = known.into_iter().cloned().collect();
    known.push(CUSTOM.into());
    json!({"type": "string", "if": {"pattern": "^_"}, "else": {"enum": known}})
}

/// Lets a branch without a tag carry the tag's key (`"type": "stdio"`), and the keys of other such
/// branches. These keys are the spec's own, not custom ones.
fn tolerate_siblings<'a>(branches: &mut [Shape<'a>], tags: &[(&'a str, &'a Value)]) {
    let is_plain = |branch: &Shape| branch.tag().is_none() && !branch.properties.is_empty();
    let plain_keys = branches.iter().filter(|b| is_plain(b)).flat_map(|b| &b.properties);
    let keys: Vec<_> = tags.iter().chain(plain_keys).map(|&(key, _)| key).collect();
    for branch in branches.iter_mut().filter(|branch| is_plain(branch)) {
        keys.iter().for_each(|key| branch.allow(key));
    }
}

/// The least and the greatest integer of a `format`. Typed SDKs refuse any other.
fn range(format: &str) -> Vec<Value> {
    match format {
        "uint16" => vec![0.into(), u16::MAX.into()],
        "uint32" => vec![0.into(), u32::MAX.into()],
        "uint64" => vec![0.into(), u64::MAX.into()],
        "int32" => vec![i32::MIN.into(), i32::MAX.into()],
        "int64" => vec![i64::MIN.into(), i64::MAX.into()],
        _ => Vec::new(),
    }
}

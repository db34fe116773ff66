//! A part of the schema as a flat list of the forms that its value can take.

use serde_json::{Map, Value};

/// One form, with every reference followed and one arm of each union taken.
#[derive(Debug, Clone, Default)]
pub(super) struct Form<'a> {
    /// `None` if any JSON will do.
    pub kind: Option<&'a str>,
    pub members: Vec<Member<'a>>,
    /// The arms that were taken: the union's definition, and the arm's name.
    pub arms: Vec<(&'a str, String)>,
    /// It is the arm of an open union that stands for all that the schema does not name.
    pub is_custom: bool,
    parts: Vec<&'a Value>,
}

#[derive(Debug, Clone)]
pub(super) struct Member<'a> {
    /// The definition that has it.
    pub owner: &'a str,
    pub key: &'a str,
    pub schema: &'a Value,
    pub is_required: bool,
}

impl<'a> Form<'a> {
    /// The value of a keyword such as `minimum`.
    pub fn keyword(&self, name: &str) -> Option<&'a Value> {
        self.parts.iter().rev().find_map(|part| part.get(name))
    }

    fn and(&self, other: &Self) -> Option<Self> {
        if self.kind.zip(other.kind).is_some_and(|(own, other)| own != other) {
            return None;
        }
        let mut members = self.members.clone();
        members.retain(|own| other.members.iter().all(|it| it.key != own.key));
        members.extend(other.members.iter().cloned());
        Some(Self {
            kind: self.kind.or(other.kind),
            members,
            arms: [&self.arms[..], &other.arms].concat(),
            is_custom: self.is_custom || other.is_custom,
            parts: [&self.parts[..], &other.parts].concat(),
        })
    }
}

/// The forms of `schema`, which is the definition `owner` or a part of it.
pub(super) fn forms<'a>(
    all: &'a Map<String, Value>,
    owner: &'a str,
    schema: &'a Value,
) -> Vec<Form<'a>> {
    let list = |key: &str| schema[key].as_array().into_iter().flatten();
    let members = schema["properties"].as_object().into_iter().flatten().map(|(key, schema)| {
        Member { owner, key, schema, is_required: list("required").any(|it| it == key) }
    });
    let own = Form { members: members.collect(), parts: vec![schema], ..Form::default() };
    let kinds = list("type").chain([&schema["type"]]).filter_map(Value::as_str);
    let mut found: Vec<_> = kinds.map(|kind| Form { kind: Some(kind), ..own.clone() }).collect();
    if found.is_empty() {
        found.push(own);
    }

    let target = reference(schema).and_then(|name| all.get_key_value(name));
    let mut factors: Vec<_> = target.map(|(name, it)| forms(all, name, it)).into_iter().collect();
    factors.extend(list("allOf").map(|part| forms(all, owner, part)));
    let arms: Vec<_> = list("anyOf").chain(list("oneOf")).collect();
    let is_union = arms.iter().filter(|arm| arm["type"] != "null").count() > 1;
    let has_names = arms.iter().any(|arm| tag(arm).is_some());
    let arm_forms = |(index, arm): (usize, &&'a Value)| {
        let is_custom = has_names
            && tag(arm).is_none()
            && (arm.get("not").is_some() || arm["type"] == "string");
        let name = if is_custom { "custom".to_owned() } else { name_of(arm, index) };
        let mut found = forms(all, owner, arm);
        for form in found.iter_mut().filter(|it| is_union && it.kind != Some("null")) {
            form.arms.insert(0, (owner, name.clone()));
            form.is_custom |= is_custom;
        }
        found
    };
    if !arms.is_empty() {
        factors.push(arms.iter().enumerate().flat_map(arm_forms).collect());
    }
    factors.iter().fold(found, |found, factor| {
        found.iter().flat_map(|own| factor.iter().filter_map(|it| own.and(it))).collect()
    })
}

fn reference(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.rsplit('/').next()
}

/// The constant that an arm is, or that one of its members is.
fn tag(arm: &Value) -> Option<&Value> {
    let members = arm["properties"].as_object().into_iter().flat_map(Map::values);
    std::iter::once(arm).chain(members).find_map(|it| it.get("const"))
}

fn name_of(arm: &Value, index: usize) -> String {
    let referred = [arm, &arm["allOf"][0], &arm["items"]].into_iter().find_map(reference);
    match tag(arm) {
        Some(tag) => tag.as_str().map_or_else(|| tag.to_string(), str::to_owned),
        None => referred.map_or_else(|| format!("arm {}", index + 1), str::to_owned),
    }
}

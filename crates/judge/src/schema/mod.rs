//! The official JSON Schema, as a table of methods and a validator for each of their messages.

pub(crate) mod former;
mod forms;
pub mod shapes;
mod strict;
pub mod vocabulary;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, LazyLock, OnceLock};

use foldhash::fast::RandomState;
use interop_protocol::{Version, method};
use interop_transcript::Side;
use jsonschema::error::{TypeKind, ValidationErrorKind};
use jsonschema::json::{JsonText, JsonTextNode};
use jsonschema::paths::LocationSegment;
use jsonschema::{ValidationError, Validator};
use serde_json::{Map, Value};

use crate::json::{Path, Step};

/// The message definitions to judge by. Clones share them. The default is the embedded schema.
#[derive(Clone)]
pub struct Schema(Arc<Contents>);

/// Why a document cannot serve as the schema. The caller adds the file's name.
#[derive(Debug, thiserror::Error)]
#[error("not an ACP schema: {0}")]
pub struct SchemaError(String);

struct Contents {
    /// The release that an embedded schema is from.
    release: Option<String>,
    version: Version,
    definitions: Map<String, Value>,
    methods: HashMap<String, Vec<Definition>, RandomState>,
}

/// The part of a call that a definition describes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Request,
    Notification,
    Result,
}

pub(crate) struct Definition {
    pub name: String,
    pub part: Part,
    /// Who serves the method. `None` for both.
    pub server: Option<Side>,
    /// Compiled on first use: a short run needs few of them.
    validator: OnceLock<Validator<JsonText>>,
}

/// One way in which a value departs from its definition.
pub(crate) struct Flaw {
    pub path: Path,
    pub kind: FlawKind,
}

pub(crate) enum FlawKind {
    /// The path ends in a key that the definition lacks.
    UnknownKey,
    /// The path ends in a key that is required.
    Missing,
    /// The value is of an open set, but neither one of these nor marked as custom.
    Unmarked(String),
    /// The value is not this, which was expected.
    Not(String),
}

macro_rules! embedded {
    ($file:literal) => {
        LazyLock::new(|| Schema::embedded(include_str!(concat!("../../../../schemas/", $file))))
    };
}

impl Schema {
    /// Compiles a document in the form of the official `schema.json`.
    pub fn new(document: &Value) -> Result<Self, SchemaError> {
        let schema = Self::index(document.clone(), None)?;
        for definition in schema.0.methods.values().flatten() {
            let validator = schema.compile(definition)?;
            definition.validator.get_or_init(|| validator);
        }
        Ok(schema)
    }

    /// The embedded schema of this version.
    pub(crate) fn stable(version: Version) -> &'static Self {
        static SCHEMAS: [LazyLock<Schema>; 2] =
            [embedded!("acp-v1/schema.json"), embedded!("acp-v2/schema.json")];
        &SCHEMAS[usize::from(version.number()) - 1]
    }

    /// The embedded schema with the features that are not yet stable too.
    pub(crate) fn unstable(version: Version) -> &'static Self {
        static SCHEMAS: [LazyLock<Schema>; 2] =
            [embedded!("acp-v1/schema.unstable.json"), embedded!("acp-v2/schema.unstable.json")];
        &SCHEMAS[usize::from(version.number()) - 1]
    }

    /// This schema if it is of this version, or else the embedded one.
    pub(crate) fn or_embedded(&self, version: Version) -> &Self {
        if self.0.version == version { self } else { Self::stable(version) }
    }

    /// The definitions of a method's messages. Empty if the schema lacks the method.
    pub(crate) fn method(&self, name: &str) -> &[Definition] {
        self.0.methods.get(name).map_or(&[], Vec::as_slice)
    }

    /// The package and version that it is from, if it is the built-in one.
    pub(crate) fn release(&self) -> Option<&str> {
        self.0.release.as_deref()
    }

    pub(crate) fn has_error_code(&self, code: i64) -> bool {
        let codes = self.0.definitions.get("ErrorCode").and_then(|codes| codes["anyOf"].as_array());
        codes.into_iter().flatten().any(|known| known["const"] == code)
    }

    /// How `value` departs from one of this schema's definitions: in all ways, or the first.
    pub(crate) fn flaws(
        &self,
        definition: &Definition,
        value: JsonTextNode,
        all: bool,
    ) -> Vec<Flaw> {
        let compile = || self.compile(definition).expect("the embedded schemas compile");
        let validator = definition.validator.get_or_init(compile);
        if validator.is_valid(value) {
            return Vec::new();
        }
        if !all {
            return validator.validate(value).err().iter().flat_map(flaws_of).collect();
        }
        validator.iter_errors(value).flat_map(|error| flaws_of(&error)).collect()
    }

    fn embedded(text: &str) -> Self {
        let document: Value = serde_json::from_str(text).expect("the embedded schemas are JSON");
        let credit = document["$comment"].as_str().and_then(|it| it.split_once(" of "));
        let release = credit.and_then(|(_, rest)| Some(rest.split_once(" (")?.0.to_owned()));
        Self::index(document, release).expect("the embedded schemas have methods")
    }

    fn index(mut document: Value, release: Option<String>) -> Result<Self, SchemaError> {
        let Some(Value::Object(definitions)) = document.get_mut("$defs").map(Value::take) else {
            return Err(SchemaError("it has no `$defs` object".to_owned()));
        };
        let mut methods = HashMap::<_, Vec<_>, _>::default();
        for (name, definition) in &definitions {
            let Some(method) = definition["x-method"].as_str() else { continue };
            let part = match name {
                _ if name.ends_with("Response") => Part::Result,
                _ if name.ends_with("Notification") => Part::Notification,
                _ => Part::Request,
            };
            let server = serde_json::from_value(definition["x-side"].clone()).ok();
            let definition =
                Definition { name: name.clone(), part, server, validator: OnceLock::new() };
            methods.entry(method.to_owned()).or_default().push(definition);
        }
        let has = |version: &Version| {
            methods.contains_key(method::INITIALIZE)
                && methods.contains_key(version.login_method_name())
        };
        match Version::ALL.into_iter().find(has) {
            Some(version) => {
                Ok(Self(Arc::new(Contents { release, version, definitions, methods })))
            }
            None => Err(SchemaError(
                "no definitions have the `x-method` of `initialize` and of a login".to_owned(),
            )),
        }
    }

    fn compile(&self, definition: &Definition) -> Result<Validator<JsonText>, SchemaError> {
        let Contents { definitions, .. } = &*self.0;
        strict::strict(&definitions[&definition.name], definitions, self.0.version)
            .and_then(|strict| jsonschema::options_for().build(&strict).map_err(|e| e.to_string()))
            .map_err(|cause| SchemaError(format!("in `{}`: {cause}", definition.name)))
    }
}

impl Default for Schema {
    fn default() -> Self {
        Self::stable(Version::V1).clone()
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Schema").field("methods", &self.0.methods.len()).finish()
    }
}

fn flaws_of(error: &ValidationError) -> Vec<Flaw> {
    let steps = error.instance_path().segments().map(|segment| match segment {
        LocationSegment::Property(key) => Step::Key(key.into_owned()),
        LocationSegment::Index(index) => Step::Index(index),
    });
    let path = Path(steps.collect());
    let at_key = |key: &str, kind| Flaw {
        path: Path([&path.0[..], &[Step::Key(key.to_owned())]].concat()),
        kind,
    };
    let expected = match error.kind() {
        ValidationErrorKind::AdditionalProperties { unexpected } => {
            return unexpected.iter().map(|key| at_key(key, FlawKind::UnknownKey)).collect();
        }
        ValidationErrorKind::Required { property } => {
            return vec![at_key(property.as_str().unwrap_or_default(), FlawKind::Missing)];
        }
        ValidationErrorKind::Type { kind: TypeKind::Single(kind) } => format!("of type {kind}"),
        ValidationErrorKind::Type { kind: TypeKind::Multiple(kinds) } => {
            let kinds: Vec<_> = kinds.iter().map(|kind| kind.to_string()).collect();
            format!("of type {}", kinds.join(" or "))
        }
        ValidationErrorKind::Enum { options }
            if options
                .as_array()
                .and_then(|all| all.last())
                .is_some_and(|it| it == strict::CUSTOM) =>
        {
            let known: Vec<_> = options
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
                .filter(|it| *it != strict::CUSTOM)
                .collect();
            return vec![Flaw { path, kind: FlawKind::Unmarked(known.join(", ")) }];
        }
        ValidationErrorKind::Enum { options } => format!("one of {options}"),
        ValidationErrorKind::Constant { expected_value } => expected_value.to_string(),
        ValidationErrorKind::Minimum { limit } => format!("{limit} or more"),
        ValidationErrorKind::Maximum { limit } => format!("{limit} or less"),
        ValidationErrorKind::MinLength { limit } => format!("of length {limit} or more"),
        other => format!("a value that satisfies the schema's `{}`", other.keyword()),
    };
    vec![Flaw { path, kind: FlawKind::Not(expected) }]
}

#[cfg(test)]
mod tests;

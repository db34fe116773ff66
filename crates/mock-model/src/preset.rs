//! How to point one agent at the mock.

use std::path::{Component, Path, PathBuf};

use indexmap::IndexMap;
use interop_input::{Document, InputError, Place, variables_in};
use serde::Deserialize;
use serde_json::Value;

use crate::{Settings, Tools};

macro_rules! built_in {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../data/presets/", $name, ".json")))),*]
    };
}

const BUILT_IN: [(&str, &str); 9] = built_in!(
    "auto",
    "claude",
    "cline",
    "codex",
    "gemini",
    "opencode",
    "qwen",
    "openai",
    "anthropic"
);
/// The preset that takes in the variables and files of all the others.
const AUTO: &str = "auto";

/// The variables of `env` and `files`.
pub(crate) const VARIABLES: [&str; 3] = ["MOCK_URL", "MOCK_KEY", "MOCK_HOME"];

/// An agent's settings for the mock.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Preset {
    /// The name or path that it was asked for by.
    #[serde(skip)]
    pub name: String,
    /// For readers.
    pub description: String,
    /// The agent's variables. A value that is not a string is written as JSON.
    pub env: IndexMap<String, Value>,
    /// Files by their path in the home folder: a text, a list of lines, or an object as JSON.
    pub files: IndexMap<String, Value>,
    /// See [`Settings::tools`].
    pub tools: Tools,
    /// See [`Settings::unmarked`].
    #[serde(skip)]
    pub unmarked: Option<String>,
    /// See [`Settings::min_tools`].
    pub min_tools: usize,
    /// Where the agent finds real credentials. Only a live run looks at this.
    pub credentials: Credentials,
}

/// The ways in which an agent gets at a real model.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Credentials {
    /// The variables that can hold a key.
    pub keys: Vec<String>,
    /// The file of a stored login, from the home folder.
    pub login: Option<PathBuf>,
    /// Whether a key is tried before a stored login.
    pub key_first: bool,
}

/// A preset cannot be had.
#[derive(Debug, thiserror::Error)]
pub enum PresetError {
    /// No built-in one has the name.
    #[error("{0} (the path of a preset file has a `/` or ends in .json)")]
    Unknown(String),
    /// Its file is at fault.
    #[error(transparent)]
    File(#[from] InputError),
}

impl Preset {
    /// What `--help` says of `--mock-model`.
    pub const HELP: &str = "Give the agent a scripted model, a temporary HOME and a clean \
        environment: auto (all of these at once), claude, cline, codex, gemini, opencode, qwen, \
        openai, anthropic, or a preset file";

    /// The built-in preset of this name, or the one in the file at this path.
    pub fn find(name: &str) -> Result<Self, PresetError> {
        let document = match BUILT_IN.iter().find(|(known, _)| *known == name) {
            Some((_, text)) => Document::new(Path::new(name), text),
            None if name.contains(std::path::is_separator) || name.ends_with(".json") => {
                Document::read(name.as_ref())?
            }
            None => {
                let names = BUILT_IN.map(|(name, _)| name);
                return Err(PresetError::Unknown(interop_input::unknown("preset", name, names)));
            }
        };
        let mut preset = Self { name: name.to_owned(), ..document.parse()? };
        preset.validate(&document.root())?;
        for (other, _) in BUILT_IN.iter().filter(|(other, _)| name == AUTO && *other != AUTO) {
            let Self { env, files, credentials, .. } = Self::find(other)?;
            preset.env.extend(env);
            preset.files.extend(files);
            let keys = &mut preset.credentials.keys;
            keys.retain(|key| !credentials.keys.contains(key));
            keys.extend(credentials.keys);
        }
        Ok(preset)
    }

    /// The settings of a server for this agent.
    pub fn settings(&self) -> Settings {
        let usual = Settings::default();
        let unmarked = self.unmarked.clone().unwrap_or(usual.unmarked);
        Settings { tools: self.tools.clone(), min_tools: self.min_tools, unmarked, ..usual }
    }

    fn validate(&self, root: &Place) -> Result<(), InputError> {
        for (name, value) in &self.env {
            let place = root.key("env").key(name);
            if name.is_empty() || name.contains(['=', '\0']) {
                return Err(place.error("this cannot be the name of a variable"));
            }
            check_variables(value, &VARIABLES, &place)?;
        }
        for (path, content) in &self.files {
            let place = root.key("files").key(path);
            if !Path::new(path).components().all(|part| matches!(part, Component::Normal(_))) {
                return Err(place.error("expected a path inside the home folder, like .a/b.json"));
            }
            check_variables(content, &VARIABLES, &place)?;
        }
        for (job, tool, variables) in self.tools.each() {
            let arguments = Value::Object(tool.arguments.clone());
            let known = variables.as_object().into_iter().flatten().map(|(name, _)| &**name);
            let variables: Vec<_> = known.collect();
            check_variables(&arguments, &variables, &root.key("tools").key(job).key("arguments"))?;
        }
        Ok(())
    }
}

fn check_variables(value: &Value, known: &[&str], place: &Place) -> Result<(), InputError> {
    match variables_in(&value.to_string()).find(|name| !known.contains(name)) {
        Some(name) => Err(place.error(interop_input::unknown("variable", name, known))),
        None => Ok(()),
    }
}

//! A mock, and the home folder and environment in which an agent finds it and no other model.

use std::ffi::OsString;
use std::process::Command;
use std::{env, fs, io};

use interop_input::fill;
use interop_process::files::with_slashes;
use interop_process::{SYSTEM_VARIABLES, home_environment};
use serde_json::Value;
use tempfile::TempDir;

use crate::preset::VARIABLES;
use crate::{Preset, Server};

/// What the agent takes for its API key.
const KEY: &str = "mock-key-of-no-worth";
/// These keep an agent from opening a browser, reporting its use, or asking a cloud for credentials.
const PRECAUTIONS: [(&str, &str); 5] = [
    ("LANG", "C.UTF-8"),
    ("NO_BROWSER", "1"),
    ("DO_NOT_TRACK", "1"),
    ("AWS_EC2_METADATA_DISABLED", "true"),
    ("METADATA_SERVER_DETECTION", "none"),
];

/// A running mock with a temporary home folder. Dropping it ends the one and removes the other.
#[derive(Debug)]
pub struct Sandbox {
    /// The mock.
    pub model: Server,
    /// The agent's home.
    pub home: Home,
    preset: Preset,
}

/// A temporary home folder with a preset's files, and the environment that goes with it.
#[derive(Debug)]
pub struct Home {
    env: Vec<(String, OsString)>,
    _folder: TempDir,
}

/// The system refuses a port or a file.
#[derive(Debug, thiserror::Error)]
#[error("cannot set up the mock model: {0}")]
pub struct StartError(io::Error);

/// The agent took a prompt without asking the mock.
#[derive(Debug, thiserror::Error)]
#[error(
    "the agent never called the mock model for its prompt{}; see that the preset `{preset}` fits \
     this agent",
    .last_request.as_ref().map(|it| format!(" (its last request was {it})")).unwrap_or_default()
)]
pub struct NeverCalled {
    preset: String,
    last_request: Option<String>,
}

impl Sandbox {
    /// Starts a mock on a free port, and writes the preset's files.
    pub fn start(preset: &Preset) -> Result<Self, StartError> {
        let model = Server::bind(0, preset.settings()).map_err(StartError)?;
        let home = Home::new(preset, &model).map_err(StartError)?;
        Ok(Self { model, home, preset: preset.clone() })
    }

    /// Another home with the same mock, for processes that must share no stored setting with the rest.
    pub fn second_home(&self) -> Result<Home, StartError> {
        Home::new(&self.preset, &self.model).map_err(StartError)
    }

    /// The name or path of its preset.
    pub fn preset(&self) -> &str {
        &self.preset.name
    }

    /// For after the first prompt. An agent that has not asked the mock may be asking a real model.
    pub fn require_call(&self) -> Result<(), NeverCalled> {
        match self.model.has_played() {
            true => Ok(()),
            false => {
                let last_request = self.model.last_request();
                Err(NeverCalled { preset: self.preset.name.clone(), last_request })
            }
        }
    }
}

impl Home {
    fn new(preset: &Preset, model: &Server) -> io::Result<Self> {
        let home = TempDir::with_prefix("acp-home-")?;
        let (url, home_path) = (model.url(), with_slashes(home.path()));
        let variables: Value = VARIABLES.into_iter().zip([&*url, KEY, &*home_path]).collect();
        for (path, content) in &preset.files {
            let file = home.path().join(path);
            fs::create_dir_all(file.parent().unwrap_or(home.path()))?;
            let content = match fill(content, &variables) {
                Value::Array(lines) => lines.iter().map(|line| text(line) + "\n").collect(),
                other => text(&other),
            };
            fs::write(file, content)?;
        }
        // All that an agent gets of the caller's environment.
        let inherited =
            SYSTEM_VARIABLES.iter().filter_map(|name| Some((*name, env::var_os(name)?)));
        let own = preset.env.iter().map(|(name, it)| (&**name, text(&fill(it, &variables)).into()));
        let env = inherited
            .chain(PRECAUTIONS.map(|(name, value)| (name, value.into())))
            .chain(home_environment(home.path(), None)?)
            .chain(own)
            .map(|(name, value)| (name.to_owned(), value))
            .collect();
        Ok(Self { env, _folder: home })
    }

    /// Replaces a command's whole environment. What is set on it afterwards is added.
    pub fn confine(&self, command: &mut Command) {
        command.env_clear().envs(self.env.iter().cloned());
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

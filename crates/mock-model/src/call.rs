//! A tool call of the model, by its job.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A tool call. All but [`Call::Tool`] go to whichever tool the agent has for the job.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub enum Call {
    /// Runs this shell command.
    Shell(String),
    /// Starts this shell command, and leaves it running if the agent's shell tool can.
    Background(String),
    /// Gives a subagent this task. A marker in it picks the subagent's script.
    Delegate(String),
    /// Reads the file at this path.
    Read(String),
    /// Writes a file.
    Write {
        /// Most agents want it absolute.
        path: String,
        /// The whole content.
        text: String,
    },
    /// Calls a tool exactly as given.
    Tool {
        /// The agent's name for it.
        name: String,
        /// Its arguments.
        #[serde(default)]
        arguments: Map<String, Value>,
    },
}

impl Call {
    /// What a preset calls the tool for it.
    pub(crate) fn job(&self) -> &'static str {
        match self {
            Self::Shell(_) | Self::Background(_) | Self::Tool { .. } => "shell",
            Self::Delegate(_) => "delegate",
            Self::Read(_) => "read",
            Self::Write { .. } => "write",
        }
    }
}

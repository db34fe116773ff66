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
    /// Sets down a plan with these steps, all still to do.
    Plan(Vec<String>),
    /// Asks the user this question, with the two [`Call::CHOICES`].
    Ask(String),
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
    /// The answers that a question offers.
    pub const CHOICES: [&str; 2] = ["Left", "Right"];

    /// The kind of tool that it needs.
    pub(crate) fn job(&self) -> &'static str {
        match self {
            Self::Shell(_) | Self::Background(_) => "shell",
            Self::Tool { .. } => "named",
            Self::Delegate(_) => "subagent",
            Self::Read(_) => "read",
            Self::Write { .. } => "write",
            Self::Plan(_) => "plan",
            Self::Ask(_) => "question",
        }
    }
}

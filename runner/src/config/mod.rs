//! The scenario format: what a file in `configs/` holds, and what a derived cell becomes.

mod check;
mod validate;
mod variables;

use std::time::Duration;

use indexmap::IndexMap;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use check::Check;
pub use variables::Variables;

/// Items by the name of the process whose output they concern.
pub type ByProcess<T> = IndexMap<String, Vec<T>>;

/// One scenario: its processes, and what their output must show.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// For readers; a run uses the file's name.
    #[serde(default)]
    pub name: String,
    /// What it tests.
    #[serde(default)]
    pub description: String,
    /// The time limit for the whole scenario.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_sec: Option<u32>,
    /// The SDKs that it needs, by their names in `peers.json`.
    #[serde(default)]
    pub peers: Vec<String>,
    /// Bash source that prints a line for each thing that the machine lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requires: Option<String>,
    /// The servers start first. Then the clients run, one after another.
    pub processes: Vec<Process>,
    /// What the output must show.
    #[serde(default)]
    pub assertions: Assertions,
    /// Ignored.
    #[serde(default, skip_serializing_if = "Comment::is_absent")]
    pub comment: Comment,
}

impl Config {
    pub(crate) fn timeout(&self) -> Duration {
        seconds(self.timeout_sec, 300)
    }
}

/// A program that a scenario starts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Process {
    /// Names it in assertions, and names its log.
    pub name: String,
    /// Decides which tools must be on `PATH`.
    #[serde(default)]
    pub language: String,
    /// `server`, or anything else for a client.
    #[serde(default)]
    pub role: String,
    /// The folder in which it is built and run.
    pub dir: String,
    /// Bash source that builds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<String>,
    /// The bash command that starts it.
    pub run: String,
    /// Added to its environment.
    #[serde(default)]
    pub env: IndexMap<String, String>,
    /// What a server prints once it can be used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready: Option<Ready>,
    /// The time limit for a client.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_sec: Option<u32>,
    /// The code with which a client must exit, if not 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// When to measure a server's memory and threads.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub samples: Vec<Sample>,
    /// Ignored.
    #[serde(default, skip_serializing)]
    pub comment: Comment,
}

impl Process {
    pub(crate) fn is_server(&self) -> bool {
        self.role == "server"
    }

    pub(crate) fn timeout(&self) -> Duration {
        seconds(self.timeout_sec, 120)
    }
}

/// The line to wait for after starting a server.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Ready {
    /// Text that the line contains. `READY` must be at its start.
    pub line: String,
    /// How long to wait.
    pub timeout_sec: Option<u32>,
}

impl Ready {
    /// `timeout_sec`, or its default.
    pub fn timeout(&self) -> Duration {
        seconds(self.timeout_sec, 60)
    }
}

/// One measurement of a server.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Sample {
    /// Names its SAMPLE line.
    pub label: String,
    /// When it is taken.
    pub on: Trigger,
    /// The process whose line or exit triggers it.
    #[serde(default)]
    pub process: String,
    /// Text in the line that triggers it.
    #[serde(default)]
    pub line: String,
    /// How long after the trigger it is taken.
    #[serde(default)]
    pub delay_ms: u32,
    /// Ignored.
    #[serde(default, skip_serializing)]
    pub comment: Comment,
}

/// What causes a sample to be taken.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Trigger {
    /// The server is ready.
    Ready,
    /// A process prints a certain line.
    Line,
    /// A client exits.
    Exit,
}

/// What the output of a scenario's processes must show.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Assertions {
    /// Texts that must be printed.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub required_output: ByProcess<String>,
    /// Texts that must not be printed.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub forbidden_output: ByProcess<String>,
    /// Patterns that some line must match.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub required_patterns: ByProcess<Pattern>,
    /// Comparisons of the values in RESULT and SAMPLE lines.
    pub checks: Vec<Check>,
    /// The steps that must fail.
    pub expected_failures: Vec<ExpectedFailure>,
    /// Texts whose lines are only counted, for the notes.
    pub report: ByProcess<String>,
    /// Ignored.
    #[serde(skip_serializing)]
    pub comment: Comment,
}

/// A step that fails because of a known fault.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedFailure {
    /// The process that prints its STEP line.
    pub process: String,
    /// The id in that line.
    pub step: String,
    /// Text that the FAIL line must contain.
    #[serde(default)]
    pub contains: String,
    /// What the fault is.
    #[serde(default)]
    pub reason: String,
    /// Where the fault or the requirement can be found.
    #[serde(default)]
    pub see: String,
    /// Whether the specification requires the step to pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub required: Option<bool>,
    /// The step may also pass.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub intermittent: bool,
    /// The release lacks the feature, as opposed to getting it wrong.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub missing: bool,
    /// The language that has the fault. Only a derived cell knows it.
    #[serde(skip)]
    pub owner: Option<String>,
}

/// A regular expression, compared and stored as its source.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern(pub Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(source: String) -> Result<Self, Self::Error> {
        Regex::new(&source).map(Self)
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.to_string()
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

/// Free text. It has no meaning, so any two are equal.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Comment(pub Value);

impl Comment {
    fn is_absent(&self) -> bool {
        self.0.is_null()
    }
}

impl PartialEq for Comment {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// Each item with the name of its process.
pub fn each<T>(items: &ByProcess<T>) -> impl Iterator<Item = (&str, &T)> {
    items.iter().flat_map(|(process, items)| items.iter().map(move |item| (process.as_str(), item)))
}

fn seconds(given: Option<u32>, default: u32) -> Duration {
    Duration::from_secs(given.unwrap_or(default).into())
}

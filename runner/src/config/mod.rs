//! The scenario format: what a file in `configs/` holds, and what a derived cell becomes.

mod check;
mod validate;
pub mod variables;

use std::time::Duration;

use indexmap::IndexMap;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use check::Check;

/// Items by the name of the process whose output they concern.
pub type ByProcess<T> = IndexMap<String, Vec<T>>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_sec: Option<u32>,
    #[serde(default)]
    pub peers: Vec<String>,
    /// Bash source that prints a line for each thing that the machine lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requires: Option<String>,
    pub processes: Vec<Process>,
    #[serde(default)]
    pub assertions: Assertions,
    #[serde(default, skip_serializing_if = "Comment::is_absent")]
    pub comment: Comment,
}

impl Config {
    pub fn timeout(&self) -> Duration {
        seconds(self.timeout_sec, 300)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Process {
    pub name: String,
    #[serde(default)]
    pub language: String,
    #[serde(default)]
    pub role: String,
    pub dir: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<String>,
    pub run: String,
    #[serde(default)]
    pub env: IndexMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready: Option<Ready>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_sec: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub samples: Vec<Sample>,
    #[serde(default, skip_serializing)]
    pub comment: Comment,
}

impl Process {
    pub fn is_server(&self) -> bool {
        self.role == "server"
    }

    pub fn timeout(&self) -> Duration {
        seconds(self.timeout_sec, 120)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Ready {
    pub line: String,
    pub timeout_sec: Option<u32>,
}

impl Ready {
    pub fn timeout(&self) -> Duration {
        seconds(self.timeout_sec, 60)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Sample {
    pub label: String,
    pub on: Trigger,
    #[serde(default)]
    pub process: String,
    #[serde(default)]
    pub line: String,
    #[serde(default)]
    pub delay_ms: u32,
    #[serde(default, skip_serializing)]
    pub comment: Comment,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Trigger {
    Ready,
    Line,
    Exit,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Assertions {
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub required_output: ByProcess<String>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub forbidden_output: ByProcess<String>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub required_patterns: ByProcess<Pattern>,
    pub checks: Vec<Check>,
    pub expected_failures: Vec<ExpectedFailure>,
    pub report: ByProcess<String>,
    #[serde(skip_serializing)]
    pub comment: Comment,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedFailure {
    pub process: String,
    pub step: String,
    #[serde(default)]
    pub contains: String,
    #[serde(default)]
    pub reason: String,
    #[serde(default)]
    pub see: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub required: Option<bool>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub intermittent: bool,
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

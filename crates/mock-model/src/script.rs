//! What the model does in one turn, in no API's terms.

use std::path::Path;
use std::sync::LazyLock;

use indexmap::IndexMap;
use interop_input::{Document, InputError};
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Call;

const NAME: &str = "[A-Za-z0-9_.-]+";

/// The steps of one turn. The model stops at each [`Step::Call`], and goes on when the agent comes
/// back with the results.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Script(pub Vec<Step>);

/// One thing that the model does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Step {
    /// One piece of text.
    Say(String),
    /// One piece of reasoning. It is sent before the text of its reply.
    Think(String),
    /// Many numbered pieces of text.
    Count(Count),
    /// Tool calls, all at once.
    Call(Vec<Call>),
    /// A wait, in milliseconds.
    PauseMs(u32),
    /// Nothing more, until the agent closes the request.
    Hold,
    /// An event that is not JSON. The stream goes on after it.
    Garble,
    /// An error with this HTTP status, in place of the whole reply.
    Error(#[serde(deserialize_with = "error_status")] u16),
    /// The reply ends as if the model had run out of tokens.
    TokenLimit,
    /// The reply ends as if the model had refused to go on.
    Refuse,
    /// The connection breaks. In a check, a second try gets a sound stream.
    Break,
    /// Like `error`, but in a check a second try gets the reply.
    ErrorOnce(#[serde(deserialize_with = "error_status")] u16),
}

/// The pieces `word0 `, `word1 ` and so on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Count {
    /// What precedes each number.
    pub word: String,
    /// How many pieces there are.
    pub times: u16,
    /// The wait after each, in milliseconds.
    #[serde(default)]
    pub pause_ms: u32,
}

impl Script {
    /// A script that says this in one piece.
    pub fn saying(text: impl Into<String>) -> Self {
        Self(vec![Step::Say(text.into())])
    }

    /// A script of this many pieces of text, with this many milliseconds after each.
    pub fn counting(times: u16, pause_ms: u32) -> Self {
        Self(vec![Step::Count(Count { word: "word".to_owned(), times, pause_ms })])
    }

    /// A script that makes these calls one after the other, and then says `done.`
    pub fn calling(calls: impl IntoIterator<Item = Call>) -> Self {
        let calls = calls.into_iter().map(|call| Step::Call(vec![call]));
        Self(calls.chain([Step::Say("done.".to_owned())]).collect())
    }

    /// Its steps, with each [`Step::Count`] spelled out as text and pauses.
    pub fn steps(&self) -> impl Iterator<Item = Step> {
        self.0.iter().flat_map(|step| match step {
            Step::Count(count) => count.steps().collect(),
            step => vec![step.clone()],
        })
    }
}

impl Count {
    fn steps(&self) -> impl Iterator<Item = Step> {
        (0..self.times).flat_map(|number| {
            let pause = (self.pause_ms > 0).then_some(Step::PauseMs(self.pause_ms));
            [Step::Say(format!("{}{number} ", self.word))].into_iter().chain(pause)
        })
    }
}

fn error_status<'de, D: serde::Deserializer<'de>>(input: D) -> Result<u16, D::Error> {
    match u16::deserialize(input)? {
        status @ 400..=599 => Ok(status),
        _ => Err(serde::de::Error::custom("expected an HTTP status from 400 to 599")),
    }
}

/// Scripts by name. The default is the built-in ones.
#[derive(Debug, Clone, PartialEq)]
pub struct Scripts(IndexMap<String, Script>);

impl Default for Scripts {
    fn default() -> Self {
        let built_in = serde_json::from_str(include_str!("../data/scripts.json"));
        Self(built_in.expect("the built-in scripts are valid"))
    }
}

impl Scripts {
    /// The script for a prompt that has no marker, unless another is chosen.
    pub const USUAL: &str = "streaming-short";
    /// A script that streams for long enough to be cancelled.
    pub const SLOW: &str = "cancellation";

    /// Adds the scripts of a JSON file. One takes the place of an earlier one of its name.
    pub fn read(&mut self, file: &Path) -> Result<(), InputError> {
        let document = Document::read(file)?;
        for (name, script) in document.parse::<IndexMap<String, Script>>()? {
            if last_marker(&marker(&name)) != Some(&name) {
                return Err(document.root().key(&name).error(format!("a name must match {NAME}")));
            }
            self.0.insert(name, script);
        }
        Ok(())
    }

    /// The script of this name, or else a message that suggests the nearest.
    pub fn get(&self, name: &str) -> Result<&Script, String> {
        self.0.get(name).ok_or_else(|| interop_input::unknown("mock script", name, self.names()))
    }

    /// The names, in the order of their files.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

/// The text that picks the script of this name, anywhere in a prompt.
pub fn marker(name: &str) -> String {
    format!("[mock:{name}]")
}

/// The name in the last marker of a text.
pub fn last_marker(text: &str) -> Option<&str> {
    static MARKER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r"\[mock:({NAME})\]")).expect("a valid pattern"));
    Some(MARKER.captures_iter(text).last()?.get(1)?.as_str())
}

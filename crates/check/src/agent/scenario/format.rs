//! A scenario file. This is a stored format: keys may be added, but none may change its meaning.
//! The comments on the types are also the descriptions in its JSON Schema.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use interop_engine::Expectation;
use interop_input::ShortOr;
use interop_mock_model::Script;
use interop_protocol::Reopen;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

/// The version of the format that this build reads.
pub const FORMAT: u32 = 1;

/// A conversation with an agent, and what it is expected to do in it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(title = "acp-run scenario")]
pub struct File {
    /// For editors: where this schema is.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    /// The version of the format. 1 if left out.
    #[serde(rename = "format")]
    #[schemars(range(min = 1, max = FORMAT))]
    _format: Option<u32>,
    /// The case and its result are called `scenario/NAME`. By default, the file's name.
    pub name: Option<String>,
    /// What it shows. This is printed with a failure.
    pub description: Option<String>,
    /// The versions of ACP that it is played in: a number, or a list. By default, 1.
    pub protocol: Option<ShortOr<u16, Vec<u16>>>,
    /// The limit on each turn. By default, that of `--turn-timeout`.
    pub timeout_sec: Option<NonZeroU16>,
    /// Paths in the agent's capabilities, such as `promptCapabilities.image`. An agent that lacks one is
    /// skipped.
    #[serde(default)]
    pub requires: Vec<String>,
    /// What the client advertises. By default, every stable capability.
    pub client_capabilities: Option<Map<String, Value>>,
    /// Texts by relative path, to put into the folder of each new session.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    /// The prompts, one after another.
    #[schemars(length(min = 1))]
    pub turns: Vec<ScenarioTurn>,
}

/// One prompt.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ScenarioTurn {
    /// How its session is opened. By default, it goes on in that of the turn before.
    pub session: Option<Opening>,
    /// First end the connection and open another. On stdio this restarts the agent.
    #[serde(default)]
    pub reconnect: bool,
    /// What the agent sends while the session is loaded or resumed.
    #[serde(default)]
    pub replay: Vec<Expectation>,
    /// A text, or a list of content blocks.
    pub prompt: ShortOr<String, Vec<Map<String, Value>>>,
    /// What the model does: the name of a built-in script, or a list of steps. Without
    /// `--mock-model` the scenario is not played.
    pub mock: Option<ShortOr<String, Script>>,
    /// Answers to the agent's requests. The first that fits is given.
    #[serde(default)]
    pub answers: Vec<Answer>,
    /// When to send `session/cancel`.
    pub cancel: Option<Cancel>,
    /// What the agent sends, in this order, with anything between.
    #[serde(default)]
    pub expect: Vec<Expectation>,
    /// What files in the session's folder hold after the turn, by relative path: a whole text, or
    /// what is to be said of it.
    #[serde(default)]
    pub expect_files: BTreeMap<String, ShortOr<String, FileExpectation>>,
    /// What the model's last request of the turn holds. Without `--mock-model` the scenario is not
    /// played.
    pub expect_model: Option<ModelExpectation>,
    /// How the turn ends. By default `end_turn`, or `cancelled` if it is cancelled.
    pub stop_reason: Option<String>,
    /// The turn ends with this error instead.
    pub error: Option<Failure>,
    /// Any error is as good an ending as the stop reason.
    #[serde(default)]
    pub may_fail: bool,
}

/// What is to be said of a file.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileExpectation {
    /// Whether it is there. By default, it is.
    pub exists: Option<bool>,
    /// Texts that it holds.
    #[serde(default)]
    pub contains: Vec<String>,
    /// Texts that it does not hold.
    #[serde(default)]
    pub lacks: Vec<String>,
}

/// What is to be said of a request to the model.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelExpectation {
    /// The model that it names.
    pub name: Option<String>,
    /// Texts that its instructions, history or tool results hold.
    #[serde(default)]
    pub contains: Vec<String>,
    /// Texts that they do not hold.
    #[serde(default)]
    pub lacks: Vec<String>,
    /// Tools that it offers.
    #[serde(default)]
    pub tools: Vec<String>,
    /// How many images, sounds and files it has from this turn's prompt.
    pub attachments: Option<usize>,
}

/// A way to open a session.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Opening {
    /// `session/new`, in a new folder.
    New,
    /// `session/load` of the session of the turn before.
    Load,
    /// `session/resume` of the session of the turn before.
    Resume,
}

impl Opening {
    pub fn way(self) -> Option<Reopen> {
        match self {
            Self::New => None,
            Self::Load => Some(Reopen::WithReplay),
            Self::Resume => Some(Reopen::WithoutReplay),
        }
    }
}

/// What the client does about a request. It needs one of `choose`, `result`, `error` and `hold`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    /// The requests that it is for.
    pub when: Expectation,
    /// Picks the permission option of this kind, such as `allow_once`.
    pub choose: Option<String>,
    /// Gives this result.
    pub result: Option<Map<String, Value>>,
    /// Gives this error, which has a `code` and a `message`.
    pub error: Option<Map<String, Value>>,
    /// Leaves the request open until the turn is cancelled.
    #[serde(default)]
    pub hold: bool,
}

/// The moment of a cancellation.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Cancel {
    /// Waits until this has come.
    pub after: Option<Expectation>,
    /// Waits so many milliseconds: from `after`, or else from the prompt.
    #[serde(default)]
    pub after_ms: u32,
}

/// An error. Any will do if nothing is said of it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Failure {
    /// Its code.
    pub code: Option<i64>,
    /// Text that its message holds.
    pub contains: Option<String>,
}

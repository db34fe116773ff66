//! An agent script. This is a stored format: keys may be added, but none may change its meaning.
//! The comments on the types are also the descriptions in its JSON Schema.

use std::path::Path;

use interop_engine::Expectation;
use interop_input::{Document, InputError, Place, ShortOr, unknown, variables_in};
use interop_judge::vocabulary;
use interop_protocol::{Version, method};
use interop_wire::Side;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value, json};

/// The version of the format that this build reads.
const FORMAT: u32 = 1;
/// What a step may use as `${NAME}`.
const VARIABLES: [&str; 10] =
    ["id", "params", "sessionId", "cwd", "prompt", "answers", "answer", "client", "state", "index"];

/// What a mock agent does.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(title = "acp-run agent script")]
pub struct Script {
    /// For editors: where this schema is.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    /// The version of the format. 1 if left out.
    #[serde(rename = "format")]
    #[schemars(range(min = 1, max = FORMAT))]
    _format: Option<u32>,
    /// What it is for.
    #[serde(rename = "description")]
    _description: Option<String>,
    /// The versions of ACP that it speaks: a number, or a list. By default, 1.
    protocol: Option<ShortOr<u16, Vec<u16>>>,
    #[serde(skip)]
    pub versions: Vec<Version>,
    /// What it advertises. By default, nothing, or in version 2 just sessions.
    #[serde(default)]
    pub agent_capabilities: Map<String, Value>,
    /// What `${state}` holds at first.
    #[serde(default)]
    pub state: Map<String, Value>,
    /// The first that fits a call is played.
    pub replies: Vec<Reply>,
}

/// What the agent does about a call.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Reply {
    /// The calls that it is for. By default, any `session/prompt`.
    #[serde(default = "any_prompt")]
    pub when: Expectation,
    /// It is played only once on each connection, or only once in all if it can end the connection.
    #[serde(default)]
    pub once: bool,
    /// It goes on after `session/cancel`.
    #[serde(default)]
    pub ignore_cancel: bool,
    /// If none of them answers the request, it gets its usual result at the end.
    pub steps: Vec<Step>,
}

/// One thing that the agent does.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Step {
    /// Sends this text as an `agent_message_chunk`.
    Say(String),
    /// Sends this text as an `agent_thought_chunk`.
    Think(String),
    /// Sends a `session/update` with this `update`.
    Update(Map<String, Value>),
    /// Sends a request, and waits for its answer.
    Request(Call),
    /// Sends a notification.
    Notify(Call),
    /// Sends this text as one frame, whatever it is. If it uses `${id}`, it counts as the answer.
    Raw(String),
    /// Waits so many milliseconds.
    PauseMs(u32),
    /// Waits for `session/cancel`.
    Hold,
    /// Ends the turn with this stop reason. Later steps are still played.
    Stop(String),
    /// Answers with this result. Later steps are still played.
    Result(Value),
    /// Answers with this error, which has a `code` and a `message`. Later steps are still played.
    Error(Map<String, Value>),
    /// Plays `then` if a value is as described, and otherwise `else`.
    If(Branch),
    /// Fails the request, and exits with 1, unless a value is as described.
    Assert(Condition),
    /// Plays steps several times. `${index}` counts from 0.
    Repeat(Repeat),
    /// Sets these members of `${state}`, which all connections share.
    Set(Map<String, Value>),
    /// Writes this line to standard error.
    Stderr(String),
    /// Ends the connection as a crash would: with no close frame, or on stdio with exit code 1.
    Disconnect,
    /// Ends the connection in good order.
    Close,
    /// Ends the process with this exit code.
    Exit(u8),
}

/// Describes a value.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Condition {
    /// Usually a variable, such as `${answer.outcome.optionId}`. One that has no value is null.
    pub value: Value,
    /// What it is. An object may have more members, and a list more items.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub is: Option<Value>,
    /// Text that it holds.
    pub contains: Option<String>,
}

/// A choice between two lists of steps.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Branch {
    /// What decides.
    pub when: Condition,
    /// Played if it holds.
    #[serde(default)]
    pub then: Vec<Step>,
    /// Played if it does not.
    #[serde(default, rename = "else")]
    pub otherwise: Vec<Step>,
}

/// Steps that are played several times.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Repeat {
    /// How often.
    pub times: u32,
    /// What is played each time.
    pub steps: Vec<Step>,
}

/// Tells a null that was written from a key that was left out.
fn given<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(input).map(Some)
}

impl Step {
    /// The lists of steps inside it, each with its keys.
    fn inner(&self) -> Vec<([&str; 2], &[Step])> {
        match self {
            Self::If(it) => vec![(["if", "then"], &it.then), (["if", "else"], &it.otherwise)],
            Self::Repeat(it) => vec![(["repeat", "steps"], &it.steps)],
            _ => Vec::new(),
        }
    }

    /// Whether it, or a step inside it, ends the connection.
    pub fn can_end_connection(&self) -> bool {
        matches!(self, Self::Disconnect | Self::Close | Self::Exit(_))
            || self.inner().iter().any(|(_, steps)| steps.iter().any(Self::can_end_connection))
    }

    fn validate(&self, place: &Place) -> Result<(), InputError> {
        for ([kind, key], steps) in self.inner() {
            for (index, step) in steps.iter().enumerate() {
                step.validate(&place.key(kind).key(key).index(index))?;
            }
        }
        if let Self::Assert(condition) | Self::If(Branch { when: condition, .. }) = self {
            match (&condition.is, condition.contains.as_deref()) {
                (Some(_), None) => {}
                (None, Some(text)) if !text.is_empty() => {}
                _ => return Err(place.error("give either `is`, or a text as `contains`")),
            }
        }
        let text = json!(self).to_string();
        let mut names = variables_in(&text).filter_map(|path| path.split('.').next());
        match names.find(|name| !VARIABLES.contains(name)) {
            Some(name) => {
                let fault = unknown("variable", name, VARIABLES);
                Err(place.error(format!("{fault} (`$${{{name}}}` gives that text itself)")))
            }
            None => Ok(()),
        }
    }
}

/// A call to the client.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Call {
    /// Its method.
    pub method: String,
    /// Its parameters. `sessionId` is added if they have none.
    #[serde(default)]
    pub params: Map<String, Value>,
}

fn any_prompt() -> Expectation {
    Expectation { kind: method::PROMPT.to_owned(), ..Expectation::default() }
}

impl Script {
    /// Reads a file. What its steps send is not checked, as it may be wrong on purpose.
    pub fn read(file: &Path) -> Result<Self, InputError> {
        let document = Document::read(file)?;
        document.require_values(false)?;
        let mut script: Self = document.parse_format(FORMAT)?;
        script.versions = interop_engine::versions_in(script.protocol.as_ref(), &document.root())?;
        for (index, reply) in script.replies.iter().enumerate() {
            reply.validate(&script.versions, &document.root().key("replies").index(index))?;
        }
        Ok(script)
    }
}

impl Reply {
    fn validate(&self, versions: &[Version], place: &Place) -> Result<(), InputError> {
        self.when.validate_single(&place.key("when"))?;
        let method = &self.when.kind;
        let known: Vec<_> =
            versions.iter().flat_map(|&it| vocabulary::methods(it, Side::Agent)).collect();
        if !method.starts_with('_') && !known.contains(method) {
            return Err(place.key("when").key("kind").error(unknown("method", method, known)));
        }
        let mut steps = self.steps.iter().enumerate();
        steps.try_for_each(|(index, step)| step.validate(&place.key("steps").index(index)))
    }
}

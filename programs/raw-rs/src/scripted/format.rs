//! An agent script. This is a stored format: keys may be added, but none may change its meaning.
//! The comments on the types are also the descriptions in its JSON Schema.

use std::path::Path;

use interop_engine::Expectation;
use interop_input::{Document, InputError, Place, ShortOr, unknown, variables_in};
use interop_judge::vocabulary;
use interop_protocol::{Version, method};
use interop_wire::Side;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// The version of the format that this build reads.
const FORMAT: u32 = 1;
/// What a step may use as `${NAME}`.
const VARIABLES: [&str; 6] = ["id", "params", "sessionId", "cwd", "prompt", "answers"];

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
    /// It is played only once on each connection.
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
    /// Ends the connection.
    Disconnect,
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
        for (index, step) in self.steps.iter().enumerate() {
            let text = json!(step).to_string();
            let mut names = variables_in(&text).filter_map(|path| path.split('.').next());
            if let Some(name) = names.find(|name| !VARIABLES.contains(name)) {
                let fault = unknown("variable", name, VARIABLES);
                let fault = format!("{fault} (`$${{{name}}}` gives that text itself)");
                return Err(place.key("steps").index(index).error(fault));
            }
        }
        Ok(())
    }
}

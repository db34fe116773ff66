//! The other side of an agent: what it asked the mock model, and what that answered.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::event::is_false;

/// A request of the agent to the model. It is recorded on the connection whose prompt led to it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelRequest {
    /// The session of that prompt.
    pub session: String,
    /// Pairs it with its reply; unique in its transcript.
    pub call: u64,
    /// The text by which the mock knew that prompt.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub marker: String,
    /// The model that it names.
    pub model: String,
    /// It is not for the turn's answer, but for something such as a title.
    #[serde(default, skip_serializing_if = "is_false")]
    pub aside: bool,
    /// The lines of its instructions that no earlier request had.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub instructions: String,
    /// The conversation, oldest first.
    pub history: Vec<ModelPart>,
    /// The names of the tools that it offers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<String>,
    /// Some text was left out for its size.
    #[serde(default, skip_serializing_if = "is_false")]
    pub cut: bool,
}

/// A part of the conversation that a model is given.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelPart {
    /// What it is.
    pub role: ModelRole,
    /// Its text. For an attachment, the start of its JSON.
    pub text: String,
}

/// The kinds of [`ModelPart`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelRole {
    /// Text in the user's name.
    User,
    /// An image, a sound or a file in the user's name.
    Attachment,
    /// What the model said earlier.
    Model,
    /// What a tool gave.
    ToolResult,
}

/// The model's reply. It is recorded before its last bytes are sent, or when the agent hangs up.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelReply {
    /// As in its request.
    pub session: String,
    /// As in its request.
    pub call: u64,
    /// The reasoning that was sent.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub thought: String,
    /// The text that was sent.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// The tools that it calls.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ModelCall>,
    /// How it ended.
    pub ending: ModelEnding,
    /// The status and message of an error.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub error: String,
    /// Some text was left out for its size.
    #[serde(default, skip_serializing_if = "is_false")]
    pub cut: bool,
}

/// A tool call of the model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelCall {
    /// The agent's name for the tool.
    pub name: String,
    /// What the script wanted of it, such as `shell` or `read`.
    pub job: String,
    /// Its arguments, as JSON.
    pub arguments: String,
}

/// How a [`ModelReply`] ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelEnding {
    /// The model has no more to say.
    Done,
    /// It waits for the results of its calls.
    Calls,
    /// It ran out of tokens.
    TokenLimit,
    /// It refused to go on.
    Refusal,
    /// Its script asked for an HTTP error.
    Error,
    /// Its script broke the connection.
    Broken,
    /// One of its events was not JSON.
    Garbled,
    /// The real API would not have taken the request either.
    Invalid,
    /// The agent hung up first.
    #[default]
    Abandoned,
}

impl fmt::Display for ModelEnding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Done => "finished",
            Self::Calls => "called tools",
            Self::TokenLimit => "ran out of tokens",
            Self::Refusal => "refused",
            Self::Error => "failed",
            Self::Broken => "broke off",
            Self::Garbled => "sent a broken event",
            Self::Invalid => "rejected the request",
            Self::Abandoned => "was cut off by the agent",
        })
    }
}

impl ModelRequest {
    /// What the model has been given since it last spoke in an earlier turn: the parts from the
    /// last run of the user's on.
    pub fn latest(&self) -> &[ModelPart] {
        let is_users = |it: &ModelPart| matches!(it.role, ModelRole::User | ModelRole::Attachment);
        let last = self.history.iter().rposition(is_users).unwrap_or_default();
        let spoke = self.history[..last].iter().rposition(|it| it.role == ModelRole::Model);
        &self.history[spoke.map_or(0, |at| at + 1)..]
    }

    /// Each text in it that may hold anything.
    pub fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        self.history.iter_mut().rev().map(|part| &mut part.text).chain([&mut self.instructions])
    }
}

impl ModelReply {
    /// Each text in it that may hold anything.
    pub fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let arguments = self.calls.iter_mut().map(|call| &mut call.arguments);
        [&mut self.text, &mut self.thought, &mut self.error].into_iter().chain(arguments)
    }
}

//! What has gone into a turn and come out of it, to be set against the model's side.

use interop_transcript::ModelReply;

use crate::review::Quote;

#[derive(Debug, Default)]
pub struct ModelTurn {
    /// The running turn's prompt, whole.
    pub prompt: Option<Quote>,
    pub has_attachment: bool,
    /// Another prompt, a replay or a limit makes it unclear what belongs to the turn.
    pub is_mixed: bool,
    /// The calls that are for the turn's answer. Nothing below is kept until there is one.
    pub requests: Vec<u64>,
    /// The blocks of the prompt that no request has had.
    pub missing: Vec<Wanted>,
    /// What is wrong with the place of the prompt's texts in a request.
    pub misplaced: Option<&'static str>,
    pub replies: Vec<ModelReply>,
    /// The messages and thoughts that the client has been sent, each with its id.
    pub said: Vec<(String, String)>,
    pub thought: Vec<(String, String)>,
    pub has_notice: bool,
    /// Before it asked the model, the agent told the user of something that it leaves out.
    pub has_told_of_omission: bool,
    /// The frames about its tool calls, joined.
    pub tool_frames: String,
    pub tool_ids: Vec<String>,
    /// The agent has told the model that it would not make a call.
    pub has_refused_call: bool,
    pub bytes: usize,
    /// The end of the answer of the turn before.
    pub earlier_answer: String,
}

/// A block of a prompt.
#[derive(Debug)]
pub struct Wanted {
    /// As a finding names it.
    pub what: &'static str,
    pub is_text: bool,
    /// Any of these in a request shows that it has arrived. They have no white space.
    pub signs: Vec<String>,
    /// It may also arrive as an attachment, or as a remark with this word.
    pub medium: Option<String>,
}

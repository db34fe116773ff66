//! The part of a script that answers one request.

use interop_transcript::ModelEnding;

use crate::conversation::Offered;
use crate::{Script, Step, Tool, Tools};

/// The tokens that every reply claims to have read and written. So few never set off compaction.
pub const TOKENS: u32 = 10;

/// One message of the model.
#[derive(Debug, Default)]
pub struct Reply {
    /// Agents refuse an id that they have seen before, also in an earlier run.
    pub id: String,
    pub model: String,
    /// Every reply numbers its calls alike.
    pub repeats_ids: bool,
    /// The text, waits and broken events, in order.
    pub steps: Vec<Step>,
    pub thought: String,
    pub text: String,
    pub calls: Vec<Tool>,
    /// The job of each call.
    pub jobs: Vec<&'static str>,
    pub is_cut_short: bool,
    pub is_refusal: bool,
    pub error: Option<u16>,
    /// The job of a call for which the agent has no tool.
    pub dropped: Option<&'static str>,
}

impl Reply {
    /// What follows in `script` once the agent has sent this many tool results.
    pub fn of(script: &Script, mut results: usize, tools: &Tools, offered: &[Offered]) -> Self {
        let (mut reply, mut dropped) = (Self::default(), None);
        for step in script.steps() {
            match step {
                Step::Call(calls) => {
                    let calls = calls.iter().flat_map(|call| {
                        let found = tools.resolve(call, offered);
                        dropped = dropped.or(found.is_empty().then(|| call.job()));
                        found.into_iter().map(|tool| (tool, call.job()))
                    });
                    let (calls, jobs): (Vec<_>, Vec<_>) = calls.unzip();
                    if results == 0 && !calls.is_empty() {
                        (reply.calls, reply.jobs) = (calls, jobs);
                        break;
                    }
                    results = results.saturating_sub(calls.len());
                    if !calls.is_empty() {
                        reply = Self::default();
                    }
                }
                Step::Error(status) => reply.error = Some(status),
                Step::TokenLimit => reply.is_cut_short = true,

                Step::Refuse => reply.is_refusal = true,
                Step::Think(text) => {
                    reply.thought += &text;
                    let first_text = reply.steps.iter().position(|it| matches!(it, Step::Say(_)));
                    reply.steps.insert(first_text.unwrap_or(reply.steps.len()), Step::Think(text));
                }
                step => {
                    if let Step::Say(text) = &step {
                        reply.text += text;
                    }
                    reply.steps.push(step);
                }
            }
        }
        Self { id: format!("{:016x}", fastrand::u64(..)), dropped, ..reply }
    }

    /// Each call, with its place and an id of its own.
    pub fn numbered_calls(&self) -> impl Iterator<Item = (usize, String, &Tool)> {
        let calls = self.calls.iter().enumerate();
        calls.map(|(index, call)| {
            (index, format!("call_{}_{index}", if self.repeats_ids { "0" } else { &self.id }), call)
        })
    }

    /// The status of the error that takes its place.
    pub fn status(&self) -> Option<u16> {
        let once =
            |step: &Step| if let Step::ErrorOnce(status) = step { Some(*status) } else { None };
        self.error.or_else(|| self.steps.iter().find_map(once))
    }

    /// Why it ends, if it is sent whole.
    pub fn ending(&self) -> ModelEnding {
        match self {
            Self { is_cut_short: true, .. } => ModelEnding::TokenLimit,
            Self { is_refusal: true, .. } => ModelEnding::Refusal,
            Self { calls, .. } if !calls.is_empty() => ModelEnding::Calls,
            _ => ModelEnding::Done,
        }
    }

    /// The API's word for why it ends.
    pub fn ending_in<'a>(&self, [limit, refusal, calls, done]: [&'a str; 4]) -> &'a str {
        match self.ending() {
            ModelEnding::TokenLimit => limit,
            ModelEnding::Refusal => refusal,
            ModelEnding::Calls => calls,
            _ => done,
        }
    }
}

impl Tool {
    /// Its arguments as JSON text.
    pub(crate) fn json(&self) -> String {
        serde_json::Value::Object(self.arguments.clone()).to_string()
    }
}

//! The part of a script that answers one request.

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
    /// The text, waits and broken events, in order.
    pub steps: Vec<Step>,
    pub text: String,
    pub calls: Vec<Tool>,
    pub is_cut_short: bool,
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
                    let calls = calls.iter().filter_map(|call| {
                        let tool = tools.resolve(call, offered);
                        dropped = dropped.or(tool.is_none().then(|| call.job()));
                        tool
                    });
                    let calls: Vec<_> = calls.collect();
                    if results == 0 && !calls.is_empty() {
                        reply.calls = calls;
                        break;
                    }
                    results = results.saturating_sub(calls.len());
                    if !calls.is_empty() {
                        reply = Self::default();
                    }
                }
                Step::Error(status) => reply.error = Some(status),
                Step::TokenLimit => reply.is_cut_short = true,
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
        calls.map(|(index, call)| (index, format!("call_{}_{index}", self.id), call))
    }

    /// The API's word for why it ends: out of tokens, at tool calls, or at the end of the turn.
    pub fn ending<'a>(&self, limit: &'a str, calls: &'a str, done: &'a str) -> &'a str {
        match (self.is_cut_short, self.calls.is_empty()) {
            (true, _) => limit,
            (_, false) => calls,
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

//! Keeps the prompts that a real model gets within `--max-prompts`.

use std::collections::HashMap;

use interop_engine::Stop;
use interop_wire::Transport;

use super::cases::Prompts;
use super::context::Context;
use super::subject::Subject;
use crate::trial::{RuleCase, Trial};

/// What version 1 takes on stdio or a WebSocket, with the first prompt.
const USUAL: usize = 45;
const OVER_HTTP: usize = 47;
/// The cases that go first: those that a real model seldom plays along with, and those whose
/// rules others test too.
const SPARE: [&str; 10] = [
    "tools/elicitation",
    "client/read-only",
    "client/write-only",
    "cancel/subagent",
    "tools/subagent",
    "tools/background",
    "tools/unknown-option",
    "tools/unknown-error",
    "session/title",
    "cancel/at-once",
];

pub(super) fn apply(
    subject: &Subject,
    trial: &mut Trial,
    cases: &mut Vec<RuleCase<Context>>,
    prompts: &HashMap<String, Prompts>,
) {
    let usual = if subject.transport() == Transport::Http { OVER_HTTP } else { USUAL };
    let limit = subject.settings.max_prompts.unwrap_or(usual);
    let cost = |case: &RuleCase<Context>| {
        if case.has_own_result() { 0 } else { prompts[case.id()].most() }
    };
    while cases.iter().map(cost).sum::<usize>() >= limit.max(1) {
        let spare = SPARE.iter().find_map(|id| cases.iter().position(|case| case.id() == *id));
        let Some(at) = spare.or_else(|| cases.iter().rposition(|case| cost(case) > 0)) else {
            return;
        };
        let why = format!("it is beyond --max-prompts {limit}; raise that, or use --mock-model");
        trial.leave_out(&cases.remove(at), Stop::unexercised(why));
    }
}

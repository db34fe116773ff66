//! What is known of a session's work in version 2, and of its tool calls in any version.

use std::collections::BTreeSet;

use crate::ledger::PendingBreach;
use crate::recent::Recent;

#[derive(Debug, Default)]
pub struct Work {
    pub state: WorkState,
    /// How many prompts have no response yet.
    pub open_prompts: u32,
    /// How many requests wait for the user.
    pub open_questions: u32,
    /// The latest prompt is one that becomes part of the conversation.
    pub is_conversation: bool,
    /// Since work last started or ended: a prompt was inserted, and then the agent spoke.
    pub has_new_prompt: bool,
    pub has_unannounced_output: bool,
    /// How many times work has ended with a prompt inserted since.
    pub round: u64,
    /// Work has ended, and no prompt has been inserted since.
    pub has_ended: bool,
    /// The ids of the user's messages that were echoed.
    pub echoed: Recent<()>,
    /// The ids that prompts were answered with, each with its prompt's key.
    pub acknowledged: Recent<Option<String>>,
    /// The ids among those that still lack their echo.
    pub unechoed: Vec<(String, PendingBreach)>,
    /// For each idempotency key, a hash of its prompt and the id that it was answered with.
    pub keys: Recent<(u64, Option<String>)>,
    /// The round in which each of the agent's messages began.
    pub messages: Recent<u64>,
    /// Tool calls and terminals, by type and id.
    pub items: Recent<Item>,
    /// The tool calls of the running work that are not final.
    pub unfinished: BTreeSet<String>,
    /// The keys of the items in the latest `background`.
    pub background: BTreeSet<String>,
    pub resume: Option<Resume>,
    /// The last replay was asked for during a turn, so old and new statuses come in any order.
    pub has_mixed_replay: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum WorkState {
    #[default]
    Idle,
    Running,
    RequiresAction,
    /// `unknown`, or a custom state.
    Unsure,
}

/// A tool call or a terminal.
#[derive(Debug, Default)]
pub struct Item {
    pub is_described: bool,
    pub status: String,
    pub is_final: bool,
    /// It is a question, whose answers are all as good as each other.
    pub is_choice: bool,
    /// The user has rejected it, and has not allowed it since.
    pub is_rejected: bool,
    pub can_cancel: bool,
    /// A cancel may cross the update that takes the capability back.
    pub could_ever_cancel: bool,
}

/// A `session/resume` that has no response yet.
#[derive(Debug, Default)]
pub struct Resume {
    pub wants_replay: bool,
    /// Live updates may be mixed with what the resume causes.
    pub is_mixed: bool,
    pub markers: u32,
    pub has_state: bool,
    pub has_info: bool,
    /// The messages that the replay has set or emptied.
    pub emptied: Recent<()>,
}

/// Something that the agent has yet to send.
#[derive(Debug)]
pub struct Owed {
    pub rule: &'static str,
    pub detail: String,
    /// The case that was running.
    pub case: Option<String>,
    pub session: String,
    /// The event from which it is owed, or 0 if it was due before.
    pub seq: u64,
    pub breach: PendingBreach,
}

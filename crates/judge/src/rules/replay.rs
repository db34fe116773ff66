//! The replay of a session's history: owed on a load, and forbidden on a resume.
//!
//! An agent may reword or compact what it replays, so text is never required to come back. It is
//! only used to tell history from news.

use super::turns::LATE_WINDOW_US;
use crate::json::Json;
use crate::ledger::{Ledger, Scope};
use crate::message::{Call, Reply};
use crate::review::Review;
use crate::state::{Connection, History, Replay, ReplayStage};
use interop_protocol::Version;

/// Text shorter than this could begin any message by chance.
const TELLING_BYTES: usize = 12;

impl History {
    pub fn add(&mut self, is_conversation: bool, answer: &str) {
        if is_conversation {
            self.has_prompt = true;
            if !answer.trim().is_empty() {
                answer.clone_into(&mut self.answer);
            }
        }
    }

    fn includes(&self, update: Json, kind: &str) -> bool {
        let repeats_answer = |text: &str| match self.answer.len() {
            0 => false,
            TELLING_BYTES.. => text.starts_with(&self.answer),
            _ => text == self.answer,
        };
        matches!(kind, "user_message_chunk" | "user_message")
            || kind == "agent_message_chunk"
                && repeats_answer(&update.get("content").get("text").text())
    }
}

impl Replay {
    pub fn of(history: History) -> Self {
        Self { history, ..Self::default() }
    }

    pub fn is_under_way(&self) -> bool {
        matches!(self.stage, ReplayStage::Loading { .. })
    }

    pub(super) fn begin(&mut self, call: Call, turn_is_running: bool) {
        let is_pending = matches!(self.stage, ReplayStage::Resuming | ReplayStage::Loading { .. });
        self.stage = match call.wants_replay() {
            // Live output, or the replay for another request, cannot be told from this one's.
            _ if turn_is_running || is_pending => ReplayStage::Idle,
            true => ReplayStage::Loading { user: false, agent: false },
            _ if self.may_be_in_flight => ReplayStage::Idle,
            _ => ReplayStage::Resuming,
        };
    }

    pub(super) fn update(&mut self, r: &mut Review, call: Call, update: Json, kind: &str) {
        let at = || update.get("sessionUpdate");
        match &mut self.stage {
            ReplayStage::Idle => {}
            ReplayStage::Resuming if self.history.includes(update, kind) => {
                r.breach("resume.2", at(), || "history is replayed during a resume".into());
            }
            ReplayStage::Resuming => {}
            ReplayStage::Loading { user, agent } => {
                *user |=
                    matches!(kind, "user_message_chunk" | "user_message" | "compaction_update");
                *agent |=
                    matches!(kind, "agent_message_chunk" | "agent_message" | "compaction_update");
            }
            ReplayStage::Loaded { result, us, stream, incomplete } => {
                let is_owed = incomplete.is_some() && kind == "agent_message_chunk";
                let is_late = is_owed || self.history.includes(update, kind);
                let is_soon = r.event.us.saturating_sub(*us) <= LATE_WINDOW_US;
                if is_late && is_soon && stream.as_ref() == call.stream {
                    *incomplete = None;
                    r.breach_after("load.2", result, at(), || {
                        "the replay goes on after the result".into()
                    });
                }
            }
        }
    }

    pub(super) fn end(&mut self, r: &mut Review, call: Call, reply: Reply) {
        self.may_be_in_flight |= call.wants_replay() && reply.stream.is_some();
        match std::mem::take(&mut self.stage) {
            ReplayStage::Resuming if reply.succeeded() && self.history.has_prompt => {
                r.held("resume.2")
            }
            ReplayStage::Loading { user, agent } if reply.succeeded() => {
                // On HTTP the replay has a stream of its own, and may be behind the result.
                let is_ordered = reply.stream.is_none();
                let lacks =
                    self.history.has_prompt && !user || !self.history.answer.is_empty() && !agent;
                if is_ordered && (user || agent) {
                    r.held("load.2");
                }
                if self.history.has_prompt && !lacks {
                    r.held("load.3");
                }
                // Version 2 lets an agent retain no history, so nothing is owed there.
                self.stage = ReplayStage::Loaded {
                    result: r.quote(),
                    us: r.event.us,
                    stream: reply.stream.cloned(),
                    incomplete: (is_ordered && lacks && r.ledger.version == Version::V1)
                        .then(|| r.suspect(reply.result))
                        .flatten(),
                };
            }
            _ => {}
        }
    }

    /// The session moves on, so nothing that follows is part of a replay.
    pub fn settle(&mut self, scope: &Scope, ledger: &mut Ledger) {
        if let ReplayStage::Loaded { incomplete: Some(pending), .. } =
            std::mem::take(&mut self.stage)
        {
            let detail = "the replay lacks the user's or the agent's side of the earlier turns";
            ledger.confirm(scope, "load.3", pending, detail);
        }
    }
}

impl Connection {
    pub(super) fn finish_replays(&mut self, scope: &Scope, ledger: &mut Ledger) {
        // In a fixed order, so that the same transcript always gives the same first frame.
        let mut sessions: Vec<_> = self.sessions.open.iter_mut().collect();
        sessions.sort_unstable_by_key(|&(id, _)| id);
        sessions.into_iter().for_each(|(_, session)| session.replay.settle(scope, ledger));
    }
}

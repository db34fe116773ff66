//! Prompt turns: what a prompt may hold, how a cancelled turn ends, and output after the end.

use interop_protocol::{Capability, Version, code, method};
use interop_transcript::ModelEnding;
use interop_transcript::{Side, Vantage};

use crate::json::Json;
use crate::ledger::BreachKind;
use crate::message::{Call, Reply, TurnEnd};
use crate::review::Review;
use crate::state::{Cancel, Connection, Ended, Session, SessionStage, Turns};

/// The cause of a turn that was stopped and did not end as `cancelled`, whoever has the proof.
pub const ANOTHER_ENDING: &str = "another ending";
/// Updates may come at any time, so only those this soon after a result count as the late end of
/// what it answered. Such races take milliseconds.
pub const LATE_WINDOW_US: u64 = 5_000_000;
/// A turn that had done its work when the cancel came may still be saving it, while the agent
/// answers other requests. Its result comes within this time.
const WRAP_UP_US: u64 = 500_000;

impl Turns {
    pub fn is_running(&self) -> bool {
        self.running > 0
    }

    pub fn expect_output(&mut self) {
        self.ended = None;
    }

    /// A close that fails has cancelled nothing.
    pub fn close_failed(&mut self, seq: u64) {
        self.cancel.take_if(|cancel| cancel.quote.seq == seq);
    }

    /// The server has accepted the POST of the frame numbered `frame`, at the event `now`.
    pub fn delivered(&mut self, frame: u64, is_prompt: bool, now: u64) {
        self.prompt_delivered |= is_prompt;
        if let Some(cancel) = self.cancel.as_mut().filter(|cancel| cancel.quote.seq == frame) {
            cancel.delivered = Some(now);
        }
    }

    /// The client has answered a permission request. Judges that, if the turn was cancelled.
    pub(super) fn permission_answered(&mut self, r: &mut Review, call: Call, reply: Reply) {
        let Some(cancel) = &mut self.cancel else { return };
        let answer_follows = cancel.delivered.is_some_and(|seq| seq < r.event.seq);
        cancel.held_turn |= answer_follows && !reply.withdrawn;
        if call.seq > cancel.client_had_read || reply.withdrawn {
            return;
        }
        let outcome = reply.result.get("outcome").get("outcome");
        if outcome.is("cancelled") {
            return r.held("cancel.5");
        }
        let at = if reply.succeeded() { outcome } else { reply.error };
        let detail = || format!("the turn was cancelled, but the answer is {at}");
        r.breach_after("cancel.5", &cancel.quote, at, detail);
    }
}

impl Session {
    pub(super) fn turn_update(&mut self, r: &mut Review, call: Call, update: Json, kind: &str) {
        let turns = &mut self.turns;
        let text = || update.get("content").get("text");
        if turns.is_running() {
            if kind == "agent_message_chunk" && turns.first_words.is_empty() {
                turns.first_words = text().text().chars().take(64).collect();
                turns.prompt_delivered = true;
            }
            return;
        }
        // A parent may go on working when a child reports back.
        let Some(ended) = turns
            .ended
            .as_ref()
            .filter(|_| self.children.is_empty() && !self.work.has_mixed_replay)
        else {
            return;
        };
        if ended.stream.as_ref() != call.stream
            || r.event.us.saturating_sub(ended.us) > LATE_WINDOW_US
        {
            return;
        }
        let is_output = match kind {
            // Some agents send empty chunks only to carry `_meta`.
            "agent_message_chunk" | "agent_thought_chunk" => !text().is(""),
            // In version 2 a tool call may be background work, which a cancel leaves alone.
            "tool_call" | "tool_call_update" => {
                ended.was_cancelled && r.ledger.version == Version::V1
            }
            _ => false,
        };
        if is_output {
            let rule = if ended.was_cancelled { "cancel.2" } else { "prompt.14" };
            let end = if r.ledger.version == Version::V1 {
                "the turn's result"
            } else {
                "the work's `idle`"
            };
            let at = update.get("sessionUpdate");
            r.breach_after(rule, &ended.quote, at, || format!("{at} came after {end}"));
        }
    }
}

impl Connection {
    pub(super) fn prompt(&mut self, r: &mut Review, call: Call) {
        let (Some(id), at) = (call.session, call.params.get("sessionId")) else { return };
        let (is_ordered, version) = (self.is_ordered(), self.version());
        match self
            .sessions
            .open
            .get_mut(id)
            .filter(|session| session.stage != SessionStage::Closing)
        {
            Some(session) => {
                r.held("session.7");
                session.replay.settle(r.scope, r.ledger);
                if version == Version::V2 {
                    session.work.prompt(r, call, is_conversation(call.params.get("prompt")));
                    return self.check_blocks(r, call);
                }
                let turns = &mut session.turns;
                if !turns.is_running() {
                    let is_conversation = is_conversation(call.params.get("prompt"));
                    *turns =
                        Turns { prompt_delivered: is_ordered, is_conversation, ..Turns::default() };
                }
                turns.overlapped = turns.is_running();
                turns.running += 1;
            }
            None => {
                let past = self.sessions.inactive.get(id);
                // What a deleted session can still do is left to the agent.
                let is_deleted = past.is_some_and(|past| past.deleted.is_some());
                r.muted |= self.has_gaps || is_deleted || self.sessions.is_early(id);
                r.beside = past.and_then(|past| past.closed.clone());
                r.reject("session.7", at, || format!("{at} is not an active session"));
            }
        }
        self.check_blocks(r, call);
    }

    fn check_blocks(&self, r: &mut Review, call: Call) {
        for kind in call.params.get("prompt").items().map(|block| block.get("type")) {
            let needed = match &*kind.text() {
                "image" => Capability::Image,
                "audio" => Capability::Audio,
                "resource" => Capability::EmbeddedContext,
                _ => continue,
            };
            r.gate("prompt.11", &self.capabilities, needed, kind);
        }
    }

    pub(super) fn cancel(&mut self, r: &mut Review, call: Call) {
        let is_ordered = self.is_ordered();
        let Some(session) = call.session.and_then(|id| self.sessions.open.get_mut(id)) else {
            return;
        };
        let turns = &mut session.turns;
        // An agent may well ignore a cancel that is malformed or that it did not offer.
        if r.muted || !turns.is_running() || turns.cancel.is_some() {
            return;
        }
        turns.cancel = Some(Cancel {
            quote: r.quote(),
            us: r.event.us,
            rule: if call.method == method::CLOSE { "close.2" } else { "cancel.1" },
            delivered: is_ordered.then_some(call.seq),
            follows_prompt: turns.prompt_delivered,
            held_turn: false,
            follows_answer: session.model.last_ending() == Some(ModelEnding::Done),
            client_had_read: match self.vantage {
                _ if call.method == method::CLOSE => 0,
                Vantage::Client => call.seq,
                _ => self.rpc.has_read[Side::Client as usize],
            },
        });
    }

    /// In version 1 the response to a prompt ends its turn.
    pub(super) fn prompt_answered(&mut self, r: &mut Review, call: Call, reply: Reply) {
        let Some(id) = call.session else { return };
        let Reply { result, error, stream, withdrawn } = reply;
        let (reason, has_failed) = (result.get("stopReason"), !reply.succeeded());
        self.turn_ended(r, id, TurnEnd { reason, error, has_failed, stream, withdrawn });
    }

    pub(super) fn turn_ended(&mut self, r: &mut Review, id: &str, end: TurnEnd) {
        self.terminals.turn_ended(id, r.event.seq);
        let was_left_alone = self.end_consent(r, id, end);
        let ending = self.sessions.open.get_mut(id).and_then(|it| it.model.last_ending());
        self.end_model_turn(r, id, end, was_left_alone);
        let Some(session) = self.sessions.open.get_mut(id) else { return };
        let turns = &mut session.turns;
        if !turns.is_running() {
            return;
        }
        turns.running -= 1;
        self.had_turn |= !end.has_failed;
        if turns.overlapped {
            return;
        }
        let reason = end.reason;
        if let Some(cancel) = &turns.cancel {
            let has_read = self.rpc.has_read[Side::Agent as usize].max(session.agent_has_read);
            cancel.judge(r, end, has_read);
        }
        let was_cancelled = turns.cancel.is_some() && reason.is("cancelled");
        if was_cancelled {
            r.held("cancel.2");
        } else if !turns.first_words.is_empty() {
            r.held("prompt.14");
        }
        if reason.is("end_turn") && turns.cancel.is_none() {
            // What an agent says of its model's failure is no part of the conversation.
            let is_answer = ending.is_none_or(|it| it == ModelEnding::Done);
            session
                .replay
                .history
                .add(turns.is_conversation, if is_answer { &turns.first_words } else { "" });
        }
        let (quote, us, stream) = (r.quote(), r.event.us, end.stream.cloned());
        turns.ended = (!end.has_failed).then_some(Ended { quote, us, stream, was_cancelled });
    }
}

impl Cancel {
    /// Judges the end of the turn. Any ending is fair if the turn may have ended before the
    /// cancel arrived. `agent_has_read` is the latest request that the agent answered before.
    fn judge(&self, r: &mut Review, end: TurnEnd, agent_has_read: u64) {
        let reason = end.reason;
        if reason.is("cancelled") {
            return r.held(self.rule);
        }
        let is_soon = r.event.us.saturating_sub(self.us) < WRAP_UP_US;
        let may_have_finished = !end.has_failed && (is_soon || self.follows_answer);
        let went_on = !may_have_finished && self.delivered.is_some_and(|seq| seq <= agent_has_read);
        let message = end.error.get("message").text().to_lowercase();
        let error_says_so = end.error.get("code").int() == Some(code::CANCELLED)
            || ["cancel", "abort"].iter().any(|word| message.contains(word));
        let knew = error_says_so || self.follows_prompt && (went_on || self.held_turn);
        if knew && !end.withdrawn {
            let at = end.place();
            let detail = || format!("the cancelled turn ended with {at}, not with \"cancelled\"");
            r.breach_after(BreachKind::about(self.rule, ANOTHER_ENDING), &self.quote, at, detail);
        }
    }
}

/// A slash command need not become part of the conversation.
fn is_conversation(prompt: Json) -> bool {
    let mut texts = prompt.items().filter_map(|block| block.get("text").str());
    texts.next().is_some_and(|text| !text.trim().is_empty() && !text.starts_with('/'))
}

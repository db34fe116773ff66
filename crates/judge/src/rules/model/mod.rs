//! Sets what the mock model was asked and what it answered against the turn that the client saw.

mod answer;
mod prompt;

use interop_protocol::method;
use interop_transcript::{ModelEnding, ModelReply, ModelRequest, Side};

use crate::json::Json;
use crate::ledger::BreachKind;
use crate::message::{Call, TurnEnd};
use crate::review::{Place, Quote, Review};
use crate::state::{Connection, ModelTurn};

/// A turn with more text than this goes unjudged.
const MAX_BYTES: usize = 1024 * 1024;

impl Connection {
    fn model_turn(&mut self, session: &str) -> Option<&mut ModelTurn> {
        self.sessions.open.get_mut(session).map(|it| &mut it.model)
    }

    pub(super) fn follow_model_turn(&mut self, r: &mut Review, call: Call) {
        let Some(id) = call.session else { return };
        let update = call.params.get("update");
        // Late text has a rule of its own, and is not lost.
        if !self.owed.is_empty()
            && update.get("sessionUpdate").is("agent_message_chunk")
            && self.model_turn(id).is_none_or(|it| it.requests.is_empty())
        {
            self.pay(r, "model.3", id, "");
        }
        let subject = self.subject_of(call);
        let Some(turn) = self.model_turn(id) else { return };
        match (r.from, call.method) {
            (Side::Client, method::PROMPT)
                if turn.prompt.is_none() && r.text.len() <= MAX_BYTES =>
            {
                turn.has_attachment =
                    call.params.get("prompt").items().any(|it| !it.get("type").is("text"));
                turn.prompt =
                    Some(Quote { seq: call.seq, from: r.from, text: r.text.to_owned().into() });
            }
            (Side::Client, method::PROMPT | method::v1::LOAD | method::RESUME) => {
                turn.is_mixed |= turn.prompt.is_some()
            }
            (Side::Agent, method::UPDATE) if turn.requests.is_empty() && turn.has_attachment => {
                turn.has_told_of_omission |= prompt::tells_of_omission(update);
            }
            _ if turn.requests.is_empty() || !turn.takes(r.text.len()) => {}
            (Side::Agent, method::UPDATE) => turn.update(r, update),
            (Side::Agent, method::REQUEST_PERMISSION) => {
                let tool = subject.get("toolCall");
                turn.show_tool(r, tool);
                turn.check_request_is_clear(r, tool);
            }
            _ => {}
        }
    }

    pub(super) fn model_asked(&mut self, request: &ModelRequest) {
        let Some(turn) = self.model_turn(&request.session) else { return };
        // A later turn may have requests that hold no marker of its own.
        let is_own =
            turn.prompt.as_ref().is_some_and(|it| it.text.lossy().contains(&request.marker));
        if is_own && !request.aside && turn.takes(size_of::<u64>()) {
            turn.look_for_prompt(request);
            turn.has_refused_call |= answer::refuses_call(request);
            turn.requests.push(request.call);
        }
    }

    pub(super) fn model_replied(&mut self, r: &mut Review, reply: &ModelReply) {
        let Some(turn) = self.model_turn(&reply.session) else { return };
        if !turn.requests.contains(&reply.call) {
            return;
        }
        if reply.ending == ModelEnding::Invalid {
            let text = format!("(to the model) {}", reply.error);
            let mut r = Review {
                ledger: r.ledger,
                text: &text,
                root: None,
                beside: None,
                places: Vec::new(),
                ..*r
            };
            r.breach(
                BreachKind::about("model.8", "a history that the API refuses"),
                Place::Whole,
                || format!("the API refuses the request: {}", reply.error),
            );
            turn.is_mixed = true;
        } else {
            r.held("model.8");
        }
        turn.is_mixed |= reply.cut || reply.ending == ModelEnding::Garbled;
        if turn.takes(size_of::<ModelReply>() + reply.text.len() + reply.thought.len()) {
            turn.replies.push(reply.clone());
        }
    }

    pub(super) fn end_model_turn(
        &mut self,
        r: &mut Review,
        id: &str,
        end: TurnEnd,
        was_left_alone: bool,
    ) {
        let Some(session) = self.sessions.open.get_mut(id) else { return };
        let turn = std::mem::take(&mut session.model);
        if turn.requests.is_empty()
            || turn.is_mixed
            || self.has_gaps
            || session.turns.cancel.is_some()
            || end.reason.is("cancelled")
        {
            return;
        }
        session.model.earlier_answer =
            turn.replies.last().map(|it| it.text.trim().to_owned()).unwrap_or_default();
        turn.check_ending(r, end, was_left_alone);
        if end.has_failed || end.reason.is("refusal") {
            return;
        }
        turn.check_prompt_arrived(r, end.place());
        turn.check_reasoning(r, end.place());
        turn.check_calls_were_shown(r, end.place());
        match turn.flaw_in_answer() {
            Some(flaw) => self.owe_overdue(r, ("model.3", &flaw), [id, ""], r.suspect(end.place())),
            None if turn.replies.iter().any(|it| !it.text.is_empty()) => r.held("model.3"),
            None => {}
        }
    }
}

impl ModelTurn {
    /// How the reply to its latest request ended, if it has.
    pub(super) fn last_ending(&self) -> Option<ModelEnding> {
        self.replies.last().filter(|it| Some(&it.call) == self.requests.last()).map(|it| it.ending)
    }

    /// Whether there is room for this much more.
    fn takes(&mut self, bytes: usize) -> bool {
        self.bytes += bytes;
        self.is_mixed |= self.bytes > MAX_BYTES;
        !self.is_mixed
    }

    fn update(&mut self, r: &Review, update: Json) {
        let (kind, content) = (update.get("sessionUpdate").text(), update.get("content"));
        let messages = match &*kind {
            "agent_message_chunk" | "agent_message" => &mut self.said,
            "agent_thought_chunk" | "agent_thought" => &mut self.thought,
            "tool_call" | "tool_call_update" => return self.show_tool(r, update),
            other => return self.has_notice |= other == "notice",
        };
        let id = update.get("messageId").text();
        let text: String =
            content.items().chain([content]).map(|it| it.get("text").text()).collect();
        let is_chunk = kind.ends_with("_chunk");
        // Only version 2 can go back to an earlier message.
        let known = match r.ledger.version == interop_protocol::Version::V1 {
            true => messages.last_mut(),
            false => messages.iter_mut().rfind(|(own, _)| *own == id),
        };
        match known {
            Some((_, earlier)) if is_chunk => *earlier += &text,
            Some((_, earlier)) if content.exists() => *earlier = text,
            Some(_) => {}
            None => messages.push((id.into_owned(), text)),
        }
    }

    fn show_tool(&mut self, r: &Review, tool: Json) {
        self.tool_frames += r.text;
        let id = tool.get("toolCallId").text();
        if !self.tool_ids.iter().any(|own| *own == id) {
            self.tool_ids.push(id.into_owned());
        }
    }
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

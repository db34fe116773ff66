//! The life of a tool call: its statuses, the request for permission, and the end of its turn.

use interop_protocol::{Version, method};
use interop_transcript::Side;

use crate::json::Json;
use crate::message::{Call, Reply, TurnEnd};
use crate::review::Review;
use crate::state::{Connection, Consent, Session};

const FINAL: [&str; 3] = ["completed", "failed", "cancelled"];
/// A turn that has more tool calls or requests open than this has the further ones unjudged.
const MAX_OPEN: usize = 1024;

impl Connection {
    pub(super) fn follow_status(&mut self, r: &mut Review, call: Call, update: Json, kind: &str) {
        let Some((id, Session { work, turns, replay, consent, .. })) =
            call.session.and_then(|id| Some((id, self.sessions.open.get_mut(id)?)))
        else {
            return;
        };
        if work.has_mixed_replay {
            return work.unfinished.clear();
        }
        consent.has_tool_update = true;
        let (tool, status) = (update.get("toolCallId").text(), update.get("status"));
        let item = work.items.entry(&format!("tool_call {tool}"));
        item.is_choice |= is_choice(update);
        item.is_described |= r.ledger.version == Version::V1 && update.get("title").is_set();
        let usual = (kind == "tool_call" && item.status.is_empty()).then_some("pending".into());
        let Some(new) = status.str().or(usual) else { return };
        let old = std::mem::replace(&mut item.status, new.to_string());
        let goes_back = old != new && (item.is_final || new == "pending" && !old.is_empty());
        r.check("tool.4", !goes_back, status, || {
            format!("the status goes from {old:?} to {status}")
        });
        item.is_final = FINAL.contains(&&*new);
        if item.is_final && std::mem::take(&mut item.is_rejected) && !item.is_choice {
            r.check("consent.1", new != "completed", status, || {
                "the user rejected this call".into()
            });
        }
        if item.is_final {
            work.unfinished.remove(&*tool);
            r.held("tool.5");
            self.pay(r, "tool.5", id, &tool);
        } else if turns.is_running()
            && work.resume.is_none()
            && !replay.is_under_way()
            && work.unfinished.len() < MAX_OPEN
        {
            work.unfinished.insert(tool.into_owned());
        }
    }

    pub(super) fn follow_request(&mut self, r: &mut Review, call: Call, tool: Json) {
        let Some(session) = call.session.and_then(|id| self.sessions.open.get_mut(id)) else {
            return;
        };
        let Session { work, consent, is_fresh, turns, .. } = session;
        let request = call.root.get("id");
        let is_answerable = !r.muted
            && call.root.get("jsonrpc").is("2.0")
            && call.params.get("options").is_array()
            && (request.str().is_some() || request.int().is_some());
        if turns.is_running() && is_answerable && consent.open.len() < MAX_OPEN {
            consent.was_asked = true;
            consent.open.push((request.to_string(), r.quote()));
        }
        let (options, at) = (call.params.get("options"), tool.get("toolCallId"));
        if options.is_array() && r.ledger.version == Version::V1 {
            r.check("consent.3", options.items().next().is_some(), options, || {
                "there is no option".into()
            });
        }
        let Some(id) = at.str() else { return };
        let is_sure = *is_fresh && !self.has_gaps && !work.items.has_forgotten();
        let item = work.items.entry(&format!("tool_call {id}"));
        item.is_choice |= is_choice(tool);
        if is_sure {
            let has_title = item.is_described || call.params.get("title").is_set();
            r.check("consent.3", has_title, at, || format!("{at} has never had a title"));
        }
        // An agent may ask whether to try a failed call again.
        r.check("consent.2", item.status != "completed" || item.is_choice, at, || {
            format!("{at} is already completed")
        });
    }

    pub(super) fn follow_answer(&mut self, call: Call, reply: Reply) {
        let tool = self.subject_of(call).get("toolCall").get("toolCallId");
        let Some(session) = call.session.and_then(|id| self.sessions.open.get_mut(id)) else {
            return;
        };
        let Session { work, consent, turns, model, .. } = session;
        let request = call.root.get("id").to_string();
        consent.open.retain(|(id, _)| *id != request);
        let chosen = reply.result.get("outcome").get("optionId").text();
        let option = call.params.get("options").items().find(|it| it.get("optionId").is(&chosen));
        let kind = option.map(|it| it.get("kind").text()).unwrap_or_default();
        let is_allowed = kind.starts_with("allow");
        consent.may_stop |= !is_allowed;
        let Some(id) = tool.str() else { return };
        let item = work.items.entry(&format!("tool_call {id}"));
        item.is_rejected = kind.starts_with("reject") && !item.is_final;
        if self.capabilities.version != Version::V1 {
            return;
        }
        // A request in a turn with no sign of a tool may be a mere question.
        let is_about_tool = consent.has_tool_update || !model.requests.is_empty();
        let is_open = turns.is_running() && !work.has_mixed_replay && !item.is_final;
        // The client itself ends a call that it does not allow.
        if !is_allowed {
            work.unfinished.remove(&*id);
        } else if is_about_tool && is_open && !item.is_choice && work.unfinished.len() < MAX_OPEN {
            work.unfinished.insert(id.into_owned());
        }
    }

    /// Notes the calls on which an agent may stop a turn, or stop waiting for the user.
    pub(super) fn follow_call(&mut self, r: &Review, call: Call) {
        if r.from == Side::Agent {
            if call.method == method::CANCEL_REQUEST {
                let request = call.params.get("requestId").to_string();
                self.sessions
                    .open
                    .values_mut()
                    .for_each(|it| it.consent.open.retain(|(id, _)| *id != request));
            }
        } else if let Some(Session { consent, .. }) =
            call.session.and_then(|id| self.sessions.open.get_mut(id))
        {
            match call.method {
                method::PROMPT if consent.prompt.is_none() => consent.prompt = Some(call.seq),
                method::PROMPT => consent.may_stop = true,
                method::CANCEL => (consent.may_stop, self.last_cancel) = (true, call.seq),
                _ => consent.may_stop |= consent.prompt.is_some(),
            }
        } else if call.method == method::CANCEL_REQUEST || call.method == self.version().logout().0
        {
            self.last_general_stop = call.seq;
        }
    }

    /// Judges how a turn ends, and what it leaves open. True if the client did nothing to stop it.
    pub(super) fn end_consent(&mut self, r: &mut Review, id: &str, end: TurnEnd) -> bool {
        let Some(session) = self.sessions.open.get_mut(id) else { return false };
        let is_last = session.turns.running <= 1 && session.work.open_prompts == 0;
        // A cancel that also hits the next turn, or another session, breaks a rule of its own.
        let next = Consent {
            may_stop: !is_last || end.reason.is("cancelled") && session.consent.may_stop,
            ..Consent::default()
        };
        let Consent { prompt, may_stop, open, was_asked, .. } =
            std::mem::replace(&mut session.consent, next);
        let is_v1 = r.ledger.version == Version::V1;
        let unfinished =
            if is_v1 { std::mem::take(&mut session.work.unfinished) } else { Default::default() };
        let is_plain = prompt.is_some_and(|seq| seq > self.last_general_stop)
            && !self.has_gaps
            && !self.closed[Side::Client as usize];
        let (was_left_alone, at) = (is_plain && !may_stop, end.place());
        if was_left_alone && !end.has_failed && prompt > Some(self.last_cancel) {
            r.check("turn.1", !end.reason.is("cancelled"), at, || {
                "the client did not stop this turn".into()
            });
        }
        if !is_v1
            || !is_plain
            || session.turns.cancel.is_some()
            || session.turns.overlapped
            || end.reason.is("cancelled")
        {
            return was_left_alone;
        }
        match open.first() {
            Some((_, request)) => r.breach_after("consent.4", request, at, || {
                "the turn ends, and its permission request is open".into()
            }),

            None => {
                if was_asked {
                    r.held("consent.4");
                }
                // A command may go on in the background, and end later.
                for tool in unfinished {
                    let detail = format!(
                        "the turn ends, and the tool call {tool:?} never gets a final status"
                    );
                    self.owe_overdue(r, ("tool.5", &detail), [id, &tool], r.suspect(at));
                }
            }
        }
        was_left_alone
    }
}

fn is_choice(tool: Json) -> bool {
    ["switch_mode", "think"].iter().any(|kind| tool.get("kind").is(kind))
}

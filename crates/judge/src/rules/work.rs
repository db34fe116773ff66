//! A session's work in version 2: its states, its messages, and the list of background work.

use std::collections::BTreeSet;

use crate::json::Json;
use crate::message::{Call, Reply, TurnEnd};
use crate::review::Review;
use crate::state::{Connection, Session, Turns, Work, WorkState};
use interop_protocol::method;

impl Connection {
    pub(super) fn work_update(&mut self, r: &mut Review, call: Call, update: Json, kind: &str) {
        let Some(id) = call.session else { return };
        let Some(session) = self.sessions.open.get_mut(id) else {
            if kind == "state_update" {
                let early =
                    r.suspect(update.get("state")).filter(|_| !update.get("state").is("idle"));
                self.sessions.early_work.remove(id);
                early.map(|breach| self.sessions.early_work.insert(id, breach));
            }
            return;
        };
        session.resume_update(r, update, kind);
        match kind {
            "state_update" => self.state_update(r, call, id, update),
            "user_message" | "user_message_chunk" => self.echo(r, id, update.get("messageId")),
            "agent_message_chunk" if session.work.resume.is_none() => session.work.chunk(r, update),
            "tool_call_update" => self.tool_call_update(r, id, update),
            "tool_call_content_chunk" => {
                session.work.items.entry(&format!("tool_call {}", update.get("toolCallId").text()));
                self.check_tool_fields(r, call, update);
            }
            "terminal_update" | "terminal_output_chunk" => self.terminal_update(r, id, update),
            _ => {}
        }
    }

    /// The result of `session/new` has named this session.
    pub(super) fn begin_work(&mut self, r: &mut Review, call: Call, id: &str) {
        if let Some(session) = self.sessions.open.get_mut(id) {
            session.replay.history.cwd = call.params.get("cwd").str().map(String::from);
        }
        // On HTTP the two are on different streams, and have no order.
        match self.sessions.early_work.remove(id).filter(|_| self.is_ordered()) {
            None => r.held("session.14"),
            early => self.owe(
                r,
                ["session.14", "this state came only before the result of `session/new`"],
                id,
                "",
                early,
            ),
        }
    }

    /// A parent has told of the state of this child.
    pub(super) fn mirror_state(&mut self, r: &mut Review, child: &str, state: Json) {
        let Some(session) = self.sessions.open.get(child).filter(|it| it.is_fresh) else { return };
        if state.get("state").is("running")
            && session.work.state == WorkState::Idle
            && !session.work.has_ended
        {
            self.owe(
                r,
                ["sub.21", "the child itself never reported a state"],
                child,
                "",
                r.suspect(state),
            );
        } else if state.is_set() {
            r.held("sub.21");
        }
    }

    pub(super) fn count_question(&mut self, r: &mut Review, call: Call) {
        let is_question = matches!(call.method, method::REQUEST_PERMISSION | method::ELICIT);
        let Some(session) =
            call.session.filter(|_| is_question).and_then(|id| self.sessions.open.get_mut(id))
        else {
            return;
        };
        let work = &mut session.work;
        work.open_questions += 1;
        // With no foreground work and no prompt about to start any, only background work can ask.
        let is_idle =
            work.state == WorkState::Idle && work.open_prompts == 0 && !work.has_new_prompt;
        if call.method == method::REQUEST_PERMISSION
            && session.replay.history.reports_background
            && !self.has_gaps
        {
            let detail = || "the session is idle, and `background` lists nothing".into();
            r.check(
                "perm.7",
                !is_idle || !work.background.is_empty(),
                call.root.get("method"),
                detail,
            );
        }
    }

    pub(super) fn count_answer(&mut self, call: Call) {
        let is_question = matches!(call.method, method::REQUEST_PERMISSION | method::ELICIT);
        if let Some(session) =
            call.session.filter(|_| is_question).and_then(|id| self.sessions.open.get_mut(id))
        {
            session.work.open_questions = session.work.open_questions.saturating_sub(1);
        }
    }

    fn state_update(&mut self, r: &mut Review, call: Call, id: &str, update: Json) {
        for rule in ["session.14", "sub.21", "work.3"] {
            self.pay(r, rule, id, "");
        }
        let (has_gaps, sessions) = (self.has_gaps, &self.sessions);
        let is_known = |id: &str| sessions.is_known(id);
        let Some(listed) =
            sessions.open.get(id).map(|it| it.background(r, update, has_gaps, is_known))
        else {
            return;
        };
        let Some(session) = self.sessions.open.get_mut(id) else { return };
        session.replay.history.reports_background |= listed.is_some();
        let (work, at) = (&mut session.work, update.get("state"));
        work.background = listed.unwrap_or(std::mem::take(&mut work.background));
        let state = match &*at.text() {
            "idle" => WorkState::Idle,
            "running" => WorkState::Running,
            "requires_action" => WorkState::RequiresAction,
            _ => WorkState::Unsure,
        };
        let before = std::mem::replace(&mut work.state, state);
        match (session.turns.is_running(), state) {
            (false, WorkState::Running | WorkState::RequiresAction) => {
                let is_conversation = work.is_conversation;
                session.turns = Turns {
                    running: 1,
                    prompt_delivered: true,
                    is_conversation,
                    ..Turns::default()
                };
                (work.has_new_prompt, work.has_unannounced_output) = (false, false);
            }
            (true, WorkState::Running) if before == WorkState::RequiresAction => r.held("state.4"),
            (true, WorkState::Idle) => self.work_ended(r, call, id, update),
            (false, WorkState::Idle)
                if std::mem::take(&mut work.has_unannounced_output) && !has_gaps =>
            {
                work.has_new_prompt = false;
                r.breach("state.1", at, || {
                    "a prompt was answered, but its work was never reported as `running`".into()
                });
            }
            _ => {}
        }
    }

    fn work_ended(&mut self, r: &mut Review, call: Call, id: &str, update: Json) {
        let Some(Session { work, .. }) = self.sessions.open.get_mut(id) else { return };
        let (reason, error) = (update.get("stopReason"), update.get("error"));
        work.has_ended = true;
        r.held("state.1");
        match reason.is("error") {
            true => r.check("state.2", error.is_set(), error, || {
                "the work failed, and has no `error`".into()
            }),
            false => r.check("state.2", reason.is_set(), reason, || {
                "the work ended without a `stopReason`".into()
            }),
        }
        // A tool call may go on as the terminal that `background` lists.
        let unfinished = std::mem::take(&mut work.unfinished);
        if let Some(tool) = unfinished.first().filter(|_| work.background.is_empty()) {
            r.breach("tool.5", update.get("state"), || {
                format!("the work has ended, but the tool call {tool:?} is not final")
            });
        }
        for (message, breach) in std::mem::take(&mut work.unechoed) {
            self.owe(r, ["insert.2", "no `user_message` had this id"], id, &message, Some(breach));
        }
        let (has_failed, stream) = (reason.is("error"), call.stream);
        self.turn_ended(r, id, TurnEnd { reason, error, has_failed, stream, withdrawn: false });
    }
}

impl Session {
    /// Judges the `background` of a state update, and returns the keys of its items.
    fn background(
        &self,
        r: &mut Review,
        update: Json,
        has_gaps: bool,
        is_session: impl Fn(&str) -> bool,
    ) -> Option<BTreeSet<String>> {
        let list = update.get("background");
        if self.replay.history.reports_background {
            r.check("work.1", list.is_set(), list, || {
                "earlier states had `background`, and this one has not".into()
            });
        }
        list.is_set().then_some(())?;
        let mut keys = BTreeSet::new();
        for item in list.items() {
            let kind = item.get("type").text();
            let id = item.get(match &*kind {
                "tool_call" => "toolCallId",
                "terminal" => "terminalId",
                _ => "sessionId",
            });
            let key = format!("{kind} {}", id.text());
            let is_announced = match &*kind {
                "tool_call" | "terminal" => self.work.items.may_have(&key),
                "subagent" => is_session(&id.text()),
                _ => true,
            };
            if self.is_fresh && !has_gaps {
                r.check("work.2", is_announced, id, || {
                    format!("{id} is listed, but was never announced")
                });
            }
            keys.insert(key);
        }
        for key in self.work.background.difference(&keys).filter(|_| !has_gaps) {
            let is_over = self.work.items.get(key).is_none_or(|item| item.is_final);
            r.check("work.2", is_over, list, || {
                format!("{key:?} has left the list, but is not final")
            });
        }
        Some(keys)
    }

    /// The agent has answered `session/close`.
    pub(super) fn close_work(&mut self, r: &mut Review, call: Call, reply: Reply) {
        r.held("close.6");
        if self.turns.is_running() && reply.follows_updates_of(call) {
            r.breach("close.5", reply.result, || {
                "the close is answered, but the session's work has had no `idle`".into()
            });
        }
        // On HTTP that `idle` may still be on its way.
        if reply.follows_updates_of(call) {
            self.turns.running = 0;
        }
    }
}

impl Work {
    /// A live piece of one of the agent's messages.
    fn chunk(&mut self, r: &mut Review, update: Json) {
        if update.get("content").get("text").is("") {
            return;
        }
        let at = update.get("messageId");
        if let Some(id) = at.str() {
            let is_own =
                self.messages.insert(id, self.round).is_none_or(|round| round == self.round);
            r.check("entity.1", is_own, at, || {
                format!("{at} was the id of the answer to an earlier prompt")
            });
        }
        self.has_unannounced_output |= self.has_new_prompt && self.state == WorkState::Idle;
        if self.state == WorkState::RequiresAction
            && self.open_questions == 0
            && self.background.is_empty()
        {
            r.breach("state.4", update.get("sessionUpdate"), || {
                "the answer goes on, but the state is still `requires_action`".into()
            });
        }
    }
}

//! Which sessions exist on a connection, from their creation to their close.

use interop_protocol::{Capability, Version, method};
use interop_transcript::Stream;

use crate::ledger::{Ledger, Scope};
use crate::message::{Call, Reply};
use crate::recent::Recent;
use crate::review::Review;
use crate::state::{Connection, Inactive, Replay, Session, SessionStage, Sessions};

/// How many unexplained session ids are held while a session is being created.
const MAX_EARLY: usize = 256;

impl Sessions {
    pub fn is_known(&self, id: &str) -> bool {
        self.open.contains_key(id) || self.inactive.get(id).is_some()
    }

    /// Whether the agent has told of this id, though only the result of a pending request will
    /// explain it.
    pub fn is_early(&self, id: &str) -> bool {
        self.early.contains_key(id)
    }

    /// A child has been announced, perhaps after messages that carried its id.
    pub fn announced(&mut self, id: &str, r: &mut Review) {
        self.had_child = true;
        if let Some((pending, None)) = self.early.remove(id) {
            r.confirm("sub.2", pending, "this came before the child was announced");
        }
    }

    /// Puts a session and its descendants to rest.
    pub fn retire(&mut self, id: &str) -> &mut Inactive {
        let mut due = vec![id.to_owned()];
        while let Some(id) = due.pop() {
            let Some(session) = self.open.remove(&id) else { continue };
            due.extend(session.children);
            let entry = self.inactive.entry(&id);
            entry.was_open |= session.stage != SessionStage::Opening;
            entry.history = session.replay.history;
        }
        self.inactive.entry(id)
    }
}

impl Connection {
    pub(super) fn client_named_session(&mut self, r: &mut Review, call: Call) {
        if !call.root.get("id").exists() {
            return;
        }
        self.sessions.creating += usize::from(self.may_create_session(call));
        let Some(id) = call.session else { return };
        let Sessions { open, inactive, .. } = &mut self.sessions;
        if matches!(call.method, method::v1::LOAD | method::RESUME) {
            let session = open.entry(id.to_owned()).or_insert_with(|| {
                let history = std::mem::take(&mut inactive.entry(id).history);
                Session {
                    stage: SessionStage::Opening,
                    replay: Replay::of(history),
                    ..Session::default()
                }
            });
            if r.ledger.version == Version::V2 {
                session.begin_resume(r, call);
            } else {
                session.work.items = Recent::default();
            }
            // In version 2 a prompt that has no answer yet is still to be echoed.
            let is_working = session.turns.is_running() || session.work.open_prompts > 0;
            session.work.has_mixed_replay = is_working;
            session.tools = Recent::default();
            session.is_fresh = false;
            session.replay.begin(call, is_working);
        }
        match open.get_mut(id) {
            Some(session) if call.method != method::CLOSE => session.turns.expect_output(),
            Some(_) => {}
            None => drop(inactive.entry(id)),
        }
    }

    pub(super) fn agent_named_session(&mut self, r: &mut Review, call: Call) {
        let (Some(id), at) = (call.session, call.params.get("sessionId")) else { return };
        if call.method.starts_with('_') {
            return;
        }
        if let Some(session) = self.sessions.open.get(id) {
            return r.held(if session.child.is_some() { "sub.2" } else { "prompt.3" });
        }
        // A client that lists sessions may be told of a new title for any of them.
        let is_info = call.params.get("update").get("sessionUpdate").is("session_info_update");
        let closed = self.sessions.inactive.get(id).and_then(|it| it.closed.as_ref());
        if let Some(closed) = closed.filter(|_| !is_info && self.is_ordered()) {
            r.breach_after("close.6", closed, at, || format!("{at} was closed"));
        }
        let Sessions { creating, early, inactive, .. } = &mut self.sessions;
        // On HTTP a child's messages may overtake its announcement, which is on another stream.
        let may_be_child = call.stream.is_some() && self.capabilities.has(Capability::Subagents);
        if self.has_gaps || may_be_child || inactive.get(id).is_some() {
            return;
        }
        if let Some((pending, _)) = early.get_mut(id) {
            pending.count += 1;
        } else if *creating == 0 && !is_info && r.ledger.version == Version::V1 {
            r.reject(self.stranger_rule(), at, || format!("the client knows no session {at}"));
        } else if (*creating > 0 || !is_info) && early.len() < MAX_EARLY {
            early.extend(r.suspect(at).map(|it| (id.to_owned(), (it, call.stream.cloned()))));
        }
    }

    pub(super) fn session_answered(&mut self, r: &mut Review, call: Call, reply: Reply) {
        if self.may_create_session(call) {
            self.sessions.creating -= 1;
            self.created(r, call, reply);
        }
        let Some(id) = call.session else { return };
        if call.method == method::DELETE && reply.succeeded() {
            self.sessions.had_deletion = true;
            self.sessions.retire(id).deleted = Some(r.quote());
        }
        let Some(session) = self.sessions.open.get_mut(id) else { return };
        if matches!(reply.stream, Some(Stream::Session(own)) if **own == *id) {
            session.agent_has_read = session.agent_has_read.max(call.seq);
        }
        match (call.method, reply.succeeded()) {
            (method::v1::LOAD | method::RESUME, succeeded) => {
                session.end_resume(r, call, reply);
                session.replay.end(r, call, reply);
                if succeeded {
                    session.stage = SessionStage::Active;
                    let past = self.sessions.inactive.entry(id);
                    (past.closed, past.deleted) = (None, None);
                } else if session.stage == SessionStage::Opening {
                    self.sessions.retire(id);
                }
            }
            (method::CLOSE, true) if session.child.is_none() => {
                session.replay.settle(r.scope, r.ledger);
                if r.ledger.version == Version::V2 {
                    session.close_work(r, call, reply);
                }
                session.stage = SessionStage::Closing;
                if !session.turns.is_running() {
                    self.sessions.retire(id);
                }
                self.sessions.inactive.entry(id).closed = Some(r.quote());
            }
            (method::CLOSE, false) => session.turns.close_failed(call.seq),
            (method::PROMPT, _) if session.stage == SessionStage::Closing => {
                self.sessions.retire(id);
            }
            _ => {}
        }
    }

    fn created(&mut self, r: &mut Review, call: Call, reply: Reply) {
        let (at, is_new) = (reply.result.get("sessionId"), call.method == method::NEW_SESSION);
        match at.str() {
            Some(id) if is_new => {
                self.opened(r, &id, reply);
                self.begin_work(r, call, &id);
            }
            Some(id) => {
                self.sessions.early.remove(&*id);
                if !self.sessions.is_known(&id) {
                    self.sessions.open.insert(id.into_owned(), Session::default());
                }
            }
            None if is_new => {
                // What came early may have been for this session, whose id we shall never learn.
                self.sessions.early.clear();
                self.has_gaps |= reply.succeeded();
            }
            None => {}
        }
        if self.sessions.creating == 0 {
            self.report_strangers(r.scope, r.ledger);
        }
    }

    /// Reports what has come for sessions that neither a result nor an announcement has explained.
    pub(super) fn report_strangers(&mut self, scope: &Scope, ledger: &mut Ledger) {
        for (pending, _) in std::mem::take(&mut self.sessions.early).into_values() {
            if !pending.text.contains("session_info_update") {
                ledger.confirm(
                    scope,
                    self.stranger_rule(),
                    pending,
                    "the client knows no such session",
                );
            }
        }
    }

    fn opened(&mut self, r: &mut Review, id: &str, reply: Reply) {
        let at = reply.result.get("sessionId");
        let Sessions { open, inactive, early, .. } = &mut self.sessions;
        if id.is_empty() {
            r.breach("session.1", at, || "the session id is empty".into());
        }
        let was_closed = inactive.remove(id).is_some_and(|it| it.was_open && it.deleted.is_none());
        let is_reused = was_closed || open.contains_key(id);
        if is_reused || !open.is_empty() || !inactive.is_empty() {
            r.check("session.2", !is_reused, at, || format!("another session has the id {at}"));
        }
        let early = early.remove(id);
        let is_fresh = early.is_none() && !is_reused;
        match early {
            Some((mut pending, stream)) if stream.as_ref() == reply.stream => {
                pending.site.frames.push(r.evidence());
                r.confirm(
                    "session.9",
                    pending,
                    "this came before the result that names the session",
                );
            }
            None if reply.stream.is_none() => r.held("session.9"),
            // Two streams have no order between them.
            _ => {}
        }
        let session = open.entry(id.to_owned()).or_default();
        session.is_fresh = is_fresh;
        // What follows under a reused id may be for the new session.
        session.turns.expect_output();
        session.model.is_mixed |= session.model.prompt.is_some();
    }

    /// An unstable or custom method may do so too, as `session/fork` does.
    fn may_create_session(&self, call: Call) -> bool {
        call.method == method::NEW_SESSION || self.schema().method(call.method).is_empty()
    }

    /// The rule that a message for an unknown session breaks.
    fn stranger_rule(&self) -> &'static str {
        // Every client of version 2 takes children, so only a late announcement shows that it was one.
        if self.version() == Version::V1 && self.capabilities.has(Capability::Subagents) {
            "sub.2"
        } else {
            "prompt.3"
        }
    }
}

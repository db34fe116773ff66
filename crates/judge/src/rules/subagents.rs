//! Child sessions, and the messages that sessions send each other.

use super::files::check_path;
use crate::json::Json;
use crate::message::Call;
use crate::review::Review;
use crate::state::{Child, Connection, Session};
use interop_protocol::method;

impl Connection {
    pub(super) fn subagent_update(&mut self, r: &mut Review, call: Call, update: Json) {
        let at = update.get("sessionId");
        let (Some(parent), Some(id)) = (call.session, at.str()) else { return };
        if id == parent {
            return r.breach("sub.4", at, || format!("{at} is announced as its own child"));
        }
        let open = &mut self.sessions.open;
        let is_replayed = open.get(parent).is_some_and(|it| it.replay.is_under_way());
        let allowed_cancel = !is_replayed && update.get("capabilities").get("cancel").is_set();
        match open.get_mut(&*id).map(|session| &mut session.child) {
            Some(None) => r.breach("sub.5", at, || format!("{at} is a session of the client's")),
            Some(Some(child)) => {
                child.allowed_cancel |= allowed_cancel;
                r.check("sub.6", child.parent == parent, at, || format!("{at} had another parent"));
            }
            None => {
                let child = Some(Child { parent: parent.to_owned(), allowed_cancel });
                let is_fresh =
                    open.get(parent).is_some_and(|it| it.is_fresh) && call.stream.is_none();
                open.insert(id.to_string(), Session { child, is_fresh, ..Session::default() });
                open.get_mut(parent).into_iter().for_each(|it| it.children.push(id.to_string()));
                self.sessions.announced(&id, r);
                r.held("sub.4");
                r.held("sub.5");
            }
        }
        check_path(r, "sub.7", update.get("cwd"));
        update.get("additionalDirectories").items().for_each(|it| check_path(r, "sub.7", it));
        let state = update.get("state");
        self.mirror_state(r, &id, state);
        r.check_word(
            "sub.14",
            state.get("state"),
            &["running", "idle", "requires_action", "unknown"],
        );
        let reasons =
            ["end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled", "error"];
        r.check_word("sub.14", state.get("stopReason"), &reasons);
    }

    pub(super) fn session_message(&mut self, r: &mut Review, call: Call, kind: &str) {
        let (Some(here), update) = (call.session, call.params.get("update")) else { return };
        let entry = |session: &str, id: Json| format!("{session}\n{}", id.text());
        let (id, entries) = (update.get("messageId"), &mut self.messages.0);
        let own = entry(here, id);
        if kind == "session_message_chunk" && !entries.may_have(&own) && !self.has_gaps {
            r.breach("sub.11", id, || format!("the message {id} begins with a chunk"));
        }
        entries.entry(&own);

        let (sender, recipient) = (update.get("senderSessionId"), update.get("recipientSessionId"));
        if let (Some(from), Some(to)) = (sender.str(), recipient.str()) {
            if from == to || (from != here && to != here) {
                r.reject("sub.8", recipient, || format!("it goes from {sender} to {recipient}"));
            }
            r.held("sub.8");
            let (there, reference) = match from == here {
                true => (to, update.get("recipientMessageId")),
                false => (from, update.get("senderMessageId")),
            };
            if reference.is_set() {
                let other = entry(&there, reference);
                let claims = [(&own, &other), (&other, &own)];
                let before = claims.map(|(a, b)| Some(entries.insert(a, Some(b.clone()))?? == *b));
                if before != [None; 2] {
                    let detail = || format!("the entry {reference} is paired with another message");
                    r.check("sub.9", !before.contains(&Some(false)), reference, detail);
                }
            }
        }
        if self.child(call).is_some() {
            r.held("sub.10");
        }
        for participant in [sender, recipient] {
            self.check_session_is_known(r, "sub.2", call, participant);
        }
    }

    /// Checks that the session named at `at`, if any, has been set up or announced.
    pub(super) fn check_session_is_known(
        &self,
        r: &mut Review,
        rule: &'static str,
        call: Call,
        at: Json,
    ) {
        // A replay may name a session that is gone, and on HTTP the announcement may be on its way.
        let session = call.session.and_then(|id| self.sessions.open.get(id));
        let is_sure = self.is_ordered() && !self.has_gaps && session.is_some_and(|it| it.is_fresh);
        if let Some(id) = at.str().filter(|id| is_sure || self.sessions.is_known(id)) {
            r.check(rule, self.sessions.is_known(&id), at, || format!("{at} was never announced"));
        }
    }

    pub(super) fn check_child_has_no_user(&self, r: &mut Review, call: Call) {
        if self.child(call).is_some() {
            let at = call.params.get("update").get("sessionUpdate");
            r.breach("sub.10", at, || "a child gets a message in the user's name".into());
        }
    }

    pub(super) fn check_child_is_left_alone(&self, r: &mut Review, call: Call) {
        let Some(child) = self.child(call).filter(|_| !call.method.starts_with('_')) else {
            return;
        };
        if call.method != method::CANCEL || !child.allowed_cancel {
            let at = call.root.get("method");
            r.reject("sub.19", at, || format!("{at} is not allowed for this child"));
        }
        r.held("sub.19");
    }

    fn child(&self, call: Call) -> Option<&Child> {
        self.sessions.open.get(call.session?)?.child.as_ref()
    }
}

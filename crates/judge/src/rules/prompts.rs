//! A prompt in version 2: its result, its echo and its idempotency key.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::json::Json;
use crate::message::{Call, Reply};
use crate::review::Review;
use crate::state::{Connection, Session, Work, WorkState};

/// An agent that echoes nothing shows that in its first few prompts.
const MAX_UNECHOED: usize = 16;

impl Work {
    pub(super) fn prompt(&mut self, r: &mut Review, call: Call, is_conversation: bool) {
        self.open_prompts += 1;
        self.is_conversation = is_conversation;
        r.held("insert.8");
        let at = call.params.get("idempotencyKey");
        let Some(key) = at.str() else { return };
        let mut hasher = DefaultHasher::new();
        // The text alone, since a retry may have other annotations.
        call.params
            .get("prompt")
            .items()
            .for_each(|block| block.get("text").text().hash(&mut hasher));
        match self.keys.get(&key) {
            // A prompt that got an error has left its key unused.
            Some((first, Some(_))) => r.check("retry.5", *first == hasher.finish(), at, || {
                format!("another prompt had the key {at}")
            }),
            _ => {
                self.keys.insert(key, (hasher.finish(), None));
                r.held("retry.5");
            }
        }
    }

    /// A prompt has become part of the conversation.
    fn inserted(&mut self) {
        self.round += u64::from(std::mem::take(&mut self.has_ended));
        self.has_new_prompt |= self.state == WorkState::Idle;
    }
}

impl Connection {
    pub(super) fn prompt_acknowledged(&mut self, r: &mut Review, call: Call, reply: Reply) {
        let Some(session) = call.session.and_then(|id| self.sessions.open.get_mut(id)) else {
            return;
        };
        let (work, at) = (&mut session.work, reply.result.get("messageId"));
        work.open_prompts = work.open_prompts.saturating_sub(1);
        let Some(id) = at.str() else { return };
        let key = call.params.get("idempotencyKey").str().map(String::from);
        if let Some((_, first)) = key.as_ref().and_then(|key| work.keys.get_mut(key))
            && let Some(first) = first.replace(id.to_string())
        {
            return r.check("retry.1", first == id, at, || {
                format!("the same key got {at}, and before that {first:?}")
            });
        }
        if let Some(earlier) = work.acknowledged.insert(&*id, key.clone()) {
            let is_retry = key.is_some() && earlier == key;
            return r
                .check("insert.3", is_retry, at, || format!("an earlier prompt also got {at}"));
        }
        r.held("insert.3");
        // It may be the retry of a prompt from an earlier connection, which has no echo here.
        let may_be_retry = key.is_some() && !session.is_fresh;
        if work.echoed.may_have(&id) {
            r.held("insert.2");
        } else if !may_be_retry && !self.has_gaps && work.unechoed.len() < MAX_UNECHOED {
            work.unechoed.extend(r.suspect(at).map(|breach| (id.into_owned(), breach)));
        }
    }

    pub(super) fn echo(&mut self, r: &mut Review, session: &str, id: Json) {
        let id = id.text();
        self.pay(r, "insert.2", session, &id);
        let Some(Session { work, .. }) = self.sessions.open.get_mut(session) else { return };
        if work.echoed.insert(&*id, ()).is_none() && work.resume.is_none() {
            work.inserted();
        }
        if work.unechoed.extract_if(.., |(own, _)| *own == id).count() > 0 {
            r.held("insert.2");
        }
    }
}

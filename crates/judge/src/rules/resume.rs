//! `session/resume` in version 2: the marker that ends a replay, and the state that follows.

use super::listing::is_same_folder;
use crate::json::Json;
use crate::message::{Call, Reply};
use crate::recent::Recent;
use crate::review::Review;
use crate::state::{Resume, Session};

impl Session {
    pub(super) fn begin_resume(&mut self, r: &mut Review, call: Call) {
        let at = call.params.get("cwd");
        if let Some(own) = &self.replay.history.cwd {
            let is_same = is_same_folder(own, &at.text()) || is_same_folder(&at.text(), own);
            r.check("replay.9", is_same, at, || format!("the session was made with {own:?}"));
        }
        let work = &mut self.work;
        let is_mixed = self.turns.is_running()
            || work.open_prompts > 0
            || work.resume.is_some()
            || !work.background.is_empty();
        // A replay tells of each tool call anew.
        (work.items, work.messages) = (Recent::default(), Recent::default());
        work.resume =
            Some(Resume { wants_replay: call.wants_replay(), is_mixed, ..Resume::default() });
    }

    pub(super) fn resume_update(&mut self, r: &mut Review, update: Json, kind: &str) {
        let at = update.get("sessionUpdate");
        let Some(resume) = &mut self.work.resume else {
            // On HTTP the marker may trail the result, and a child may have a marker of its own.
            if kind == "replay_complete" && self.is_fresh && self.child.is_none() {
                r.breach("replay.2", at, || "no replay was asked for".into());
            }
            return;
        };
        let (is_replaying, is_sure) =
            (resume.wants_replay && resume.markers == 0, !resume.is_mixed);
        let message = |kind: &str| format!("{kind} {}", update.get("messageId").text());
        match kind {
            "replay_complete" => {
                resume.markers += 1;
                if !is_replaying && is_sure {
                    let seen = if resume.wants_replay {
                        "the replay has ended already"
                    } else {
                        "no replay was asked for"
                    };
                    r.breach("replay.2", at, || seen.to_owned());
                }
            }
            // An agent may say `unknown` while it reads the session from its store.
            "state_update" if is_replaying && is_sure && !update.get("state").is("unknown") => {
                resume.has_state = true;
                r.breach("replay.3", update.get("state"), || {
                    "a state comes before `replay_complete`".into()
                });
            }
            "state_update" => resume.has_state |= !is_replaying,
            "session_info_update" => resume.has_info = true,
            "notice" if is_replaying && is_sure => {
                r.breach("replay.8", at, || "a notice is replayed".into())
            }
            "user_message" | "user_message_chunk" if resume.markers > 0 && is_sure => {
                r.breach("replay.3", at, || "history follows `replay_complete`".into());
            }
            "user_message" | "agent_message" | "agent_thought"
                if update.get("content").exists() =>
            {
                resume.emptied.insert(message(kind), ());
            }
            "user_message_chunk" | "agent_message_chunk" | "agent_thought_chunk"
                if is_replaying && is_sure =>
            {
                let was_emptied =
                    resume.emptied.may_have(&message(kind.trim_end_matches("_chunk")));
                r.check("replay.6", was_emptied, update.get("messageId"), || {
                    "a message is replayed in chunks, and was not emptied first".into()
                });
            }
            _ => {}
        }
    }

    pub(super) fn end_resume(&mut self, r: &mut Review, call: Call, reply: Reply) {
        let resume =
            self.work.resume.take().filter(|_| reply.succeeded() && reply.follows_updates_of(call));
        let Some(Resume { wants_replay, is_mixed: false, markers, has_state, has_info, .. }) =
            resume
        else {
            return;
        };
        let at = reply.result;
        if wants_replay && markers == 0 {
            return r
                .breach("replay.2", at, || "no `replay_complete` came before the result".into());
        }
        r.held("replay.2");
        if wants_replay {
            r.held("replay.3");
        }
        r.check("replay.4", has_state, at, || "no `state_update` came before the result".into());
        r.check("replay.8", has_info, at, || {
            "no `session_info_update` came before the result".into()
        });
    }
}

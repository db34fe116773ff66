//! Tool calls, and requests for permission to make them.

use std::collections::HashSet;

use super::files::{check_line, check_path};
use crate::json::Json;
use crate::message::{Call, Reply};
use crate::review::Review;
use crate::state::Connection;
use interop_protocol::{Capability, Version};

impl Connection {
    pub(super) fn tool_update(&mut self, r: &mut Review, call: Call, update: Json, kind: &str) {
        if let Some(session) = call.session.and_then(|id| self.sessions.open.get_mut(id)) {
            let at = update.get("toolCallId");
            let (id, tools) = (at.text(), &mut session.tools);
            if kind == "tool_call" {
                let is_repeat = tools.insert(id, true) == Some(true) && session.is_fresh;
                r.check("tool.1", !is_repeat, at, || format!("{at} is announced a second time"));
                if is_repeat {
                    session.work.items.remove(&format!("tool_call {}", at.text()));
                }
            } else if !tools.may_have(&id) && session.is_fresh && !self.has_gaps {
                r.breach("tool.1", at, || format!("{at} is updated, but was never announced"));
            }
        }
        self.follow_status(r, call, update, kind);
        self.check_tool_fields(r, call, update);
    }

    pub(super) fn request_permission(&mut self, r: &mut Review, call: Call) {
        let holder = self.subject_of(call);
        let tool = holder.get("toolCall");
        check_path(r, "schema.4", holder.get("cwd"));
        // The request describes the tool call, so updates may follow with no other announcement.
        if let Some(session) = call.session.and_then(|id| self.sessions.open.get_mut(id)) {
            let id = tool.get("toolCallId").text();
            session.tools.entry(&id);
            session.work.items.entry(&format!("tool_call {id}")).is_described |=
                tool.get("title").is_set();
        }
        self.follow_request(r, call, tool);
        let mut ids = HashSet::new();
        for id in call.params.get("options").items().map(|option| option.get("optionId")) {
            r.check("perm.1", ids.insert(id.text()), id, || {
                format!("two options have the id {id}")
            });
        }
        self.check_tool_fields(r, call, tool);
    }

    pub(super) fn permission_answered(&mut self, r: &mut Review, call: Call, reply: Reply) {
        let chosen = reply.result.get("outcome").get("optionId");
        if let Some(id) = chosen.str() {
            let is_offered = call.params.get("options").items().any(|o| o.get("optionId").is(&id));
            r.check("perm.4", is_offered, chosen, || format!("{chosen} was not offered"));
        } else if reply.code() == Some(-32601) {
            r.reject("perm.4", reply.error, || "the client does not serve the method".into());
        }
        if let Some(session) = call.session.and_then(|id| self.sessions.open.get_mut(id)) {
            session.turns.permission_answered(r, call, reply);
        }
        self.follow_answer(call, reply);
    }

    /// What holds the tool call of a permission request.
    pub(super) fn subject_of<'a>(&self, call: Call<'a>) -> Json<'a> {
        if self.version() == Version::V1 { call.params } else { call.params.get("subject") }
    }

    pub(super) fn check_tool_fields(&mut self, r: &mut Review, call: Call, tool: Json) {
        for location in tool.get("locations").items() {
            check_path(r, "schema.4", location.get("path"));
            check_line(r, location.get("line"));
        }
        // A chunk has one item in place of a list.
        let content = tool.get("content");
        for content in content.items().chain(content.is_object().then_some(content)) {
            let kind = content.get("type");
            match &*kind.text() {
                "diff" if self.version() == Version::V2 => super::diffs::check(r, content),
                "diff" => check_path(r, "schema.4", content.get("path")),
                "terminal" => self.terminals.attach(r, call, content.get("terminalId")),
                "session" => {
                    r.gate("sub.1", &self.capabilities, Capability::Subagents, kind);
                    self.check_session_is_known(r, "sub.3", call, content.get("sessionId"));
                }
                _ => {}
            }
        }
    }
}

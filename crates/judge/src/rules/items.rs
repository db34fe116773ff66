//! Tool calls and terminals in version 2, where each update patches an entity.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use interop_protocol::method;
use interop_transcript::Masker;

use super::files::check_path;
use crate::json::Json;
use crate::message::Call;
use crate::review::Review;
use crate::state::{Connection, Item, Session};

impl Connection {
    pub(super) fn tool_call_update(&mut self, r: &mut Review, id: &str, update: Json) {
        let Some(Session { work, is_fresh, .. }) = self.sessions.open.get_mut(id) else { return };
        let (tool, title) = (update.get("toolCallId").text(), update.get("title"));
        let key = format!("tool_call {tool}");
        let is_sure = *is_fresh && !self.has_gaps && !work.items.has_forgotten();
        let item = work.items.entry(&key);
        if !std::mem::replace(&mut item.is_described, true) && is_sure {
            r.check("tool.6", title.is_set(), title, || {
                "the first update of a tool call has no `title`".into()
            });
        }
        self.patch_item(r, id, &key, update);
    }

    pub(super) fn terminal_update(&mut self, r: &mut Review, id: &str, update: Json) {
        let Some(Session { work, .. }) = self.sessions.open.get_mut(id) else { return };
        let key = format!("terminal {}", update.get("terminalId").text());
        let (item, chunk) = (work.items.entry(&key), update.get("data"));
        check_path(r, "schema.4", update.get("cwd"));
        for at in [chunk, update.get("output").get("data")] {
            if let Some(data) = at.str().filter(|data| !data.contains(Masker::PREFIX)) {
                r.check("output.1", STANDARD.decode(&*data).is_ok(), at, || {
                    "this is not base64".into()
                });
            }
        }
        if chunk.exists() && item.is_final {
            r.breach("output.1", chunk, || "output comes after the exit status".into());
        }
        if update.get("exitStatus").exists() {
            item.is_final = update.get("exitStatus").is_set();
        }
        self.patch_item(r, id, &key, update);
    }

    pub(super) fn cancel_item(&self, r: &mut Review, call: Call) {
        let Some(session) = call.session.and_then(|id| self.sessions.open.get(id)) else { return };
        let (kind, key) = match call.method {
            method::v2::CANCEL_TERMINAL => ("terminal", "terminalId"),
            _ => ("tool_call", "toolCallId"),
        };
        let at = call.params.get(key);
        let item = session.work.items.get(&format!("{kind} {}", at.text()));
        if session.is_fresh && !self.has_gaps && !session.work.items.has_forgotten() {
            let is_allowed = item.is_some_and(|item| item.could_ever_cancel);
            r.check("item.4", is_allowed, at, || format!("{at} does not advertise `cancel`"));
        }
    }

    /// What tool calls and terminals share: `cancel`, and their place in `background`.
    fn patch_item(&mut self, r: &mut Review, id: &str, key: &str, update: Json) {
        let Some(Session { work, .. }) = self.sessions.open.get_mut(id) else { return };
        let (item, capabilities) = (work.items.entry(key), update.get("capabilities"));
        if capabilities.exists() {
            item.can_cancel = capabilities.get("cancel").is_set();
            item.could_ever_cancel |= item.can_cancel;
        }
        let Item { is_final, can_cancel, could_ever_cancel, .. } = *item;
        let (is_listed, at) = (work.background.contains(key), update.get("sessionUpdate"));
        if is_final && can_cancel {
            self.owe(
                r,
                ["item.3", "it is final, and still advertises `cancel`"],
                id,
                key,
                r.suspect(at),
            );
        } else if is_final && could_ever_cancel {
            self.pay(r, "item.3", id, key);
            r.held("item.3");
        }
        if is_final && is_listed {
            self.owe(
                r,
                ["work.3", "this work has ended, but no state followed with the new `background`"],
                id,
                "",
                r.suspect(at),
            );
        }
    }
}

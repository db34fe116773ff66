//! `session/list`: its cursors and its entries.

use interop_transcript::path::comparable;

use super::files::check_path;
use crate::json::Json;
use crate::message::{Call, Reply};
use crate::review::Review;
use crate::state::Connection;

impl Connection {
    pub(super) fn list(&self, r: &mut Review, call: Call) {
        check_path(r, "schema.4", call.params.get("cwd"));
        let at = call.params.get("cursor");
        if let Some(cursor) = at.str().filter(|_| !self.has_gaps) {
            if !self.listing.cursors.may_have(&cursor) {
                r.reject("list.5", at, || format!("the agent never gave out the cursor {at}"));
            }
            r.held("list.5");
        }
    }

    pub(super) fn listed(&mut self, r: &mut Review, call: Call, reply: Reply) {
        if let Some(cursor) = reply.result.get("nextCursor").str() {
            self.listing.cursors.insert(cursor, ());
        }
        // Times in one form and zone compare as text.
        let times = reply.result.get("sessions").items().map(|entry| entry.get("updatedAt"));
        let times: Vec<_> = times.filter(|time| time.text().ends_with('Z')).collect();
        for pair in times.windows(2).filter(|pair| pair[0].text().len() == pair[1].text().len()) {
            r.check("list.6", pair[0].text() >= pair[1].text(), pair[1], || {
                "a session comes after one that was active earlier".into()
            });
        }
        let filter = call.params.get("cwd").str();
        for entry in reply.result.get("sessions").items() {
            let (id, cwd) = (entry.get("sessionId"), entry.get("cwd"));
            if let Some(filter) = &filter {
                let detail = || format!("{cwd} does not match the `cwd` filter");
                r.check("list.3", is_same_folder(&cwd.text(), filter), cwd, detail);
            }
            check_path(r, "schema.4", cwd);
            entry.get("additionalDirectories").items().for_each(|it| check_path(r, "schema.4", it));
            check_time(r, entry.get("updatedAt"));

            if self.sessions.open.get(&*id.text()).is_some_and(|it| it.child.is_some()) {
                r.breach("sub.17", id, || format!("{id} is a child session"));
            }
            let deleted = self.sessions.inactive.get(&id.text()).and_then(|it| it.deleted.as_ref());
            if let Some(deleted) = deleted.filter(|deleted| deleted.seq < call.seq) {
                r.breach_after("delete.2", deleted, id, || format!("{id} was deleted"));
            }
        }
        for (rule, applies) in
            [("delete.2", self.sessions.had_deletion), ("sub.17", self.sessions.had_child)]
        {
            if applies && reply.succeeded() {
                r.held(rule);
            }
        }
    }
}

/// An agent may store a folder with its links resolved, as `/private/tmp` for `/tmp`.
pub fn is_same_folder(listed: &str, filter: &str) -> bool {
    let [listed, filter] = [listed, filter].map(comparable);
    listed == filter || listed.strip_prefix("/private") == Some(&filter)
}

/// ISO 8601 has many forms. Every one that a client can be expected to read begins with the date.
fn check_time(r: &mut Review, at: Json) {
    if let Some(time) = at.str() {
        let form: String =
            time.chars().take(11).map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
        let is_time = matches!(&*form, "0000-00-00" | "0000-00-00T" | "00000000T00");
        r.check("list.3", is_time, at, || format!("{at} is not an ISO 8601 time"));
    }
}

//! A session's modes, config options, title and plans.

use std::collections::HashSet;

use super::files::check_path;
use crate::json::Json;
use crate::message::{Call, Reply};
use crate::review::Review;
use crate::state::Connection;
use interop_protocol::{Capability, Version, method};

impl Connection {
    pub(super) fn settings_answered(&mut self, r: &mut Review, call: Call, reply: Reply) {
        if !reply.succeeded() {
            return;
        }
        let key = self.version().option_id_key();
        self.commands(r, reply.result);
        match call.method {
            method::NEW_SESSION | method::v1::LOAD | method::RESUME => {
                self.modes(r, call, reply.result);
                self.config_options(r, call, reply.result);
            }
            method::SET_OPTION => {
                let (id, options) =
                    (call.params.get("configId"), reply.result.get("configOptions"));
                let is_listed = options.items().any(|option| option.get(key).is(&id.text()));
                // To accept an option that it does not have is another fault.
                let is_unknown =
                    !self.option_ids.is_empty() && !self.option_ids.may_have(&id.text());
                r.check("config.2", is_listed || is_unknown, options, || {
                    format!("the list lacks the option {id}")
                });
                self.config_options(r, call, reply.result);
            }
            method::SET_TITLE => {
                if let Some(session) = call.session.and_then(|id| self.sessions.open.get_mut(id)) {
                    let title = reply.result.get("title").str();
                    session.title = title.map(|title| (title.into_owned(), r.quote()));
                }
            }
            _ => {}
        }
    }

    pub(super) fn set_mode(&self, r: &mut Review, call: Call) {
        let session = call.session.and_then(|id| self.sessions.open.get(id));
        if let Some(modes) = session.and_then(|session| session.modes.as_ref()) {
            let at = call.params.get("modeId");
            if !modes.iter().any(|mode| at.is(mode)) {
                r.reject("mode.3", at, || format!("the agent did not list the mode {at}"));
            }
            r.held("mode.3");
        }
    }

    /// The agent may announce the new title before it answers.
    pub(super) fn set_title(&mut self, call: Call) {
        if let Some(session) = call.session.and_then(|id| self.sessions.open.get_mut(id)) {
            session.title = None;
        }
    }

    /// Judges the `configOptions` of a result or an update.
    pub(super) fn config_options(&mut self, r: &mut Review, call: Call, holder: Json) {
        let session = call.session.and_then(|id| self.sessions.open.get(id));
        let key = self.version().option_id_key();
        check_unique(r, "config.9", holder.get("configOptions").items().map(|it| it.get(key)));
        for option in holder.get("configOptions").items() {
            r.held("config.1");
            self.option_ids.insert(option.get(key).text(), ());
            let (kind, current) = (option.get("type"), option.get("currentValue"));
            if kind.is("boolean") {
                let needed = Capability::BooleanOptions;
                r.gate("config.3", &self.capabilities, needed, kind);
            } else if let Some(value) = current.str().filter(|_| !kind.text().starts_with('_')) {
                let entries = option.get("options");
                let grouped = || entries.items().flat_map(|group| group.get("options").items());
                check_unique(r, "config.9", entries.items().map(|it| it.get("groupId")));
                check_unique(
                    r,
                    "config.9",
                    entries.items().chain(grouped()).map(|it| it.get("value")),
                );
                let choices = || {
                    entries.items().chain(grouped()).filter_map(|choice| choice.get("value").str())
                };
                let detail = || format!("{current} is not among the choices");
                r.check("config.8", choices().any(|choice| choice == value), current, detail);
                if session.is_some_and(|session| session.child.is_some()) {
                    let detail = || "a child's option offers a choice".into();
                    r.check("sub.12", choices().count() <= 1, entries, detail);
                }
            }
        }
    }

    /// Judges the `availableCommands` of a result or an update.
    pub(super) fn commands(&self, r: &mut Review, holder: Json) {
        let names = || holder.get("availableCommands").items().map(|it| it.get("name"));
        check_unique(r, "command.1", names());
        for name in names().filter(|name| name.text().contains(char::is_whitespace)) {
            r.breach("command.1", name, || format!("the name {name} has white space"));
        }
    }

    pub(super) fn session_info(&self, r: &mut Review, call: Call, update: Json) {
        let (session, at) =
            (call.session.and_then(|id| self.sessions.open.get(id)), update.get("title"));
        let Some((title, result)) = session.and_then(|session| session.title.as_ref()) else {
            return;
        };
        if at.str().is_some_and(|new| new != *title) {
            r.breach_after("title.3", result, at, || format!("the title is changed to {at}"));
        }
        r.held("title.3");
    }

    pub(super) fn plan(&self, r: &mut Review, update: Json, kind: &str) {
        check_path(r, "plan.4", update.get("plan").get("path"));
        if self.capabilities.has(Capability::Plan) {
            let detail = || "the client advertised `plan`, but gets the older update".into();
            r.check("plan.3", kind == "plan_update", update.get("sessionUpdate"), detail);
        }
    }

    fn modes(&mut self, r: &mut Review, call: Call, result: Json) {
        let (state, new_id) = (result.get("modes"), result.get("sessionId").str());
        let ids =
            state.get("availableModes").items().map(|mode| mode.get("id").text().into_owned());
        let (modes, current): (Vec<_>, _) = (ids.collect(), state.get("currentModeId"));
        if state.is_set() {
            let detail = || format!("{current} is not among the available modes");
            r.check("mode.1", modes.iter().any(|mode| current.is(mode)), current, detail);
        }
        if let Some(session) =
            call.session.or(new_id.as_deref()).and_then(|id| self.sessions.open.get_mut(id))
        {
            // A session that is loaded without a word on modes keeps those it had elsewhere.
            let is_told = state.is_set() || call.method == method::NEW_SESSION;
            session.modes = (is_told && !r.muted).then_some(modes);
        }
    }
}

fn check_unique<'a>(r: &mut Review, rule: &'static str, ids: impl Iterator<Item = Json<'a>>) {
    if r.ledger.version == Version::V1 {
        return;
    }
    let mut seen = HashSet::new();
    for (id, text) in ids.filter_map(|id| Some((id, id.str()?))) {
        r.check(rule, seen.insert(text), id, || format!("{id} is there twice"));
    }
}

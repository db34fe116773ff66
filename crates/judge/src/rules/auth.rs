//! Login methods, and the status of a login.

use std::collections::BTreeMap;

use crate::capabilities::Capabilities;
use crate::json::Json;
use crate::message::{Call, Reply};
use crate::review::Review;
use crate::state::Auth;
use interop_protocol::{Capability, code, method};

impl Auth {
    pub(super) fn offered(&mut self, r: &mut Review, list: Json, capabilities: &Capabilities) {
        let mut methods = BTreeMap::new();
        for method in list.items() {
            let (id, kind) = (method.get(capabilities.version.login_id_key()), method.get("type"));
            let is_new = methods.insert(id.text().into_owned(), kind.is("terminal")).is_none();
            r.check("auth.1", is_new, id, || format!("two methods have the id {id}"));
            if kind.is("terminal") {
                r.gate("auth.2", capabilities, Capability::TerminalLogin, kind);
                r.held("auth.3");
            }
        }
        self.methods = Some(methods);
    }

    pub(super) fn authenticate(&self, r: &mut Review, call: Call) {
        let (Some(methods), id) = (&self.methods, call.params.get("methodId")) else { return };
        match methods.get(&*id.text()) {
            None => r.reject("auth.11", id, || format!("the agent did not offer {id}")),
            Some(true) => r.reject("auth.10", id, || format!("{id} is of type `terminal`")),
            Some(false) if methods.values().any(|&is_terminal| is_terminal) => r.held("auth.10"),
            Some(false) => {}
        }
        r.held("auth.11");
    }

    pub(super) fn answered(&mut self, r: &mut Review, call: Call, reply: Reply, of: &Capabilities) {
        let (at, is_let_in) =
            (reply.error.get("code"), || reply.code() != Some(code::AUTH_REQUIRED));
        match call.method {
            method::v1::AUTHENTICATE | method::v2::LOGIN if reply.succeeded() => {
                self.login = Some(r.quote())
            }
            method::v1::LOGOUT | method::v2::LOGOUT => self.login = None,
            method::AUTH_STATUS => {
                r.check("auth.7", is_let_in(), at, || "`auth/status` asks for a login".into());
                check_state(r, reply.result.get("state"));
            }
            method::NEW_SESSION => match &self.login {
                Some(login) if login.seq < call.seq && !is_let_in() => {
                    r.breach_after("auth.4", login, at, || "a login is still asked for".into());
                }
                Some(login) if login.seq < call.seq => r.held("auth.4"),
                // Its only methods may be terminal ones, which it must keep from other clients.
                _ if self.methods.as_ref().is_some_and(BTreeMap::is_empty)
                    && of.has(Capability::TerminalLogin) =>
                {
                    r.check("auth.5", is_let_in(), at, || "there is no way to log in".into());
                }
                _ => {}
            },
            _ => {}
        }
    }

    pub(super) fn status_update(
        &mut self,
        r: &mut Review,
        call: Call,
        capabilities: &Capabilities,
    ) {
        let needed = Capability::AuthStatus;
        if capabilities.lacks(needed) {
            let detail = || "the agent did not advertise `auth.status`".into();
            r.reject("auth.9", call.root.get("method"), detail);
        }
        let status = ["state", "accounts"].map(|key| call.params.get(key).to_value());
        let is_news = self.announced.as_ref() != Some(&status);
        r.check("auth.9", is_news, call.params, || "the status has not changed".into());
        self.announced = Some(status);
        check_state(r, call.params.get("state"));
    }
}

fn check_state(r: &mut Review, state: Json) {
    r.check_word("auth.8", state, &["authenticated", "unauthenticated", "not_required", "unknown"]);
}

//! Terminals, from their creation to their release.

use interop_protocol::method;
use interop_transcript::Side;

use super::files::check_path;
use crate::message::{Call, Reply};
use crate::state::{Connection, Terminal, Terminals};

use crate::json::Json;
use crate::ledger::{Ledger, Scope};
use crate::review::Review;

impl Terminals {
    pub(super) fn attach(&mut self, r: &mut Review, call: Call, id: Json) {
        let key = key(call, id);
        if let Some(terminal) = self.live.get_mut(&key) {
            terminal.is_attached = true;
            r.held("tool.2");
        } else if let Some((release, false)) = self.released.get(&key) {
            r.breach_after("tool.2", release, id, || format!("{id} was already released"));
        }
    }

    pub fn turn_ended(&mut self, session: &str, seq: u64) {
        for terminal in self.live.values_mut().filter(|it| it.is_done && it.session == session) {
            terminal.turn_end.get_or_insert(seq);
        }
    }
}

impl Connection {
    pub(super) fn terminal_call(&mut self, r: &mut Review, call: Call) {
        if call.method == method::v1::CREATE_TERMINAL {
            let command = call.params.get("command");
            // A program's full path may have spaces.
            let is_line = command
                .text()
                .split_once(' ')
                .is_some_and(|(first, _)| !first.contains(['/', '\\']));
            r.check("odd.5", !is_line, command, || "the command is a whole line".into());
            return check_path(r, "schema.4", call.params.get("cwd"));
        }
        let id = call.params.get("terminalId");
        let (key, Terminals { live, released }) = (key(call, id), &mut self.terminals);
        match live.get_mut(&key) {
            Some(terminal) if call.method == method::v1::RELEASE_TERMINAL => {
                released.insert(&key, (r.quote(), terminal.is_attached));
                live.remove(&key);
                r.held("term.2");
            }
            Some(terminal) => terminal.last_use = r.suspect(id),
            None => {
                r.muted |= self.has_gaps || live.may_have(&key);
                r.beside = released.get(&key).map(|(release, _)| release.clone());
                r.reject("term.10", id, || format!("there is no terminal {id}, or no longer"));
            }
        }
        r.held("term.10");
    }

    pub(super) fn terminal_answered(&mut self, r: &mut Review, call: Call, reply: Reply) {
        let (result, live) = (reply.result, &mut self.terminals.live);
        if !reply.succeeded() {
            return;
        }
        if call.method == method::v1::CREATE_TERMINAL {
            let session = call.session.unwrap_or_default().to_owned();
            let limit = call.params.get("outputByteLimit").int();
            let id = result.get("terminalId");
            self.has_gaps |= id.str().is_none();
            live.insert(key(call, id), Terminal { session, limit, ..Terminal::default() });
            return;
        }
        let Some(terminal) = live.get_mut(&key(call, call.params.get("terminalId"))) else {
            return;
        };
        terminal.is_done |=
            call.method != method::v1::TERMINAL_OUTPUT || result.get("exitStatus").is_set();
        let at = result.get("output");
        if let (Some(limit), Some(output)) = (terminal.limit, at.str()) {
            // Bytes that are not UTF-8 grow when they are replaced, and so may a masked secret.
            let is_altered =
                output.contains('\u{fffd}') || output.contains(interop_transcript::Masker::PREFIX);
            let detail = || format!("{} bytes for an `outputByteLimit` of {limit}", output.len());
            r.check("term.11", output.len() as i64 <= limit || is_altered, at, detail);
        }
    }

    /// A terminal is needed for as long as the agent says. It is certainly left behind only if its
    /// command and its turn have ended, and the agent has since gone on to answer something else.
    pub(super) fn finish_terminals(&mut self, scope: &Scope, ledger: &mut Ledger) {
        for terminal in self.terminals.live.values_mut() {
            let on_stream =
                self.sessions.open.get(&terminal.session).map_or(0, |s| s.agent_has_read);
            let has_read = self.rpc.has_read[Side::Agent as usize].max(on_stream);
            if terminal.turn_end.is_some_and(|seq| seq < has_read)
                && let Some(last_use) = terminal.last_use.take()
            {
                let detail = "the command and its turn ended, but the terminal was never released";
                ledger.confirm(scope, "term.2", last_use, detail);
            }
        }
    }
}

fn key(call: Call, id: Json) -> String {
    format!("{}\n{}", call.session.unwrap_or_default(), id.text())
}

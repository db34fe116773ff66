//! An agent that dies: its process ends, or its server goes away.

use interop_report::shortened;
use interop_transcript::{Side, Transport, Vantage, What, signal_name};

use crate::ledger::{Ledger, Scope};
use crate::review::{Place, Quote, Review};
use crate::state::Connection;

const RULE: &str = "stdio.13";
/// How many lines of standard error a finding quotes.
const LAST_LINES: usize = 5;
/// SIGHUP, SIGINT and SIGTERM: somebody asked the agent to stop.
const STOP_SIGNALS: [i32; 3] = [1, 2, 15];
const SIGPIPE: i32 = 13;

impl Connection {
    /// Looks at an event before the other rules do.
    pub(super) fn watch_for_crash(&mut self, r: &mut Review) {
        let client_is_there = !self.closed[Side::Client as usize] && !self.http.is_deleted;
        match &r.event.what {
            What::Stderr { text } if !text.trim_ascii().is_empty() => {
                if self.crash.stderr.len() == LAST_LINES {
                    self.crash.stderr.pop_front();
                }
                let quote = Quote { seq: r.event.seq, from: Side::Agent, text: text.clone() };
                self.crash.stderr.push_back(quote);
            }
            What::Frame(frame) if frame.from == Side::Agent => self.crash.seen = None,
            What::HttpResponse(_) => self.crash.seen = None,
            &What::HttpEnd { exchange, by: Side::Agent } if client_is_there => {
                let is_first = self.crash.seen.is_none();
                self.crash.is_only_a_stream =
                    self.http.is_stream(exchange) && (is_first || self.crash.is_only_a_stream);
                self.suspect_crash(r, "the agent's server went away".to_owned());
            }
            What::Close { by: Side::Agent, reason, .. } => {
                self.crash.left_first = client_is_there;
                let is_abrupt = reason.is_some() || self.rpc.awaited().is_some();
                if self.transport == Transport::Ws && client_is_there && is_abrupt {
                    self.suspect_crash(r, "the agent's server went away".to_owned());
                }
            }
            &What::Exit { code, signal, killed: false } if self.has_crashed(code, signal) => {
                let status = match signal {
                    Some(signal) => signal_name(signal),
                    None => format!("exit code {}", code.unwrap_or_default()),
                };
                self.suspect_crash(r, format!("the agent ended with {status}"));
            }
            _ => {}
        }
    }

    pub(super) fn finish_crash(&mut self, scope: &Scope, ledger: &mut Ledger) {
        let is_harmless = self.crash.is_only_a_stream && self.rpc.awaited().is_none();
        // A case of a check reports a death under the rule that it was testing.
        let is_in_case = scope.case.is_some() && self.vantage != Vantage::Tap;
        match self.crash.seen.take().filter(|_| !is_harmless && self.handshake.has_begun()) {
            Some(_) if is_in_case => ledger.withhold(RULE, Side::Agent),
            Some((pending, detail)) => ledger.confirm(scope, RULE, pending, &detail),
            None if self.had_turn && self.closed.contains(&true) => {
                ledger.exercise(RULE, Side::Agent);
            }
            None => {}
        }
    }

    /// An agent whose client has gone may exit with any code, and may trip over the closed pipe.
    fn has_crashed(&self, code: Option<i32>, signal: Option<i32>) -> bool {
        let left_first = self.crash.left_first || !self.closed[Side::Client as usize];
        let (is_awaited, has_failed) = (self.rpc.awaited().is_some(), code != Some(0));
        let is_broken_pipe = |line: &Quote| {
            let line = line.text.lossy().to_lowercase();
            ["epipe", "broken pipe"].iter().any(|words| line.contains(words))
        };
        match signal {
            Some(signal) => !STOP_SIGNALS.contains(&signal) && (left_first || signal != SIGPIPE),
            None if left_first => is_awaited || has_failed,
            None => is_awaited && has_failed && !self.crash.stderr.iter().any(is_broken_pipe),
        }
    }

    fn suspect_crash(&mut self, r: &mut Review, what: String) {
        let beside = self.rpc.awaited().cloned();
        let owed = if beside.is_some() { " before it had answered" } else { "" };
        let said = self.crash.stderr.back().map(|line| {
            format!("; its last line on stderr: {}", shortened(&line.text.lossy(), 200))
        });
        let detail = format!("{what}{owed}{}", said.unwrap_or_default());
        let (ledger, places) = (&mut *r.ledger, Vec::new());
        let review = Review { ledger, text: &what, beside, muted: false, places, ..*r };
        let Some(mut pending) = review.suspect(Place::Whole) else { return };
        let frames = &mut pending.site.frames;
        frames.extend(self.crash.stderr.iter().map(|line| {
            let mut quoted = line.evidence(r.event.conn);
            quoted.text.insert_str(0, "stderr: ");
            quoted
        }));
        frames.sort_by_key(|frame| frame.seq);
        self.crash.seen = Some((pending, detail));
    }
}

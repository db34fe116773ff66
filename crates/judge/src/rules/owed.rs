//! What the agent may still send later. It is a breach only if the agent went on to answer a later
//! request, and the connection ended without it.

use interop_transcript::Side;

use crate::ledger::{Ledger, PendingBreach, Scope};
use crate::review::Review;
use crate::state::{Connection, Owed};

impl Connection {
    /// Notes that the agent owes something about `entity`, which the `rule` asks for.
    pub(super) fn owe(
        &mut self,
        r: &Review,
        what: [&'static str; 2],
        session: &str,
        entity: &str,
        breach: Option<PendingBreach>,
    ) {
        self.owe_since(r, r.event.seq, what.into(), [session, entity], breach);
    }

    /// Likewise for what was due by now, so that no later answer is needed to prove the breach.
    pub(super) fn owe_overdue(
        &mut self,
        r: &Review,
        what: (&'static str, &str),
        place: [&str; 2],
        breach: Option<PendingBreach>,
    ) {
        self.owe_since(r, 0, what, place, breach);
    }

    fn owe_since(
        &mut self,
        r: &Review,
        seq: u64,
        (rule, detail): (&'static str, &str),
        [session, entity]: [&str; 2],
        breach: Option<PendingBreach>,
    ) {
        let key = format!("{rule} {session} {entity}");
        if let Some(breach) = breach.filter(|_| self.owed.get(&key).is_none()) {
            let (detail, case) = (detail.to_owned(), r.scope.case.clone());
            self.owed
                .insert(key, Owed { rule, detail, case, session: session.to_owned(), seq, breach });
        }
    }

    /// The agent has sent what it owed, if it owed that.
    pub(super) fn pay(&mut self, r: &mut Review, rule: &'static str, session: &str, entity: &str) {
        if !self.owed.is_empty()
            && self.owed.remove(&format!("{rule} {session} {entity}")).is_some()
        {
            r.held(rule);
        }
    }

    pub(super) fn finish_owed(&mut self, scope: &Scope, ledger: &mut Ledger) {
        for Owed { rule, detail, case, session, seq, breach } in
            std::mem::take(&mut self.owed).into_values()
        {
            let on_stream = self.sessions.open.get(&session).map_or(0, |it| it.agent_has_read);
            if seq == 0 || seq < self.rpc.has_read[Side::Agent as usize].max(on_stream) {
                let scope = Scope { case, declarations: scope.declarations.clone() };
                ledger.confirm(&scope, rule, breach, &detail);
            }
        }
    }
}

//! Runs the probes against a client, inside one of its turns.
//!
//! They share the time limit of the client's step, so no single wait may use it up.

use std::time::Duration;

use interop_contract::{CLIENT_LOST, Probes};
use interop_engine::{Case, CaseResult, Peer, Stop};
use interop_report::Status;
use interop_wire::Side;

use super::Agent;
use crate::exchange::{Subject, declare};
use crate::lines::UNKNOWN;
use crate::table;
use crate::vocabulary::permission;

/// A client that answers no fence for this part of the step's time has hung.
const FENCE_SHARE: u32 = 2;
/// A client that answers fences gets this part of the step's time for an answer that it owes.
const ANSWER_SHARE: u32 = 10;

pub async fn run(agent: &Agent, peer: &Peer, session: &str) {
    let known = Probes::builtin().of(Side::Client, peer.link().transport());
    let known: Vec<String> = known.map(|probe| probe.id.clone()).collect();
    let subject = Subject::new(
        peer.clone(),
        "session/request_permission",
        permission(session),
        Some(session),
    );
    for id in agent.cases.as_ref().unwrap_or(&known) {
        if !known.contains(id) {
            agent.assert(peer, id, false, UNKNOWN.to_owned());
            continue;
        }
        let line_id = format!("agent.{id}");
        let usual = agent.limits.usual;
        let mut subject = subject.within(agent.limits.of(&line_id).unwrap_or(usual / FENCE_SHARE));
        subject.patience = subject.patience.min(usual / ANSWER_SHARE);
        peer.label(id);
        declare(peer, id);
        let name = id.clone();
        let case = Case::new(line_id, move |subject| probe(name.clone(), subject));
        let mut outcome = case.run(subject.clone(), Duration::MAX).await;
        let is_lost = outcome.status != Status::Pass && !subject.is_responsive().await;
        if is_lost {
            outcome.detail =
                format!("{}{CLIENT_LOST}", interop_report::shortened(&outcome.detail, 340));
        }
        agent.print(peer, &outcome);
        if is_lost {
            return;
        }
    }
}

async fn probe(id: String, subject: Subject) -> CaseResult {
    let row = table::row(&id, &subject).ok_or_else(|| Stop::wrong(UNKNOWN))?;
    subject.survives(subject.exchange(row).await?).await
}

//! The shapes and orders of the messages that real agents send. `data/derive.py` makes the data.

use interop_engine::{Stop, StopKind};
use interop_judge::shapes::{self, Choice};
use interop_protocol::{Capability, merged, method};
use serde::Deserialize;
use serde_json::{Value, json};

use super::consent::leaves_dialogs_open;
use super::updates::{any_update, capability_for, kind_of};
use crate::client::fence::harmless_permission;
use crate::client::lane::Context;
use crate::client::subject::ClientUnderTest;
use crate::client::sweep::{Probe, Sweep};
use crate::{lock, samples};

#[derive(Deserialize)]
struct Traffic {
    agent: String,
    protocol: u16,
    /// The parameters of each update and permission request of a turn.
    turns: Vec<Vec<Value>>,
}

fn recorded() -> Vec<Traffic> {
    serde_json::from_str(include_str!("../../../data/real-agents.json")).expect("the data is fixed")
}

pub async fn agents(cx: Context) -> Result<(), Stop> {
    let (turn, subject) = (cx.plain_turn().await?, &cx.lane.subject);
    let ordinary = harmless_permission(subject.version, "Choose either option (does nothing)");
    // A person is spared the dialogs.
    let asks = subject.person.is_none()
        && leaves_dialogs_open(&turn, method::REQUEST_PERMISSION, ordinary).await == Ok(false);
    let mut all = recorded();
    all.retain(|traffic| traffic.protocol == subject.version.number());
    // The first turn of each has the most shapes, and is enough for a person's screen.
    let most = if subject.person.is_some() { 1 } else { usize::MAX };
    let probes = all.iter().flat_map(|it| {
        it.turns.iter().take(most).map(|turn| probe(subject, &it.agent, turn, asks))
    });
    let probes = probes.collect();
    let swept = Sweep::of_updates(&cx).await?.run(probes).await?;
    let mut agents: Vec<_> =
        swept.faults.iter().filter_map(|(probe, _)| Some(&*probe.as_ref()?.what)).collect();
    agents.sort_unstable();
    // One cause often lies in the traffic of several.
    if let Some((Some(first), stop)) = swept.faults.first() {
        let detail = format!(
            "the client would break with {}; with {}: {stop}",
            agents.join(", "),
            first.what
        );
        let stop = Stop { kind: StopKind::Wrong, detail, ..stop.clone() };
        return cx.verdicts.give("shape.5", Err(stop.because("the traffic of a real agent")));
    }
    let seen = format!("took what {} real agents send", all.len());
    swept.judge(&cx, "shape.5", |_| turn.shows_updates(seen))
}

/// A turn, without what this client may not be sent or has already failed on.
fn probe(subject: &ClientUnderTest, agent: &str, turn: &[Value], asks: bool) -> Probe {
    let failed = lock(&subject.failed);
    let call = |params: &Value| {
        let Some(update) = params.get("update") else {
            return asks.then(|| (method::REQUEST_PERMISSION, params.clone()));
        };
        let has_switch = update["configOptions"]
            .as_array()
            .is_some_and(|all| all.iter().any(|it| it["type"] == "boolean"));
        let needs = capability_for(update).or(has_switch.then_some(Capability::BooleanOptions));
        let is_due =
            needs.is_none_or(|it| subject.offers(it)) && !failed.contains(&kind_of(update));
        is_due.then(|| (method::UPDATE, params.clone()))
    };
    let mut calls: Vec<_> = turn.iter().filter_map(call).collect();
    // A client may refuse what an agent should not have sent.
    calls.retain_mut(|(method, params)| {
        let whole = merged(params.clone(), json!({"sessionId": "any"}));
        shapes::allows(subject.version, method, &whole)
            && samples::fit(subject.version, params).is_some()
    });
    let mut probe = Probe::new(agent.to_owned(), Choice::arm("a real agent", agent), calls);
    probe.choices.push(any_update());
    probe
}

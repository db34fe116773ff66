//! Gives the probes a new client when one of them has killed the last.
//!
//! The raw agent cannot start a client, so the cell is played again with the probes that are left.

use std::fs;
use std::path::Path;
use std::time::Duration;

use interop_contract::{CLIENT_LOST, StepLine};

use super::play::{Played, play};
use super::{Settings, Slot};
use crate::plan::{CellPlan, ClientProbes};

/// What a play takes over from those before it.
pub struct Resumption {
    /// The STEP lines of the probes that have been run.
    pub lines: Vec<String>,
    /// The probes that are left, as `RAW_AGENT_CASES` takes them.
    pub remaining: String,
}

pub async fn play_to_the_end<'a>(
    slot: &Slot<'a>,
    root: &'a Path,
    settings: &Settings,
) -> Result<Played<'a>, String> {
    let mut played = play(slot, root, settings, None).await?;
    let Some(cell @ CellPlan { client_probes: Some(probes), .. }) = &slot.scenario.cell else {
        return Ok(played);
    };
    let mut done = 0;
    while let Some(resumption) = resumption(cell, probes, &played, done) {
        done = resumption.lines.len();
        for process in played.outputs.keys() {
            let log = |suffix: &str| slot.logs.path.join(format!("{process}{suffix}.log"));
            let _ = fs::rename(log(""), log(&format!(".until-probe-{done}")));
        }
        played = play(slot, root, settings, Some(&resumption)).await?;
    }
    Ok(played)
}

/// How to go on, if one of the probes after the first `done` lost the client.
fn resumption(
    cell: &CellPlan,
    probes: &ClientProbes,
    played: &Played<'_>,
    done: usize,
) -> Option<Resumption> {
    let (agent, client) = (played.outputs[probes.process].seen(), played.outputs["client"].seen());
    let line = |id: &String| {
        let verdicts = agent.steps.get(&format!("agent.{id}"))?;
        verdicts.fail.clone().or(verdicts.pass.clone())
    };
    let mut lines: Vec<_> = probes.ids.iter().map_while(line).collect();
    if lines.len() < done {
        return None;
    }
    if !lines[done..].last().is_some_and(|line| line.ends_with(CLIENT_LOST)) {
        // A stdio client that has died cannot relay the raw agent's word on what killed it.
        let unfinished = cell.steps.iter().find(|id| !client.steps.contains_key(*id));
        let killer = probes.ids.get(lines.len()).filter(|_| unfinished == Some(&probes.carrier))?;
        let verdict = Err(format!("the client stopped during this probe{CLIENT_LOST}"));
        lines.push(StepLine::new(&format!("agent.{killer}"), &verdict, Duration::ZERO).to_string());
    }
    Some(Resumption { remaining: probes.ids[lines.len()..].join(","), lines })
}

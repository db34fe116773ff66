//! Gives the probes a new client when one of them has killed the last.
//!
//! The raw agent cannot start a client, so the cell is run again with the probes that are left.

use std::fs;
use std::path::Path;
use std::time::Duration;

use interop_contract::{CLIENT_LOST, StepLine};
use tracing::info;

use super::execute::{Execution, execute};
use super::{RunEntry, Settings};
use crate::{CellPlan, ClientProbes};

/// What an attempt takes over from the earlier ones.
pub struct Resumption {
    /// The STEP lines of the probes that have been run.
    pub lines: Vec<String>,
    /// The probes that are left, as `RAW_AGENT_CASES` takes them.
    pub remaining: String,
}

pub async fn execute_until_done<'a>(
    entry: &RunEntry<'a>,
    root: &'a Path,
    settings: &Settings,
) -> Result<Execution<'a>, String> {
    let mut execution = execute(entry, root, settings, None).await?;
    let Some(cell @ CellPlan { client_probes: Some(probes), .. }) = &entry.scenario.cell else {
        return Ok(execution);
    };
    let mut done = 0;
    while let Some(resumption) = resumption(cell, probes, &execution, done) {
        done = resumption.lines.len();
        info!(
            "{}: repeating with a new client, because it was lost in probe {}",
            entry.scenario.name,
            probes.ids[done - 1]
        );
        for process in execution.outputs.keys() {
            let log = |suffix: &str| entry.logs.path.join(format!("{process}{suffix}.log"));
            let _ = fs::rename(log(""), log(&format!(".until-probe-{done}")));
        }
        execution = execute(entry, root, settings, Some(&resumption)).await?;
    }
    Ok(execution)
}

/// How to go on, if one of the probes after the first `done` lost the client.
fn resumption(
    cell: &CellPlan,
    probes: &ClientProbes,
    execution: &Execution<'_>,
    done: usize,
) -> Option<Resumption> {
    let (agent, client) =
        (execution.outputs[probes.process].seen(), execution.outputs["client"].seen());
    let line = |id: &String| {
        let verdicts = agent.steps.get(&format!("agent.{id}"))?;
        verdicts.fail.clone().or(verdicts.pass.clone())
    };
    let mut lines: Vec<_> = probes.ids.iter().map_while(line).collect();
    if lines.len() < done {
        return None;
    }
    if !lines[done..].last().is_some_and(|line| line.ends_with(CLIENT_LOST)) {
        // A stdio client that has died cannot relay the raw agent's STEP line for the probe.
        let unfinished = cell.steps.iter().find(|id| !client.steps.contains_key(*id));
        let fatal_probe =
            probes.ids.get(lines.len()).filter(|_| unfinished == Some(&probes.during_step))?;
        let verdict = Err(format!("the client stopped during this probe{CLIENT_LOST}"));
        lines.push(
            StepLine::new(&format!("agent.{fatal_probe}"), &verdict, Duration::ZERO).to_string(),
        );
    }
    Some(Resumption { remaining: probes.ids[lines.len()..].join(","), lines })
}

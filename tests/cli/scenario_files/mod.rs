//! Scenario files and agent scripts. Each is the other's peer in these tests.

mod bad_input;
mod expectations;
mod runs;
mod schemas;
mod scripts;
mod stored;

use std::collections::BTreeMap;

use crate::support::{ACP_RUN, Ran, Scratch};

/// The script of the agent that the scenarios here are played against.
const AGENT: &str = include_str!("agent.yaml");

/// Writes each scenario into the folder `s`, under its name.
fn write_scenarios(scratch: &Scratch, scenarios: &[(&str, &str)]) {
    for (name, text) in scenarios {
        scratch.write(&format!("s/{name}.yaml"), text);
    }
}

/// Runs only the scenarios in `s`, on the agent that `target` names, and reports to `r.json`.
fn check_at(scratch: &Scratch, flags: &[&str], target: &[&str]) -> Ran {
    let head = ["check", "agent", "--scenarios", "s", "--report-json", "r.json"];
    let only: &[&str] = if flags.contains(&"--only") { &[] } else { &["--only", "scenario/*"] };
    scratch.run(&[&head, only, flags, target].concat())
}

/// As [`check_at`], on the scripted agent over stdio.
fn check(scratch: &Scratch, flags: &[&str]) -> Ran {
    scratch.write("agent.yaml", AGENT);
    check_at(scratch, flags, &["--", ACP_RUN, "agent", "--script", "agent.yaml"])
}

/// The status and detail of each scenario in `r.json`, by name.
fn results(scratch: &Scratch) -> BTreeMap<String, String> {
    let report = scratch.json("r.json");
    let results = report["runs"][0]["results"].as_array().unwrap().iter();
    let results = results.filter_map(|result| {
        let [id, status, detail] =
            ["id", "status", "detail"].map(|it| result[it].as_str().unwrap());
        Some((id.strip_prefix("scenario/")?.to_owned(), format!("{status}: {detail}")))
    });
    results.collect()
}

//! Finds the scenarios that cannot run on this machine, and lists them with the reasons.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use console::style;
use indexmap::IndexMap;
use interop_report::{Run, Status, Verdict, counted, printable};
use tokio::time::timeout;
use tracing::{debug, info};

use super::Settings;
use super::job::{Job, describe_exit};
use super::output::Output;
use super::summary::first_of;
use crate::Scenario;

const REQUIRES_LIMIT: Duration = Duration::from_secs(60);

/// The scenarios that cannot run, by their reasons. One missing thing often blocks dozens.
#[derive(Debug, Default)]
pub struct Blocked<'a>(IndexMap<Vec<String>, Vec<&'a str>>);

impl<'a> Blocked<'a> {
    /// Looks for each scenario's tools and dependencies, and runs each distinct `requires` once.
    pub async fn find(root: &Path, scenarios: &'a [Scenario], settings: &Settings) -> Self {
        let mut blocked = Self::default();
        let mut answers = HashMap::new();
        for scenario in scenarios {
            let mut reasons = missing_tools(scenario);
            reasons.extend(scenario.dependencies.missing(scenario));
            if let Some(source) = &scenario.config.requires {
                if !answers.contains_key(source) {
                    answers.insert(source, run_requires(source, root, settings).await);
                }
                reasons.extend_from_slice(&answers[source]);
            }
            if !reasons.is_empty() {
                info!("{}: blocked: {}", scenario.name, reasons.join("; "));
                blocked.0.entry(reasons).or_default().push(&scenario.name);
            }
        }
        blocked
    }

    pub(super) fn among(runs: &'a [Run]) -> Self {
        let mut blocked = Self::default();
        for run in runs.iter().filter(|run| run.status == Verdict::Blocked) {
            let reasons = run.results.iter().filter(|result| result.status == Status::Blocked);
            let reasons = reasons.map(|result| result.detail.clone()).collect();
            blocked.0.entry(reasons).or_default().push(&run.name);
        }
        blocked
    }

    /// Why this scenario cannot run, if it cannot.
    pub fn reasons(&self, name: &str) -> Option<&Vec<String>> {
        self.0.iter().find(|(_, names)| names.contains(&name)).map(|(reasons, _)| reasons)
    }

    /// A line for each group, for the start of a run.
    pub(super) fn notices(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(reasons, names)| {
            let line = format!("{}: {}", first_of(names[0], names.len()), reasons.join("; "));
            format!("{} {}", style("BLOCKED").bold().yellow(), printable(&line))
        })
    }

    /// The names of each group, and below them its reasons.
    pub fn listing(&self) -> String {
        let group = |(reasons, names): (&Vec<String>, &Vec<&str>)| {
            let reasons: String =
                reasons.iter().map(|it| format!("  {}\n", printable(it))).collect();
            let count = counted(names.len(), "scenario");
            format!("{count} BLOCKED: {}\n{reasons}", printable(&names.join(", ")))
        };
        self.0.iter().map(group).collect()
    }
}

fn missing_tools(scenario: &Scenario) -> Vec<String> {
    let missing = scenario.tools.iter().filter(|(tool, _)| which::which(tool).is_err());
    missing.map(|(tool, hint)| format!("needs `{tool}`, which is not on PATH: {hint}")).collect()
}

/// The lines that a `requires` prints. If it fails and prints nothing, one line says so.
async fn run_requires(source: &str, root: &Path, settings: &Settings) -> Vec<String> {
    debug!("running a `requires` in {}: {source}", root.display());
    let running = async {
        let output = Output::new(None, Vec::new()).map_err(|error| error.to_string())?;
        let mut job = Job::start(source, root, &settings.env, &output)?;
        let ended = timeout(REQUIRES_LIMIT, job.wait()).await;
        job.stop().await;
        let lines: Vec<_> = output.seen().tail.iter().cloned().collect();
        match ended {
            Ok(Some(status)) if status.success() || !lines.is_empty() => Ok(lines),
            Ok(Some(status)) => Err(describe_exit(status)),
            _ => Err("did not end".to_owned()),
        }
    };
    running.await.unwrap_or_else(|cause| vec![format!("its `requires` {cause}")])
}

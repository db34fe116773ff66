//! What keeps a scenario from running on this machine, and the list of those that are kept from it.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use console::style;
use indexmap::IndexMap;
use interop_report::{Run, Status, Verdict, counted, printable};
use tokio::time::timeout;

use super::Settings;
use super::job::{Job, ending};
use super::output::Output;
use super::summary::first_of;
use crate::{Scenario, Suite};

const REQUIRES_LIMIT: Duration = Duration::from_secs(60);

/// The scenarios that cannot run, by their reasons. One missing thing often blocks dozens.
#[derive(Debug, Default)]
pub struct Blocked<'a>(IndexMap<Vec<String>, Vec<&'a str>>);

impl<'a> Blocked<'a> {
    /// Looks for each scenario's tools and checkouts, and runs each distinct `requires` once.
    pub async fn find(suite: &Suite, scenarios: &'a [Scenario], settings: &Settings) -> Self {
        let mut blocked = Self::default();
        let mut answers = HashMap::new();
        for scenario in scenarios {
            let mut reasons = scenario.obstacles();
            if let Some(source) = &scenario.config.requires {
                if !answers.contains_key(source) {
                    answers.insert(source, lacks(source, suite.root(), settings).await);
                }
                reasons.extend_from_slice(&answers[source]);
            }
            if !reasons.is_empty() {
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

impl Scenario {
    fn obstacles(&self) -> Vec<String> {
        let tools = self.tools.iter().filter(|(tool, _)| which::which(tool).is_err());
        let tools =
            tools.map(|(tool, hint)| format!("needs `{tool}`, which is not on PATH: {hint}"));
        tools.chain(self.config.peers.iter().filter_map(|name| self.lack_of(name))).collect()
    }

    fn lack_of(&self, name: &str) -> Option<String> {
        let Some(peer) = self.peers.iter().find(|peer| peer.name == name) else {
            return Some(format!("needs a checkout of {name}, and peers.json does not say where"));
        };
        if !peer.is_release() && which::which("git").is_err() {
            return Some(format!("needs `git`, which is not on PATH, to check out {name}"));
        }
        let dirs = self.config.processes.iter().map(|process| &process.dir);
        let mut dirs = dirs.chain(self.builds.iter().map(|build| &build.dir));
        let runs_there = dirs.any(|dir| dir.starts_with(&format!("${{peer.{name}}}")));
        peer.lack_of_programs().filter(|_| runs_there)
    }
}

/// The lines that a `requires` prints. One that fails in silence gives a line too.
async fn lacks(source: &str, root: &Path, settings: &Settings) -> Vec<String> {
    let asking = async {
        let output = Output::new(None, Vec::new()).map_err(|error| error.to_string())?;
        let mut job = Job::start(source, root, &settings.env, &output)?;
        let ended = timeout(REQUIRES_LIMIT, job.wait()).await;
        job.stop().await;
        let lines: Vec<_> = output.seen().tail.iter().cloned().collect();
        match ended {
            Ok(Some(status)) if status.success() || !lines.is_empty() => Ok(lines),
            Ok(Some(status)) => Err(ending(status)),
            _ => Err("did not end".to_owned()),
        }
    };
    asking.await.unwrap_or_else(|cause| vec![format!("its `requires` {cause}")])
}

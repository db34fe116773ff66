//! Asks a scenario's own command what this machine lacks for it.

use std::path::Path;
use std::time::Duration;

use tokio::time::timeout;

use super::Settings;
use super::job::{Job, ending};
use super::output::Output;
use crate::Scenario;

const LIMIT: Duration = Duration::from_secs(60);

/// The lines that the scenario's `requires` prints. One that fails in silence gives a line too.
pub async fn lacks(scenario: &Scenario, root: &Path, settings: &Settings) -> Vec<String> {
    let Some(source) = &scenario.config.requires else { return Vec::new() };
    let asking = async {
        let output = Output::new(None, Vec::new()).map_err(|error| error.to_string())?;
        let mut job = Job::start(source, root, &settings.env, &output)?;
        let ended = timeout(LIMIT, job.wait()).await;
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

//! The time limits that `STEP_TIMEOUT_MS` and `STEP_TIMEOUTS` set.

use std::env;
use std::time::Duration;

use anyhow::{Context, anyhow};
use interop_contract::{Catalogue, StepTimeouts, step_timeouts};

/// The limit on each wait.
pub struct Limits {
    pub usual: Duration,
    by_id: StepTimeouts,
}

impl Limits {
    pub fn from_env() -> anyhow::Result<Self> {
        let millis = |text: &str| text.trim().parse::<u32>().ok().map(u64::from);
        let usual = match env::var("STEP_TIMEOUT_MS") {
            Ok(text) => {
                millis(&text).context("STEP_TIMEOUT_MS must be a number of milliseconds")?
            }
            Err(_) => Catalogue::builtin().conventions.step_timeout_ms,
        };
        let by_id = step_timeouts(&env::var("STEP_TIMEOUTS").unwrap_or_default())
            .map_err(|cause| anyhow!("STEP_TIMEOUTS: {cause}"))?;
        Ok(Self { usual: Duration::from_millis(usual), by_id })
    }

    /// The limit that was set for the STEP line with this id.
    pub fn of(&self, id: &str) -> Option<Duration> {
        self.by_id.get(id).copied()
    }
}

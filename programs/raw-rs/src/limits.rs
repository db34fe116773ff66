//! The time limits that `STEP_TIMEOUT_MS` and `STEP_TIMEOUTS` set.

use std::collections::HashMap;
use std::env;
use std::time::Duration;

use anyhow::Context;
use interop_contract::Catalogue;

/// The limit on each wait.
pub struct Limits {
    pub usual: Duration,
    by_id: HashMap<String, Duration>,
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
        let by_id = list(&env::var("STEP_TIMEOUTS").unwrap_or_default())
            .map(|item| {
                let (id, ms) = item.split_once('=')?;
                Some((id.trim().to_owned(), Duration::from_millis(millis(ms)?)))
            })
            .collect::<Option<_>>()
            .context("STEP_TIMEOUTS must look like id=ms,id=ms")?;
        Ok(Self { usual: Duration::from_millis(usual), by_id })
    }

    /// The limit that was set for the STEP line with this id.
    pub fn of(&self, id: &str) -> Option<Duration> {
        self.by_id.get(id).copied()
    }
}

/// The items of a comma-separated list, without blanks.
pub fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

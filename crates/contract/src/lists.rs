//! The comma-separated lists that the runner gives a program in its environment.

use std::collections::BTreeMap;
use std::time::Duration;

/// The time limits of single steps, by id.
pub type StepTimeouts = BTreeMap<String, Duration>;

/// The items of a list such as `STEPS`, without blanks.
pub fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// Parses the value of `STEP_TIMEOUTS`.
pub fn step_timeouts(text: &str) -> Result<StepTimeouts, String> {
    let entry = |item: &str| {
        let (id, ms) = item.split_once('=')?;
        Some((id.trim().to_owned(), Duration::from_millis(ms.trim().parse::<u32>().ok()?.into())))
    };
    list(text).map(|item| entry(item).ok_or(format!("expected ID=MS, got `{item}`"))).collect()
}

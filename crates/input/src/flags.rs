//! Parsers for the values of flags that several commands have.

use std::time::Duration;

/// A longer wait is a mistake, and would overflow the clock when limits are added up.
const MAX_SECONDS: f64 = 86_400.0;

/// Parses a time limit.
pub fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().filter(|seconds| *seconds > 0.0 && *seconds <= MAX_SECONDS);
    let expected = || format!("expected a number of seconds above 0, at most {MAX_SECONDS}");
    seconds.map(Duration::from_secs_f64).ok_or_else(expected)
}

/// Parses `NAME=VALUE`.
pub fn variable(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    pair.map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("expected NAME=VALUE")
}

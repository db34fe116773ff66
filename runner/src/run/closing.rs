//! Reads the load generator's closing of its connections as a step, so that it can have an
//! expected failure like any other step.

use std::time::Duration;

use interop_contract::StepLine;

use super::output::{Matcher, Seen};
use crate::config::ExpectedFailure;

pub fn matchers() -> [Matcher; 2] {
    ["CLOSED", "CLOSE_ERROR "].map(|marker| Matcher::Start(marker.to_owned()))
}

/// The STEP line, if the generator got as far as closing. It quotes an error that is not expected,
/// if there is one, so that the known fault hides no other.
pub fn step_line(expected: &[ExpectedFailure], generator: &Seen) -> Option<String> {
    let [closed, errors] = matchers().map(|matcher| generator.matches(&matcher));
    let (_, first) = closed.zip(expected.first())?;
    let is_new = |line: &&String| expected.iter().all(|entry| !line.contains(&entry.contains));
    let verdict = match errors {
        Some(found) => Err(found.quotes.iter().find(is_new).unwrap_or(&found.quotes[0]).clone()),
        None => Ok("every connection closed".to_owned()),
    };
    Some(StepLine::new(&first.step, &verdict, Duration::ZERO).to_string())
}

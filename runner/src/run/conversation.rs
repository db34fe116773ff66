//! Finds the steps that went wrong in a cell's transcripts.
//!
//! Only the raw driver records which probe it is running. Other steps are placed by the time at
//! which their STEP lines arrived.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

use interop_contract::StepLine;
use interop_report::{Excerpt, Line, Outcome};

use super::execute::Execution;
use super::output::StepVerdicts;

/// A STEP line gives whole milliseconds.
const ROUNDING_US: u64 = 1000;

/// What the report keeps of the transcripts.
pub async fn around(
    results: &[Outcome],
    files: &[PathBuf],
    execution: &Execution<'_>,
) -> Vec<Line> {
    let breaches: Vec<_> = results.iter().filter(|result| result.is_breach()).cloned().collect();
    let Some(client) = execution.outputs.get("client").filter(|_| !breaches.is_empty()) else {
        return Vec::new();
    };
    let (files, times) = (files.to_vec(), times(client.seen().steps.iter()));
    let excerpt = tokio::task::spawn_blocking(move || {
        let mut excerpt = Excerpt::of(&files);
        for step in breaches.iter().map(Outcome::subject) {
            if let Some(time) = times.get(step) {
                excerpt.place(step, time);
            }
        }
        excerpt.around(&breaches)
    });
    excerpt.await.unwrap_or_default()
}

/// When the client ran each step. A line may be read late, but a step was over before the next
/// one began.
fn times<'a>(
    steps: impl DoubleEndedIterator<Item = (&'a String, &'a StepVerdicts)>,
) -> HashMap<String, Range<u64>> {
    let mut times: Vec<(String, Range<u64>)> = Vec::new();
    let mut next_began = u64::MAX;
    for (id, verdicts) in steps.rev().filter(|(id, _)| !id.starts_with("agent.")) {
        let text = verdicts.fail.as_deref().or(verdicts.pass.as_deref());
        let Some(line) = text.and_then(StepLine::parse) else { continue };
        let ended = verdicts.arrived_us.min(next_began);
        next_began = ended.saturating_sub(line.elapsed.as_micros() as u64);
        if let Some((_, next)) = times.last_mut() {
            next.start = next.start.max(ended);
        }
        times.push((id.clone(), next_began.saturating_sub(ROUNDING_US)..ended));
    }
    times.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_are_read_together_still_get_times_of_their_own() {
        let steps = [("a.1", 5), ("agent.a.1", 90), ("a.2", 20)].map(|(id, ms)| {
            let pass = Some(format!("STEP {id} PASS ({ms} ms) -> seen"));
            (id.to_owned(), StepVerdicts { pass, fail: None, arrived_us: 100_000 })
        });
        let times = times(steps.iter().map(|(id, verdicts)| (id, verdicts)));
        assert_eq!((&times["a.1"], &times["a.2"]), (&(74_000..80_000), &(80_000..100_000)));
    }
}

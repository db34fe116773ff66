//! Passes a cell's transcripts to the judge, and compares the findings with the expected ones.

use std::fs;
use std::path::{Path, PathBuf};

use interop_report::{Outcome, Status};
use interop_transcript::{Declaration, Side};

use crate::Judging;
use crate::config::ExpectedFailure;

/// Turns the transcripts of one cell, and the rules that its steps break on purpose, into a result
/// per finding or requirement. It is called on a thread that may block.
pub type Judge = fn(&[PathBuf], &[Declaration]) -> Result<Vec<Outcome>, String>;

pub fn transcripts(logs: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(logs).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> =
        files.filter(|file| file.extension().is_some_and(|e| e == "jsonl")).collect();
    // Numbered files sort by length first, which is the order in which they were made.
    files.sort_by_key(|file| (file.as_os_str().len(), file.clone()));
    files
}

/// `is_complete` says that every step ran, so that a known fault had its chance to show.
pub async fn judge(
    judge: Judge,
    judging: &Judging,
    files: &[PathBuf],
    is_complete: bool,
) -> Vec<Outcome> {
    let (files, breaks) = (files.to_vec(), judging.breaks.clone());
    let judged = tokio::task::spawn_blocking(move || {
        if files.is_empty() {
            return Err("nothing was recorded, so the wire could not be judged".to_owned());
        }
        judge(&files, &breaks)
    });
    match judged.await.unwrap_or_else(|crash| Err(format!("the judge crashed: {crash}"))) {
        Ok(results) => compare(results, &judging.expected, is_complete && !judging.is_narrowed),
        Err(cause) => vec![Outcome::new("transcript", Status::Fail, cause)],
    }
}

fn compare(
    mut results: Vec<Outcome>,
    expected: &[(ExpectedFailure, Option<Side>)],
    can_go_stale: bool,
) -> Vec<Outcome> {
    for (failure, side) in expected {
        let mut showed = false;
        for result in results.iter_mut().filter(|result| is_declared(result, failure, *side)) {
            *result = failure.explain(Outcome { status: Status::Xfail, ..result.clone() });
            showed = true;
        }
        if !showed && can_go_stale && !failure.intermittent {
            let rule = &failure.step;
            results.retain(|r| {
                r.id != *rule || !matches!(r.status, Status::Pass | Status::Unexercised)
            });
            let result =
                Outcome { id: rule.clone(), rule: Some(rule.clone()), ..Outcome::default() };
            results.push(failure.stale(result));
        }
    }
    results
}

fn is_declared(result: &Outcome, failure: &ExpectedFailure, side: Option<Side>) -> bool {
    let offending = result.frames.iter().filter(|frame| frame.mark.is_some());
    let mut texts =
        [&result.detail].into_iter().chain(&result.path).chain(offending.map(|f| &f.text));
    matches!(result.status, Status::Fail | Status::Warn | Status::Xfail)
        && result.rule.as_ref() == Some(&failure.step)
        // Only a finding has a side; the report of a stale expectation has none.
        && result.side.is_some_and(|at_fault| side.is_none_or(|side| side == at_fault))
        && texts.any(|text| text.contains(&failure.contains))
}

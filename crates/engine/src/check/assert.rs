//! A check as an assertion.

use std::{panic, thread};

use interop_report::{Run, Verdict, write_findings};

use crate::CheckError;

/// Runs the check of a `side`, such as "agent", and blocks until it is done.
///
/// # Panics
/// Unless it passes. The message is the page of findings.
#[track_caller]
pub fn assert_passes(
    side: &str,
    check: impl AsyncFnOnce() -> Result<Run, CheckError> + Send,
) -> Run {
    // A thread of its own, as the caller's may already be running another async runtime.
    let ended = thread::scope(|scope| scope.spawn(|| interop_process::block_on(check())).join());
    let run = match ended.unwrap_or_else(|cause| panic::resume_unwind(cause)) {
        Ok(run) => run,
        Err(error) => panic!("the {side} cannot be checked: {error}"),
    };
    let mut page = Vec::new();
    write_findings(&mut page, &run, false).expect("memory takes any bytes");
    let page = String::from_utf8_lossy(&page);
    assert!(run.status == Verdict::Pass, "the {side} did not pass\n\n{page}");
    // The test harness keeps this back, unless it is asked to show output.
    print!("{page}");
    run
}

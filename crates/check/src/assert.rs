//! The checks as assertions, for a project's own tests.

use std::{panic, thread};

use interop_report::{Run, Verdict, write_findings};

use crate::{AgentCheck, CheckError, ClientCheck, Options, check_agent, check_client};

/// Checks an agent as `acp-run check agent` does, and blocks until that is done.
///
/// ```no_run
/// use interop_check::{AgentCheck, Options, assert_agent};
///
/// assert_agent(&AgentCheck::command(["my-agent", "--acp"]), &Options::default());
/// ```
///
/// # Panics
/// Unless the agent passes. The message is the page of findings.
#[track_caller]
pub fn assert_agent(agent: &AgentCheck, options: &Options) -> Run {
    assert_passes("agent", async || check_agent(agent, options).await)
}

/// Checks a client as `acp-run check client` does, and blocks until that is done.
///
/// ```no_run
/// use interop_check::{ClientCheck, Options, assert_client};
///
/// assert_client(&ClientCheck::command(["my-client", "{agent}", "hello"]), &Options::default());
/// ```
///
/// # Panics
/// Unless the client passes. The message is the page of findings.
#[track_caller]
pub fn assert_client(client: &ClientCheck, options: &Options) -> Run {
    assert_passes("client", async || check_client(client, options).await)
}

#[track_caller]
fn assert_passes(side: &str, check: impl AsyncFnOnce() -> Result<Run, CheckError> + Send) -> Run {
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

//! The checks as assertions, for a project's own tests.

use interop_report::Run;
use interop_trial::assert_passes;

use crate::{AgentCheck, ClientCheck, Options, check_agent, check_client};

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

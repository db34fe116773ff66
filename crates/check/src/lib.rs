//! Verdicts on any ACP agent or client.
//!
//! [`check_agent`] takes an [`AgentCheck`], which says how to reach an agent, and the [`Options`]
//! that all checks share. It gives a run with a result for every rule that binds the agent.
//! [`check_client`] does the same for the client that a [`ClientCheck`] names.
//!
//! In a test, call [`assert_agent`] or [`assert_client`]. They block, and panic with the findings.

mod agent;
mod client;
mod explore;
mod samples;
mod tap;
mod trial;
mod versions;

pub use agent::{
    AgentCheck, Auth, CaseSummary, LiveRun, agent_cases, check_agent, check_agent_versions,
    scenario_schema,
};
pub use agent::{Launcher, explore_agent, replay_to_agent};
pub use client::{ClientCheck, check_client, check_client_versions, client_cases, explore_client};
pub use explore::{Exploration, is_saved_walk};
pub use interop_engine::{CheckError, Options};
pub use interop_mock_model::Preset;
pub use interop_report::{Outcome, Run, Status, Verdict};

pub use tap::Tap;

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
    interop_engine::assert_passes("agent", async || check_agent(agent, options).await)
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
    interop_engine::assert_passes("client", async || check_client(client, options).await)
}

/// No lock in this crate guards an invariant that a panic elsewhere could break.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

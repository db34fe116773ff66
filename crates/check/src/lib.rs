//! Verdicts on any ACP agent or client.
//!
//! [`check_agent`] takes an [`AgentCheck`], which says how to reach an agent, and the [`Options`]
//! that all checks share. It gives a run with a result for every rule that binds the agent.
//! [`check_client`] does the same for the client that a [`ClientCheck`] names.
//!
//! In a test, call [`assert_agent`] or [`assert_client`]. They block, and panic with the findings.

mod agent;
mod assert;
mod client;
mod live;
mod tap;
mod trial;

pub use agent::{AgentCheck, CaseSummary, agent_cases, check_agent, scenario_schema};
pub use assert::{assert_agent, assert_client};
pub use client::{ClientCheck, check_client, client_cases};
pub use interop_mock_model::Preset;
pub use interop_report::{Outcome, Run, Status, Verdict};
pub use interop_trial::{CheckError, Options};
pub use live::{Auth, LiveRun};
pub use tap::Tap;

/// No lock in this crate guards an invariant that a panic elsewhere could break.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

//! Runs scenarios: starts their processes and checks what they print.
//!
//! A [`Scenario`] is a [`config::Config`] with what it needs built. [`run()`] builds the scenarios
//! that it is given, runs them, and returns a report.
//!
//! The runner does not know where a scenario came from. The caller supplies its [`Dependencies`],
//! such as the SDKs under test. The runner knows no ACP message either: transcripts go to the
//! caller's [`Judge`].

mod baseline;
pub mod config;
mod error;
mod last_run;
mod problems;
mod run;
mod scenario;

pub use baseline::Baseline;
pub use error::Error;
pub use last_run::{last_failures, save_last_run};
pub use problems::Problems;
pub use run::{
    BaselineUse, Blocked, BuildCommand, Builder, Console, Failure, Judge, Output, RunResult,
    Settings, Stage, lock_folder, run,
};
pub use scenario::{
    AGENT_CMD, Build, CellPlan, ClientProbes, Dependencies, Hint, Judging, PassCondition, Scenario,
    UNTESTED,
};

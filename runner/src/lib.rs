//! Runs scenarios: suite files, plan, processes, assertions.
//!
//! A [`Suite`] is a folder of data files. From it, [`Suite::plan`] derives the [`Scenario`]s that a
//! [`Selection`] asks for, and [`run()`] builds and plays them into a report. [`Generator`] writes
//! the derived scenarios as files. [`Suite::choose_peers`] says which version of each SDK is tested.
//!
//! The runner starts processes and reads their lines. It knows no ACP message: transcripts go to
//! the [`Judge`] that the caller supplies.

mod config;
mod error;
mod generate;
mod last_run;
mod peers;
mod plan;
mod problems;
mod run;
mod suite;

pub use error::Error;
pub use generate::{Difference, Generator};
pub use plan::{Plan, Scenario, Selection};
pub use run::{Blocked, Ending, Judge, Settings, Stage, run};
pub use suite::Suite;

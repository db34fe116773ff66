//! Timings, faults and the benchmark's rounds. This crate knows no protocol.
//!
//! A [`Tally`] counts turns and updates, and [`Faults`] what goes wrong. [`bench()`] times any
//! [`Subject`]s in interleaved rounds.

mod bench;
mod faults;
mod meter;
mod progress;
mod tally;

pub use bench::{
    BenchOptions, Limit, Running, Subject, Workload, announce_prompts, bench, clients,
};
pub use faults::{Fault, FaultKind, Faults};
pub use progress::showing;
pub use tally::{Tally, Timings};

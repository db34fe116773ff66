//! The load generator and the benchmark.
//!
//! A [`Fleet`] is many ACP clients of one [`Target`], on the kit's transports and no SDK. It counts
//! what it receives in a [`Tally`], and what goes wrong as [`Faults`]. [`load`] runs one fleet.
//! [`bench()`] times targets in interleaved rounds.

mod acp;
mod load;

pub use acp::{Access, Fleet, MockModel, Place, Plan, Prompt, Protocol, SetupError, Target};
pub use interop_measure::{
    BenchOptions, Fault, FaultKind, Faults, Limit, Running, Subject, Tally, Timings, Workload,
    bench,
};
pub use load::{LoadOptions, load};

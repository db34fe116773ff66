//! The load generator and the benchmark.
//!
//! A [`Fleet`] is many ACP clients of one [`Target`], on the kit's transports and no SDK. It counts
//! what it receives in a [`Tally`], and what goes wrong as [`Faults`]. [`load`] runs one fleet.
//! [`bench()`] times any [`Subject`]s in interleaved rounds; it and the tally know no protocol.

mod acp;
mod bench;
mod faults;
mod load;
mod meter;
mod progress;
mod tally;

pub use acp::{Access, Fleet, MockModel, Place, Plan, Prompt, SetupError, Target};
pub use bench::{BenchOptions, Limit, Running, Subject, Workload, bench};
pub use faults::{Fault, FaultKind, Faults};
pub use load::{LoadOptions, load};
pub use tally::{Tally, Timings};

//! Derives scenarios from a suite's data files, and fetches the SDKs that they test.
//!
//! A [`Suite`] is a folder of data files. [`Suite::choose_peers`] says which version of each SDK is
//! tested. [`Suite::plan`] derives the scenarios that a [`Selection`] asks for, which
//! `interop_runner` then runs. [`Generator`] writes the derived scenarios as files.

mod generate;
mod peers;
mod plan;
mod suite;

pub use generate::{Difference, Generator};
pub use peers::{Drift, Upstream};
pub use plan::{Plan, Selection};
pub use suite::{Setup, Suite};

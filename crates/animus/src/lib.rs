//! Verdicts on Animus plugins, which speak a JSON-RPC protocol of their own over stdio.
//!
//! [`check_plugin`] runs the scenarios that fit the plugin which a [`PluginCheck`] names, each on a
//! fresh process with mock model programs around it. In a test, call [`assert_plugin`].
//! A [`Provider`] is a plugin as a subject of the benchmark.

mod bench;
mod cases;
mod check;
mod manifest;
mod mocks;
mod plugin;
mod protocol;
mod scenario;
mod settings;

pub use bench::Provider;
pub use cases::plugin_cases;
pub use check::{assert_plugin, check_plugin};
pub use interop_engine::{CheckError, Options};
pub use interop_report::{Outcome, Run, Status, Verdict};
pub use protocol::Kind;
pub use settings::PluginCheck;

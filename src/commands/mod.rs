//! One module per command. Each has `Args` and `run`, whose error means exit code 2.

pub mod agent;
pub mod bench;
pub mod check;
pub mod client;
pub mod completions;
pub mod convert;
pub mod explain;
pub mod generate;
pub mod inspect;
pub mod lint;
pub mod live;
pub mod load;
pub mod mock_model;
pub mod raw;
pub mod report;
pub mod show;
pub mod suite;
pub mod tap;

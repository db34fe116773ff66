//! Tests of the `acp-run` binary, as its users run it.

mod action;
mod baselines;
mod blame;
mod check_agent;
mod check_client;
mod docs;
mod explain;
mod help;
mod leaks;
mod links;
mod lint;
mod load;
mod mock_model;
mod outputs;
mod plugin;
mod raw;
mod reference;
mod report;
mod runner;
mod scenario_files;
mod side_effects;
mod support;
mod tap;
mod tap_http;
mod verdicts;

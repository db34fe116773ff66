//! Tests of the `acp-run` binary, as its users run it.

mod explain;
mod help;
mod lint;
mod reference;
mod runner;
mod support;

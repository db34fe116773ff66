//! Tests of the `acp-run` binary, as its users run it.

mod help;
mod support;

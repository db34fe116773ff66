//! The `acp-run` binary: arguments and wiring only.

fn main() {}

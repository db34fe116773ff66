//! Runs scenarios: suite files, plan, processes, assertions.

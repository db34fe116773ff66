//! `acp-run check agent`, against the reference agent, the faulty one, and programs that are none.

mod bad_input;
mod command;
mod minimal;
mod origin;
mod unusual;

pub use crate::server::Server;
use crate::support::{ACP_RUN, Ran, Scratch};

/// Runs `check agent` with these flags on the faulty agent, and leaves its report in `r.json`.
fn check_fault(scratch: &Scratch, fault: &str, flags: &[&str]) -> Ran {
    let (head, agent) = (["check", "agent", "--report-json", "r.json"], [ACP_RUN, "agent"]);
    scratch.run(&[&head, flags, &["--"], &agent, &["--fault", fault]].concat())
}

/// Likewise on a shell script.
fn check_script(scratch: &Scratch, body: &str, flags: &[&str]) -> Ran {
    let script = scratch.script("agent", body);
    let head = ["check", "agent", "--report-json", "r.json"];
    scratch.run(&[&head, flags, &["--", script.to_str().unwrap()]].concat())
}

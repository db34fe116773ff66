//! The verdict lines: STEP, or EVIDENCE with `--target`.

use std::time::Duration;

use interop_contract::StepLine;
use interop_report::{Outcome, Status, printable};
use interop_wire::Transport;

/// The detail for an id that names no probe.
pub const UNKNOWN: &str = "unknown-step";

/// How verdicts are worded.
#[derive(Debug, Clone, clap::Args)]
pub struct Wording {
    /// Only record what the peer NAME does: print EVIDENCE lines in place of STEP lines
    #[arg(long, value_name = "NAME")]
    pub target: Option<String>,
}

impl Wording {
    /// The line for one outcome, with its newline, so that it can go out in one write.
    pub fn line(&self, transport: Transport, outcome: &Outcome) -> String {
        let line = StepLine {
            id: &outcome.id,
            passed: outcome.status == Status::Pass,
            elapsed: Duration::from_secs_f64(outcome.seconds.unwrap_or_default()),
            detail: &outcome.detail,
        };
        let line = format!("{line}\n");
        match &self.target {
            Some(name) => {
                line.replacen("STEP", &format!("EVIDENCE {} {transport}", printable(name)), 1)
            }
            None => line,
        }
    }
}

//! Every probe has to fail against a peer that does the wrong thing, and only the probe at fault.

mod agents;
mod clients;
mod faultless;
mod scripts;

use std::process::Stdio;

use interop_contract::{Probes, StepLine};
use interop_wire::{Side, Transport};
use serde_json::{Value, json};
use tokio::process::Command;

fn driver(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_interop-raw"));
    command.args(args).env("STEP_TIMEOUT_MS", "120000").kill_on_drop(true);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// The STEP lines of a run.
struct Verdicts(String);

impl Verdicts {
    async fn of(command: &mut Command) -> Self {
        let output = command.output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
        Self(String::from_utf8(output.stdout).unwrap())
    }

    fn lines(&self) -> impl Iterator<Item = StepLine<'_>> {
        self.0.lines().filter_map(StepLine::parse)
    }

    #[track_caller]
    fn has(&self, id: &str, passed: bool, detail: &str) -> &Self {
        let line = self.lines().find(|line| line.id.trim_start_matches("agent.") == id);
        let fits = line.is_some_and(|line| line.passed == passed && line.detail.contains(detail));
        assert!(fits, "wanted {id} with passed={passed} and {detail:?} in\n{}", self.0);
        self
    }

    /// Each failed for what the peer did about that probe, and not for want of a connection.
    #[track_caller]
    fn fail_all(&self, tested: Side, transport: Transport) {
        for probe in Probes::builtin().of(tested, transport) {
            self.has(&probe.id, false, if probe.id == "raw.oversized" { "" } else { "wanted" });
        }
    }
}

fn result(id: &Value, result: Value) -> String {
    json!({"jsonrpc": "2.0", "id": id, "result": result}).to_string()
}

fn error(id: &Value, code: i64) -> String {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": "no"}}).to_string()
}

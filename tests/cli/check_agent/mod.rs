//! `acp-run check agent`, against the reference agent, the faulty one, and programs that are none.

mod bad_input;
mod command;
mod faults;
mod minimal;
mod unusual;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use interop_wire::Transport;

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

/// An `acp-run agent` on a free port. It is killed when this is dropped.
pub struct Server {
    child: Child,
    port: String,
}

impl Server {
    pub fn start(flags: &[&str]) -> Self {
        let mut command = Command::new(ACP_RUN);
        command.args(["agent", "--transport", "http", "--no-access-log"]).args(flags);
        Self::spawn(&mut command)
    }

    /// Any server that prints a READY line.
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let ready = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { child, port: ready.strip_prefix("READY ").unwrap().to_owned() }
    }

    pub fn url(&self, transport: Transport) -> String {
        format!("{transport}://127.0.0.1:{}/acp", self.port)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

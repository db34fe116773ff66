//! An agent that listens on a port.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use interop_wire::Transport;

/// An `acp-run agent` on a free port. It is killed when this is dropped.
pub struct Server {
    child: Child,
    port: String,
}

impl Server {
    pub fn start(flags: &[&str]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_acp-run"));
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

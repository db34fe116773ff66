//! The small programs that a peer starts during a check: the agent behind `{agent}`, a stdio MCP
//! server, and the commands for a client's terminal.
//!
//! Each is this very program, started as `PROGRAM __stand-in FILE [ARGUMENT...]`. The file says what
//! to do, so nothing depends on the environment, which the peer may clear.

mod mcp;
mod program;
mod relay;
mod steps;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use mcp::SECRET_VARIABLE;
pub use program::{Job, Note, Program};
pub use relay::{ExitCodeSwitch, StandIn, Started};
pub use steps::Step;

/// The hidden subcommand.
const SUBCOMMAND: &str = "__stand-in";

/// What the file holds.
#[derive(Debug, Serialize, Deserialize)]
enum Role {
    Relay(relay::Route),
    Job(Job),
}

impl Role {
    /// Writes the file, and gives the arguments that play it.
    fn save(&self, file: &Path) -> io::Result<Vec<String>> {
        fs::write(file, serde_json::to_vec(self)?)?;
        Ok(vec![SUBCOMMAND.to_owned(), file.display().to_string()])
    }
}

/// If this process was started as a stand-in, plays that part and exits.
pub fn run_if_asked() {
    let arguments = interop_process::launcher::own_arguments();
    let [subcommand, file, rest @ ..] = &arguments[..] else { return };
    if subcommand != SUBCOMMAND {
        return;
    }
    let rest: Vec<_> = rest.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let code = run(&PathBuf::from(file), &rest).unwrap_or_else(|error| {
        eprintln!("acp-run: the check that made this program is over, or out of reach: {error}");
        1
    });
    std::process::exit(code);
}

fn run(file: &Path, arguments: &[String]) -> io::Result<i32> {
    match serde_json::from_slice(&fs::read(file)?)? {
        Role::Relay(route) => relay::run(&route, file),
        Role::Job(Job::McpServer { tool }) => mcp::serve(tool.as_deref(), file, arguments),
        Role::Job(Job::Steps(steps)) => steps::run(&steps, file, arguments),
    }
}

ctor::declarative::ctor! {
    /// A test that calls the checks has no `acp-run`, and its `main` is not ours. This runs before
    /// that `main`, so that the test's own binary can be the stand-in.
    #[ctor(unsafe)]
    fn before_main() {
        run_if_asked();
    }
}

//! Drives agents and clients with raw JSON-RPC frames, and no SDK.
//!
//! As a `client` it probes an agent. As an `agent` it gives odd answers, and probes its client in
//! the middle of a turn. `probes.json` lists the probes. Those that are one frame and one reaction
//! are rows of `table`, which both roles run through `exchange`.

mod agent;
mod client;
mod exchange;
pub mod faulty;
mod limits;
mod lines;
mod meet;
pub mod replay;
pub mod scripted;
mod table;
mod vocabulary;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::{Mutex, MutexGuard, PoisonError};

use interop_contract::Probes;
use interop_wire::{Side, Transport};

/// The command line of `interop-raw` and of `acp-run raw`.
#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Probe an agent: the one at --url, or on stdio the shell command in AGENT_CMD
    #[command(after_help = "\
Examples:
  acp-run raw client --transport ws --url ws://127.0.0.1:8080/acp")]
    Client(client::Args),
    /// Serve clients oddly, and probe each when it prompts `hello`
    #[command(after_help = "\
Examples:
  acp-run raw agent --transport http --port 8080")]
    Agent(agent::Args),
    /// Print the ids of the probes that a role runs
    #[command(after_help = "\
Examples:
  acp-run raw list client stdio")]
    List {
        /// The raw driver's role
        #[arg(value_parser = ["client", "agent"])]
        role: String,
        /// stdio, http or ws
        transport: Transport,
    },
}

/// Runs the driver. Failed probes leave the exit code at 0; an error is bad usage or set-up.
pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let outcome = interop_process::block_on(interop_process::until_interrupted(async {
        match args.command {
            Command::Client(args) => client::run(args).await,
            Command::Agent(args) => agent::run(args).await,
            Command::List { role, transport } => {
                let tested = if role == "client" { Side::Agent } else { Side::Client };
                for probe in Probes::builtin().of(tested, transport) {
                    let _ = writeln!(io::stdout(), "{}", probe.id);
                }
                Ok(())
            }
        }
    }));
    match outcome {
        Ok(done) => done.map(|()| ExitCode::SUCCESS),
        Err(signal) => Ok(signal.into()),
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

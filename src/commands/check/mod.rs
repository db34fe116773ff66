//! Judge any agent, client or Animus plugin.

mod agent;
mod client;
mod plugin;

use std::process::ExitCode;

use interop_check::{CheckError, Options};
use interop_report::{Outputs, Report, Run, Verdict, print_findings, print_text};

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  acp-run check agent -- node my-agent.js
  acp-run check agent --url ws://127.0.0.1:8080/acp
  acp-run check client -- my-client --agent {agent}
  acp-run check plugin -- ./my-plugin")]
pub struct Args {
    #[command(subcommand)]
    subject: Subject,
}

#[derive(Debug, clap::Subcommand)]
enum Subject {
    /// Judge any agent, on stdio, HTTP or WebSocket
    Agent(Box<agent::Args>),
    /// Judge any client that sends a prompt, on stdio, HTTP or WebSocket
    Client(Box<client::Args>),
    /// Judge an Animus plugin
    Plugin(Box<plugin::Args>),
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args.subject {
        Subject::Agent(args) => agent::run(*args),
        Subject::Client(args) => client::run(*args),
        Subject::Plugin(args) => plugin::run(*args),
    }
}

/// The flags of every check.
#[derive(Debug, clap::Args)]
pub(super) struct Common {
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    pub outputs: Outputs,
}

impl Common {
    /// Runs a check with these options, then prints its results and writes its reports.
    pub fn conclude(
        self,
        check: impl AsyncFnOnce(&Options) -> Result<Vec<Run>, CheckError>,
    ) -> anyhow::Result<ExitCode> {
        let options = Options { progress: true, ..self.options };
        self.outputs.check_against(&options.files())?;
        let runs = match interop_process::block_on(options.interrupt.supervise(check(&options))) {
            Ok(runs) => runs?,
            Err(code) => {
                return Ok(self.outputs.write(&Report::interrupted()).map(|()| code.into())?);
            }
        };
        for (index, run) in runs.iter().enumerate() {
            print_text(if index > 0 { "\n" } else { "" })?;
            print_findings(run)?;
        }
        let is_blocked = runs.iter().any(|run| !run.advisory && run.status == Verdict::Blocked);
        let mut report = Report::new(runs);
        // A version that was asked for and could not be judged must not hide behind the other.
        if is_blocked && report.verdict == Verdict::Pass {
            report.verdict = Verdict::Blocked;
        }
        self.outputs.write(&report)?;
        Ok(options.interrupt.code().unwrap_or(report.verdict.exit_code()).into())
    }
}

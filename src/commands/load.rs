//! Send an agent many clients at once.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use interop_load::{Access, Fleet, LoadOptions, MockModel, Place, Protocol, Target, load};
use interop_process::{GRACE, Interrupt, block_on, block_on_threads, stop_all, until_interrupted};
use interop_report::{Outputs, Report, measurement_text, print_findings, printable};

const EXAMPLES: &str = "\
Examples:
  acp-run load --url ws://127.0.0.1:8080/acp --clients 1000 --prompts 5
  acp-run load --url http://127.0.0.1:8080/acp --clients 200 --rate 5000 --duration 30
  acp-run load --url ws://127.0.0.1:8080/acp --rate 100 --duration 5 --max-p99-ms 250 --strict
  acp-run load --clients 50 --chunks 2 -- my-agent --acp

A command is started once, and each client is a session on its stdio. Every prompt to an agent
with a real model costs what that model costs; --mock-model costs nothing.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The agent's command line, for stdio
    #[arg(last = true, value_name = "COMMAND", required_unless_present = "url")]
    #[arg(conflicts_with_all = ["url", "header", "http1", "http2", "shared", "pid"])]
    command: Vec<String>,
    /// The agent's endpoint: http, https, ws or wss
    #[arg(long, conflicts_with = "env")]
    url: Option<String>,
    /// Exit 0 even if clients failed, for a scenario whose checks decide
    #[arg(long, help_heading = "Verdict")]
    exit_zero: bool,
    #[command(flatten)]
    options: LoadOptions,
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    protocol: Protocol,
    #[command(flatten)]
    mock: MockModel,
    #[command(flatten)]
    reports: Reports,
}

/// The reports of a command that measures.
#[derive(Debug, clap::Args)]
pub struct Reports {
    #[command(flatten)]
    outputs: Outputs,
    /// Write the figures to FILE as CSV
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    csv: Option<PathBuf>,
}

impl Reports {
    pub fn checked(self) -> anyhow::Result<Outputs> {
        let outputs = Outputs { csv: self.csv, ..self.outputs };
        outputs.check()?;
        Ok(outputs)
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Args { command, url, exit_zero, options, access, protocol, mock, reports } = args;
    let outputs = reports.checked()?;
    let place = url.map_or(Place::Command(command), Place::Url);
    let mut targets = protocol.targets(Target::new(None, place, access));
    for target in &mut targets {
        match block_on(async { until_interrupted(mock.attach(target)).await }) {
            Ok(attached) => attached?,
            Err(code) => return Ok(outputs.write(&Report::interrupted()).map(|()| code.into())?),
        }
    }
    let interrupt = Interrupt::default();
    let work = async {
        let mut runs = Vec::new();
        for target in &targets {
            let run = load(target, &options, interrupt.wait()).await;
            stop_all(GRACE).await;
            Fleet::delete_sessions(target).await;
            runs.push(run?);
            if interrupt.code().is_some() {
                break;
            }
        }
        anyhow::Ok(runs)
    };
    let runs = match block_on_threads(options.threads.into(), interrupt.supervise(work)) {
        Ok(runs) => runs?,
        Err(code) => return Ok(outputs.write(&Report::interrupted()).map(|()| code.into())?),
    };
    let report = Report::new(runs);
    let figures = report.runs.iter().map(|run| {
        let name =
            if targets.len() > 1 { format!("{}\n", printable(&run.name)) } else { String::new() };
        format!("\n{name}{}", measurement_text(&run.measurements[0]))
    });
    conclude(&report, &figures.collect::<String>(), &outputs)?;
    Ok(interrupt.code().unwrap_or(if exit_zero { 0 } else { report.verdict.exit_code() }).into())
}

/// Prints the figures and the findings, and writes the reports.
pub fn conclude(report: &Report, figures: &str, outputs: &Outputs) -> anyhow::Result<()> {
    // If nobody reads this, the findings will show it too.
    let _ = writeln!(io::stdout(), "{figures}");
    report.runs.iter().try_for_each(print_findings)?;
    Ok(outputs.write(report)?)
}

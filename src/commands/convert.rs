//! Turn a recording into an agent script or a scenario file.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::anyhow;
use interop_replay::Source;
use interop_report::{Progress, print_text};

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  acp-run convert session.jsonl --to script > agent.yaml
  acp-run convert zed.json --to scenario > tests/acp/hang.yaml")]
pub struct Args {
    /// A recording, or another tool's log; - for standard input
    #[arg(id = "replay", value_name = "FILE")]
    file: PathBuf,
    /// What to print
    #[arg(long)]
    to: Format,
    #[command(flatten)]
    source: Source,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Format {
    /// The agent's side, for `agent --script`
    Script,
    /// The client's side, for `check agent --scenarios`
    Scenario,
}

pub fn run(Args { file, to, source }: Args) -> anyhow::Result<ExitCode> {
    let line = Progress::new(format_args!("reading {}", file.display()));
    let conversation = source.read_one(&file).map_err(|error| anyhow!(error))?;
    let text = match to {
        Format::Script => interop_replay::script(&conversation, source.trust),
        Format::Scenario => interop_replay::scenario(&conversation, source.trust),
    };
    drop(line);
    print_text(text.map_err(|error| anyhow!("{}: {error}", file.display()))?)?;
    Ok(ExitCode::SUCCESS)
}

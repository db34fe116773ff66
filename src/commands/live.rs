//! Try an agent with its real model.

use std::process::ExitCode;

use interop_check::LiveRun;
use interop_process::{block_on, until_interrupted};

#[derive(Debug, clap::Args)]
#[command(after_help = "\
The steps are initialize, session/new, one prompt and the close. The prompt may cost money.

Examples:
  acp-run live --preset claude --auth key -- claude-agent-acp
  acp-run smoke-claude --auth login    (the same, with the pinned package)")]
pub struct Args {
    #[command(flatten)]
    run: LiveRun,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    Ok(block_on(async { until_interrupted(args.run.run()).await }).unwrap_or_else(Ok)?.into())
}

//! Run the reference agent, as a mock for client authors.

use std::process::ExitCode;

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(after_help = "\
It echoes a prompt. A prompt that starts with # makes it do more: try `#permission allow`,
`#emit plan`, `#slow` or `#terminal run echo hi`.

Examples:
  acp-run agent
  acp-run agent --transport http --port 8080")]
pub struct Args {
    #[command(flatten)]
    program: interop_agent::Args,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    Ok(interop_agent::run(args.program))
}

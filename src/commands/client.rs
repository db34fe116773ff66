//! Run the reference client.

use std::process::ExitCode;

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(after_help = "\
It prints a STEP line for each step and a RESULT line, and exits with 0 however they went.

Examples:
  acp-run client --transport stdio --agent 'acp-run agent' --steps fs.read,term.run
  acp-run client --transport ws --url ws://127.0.0.1:8080/acp --steps session.load
  acp-run client --protocol 2 --transport stdio --agent 'acp-run agent' --steps prompt.retry")]
pub struct Args {
    #[command(flatten)]
    program: interop_client::Args,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    Ok(interop_client::run(args.program))
}

//! Run the raw JSON-RPC driver.

use std::process::ExitCode;

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(after_help = "Examples:
  AGENT_CMD='my-agent --stdio' acp-run raw client --transport stdio
  acp-run raw client --transport http --url http://127.0.0.1:8080/acp --cases raw.batch
  acp-run raw agent --transport ws --port 8080")]
pub struct Args {
    #[command(flatten)]
    driver: interop_raw::Args,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    interop_raw::run(args.driver)
}

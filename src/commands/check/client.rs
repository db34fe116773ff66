//! Judge any client.

use std::process::ExitCode;

use interop_check::{ClientCheck, check_client_versions};

use super::Common;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  acp-run check client -- acpx --agent {agent} --approve-all exec hello
  acp-run check client -- node client.js --url {url}
  acp-run check client --manual /tmp/acp-check-agent")]
pub struct Args {
    #[command(flatten)]
    client: ClientCheck,
    #[command(flatten)]
    common: Common,
}

pub fn run(Args { client, common }: Args) -> anyhow::Result<ExitCode> {
    common.conclude(async |options| check_client_versions(&client, options).await)
}

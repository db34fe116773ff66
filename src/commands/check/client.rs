//! Judge any client.

use std::process::ExitCode;

use clap::parser::ValueSource;
use clap::{ArgMatches, Command};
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
    // Before `common`, which takes the flag's value away.
    #[command(flatten)]
    timeout: TimeoutIsGiven,
    #[command(flatten)]
    common: Common,
}

/// Tells `--timeout 30` from the default. It has no flag of its own.
#[derive(Debug)]
struct TimeoutIsGiven(bool);

impl clap::FromArgMatches for TimeoutIsGiven {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.value_source("timeout") == Some(ValueSource::CommandLine)))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl clap::Args for TimeoutIsGiven {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

pub fn run(Args { client, common, timeout }: Args) -> anyhow::Result<ExitCode> {
    let client = ClientCheck { waits_in_full: timeout.0, ..client };
    common.conclude(async |options| check_client_versions(&client, options).await)
}

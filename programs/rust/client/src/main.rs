//! `interop-client`: the same program as `acp-run client`.

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(version, about, long_about = None)]
struct Cli {
    #[command(flatten)]
    args: interop_client::Args,
}

fn main() -> ExitCode {
    interop_client::run(Cli::parse().args)
}

//! The raw driver as a program of its own.

use std::process::ExitCode;

use clap::Parser;

/// Probes an ACP agent or client with frames that no SDK would send.
#[derive(Debug, Parser)]
#[command(version)]
struct Cli {
    #[command(flatten)]
    args: interop_raw::Args,
}

fn main() -> ExitCode {
    interop_raw::run(Cli::parse().args).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}

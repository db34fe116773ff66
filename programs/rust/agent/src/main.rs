//! `interop-agent`: the same program as `acp-run agent`.

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(version, about, long_about = None)]
struct Cli {
    #[command(flatten)]
    args: interop_agent::Args,
}

fn main() -> ExitCode {
    interop_agent::run(Cli::parse().args)
}

//! `interop-agent`: the same program as `acp-run agent`.

use std::process::ExitCode;

use clap::Parser;
use interop_protocol::Versions;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(version, about, long_about = None)]
struct Cli {
    #[command(flatten)]
    args: interop_agent::Args,
    /// The versions of ACP to speak: 1, 2 or all
    #[arg(long, value_name = "VERSION", default_value = "all")]
    protocol: Versions,
}

fn main() -> ExitCode {
    let Cli { args, protocol } = Cli::parse();
    interop_agent::run(args, protocol)
}

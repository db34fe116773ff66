//! Print a shell's completion script.

use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  acp-run completions bash > ~/.local/share/bash-completion/completions/acp-run
  acp-run completions fish > ~/.config/fish/completions/acp-run.fish")]
pub struct Args {
    /// The shell that will read the script
    shell: Shell,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    // The generator panics if its writer fails, as a closed pipe would.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "acp-run", &mut script);
    interop_report::print_text(script)?;
    Ok(ExitCode::SUCCESS)
}

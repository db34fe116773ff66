//! Serve a scripted model API.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use interop_mock_model::{Preset, Scripts, Server, Settings};
use interop_report::print_lines;
use interop_report::printable;

const EXAMPLES: &str = "\
It speaks OpenAI Chat Completions and Responses, Anthropic Messages and Gemini, and takes any key.
The last [mock:NAME] in the user's messages picks the script. Standard error gets a line for each
request, and one that names the tool found for each job.

Examples:
  acp-run mock-model --port 8081
  acp-run mock-model --preset codex --scripts my-scripts.json
  acp-run check agent --mock-model auto -- claude-agent-acp    (starts one by itself)";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The port on 127.0.0.1; 0 takes a free one, which the READY line names
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// Call the tools of this agent, and know its side calls: a preset's name or file
    #[arg(long, value_name = "PRESET", value_parser = Preset::find)]
    preset: Option<Preset>,
    /// Add the scripts in this JSON file
    #[arg(long, value_name = "FILE")]
    scripts: Vec<PathBuf>,
    /// The script for a conversation that has no marker
    #[arg(long, value_name = "NAME", default_value = Scripts::USUAL)]
    unmarked: String,
    /// Print the names of the scripts and serve nothing
    #[arg(long)]
    list: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut settings = Settings {
        unmarked: args.unmarked,
        log: |line| drop(writeln!(io::stderr(), "{}", printable(line))),
        ..args.preset.unwrap_or_default().settings()
    };
    args.scripts.iter().try_for_each(|file| settings.scripts.read(file))?;
    settings.scripts.get(&settings.unmarked).map_err(anyhow::Error::msg)?;
    if args.list {
        print_lines(settings.scripts.names())?;
        return Ok(ExitCode::SUCCESS);
    }
    let server = Server::bind(args.port, settings)
        .with_context(|| format!("cannot listen on 127.0.0.1:{}", args.port))?;
    print_lines([format!("READY {}", server.port())])?;
    loop {
        std::thread::park();
    }
}

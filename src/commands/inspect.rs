//! Show a conversation in a browser, and drive an agent from there.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use interop_check::{AgentCheck, Launcher, Options, Preset, Tap};
use interop_inspector::{Driver, Inspector};
use interop_process::{block_on, interrupted};
use interop_protocol::Version;
use interop_report::print_lines;
use interop_wire::http::{HeaderName, HeaderValue};

use super::show::file_or_newest;

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("agent").args(["command", "url"]).conflicts_with("file"))]
#[command(after_help = "\
Examples:
  acp-run inspect session.jsonl
  acp-run inspect -- my-agent --acp
  acp-run inspect --protocol 2 --url ws://127.0.0.1:8080/acp

It prints the page's address, and serves it until Ctrl-C.")]
pub struct Args {
    /// A recording, or another tool's log; - for standard input [default: the newest in the cache folder]
    file: Option<PathBuf>,
    /// The page's port on 127.0.0.1 [default: any free one]
    #[arg(long)]
    port: Option<u16>,
    #[command(flatten, next_help_heading = "Driving an agent")]
    agent: Agent,
}

#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
struct Agent {
    /// The agent's command line, for stdio
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
    /// The agent's endpoint: http, https, ws or wss
    #[arg(long)]
    url: Option<String>,
    /// Send a header with every request
    #[arg(long, value_name = "NAME: VALUE", value_parser = interop_wire::parse_header, requires = "url")]
    header: Vec<(HeaderName, HeaderValue)>,
    /// Set a variable for the agent's process
    #[arg(long, value_name = "NAME=VALUE", value_parser = interop_input::variable, requires = "command")]
    env: Vec<(String, String)>,
    #[arg(long, value_name = "PRESET", value_parser = Preset::find, help = Preset::HELP, requires = "command")]
    mock_model: Option<Preset>,
    /// The version of ACP to ask for [default: 1]
    #[arg(long, value_name = "VERSION", value_parser = version, requires = "agent")]
    protocol: Option<Version>,
    /// The sessions' folder, whose files the agent may read and write [default: an empty one]
    #[arg(long, value_name = "DIR", requires = "agent")]
    cwd: Option<PathBuf>,
    /// Record in FILE [default: a new file in the cache folder]
    #[arg(long, value_name = "FILE", requires = "agent")]
    transcript: Option<PathBuf>,
}

pub fn run(Args { file, port, agent }: Args) -> anyhow::Result<ExitCode> {
    block_on(async {
        let has_agent = !agent.command.is_empty() || agent.url.is_some();
        let driven = has_agent.then(|| agent.driver()).transpose()?;
        let file = match &driven {
            Some((tap, _)) => tap.transcript().to_owned(),
            None => file_or_newest(file)?,
        };
        let inspector = Inspector::bind(&file, port.unwrap_or_default()).await?;
        let stop = interrupted();
        print_lines([inspector.url()])?;
        let driver = driven.as_ref().map(|(_, driver)| driver);
        tokio::select! {
            served = inspector.serve(driver.cloned()) => served?,
            _ = stop => {}
        }
        if let Some(driver) = driver {
            driver.stop().await;
            eprintln!("the recording is in {}", file.display());
        }
        Ok(ExitCode::SUCCESS)
    })
}

impl Agent {
    fn driver(self) -> anyhow::Result<(Tap, Arc<Driver>)> {
        let Self { command, url, header, env, mock_model, protocol, cwd, transcript } = self;
        let real = |cwd: PathBuf| {
            let real = interop_process::files::real_path(&cwd).ok().filter(|it| it.is_dir());
            real.with_context(|| format!("--cwd: {} is not a folder", cwd.display()))
        };
        let cwd = cwd.map(real).transpose()?;
        let is_device = transcript.as_ref().is_some_and(|it| it.exists() && !it.is_file());
        ensure!(!is_device, "--transcript needs a plain file, since the page is read from it");
        let tap = Tap::new(transcript.as_deref(), None)?;
        let agent = AgentCheck { command, url, header, env, mock_model, ..AgentCheck::default() };
        let version = protocol.unwrap_or_default();
        let launcher = Launcher::new(version, &agent, &Options::default(), tap.recorder())?;
        let cwd = match cwd {
            Some(cwd) => cwd,
            None => launcher.new_cwd().map_err(|stop| anyhow!(stop.detail))?.into(),
        };
        Ok((tap, Driver::new(launcher, version, cwd)))
    }
}

fn version(text: &str) -> Result<Version, &'static str> {
    text.parse().ok().and_then(Version::of).ok_or("expected 1 or 2")
}

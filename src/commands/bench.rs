//! Time one agent, or compare several.

use std::process::ExitCode;

use anyhow::{bail, ensure};
use interop_animus::Provider;
use interop_load::{Access, BenchOptions, Fleet, MockModel, Place, Protocol, Target, bench};
use interop_process::{Interrupt, block_on};
use interop_report::{Report, comparison};

use super::load::{Reports, conclude};

const EXAMPLES: &str = "\
Examples:
  acp-run bench -- my-agent --acp
  acp-run bench --agent 'old=./old/my-agent --acp' --agent 'new=./my-agent --acp' --csv times.csv
  acp-run bench --url ws://127.0.0.1:8080/acp --stream long
  acp-run bench --protocol all -- my-agent --acp
  acp-run bench --plugin -- ./my-animus-provider

Every prompt to an agent with a real model costs what that model costs; --mock-model costs nothing.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// An agent's command line, for stdio
    #[arg(last = true, value_name = "COMMAND", required_unless_present_any = ["url", "agent"])]
    command: Vec<String>,
    /// An agent's endpoint: http, https, ws or wss. May be repeated
    #[arg(long)]
    url: Vec<String>,
    /// An agent to compare, as a command line or a URL. May be repeated
    #[arg(long, value_name = "[NAME=]COMMAND or URL", value_parser = named_place)]
    agent: Vec<(Option<String>, Place)>,
    /// The commands are Animus provider plugins; time them against the mock model programs
    #[arg(long, conflicts_with_all = ["url", "header", "http1", "http2", "shared"])]
    #[arg(conflicts_with_all = ["remote_cwd", "auth_method", "pid", "mock_model", "protocol"])]
    plugin: bool,
    /// The model that a plugin is asked for
    #[arg(long, value_name = "NAME", requires = "plugin")]
    model: Option<String>,
    #[command(flatten)]
    options: BenchOptions,
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    protocol: Protocol,
    #[command(flatten)]
    mock: MockModel,
    #[command(flatten)]
    reports: Reports,
}

fn named_place(text: &str) -> anyhow::Result<(Option<String>, Place)> {
    let is_name = |name: &str| !name.is_empty() && !name.contains([' ', '/']);
    let named = text.split_once('=').filter(|(name, _)| is_name(name));
    let (label, text) = named.map_or((None, text), |(name, rest)| (Some(name.to_owned()), rest));
    let words = interop_process::split_line(text)?;
    ensure!(!words.is_empty(), "expected a command line or a URL");
    let is_url = words[0].contains("://");
    Ok((label, if is_url { Place::Url(text.to_owned()) } else { Place::Command(words) }))
}

fn provider(
    Target { label, place, access, .. }: Target,
    model: Option<String>,
) -> anyhow::Result<Provider> {
    let Place::Command(command) = place else { bail!("a plugin is a command, not a URL") };
    Ok(Provider { label, command, env: access.env, model, timeout: access.timeout })
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Args { command, url, agent, plugin, model, options, access, protocol, mock, reports } =
        args;
    let outputs = reports.checked()?;
    let command = (!command.is_empty()).then_some(Place::Command(command));
    let unnamed = url.into_iter().map(Place::Url).chain(command).map(|place| (None, place));
    let agents: Vec<_> = (agent.into_iter().chain(unnamed))
        .map(|(label, place)| Target::new(label, place, access.clone()))
        .collect();
    let servers = agents.iter().filter(|target| matches!(target.place, Place::Url(_))).count();
    ensure!(access.pid.is_none() || servers == 1, "--pid needs exactly one URL");
    let mut targets: Vec<_> = agents.into_iter().flat_map(|it| protocol.targets(it)).collect();

    let made = targets.clone();
    let timing = async {
        if plugin {
            let providers = targets.into_iter().map(|target| provider(target, model.clone()));
            return anyhow::Ok(bench(&providers.collect::<Result<Vec<_>, _>>()?, &options).await?);
        }
        for target in &mut targets {
            mock.attach(target).await?;
        }
        Ok(bench(&targets, &options).await?)
    };
    let interrupt = Interrupt::default();
    let work = async {
        let runs = interrupt.unless(timing).await;
        for target in &made {
            Fleet::delete_sessions(target).await;
        }
        runs
    };
    let Ok(Some(runs)) = block_on(interrupt.supervise(work)) else {
        outputs.write(&Report::interrupted())?;
        return Ok(interrupt.code().unwrap_or(2).into());
    };
    let report = Report::new(runs?);
    conclude(&report, &comparison(&report.runs), &outputs)?;
    Ok(report.verdict.exit_code().into())
}

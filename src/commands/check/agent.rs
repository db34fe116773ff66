//! Judge any agent.

use std::process::ExitCode;

use interop_check::{AgentCheck, check_agent_versions};

const EXAMPLES: &str = "\
Examples:
  acp-run check agent -- node my-agent.js
  acp-run check agent --no-prompts --url ws://127.0.0.1:8080/acp
  acp-run check agent --only 'cancel/*' --transcript cancel.jsonl -- my-agent --acp
  acp-run check agent --scenarios tests/acp --only 'scenario/*' -- my-agent";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    agent: AgentCheck,
    #[command(flatten)]
    common: super::Common,
}

pub fn run(Args { agent, common }: Args) -> anyhow::Result<ExitCode> {
    common.outputs.check_against(&agent.files())?;
    common.conclude(async |options| check_agent_versions(&agent, options).await)
}

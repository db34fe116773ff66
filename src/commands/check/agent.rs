//! Judge any agent.

use std::process::ExitCode;

use interop_check::{
    AgentCheck, Exploration, check_agent_versions, explore_agent, is_saved_walk, replay_to_agent,
};
use interop_replay::Replay;

const EXAMPLES: &str = "\
Examples:
  acp-run check agent -- node my-agent.js
  acp-run check agent --no-prompts --url ws://127.0.0.1:8080/acp
  acp-run check agent --only 'cancel/*' --transcript cancel.jsonl -- my-agent --acp
  acp-run check agent --scenarios tests/acp --only 'scenario/*' -- my-agent
  acp-run check agent --replay session.jsonl -- my-agent";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("replay", |flag| flag.conflicts_with_all(["scenarios", "no_prompts"])))]
pub struct Args {
    #[command(flatten)]
    agent: AgentCheck,
    #[command(flatten)]
    replay: Replay,
    #[command(flatten)]
    common: super::Common,
}

pub fn run(Args { agent, replay, common }: Args) -> anyhow::Result<ExitCode> {
    if let Some(file) = &replay.file {
        common.outputs.check_against(std::slice::from_ref(file))?;
        if is_saved_walk(file) {
            let walk = Exploration { replay: Some(file.clone()), ..Exploration::default() };
            return common
                .conclude(async |options| explore_agent(&agent, &[], &walk, options).await);
        }
        return common.conclude(async |options| {
            Ok(vec![replay_to_agent(&agent, file, &replay, options).await?])
        });
    }
    common.outputs.check_against(&agent.files())?;
    common.conclude(async |options| check_agent_versions(&agent, options).await)
}

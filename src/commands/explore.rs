//! Search for faults that no case provokes.

use std::process::ExitCode;

use clap::Arg;
use interop_check::{AgentCheck, ClientCheck, Exploration, explore_agent, explore_client};

use super::check::Common;

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  acp-run explore agent --mock-model auto -- my-agent --acp
  acp-run explore client -- my-client --agent {agent}")]
pub struct Args {
    #[command(subcommand)]
    subject: Subject,
}

#[derive(Debug, clap::Subcommand)]
enum Subject {
    /// Hold long conversations with an agent, over several sessions
    Agent(Box<AgentArgs>),
    /// Send a client all that an agent may, in any order and at any pace
    Client(Box<ClientArgs>),
}

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  acp-run explore agent --mock-model auto -- my-agent --acp
  acp-run explore agent --mock-model auto --time 600 --baseline known.json -- my-agent
  acp-run explore agent --mock-model auto --replay acp-findings/moment.1.jsonl -- my-agent
  acp-run explore agent --max-prompts 200 --url ws://127.0.0.1:8080/acp")]
#[command(mut_args(|flag| match flag.get_id().as_str() {
    "max_prompts" => flag.help("Send no more prompts than this in one version. Without --mock-model it is required"),
    _ => adapted(flag),
}))]
struct AgentArgs {
    #[command(flatten)]
    agent: AgentCheck,
    /// A further prompt for the walks to send; may be repeated
    #[arg(long, value_name = "TEXT", help_heading = "Prompts")]
    extra_prompt: Vec<String>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    exploration: Exploration,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  acp-run explore client -- acpx --agent {agent} --approve-all exec hello
  acp-run explore client --seed 7 --walks 500 -- node client.js --url {url}")]
#[command(mut_args(adapted))]
struct ClientArgs {
    #[command(flatten)]
    client: ClientCheck,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    exploration: Exploration,
}

/// A flag of `check`, as it is here. The search refuses those that are hidden.
fn adapted(flag: Arg) -> Arg {
    match flag.get_id().as_str() {
        "scenarios" | "no_prompts" | "allow_logout" | "slow" | "only" | "manual" => flag.hide(true),
        "exclude" => flag.help("Leave out these rules"),
        "jobs" => flag.help("How many walks run at once"),
        "protocol" => flag.help(
            "The version of ACP to speak: 1, 2 or all [default: the first that the peer speaks]",
        ),
        "baseline" => flag.help("Accept the failures that FILE lists, and spend no time on them"),
        "transcript" => flag.help("With --replay, record the traffic in FILE"),
        _ => flag,
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args.subject {
        Subject::Agent(args) => {
            let AgentArgs { agent, extra_prompt, common, exploration } = *args;
            common.outputs.check_against(exploration.replay.as_slice())?;
            common.conclude(async |options| {
                explore_agent(&agent, &extra_prompt, &exploration, options).await
            })
        }
        Subject::Client(args) => {
            let ClientArgs { client, common, exploration } = *args;
            common.outputs.check_against(exploration.replay.as_slice())?;
            common.conclude(async |options| explore_client(&client, &exploration, options).await)
        }
    }
}

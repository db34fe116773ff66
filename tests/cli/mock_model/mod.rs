//! The mock model and the live run, against a small agent that really calls a model.

mod check;
mod live;
mod serve;
mod smoke;

use crate::support::{ACP_RUN, Ran, Scratch};

const AGENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/mock_model/agent");
const SECRET: &str = "sk-the-users-own-key";

/// Runs `acp-run` on the agent with this fault, as a user whose home is the scratch folder and
/// whose environment is `PATH` and `env`.
fn run(scratch: &Scratch, args: &[&str], fault: &str, env: &[(&str, &str)]) -> Ran {
    let mut command = std::process::Command::new(ACP_RUN);
    command.args(args).args(["--", "python3", AGENT, fault]).current_dir(scratch.path());
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", scratch.path());
    Ran::of(command.envs(env.iter().copied()))
}

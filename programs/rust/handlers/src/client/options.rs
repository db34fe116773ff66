//! The flags and variables of every client program.

use std::process::Command;
use std::time::Duration;

use interop_contract::{Catalogue, StepTimeouts, list, step_timeouts};
use interop_transcript::Transport;

use super::steps::RAW_STEPS;

/// What to play, and against which agent.
#[derive(Debug, Clone, clap::Args)]
#[group(id = "client")]
pub struct Options {
    /// stdio, http or ws
    #[arg(long)]
    pub transport: Transport,
    /// The agent's endpoint, for http and ws
    #[arg(long, required_if_eq_any = [("transport", "http"), ("transport", "ws")])]
    pub url: Option<String>,
    /// The command line that starts the agent, for stdio; bash reads it, except on Windows
    #[arg(long, env = "AGENT_CMD", value_name = "COMMAND", required_if_eq("transport", "stdio"))]
    #[arg(hide_env_values = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub agent: Option<String>,
    /// The steps to play, in order
    #[arg(long, env = "STEPS", value_name = "ID,...", value_parser = some_steps)]
    pub steps: String,
    /// The version of ACP to speak
    #[arg(long, value_enum, default_value_t)]
    pub protocol: Protocol,
    /// The set of steps that the ids come from
    #[arg(long, value_enum, default_value_t)]
    pub mode: Mode,
    /// How long a step may take
    #[arg(long, env = "STEP_TIMEOUT_MS", value_name = "MS")]
    #[arg(default_value_t = Catalogue::builtin().conventions.step_timeout_ms)]
    pub step_timeout_ms: u64,
    /// Other limits for single steps
    #[arg(long, env = "STEP_TIMEOUTS", value_name = "ID=MS,...", value_parser = step_timeouts)]
    pub step_timeouts: Option<StepTimeouts>,
}

impl Options {
    /// The ids of the steps to play.
    pub fn steps(&self) -> impl Iterator<Item = &str> {
        list(&self.steps)
    }

    /// The command that starts the agent, if the transport is stdio.
    pub fn agent_command(&self) -> Option<Command> {
        let agent = self.agent.as_ref().filter(|_| self.transport == Transport::Stdio)?;
        Some(interop_process::shell(agent))
    }

    pub(super) fn timeout(&self, step: &str) -> Duration {
        let own = self.step_timeouts.as_ref().and_then(|limits| limits.get(step));
        own.copied().unwrap_or(Duration::from_millis(self.step_timeout_ms))
    }
}

/// The versions that the client speaks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Protocol {
    /// Only v1
    #[default]
    #[value(name = "1")]
    V1,
    /// Only v2
    #[value(name = "2")]
    V2,
    /// Ask for v2, and connect again in v1 if the agent picks that
    All,
}

/// A set of steps.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Mode {
    /// The steps of steps.json
    #[default]
    Catalogue,
    /// The steps that need the raw driver as the agent
    Raw,
}

impl Mode {
    pub(super) fn knows(self, id: &str) -> bool {
        let catalogue = Catalogue::builtin();
        let ends = [&*catalogue.conventions.first, &catalogue.conventions.last];
        match self {
            Self::Catalogue => catalogue.step(id).is_some(),
            Self::Raw => RAW_STEPS.contains(&id) || ends.contains(&id),
        }
    }
}

fn some_steps(text: &str) -> Result<String, &'static str> {
    list(text).next().map(|_| text.to_owned()).ok_or("expected at least one step")
}

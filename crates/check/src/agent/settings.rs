//! Which agent to check, and what it needs.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use interop_engine::{HIDDEN, Invocation, defaults, env_flag, limit_flag};
use interop_input::{seconds, variable};
use interop_mock_model::{Home, Preset};
use interop_transcript::path::is_absolute;
use interop_wire::http::{HeaderName, HeaderValue};
use interop_wire::parse_header;

use crate::Options;

/// An agent, and how to talk to it. Give it a `command` or a `url`.
#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub struct AgentCheck {
    /// The agent's command line, for stdio
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<String>,
    /// The agent's endpoint: http, https, ws or wss
    #[arg(long, conflicts_with = "command")]
    pub url: Option<String>,
    /// Set a variable for the agent's process
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable, conflicts_with = "url")]
    pub env: Vec<(String, String)>,
    /// The preset with which the agent is put on the mock model.
    #[arg(long, value_name = "PRESET", value_parser = Preset::find, help = Preset::HELP)]
    pub mock_model: Option<Preset>,
    /// Send a header with every request
    #[arg(long, value_name = "NAME: VALUE", value_parser = parse_header, requires = "url")]
    pub header: Vec<(HeaderName, HeaderValue)>,
    /// Speak HTTP/2 from the start, also without TLS [default: only if HTTP/1.1 fails]
    #[arg(long, requires = "url")]
    pub http2: bool,
    /// The sessions' folder, for an agent that cannot see this machine's files
    #[arg(long, value_name = "DIR", requires = "url")]
    pub remote_cwd: Option<String>,
    /// Log in with this method on each connection
    #[arg(long, value_name = "ID")]
    pub auth_method: Option<String>,
    /// Test `logout` too, which ends the agent's login
    #[arg(long)]
    pub allow_logout: bool,
    /// Also run the scenarios in this YAML or JSON file or folder, as the cases scenario/NAME.
    /// `builtin` is a set for --mock-model
    #[arg(long, value_name = "PATH", help_heading = "Selection")]
    pub scenarios: Vec<PathBuf>,

    /// A prompt that the agent answers soon
    #[arg(long, value_name = "TEXT", help_heading = "Prompts")]
    #[arg(default_value = "Reply with the one word: ready")]
    pub prompt: String,
    /// A prompt that keeps the agent talking, for the turns that are cancelled
    #[arg(long, value_name = "TEXT", help_heading = "Prompts")]
    #[arg(default_value = "Count from 1 to 400 in words, one number per line. Use no tools.")]
    pub long_prompt: String,
    /// Send no prompts, and leave the rules about turns unexercised
    #[arg(long, help_heading = "Prompts")]
    pub no_prompts: bool,
    /// Leave out cases until a real model gets no more prompts than this in one version, besides
    /// those of scenarios [default: 45, or 47 over HTTP]
    #[arg(long, value_name = "N", help_heading = "Prompts")]
    pub max_prompts: Option<usize>,
    /// How long one turn may take
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = seconds)]
    #[arg(help_heading = "Limits")]
    pub turn_timeout: Duration,
}

impl Default for AgentCheck {
    fn default() -> Self {
        defaults()
    }
}

impl AgentCheck {
    /// The agent that this command line starts.
    pub fn command(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { command: words.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// The agent that listens at this URL.
    pub fn url(url: impl Into<String>) -> Self {
        Self { url: Some(url.into()), ..Self::default() }
    }

    /// The scenario files that a check of it reads.
    pub fn files(&self) -> Vec<PathBuf> {
        self.scenarios.iter().flat_map(|path| interop_input::documents_at(path)).flatten().collect()
    }

    /// Refuses settings that make no sense.
    pub(super) fn validate(&self) -> Result<(), &'static str> {
        // The agent's machine may be of another kind than ours.
        if self.command.is_empty() == self.url.is_none() {
            Err("give the agent's command after `--`, or else its --url")
        } else if self.max_prompts == Some(0) {
            Err("for no prompts at all, pass --no-prompts")
        } else if self.mock_model.is_some() && self.url.is_some() {
            Err("--mock-model needs a command, not a URL")
        } else if !self.remote_cwd.as_deref().is_none_or(is_absolute) {
            Err("--remote-cwd needs an absolute path")
        } else {
            Ok(())
        }
    }

    /// It starts in our own folder, so relative paths work and no session's `cwd` is the same.
    pub(super) fn process(&self, home: Option<&Home>) -> Command {
        let mut command = interop_process::command(self.command.first().map_or("", String::as_str));
        home.inspect(|home| home.confine(&mut command));
        command.args(self.command.iter().skip(1)).envs(self.env.iter().cloned());
        command
    }

    /// The options as they hold for this agent. A real model, or a server, may limit the rate.
    pub(super) fn limited(&self, options: &Options) -> Options {
        let spare_jobs = if self.mock_model.is_some() { options.spare_jobs } else { 0 };
        Options { spare_jobs, ..options.clone() }
    }

    pub(super) fn invocation(&self) -> Invocation {
        let usual = Self::default();
        let mut pairs: Vec<_> = self.env.iter().map(|it| ("--env", env_flag(it))).collect();
        pairs.extend(self.header.iter().map(|(name, _)| ("--header", format!("{name}: {HIDDEN}"))));
        let texts = [
            ("--mock-model", self.mock_model.as_ref().map(|preset| &preset.name)),
            ("--remote-cwd", self.remote_cwd.as_ref()),
            ("--auth-method", self.auth_method.as_ref()),
            ("--prompt", Some(&self.prompt).filter(|text| **text != usual.prompt)),
            ("--long-prompt", Some(&self.long_prompt).filter(|text| **text != usual.long_prompt)),
        ];
        pairs.extend(texts.into_iter().filter_map(|(flag, text)| Some((flag, text?.clone()))));
        pairs.extend(self.scenarios.iter().map(|path| ("--scenarios", path.display().to_string())));
        let mut flags: Vec<_> =
            pairs.into_iter().flat_map(|(flag, value)| [flag.to_owned(), value]).collect();
        flags.extend(self.http2.then(|| "--http2".to_owned()));
        flags.extend(self.allow_logout.then(|| "--allow-logout".to_owned()));
        flags.extend(self.no_prompts.then(|| "--no-prompts".to_owned()));
        flags.extend(self.max_prompts.map(|most| format!("--max-prompts={most}")));
        flags.extend(limit_flag("--turn-timeout", self.turn_timeout, usual.turn_timeout));
        Invocation { flags, command: self.command.clone(), url: self.url.clone() }
    }
}

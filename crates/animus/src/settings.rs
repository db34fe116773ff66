//! Which plugin is checked, and how.

use std::path::PathBuf;

use clap::ValueEnum;
use interop_engine::{Invocation, Options, env_flag};
use interop_input::{documents_at, variable};

use crate::Kind;

/// A plugin, and what it needs.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct PluginCheck {
    /// The plugin's command line
    #[arg(last = true, value_name = "COMMAND", required = true)]
    pub command: Vec<String>,
    /// The kind that it has to be [default: that of its manifest]
    #[arg(long)]
    pub kind: Option<Kind>,
    /// Run these provider scenarios, a YAML file or a folder of them, in place of the built-in ones
    #[arg(long, value_name = "DIR")]
    pub scenarios: Vec<PathBuf>,
    /// A shell command that makes a trigger plugin fire
    #[arg(long, value_name = "COMMAND")]
    pub stimulus: Option<String>,
    /// A YAML or JSON file with a trigger's `config`, as in a workflow
    #[arg(long, value_name = "FILE")]
    pub trigger_config: Option<PathBuf>,
    /// Set a variable for the plugin, which inherits only PATH and TMPDIR
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    pub env: Vec<(String, String)>,
}

impl PluginCheck {
    /// The plugin that these words start.
    pub fn command(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { command: words.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// The files that a check of it reads.
    pub fn files(&self) -> Vec<PathBuf> {
        let scenarios = self.scenarios.iter().flat_map(|path| documents_at(path)).flatten();
        scenarios.chain(self.trigger_config.clone()).collect()
    }

    pub(crate) fn invocation(&self, options: &Options) -> Invocation {
        let kind = self.kind.and_then(|kind| kind.to_possible_value());
        let pairs = (kind.iter().map(|kind| ("--kind", kind.get_name().to_owned())))
            .chain(self.scenarios.iter().map(|path| ("--scenarios", path.display().to_string())))
            .chain(self.stimulus.iter().map(|command| ("--stimulus", command.clone())))
            .chain(
                self.trigger_config.iter().map(|it| ("--trigger-config", it.display().to_string())),
            )
            .chain(self.env.iter().map(|variable| ("--env", env_flag(variable))));
        let flags = pairs.flat_map(|(flag, value)| [flag.to_owned(), value]);
        let flags = flags.chain(options.rerun_flags()).collect();
        Invocation { flags, command: self.command.clone(), url: None }
    }
}

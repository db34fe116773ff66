//! Which client to check.

use std::path::PathBuf;

/// The client to judge.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct ClientCheck {
    /// The command that makes the client send one prompt. It must hold {agent} (the path of an
    /// executable), {url} (Streamable HTTP) or {ws-url}
    #[arg(last = true, value_name = "COMMAND", required_unless_present = "manual")]
    pub command: Vec<String>,
    /// Start the client in DIR [default: an empty scratch folder]
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// Start no client; wait for one that you operate. ADDRESS is a path for the agent's
    /// executable, or a URL such as http://127.0.0.1:8080/acp or ws://127.0.0.1:8080/acp
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["command", "cwd"])]
    pub manual: Option<String>,
    /// Let pages of this origin connect, besides those on this machine; may be repeated
    #[arg(long, value_name = "ORIGIN", value_parser = interop_wire::parse_origin)]
    pub allow_origin: Vec<String>,
    /// Add the cases that must wait half a minute or more
    #[arg(long, help_heading = "Selection")]
    pub slow: bool,
    /// Wait out the time limit for every answer, even if it is the default one. Otherwise a request
    /// counts as ignored 5 s after a later one of its method was answered.
    #[arg(skip)]
    pub waits_in_full: bool,
}

impl ClientCheck {
    /// The client that this command line starts.
    pub fn command(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { command: words.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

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
}

impl ClientCheck {
    /// The client that this command line starts.
    pub fn command(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { command: words.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

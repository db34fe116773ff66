//! Which agent gets the load, and how it is reached.

use std::io;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use clap::{Args, FromArgMatches};
use interop_input::{seconds, variable};
use interop_mock_model::{NeverCalled, Sandbox, StartError};
use interop_process::{Usage, raise_file_limit};
use interop_protocol::{Version, Versions};
use interop_transcript::Masker;
use interop_wire::http::{HeaderName, HeaderValue};
use interop_wire::{ClientOptions, Endpoint, HttpVersion, Transport, parse_header};

/// Files that this process needs besides its clients' sockets.
const SPARE_FILES: u64 = 32;

/// An agent, and how to talk to it.
#[derive(Debug, Clone)]
pub struct Target {
    /// What reports call it, if not its command or URL.
    pub label: Option<String>,
    /// Where it is.
    pub place: Place,
    /// What it needs.
    pub access: Access,
    /// The version that its clients speak. Without one it is 1, or 2 if the agent refuses that.
    pub version: Option<Version>,
    /// See [`Fleet::delete_sessions`](super::Fleet::delete_sessions).
    pub sessions: Sessions,
}

/// The ids of the sessions that a command has made and that the agent may keep. Clones share them.
pub type Sessions = Arc<Mutex<Vec<Arc<str>>>>;

/// Where an agent is.
#[derive(Debug, Clone)]
pub enum Place {
    /// It is started once, and each client is a session on its stdio.
    Command(Vec<String>),
    /// It is running, and each client has a connection of its own.
    Url(String),
}

/// What an agent needs from its clients.
#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None, next_help_heading = "Reaching the agent")]
pub struct Access {
    /// Set a variable for the agent's process
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    pub env: Vec<(String, String)>,
    /// Send a header with every request
    #[arg(long, value_name = "NAME: VALUE", value_parser = parse_header)]
    pub header: Vec<(HeaderName, HeaderValue)>,
    /// Speak HTTP/1.1, also with TLS
    #[arg(long, conflicts_with_all = ["http2", "shared"])]
    pub http1: bool,
    /// Speak HTTP/2, also without TLS, on a socket for each client
    #[arg(long)]
    pub http2: bool,
    /// Speak HTTP/2 on one socket for all clients
    #[arg(long)]
    pub shared: bool,
    /// The sessions' folder [default: a new, empty one on this machine]
    #[arg(long, value_name = "DIR")]
    pub remote_cwd: Option<String>,
    /// Log in with this method on each connection
    #[arg(long, value_name = "ID")]
    pub auth_method: Option<String>,
    /// How long one request may take
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    pub timeout: Duration,
    /// The server's process on this machine, to measure its CPU time and memory
    #[arg(long)]
    pub pid: Option<u32>,
    /// The agent's model, home folder and environment; see [`MockModel`](super::MockModel).
    #[arg(skip)]
    pub sandbox: Option<Arc<Sandbox>>,
}

impl Default for Access {
    fn default() -> Self {
        let matches = Self::augment_args(clap::Command::new("load")).get_matches_from(["load"]);
        Self::from_arg_matches(&matches).expect("every flag has a default")
    }
}

/// The choice of a protocol version.
#[derive(Debug, Clone, Copy, clap::Args)]
#[command(about = None, long_about = None, next_help_heading = "Reaching the agent")]
pub struct Protocol {
    /// The ACP version: 1, 2, or all for one run each [default: 1, or 2 if the agent refuses 1]
    #[arg(long, value_name = "VERSION")]
    protocol: Option<Versions>,
}

impl Protocol {
    /// The agent once for each version that was asked for. If they are several, its names say which.
    pub fn targets(self, agent: Target) -> Vec<Target> {
        let Some(versions) = self.protocol else { return vec![agent] };
        let speaking = |version| {
            let named =
                (versions == Versions::All).then(|| format!("{} (v{version})", agent.name()));
            let label = named.or_else(|| agent.label.clone());
            let target = Target::new(label, agent.place.clone(), agent.access.clone());
            Target { version: Some(version), ..target }
        };
        versions.iter().map(speaking).collect()
    }
}

/// The run cannot begin.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum SetupError {
    #[error(transparent)]
    Wire(#[from] interop_wire::Error),
    #[error(
        "{clients} clients need {needed} open files, and the hard limit is {limit}; raise it \
         (`ulimit -Hn`), or use fewer clients or --shared"
    )]
    FileLimit { clients: u32, needed: u64, limit: u64 },
    #[error("--http2 and --shared need an http:// or https:// URL")]
    NotHttp,
    #[error("--pid: there is no process {0}")]
    NoProcess(u32),
    #[error("cannot make a folder for the sessions: {0}")]
    Scratch(io::Error),
    #[error("--mock-model needs a command, not a URL")]
    MockAtUrl,
    #[error(transparent)]
    MockStart(#[from] StartError),
    #[error("{0}{1}")]
    MockUnused(NeverCalled, String),
}

/// A target that has been checked.
pub(super) enum Route {
    Process(Command),
    Server(Endpoint),
}

impl Target {
    /// An agent in which no session has been made yet.
    pub fn new(label: Option<String>, place: Place, access: Access) -> Self {
        Self { label, place, access, version: None, sessions: Sessions::default() }
    }

    /// Its label, or its command or URL with credentials masked.
    pub fn name(&self) -> String {
        self.label.clone().unwrap_or_else(|| self.masker().address(&self.address()))
    }

    /// Knows the credentials that the agent was given, and so may repeat.
    pub(super) fn masker(&self) -> Masker {
        let mut masker = Masker::of_environment();
        for (name, value) in &self.access.env {
            masker.learn_variable(name, value);
        }
        for (name, value) in &self.access.header {
            masker.learn_header(name.as_str(), value.as_bytes());
        }
        masker.address(&self.address());
        masker
    }

    pub(super) fn route(&self, clients: u32) -> Result<Route, SetupError> {
        let access = &self.access;
        let url = match &self.place {
            Place::Url(url) => url,
            Place::Command(words) => {
                let mut command =
                    interop_process::command(words.first().map_or("", String::as_str));
                access.sandbox.as_ref().inspect(|sandbox| sandbox.home.confine(&mut command));
                command.args(words.iter().skip(1)).envs(access.env.iter().cloned());
                return Ok(Route::Process(command));
            }
        };
        let version = match (access.http1, access.http2 || access.shared) {
            (true, _) => HttpVersion::Http1,
            (_, true) => HttpVersion::Http2,
            _ => HttpVersion::Negotiated,
        };
        let headers = access.header.iter().cloned().collect();
        let endpoint =
            Endpoint::new(url, ClientOptions { headers, version, ..Default::default() })?;
        let sockets_each = match (endpoint.transport(), version) {
            (Transport::Ws, HttpVersion::Http2) => return Err(SetupError::NotHttp),
            (Transport::Ws, _) => 1,
            (_, HttpVersion::Http2) => u64::from(!access.shared),
            // Two event streams, and the POSTs.
            _ => 3,
        };
        let (needed, limit) = (u64::from(clients) * sockets_each + SPARE_FILES, raise_file_limit());
        if needed > limit {
            return Err(SetupError::FileLimit { clients, needed, limit });
        }
        match access.pid.filter(|pid| Usage::of(*pid).is_none()) {
            Some(pid) => Err(SetupError::NoProcess(pid)),
            None => Ok(Route::Server(endpoint)),
        }
    }

    fn address(&self) -> String {
        match &self.place {
            Place::Command(words) => interop_report::shell_line(words),
            Place::Url(url) => url.clone(),
        }
    }
}

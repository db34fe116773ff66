//! The agent under test: how to reach it, and what the first contact taught us.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use interop_engine::Stop;
use interop_judge::{Need, Requirement};
use interop_mock_model::{Sandbox, Script, Scripts, Server, marker};
use interop_wire::{ClientOptions, Connection, Endpoint, Error, Recorder, Side, Transport};
use serde_json::Value;
use tempfile::TempDir;
use uuid::Uuid;

use super::{AgentCheck, refusal};
use crate::{CheckError, Options};

/// What all the cases of one run share.
pub(super) struct Subject {
    pub settings: AgentCheck,
    pub options: Options,
    /// The `agentCapabilities` of the first handshake.
    pub capabilities: OnceLock<Value>,
    /// Set if no session can be had: why, and the code of the error that `session/new` gives.
    pub no_sessions: OnceLock<(Stop, Option<i64>)>,
    /// Set once a plain turn has worked: whether the agent said anything in it.
    pub speaks: OnceLock<bool>,
    /// Whether it answers an unknown extension request, which is the cheapest fence.
    pub answers_pings: AtomicBool,
    /// It gave no second session on one connection, so each case needs a connection of its own.
    pub has_one_session: AtomicBool,
    pub stderr_bytes: Arc<AtomicU64>,
    /// Set with `--mock-model`.
    pub sandbox: Option<Sandbox>,
    recorder: Recorder,
    endpoint: Option<Endpoint>,
    /// Without symlinks, so that the paths which an agent gives back compare equal.
    scratch: PathBuf,
    _scratch: TempDir,
}

impl Subject {
    pub fn new(
        settings: &AgentCheck,
        options: &Options,
        recorder: &Recorder,
    ) -> Result<Self, CheckError> {
        let endpoint = endpoint(settings, ClientOptions::default());
        let endpoint = endpoint.map_err(|error| CheckError::Usage(error.to_string()))?;
        let temporary = std::env::temp_dir();
        let guard = TempDir::with_prefix("acp-check-").map_err(CheckError::writing(&temporary))?;
        let sandbox = settings.mock_model.as_ref().map(Sandbox::start).transpose()?;
        let mut settings = settings.clone();
        if sandbox.is_some() {
            settings.prompt += &format!(" {}", marker(Scripts::USUAL));
            settings.long_prompt += &format!(" {}", marker(Scripts::SLOW));
        }
        Ok(Self {
            settings,
            sandbox,
            options: options.clone(),
            capabilities: OnceLock::new(),
            no_sessions: OnceLock::new(),
            speaks: OnceLock::new(),
            answers_pings: AtomicBool::new(false),
            has_one_session: AtomicBool::new(false),
            stderr_bytes: Arc::default(),
            recorder: recorder.clone(),
            endpoint,
            scratch: guard.path().canonicalize().map_err(CheckError::writing(&temporary))?,
            _scratch: guard,
        })
    }

    pub fn transport(&self) -> Transport {
        self.endpoint.as_ref().map_or(Transport::Stdio, Endpoint::transport)
    }

    /// Starts the agent or connects to it. `http` is for a client that behaves unusually.
    pub async fn connect(&self, http: Option<ClientOptions>) -> Result<Connection, Stop> {
        let unusual = http.map(|http| endpoint(&self.settings, http)).transpose()?.flatten();
        let connection = match unusual.as_ref().or(self.endpoint.as_ref()) {
            Some(endpoint) => {
                let limit = self.options.startup_timeout;
                let connecting = tokio::time::timeout(limit, endpoint.connect(&self.recorder));
                connecting.await.map_err(|_| Stop::timeout("the connection to open", limit))?
            }
            None => {
                let total = Arc::clone(&self.stderr_bytes);
                let count = move |line: &[u8]| {
                    total.fetch_add(line.len() as u64 + 1, Ordering::Relaxed);
                };
                let process = self.settings.process(self.sandbox.as_ref());
                interop_wire::spawn(process, &self.recorder, Some(Box::new(count)))
            }
        };
        connection.map_err(|error| match error {
            Error::Spawn { .. } | Error::Connect { .. } => Stop::blocked(error),
            Error::Status { status, .. } => refusal::of_start(status, error),
            _ => error.into(),
        })
    }

    /// The agent's model, if it is the mock.
    pub fn model(&self) -> Option<&Server> {
        self.sandbox.as_ref().map(|sandbox| &sandbox.model)
    }

    /// A prompt with these words. A real model may do what they ask; the mock plays the script.
    pub fn scripted(&self, words: &str, script: Script) -> String {
        self.model().map_or_else(|| words.to_owned(), |model| model.cue(script).prompt(words))
    }

    /// Whether the agent advertised the capability at this dotted path.
    pub fn offers(&self, path: &str) -> bool {
        self.capabilities.get().is_some_and(|capabilities| is_on(capabilities, path))
    }

    /// Whether the agent has the transport and the capabilities that a rule needs.
    pub fn is_bound_by(&self, rule: &Requirement) -> bool {
        rule.needs.iter().all(|need| match *need {
            Need::Transport(transport) => transport == self.transport(),
            Need::Capability(Side::Agent, path) => self.offers(path),
            Need::Capability(Side::Client, _) => true,
        })
    }

    /// The folder in which the agent may read and write through us.
    pub fn workspace(&self) -> PathBuf {
        self.scratch.join("work")
    }

    /// A new, empty folder for a session.
    pub fn new_cwd(&self) -> Result<String, Stop> {
        match &self.settings.remote_cwd {
            Some(folder) => Ok(folder.clone()),
            None => Ok(new_folder(&self.workspace())?.display().to_string()),
        }
    }

    /// A new, empty folder outside the workspace.
    pub fn new_private_folder(&self) -> Result<PathBuf, Stop> {
        new_folder(&self.scratch)
    }
}

/// Whether a capability is advertised: `true`, or an object.
pub(super) fn is_on(capabilities: &Value, path: &str) -> bool {
    let value = path.split('.').fold(capabilities, |value, key| &value[key]);
    value.is_object() || value == true
}

/// A word that is nowhere else, safe in a file name and in a shell.
pub(super) fn token() -> String {
    format!("acp-run-{:08x}", fastrand::u32(..))
}

/// The id of no session. It is a UUID because some agents refuse any other form outright.
pub(super) fn unknown_session() -> String {
    Uuid::new_v4().to_string()
}

/// Our own files cannot be written, for which the agent is not to blame.
pub(super) fn no_scratch(error: std::io::Error) -> Stop {
    Stop::blocked(format!("cannot write in the scratch folder: {error}"))
}

fn new_folder(parent: &Path) -> Result<PathBuf, Stop> {
    let folder = parent.join(token());
    fs::create_dir_all(&folder).map(|()| folder).map_err(no_scratch)
}

fn endpoint(settings: &AgentCheck, options: ClientOptions) -> Result<Option<Endpoint>, Error> {
    let headers = settings.header.iter().cloned().collect();
    let options = ClientOptions { headers, ..options };
    settings.url.as_deref().map(|url| Endpoint::new(url, options)).transpose()
}

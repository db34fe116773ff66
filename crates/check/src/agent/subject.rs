//! The agent under test: how to reach it, and what the first contact taught us.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use interop_engine::{Message, Stop};
use interop_judge::{Need, Requirement};
use interop_mock_model::{Cue, Home, Sandbox, Script, Scripts, Server, marker};
use interop_process::Daemons;
use interop_process::files::real_path;
use interop_protocol::{Capability, Offer, Version};
use interop_report::Run;
use interop_wire::{
    ClientOptions, Connection, Endpoint, Error, HttpVersion, Recorder, Redirect, Side, Transport,
};
use serde_json::Value;

use tempfile::TempDir;
use uuid::Uuid;

use super::clean_up::Changes;
use super::{AgentCheck, refusal};
use crate::versions::Attempt;
use crate::{CheckError, Options, lock};

/// What all the cases of one run share.
pub(super) struct Subject {
    /// The version that this run speaks.
    pub version: Version,
    pub versions: Arc<KnownVersions>,
    pub settings: AgentCheck,
    pub options: Options,
    /// What the agent said of itself in the first handshake.
    pub offer: OnceLock<Offer>,
    /// Set if no session can be had: why, and the code of the error that `session/new` gives.
    pub no_sessions: OnceLock<(Stop, Option<i64>)>,
    /// Set once a plain turn has worked: whether the agent said anything in it.
    pub speaks: OnceLock<bool>,
    /// Whether it answers an unknown extension request, which is the cheapest fence.
    pub answers_pings: AtomicBool,
    /// It gave no second session on one connection, so each case needs a connection of its own.
    pub has_one_session: AtomicBool,
    /// Set once a plain turn has failed after the first had worked.
    pub outage: OnceLock<Stop>,
    /// Set once an errand that was allowed has been done.
    pub does_errands: AtomicBool,
    /// How many cancels the agent has read in good time, and yet finished its turn.
    pub ignored_cancels: AtomicUsize,
    /// The cases in which a cancel or a close did not end a turn while the model was silent, by the
    /// rule that this breaks.
    pub stalled_cancels: Mutex<BTreeMap<&'static str, BTreeSet<String>>>,
    pub changes: Changes,
    /// What the agent's processes have left running, which later ones may share.
    pub daemons: Daemons,
    /// The last redirect that a connection has met.
    pub redirect: Mutex<Option<Redirect>>,
    pub stderr_bytes: Arc<AtomicU64>,
    /// Set with `--mock-model`.
    pub sandbox: Option<Sandbox>,
    pub recorder: Recorder,
    route: Mutex<Option<Route>>,
    /// Without symlinks, so that the paths which an agent gives back compare equal.
    scratch: PathBuf,
    _scratch: TempDir,
}

/// What a run has found out about the agent's versions.
#[derive(Default)]
pub(super) struct KnownVersions {
    /// It does not speak the version of the run.
    pub is_refused: AtomicBool,
    pub speaks_later: AtomicBool,
    /// No other run counts beside it.
    pub is_only_run: bool,
}

impl KnownVersions {
    /// A run, and what it has found out.
    pub async fn attempt(
        is_only_run: bool,
        run: impl AsyncFnOnce(&Arc<Self>) -> Result<Run, CheckError>,
    ) -> Result<Attempt, CheckError> {
        let known = Arc::new(Self { is_only_run, ..Self::default() });
        let run = run(&known).await?;
        let [is_refused, speaks_later] =
            [&known.is_refused, &known.speaks_later].map(|it| it.load(Ordering::Relaxed));
        Ok(Attempt { run, is_refused, speaks_later })
    }
}

/// How the server is reached. The first contact may change it.
struct Route {
    url: String,
    version: HttpVersion,
    endpoint: Endpoint,
}

impl Subject {
    pub fn new(
        version: Version,
        settings: &AgentCheck,
        options: &Options,
        recorder: &Recorder,
    ) -> Result<Self, CheckError> {
        let http = if settings.http2 { HttpVersion::Http2 } else { HttpVersion::Negotiated };
        let route = settings.url.as_deref().map(|url| Route::new(settings, url, http)).transpose();
        let route = route.map_err(|error| CheckError::Usage(error.to_string()))?;
        if settings.http2
            && route.as_ref().is_some_and(|it| it.endpoint.transport() != Transport::Http)
        {
            return Err(CheckError::Usage("--http2 needs an http:// or https:// URL".to_owned()));
        }
        for (name, value) in &settings.header {
            recorder.learn_header(name.as_str(), value.as_bytes());
        }
        let temporary = std::env::temp_dir();
        let guard = TempDir::with_prefix("acp-check-").map_err(CheckError::writing(&temporary))?;
        let sandbox = settings.mock_model.as_ref().map(Sandbox::start).transpose()?;
        let mut settings = settings.clone();
        if sandbox.is_some() {
            settings.prompt += &format!(" {}", marker(Scripts::USUAL));
            settings.long_prompt += &format!(" {}", marker(Scripts::SLOW));
        }
        Ok(Self {
            version,
            versions: Arc::default(),
            settings,
            sandbox,
            options: options.clone(),
            offer: OnceLock::new(),
            no_sessions: OnceLock::new(),
            speaks: OnceLock::new(),
            answers_pings: AtomicBool::new(false),
            has_one_session: AtomicBool::new(false),
            outage: OnceLock::new(),
            does_errands: AtomicBool::new(false),
            ignored_cancels: AtomicUsize::new(0),
            stalled_cancels: Mutex::default(),
            changes: Changes::default(),
            daemons: Daemons::default(),
            redirect: Mutex::default(),
            stderr_bytes: Arc::default(),
            recorder: recorder.clone(),
            route: Mutex::new(route),
            scratch: real_path(guard.path()).map_err(CheckError::writing(&temporary))?,
            _scratch: guard,
        })
    }

    pub fn transport(&self) -> Transport {
        lock(&self.route).as_ref().map_or(Transport::Stdio, |route| route.endpoint.transport())
    }

    /// Goes to the address of this redirect from now on, if it keeps the request and the origin.
    pub fn follow(&self, redirect: &Redirect) -> bool {
        self.reroute(|route| {
            Some((
                route.endpoint.moved_to(&redirect.location).filter(|_| redirect.keeps_request())?,
                route.version,
            ))
        })
    }

    /// Speaks this version of HTTP from now on. False if that changes nothing.
    pub fn use_version(&self, version: HttpVersion) -> bool {
        self.reroute(|route| (route.version != version).then(|| (route.url.clone(), version)))
    }

    fn reroute(&self, change: impl FnOnce(&Route) -> Option<(String, HttpVersion)>) -> bool {
        let mut route = lock(&self.route);
        let changed = route.as_ref().and_then(change);
        let new = changed.and_then(|(url, version)| Route::new(&self.settings, &url, version).ok());
        new.map(|new| *route = Some(new)).is_some()
    }

    /// Starts the agent or connects to it. `http` is for a client that behaves unusually, and
    /// `home` for another home than the usual one.
    pub async fn connect(
        &self,
        http: Option<ClientOptions>,
        home: Option<&Home>,
        recorder: &Recorder,
    ) -> Result<Connection, Stop> {
        let endpoint = lock(&self.route).as_ref().map(|route| match http {
            Some(http) => route.endpoint_with(&self.settings, http),
            None => Ok(route.endpoint.clone()),
        });
        let connection = match endpoint.transpose()? {
            Some(endpoint) => {
                let limit = self.options.startup_timeout;
                let connecting = tokio::time::timeout(limit, endpoint.connect(recorder));
                connecting.await.map_err(|_| Stop::timeout("the connection to open", limit))?
            }
            None => {
                let total = Arc::clone(&self.stderr_bytes);
                let count = move |line: &[u8]| {
                    total.fetch_add(line.len() as u64 + 1, Ordering::Relaxed);
                };
                let process =
                    self.settings.process(home.or(self.sandbox.as_ref().map(|it| &it.home)));
                interop_wire::spawn_among(&self.daemons, process, recorder, Some(Box::new(count)))
            }
        };
        connection.map_err(|error| match error {
            Error::Spawn { .. } | Error::Connect { .. } => Stop::blocked(error),
            Error::Redirect(redirect) => self.redirected(redirect),
            Error::Status { status, .. } => refusal::of_start(status, error),
            _ => error.into(),
        })
    }

    /// The agent's URL with other options, for a connection that the check does not keep.
    pub fn endpoint(&self, options: ClientOptions) -> Option<Result<Endpoint, Error>> {
        lock(&self.route).as_ref().map(|route| route.endpoint_with(&self.settings, options))
    }

    /// Notes that a connection has met this redirect, which ends it.
    pub fn redirected(&self, redirect: Redirect) -> Stop {
        let stop = Stop::blocked(format!("{redirect}; if that is the agent, pass it as --url"));
        *lock(&self.redirect) = Some(redirect);
        stop
    }

    /// The folder in which the agent was started, if we started it.
    pub fn launch_folder(&self) -> Option<PathBuf> {
        std::env::current_dir().ok().filter(|_| self.transport() == Transport::Stdio)
    }

    /// The agent's model, if it is the mock.
    pub fn model(&self) -> Option<&Server> {
        self.sandbox.as_ref().map(|sandbox| &sandbox.model)
    }

    /// A prompt with these words. A real model may do what they ask; the mock plays the script.
    pub fn scripted(&self, words: &str, script: Script) -> (String, Option<Cue>) {
        let cue = self.model().map(|model| model.cue(script));
        (cue.as_ref().map_or_else(|| words.to_owned(), |cue| cue.prompt(words)), cue)
    }

    /// Notes if this answer to `initialize` shows that the agent speaks a later version.
    pub fn note_versions(&self, answer: &Message) {
        let later = Version::V2;
        // An agent that merely repeats the number does not have that version's form.
        let has_chosen = answer["result"]["protocolVersion"] == later.number()
            && answer["result"][later.info_key(Side::Agent)].is_object();
        let mut supported = answer["error"]["data"]["supported"].as_array().into_iter().flatten();
        if self.version < later && (has_chosen || supported.any(|it| *it == later.number())) {
            self.versions.speaks_later.store(true, Ordering::Relaxed);
        }
    }

    /// Whether the agent has this feature.
    pub fn offers(&self, capability: Capability) -> bool {
        self.offer.get().is_some_and(|offer| offer.has(capability))
    }

    /// Every stable capability of a client.
    pub fn all_capabilities(&self) -> Value {
        self.version.advertise_all(Side::Client)
    }

    /// Whether the agent has the transport and the capabilities that a rule needs.
    pub fn is_bound_by(&self, rule: &Requirement) -> bool {
        rule.needs.iter().all(|need| match *need {
            Need::Transport(transport) => transport == self.transport(),
            Need::Capability(it) => it.side() == Side::Client || self.offers(it),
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

/// A word that is nowhere else, safe in a file name and in a shell.
pub(super) fn token() -> String {
    format!("acp-run-{:08x}", fastrand::u32(..))
}

/// The id of no session. It is a UUID because some agents refuse any other form outright.
pub(super) fn unknown_session() -> String {
    Uuid::new_v4().to_string()
}

/// Why a script could not be played, if the mock had to leave out one of its calls.
pub(super) fn missing_tool(cue: &Cue) -> Option<Stop> {
    let job = cue.dropped()?;
    let advice = "if it has one, name it under `tools` in a preset file";
    Some(Stop::unexercised(format!("the mock found no {job} tool among the agent's; {advice}")))
}

/// Our own files cannot be written, for which the agent is not to blame.
pub(super) fn no_scratch(error: std::io::Error) -> Stop {
    Stop::blocked(format!("cannot write in the scratch folder: {error}"))
}

fn new_folder(parent: &Path) -> Result<PathBuf, Stop> {
    let folder = parent.join(token());
    fs::create_dir_all(&folder).map(|()| folder).map_err(no_scratch)
}

impl Route {
    fn new(settings: &AgentCheck, url: &str, version: HttpVersion) -> Result<Self, Error> {
        let headers = settings.header.iter().cloned().collect();
        let endpoint =
            Endpoint::new(url, ClientOptions { headers, version, ..Default::default() })?;
        Ok(Self { url: url.to_owned(), version, endpoint })
    }

    /// The same server for a client with these options, in our version of HTTP unless they name one.
    fn endpoint_with(
        &self,
        settings: &AgentCheck,
        options: ClientOptions,
    ) -> Result<Endpoint, Error> {
        let headers = settings.header.iter().cloned().collect();
        let version =
            if options.version == HttpVersion::Negotiated { self.version } else { options.version };
        Endpoint::new(&self.url, ClientOptions { headers, version, ..options })
    }
}

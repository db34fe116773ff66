//! The live run: four steps against an agent with its real model, at the cost of one prompt.
//!
//! It never calls `authenticate`, which could change the user's stored login.

mod credentials;

use std::collections::BTreeMap;
use std::io::{self, Write};

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use interop_contract::{Figures, StepLine, relayed};
use interop_engine::{CaseResult, Stop, Watch};
use interop_input::seconds;
use interop_mock_model::Preset;
use interop_protocol::{Version, code, method};
use interop_report::{Progress, above_progress};
use interop_transcript::{Masker, Recorder};
use serde_json::{Value, json};
use tempfile::TempDir;

pub use self::credentials::Auth;

use super::AgentCheck;
use super::client::{Client, Session};
use super::subject::Subject;
use crate::{CheckError, Options, lock};

const CLOSE_LIMIT: Duration = Duration::from_secs(15);
const OUT_OF_TIME: u8 = 3;

/// An agent, and what a live run may use and wait for.
#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub struct LiveRun {
    /// The agent's command line
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
    /// Names the agent's keys and login: a preset's name or file
    #[arg(long, value_parser = Preset::find)]
    preset: Preset,
    /// Which credentials the agent gets
    #[arg(long, value_name = "MODE", env = "SMOKE_AUTH_MODE")]
    auth: Auth,
    /// The one prompt
    #[arg(long, value_name = "TEXT", env = "SMOKE_PROMPT")]
    #[arg(default_value = "Reply with exactly one word: pong")]
    prompt: String,
    /// Seconds for the handshake
    #[arg(long, env = "SMOKE_INIT_TIMEOUT", default_value = "120", value_parser = seconds)]
    init_timeout: Duration,
    /// Seconds for the session
    #[arg(long, env = "SMOKE_SESSION_TIMEOUT", default_value = "90", value_parser = seconds)]
    session_timeout: Duration,
    /// Seconds for the turn
    #[arg(long, env = "SMOKE_PROMPT_TIMEOUT", default_value = "180", value_parser = seconds)]
    prompt_timeout: Duration,
    /// Seconds for the whole run, after which the exit code is 3
    #[arg(long, env = "SMOKE_TOTAL_TIMEOUT", default_value = "300", value_parser = seconds)]
    total_timeout: Duration,
}

/// Prints lines, with the values of key-like variables masked.
#[derive(Clone)]
struct Console(Arc<Mutex<Masker>>);

/// A run under way.
struct Steps<'a> {
    run: &'a LiveRun,
    client: Client,
    watch: Watch,
    console: Console,
    has_credentials: bool,
    updates: usize,
    counts: BTreeMap<&'static str, usize>,
    facts: Vec<(&'static str, String)>,
    step_began: Instant,
}

impl LiveRun {
    /// Prints a STEP line for each step and a RESULT line, and returns the exit code.
    pub async fn run(&self) -> Result<u8, CheckError> {
        let auth = self.auth.settled(&self.preset.credentials)?;
        let home = TempDir::new().map_err(CheckError::writing(&std::env::temp_dir()))?;
        let agent =
            AgentCheck { turn_timeout: self.total_timeout, ..AgentCheck::command(&self.command) };
        let options = Options { startup_timeout: self.init_timeout, ..Options::default() };
        let subject = Arc::new(Subject::new(Version::V1, &agent, &options, &Recorder::default())?);
        let mut command = interop_process::command(&self.command[0]);
        command.args(&self.command[1..]);
        auth.restrict(&mut command, &self.preset.credentials, home.path())
            .map_err(CheckError::writing(home.path()))?;

        let console = Console::new();
        let _line = Progress::new("talking to the agent");
        console.say(&format!("credentials: {}", auth.name()));
        let relay = console.clone();
        let relay =
            Box::new(move |line: &[u8]| relay.say(&relayed(&String::from_utf8_lossy(line))));
        let connection = interop_wire::spawn(command, &Recorder::default(), Some(relay));
        let connection = connection.map_err(|error| CheckError::Usage(error.to_string()))?;
        let (client, watch) = Client::over(connection, &subject, json!({}));
        let mut steps = Steps {
            run: self,
            client,
            watch,
            console,
            has_credentials: auth != Auth::None,
            updates: 0,
            counts: [("pass", 0), ("fail", 0), ("skip", 0)].into(),
            facts: Vec::new(),
            step_began: Instant::now(),
        };
        let is_late = tokio::time::timeout(self.total_timeout, steps.talk()).await.is_err();
        if is_late {
            steps.report("total", Err(Stop::timeout("the run to end", self.total_timeout)));
        }
        let closed = steps.client.peer.within(CLOSE_LIMIT).close().await;
        steps.report("close", closed.map(|()| "no process of the agent is left".to_owned()));
        steps.conclude();
        Ok(if is_late { OUT_OF_TIME } else { (steps.counts["fail"] > 0).into() })
    }
}

impl Steps<'_> {
    async fn talk(&mut self) {
        let greeted = self.initialize().await;
        if !self.report("initialize", greeted) {
            self.skip("session/new", "there was no handshake");
            return self.skip("prompt", "there was no handshake");
        }
        let session = self.new_session().await;
        let seen = |session: &Option<Session>| match session {
            None => "the agent wants a login, and has none".to_owned(),
            Some(session) => format!("session {:?}", session.id),
        };
        self.report("session/new", session.as_ref().map(seen).map_err(Stop::clone));
        match session {
            Ok(Some(session)) if self.has_credentials => {
                let turn = self.prompt(&session).await;
                self.report("prompt", turn);
            }
            Ok(_) => self.skip("prompt", "there are no credentials"),
            Err(_) => self.skip("prompt", "there is no session"),
        }
    }

    async fn initialize(&mut self) -> CaseResult {
        let (answer, wanted) = (self.client.initialize(Value::Null).await?, self.client.version);
        let result = &answer["result"];
        let version = result["protocolVersion"].as_i64();
        self.facts.extend(version.map(|version| ("protocol_version", version.to_string())));
        if version.and_then(Version::of) != Some(wanted) {
            return Err(Stop::wanted(format_args!("protocol version {wanted}"), &answer));
        }
        let methods = result["authMethods"].as_array().map_or(0, Vec::len);
        self.facts.push(("auth_methods", methods.to_string()));
        Ok(format!("protocol version {wanted}"))
    }

    /// `None` if the agent rightly wants credentials.
    async fn new_session(&mut self) -> Result<Option<Session>, Stop> {
        let client = self.client.within(self.run.session_timeout);
        let (answer, session) = client.try_session(Value::Null).await?;
        let wants_login = answer.error_code() == Some(code::AUTH_REQUIRED);
        if session.is_some() || wants_login {
            self.facts
                .push(("session_new", if wants_login { "auth_required" } else { "ok" }.into()));
        }
        match session.is_some() || wants_login && !self.has_credentials {
            true => Ok(session),
            false => Err(Stop::wanted("a session", &answer)),
        }
    }

    async fn prompt(&mut self, session: &Session) -> CaseResult {
        let (before, limit) = (self.count_updates(), self.run.prompt_timeout);
        let mut turn = self.client.prompt(session, &self.run.prompt).await?;
        let end = tokio::time::timeout(limit, turn.end()).await;
        let end = end.map_err(|_| Stop::timeout("the end of the turn", limit))??;
        let reason = end.reason.clone().ok_or_else(|| end.instead_of("a stop reason"))?;
        self.facts.push(("stop_reason", reason.clone()));
        match self.count_updates() - before {
            0 => Err(Stop::wrong("the turn had no update")),
            updates => Ok(format!("{updates} updates, then {reason}")),
        }
    }

    /// How many updates have come since the start.
    fn count_updates(&mut self) -> usize {
        let seen = self.watch.drain();
        self.updates += seen.iter().filter(|it| it.method() == Some(method::UPDATE)).count();
        self.updates
    }

    /// Says how the step went, and returns whether it passed.
    fn report(&mut self, id: &str, verdict: CaseResult) -> bool {
        // Masked before the line is shortened, which could cut a key in two.
        let verdict = verdict.map_err(|stop| self.console.masked(&stop.detail));
        let began = std::mem::replace(&mut self.step_began, Instant::now());
        self.console.say(&StepLine::new(id, &verdict, began.elapsed()).to_string());
        *self.counts.entry(if verdict.is_ok() { "pass" } else { "fail" }).or_default() += 1;
        verdict.is_ok()
    }

    fn skip(&mut self, id: &str, why: &str) {
        self.console.say(&format!("STEP {id} SKIP -> {why}"));
        *self.counts.entry("skip").or_default() += 1;
    }

    fn conclude(&mut self) {
        let updates = ("updates_total", self.count_updates());
        let counts = self.counts.clone().into_iter().chain([updates]);
        let figures = counts.map(|(key, count)| (key, count.to_string())).chain(self.facts.clone());
        self.console.say(&Figures::result_line(figures));
    }
}

impl Console {
    fn new() -> Self {
        Self(Arc::new(Mutex::new(Masker::of_environment())))
    }

    fn masked(&self, text: &str) -> String {
        lock(&self.0).text(text)
    }

    fn say(&self, line: &str) {
        // With nobody to read it, the exit code still tells.
        let _ = above_progress(|| writeln!(io::stdout(), "{}", self.masked(line)));
    }
}

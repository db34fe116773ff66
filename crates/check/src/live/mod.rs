//! The live run: four steps against an agent with its real model, at the cost of one prompt.
//!
//! It never calls `authenticate`, which could change the user's stored login.

mod credentials;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use interop_contract::{Figures, StepLine, relayed};
use interop_engine::{CaseResult, Handler, Message, Peer, PeerOptions, RpcError, Stop};
use interop_input::seconds;
use interop_mock_model::Preset;
use interop_transcript::{Masker, Recorder};
use serde_json::{Value, json};
use tempfile::TempDir;

pub use self::credentials::Auth;
use crate::agent::{AUTH_REQUIRED, VERSION};
use crate::{CheckError, lock};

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
    peer: Peer,
    console: Console,
    has_credentials: bool,
    updates: Arc<AtomicUsize>,
    counts: BTreeMap<&'static str, usize>,
    facts: Vec<(&'static str, String)>,
    step_began: Instant,
}

impl LiveRun {
    /// Prints a STEP line for each step and a RESULT line, and returns the exit code.
    pub async fn run(&self) -> Result<u8, CheckError> {
        let auth = self.auth.settled(&self.preset.credentials)?;
        let folder = || TempDir::new().map_err(CheckError::writing(&std::env::temp_dir()));
        let (home, cwd) = (folder()?, folder()?);
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        auth.restrict(&mut command, &self.preset.credentials, home.path());

        let console = Console::new();
        console.say(&format!("credentials: {}", auth.name()));
        let relay = console.clone();
        let relay =
            Box::new(move |line: &[u8]| relay.say(&relayed(&String::from_utf8_lossy(line))));
        let connection = interop_wire::spawn(command, &Recorder::default(), Some(relay));
        let connection = connection.map_err(|error| CheckError::Usage(error.to_string()))?;
        let updates = Arc::default();
        let options = PeerOptions { handler: handler(&updates), ..PeerOptions::default() };
        let mut steps = Steps {
            run: self,
            peer: Peer::new(connection, options),
            console,
            has_credentials: auth != Auth::None,
            updates,
            counts: [("pass", 0), ("fail", 0), ("skip", 0)].into(),
            facts: Vec::new(),
            step_began: Instant::now(),
        };
        let is_late =
            tokio::time::timeout(self.total_timeout, steps.talk(cwd.path())).await.is_err();
        if is_late {
            steps.report("total", Err(Stop::timeout("the run to end", self.total_timeout)));
        }
        let closed = steps.peer.within(CLOSE_LIMIT).close().await;
        steps.report("close", closed.map(|()| "no process of the agent is left".to_owned()));
        steps.conclude();
        Ok(if is_late { OUT_OF_TIME } else { (steps.counts["fail"] > 0).into() })
    }
}

/// A client with no capabilities, which grants nothing.
fn handler(updates: &Arc<AtomicUsize>) -> Handler {
    let updates = Arc::clone(updates);
    Handler::new(move |_, call: Arc<Message>| {
        updates.fetch_add((call.method() == Some("session/update")).into(), Ordering::Relaxed);
        std::future::ready(Some(match call.method() {
            Some("session/request_permission") => Ok(json!({"outcome": {"outcome": "cancelled"}})),
            _ => Err(RpcError::method_not_found()),
        }))
    })
}

impl Steps<'_> {
    async fn talk(&mut self, cwd: &Path) {
        let greeted = self.initialize().await;
        if !self.report("initialize", greeted) {
            self.skip("session/new", "there was no handshake");
            return self.skip("prompt", "there was no handshake");
        }
        let session = self.new_session(cwd).await;
        let seen = |id: &Value| match id.is_null() {
            true => "the agent wants a login, and has none".to_owned(),
            false => format!("session {id}"),
        };
        self.report("session/new", session.as_ref().map(seen).map_err(Stop::clone));
        match session {
            Ok(id) if self.has_credentials => {
                let turn = self.prompt(id).await;
                self.report("prompt", turn);
            }
            Ok(_) => self.skip("prompt", "there are no credentials"),
            Err(_) => self.skip("prompt", "there is no session"),
        }
    }

    async fn initialize(&mut self) -> CaseResult {
        let params = json!({"protocolVersion": VERSION, "clientCapabilities": {}});
        let answer = self.peer.within(self.run.init_timeout).call("initialize", params).await?;
        let result = &answer["result"];
        let version = result["protocolVersion"].as_u64();
        self.facts.extend(version.map(|version| ("protocol_version", version.to_string())));
        if version != Some(VERSION) {
            return Err(Stop::wanted(format_args!("protocol version {VERSION}"), &answer));
        }
        let methods = result["authMethods"].as_array().map_or(0, Vec::len);
        self.facts.push(("auth_methods", methods.to_string()));
        Ok(format!("protocol version {VERSION}"))
    }

    /// The session's id, or null if the agent rightly wants credentials.
    async fn new_session(&mut self, cwd: &Path) -> Result<Value, Stop> {
        let params = json!({"cwd": cwd.to_string_lossy(), "mcpServers": []});
        let answer = self.peer.within(self.run.session_timeout).call("session/new", params).await?;
        let id = &answer["result"]["sessionId"];
        let wants_login = answer.error_code() == Some(AUTH_REQUIRED);
        if id.is_string() || wants_login {
            self.facts
                .push(("session_new", if wants_login { "auth_required" } else { "ok" }.into()));
        }
        match id.is_string() || wants_login && !self.has_credentials {
            true => Ok(id.clone()),
            false => Err(Stop::wanted("a session", &answer)),
        }
    }

    async fn prompt(&mut self, session: Value) -> CaseResult {
        let before = self.updates.load(Ordering::Relaxed);
        let prompt = [json!({"type": "text", "text": self.run.prompt})];
        let params = json!({"sessionId": session, "prompt": prompt});
        let answer =
            self.peer.within(self.run.prompt_timeout).call("session/prompt", params).await?;
        let reason = answer["result"]["stopReason"].as_str();
        let reason = reason.ok_or_else(|| Stop::wanted("a stop reason", &answer))?;
        self.facts.push(("stop_reason", reason.to_owned()));
        match self.updates.load(Ordering::Relaxed) - before {
            0 => Err(Stop::wrong("the turn had no update")),
            updates => Ok(format!("{updates} updates, then {reason}")),
        }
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

    fn conclude(&self) {
        let updates = ("updates_total", self.updates.load(Ordering::Relaxed));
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
        let _ = writeln!(io::stdout(), "{}", self.masked(line));
    }
}

//! One process of the plugin under test.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use interop_engine::{Message, Peer, PeerOptions, Stop, Watch};
use interop_report::{Status, shortened};
use interop_transcript::{Recorder, What};
use interop_wire::{Connection, Link};
use serde_json::{Value, json};

use crate::PluginCheck;
use crate::mocks::Mocks;
use crate::protocol::{self, NO_PARAMS, OBJECT, TEXT, Type, require};

/// How much of a line of stderr a failure quotes, in characters.
const QUOTED: usize = 200;

/// A plugin that can be started any number of times.
pub(crate) struct Launcher {
    pub settings: PluginCheck,
    pub recorder: Recorder,
    pub startup_timeout: Duration,
    pub timeout: Duration,
}

impl Launcher {
    /// Starts it for a case, among mocks that play this script, with `flags` after its own words.
    pub fn spawn(
        &self,
        case: &str,
        script: &str,
        flags: &[&str],
    ) -> Result<(Connection, Mocks), Stop> {
        let mocks = Mocks::start(script)?;
        let mut command = mocks.command(&self.settings.command, &self.settings.env);
        command.args(flags);
        let connection = interop_wire::spawn(command, &self.recorder, None);
        let connection = connection.map_err(Stop::blocked)?;
        connection.link.log().record(|| What::Case { name: case.to_owned() });
        Ok((connection, mocks))
    }

    /// As [`spawn`](Self::spawn), for a conversation. The watch sees all that the plugin sends.
    pub fn start(&self, case: &str, script: &str) -> Result<(Plugin, Watch), Stop> {
        let (connection, mocks) = self.spawn(case, script, &[])?;
        let started = Instant::now();
        let options = PeerOptions { timeout: self.timeout, ..PeerOptions::default() };
        let (peer, watch) = Peer::watched(connection, options);
        let (startup_timeout, greeting) = (self.startup_timeout, OnceLock::new());
        Ok((Plugin { peer, mocks, startup_timeout, started, greeting }, watch))
    }
}

/// A running plugin.
pub(crate) struct Plugin {
    pub peer: Peer,
    pub mocks: Mocks,
    startup_timeout: Duration,
    started: Instant,
    greeting: OnceLock<Arc<Message>>,
}

impl Plugin {
    /// The first half of the handshake.
    pub async fn initialize(&self) -> Result<Arc<Message>, Stop> {
        let project =
            json!({"project_root": self.mocks.folder().to_string_lossy(), "repo_scope": "acp-run"});
        let params = json!({
            "protocol_version": protocol::VERSION,
            "host_info": {"name": "acp-run", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {"streaming": true, "progress": true, "cancellation": true},
            // The kinds of protocol 1.1 refuse to start without it, and the others ignore it.
            "init_extensions": {"project_binding": project},
        });
        let answer = self.peer.within(self.startup_timeout).call("initialize", params).await?;
        let members = [
            ("result", OBJECT),
            ("result.protocol_version", TEXT),
            ("result.plugin_info.name", TEXT),
            ("result.plugin_info.version", TEXT),
            ("result.plugin_info.plugin_kind", TEXT),
            ("result.capabilities", OBJECT),
        ];
        require(&answer, &members)?;
        let version = answer["result"]["protocol_version"].as_str().unwrap_or_default();
        if version.split('.').next() != protocol::VERSION.split('.').next() {
            let ours = protocol::VERSION;
            return Err(Stop::blocked(format!(
                "the plugin speaks protocol {version}, and we {ours}"
            )));
        }
        Ok(Arc::clone(self.greeting.get_or_init(|| answer)))
    }

    /// The second half.
    pub async fn initialized(&self) -> Result<(), Stop> {
        self.peer.notify("initialized", NO_PARAMS).await
    }

    /// A short time limit, stretched by as much as this machine and plugin were slow to start.
    pub fn stretched(&self, limit: Duration) -> Duration {
        let greeted = self.greeting.get().map(|it| it.at.saturating_duration_since(self.started));
        (limit + 2 * greeted.unwrap_or_default()).min(self.peer.timeout().max(limit))
    }

    /// The strings in a list among its capabilities.
    pub fn advertised(&self, list: &str) -> impl Iterator<Item = &str> {
        let items =
            self.greeting.get().and_then(|it| it["result"]["capabilities"][list].as_array());
        items.into_iter().flatten().filter_map(Value::as_str)
    }

    pub fn offers(&self, method: &str) -> bool {
        self.advertised("methods").any(|it| it == method)
    }

    /// Skips the case unless the plugin advertises this.
    pub fn needs(&self, method: &str) -> Result<(), Stop> {
        let why = || Stop::skipped(format!("the plugin does not advertise {method}"));
        self.offers(method).then_some(()).ok_or_else(why)
    }

    /// Makes a request that has to succeed, and requires these members of its response.
    pub async fn ask(
        &self,
        method: &str,
        params: Value,
        members: &[(&str, Type)],
    ) -> Result<Arc<Message>, Stop> {
        let answer = self.peer.call(method, params).await?;
        if answer.result().is_none() {
            return Err(Stop::wanted(format_args!("a result for {method}"), &answer).at("error"));
        }
        require(&answer, members).map(|()| answer)
    }

    /// Ends the process, and adds its last words to a failure.
    pub async fn end<T>(&self, outcome: Result<T, Stop>) -> Result<T, Stop> {
        // How a plugin ends is judged by one case, and not by all.
        let _ = self.peer.close().await;
        outcome.map_err(|stop| with_last_words(stop, self.peer.link()))
    }
}

/// Adds the last line of a process's standard error to a failure.
pub(crate) fn with_last_words(mut stop: Stop, link: &Link) -> Stop {
    if let Some(line) = link.stderr_tail().last().filter(|_| stop.status() == Status::Fail) {
        stop.detail += &format!("; its stderr ends: {}", shortened(line, QUOTED));
    }
    stop
}

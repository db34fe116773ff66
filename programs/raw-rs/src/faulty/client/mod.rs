//! The faulty client. It sends one prompt, prints the answer and exits. With no fault it advertises
//! every stable capability, and uses all that its agent offers.
//!
//! The table's targets name a frame by its method, also when it is the response to one. A response
//! that the client hears can be misheard, `die` ends the client at it, and `ignore` makes it hang.

mod conversation;
mod services;
mod terminals;
mod transport;

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::time::Duration;

use interop_engine::{Handler, Peer, PeerOptions, RpcError, Stop, StopKind};
use interop_protocol::Version;
use serde_json::{Value, json};
use tokio::sync::{Notify, SetOnce};

use self::terminals::Terminals;
use super::{Fault, Faults};
use crate::meet::Reach;

/// The faults that the client can have.
pub fn faults() -> &'static Faults {
    static TABLE: LazyLock<Faults> = LazyLock::new(|| Faults::parse(include_str!("faults.txt")));
    &TABLE
}

/// The flags that turn the client role into the faulty client.
#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct FaultArgs {
    /// Be a one-prompt client with this one fault; `none` gives the same client without any
    #[arg(long, value_name = "NAME", value_parser = |name: &str| faults().known(name))]
    pub fault: Option<String>,
    /// The version of ACP that the faulty client speaks [default: the first that has the fault]
    #[arg(long, value_name = "VERSION", requires = "fault", value_parser = version)]
    pub protocol: Option<Version>,
    /// Print the faults, each with the rules that it breaks
    #[arg(long, conflicts_with = "fault")]
    pub list_faults: bool,
}

fn version(text: &str) -> Result<Version, &'static str> {
    text.parse().ok().and_then(Version::of).ok_or("expected 1 or 2")
}

struct Client {
    fault: &'static Fault,
    version: Version,
    /// The session's folder, and the only one whose files the agent can reach.
    cwd: PathBuf,
    terminals: Terminals,
    state: Mutex<State>,
    cancelled: SetOnce<()>,
    /// In version 2: the work has ended, and whether it failed.
    idle: SetOnce<bool>,
    /// The agent has withdrawn a request.
    withdrawal: Notify,
    crashed: SetOnce<()>,
}

#[derive(Default)]
struct State {
    has_prompted: bool,
    has_loaded: bool,
    /// How many permission requests of a group have come.
    dialogs: usize,
    last_text: String,
    tool_calls: HashSet<Value>,
    is_working: bool,
    has_result: bool,
    /// Since the last request.
    updates_in_a_row: usize,
    withdrawn: Vec<Value>,
    /// The result of the last read of each file, and the files that were then written.
    read: HashMap<String, Value>,
    refreshed: HashSet<String>,

    killed: HashSet<String>,
}

/// Plays the client to its end. An error is its exit with a failure.
pub(crate) async fn run(name: &str, version: Option<Version>, reach: &Reach) -> anyhow::Result<()> {
    let fault = faults().find(name, version).map_err(anyhow::Error::msg)?;
    if let Some(only) = fault.transport.filter(|&only| only != reach.transport) {
        anyhow::bail!("the fault `{}` needs --transport {only}", fault.name);
    }
    let scratch = tempfile::tempdir()?;
    let (terminals, state, cancelled, idle, withdrawal, crashed) = Default::default();
    let cwd = interop_process::files::real_path(scratch.path())?;
    let client = Arc::new(Client {
        fault,
        version: fault.version,
        cwd,
        terminals,
        state,
        cancelled,
        idle,
        withdrawal,
        crashed,
    });
    let mut outcome = client.connect(reach).await?;
    // It comes back once for a session that it has loaded.
    if outcome.as_ref().is_err_and(|stop| stop.kind == StopKind::Closed)
        && client.state().has_loaded
    {
        *client.state() = State { has_loaded: true, ..State::default() };
        outcome = client.connect(reach).await?;
    }
    if fault.is("hides-failures") {
        return Ok(());
    }
    Ok(outcome?)
}

impl Client {
    /// Holds one conversation. The error is a crash.
    async fn connect(self: &Arc<Self>, reach: &Reach) -> anyhow::Result<Result<(), Stop>> {
        let (fault, server) = (self.fault, Arc::clone(self));
        let (connection, mut agent) = transport::connect(fault, reach).await?;
        let handler = Handler::new(move |peer, call| Arc::clone(&server).serve(peer, call));
        let timeout = Duration::from_secs(3600);
        let peer = Peer::new(connection, PeerOptions { timeout, first_id: 1, handler });

        let outcome = tokio::select! {
            biased;
            _ = self.crashed.wait() => anyhow::bail!("the client crashes on purpose"),
            outcome = self.converse(&peer) => outcome,
            never = self.refuse_batches(&peer) => never,
        };
        if peer.has_ended() && outcome.is_err() {
            match &mut agent {
                _ if fault.is("waits-for-dead-agent") => std::future::pending().await,
                Some(agent) if fault.is("notices-only-an-exit") => drop(agent.wait().await),
                _ => {}
            }
        }
        let is_lost = peer.has_ended();
        if !fault.is("no-delete") {
            let _ = peer.close().await;
        }
        Ok(outcome
            .map_err(|stop| if is_lost { Stop { kind: StopKind::Closed, ..stop } } else { stop }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        crate::lock(&self.state)
    }

    /// A batch has no method, so it never reaches the handler.
    async fn refuse_batches<T>(&self, peer: &Peer) -> T {
        let mut watch = peer.watch();
        while self.version == Version::V2
            && let Some(message) = watch.any_within(Duration::MAX, |_| true).await
        {
            if message.json.as_ref().is_some_and(Value::is_array) {
                let error = RpcError::new(RpcError::INVALID_REQUEST, "No batches").0;
                let _ = self
                    .say(
                        peer,
                        "batch",
                        json!({"jsonrpc": "2.0", "id": null, "error": error}),
                        &Value::Null,
                    )
                    .await;
            }
        }
        drop(watch);
        std::future::pending().await
    }

    /// Sends a message as the fault would have it. `cause` is the request that it answers, or null.
    async fn say(
        &self,
        peer: &Peer,
        kind: &str,
        message: Value,
        cause: &Value,
    ) -> Result<(), Stop> {
        for frame in self.fault.say(kind, message, cause) {
            peer.send(frame).await?;
        }
        Ok(())
    }
}

fn print(text: &str) {
    let mut out = io::stdout().lock();
    let _ = out.write_all(text.as_bytes()).and_then(|()| out.flush());
}

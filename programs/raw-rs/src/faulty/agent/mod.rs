//! The faulty agent. With no fault it advertises and uses every stable feature, correctly.
//!
//! The kinds of its frames, as the table's targets name them: a call or result goes by its method,
//! an error is `error/CAUSE`, and an update is `update/KIND`, `replay/KIND` or `child/KIND`. In
//! version 2, a resume with a replay goes by `session/load`, a login and logout by their names in
//! version 1, a prompt's echo by `echo`, and a state by `state/NAME`.

mod background;
mod connection;
mod handshake;
mod mcp;
mod methods;
mod prompts;
mod settings;
mod subagent;
mod tools;
mod transport;
mod turn;

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use interop_protocol::Versions;
use interop_wire::{Recorder, Sender, Transport};
use serde_json::Value;

use super::{Fault, Faults};

/// The faults that the agent can have.
pub fn faults() -> &'static Faults {
    static TABLE: LazyLock<Faults> = LazyLock::new(|| Faults::parse(include_str!("faults.txt")));
    &TABLE
}

/// The flags that turn an agent command into the faulty agent.
#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct FaultArgs {
    /// Be an agent with this one fault; `none` gives the same agent without any
    #[arg(long, value_name = "NAME", value_parser = |name: &str| faults().known(name))]
    fault: Option<String>,
    /// Print the faults, each with the rules that it breaks
    #[arg(long, conflicts_with = "fault")]
    list_faults: bool,
}

impl FaultArgs {
    /// Whether [`run`](Self::run) has anything to do.
    pub fn are_given(&self) -> bool {
        self.fault.is_some() || self.list_faults
    }

    /// Lists the faults, or else serves until the input ends, on stdio, or for ever.
    pub async fn run(
        &self,
        transport: Transport,
        port: u16,
        versions: Option<Versions>,
        recorder: Recorder,
    ) -> anyhow::Result<()> {
        let Some(name) = &self.fault else {
            let _ = io::stdout().write_all(faults().listing().as_bytes());
            return Ok(());
        };
        let fault = faults()
            .find(name, versions.and_then(|it| it.iter().next_back()))
            .map_err(anyhow::Error::msg)?;
        let (versions, is_stdio) =
            (versions.unwrap_or(Versions::Only(fault.version)), transport == Transport::Stdio);
        if let Some(only) = fault.transport.filter(|&only| (only == Transport::Stdio) != is_stdio) {
            anyhow::bail!("the fault `{}` needs --transport {only}", fault.name);
        }
        let agent = Agent { fault, versions, is_stdio, store: Mutex::default() };
        transport::serve(agent.into(), port, recorder).await
    }
}

/// What all connections share.
struct Agent {
    fault: &'static Fault,
    versions: Versions,
    is_stdio: bool,
    store: Mutex<Store>,
}

#[derive(Default)]
struct Store {
    sessions: BTreeMap<String, Session>,
    children: HashSet<String>,
    /// The last number that was given to anything.
    count: u64,
    /// These two are kept only for the faults that need them.
    senders: Vec<(String, Sender)>,
    open_streams: HashSet<String>,
}

/// A session, which outlives its connection.
#[derive(Default)]
struct Session {
    cwd: PathBuf,
    /// Each prompt's id and text, and the answer to it.
    history: Vec<[String; 3]>,
    /// The id that each idempotency key was answered with.
    keys: BTreeMap<String, String>,
    /// The terminals that run in the background.
    background: Vec<String>,
    /// In version 2, the turn that has this is the one that runs. Others wait for it.
    work: Arc<tokio::sync::Mutex<()>>,
    cancels: u64,
    title: Option<String>,
    /// The values of `mode` and of the config options that have been set.
    settings: BTreeMap<String, Value>,
}

impl Agent {
    fn store(&self) -> MutexGuard<'_, Store> {
        crate::lock(&self.store)
    }

    /// An id that nothing else has.
    fn new_id(&self, prefix: &str) -> String {
        let mut store = self.store();
        store.count += 1;
        format!("{prefix}-{}", store.count)
    }

    /// Reads or changes a session, if it exists.
    fn with_session<T>(&self, id: &str, action: impl FnOnce(&mut Session) -> T) -> Option<T> {
        self.store().sessions.get_mut(id).map(action)
    }
}

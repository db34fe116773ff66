//! The faulty client. It sends one prompt, prints the answer and exits. With no fault it advertises
//! every stable capability, and uses all that its agent offers.
//!
//! The table's targets name a frame by its method, also when it is the response to one. A response
//! that the client hears can be misheard, `die` ends the client at it, and `ignore` makes it hang.

mod conversation;
mod services;
mod terminals;
mod transport;

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use interop_engine::{Handler, Peer, PeerOptions, Stop};
use interop_protocol::Version;
use serde_json::Value;
use tokio::sync::SetOnce;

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
    #[arg(long, value_name = "NAME", value_parser = |name: &str| faults().find(name))]
    pub fault: Option<&'static Fault>,
    /// Print the faults, each with the rules that it breaks
    #[arg(long, conflicts_with = "fault")]
    pub list_faults: bool,
}

struct Client {
    fault: &'static Fault,
    version: Version,
    /// The session's folder, and the only one whose files the agent can reach.
    cwd: PathBuf,
    terminals: Terminals,
    state: Mutex<State>,
    cancelled: SetOnce<()>,
    crashed: SetOnce<()>,
}

#[derive(Default)]
struct State {
    has_prompted: bool,
    /// Since the last request.
    updates_in_a_row: usize,
    withdrawn: Vec<Value>,
}

/// Plays the client to its end. An error is its exit with a failure.
pub(crate) async fn run(fault: &'static Fault, reach: &Reach) -> anyhow::Result<()> {
    if let Some(only) = fault.transport.filter(|&only| only != reach.transport) {
        anyhow::bail!("the fault `{}` needs --transport {only}", fault.name);
    }
    let scratch = tempfile::tempdir()?;
    let (terminals, state, cancelled, crashed) = Default::default();
    let cwd = scratch.path().canonicalize()?;
    let client =
        Arc::new(Client { fault, version: Version::V1, cwd, terminals, state, cancelled, crashed });
    let (connection, mut agent) = transport::connect(fault, reach).await?;
    let server = Arc::clone(&client);
    let handler = Handler::new(move |peer, call| Arc::clone(&server).serve(peer, call));
    let timeout = std::time::Duration::from_secs(3600);
    let peer = Peer::new(connection, PeerOptions { timeout, first_id: 1, handler });

    let outcome = tokio::select! {
        biased;
        _ = client.crashed.wait() => anyhow::bail!("the client crashes on purpose"),
        outcome = client.converse(&peer) => outcome,
    };
    if peer.has_ended() && outcome.is_err() {
        match &mut agent {
            _ if fault.is("waits-for-dead-agent") => std::future::pending().await,
            Some(agent) if fault.is("notices-only-an-exit") => drop(agent.wait().await),
            _ => {}
        }
    }
    if !fault.is("no-delete") {
        let _ = peer.close().await;
    }
    Ok(outcome?)
}

impl Client {
    fn state(&self) -> MutexGuard<'_, State> {
        crate::lock(&self.state)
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

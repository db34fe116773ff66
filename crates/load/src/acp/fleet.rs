//! All the clients of one run. They open together, prompt together and close together.

use std::ops::Range;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use interop_mock_model::Sandbox;
use interop_report::counted;
use interop_report::notice;
use interop_wire::Recorder;
use tempfile::TempDir;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tracing::debug;

use super::clients::{Clients, Greeting, Plan, Schedule};
use super::line::dial;
use super::target::{Route, SetupError, Target};
use super::totals::SharedTotals;
use crate::{Faults, Tally};

/// Clients of one agent. Dropping them, or a step that is under way, cuts their connections and
/// ends an agent that they started.
pub struct Fleet {
    size: u32,
    pub(crate) totals: SharedTotals,
    opening: JoinSet<Option<Clients>>,
    connections: Vec<Clients>,
    pid: Option<u32>,
    pub(super) sandbox: Option<Arc<Sandbox>>,
    _cwd: TempDir,
}

impl Fleet {
    /// Starts the agent if it is a command, and sends the clients off to get their sessions.
    pub fn launch(target: &Target, size: u32) -> Result<Self, SetupError> {
        let access = &target.access;
        debug!("opening {} of {}", counted(size as usize, "client"), target.name());
        let route = target.route(size)?;
        let cwd = tempfile::tempdir().map_err(SetupError::Scratch)?;
        let totals = SharedTotals::new(target.masker());
        let greeting = Arc::new(Greeting {
            totals: totals.clone(),
            cwd: access.remote_cwd.clone().unwrap_or_else(|| cwd.path().display().to_string()),
            version: target.version,
            auth_method: access.auth_method.clone(),
            timeout: access.timeout,
            began: Instant::now(),
            sessions: access.sandbox.is_none().then(|| Arc::clone(&target.sessions)),
        });
        let mut opening = JoinSet::new();
        let pid = match route {
            Route::Process(command) => {
                let wire = interop_wire::spawn(command, &Recorder::default(), None)?;
                let pid = wire.link.pid();
                opening.spawn(
                    async move { Some(Clients::open(wire, None, 0..size, &greeting).await) },
                );
                pid
            }
            Route::Server(endpoint) => {
                totals.lock().sharing = access.shared.then(|| (endpoint.clone(), size as usize));
                // With no clients, one connection has only the handshake.
                for number in 0..size.max(1) {
                    let own = if access.shared { endpoint.clone() } else { endpoint.separate() };
                    opening.spawn(connect(
                        own,
                        number..size.min(number + 1),
                        Arc::clone(&greeting),
                    ));
                }
                access.pid
            }
        };
        let sandbox = access.sandbox.clone();
        Ok(Self { size, totals, opening, connections: Vec::new(), pid, sandbox, _cwd: cwd })
    }

    /// Deletes the sessions that fleets of this target have made, on a connection of its own, so
    /// that neither the figures nor an interruption touch it. Says so if some stay.
    pub async fn delete_sessions(target: &Target) {
        let sessions =
            std::mem::take(&mut *target.sessions.lock().unwrap_or_else(PoisonError::into_inner));
        let mut left = sessions.len();
        if left > 0
            && let Ok(mut fleet) = Self::launch(target, 0)
        {
            fleet.ready().await;
            for clients in &mut fleet.connections {
                left -= clients.delete(&sessions).await;
            }
            fleet.close(1).await;
        }
        if left > 0 {
            notice(&format!(
                "{} did not delete {} that this run made.",
                target.name(),
                counted(left, "session")
            ));
        }
    }

    /// Whether its prompts may go to a real model.
    pub fn may_cost(&self) -> bool {
        self.sandbox.is_none() && !self.connections.is_empty() && !self.echoes()
    }

    /// Waits until each client has its session or has failed.
    pub async fn ready(&mut self) {
        debug!("waiting for the clients' sessions");
        let opened = std::mem::take(&mut self.opening).join_all().await;
        self.connections.extend(opened.into_iter().flatten());
    }

    /// Whether the agent is one of the kit's own, which echo a prompt and obey directives.
    pub fn echoes(&self) -> bool {
        self.connections.iter().any(|clients| clients.echoes)
    }

    /// Has every client that has not failed play the plan, as one stretch of the tally.
    pub async fn prompt(&mut self, plan: Plan) {
        self.totals.lock().tally.start(self.pid);
        debug!("prompting, with the limit {:?}", plan.limit);
        let schedule = Arc::new(Schedule::new(plan, self.size));
        self.step(|mut clients| {
            let schedule = Arc::clone(&schedule);
            async move {
                clients.prompt(schedule).await;
                clients
            }
        })
        .await;
        self.totals.lock().tally.stop();
    }

    /// Keeps the connections open.
    pub async fn hold(&mut self, length: Duration) {
        let until = Instant::now() + length;
        self.step(|mut clients| async move {
            clients.hold(until).await;
            clients
        })
        .await;
    }

    /// Closes the connections in good order, at most this many at once.
    pub async fn close(&mut self, at_once: u32) {
        debug!("closing {}", counted(self.connections.len(), "connection"));
        let slots = Arc::new(Semaphore::new(at_once as usize));
        self.step(|mut clients| {
            let slots = Arc::clone(&slots);
            async move {
                let _slot = slots.acquire().await;
                clients.close().await;
                clients
            }
        })
        .await;
        self.connections.clear();
    }

    /// What has been counted since the last call.
    pub fn take_tally(&self) -> Tally {
        std::mem::take(&mut self.totals.lock().tally)
    }

    /// What has gone wrong since the last call.
    pub fn take_faults(&self) -> Faults {
        std::mem::take(&mut self.totals.lock().faults)
    }

    /// Gives each connection to a task of its own, and takes them back.
    async fn step<F>(&mut self, task: impl Fn(Clients) -> F)
    where
        F: Future<Output = Clients> + Send + 'static,
    {
        let tasks: JoinSet<_> = self.connections.drain(..).map(task).collect();
        self.connections = tasks.join_all().await;
    }
}

async fn connect(
    endpoint: interop_wire::Endpoint,
    numbers: Range<u32>,
    greeting: Arc<Greeting>,
) -> Option<Clients> {
    let wire = dial(&endpoint, greeting.timeout).await;
    let wire = wire.inspect_err(|fault| greeting.totals.fault(fault, 1)).ok()?;
    Some(Clients::open(wire, Some(&endpoint), numbers, &greeting).await)
}

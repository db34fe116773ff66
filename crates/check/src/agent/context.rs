//! What a case is given: connections to the agent, and a place for its verdicts.
//!
//! A real agent takes seconds and hundreds of megabytes to start, so a case borrows a connection
//! that an earlier one left in good order. It has that to itself, and a hang costs only this case.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use interop_engine::{CaseResult, Stop, StopKind, Watch};
use interop_judge::{Level, Requirement};
use interop_mock_model::Home;
use interop_wire::ClientOptions;
use serde_json::Value;

use super::client::Client;
use super::outage;
use super::refusal::unless_busy;
use super::subject::Subject;
use crate::lock;
use crate::trial::Verdicts;

/// Connections that have completed the handshake with every capability, and that no case is using.
#[derive(Clone, Default)]
pub(super) struct Pool {
    idle: Arc<Mutex<Vec<Client>>>,
    /// Set if its processes have a home of their own.
    home: Option<Arc<Home>>,
}

impl Pool {
    pub fn with_home(home: Option<Home>) -> Self {
        Self { home: home.map(Arc::new), ..Self::default() }
    }

    pub async fn hang_up(&self) {
        let idle = std::mem::take(&mut *lock(&self.idle));
        futures::future::join_all(idle.iter().map(Client::hang_up)).await;
    }
}

#[derive(Clone)]
pub(super) struct Context {
    pub subject: Arc<Subject>,
    verdicts: Verdicts,
    pool: Pool,
    in_use: Arc<Mutex<Vec<Client>>>,
}

impl Context {
    pub fn new(subject: &Arc<Subject>, pool: &Pool, verdicts: Verdicts) -> Self {
        let (subject, pool) = (Arc::clone(subject), pool.clone());
        Self { subject, verdicts, pool, in_use: Arc::default() }
    }

    /// See [`Verdicts::give`].
    pub fn give(&self, rule: &str, verdict: CaseResult) -> Result<(), Stop> {
        self.verdicts.give(rule, verdict.map_err(|stop| self.explained(stop)))
    }

    /// See [`Verdicts::test`].
    pub async fn test(
        &self,
        rule: &str,
        test: impl Future<Output = CaseResult>,
    ) -> Result<(), Stop> {
        let test = async { test.await.map_err(|stop| self.explained(stop)) };
        self.verdicts.test(rule, test).await
    }

    /// Whether a breach of this very rule counts in the version of the run.
    pub fn binds(&self, rule: &str) -> bool {
        Requirement::find_in(self.subject.version, rule)
            .is_some_and(|it| it.id == rule && it.level != Level::Note)
    }

    /// Whether only other cases have seen that a cancel waits for the model. This one then need not
    /// wait that out. One that has seen it may be played again, and has to see it again.
    pub fn knows_that_cancels_stall(&self, rule: &str) -> bool {
        let by_rule = lock(&self.subject.stalled_cancels);
        by_rule.get(rule).is_some_and(|cases| !cases.contains(self.verdicts.case()))
    }

    pub fn note_stalled_cancel(&self, rule: &'static str) {
        let mut by_rule = lock(&self.subject.stalled_cancels);
        by_rule.entry(rule).or_default().insert(self.verdicts.case().to_owned());
    }

    /// Whether prompts may be sent, and are known to work.
    pub fn may_prompt(&self) -> bool {
        self.subject.speaks.get().is_some()
    }

    /// A connection that is ready for sessions.
    pub async fn client(&self) -> Result<Client, Stop> {
        let idle =
            std::iter::from_fn(|| lock(&self.pool.idle).pop()).find(|it| !it.peer.has_ended());
        match idle {
            Some(client) => Ok(self.using(client)),
            None => self.new_client().await,
        }
    }

    /// As [`client`](Self::client), but never one that was open before.
    pub async fn new_client(&self) -> Result<Client, Stop> {
        let starting = async {
            let client = self.connect(self.subject.all_capabilities(), None).await?;
            client.greet().await.map(|_| client)
        };
        starting.await.map_err(|stop| no_further_connection(self.explained(stop)))
    }

    /// A connection on which nothing has been sent, for this case alone.
    pub async fn untouched(
        &self,
        capabilities: Value,
        http: Option<ClientOptions>,
    ) -> Result<Client, Stop> {
        let client = self.connect(capabilities, http).await.map_err(no_further_connection)?;
        client.spend();
        Ok(client)
    }

    /// Takes charge of a connection until the case ends.
    pub fn using(&self, client: Client) -> Client {
        client.peer.label(self.verdicts.case());
        lock(&self.in_use).push(client.clone());
        client
    }

    /// Gives back the connections that are fit for another case, and closes the rest.
    pub async fn release(&self, ending: Result<(), Stop>) -> Result<(), Stop> {
        let ending = ending.map_err(|stop| self.explained(stop));
        let doubts = lock(&self.in_use)
            .iter()
            .filter(|it| it.has_doubtful_turn.swap(false, Ordering::Relaxed))
            .count();
        let has_blamed = self.verdicts.has_blamed()
            || ending.as_ref().is_err_and(|it| it.kind == StopKind::Wrong);
        self.give_back(&ending).await;
        if doubts > 0
            && has_blamed
            && let Some(outage) = self.outage().await
        {
            self.verdicts.retract(&outage);
            return Err(outage);
        }
        ending
    }

    /// Why turns fail, if a plain one now fails too, though the first one worked.
    async fn outage(&self) -> Option<Stop> {
        let Subject { outage, sandbox, speaks, .. } = &*self.subject;
        let speaks = *speaks.get().filter(|_| sandbox.is_none())?;
        let control = async {
            let client = self.client().await?;
            let mut turn = client.short_prompt(&client.session().await?).await?;
            let answer = turn.end().await?;
            outage::require_model(&turn, &answer)?;
            match speaks && !turn.has_output {
                true => Err(Stop::blocked(
                    "plain prompts no longer get any output; see to the agent's model",
                )),
                false => Ok(()),
            }
        };
        if outage.get().is_none() {
            let ending = control.await;
            self.give_back(&ending).await;
            let _ = outage.set(ending.err().filter(|stop| stop.kind == StopKind::Blocked)?);
        }
        outage.get().cloned()
    }

    async fn give_back(&self, ending: &Result<(), Stop>) {
        let is_hung = |stop: &Stop| stop.kind == StopKind::Timeout;
        let has_hung = ending.as_ref().is_err_and(is_hung) || self.verdicts.has_timed_out();
        let clients = std::mem::take(&mut *lock(&self.in_use));
        for client in clients {
            if client.tidy().await && !has_hung {
                lock(&self.pool.idle).push(client);
            } else {
                client.hang_up().await;
            }
        }
    }

    async fn connect(
        &self,
        capabilities: Value,
        http: Option<ClientOptions>,
    ) -> Result<Client, Stop> {
        // This keeps the number of processes within --jobs. A restart adds none.
        let is_restart = lock(&self.in_use).last().is_some_and(|it| it.peer.has_ended());
        let surplus = if is_restart { None } else { lock(&self.pool.idle).pop() };
        if let Some(surplus) = surplus {
            surplus.hang_up().await;
        }
        Ok(self.using(self.reach(capabilities, http).await?.0))
    }

    /// Reaches the agent, and sends nothing yet. The watch sees all that the agent sends.
    pub async fn reach(
        &self,
        capabilities: Value,
        http: Option<ClientOptions>,
    ) -> Result<(Client, Watch), Stop> {
        let connection =
            self.subject.connect(http, self.pool.home.as_deref(), self.verdicts.recorder()).await?;
        Ok(Client::over(connection, &self.subject, capabilities))
    }

    /// A busy server may be the cause, and an agent that has died often says why.
    pub fn explained(&self, stop: Stop) -> Stop {
        let clients = lock(&self.in_use);
        let mut stop = clients.iter().fold(stop, |stop, it| unless_busy(stop, it.peer.link()));
        let said = clients.last().and_then(|it| it.peer.link().stderr_tail().pop());
        if let Some(line) = said.filter(|_| stop.kind == StopKind::Closed) {
            stop.detail +=
                &format!("; its last line on stderr: {}", interop_report::shortened(&line, 200));
        }
        stop
    }
}

/// The first connection worked, and no rule says how many an agent has to take.
fn no_further_connection(stop: Stop) -> Stop {
    let hint = if stop.kind == StopKind::Blocked { "" } else { " (try --jobs 1)" };
    Stop::blocked(format!("a further connection failed{hint}: {stop}"))
}

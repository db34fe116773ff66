//! Cases that run one after another, and pass an open turn on for as long as it is sound.

use std::sync::{Arc, Mutex};

use interop_engine::{CaseResult, Stop, StopKind};
use interop_judge::Requirement;

use super::greeting::{Greeting, Opening};
use super::start::hold_turn;
use super::subject::ClientUnderTest;
use super::turn::HeldTurn;
use crate::lock;
use crate::trial::{RuleCase, Verdicts};

pub(super) type ClientCase = RuleCase<Context>;

pub(super) struct Lane {
    pub subject: Arc<ClientUnderTest>,
    open: Mutex<Option<HeldTurn>>,
}

pub(super) struct Context {
    pub lane: Arc<Lane>,
    pub verdicts: Verdicts,
}

impl Lane {
    pub fn new(subject: &Arc<ClientUnderTest>, open: Option<HeldTurn>) -> Arc<Self> {
        Arc::new(Self { subject: Arc::clone(subject), open: Mutex::new(open) })
    }

    /// Ends the turn that is left open.
    pub async fn close(&self) {
        if let Some(turn) = self.take() {
            turn.finish().await;
        }
    }

    fn usable(&self, greeting: Greeting) -> Option<HeldTurn> {
        lock(&self.open).clone().filter(|turn| greeting == Greeting::Plain && turn.is_open())
    }

    fn take(&self) -> Option<HeldTurn> {
        lock(&self.open).take()
    }
}

impl Context {
    /// The open turn, or a new one if there is none or the greeting is not plain.
    pub async fn turn(&self, opening: impl Into<Opening>) -> Result<HeldTurn, Stop> {
        let (lane, case, opening) = (&self.lane, self.verdicts.case(), opening.into());
        let turn = match lane.usable(opening.greeting) {
            Some(turn) => turn,
            None => {
                lane.close().await;
                Box::pin(hold_turn(&lane.subject, opening, case)).await?
            }
        };
        turn.peer.label(case);
        *lock(&lane.open) = Some(turn.clone());
        Ok(turn)
    }

    /// A plain turn. One that cannot be had says nothing about any rule.
    pub async fn plain_turn(&self) -> Result<HeldTurn, Stop> {
        self.turn(Greeting::Plain).await
    }

    /// Runs `test` in such a [`turn`](Self::turn).
    pub async fn in_turn<T, F>(
        &self,
        greeting: Greeting,
        test: impl Fn(HeldTurn) -> F,
    ) -> Result<T, Stop>
    where
        F: Future<Output = Result<T, Stop>>,
    {
        let lane = &self.lane;
        loop {
            let is_used = lane.usable(greeting).is_some();
            let turn = self.turn(greeting).await?;
            let verdict = test(turn.clone()).await;
            let kind = verdict.as_ref().err().map(|stop| stop.kind);
            if matches!(kind, Some(StopKind::Timeout | StopKind::Closed)) {
                turn.abandon().await;
            }
            if turn.take_has_ignored() {
                lock(&lane.subject.proven).insert(self.verdicts.case().to_owned());
            }
            // An earlier case may have killed the client, or its own limit on a turn may have run
            // out. Only a fresh launch can tell.
            if is_used && kind == Some(StopKind::Closed) {
                tracing::debug!("the client has left, so the case is repeated in a new launch");
            } else {
                lock(&lane.subject.unanswered).extend(lock(&turn.unanswered).take());
                return verdict;
            }
        }
    }
}

/// A case that needs no turn to be given to it. Its verdict is on the first of `rules`; the others
/// are for the monitor.
pub(super) fn standalone<F>(id: &str, rules: &'static str, test: fn(Context) -> F) -> ClientCase
where
    F: Future<Output = CaseResult> + Send + 'static,
{
    case(id, rules, move |context| async move { Ok(test(context).await) })
}

/// A case in which a client that hangs or dies breaks the first of `rules`.
pub(super) fn hang_breaks_rule<F>(
    id: &str,
    rules: &'static str,
    test: fn(HeldTurn) -> F,
) -> ClientCase
where
    F: Future<Output = CaseResult> + Send + 'static,
{
    with_greeting(id, rules, Greeting::Plain, test)
}

/// As [`hang_breaks_rule`], in a launch that begins with this greeting.
pub(super) fn with_greeting<F>(
    id: &str,
    rules: &'static str,
    greeting: Greeting,
    test: fn(HeldTurn) -> F,
) -> ClientCase
where
    F: Future<Output = CaseResult> + Send + 'static,
{
    case(id, rules, move |context| async move { Ok(context.in_turn(greeting, test).await) })
}

/// A case about what is in the client's answers. One that never comes is a fault of another kind,
/// which the trial reports once however many cases meet it.
pub(super) fn hang_is_unanswered<F>(
    id: &str,
    rules: &'static str,
    test: fn(HeldTurn) -> F,
) -> ClientCase
where
    F: Future<Output = CaseResult> + Send + 'static,
{
    case(id, rules, move |context| async move {
        match context.in_turn(Greeting::Plain, test).await {
            Err(stop) if matches!(stop.kind, StopKind::Timeout | StopKind::Closed) => Err(stop),
            verdict => Ok(verdict),
        }
    })
}

fn case<F>(
    id: &str,
    rules: &'static str,
    body: impl Fn(Context) -> F + Copy + Send + Sync + 'static,
) -> ClientCase
where
    F: Future<Output = Result<CaseResult, Stop>> + Send + 'static,
{
    RuleCase::new(id, rules, move |context: Context| async move {
        let version = context.lane.subject.version;
        let rule = rules
            .split(' ')
            .find_map(|id| Requirement::find_in(version, id))
            .expect("it was selected for a rule");
        context.lane.subject.meets(rule)?;
        let verdicts = context.verdicts.clone();
        verdicts.give(rule.id, body(context).await?)
    })
}

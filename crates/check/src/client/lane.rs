//! Cases that run one after another, and pass an open turn on for as long as it is sound.

use std::sync::{Arc, Mutex};

use interop_engine::{CaseResult, Stop, StopKind};
use interop_judge::Requirement;

use super::bench::Bench;
use super::greeting::Greeting;
use super::turn::Turn;
use crate::lock;
use crate::trial::{RuleCase, Verdicts};

pub(super) type ClientCase = RuleCase<Context>;

pub(super) struct Lane {
    pub bench: Arc<Bench>,
    open: Mutex<Option<Turn>>,
}

pub(super) struct Context {
    pub lane: Arc<Lane>,
    pub verdicts: Verdicts,
}

impl Lane {
    pub fn new(bench: &Arc<Bench>, open: Option<Turn>) -> Arc<Self> {
        Arc::new(Self { bench: Arc::clone(bench), open: Mutex::new(open) })
    }

    /// Ends the turn that is left open.
    pub async fn close(&self) {
        if let Some(turn) = self.take() {
            turn.finish().await;
        }
    }

    fn take(&self) -> Option<Turn> {
        lock(&self.open).take()
    }
}

impl Context {
    /// Runs `test` in the open turn, or in a new one if there is none or the greeting is not plain.
    pub async fn in_turn<T, F>(
        &self,
        greeting: Greeting,
        test: impl Fn(Turn) -> F,
    ) -> Result<T, Stop>
    where
        F: Future<Output = Result<T, Stop>>,
    {
        let (lane, case) = (&self.lane, self.verdicts.case());
        loop {
            let is_usable = |turn: &Turn| greeting == Greeting::Plain && turn.is_open();
            let is_used = lock(&lane.open).as_ref().is_some_and(is_usable);
            if !is_used {
                lane.close().await;
            }
            let turn = match lane.take() {
                Some(turn) => turn,
                None => lane.bench.turn(greeting, case).await?,
            };
            turn.peer.label(case);
            let verdict = test(turn.clone()).await;
            let kind = verdict.as_ref().err().map(|stop| stop.kind);
            if matches!(kind, Some(StopKind::Timeout | StopKind::Closed)) {
                turn.launch.stop().await;
            } else {
                *lock(&lane.open) = Some(turn.clone());
            }
            // An earlier case may have killed the client, or its own limit on a turn may have run
            // out. Only a fresh launch can tell.
            if !(is_used && kind == Some(StopKind::Closed)) {
                lock(&lane.bench.unanswered).extend(lock(&turn.unanswered).take());
                return verdict;
            }
        }
    }
}

/// A case that needs no turn to be given to it. Its verdict is on the first of `rules`; the others
/// are for the monitor.
pub(super) fn judges<F>(id: &str, rules: &'static str, test: fn(Context) -> F) -> ClientCase
where
    F: Future<Output = CaseResult> + Send + 'static,
{
    case(id, rules, move |context| async move { Ok(test(context).await) })
}

/// A case in which a client that hangs or dies breaks the first of `rules`.
pub(super) fn copes<F>(id: &str, rules: &'static str, test: fn(Turn) -> F) -> ClientCase
where
    F: Future<Output = CaseResult> + Send + 'static,
{
    greets(id, rules, Greeting::Plain, test)
}

/// As [`copes`], in a launch that begins with this greeting.
pub(super) fn greets<F>(
    id: &str,
    rules: &'static str,
    greeting: Greeting,
    test: fn(Turn) -> F,
) -> ClientCase
where
    F: Future<Output = CaseResult> + Send + 'static,
{
    case(id, rules, move |context| async move { Ok(context.in_turn(greeting, test).await) })
}

/// A case about what is in the client's answers. One that never comes is a fault of another kind,
/// which the trial reports once however many cases meet it.
pub(super) fn serves<F>(id: &str, rules: &'static str, test: fn(Turn) -> F) -> ClientCase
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
    let rule = rules.split(' ').next().and_then(Requirement::find).expect("a case names a rule");
    RuleCase::new(id, rules, move |context: Context| async move {
        context.lane.bench.meets(rule)?;
        let verdicts = context.verdicts.clone();
        verdicts.give(rule.id, body(context).await?)
    })
}

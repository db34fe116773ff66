//! Cases, and how many of them run at once.

use std::fmt::Display;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use interop_process::Jobs;
use interop_report::{Outcome, Status, Wait};
use tracing::{Instrument, debug, debug_span};

use crate::Stop;

/// What a case saw if it passed, or why it stopped.
pub type CaseResult = Result<String, Stop>;

tokio::task_local! {
    static RUNNING: String;
}

/// Tells the line of progress what the running case, if there is one, waits for.
pub fn waiting_for(what: impl Display) -> Wait {
    RUNNING
        .try_with(|case| Wait::begin(format_args!("{what}, in {case}")))
        .unwrap_or_else(|_| Wait::begin(&what))
}

/// A named test, which gets a context `C` of its own: whatever it needs to reach a peer.
pub struct Case<C> {
    /// What selects it and names its result.
    pub id: String,
    order: Order,
    body: Arc<dyn Fn(C) -> BoxFuture<'static, CaseResult> + Send + Sync>,
}

#[derive(Clone, Copy, PartialEq)]
enum Order {
    Any,
    Series,
    Last,
}

impl<C> Case<C> {
    /// A case from an async function.
    pub fn new<F>(id: impl Into<String>, body: impl Fn(C) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = CaseResult> + Send + 'static,
    {
        Self {
            id: id.into(),
            order: Order::Any,
            body: Arc::new(move |context| body(context).boxed()),
        }
    }

    /// Makes it run alone, after the others, because it would disturb them.
    #[must_use]
    pub fn last(self) -> Self {
        Self { order: Order::Last, ..self }
    }

    /// Makes it one of the cases that run one after another, beside the rest and as one job.
    #[must_use]
    pub fn in_series(self) -> Self {
        Self { order: Order::Series, ..self }
    }

    /// Runs it once. A panic is our own fault, so it blocks the case and accuses no peer.
    pub async fn run(&self, context: C, limit: Duration) -> Outcome {
        let began = Instant::now();
        let body =
            RUNNING.scope(self.id.clone(), AssertUnwindSafe((self.body)(context)).catch_unwind());
        let span = debug_span!("case", id = %self.id);
        debug!(parent: &span, "started");
        let result = match tokio::time::timeout(limit, body).instrument(span.clone()).await {
            Ok(Ok(result)) => result,
            Ok(Err(_)) => Err(Stop::blocked("the case itself crashed, which is a bug in acp-run")),
            Err(_) => Err(Stop::timeout("the case to end", limit)),
        };
        let outcome = match result {
            Ok(detail) => Outcome::new(&self.id, Status::Pass, detail),
            Err(stop) => stop.into_outcome(&self.id),
        };
        debug!(parent: &span, "ended after {:.1?}", began.elapsed());
        Outcome { seconds: Some(began.elapsed().as_secs_f64()), ..outcome }
    }
}

impl<C> Clone for Case<C> {
    fn clone(&self) -> Self {
        Self { id: self.id.clone(), order: self.order, body: Arc::clone(&self.body) }
    }
}

/// How a list of cases is run.
#[derive(Debug)]
pub struct Schedule {
    /// How many run at once. They start in list order.
    pub jobs: Jobs,
    /// The limit on one whole case.
    pub timeout: Duration,
}

impl Schedule {
    /// Runs each case with the context that `context` makes when its turn comes, tells `on_end` of
    /// each result as it comes, and returns them in list order.
    pub async fn run<C>(
        self,
        cases: &[Case<C>],
        context: impl FnMut(&Case<C>) -> C,
        on_end: impl FnMut(&Outcome),
    ) -> Vec<Outcome> {
        let shared = Mutex::new((context, on_end, vec![Outcome::default(); cases.len()]));
        let shared_now = || shared.lock().unwrap_or_else(PoisonError::into_inner);
        let jobs = &self.jobs;
        let in_turn = |indexes: Vec<usize>| async move {
            let _job = jobs.admit(1).await;
            for index in indexes {
                let context = shared_now().0(&cases[index]);
                let outcome = cases[index].run(context, self.timeout).await;
                let (_, on_end, outcomes) = &mut *shared_now();
                on_end(&outcome);
                outcomes[index] = outcome;
            }
        };
        let of = |order| (0..cases.len()).filter(move |&index| cases[index].order == order);
        let singles = of(Order::Any).map(|index| vec![index]);
        join_all([of(Order::Series).collect()].into_iter().chain(singles).map(in_turn)).await;
        in_turn(of(Order::Last).collect()).await;
        std::mem::take(&mut shared_now().2)
    }
}

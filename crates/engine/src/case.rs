//! Cases, and how many of them run at once.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, stream};
use interop_report::{Outcome, Status};
use tracing::{Instrument, debug, debug_span};

use crate::Stop;

/// What a case saw if it passed, or why it stopped.
pub type CaseResult = Result<String, Stop>;

/// A named test, which gets a context `C` of its own: whatever it needs to reach a peer.
pub struct Case<C> {
    /// What selects it and names its result.
    pub id: String,
    last: bool,
    body: Arc<dyn Fn(C) -> BoxFuture<'static, CaseResult> + Send + Sync>,
}

impl<C> Case<C> {
    /// A case from an async function.
    pub fn new<F>(id: impl Into<String>, body: impl Fn(C) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = CaseResult> + Send + 'static,
    {
        Self { id: id.into(), last: false, body: Arc::new(move |context| body(context).boxed()) }
    }

    /// Makes it run alone, after the others, because it would disturb them.
    #[must_use]
    pub fn last(self) -> Self {
        Self { last: true, ..self }
    }

    /// Runs it once. A panic is our own fault, so it blocks the case and accuses no peer.
    pub async fn run(&self, context: C, limit: Duration) -> Outcome {
        let began = Instant::now();
        let body = AssertUnwindSafe((self.body)(context)).catch_unwind();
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
        Self { id: self.id.clone(), last: self.last, body: Arc::clone(&self.body) }
    }
}

/// How a list of cases is run.
#[derive(Debug, Clone, Copy)]
pub struct Schedule {
    /// How many run at once. They start in list order.
    pub jobs: usize,
    /// The limit on one whole case.
    pub timeout: Duration,
}

impl Schedule {
    /// Runs each case with the context that `context` makes when its turn comes, tells `on_end` of
    /// each result as it comes, and returns them in list order.
    pub async fn run<C>(
        self,
        cases: &[Case<C>],
        mut context: impl FnMut(&Case<C>) -> C,
        mut on_end: impl FnMut(&Outcome),
    ) -> Vec<Outcome> {
        let mut outcomes = vec![Outcome::default(); cases.len()];
        for (last, jobs) in [(false, self.jobs.max(1)), (true, 1)] {
            let phase: Vec<usize> = (0..cases.len()).filter(|&i| cases[i].last == last).collect();
            let mut running = stream::iter(phase)
                .map(|i| {
                    cases[i].run(context(&cases[i]), self.timeout).map(move |outcome| (i, outcome))
                })
                .buffer_unordered(jobs);
            while let Some((i, outcome)) = running.next().await {
                on_end(&outcome);
                outcomes[i] = outcome;
            }
        }
        outcomes
    }
}

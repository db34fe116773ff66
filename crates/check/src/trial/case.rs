//! A case that tests requirements, and the verdicts that it gives on them.

use std::sync::{Arc, Mutex};

use interop_engine::{Case, CaseResult, Stop, StopKind};
use interop_judge::Requirement;
use interop_protocol::Version;
use interop_transcript::Recorder;

use crate::lock;

/// The rule that is broken when a peer hangs or dies outside the test of any other.
const EVERY_REQUEST_IS_ANSWERED: &str = "rpc.4";

/// A case, and the rules that it gives verdicts on or shows to the monitor.
pub(crate) struct RuleCase<C> {
    pub rules: Vec<&'static Requirement>,
    pub(super) case: Case<(C, Verdicts)>,
    /// What a case with a result of its own is there to show.
    pub(super) purpose: Option<String>,
}

impl<C: Send + 'static> RuleCase<C> {
    /// `id` has the form `area/name`, and `rules` are ids separated by spaces. If the body stops
    /// early, its reason stands for each of the rules that has no verdict yet.
    pub fn new<F>(id: &str, rules: &str, body: impl Fn(C) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), Stop>> + Send + 'static,
    {
        let rules: Vec<_> = rules.split_whitespace().map(requirement).collect();
        let listed = rules.clone();
        let case = Case::new(id, move |(context, verdicts): (C, Verdicts)| {
            let (work, listed) = (body(context), listed.clone());
            async move {
                if let Err(stop) = work.await {
                    verdicts.stopped(&listed, stop);
                }
                Ok(String::new())
            }
        });
        Self { rules, case, purpose: None }
    }

    /// A case that lists no rule. What its body returns is a result under its own id.
    pub fn with_own_result<F>(
        id: &str,
        purpose: Option<String>,
        body: impl Fn(C) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = CaseResult> + Send + 'static,
    {
        Self { rules: Vec::new(), case: Case::new(id, move |(context, _)| body(context)), purpose }
    }

    /// The same case with its rules as this version has them, unless it has none of them.
    pub fn in_version(self, version: Version) -> Option<Self> {
        let mut rules: Vec<_> =
            self.rules.iter().filter_map(|rule| Requirement::find_in(version, rule.id)).collect();
        rules.dedup();
        (self.has_own_result() || !rules.is_empty()).then_some(Self { rules, ..self })
    }

    pub fn has_own_result(&self) -> bool {
        self.rules.is_empty()
    }

    /// Makes it run alone, after the others.
    pub fn last(self) -> Self {
        Self { case: self.case.last(), ..self }
    }

    /// Makes it one of those that run one after another, beside the rest.
    pub fn in_series(self) -> Self {
        Self { case: self.case.in_series(), ..self }
    }

    pub fn id(&self) -> &str {
        &self.case.id
    }
}

/// What one case said of one rule.
#[derive(Debug, Clone)]
pub(super) struct Entry {
    pub case: Arc<str>,
    pub rule: &'static Requirement,
    pub verdict: CaseResult,
}

/// Where a case puts its verdicts.
#[derive(Debug, Clone)]
pub(crate) struct Verdicts {
    pub(super) case: Arc<str>,
    pub(super) version: Version,
    pub(super) entries: Arc<Mutex<Vec<Entry>>>,
    /// Knows the secrets that a diagnostic must not show.
    pub(super) recorder: Recorder,
}

impl Verdicts {
    /// The id of the case.
    pub fn case(&self) -> &str {
        &self.case
    }

    /// Records what was seen of a rule that held (or, at level `note`, what there is to note), or
    /// why it did not. The error ends the case once the peer has hung, died or blocked it, so that
    /// one fault is not charged to the next rule too.
    pub fn give(&self, rule: &str, verdict: CaseResult) -> Result<(), Stop> {
        let end = verdict.as_ref().err().and_then(|stop| match stop.kind {
            StopKind::Timeout | StopKind::Closed => {
                Some(Stop::unexercised(format!("{} ended at its test of {rule}", self.case)))
            }
            StopKind::Blocked => Some(stop.clone()),
            StopKind::Wrong | StopKind::Skipped | StopKind::Unexercised => None,
        });
        self.record(requirement(rule), verdict);
        end.map_or(Ok(()), Err)
    }

    /// As [`give`](Self::give), for a test that can use `?`.
    pub async fn test(
        &self,
        rule: &str,
        test: impl Future<Output = CaseResult>,
    ) -> Result<(), Stop> {
        self.give(rule, test.await)
    }

    /// Where the connections of this case are recorded.
    pub fn recorder(&self) -> &Recorder {
        &self.recorder
    }

    /// How many verdicts of any case are breaches.
    pub fn breaches(&self) -> usize {
        lock(&self.entries).iter().filter(|it| it.breach().is_some()).count()
    }

    /// Whether this case has found any rule broken.
    pub fn has_breach(&self) -> bool {
        lock(&self.entries).iter().any(|it| it.case == self.case && it.breach().is_some())
    }

    /// Whether this case has given verdicts, and each is that its rule held.
    pub fn has_held(&self) -> bool {
        let entries = lock(&self.entries);
        let mut own = entries.iter().filter(|it| it.case == self.case).peekable();
        own.peek().is_some() && own.all(|it| it.verdict.is_ok())
    }

    /// Whether this case has found a wrong answer.
    pub fn has_blamed(&self) -> bool {
        lock(&self.entries).iter().any(|it| it.case == self.case && it.is_wrong_answer())
    }

    /// Takes back what this case has found wrong in the peer's answers, which had another cause.
    pub fn retract(&self, cause: &Stop) {
        let mut entries = lock(&self.entries);
        for entry in entries.iter_mut().filter(|it| it.case == self.case && it.is_wrong_answer()) {
            entry.verdict = Err(cause.clone());
        }
    }

    /// Whether any case has given a verdict on this rule, be it that it held or that it was broken.
    pub fn is_settled(&self, rule: &str) -> bool {
        let rule = Requirement::find_in(self.version, rule).map_or(rule, |it| it.id);
        let entries = lock(&self.entries);
        entries.iter().any(|it| it.rule.id == rule && (it.verdict.is_ok() || it.breach().is_some()))
    }

    /// Whether this case has waited for the peer in vain.
    pub fn has_timed_out(&self) -> bool {
        let is_timeout =
            |entry: &Entry| entry.breach().is_some_and(|it| it.kind == StopKind::Timeout);
        lock(&self.entries).iter().any(|entry| entry.case == self.case && is_timeout(entry))
    }

    /// Accounts for the rules that a case did not get to.
    pub(super) fn stopped(&self, rules: &[&'static Requirement], stop: Stop) {
        if matches!(stop.kind, StopKind::Timeout | StopKind::Closed) {
            self.record(requirement(EVERY_REQUEST_IS_ANSWERED), Err(stop.clone()));
        }
        let stop = match stop.kind {
            StopKind::Skipped | StopKind::Unexercised | StopKind::Blocked => stop,
            _ => Stop::unexercised(format!("{} could not be set up: {stop}", self.case)),
        };
        for rule in rules.iter().filter_map(|rule| Requirement::find_in(self.version, rule.id)) {
            if !lock(&self.entries).iter().any(|it| it.case == self.case && it.rule == rule) {
                self.record(rule, Err(stop.clone()));
            }
        }
    }

    /// A verdict on a rule that does not bind this version goes to its successor, or is dropped.
    fn record(&self, rule: &'static Requirement, verdict: CaseResult) {
        let Some(rule) = Requirement::find_in(self.version, rule.id) else { return };
        if let Err(stop) = &verdict {
            // After `auth.1:`, a word would be masked as a credential.
            tracing::debug!(
                "{} is {:?}: {}",
                rule.id,
                stop.kind,
                self.recorder.masked(&stop.detail)
            );
        }
        lock(&self.entries).push(Entry { case: Arc::clone(&self.case), rule, verdict });
    }
}

impl Entry {
    fn is_wrong_answer(&self) -> bool {
        self.breach().is_some_and(|stop| stop.kind == StopKind::Wrong)
    }

    pub fn breach(&self) -> Option<&Stop> {
        self.verdict.as_ref().err().filter(|stop| stop.status() == interop_report::Status::Fail)
    }
}

pub(super) fn requirement(id: &str) -> &'static Requirement {
    Requirement::find(id).unwrap_or_else(|| panic!("a case names the unknown rule {id}"))
}

//! One run of an ACP check, for either side: it picks and runs the cases, and joins their verdicts
//! with the monitor's findings into a result for each rule.
//!
//! What a check of another protocol needs too belongs in `interop_engine`.

mod aside;
mod case;
mod confirm;
pub(crate) mod gaps;
mod merge;
mod own;
mod scope;
mod so_far;

use std::collections::{BTreeMap, BTreeSet};

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use interop_engine::{Baseline, Invocation, Schedule, Stop, StopKind};
use interop_input::InputError;
use interop_judge::{LiveMonitor, Monitor, Requirement, Schema};
use interop_protocol::Version;
use interop_report::{Excerpt, Outcome, Progress, Run, Status, Verdict, notice};
use interop_transcript::{Event, Recorder, Side};

use self::aside::Explored;
pub(crate) use self::aside::{Aside, Breach, Mark};
use self::case::{Entry, requirement};
pub(crate) use self::case::{RuleCase, Verdicts};
use self::confirm::Unconfirmed;
use self::merge::Record;
pub(crate) use self::own::OwnResults;
use self::scope::Scope;
use self::scope::{rule_ids, rules_of};
use crate::{CheckError, Options, lock};

/// The results that 0.2.0 could report falsely, or under another rule than they have now.
const REVISED: &[&str] = &[
    "auth.11",
    "cancel.1",
    "cancel.2",
    "ext.4",
    "http.20",
    "init.1",
    "init.2",
    "list.1",
    "mcp.4",
    "mcp.5",
    "perm.4",
    "prompt.2",
    "prompt.12",
    "prompt.14",
    "rpc.4",
    "schema.2",
    "session.4",
    "session.10",
    "stdio.7",
    "scenario/*",
];

/// A check of one peer, under way.
pub(crate) struct Trial {
    /// Every connection to the peer records here, which is how the monitor sees it.
    pub recorder: Recorder,
    pub progress: Progress,
    options: Options,
    side: Side,
    version: Version,
    invocation: Invocation,
    schema: Schema,
    monitor: LiveMonitor,
    explored: Option<Explored>,
    excerpt: Arc<Mutex<Excerpt>>,
    baseline: Baseline,
    scope: Scope,
    own: OwnResults,
    rules_of_cases: BTreeMap<String, Vec<&'static Requirement>>,
    /// The cases that ran to their end.
    played: Mutex<BTreeSet<String>>,
    unconfirmed: Mutex<Vec<Unconfirmed>>,
    notes: Mutex<Vec<String>>,
    /// How to get more tested.
    advice: Option<&'static str>,
    entries: Arc<Mutex<Vec<Entry>>>,
    began: Instant,
}

impl Trial {
    /// Reads the files that the options name, and starts the recording.
    pub fn begin(
        options: &Options,
        side: Side,
        version: Version,
        mut invocation: Invocation,
        own: OwnResults,
    ) -> Result<Self, CheckError> {
        let mut ids: Vec<_> = rule_ids(side).collect();
        ids.extend(own.ids.iter().map(String::as_str));
        let baseline = options.read_baseline(&ids)?.with_revised(REVISED);
        let schema: Schema =
            options.schema.as_deref().map(read_schema).transpose()?.unwrap_or_default();
        let monitor = LiveMonitor::new(Monitor::new(schema.clone(), []).expecting(version));
        let excerpt = Arc::<Mutex<Excerpt>>::default();
        let noted = Arc::clone(&excerpt);
        let recorder =
            Recorder::new(monitor.clone()).and(move |event: &Event| lock(&noted).note(event));
        let mut options = options.clone();
        let recorder = options.transcribe(recorder, &own.files)?;
        invocation.flags.extend(options.rerun_flags());
        Ok(Self {
            recorder,
            progress: options.progress_line(&format!("starting the {side} in v{version}")),
            options,
            side,
            version,
            invocation,
            schema,
            monitor,
            explored: None,
            excerpt,
            baseline,
            scope: Scope::default(),
            own,
            rules_of_cases: BTreeMap::new(),
            played: Mutex::default(),
            unconfirmed: Mutex::default(),
            notes: Mutex::default(),
            advice: None,
            entries: Arc::default(),
            began: Instant::now(),
        })
    }

    /// The cases that `--only` and `--exclude` leave. Call it before the peer is started.
    pub fn select<C: Send + 'static>(
        &mut self,
        cases: Vec<RuleCase<C>>,
    ) -> Result<Vec<RuleCase<C>>, CheckError> {
        let in_force = |case: &RuleCase<C>| {
            case.rules.iter().filter_map(|it| Requirement::find_in(self.version, it.id)).collect()
        };
        self.rules_of_cases =
            cases.iter().map(|case| (case.id().to_owned(), in_force(case))).collect();
        self.scope.select(&self.options, self.side, self.version, cases)
    }

    /// Accounts for a selected case that the user's other settings keep from running.
    pub fn leave_out<C: Send + 'static>(&mut self, case: &RuleCase<C>, why: Stop) {
        tracing::debug!("{} is left out: {}", case.id(), self.recorder.masked(&why.detail));
        self.scope.leave_out(case);
        if case.has_own_result() {
            self.own.give(why.into_outcome(case.id()));
        } else {
            self.verdicts(case.id()).stopped(&case.rules, why);
        }
    }

    /// Where the case with this id puts its verdicts.
    pub fn verdicts(&self, case: &str) -> Verdicts {
        Verdicts {
            case: case.into(),
            version: self.version,
            entries: Arc::clone(&self.entries),
            recorder: self.recorder.clone(),
        }
    }

    /// Tells the user something while the check runs.
    pub fn say(&self, line: &str) {
        if self.options.progress {
            notice(line);
        }
    }

    /// Adds a remark to the report.
    pub fn note(&self, line: &str) {
        lock(&self.notes).push(self.recorder.masked(line));
    }

    /// Whether the monitor has seen the peer break any rule so far.
    pub fn has_findings(&self) -> bool {
        self.monitor.has_findings(self.side)
    }

    /// Says how to get tested what this run will not show to work.
    pub fn advise(&mut self, advice: &'static str) {
        self.advice = Some(advice);
    }

    /// The result of `work`, unless the user interrupts the check first. The check should then
    /// clean up and [`finish`](Self::finish).
    pub async fn unless_interrupted<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.options.interrupt.unless(work).await
    }

    /// Runs the cases, each with the context that is made for it. Every wait of a case has its own
    /// limit; `limit` only guards against a case that goes round in circles. An interruption drops
    /// the cases that are running.
    pub async fn run<C: Send + 'static>(
        &self,
        cases: &[RuleCase<C>],
        limit: Duration,
        mut context: impl FnMut(Verdicts) -> C,
    ) {
        let count = self.counter(cases.len());
        let plain: Vec<_> = cases.iter().map(|case| case.case.clone()).collect();
        let schedule = Schedule { jobs: self.options.job_limit(), timeout: limit };
        let running = schedule.run(
            &plain,
            |case| (context(self.verdicts(&case.id)), self.verdicts(&case.id)),
            |outcome| {
                count();
                let ended = cases.iter().filter(|case| case.id() == outcome.id);
                ended.for_each(|case| self.account_for(case, outcome));
            },
        );
        self.unless_interrupted(running).await;
    }

    /// Runs one case, for a check that has a schedule of its own.
    pub async fn run_one<C: Send + 'static>(
        &self,
        case: &RuleCase<C>,
        context: impl FnOnce(Verdicts) -> C,
    ) {
        let verdicts = self.verdicts(case.id());
        let running = case.case.run((context(verdicts.clone()), verdicts), Duration::MAX);
        if let Some(outcome) = self.unless_interrupted(running).await {
            self.account_for(case, &outcome);
        }
    }

    /// Shows how many of `all` cases have ended. Call what it returns at the end of each.
    pub fn counter(&self, all: usize) -> impl Fn() {
        let (ended, version) = (AtomicUsize::new(0), self.version);
        let show =
            move |ended| self.progress.set(format_args!("{ended} of {all} cases in v{version}"));
        show(0);
        move || show(ended.fetch_add(1, Ordering::Relaxed) + 1)
    }

    /// A case that crashed or overran blocks the rules that it has not judged.
    fn account_for<C: Send + 'static>(&self, case: &RuleCase<C>, outcome: &Outcome) {
        lock(&self.played).insert(case.id().to_owned());
        if case.has_own_result() {
            let mut result = Outcome { expected: case.purpose.clone(), ..outcome.clone() };
            if result.status == Status::Fail {
                (result.side, result.rerun) = (Some(self.side), Some(self.rerun(Some(case.id()))));
            }
            self.own.give(result);
        } else if outcome.status != Status::Pass {
            let stop = Stop::blocked(format!("{}: {}", case.id(), outcome.detail));
            self.verdicts(case.id()).stopped(&case.rules, stop);
        }
    }

    /// The results, once every connection is closed. A run in which a case was blocked has not
    /// passed.
    pub fn finish(mut self) -> Result<Run, CheckError> {
        let entries = std::mem::take(&mut *lock(&self.entries));
        let (judgement, explored) = (self.monitor.finish(), self.explored.take());
        let record = Record {
            judgement: &judgement,
            entries: &entries,
            rules_of_cases: &self.rules_of_cases,
            side: self.side,
            strict: self.options.strict,
            rerun: &|case| self.rerun(case),
        };
        let results =
            rules_of(self.side, self.version).flat_map(|rule| match self.scope.reports(rule) {
                true => record.results(rule),
                false => vec![rule.outcome(self.side, Status::Skip, "not selected")],
            });
        let mut results: Vec<_> = results.chain(self.own.results()).collect();
        results.extend(self.notes_on_unconfirmed(&record));
        let is_search = explored.map(|it| it.add_to(&self, &mut results)).is_some();
        let stops = entries.iter().filter_map(|entry| entry.verdict.as_ref().err());
        let block = stops.into_iter().find(|stop| stop.kind == StopKind::Blocked);
        if let Some(stop) = block.filter(|_| !results.iter().any(|r| r.status == Status::Blocked)) {
            results.push(stop.clone().into_outcome("set-up"));
        }
        if self.options.interrupt.code().is_some() {
            results.push(Stop::interrupted().into_outcome("set-up"));
            self.options.write_baseline = None;
        }
        for result in &mut results {
            result.protocol = self.version.stored();
            result.detail = self.recorder.masked(&result.detail);
            result.cause = result.cause.as_deref().map(|cause| self.recorder.masked(cause));
        }
        let is_blocked = results.iter().any(|result| result.status == Status::Blocked);
        let tried = |id: &str| !is_blocked && !is_search && self.scope.tried(id);
        self.options.apply_baseline(&mut self.baseline, &mut results, tried)?;
        let mut run = self.run_of(results);
        run.schema = judgement.schema.clone();
        run.peers.extend(judgement.peers.get(&self.side).cloned());
        let is_futile = !is_blocked && !self.scope.is_met_by(&run.results);
        let lacks_own = self.own.were_all_unplayed();
        if (is_blocked || is_futile || lacks_own) && run.status == Verdict::Pass {
            run.status = Verdict::Blocked;
        }
        if is_futile {
            let reason = self.scope.obstacle(&run.results).map(|it| format!(": {it}"));
            let hint = if self.options.protocol.is_none() {
                "; for a rule or case of v2, pass --protocol 2"
            } else {
                ""
            };
            let reason = reason.or(Some(hint.to_owned()));
            let note = "nothing that was selected could be put to the test";
            run.notes.push(note.to_owned() + &reason.unwrap_or_default());
        }
        run.notes.extend(self.own.notes());
        if lacks_own && !is_futile {
            run.notes.push("none of the scenarios that were asked for could be played".to_owned());
        }
        if !is_blocked {
            let is_wanted = |id: &str| self.scope.aims_at(id);
            run.not_shown =
                gaps::line(self.side, self.version, &run.results, is_wanted, self.advice);
        }
        run.notes.iter_mut().for_each(|note| *note = self.recorder.masked(note));
        Ok(run)
    }

    /// The run of a peer that never completed the handshake. It has one result, under `rule`: a
    /// failure that no baseline excuses, or the reason that the check is blocked.
    pub fn abandon(self, rule: &str, stop: Stop, stderr_tail: &[String]) -> Run {
        let rule = Requirement::find_in(self.version, rule).unwrap_or(requirement(rule));
        let detail = self.recorder.masked(&stop.detail);
        let result = match stop.status() {
            Status::Fail => Outcome {
                cause: Some(self.recorder.masked(&stop.cause())),
                frames: stop.frames,
                rerun: Some(self.rerun(None)),
                ..rule.broken(self.side, true, detail)
            },
            _ => rule.outcome(self.side, Status::Blocked, detail),
        };
        let notes = stderr_tail.iter().map(|line| format!("{} stderr: {line}", self.side));
        let mut run = self.run_of(vec![result]);
        run.notes.extend(notes);
        run
    }

    fn run_of(&self, results: Vec<Outcome>) -> Run {
        let seconds = self.began.elapsed().as_secs_f64();
        let excerpt = std::mem::take(&mut *lock(&self.excerpt));
        let mut name = self.invocation.name(&self.recorder);
        name.extend(self.version.stored().map(|number| format!(" (v{number})")));
        let transcripts =
            self.options.transcript.iter().filter(|_| !excerpt.is_empty()).cloned().collect();
        Run {
            conversation: excerpt.opening_and_around(&results),
            transcripts,
            notes: std::mem::take(&mut *lock(&self.notes)),
            rerun: Some(self.rerun(None)),
            cases: lock(&self.played).clone(),
            protocol: self.version.stored(),
            ..Run::new(name, seconds, results)
        }
    }

    fn rerun(&self, case: Option<&str>) -> String {
        let selection = (!self.options.only.is_empty()).then(|| self.options.only.join(","));
        let case = case.filter(|case| self.rules_of_cases.contains_key(*case));
        let case = case.or(selection.as_deref());
        self.invocation.rerun(&self.side.to_string(), case, &self.recorder)
    }
}

fn read_schema(file: &Path) -> Result<Schema, InputError> {
    Schema::new(&interop_input::read_json(file)?).map_err(|error| InputError::new(file, error))
}

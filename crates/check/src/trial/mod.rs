//! One run of an ACP check, for either side: it picks and runs the cases, and joins their verdicts
//! with the monitor's findings into a result for each rule.
//!
//! What a check of another protocol needs too belongs in `interop_harness`.

mod case;
mod merge;
mod own;
mod scope;

use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use interop_engine::{Baseline, Schedule, Stop, StopKind};
use interop_harness::Invocation;
use interop_input::InputError;
use interop_judge::{LiveMonitor, Monitor, Schema};
use interop_report::{Minutes, Outcome, Run, Status, Verdict};
use interop_transcript::{Event, Recorder, Side};

use self::case::{Entry, requirement};
pub(crate) use self::case::{RuleCase, Verdicts};
use self::merge::Record;
pub(crate) use self::own::OwnResults;
use self::scope::Scope;
pub(crate) use self::scope::rules_of;
use crate::{CheckError, Options, lock};

/// A check of one peer, under way.
pub(crate) struct Trial {
    /// Every connection to the peer records here, which is how the monitor sees it.
    pub recorder: Recorder,
    options: Options,
    side: Side,
    invocation: Invocation,
    monitor: LiveMonitor,
    minutes: Arc<Mutex<Minutes>>,
    baseline: Baseline,
    scope: Scope,
    own: OwnResults,
    case_ids: Vec<String>,
    entries: Arc<Mutex<Vec<Entry>>>,
    began: Instant,
}

impl Trial {
    /// Reads the files that the options name, and starts the recording.
    pub fn begin(
        options: &Options,
        side: Side,
        invocation: Invocation,
    ) -> Result<Self, CheckError> {
        Self::begin_with(options, side, invocation, OwnResults::default())
    }

    /// As [`begin`](Self::begin), for a check in which some cases have results of their own.
    pub fn begin_with(
        options: &Options,
        side: Side,
        mut invocation: Invocation,
        own: OwnResults,
    ) -> Result<Self, CheckError> {
        let mut ids: Vec<_> = rules_of(side).map(|rule| rule.id).collect();
        ids.extend(own.ids.iter().map(String::as_str));
        let baseline = options.read_baseline(&ids)?;
        let schema = options.schema.as_deref().map(read_schema).transpose()?.unwrap_or_default();
        let monitor = LiveMonitor::new(Monitor::new(schema, []));
        let minutes = Arc::<Mutex<Minutes>>::default();
        let noted = Arc::clone(&minutes);
        let recorder =
            Recorder::new(monitor.clone()).and(move |event: &Event| lock(&noted).note(event));
        let recorder = options.transcribe(recorder, &own.files)?;
        invocation.flags.extend(options.rerun_flags());
        Ok(Self {
            recorder,
            options: options.clone(),
            side,
            invocation,
            monitor,
            minutes,
            baseline,
            scope: Scope::default(),
            own,
            case_ids: Vec::new(),
            entries: Arc::default(),
            began: Instant::now(),
        })
    }

    /// The cases that `--only` and `--exclude` leave. Call it before the peer is started.
    pub fn select<C: Send + 'static>(
        &mut self,
        cases: Vec<RuleCase<C>>,
    ) -> Result<Vec<RuleCase<C>>, CheckError> {
        self.case_ids = cases.iter().map(|case| case.id().to_owned()).collect();
        self.scope.select(&self.options, self.side, cases)
    }

    /// Accounts for a selected case that the user's other settings keep from running.
    pub fn leave_out<C: Send + 'static>(&mut self, case: &RuleCase<C>, why: Stop) {
        self.scope.leave_out(case);
        if case.has_own_result() {
            self.own.give(why.into_outcome(case.id()));
        } else {
            self.verdicts(case.id()).stopped(&case.rules, why);
        }
    }

    /// Where the case with this id puts its verdicts.
    pub fn verdicts(&self, case: &str) -> Verdicts {
        Verdicts { case: case.into(), entries: Arc::clone(&self.entries) }
    }

    /// Tells the user something while the check runs.
    pub fn say(&self, line: &str) {
        if self.options.progress {
            // Nothing is lost if nobody reads it.
            let _ = writeln!(std::io::stderr(), "{line}");
        }
    }

    /// Runs the cases, each with the context that is made for it. Every wait of a case has its own
    /// limit; `limit` only guards against a case that goes round in circles.
    pub async fn run<C: Send + 'static>(
        &self,
        cases: &[RuleCase<C>],
        limit: Duration,
        mut context: impl FnMut(Verdicts) -> C,
    ) {
        let bar = self.progress(cases.len());
        let plain: Vec<_> = cases.iter().map(|case| case.case.clone()).collect();
        let schedule = Schedule { jobs: self.options.jobs.get(), timeout: limit };
        let running = schedule.run(
            &plain,
            |case| (context(self.verdicts(&case.id)), self.verdicts(&case.id)),
            |_| bar.inc(1),
        );
        for (outcome, case) in running.await.iter().zip(cases) {
            self.account_for(case, outcome);
        }
        bar.finish_and_clear();
    }

    /// Runs one case, for a check that has a schedule of its own.
    pub async fn run_one<C: Send + 'static>(
        &self,
        case: &RuleCase<C>,
        context: impl FnOnce(Verdicts) -> C,
    ) {
        let verdicts = self.verdicts(case.id());
        let outcome = case.case.run((context(verdicts.clone()), verdicts), Duration::MAX).await;
        self.account_for(case, &outcome);
    }

    /// A bar for this many cases, hidden if there are none or nobody is to see it.
    pub fn progress(&self, cases: usize) -> ProgressBar {
        match ProgressStyle::with_template("{bar:30} {pos}/{len} cases, {elapsed}") {
            Ok(style) if self.options.progress && cases > 0 => {
                ProgressBar::new(cases as u64).with_style(style)
            }
            _ => ProgressBar::hidden(),
        }
    }

    /// A case that crashed or overran blocks the rules that it has not judged.
    fn account_for<C: Send + 'static>(&self, case: &RuleCase<C>, outcome: &Outcome) {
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
        let record = Record {
            judgement: &self.monitor.finish(),
            entries: &entries,
            side: self.side,
            strict: self.options.strict,
            rerun: &|case| self.rerun(case),
        };
        let results = rules_of(self.side).flat_map(|rule| match self.scope.reports(rule) {
            true => record.results(rule),
            false => vec![rule.outcome(self.side, Status::Skip, "not selected")],
        });
        let mut results: Vec<_> = results.chain(self.own.results()).collect();
        let stops = entries.iter().filter_map(|entry| entry.verdict.as_ref().err());
        let block = stops.into_iter().find(|stop| stop.kind == StopKind::Blocked);
        if let Some(stop) = block.filter(|_| !results.iter().any(|r| r.status == Status::Blocked)) {
            results.push(stop.clone().into_outcome("set-up"));
        }
        for result in &mut results {
            result.detail = self.recorder.masked(&result.detail);
        }
        let is_blocked = results.iter().any(|result| result.status == Status::Blocked);
        let tried = |id: &str| !is_blocked && self.scope.tried(id);
        self.options.apply_baseline(&mut self.baseline, &mut results, tried)?;
        let mut run = self.run_of(results);
        let is_futile = !is_blocked && !self.scope.is_met_by(&run.results);
        if (is_blocked || is_futile) && run.status == Verdict::Pass {
            run.status = Verdict::Blocked;
        }
        if is_futile {
            let reason = self.scope.obstacle(&run.results).map(|it| format!(": {it}"));
            let note = "nothing that was selected could be put to the test";
            run.notes.push(note.to_owned() + &reason.unwrap_or_default());
        }
        run.notes.extend(self.own.notes());
        run.notes.iter_mut().for_each(|note| *note = self.recorder.masked(note));
        Ok(run)
    }

    /// The run of a peer that never completed the handshake. It has one result, under `rule`: a
    /// failure that no baseline excuses, or the reason that the check is blocked.
    pub fn abandon(self, rule: &str, stop: Stop, stderr_tail: &[String]) -> Run {
        let rule = requirement(rule);
        let detail = self.recorder.masked(&stop.detail);
        let result = match stop.status() {
            Status::Fail => Outcome {
                frames: stop.frames,
                rerun: Some(self.rerun(None)),
                ..rule.broken(self.side, true, detail)
            },
            _ => rule.outcome(self.side, Status::Blocked, detail),
        };
        let notes = stderr_tail.iter().map(|line| format!("{} stderr: {line}", self.side));
        Run { notes: notes.collect(), ..self.run_of(vec![result]) }
    }

    fn run_of(&self, results: Vec<Outcome>) -> Run {
        let seconds = self.began.elapsed().as_secs_f64();
        let minutes = std::mem::take(&mut *lock(&self.minutes));
        Run {
            conversation: minutes.opening_and_around(&results),
            transcripts: self.options.transcript.iter().cloned().collect(),
            rerun: Some(self.rerun(None)),
            ..Run::new(self.invocation.name(&self.recorder), seconds, results)
        }
    }

    fn rerun(&self, case: Option<&str>) -> String {
        let case = case.filter(|case| self.case_ids.iter().any(|id| id == case));
        self.invocation.rerun(&self.side.to_string(), case, &self.recorder)
    }
}

fn read_schema(file: &Path) -> Result<Schema, InputError> {
    Schema::new(&interop_input::read_json(file)?).map_err(|error| InputError::new(file, error))
}

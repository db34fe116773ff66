//! Turns what happened in one scenario into its result.

use std::path::Path;

use interop_contract::Figures;
use interop_report::{Outcome, Run, Status, Verdict};
use interop_transcript::Masker;
use tokio::time::Instant;

use super::changes::Changes;
use super::execute::Execution;
use super::resume::execute_until_done;
use super::{Output, RunEntry, Settings, assertions, conversation, judging};

/// Something that went wrong with a process, as opposed to an assertion on its output.
#[derive(Debug, Clone)]
pub struct Failure {
    /// The id of its result in the report.
    pub id: String,
    /// What went wrong.
    pub detail: String,
    /// The last lines that the process printed.
    pub tail: Vec<String>,
}

impl Failure {
    /// A failure that quotes the last lines of `output`, if there is one.
    pub fn new(id: impl Into<String>, detail: String, output: Option<&Output>) -> Self {
        let tail = output.map(|output| output.seen().tail.iter().cloned().collect());
        Self { id: id.into(), detail, tail: tail.unwrap_or_default() }
    }
}

/// A scenario's result, and what the console shows besides.
pub struct Finished {
    pub run: Run,
    pub failures: Vec<Failure>,
    /// Its RESULT and SAMPLE lines.
    pub figures: Vec<String>,
    pub failed_in_setup: bool,
    pub changes: Option<Changes>,
}

impl Finished {
    pub fn blocked(entry: &RunEntry<'_>, settings: &Settings, reasons: Vec<String>) -> Self {
        let results = reasons.into_iter().map(|why| Outcome::new("setup", Status::Blocked, why));
        Self::new(entry, settings, results.collect(), Vec::new())
    }

    pub fn setup_failure(entry: &RunEntry<'_>, settings: &Settings, failure: Failure) -> Self {
        Self { failed_in_setup: true, ..Self::new(entry, settings, Vec::new(), vec![failure]) }
            .masked(entry)
    }

    pub async fn by_running(entry: &RunEntry<'_>, root: &Path, settings: &Settings) -> Self {
        let began = Instant::now();
        let scenario = entry.scenario;
        let execution = match execute_until_done(entry, root, settings).await {
            Ok(execution) => execution,
            Err(detail) => {
                let failure = Failure::new("setup", detail, None);
                return Self::setup_failure(entry, settings, failure);
            }
        };
        let mut results = Vec::new();
        let mut transcripts = Vec::new();
        if execution.began {
            results = assertions::evaluate(scenario, &execution);
        }
        if let Some(cell) = scenario.cell.as_ref().filter(|_| execution.began) {
            for result in &mut results {
                let Some(condition) = cell.pass_conditions.get(&result.id) else { continue };
                result.level.clone_from(&condition.basis);
                if matches!(result.status, Status::Fail | Status::Xfail) {
                    result.side = cell.probed_side;
                }
                if result.status == Status::Fail {
                    result.expected = Some(condition.text.clone());
                    result.rerun = Some(settings.rerun(&scenario.name, Some(&result.id)));
                }
            }
            if let Some(judging) = &cell.judging {
                let is_complete = results.iter().all(|result| result.status != Status::Unexercised);
                transcripts = judging::transcripts(&entry.logs.path);
                results.extend(
                    judging::judge(settings.judge, judging, &transcripts, is_complete).await,
                );
            }
            // Only the first failure gets a hint: later ones are usually caused by it.
            if let Some(first) = results.iter_mut().find(|result| result.status == Status::Fail) {
                let mut hints = cell.hints.iter().filter(|hint| hint.step == first.id);
                let hint = hints.find(|hint| hint.matches.0.is_match(&first.detail));
                first.reason = first.reason.take().or(hint.map(|hint| hint.cause.clone()));
            }
        }
        let mut finished = Self::new(entry, settings, results, execution.failures.clone());
        finished.figures = figures(&execution);
        // Now, since a baseline keeps the details of failures.
        let mut finished = finished.masked(entry);
        let run = &mut finished.run;
        let changes = Changes::settle(scenario, &mut run.results, settings.baseline.as_ref());
        run.status = Verdict::of(run.results.iter().map(|result| result.status.verdict()));
        // A scenario with no assertions passes if its processes ended as they should.
        if run.status == Verdict::Blocked {
            run.results.push(Outcome::new("processes", Status::Pass, "all ended as they should"));
            run.status = Verdict::Pass;
        }
        run.notes.extend(assertions::notes(&scenario.config.assertions, &execution));
        if let expected @ 1.. = run.count(Status::Xfail) {
            run.notes.push(format!("{expected} expected failure(s)"));
        }
        run.notes.extend(changes.iter().flat_map(Changes::notes));
        finished.changes = changes;
        run.seconds = began.elapsed().as_secs_f64();
        run.conversation = conversation::around(&run.results, &transcripts, &execution).await;
        run.transcripts = transcripts;
        finished.masked(entry)
    }

    fn new(
        entry: &RunEntry<'_>,
        settings: &Settings,
        results: Vec<Outcome>,
        failures: Vec<Failure>,
    ) -> Self {
        let scenario = entry.scenario;
        let failed = failures.iter().map(|f| Outcome::new(&f.id, Status::Fail, &f.detail));
        let run = Run {
            cell: scenario.cell.as_ref().map(|cell| cell.position.clone()),
            peers: scenario.dependencies.tested(),
            notes: [scenario.notes.clone(), scenario.dependencies.warnings()].concat(),
            logs: Some(entry.logs.path.clone()),
            rerun: Some(settings.rerun(&scenario.name, None)),
            ..Run::new(&scenario.name, 0.0, failed.chain(results).collect())
        };
        Self { run, failures, figures: Vec::new(), failed_in_setup: false, changes: None }
    }

    /// Masks secrets, since a process may print any variable that it was given.
    fn masked(mut self, entry: &RunEntry<'_>) -> Self {
        let mut masker = Masker::of_environment();
        for (name, value) in entry.scenario.config.processes.iter().flat_map(|process| &process.env)
        {
            masker.learn_variable(name, &entry.variables.expand(value));
        }
        let details = self.run.results.iter_mut().map(|result| &mut result.detail);
        let tails = self.failures.iter_mut().flat_map(|failure| &mut failure.tail);
        for text in details.chain(tails).chain(&mut self.figures).chain(&mut self.run.notes) {
            *text = masker.text(text);
        }
        self
    }
}

fn figures(execution: &Execution<'_>) -> Vec<String> {
    let mut lines = Vec::new();
    for (process, output) in &execution.outputs {
        let seen = output.seen();
        let result = seen.result.iter().map(|result| Figures::result_line(&result.0));
        let samples =
            seen.samples.iter().map(|(label, sample)| Figures::sample_line(label, &sample.0));
        lines.extend(result.chain(samples).map(|line| format!("{process}: {line}")));
    }
    lines
}

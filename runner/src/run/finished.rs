//! Turns what happened in one scenario into its result.

use std::path::Path;

use interop_contract::Figures;
use interop_report::{Outcome, Run, Status, Verdict};
use interop_transcript::Masker;
use tokio::time::Instant;

use super::changes::Changes;
use super::play::Played;
use super::replay::play_to_the_end;
use super::{Settings, Slot, assertions, conversation, judging};

/// Something that went wrong with a process, as opposed to an assertion on its output.
#[derive(Debug, Clone)]
pub struct Failure {
    pub id: String,
    pub detail: String,
    /// The last lines that the process printed.
    pub tail: Vec<String>,
}

/// A scenario's result, and what the console shows besides.
pub struct Finished {
    pub run: Run,
    pub failures: Vec<Failure>,
    /// Its RESULT and SAMPLE lines.
    pub figures: Vec<String>,
    pub broke_in_setup: bool,
    pub changes: Option<Changes>,
}

impl Finished {
    pub fn blocked(slot: &Slot<'_>, settings: &Settings, reasons: Vec<String>) -> Self {
        let results = reasons.into_iter().map(|why| Outcome::new("setup", Status::Blocked, why));
        Self::new(slot, settings, results.collect(), Vec::new())
    }

    pub fn broken(slot: &Slot<'_>, settings: &Settings, failure: Failure) -> Self {
        Self { broke_in_setup: true, ..Self::new(slot, settings, Vec::new(), vec![failure]) }
            .masked(slot)
    }

    pub async fn by_playing(slot: &Slot<'_>, root: &Path, settings: &Settings) -> Self {
        let began = Instant::now();
        let scenario = slot.scenario;
        let played = match play_to_the_end(slot, root, settings).await {
            Ok(played) => played,
            Err(detail) => {
                let failure = Failure { id: "setup".to_owned(), detail, tail: Vec::new() };
                return Self::broken(slot, settings, failure);
            }
        };
        let mut results = Vec::new();
        let mut transcripts = Vec::new();
        if played.began {
            results = assertions::evaluate(scenario, &played);
        }
        if let Some(cell) = scenario.cell.as_ref().filter(|_| played.began) {
            for result in &mut results {
                let Some(demand) = cell.demands.get(&result.id) else { continue };
                result.level.clone_from(&demand.basis);
                if matches!(result.status, Status::Fail | Status::Xfail) {
                    result.side = cell.probed_side;
                }
                if result.status == Status::Fail {
                    result.expected = Some(demand.text.clone());
                    result.rerun = Some(settings.rerun(&scenario.name, Some(&result.id)));
                }
            }
            if let Some(judging) = &cell.judging {
                let is_complete = results.iter().all(|result| result.status != Status::Unexercised);
                transcripts = judging::transcripts(&slot.logs.path);
                results.extend(
                    judging::judge(settings.judge, judging, &transcripts, is_complete).await,
                );
            }
            // Later failures only follow from the first.
            if let Some(first) = results.iter_mut().find(|result| result.status == Status::Fail) {
                let mut hints = cell.hints.iter().filter(|hint| hint.step == first.id);
                let hint = hints.find(|hint| hint.matches.0.is_match(&first.detail));
                first.reason = first.reason.take().or(hint.map(|hint| hint.cause.clone()));
            }
        }
        let mut finished = Self::new(slot, settings, results, played.failures.clone());
        finished.figures = figures(&played);
        let run = &mut finished.run;
        let changes = scenario.fixable.as_ref().map(|ids| Changes::settle(&mut run.results, ids));
        run.status = Verdict::of(run.results.iter().map(|result| result.status.verdict()));
        // A scenario that asserts nothing still asks that its processes end well.
        if run.status == Verdict::Blocked {
            run.results.push(Outcome::new("processes", Status::Pass, "all ended as they should"));
            run.status = Verdict::Pass;
        }
        run.notes.extend(assertions::notes(&scenario.config.assertions, &played));
        if let expected @ 1.. = run.count(Status::Xfail) {
            run.notes.push(format!("{expected} expected failure(s)"));
        }
        run.notes.extend(changes.iter().flat_map(Changes::notes));
        finished.changes = changes;
        run.seconds = began.elapsed().as_secs_f64();
        run.conversation = conversation::around(&run.results, &transcripts, &played).await;
        run.transcripts = transcripts;
        finished.masked(slot)
    }

    fn new(
        slot: &Slot<'_>,
        settings: &Settings,
        results: Vec<Outcome>,
        failures: Vec<Failure>,
    ) -> Self {
        let scenario = slot.scenario;
        let failed = failures.iter().map(|f| Outcome::new(&f.id, Status::Fail, &f.detail));
        let warnings = scenario.peers.iter().filter_map(|it| it.checkout.get()?.warning.as_ref());
        let run = Run {
            cell: scenario.cell.as_ref().map(|cell| cell.place.clone()),
            peers: scenario.tested(),
            notes: scenario.notes.iter().chain(warnings).cloned().collect(),
            logs: Some(slot.logs.path.clone()),
            rerun: Some(settings.rerun(&scenario.name, None)),
            ..Run::new(&scenario.name, 0.0, failed.chain(results).collect())
        };
        Self { run, failures, figures: Vec::new(), broke_in_setup: false, changes: None }
    }

    /// A process may print any variable that it was given.
    fn masked(mut self, slot: &Slot<'_>) -> Self {
        let mut masker = Masker::of_environment();
        for (name, value) in slot.scenario.config.processes.iter().flat_map(|process| &process.env)
        {
            masker.learn_variable(name, &slot.variables.expand(value));
        }
        let details = self.run.results.iter_mut().map(|result| &mut result.detail);
        let tails = self.failures.iter_mut().flat_map(|failure| &mut failure.tail);
        for text in details.chain(tails).chain(&mut self.figures).chain(&mut self.run.notes) {
            *text = masker.text(text);
        }
        self
    }
}

fn figures(played: &Played<'_>) -> Vec<String> {
    let mut lines = Vec::new();
    for (process, output) in &played.outputs {
        let seen = output.seen();
        let result = seen.result.iter().map(|result| Figures::result_line(&result.0));
        let samples =
            seen.samples.iter().map(|(label, sample)| Figures::sample_line(label, &sample.0));
        lines.extend(result.chain(samples).map(|line| format!("{process}: {line}")));
    }
    lines
}

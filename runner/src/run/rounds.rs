//! Merges the rounds of `--repeat` into one result per scenario, and names what is flaky.

use std::mem;

use indexmap::IndexMap;
use interop_report::{Outcome, Run, Status, Verdict};

use super::{RunEntry, Runner};

impl Runner<'_> {
    /// Leaves one entry per scenario: its first round that failed, else one that was cut off.
    pub(super) fn merge_rounds(&mut self) {
        let mut scenarios = IndexMap::<&str, Vec<RunEntry<'_>>>::new();
        for entry in mem::take(&mut self.entries) {
            scenarios.entry(&entry.scenario.name).or_default().push(entry);
        }
        for mut rounds in scenarios.into_values() {
            rounds.sort_by_key(|entry| match entry.finished.get().map(|it| it.run.status) {
                Some(Verdict::Fail) => 0,
                None | Some(Verdict::Blocked) => 1,
                Some(Verdict::Pass) => 2,
            });
            let mut worst = rounds.remove(0);
            let others: Vec<_> =
                rounds.iter().filter_map(|entry| Some(&entry.finished.get()?.run)).collect();
            if let Some(mut finished) = worst.finished.take() {
                let notes = flaky(&[&[&finished.run], &others[..]].concat());
                finished.run.notes.extend(notes);
                others.iter().for_each(|other| add_failures(&mut finished.run, other));
                self.record(&worst, &finished);
                worst.finished = finished.into();
            }
            self.entries.push(worst);
        }
    }
}

/// A note for the scenario if it both passed and failed, and one for each step that did.
fn flaky(rounds: &[&Run]) -> Vec<String> {
    let mut ids: Vec<_> = rounds.iter().flat_map(|run| failures(run)).map(|it| &it.id).collect();
    ids.sort();
    ids.dedup();
    let note = |what: &str, verdict: &dyn Fn(&Run) -> Verdict| {
        let count = |wanted| rounds.iter().filter(|run| verdict(run) == wanted).count();
        let (passed, failed) = (count(Verdict::Pass), count(Verdict::Fail));
        (passed > 0 && failed > 0)
            .then(|| format!("flaky: {what} failed {failed} of {} times", passed + failed))
    };
    let steps = ids.into_iter().filter_map(|id| {
        note(id, &|run| {
            Verdict::of(run.results.iter().filter(|it| it.id == *id).map(|it| it.status.verdict()))
        })
    });
    note("the scenario", &|run| run.status).into_iter().chain(steps).collect()
}

/// Fails in `run` what failed only in the `other` round.
fn add_failures(run: &mut Run, other: &Run) {
    for failure in failures(other) {
        if failures(run).any(|known| known.id == failure.id) {
            continue;
        }
        let logs = other.logs.clone().unwrap_or_default();
        let detail = format!("{} (in {})", failure.detail, logs.display());
        // Its frames are numbered in the other round's transcript.
        let failure = Outcome { detail, frames: Vec::new(), ..failure.clone() };
        match run.results.iter_mut().find(|result| result.id == failure.id) {
            Some(result) => *result = failure,
            None => run.results.push(failure),
        }
    }
}

fn failures(run: &Run) -> impl Iterator<Item = &Outcome> {
    run.results.iter().filter(|result| result.status == Status::Fail)
}

//! Several reports as one.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::{Outcome, Report, Run, Shard, Status, Verdict};

impl Report {
    /// One report with the runs of all, in the order of their names. A run takes in those of the
    /// same name and machine from earlier reports: each of their results that it did not judge again
    /// stays.
    pub fn merged(reports: Vec<Self>) -> Self {
        let mut shards: BTreeSet<_> = reports.iter().flat_map(|it| it.shards.clone()).collect();
        if Shard::missing(&shards).next().is_none() {
            shards.clear();
        }
        // Each run, and whether its command was interrupted or missed something.
        let mut runs: Vec<(Run, bool)> = Vec::new();
        let mut earlier: HashMap<_, Vec<usize>> = HashMap::new();
        for report in reports {
            let is_unfinished = report.verdict == Verdict::Blocked
                && report.runs.iter().any(|run| run.status == Verdict::Pass);
            let known = runs.len();
            for mut run in report.runs {
                run.machine = run.machine.or_else(|| report.machine.clone());
                let namesakes = earlier.entry(run.identity()).or_default();
                let is_same = |at: &&usize| **at < known && runs[**at].0.shares_machine_with(&run);
                match namesakes.iter().find(is_same) {
                    Some(&at) => {
                        run.take_in(std::mem::take(&mut runs[at].0));
                        runs[at] = (run, is_unfinished);
                    }
                    None => {
                        namesakes.push(runs.len());
                        runs.push((run, is_unfinished));
                    }
                }
            }
        }
        // One shard may be rendered, or merged with its reruns, on its own.
        let is_unfinished = shards.len() > 1
            || runs.iter().any(|(run, is_unfinished)| {
                *is_unfinished || run.replaces_failure && run.status == Verdict::Blocked
            });
        let mut runs: Vec<_> = runs.into_iter().map(|(run, _)| run).collect();
        runs.sort_by_cached_key(Run::identity);
        let mut merged = Self { shards, machine: None, ..Self::new(runs) };
        if is_unfinished && merged.verdict == Verdict::Pass {
            merged.verdict = Verdict::Blocked;
        }
        merged
    }
}

impl Run {
    /// `check`, `load` and `bench` all name a run after its program; their workloads differ.
    pub(crate) fn identity(&self) -> (String, Option<String>) {
        (self.name.clone(), self.measurements.first().map(|it| it.workload.clone()))
    }

    /// Its machine, less the part that stands for the machine's name.
    pub(crate) fn system(&self) -> Option<&str> {
        Some(self.machine.as_ref()?.rsplit_once('-')?.0)
    }

    /// A report that names no machine may be from any.
    fn shares_machine_with(&self, other: &Self) -> bool {
        self.machine.as_ref().zip(other.machine.as_ref()).is_none_or(|(a, b)| a == b)
    }

    fn take_in(&mut self, earlier: Self) {
        let judged: HashSet<_> = self.judged().map(Outcome::tested).collect();
        let listed: HashSet<_> = self.results.iter().map(Outcome::tested).collect();
        let seen: HashSet<_> = self.judged().map(Outcome::identity).collect();
        let has_every_step =
            earlier.judged().filter(|it| it.is_step()).all(|it| judged.contains(&it.tested()));
        let is_judged_again = |result: &Outcome| {
            if !listed.contains(&result.tested()) && result.rule.is_none() && !result.is_step() {
                // A process that failed has a result only while it does.
                return has_every_step && self.status != Verdict::Blocked;
            }
            let cases = if result.cases.is_empty() { &earlier.cases } else { &result.cases };
            judged.contains(&result.tested())
                && (!result.is_breach()
                    || seen.contains(&result.identity())
                    || result.rerun.is_some() && result.rerun == self.rerun
                    || self.cases.is_empty()
                    || cases.iter().all(|case| self.cases.contains(case)))
        };
        let kept: Vec<_> = earlier.judged().filter(|it| !is_judged_again(it)).cloned().collect();

        let outdated: HashSet<_> = kept.iter().map(Outcome::tested).collect();
        self.results.retain(|it| it.is_breach() || !outdated.contains(&it.tested()));
        if kept.iter().any(|it| it.status == Status::Fail) {
            self.status = Verdict::Fail;
        }
        self.replaces_failure |= earlier.replaces_failure || earlier.status == Verdict::Fail;
        if !kept.is_empty() {
            let count = crate::counted(kept.len(), "result");
            self.notes.push(format!("an earlier run gave {count}, not judged again since"));
            self.cases.extend(earlier.cases);
            self.not_shown = None;
        }
        self.results.extend(kept);
    }

    fn judged(&self) -> impl Iterator<Item = &Outcome> {
        self.results.iter().filter(|result| result.weight().is_some())
    }
}

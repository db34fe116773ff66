//! Several reports as one.

use std::collections::{BTreeSet, HashSet};

use crate::{Report, Run, Shard, Verdict};

impl Report {
    /// One report with the runs of all, in the order of their names. A run replaces those of the
    /// same name in earlier reports, and is marked if one of those failed.
    pub fn merged(reports: Vec<Self>) -> Self {
        let (mut runs, mut replaced, mut failed) = (Vec::new(), HashSet::new(), HashSet::new());
        let mut shards: BTreeSet<_> = reports.iter().flat_map(|it| it.shards.clone()).collect();
        if Shard::missing(&shards).next().is_none() {
            shards.clear();
        }
        // One shard may be rendered, or merged with its reruns, on its own.
        let mut is_unfinished = shards.len() > 1;
        for report in reports.into_iter().rev() {
            // Its runs alone would pass, so its command was interrupted or missed something.
            let was_unfinished = report.verdict == Verdict::Blocked
                && report.runs.iter().any(|run| run.status == Verdict::Pass);
            let (dropped, mut kept): (Vec<_>, Vec<_>) =
                report.runs.into_iter().partition(|run| replaced.contains(&run.identity()));
            let has_failed = |run: &&Run| run.status == Verdict::Fail || run.replaces_failure;
            failed.extend(dropped.iter().filter(has_failed).map(Run::identity));
            replaced.extend(kept.iter().map(Run::identity));
            is_unfinished |= was_unfinished && !kept.is_empty();
            runs.append(&mut kept);
        }
        for run in &mut runs {
            run.replaces_failure |= failed.contains(&run.identity());
        }
        runs.sort_by_cached_key(Run::identity);
        // A rerun that judged nothing is no reason to forget a failure.
        is_unfinished |= runs.iter().any(|it| it.replaces_failure && it.status == Verdict::Blocked);
        let mut merged = Self { shards, ..Self::new(runs) };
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
}

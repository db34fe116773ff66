//! Several reports as one.

use std::collections::HashSet;

use crate::{Report, Run, Verdict};

impl Report {
    /// One report with the runs of all, in the order of their names. A run replaces those of the
    /// same name in earlier reports.
    pub fn merged(reports: Vec<Self>) -> Self {
        let (mut runs, mut replaced) = (Vec::new(), HashSet::new());
        let mut is_unfinished = false;
        for report in reports.into_iter().rev() {
            // Its runs alone would pass, so its command was interrupted or missed something.
            let was_unfinished = report.verdict == Verdict::Blocked
                && report.runs.iter().any(|run| run.status == Verdict::Pass);
            let mut kept = report.runs;
            kept.retain(|run| !replaced.contains(&run.identity()));
            replaced.extend(kept.iter().map(Run::identity));
            is_unfinished |= was_unfinished && !kept.is_empty();
            runs.append(&mut kept);
        }
        runs.sort_by_cached_key(Run::identity);
        let mut merged = Self::new(runs);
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

//! What has been found while a check is still running.

use interop_judge::{Level, Requirement};
use interop_report::Status;

use super::Trial;
use crate::lock;

impl Trial {
    /// One masked line for each failure and warning so far.
    pub fn findings_so_far(&self) -> Vec<String> {
        let line = |rule: &Requirement, detail: &str| {
            let is_failure = rule.level.status(self.options.strict) == Status::Fail;
            let line =
                format!("{} {}: {detail}", if is_failure { "FAIL" } else { "WARN" }, rule.id);
            (rule.level != Level::Note && self.scope.reports(rule))
                .then(|| self.recorder.masked(&line))
        };
        let mut watched = self.monitor.findings();
        watched.retain(|it| it.side == self.side && it.declared_by.is_none());
        let entries = lock(&self.entries);
        let provoked = entries.iter().filter_map(|entry| {
            let is_watched =
                watched.iter().any(|it| it.rule == entry.rule && it.cases.contains(&*entry.case));
            line(entry.rule, &entry.breach().filter(|_| !is_watched)?.detail)
        });
        watched.iter().filter_map(|it| line(it.rule, &it.detail)).chain(provoked).collect()
    }
}

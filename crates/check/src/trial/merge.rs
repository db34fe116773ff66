//! Joins the monitor's findings and the cases' verdicts into the results for one rule.

use interop_engine::StopKind;
use interop_judge::{Judgement, Level, Requirement};
use interop_report::{Outcome, Status};
use interop_transcript::Side;

use super::case::Entry;

/// All that is known at the end of a run.
pub(super) struct Record<'a> {
    pub judgement: &'a Judgement,
    pub entries: &'a [Entry],
    pub side: Side,
    pub strict: bool,
    /// The command that repeats a case, or else the whole check.
    pub rerun: &'a dyn Fn(Option<&str>) -> String,
}

impl Record<'_> {
    /// One result; more only if the monitor saw the rule broken in several distinct ways.
    pub fn results(&self, rule: &'static Requirement) -> Vec<Outcome> {
        let said: Vec<_> = self.entries.iter().filter(|entry| entry.rule == rule).collect();
        let found = self.found(rule);
        if !found.is_empty() {
            return found;
        }
        if let Some(breach) = self.breach(rule, &said) {
            return vec![breach];
        }
        let mut seen: Vec<&str> = said.iter().filter_map(|it| it.verdict.as_deref().ok()).collect();
        seen.dedup();
        if !seen.is_empty() {
            let status = if rule.level == Level::Note { Status::Note } else { Status::Pass };
            return vec![rule.outcome(self.side, status, seen.join("; "))];
        }
        let watched = self.judgement.outcomes_of(rule, self.side, self.strict);
        let is_settled = watched.iter().any(|outcome| outcome.status != Status::Unexercised);
        let stops = said.iter().filter_map(|entry| entry.verdict.as_ref().err());
        let weightiest = stops
            .min_by_key(|stop| (stop.status() != Status::Blocked, stop.status() == Status::Skip));
        match weightiest {
            Some(stop) if !is_settled => vec![rule.outcome(self.side, stop.status(), &stop.detail)],
            _ => watched,
        }
    }

    /// The monitor's findings. They mark the place in the frame, so they outrank a case's verdict.
    fn found(&self, rule: &Requirement) -> Vec<Outcome> {
        let findings = self.judgement.findings.iter().filter(|finding| {
            finding.rule == rule && finding.side == self.side && finding.declared_by.is_none()
        });
        findings
            .map(|finding| Outcome {
                rerun: (rule.level != Level::Note).then(|| (self.rerun)(finding.case.as_deref())),
                ..finding.outcome(self.strict)
            })
            .collect()
    }

    fn breach(&self, rule: &Requirement, said: &[&Entry]) -> Option<Outcome> {
        let breaches = said.iter().filter_map(|entry| Some((&entry.case, entry.breach()?)));
        // Cases end in any order, and the same run should give the same report.
        let (case, stop) = breaches.clone().min_by_key(|(case, _)| *case)?;
        let hint = "; if the peer is only slow, raise the time limits or lower --jobs";
        let hint = if stop.kind == StopKind::Timeout { hint } else { "" };
        Some(Outcome {
            count: Some(breaches.count() as u64),
            frames: stop.frames.clone(),
            path: stop.path.map(str::to_owned),
            rerun: Some((self.rerun)(Some(case))),
            ..rule.broken(self.side, self.strict, format!("{stop}{hint}"))
        })
    }
}

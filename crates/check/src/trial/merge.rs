//! Joins the monitor's findings and the cases' verdicts into the results for one rule.

use std::collections::{BTreeMap, BTreeSet};

use interop_engine::{Stop, StopKind};
use interop_judge::{Finding, Judgement, Level, Requirement};
use interop_report::{Harm, Outcome, Status};
use interop_transcript::Side;

use super::case::Entry;

/// All that is known at the end of a run.
pub(super) struct Record<'a> {
    pub judgement: &'a Judgement,
    pub entries: &'a [Entry],
    /// The rules that each case lists.
    pub rules_of_cases: &'a BTreeMap<String, Vec<&'static Requirement>>,
    pub side: Side,
    pub strict: bool,
    /// The command that repeats a case, or else the whole check.
    pub rerun: &'a dyn Fn(Option<&str>) -> String,
}

impl Record<'_> {
    /// One result, or one for each distinct way in which the rule was broken.
    pub fn results(&self, rule: &'static Requirement) -> Vec<Outcome> {
        let said: Vec<_> = self.entries.iter().filter(|entry| entry.rule == rule).collect();
        let mut found: Vec<_> = self.findings(rule).map(|it| self.outcome(it)).collect();
        if rule.level != Level::Note || found.is_empty() {
            found.extend(self.breaches(rule, &said));
        }
        if !found.is_empty() {
            return found;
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

    /// Whether the monitor saw this rule broken in this case.
    pub fn has_finding(&self, rule: &Requirement, case: &str) -> bool {
        self.findings(rule).any(|finding| finding.cases.contains(case))
    }

    fn findings(&self, rule: &Requirement) -> impl Iterator<Item = &Finding> {
        self.judgement.findings.iter().filter(move |finding| {
            finding.rule == rule && finding.side == self.side && finding.declared_by.is_none()
        })
    }

    fn outcome(&self, finding: &Finding) -> Outcome {
        let rule = finding.rule;
        // Which other cases happen to meet a fault depends on how they share connections.
        let provokes = |case: &&String| {
            let rules = self.rules_of_cases.get(*case);
            rule.tested.is_provoked() && rules.is_some_and(|rules| rules.contains(&rule))
        };
        let cases: BTreeSet<_> = finding.cases.iter().filter(provokes).cloned().collect();
        Outcome {
            rerun: (rule.level != Level::Note).then(|| (self.rerun)(finding.case.as_deref())),
            cases,
            ..finding.outcome(self.strict)
        }
    }

    /// The cases' breaches, by place and cause. A finding of the monitor marks the place in the
    /// frame, so it stands for what its case said.
    fn breaches(&self, rule: &Requirement, said: &[&Entry]) -> Vec<Outcome> {
        let mut faults: BTreeMap<_, Vec<(&str, &Stop)>> = BTreeMap::new();
        for entry in said.iter().filter(|entry| !self.has_finding(rule, &entry.case)) {
            if let Some(stop) = entry.breach() {
                faults.entry((stop.path, stop.cause())).or_default().push((&entry.case, stop));
            }
        }
        let outcome = |((path, cause), seen): ((Option<&str>, _), Vec<(&str, &Stop)>)| {
            // Cases end in any order, and the same run should give the same report.
            let &(case, stop) = seen.iter().min_by_key(|(case, _)| *case)?;
            let hint = "; if the peer is only slow, raise the time limits";
            let hint = if stop.kind == StopKind::Timeout { hint } else { "" };
            let broken = rule.broken(self.side, self.strict, format!("{stop}{hint}"));
            Some(Outcome {
                count: Some(seen.len() as u64),
                frames: stop.frames.clone(),
                path: path.map(str::to_owned),
                cause: Some(cause),
                cases: seen.iter().map(|(case, _)| (*case).to_owned()).collect(),
                harm: if stop.kind == StopKind::Wrong { broken.harm } else { Harm::Severe },
                rerun: Some((self.rerun)(Some(case))),
                ..broken
            })
        };
        faults.into_iter().filter_map(outcome).collect()
    }
}

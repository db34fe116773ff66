//! The findings so far, and the events at which they show.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use interop_judge::Finding;
use interop_report::Outcome;

#[derive(Debug, Default)]
pub struct Findings {
    /// In the order of the monitor's.
    pub all: Vec<Outcome>,
    /// By `seq`, the findings that an event is a case of.
    broken: BTreeMap<u64, Vec<usize>>,
    /// By `seq`, the findings that an event has to be read with.
    quoted: BTreeMap<u64, Vec<usize>>,
    /// Changes whenever the rest does.
    pub revision: u64,
}

impl Findings {
    /// Takes note of the findings with these indexes, which the event `seq` made or added to.
    pub fn update(
        &mut self,
        findings: &[Finding],
        changed: impl IntoIterator<Item = usize>,
        seq: u64,
    ) {
        for index in changed {
            self.revision += 1;
            let finding = &findings[index];
            if let Some(known) = self.all.get_mut(index) {
                known.count = Some(finding.count);
                self.broken.entry(seq).or_default().push(index);
            }
            for finding in findings.iter().take(index + 1).skip(self.all.len()) {
                let outcome = finding.outcome(false);
                let at = place(&outcome).unwrap_or(seq);
                self.broken.entry(at).or_default().push(self.all.len());
                for frame in outcome.frames.iter().filter(|frame| frame.seq != at) {
                    self.quoted.entry(frame.seq).or_default().push(self.all.len());
                }
                self.all.push(outcome);
            }
        }
    }

    /// Adds those that only the end of a recording has established.
    pub fn complete(&mut self, findings: &[Finding]) {
        self.update(findings, (self.all.len()..findings.len()).last(), 0);
    }

    /// The indexes of the findings that these events are cases of, each once.
    pub fn at(&self, seqs: RangeInclusive<u64>) -> Vec<usize> {
        let found = (!seqs.is_empty()).then(|| self.broken.range(seqs));
        let mut indexes: Vec<_> =
            found.into_iter().flatten().flat_map(|(_, it)| it).copied().collect();
        indexes.sort_unstable();
        indexes.dedup();
        indexes
    }

    /// Whether an event is a case of this rule or area, or is quoted for it. `""` stands for any.
    pub fn concern(&self, seq: u64, rule: &str) -> bool {
        let mut indexes =
            [&self.broken, &self.quoted].into_iter().filter_map(|it| it.get(&seq)).flatten();
        indexes.any(|&index| {
            let id = &self.all[index].id;
            rule.is_empty() || id == rule || id.split('.').next() == Some(rule)
        })
    }
}

/// The `seq` of a finding's first offending frame.
pub fn place(finding: &Outcome) -> Option<u64> {
    Some(finding.frames.iter().max_by_key(|frame| frame.mark.is_some())?.seq)
}

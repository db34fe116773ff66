//! How the page and the summary read a result, and the signs and words that they use for it.

use crate::{Outcome, Report, Run, Shard, Status, Verdict};

impl Outcome {
    /// Whether a peer was seen to do wrong, be that expected or not.
    pub fn is_breach(&self) -> bool {
        self.weight().is_some_and(|weight| weight > 0)
    }

    /// What it is about: its id, less the prefix of an agent's own assertion on a step.
    pub fn subject(&self) -> &str {
        self.id.strip_prefix("agent.").unwrap_or(&self.id)
    }

    /// A step or probe has a time, unless it did not run or the agent's line on it is missing.
    pub fn is_step(&self) -> bool {
        let is_untimed = self.status == Status::Unexercised || self.subject() != self.id;
        self.rule.is_none() && (self.seconds.is_some() || is_untimed)
    }

    /// Its status, had there been no stale expectation.
    pub(crate) fn seen_status(&self) -> Status {
        if self.stale { Status::Pass } else { self.status }
    }

    /// How badly the peer did, from 0 for a pass; none if it was not judged.
    pub(crate) fn weight(&self) -> Option<usize> {
        let order = [Status::Pass, Status::Warn, Status::Xfail, Status::Fail];
        order.iter().position(|&status| status == self.seen_status())
    }
}

impl Status {
    /// Every status, the most pressing first.
    pub(crate) const ALL: [Self; 8] = [
        Self::Fail,
        Self::Warn,
        Self::Xfail,
        Self::Note,
        Self::Pass,
        Self::Skip,
        Self::Unexercised,
        Self::Blocked,
    ];

    /// A shape of its own, so that nothing depends on colour.
    pub(crate) fn sign(self) -> &'static str {
        match self {
            Self::Pass => "✓",
            Self::Fail => "✗",
            Self::Warn => "!",
            Self::Xfail => "△",
            Self::Note => "※",
            Self::Skip => "–",
            Self::Unexercised => "○",
            Self::Blocked => "⊘",
        }
    }

    /// The word that follows a count.
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Pass => "held",
            Self::Fail => "failed",
            Self::Warn => "warned",
            Self::Xfail => "failed as expected",
            Self::Note => "noted",
            Self::Skip => "skipped",
            Self::Unexercised => "unexercised",
            Self::Blocked => "blocked",
        }
    }
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Pass,
            Verdict::Fail => Self::Fail,
            Verdict::Blocked => Self::Blocked,
        }
    }
}

impl Run {
    /// The indexes of its first few failures. One fault, such as a lost handshake, can fail every
    /// step, and must not crowd the other runs out of a list.
    pub(crate) fn first_failures(&self) -> impl Iterator<Item = usize> {
        (0..self.results.len()).filter(|&at| self.results[at].status == Status::Fail).take(3)
    }

    pub(crate) fn passed_on_rerun(&self) -> bool {
        self.replaces_failure && self.status == Verdict::Pass
    }

    /// How many of its results have each status, in words.
    pub(crate) fn tally(&self) -> String {
        tally(|status| self.count(status))
    }
}

impl Report {
    /// Whether it is a merge of several machines' runs.
    pub(crate) fn spans_machines(&self) -> bool {
        self.runs.iter().any(|run| run.machine != self.runs[0].machine)
    }

    /// How its runs and their results came out, in words.
    pub(crate) fn tally(&self) -> String {
        let passed = self.runs.iter().filter(|run| run.status == Verdict::Pass).count();
        let results = tally(|status| self.runs.iter().map(|run| run.count(status)).sum());
        let results = if results.is_empty() { "none" } else { &results };
        let reruns = match self.runs.iter().filter(|run| run.passed_on_rerun()).count() {
            0 => String::new(),
            count => format!(", {count} only on a rerun"),
        };
        let gaps = Shard::gaps(&self.shards).map(|gaps| format!(". {gaps}")).unwrap_or_default();
        format!("{passed} of {} runs passed{reruns}. Results: {results}{gaps}", self.runs.len())
    }
}

/// Such as `1 scenario` or `2 scenarios`, for a noun whose plural ends in a plain `s`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn tally(count: impl Fn(Status) -> usize) -> String {
    let counts = Status::ALL.map(|status| (count(status), status.word()));
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    counts.map(|(count, word)| format!("{count} {word}")).collect::<Vec<_>>().join(", ")
}

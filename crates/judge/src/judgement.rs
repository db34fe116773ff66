//! What the monitor concludes, and how that becomes the results of a report.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use foldhash::fast::RandomState;
use interop_protocol::Version;
use interop_report::{Evidence, Outcome, Peer, Run, Status, Verdict, shortened};
use interop_transcript::Side;

use crate::{BlindSpots, Level, Requirement};

/// One fault, however often it was seen.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    /// The rule that was broken.
    pub rule: &'static Requirement,
    /// Who broke it.
    pub side: Side,
    /// What was seen the first time, and what should have been there. It may quote the peer.
    pub detail: String,
    /// The place in the offending frame, such as `$.params.update.status`.
    pub path: Option<String>,
    /// Tells it from other faults of the same rule and place. It is the same from run to run.
    pub cause: String,
    /// The first offending frame, marked, and the frames that it has to be read with.
    pub frames: Vec<Evidence>,
    /// How often it was seen.
    pub count: u64,
    /// The case that was using the connection the first time.
    pub case: Option<String>,
    /// Every case in which it was seen.
    pub cases: BTreeSet<String>,
    /// Set if it was done on purpose: the step or probe that declared it, which may be empty.
    pub declared_by: Option<String>,
}

impl Finding {
    /// The finding as a result. A declared one is a note.
    pub fn outcome(&self, strict: bool) -> Outcome {
        let mut outcome = Outcome {
            path: self.path.clone(),
            cause: Some(self.cause.clone()),
            count: Some(self.count),
            frames: self.frames.clone(),
            ..self.rule.broken(self.side, strict, &self.detail)
        };
        if let Some(by) = &self.declared_by {
            outcome.status = Status::Note;
            outcome.reason = Some(match by.as_str() {
                "" => "done on purpose".to_owned(),
                by => format!("done on purpose by {by}"),
            });
        }
        outcome
    }
}

/// Which results to report, and how harshly.
#[derive(Debug, Clone, Copy, Default)]
pub struct View {
    /// Only this side's. `None` for both.
    pub side: Option<Side>,
    /// What would warn fails.
    pub strict: bool,
}

/// Everything that a monitor concluded.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Judgement {
    /// In the order in which they were first established.
    pub findings: Vec<Finding>,
    /// Why connections could not be judged past their handshake, each reason once.
    pub blocked: Vec<String>,
    /// The first few requests that had no response when their connection or the transcript ended.
    /// That proves no fault, but it is where to look when a conversation hangs.
    pub unanswered: Vec<Evidence>,
    /// How many frames were seen.
    pub frames: u64,
    /// The name and version that each side first gave of itself.
    pub peers: BTreeMap<Side, Peer>,
    /// The versions in which some connection was judged.
    pub spoken: BTreeSet<Version>,
    /// The package and release of the built-in schemas, unless they were not used.
    pub schema: Option<String>,
    pub(crate) blind_spots: BlindSpots,
    pub(crate) exercised: HashSet<(&'static str, Side, Version), RandomState>,
    /// The rules whose needs were met on some connection.
    pub(crate) applicable: HashSet<(&'static str, Version)>,
}

impl Judgement {
    /// Whether the traffic put this side to the test on this rule, whatever came of it.
    pub fn exercised(&self, rule: &Requirement, side: Side) -> bool {
        self.exercised.contains(&(rule.id, side, rule.version))
    }

    /// Whether some connection had the transport and the capabilities that this rule needs.
    pub fn applies(&self, rule: &Requirement) -> bool {
        rule.needs.is_empty() || self.applicable.contains(&(rule.id, rule.version))
    }

    /// The results for one rule and side: its findings, and how it stands if none counts against
    /// it. A rule of level `note` has results only if there is something to note.
    pub fn outcomes_of(&self, rule: &Requirement, side: Side, strict: bool) -> Vec<Outcome> {
        let findings = self
            .findings
            .iter()
            .filter(|f| (f.rule.id, f.rule.version) == (rule.id, rule.version) && f.side == side);
        let mut outcomes: Vec<_> = findings.map(|finding| finding.outcome(strict)).collect();
        if outcomes.is_empty() && rule.level != Level::Note {
            outcomes.push(if !self.spoken.contains(&rule.version) {
                rule.outcome(side, Status::Blocked, self.blocked.join("; "))
            } else if let Some(why) =
                self.blind_spots.reason(rule.id, side, false).filter(|_| self.applies(rule))
            {
                rule.outcome(side, Status::Unexercised, why)
            } else if self.exercised(rule, side) {
                rule.outcome(side, Status::Pass, rule.text)
            } else if self.applies(rule) {
                rule.outcome(side, Status::Unexercised, "nothing in the traffic put it to the test")
            } else {
                rule.outcome(side, Status::Skip, format!("needs {}", rule.needs_in_words()))
            });
        }
        outcomes
    }

    /// The results for every rule that the monitor watches, in the order of the table.
    pub fn outcomes(&self, view: View) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        let first = self.spoken.first().copied().unwrap_or_default();
        // A version that was never spoken has no results but its findings.
        let is_shown = |rule: &&Requirement| {
            rule.tested.is_watched()
                && (rule.version == first
                    || self.spoken.contains(&rule.version)
                    || self.findings.iter().any(|it| it.rule == *rule))
        };
        for rule in Version::ALL.into_iter().flat_map(Requirement::of).filter(is_shown) {
            for &side in rule.sides.iter().filter(|&&side| view.side.is_none_or(|s| s == side)) {
                outcomes.extend(self.outcomes_of(rule, side, view.strict));
            }
        }
        outcomes
    }

    /// Those results as a run. It cannot pass unless some connection got through its handshake.
    pub fn run(&self, name: impl Into<String>, seconds: f64, view: View) -> Run {
        let mut run = Run::new(name, seconds, self.outcomes(view));
        let shown =
            self.peers.iter().rev().filter(|(side, _)| view.side.is_none_or(|it| it == **side));
        run.peers = shown.map(|(_, peer)| peer.clone()).collect();
        run.notes.extend(self.unanswered.iter().map(|request| {
            let (side, text) = (request.from.other(), shortened(&request.text, 100));
            format!("the {side} had not answered #{} at the end: {text}", request.seq)
        }));
        run.schema.clone_from(&self.schema);
        if !self.spoken.is_empty() {
            let note = |reason| format!("part of the traffic was not judged: {reason}");
            run.notes.extend(self.blocked.iter().map(note));
        } else if run.status == Verdict::Pass {
            run.status = Verdict::Blocked;
        }
        run
    }
}

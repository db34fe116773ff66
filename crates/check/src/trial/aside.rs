//! Conversations that are recorded and judged apart from the trial's own, and then added to its results.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use interop_engine::StopKind;
use interop_judge::{Judgement, Level, LiveMonitor, Monitor};
use interop_report::{Outcome, Status};
use interop_transcript::Sink;

use super::case::Entry;
use super::merge::Record;
use super::scope::rules_of;
use super::{Trial, Verdicts};
use crate::{Options, lock};

/// The rules whose breach leaves a session of no use.
const FATAL: [&str; 3] = ["moment.1", "prompt.7", "rpc.4"];

/// One such conversation. Its connections record with the recorder of its verdicts.
pub(crate) struct Aside {
    pub verdicts: Verdicts,
    monitor: LiveMonitor,
}

/// How many findings and how many breaches of verdicts there were at some moment.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Mark(usize, usize);

/// A failure or a warning.
#[derive(Debug, Clone)]
pub(crate) struct Breach {
    pub outcome: Outcome,
    /// The monitor found it, so the frames prove it.
    pub is_proven: bool,
    /// It rests on a time limit.
    pub is_timed: bool,
    /// The peer, or its session, is of no use after it.
    pub ends_session: bool,
    /// Its place among those of its origin.
    index: usize,
}

/// What the asides have added.
#[derive(Debug, Default)]
pub(super) struct Explored {
    results: Vec<Outcome>,
    held: HashSet<&'static str>,
}

impl Aside {
    pub fn mark(&self) -> Mark {
        Mark(self.monitor.count(), self.verdicts.breaches())
    }
}

impl Breach {
    pub fn follows(&self, Mark(findings, breaches): Mark) -> bool {
        self.index >= if self.is_proven { findings } else { breaches }
    }

    pub fn is_like(&self, other: &Outcome) -> bool {
        self.outcome.identity() == other.identity()
    }
}

impl Trial {
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// How long ago it began.
    pub fn age(&self) -> Duration {
        self.began.elapsed()
    }

    /// Begins a conversation whose events also go to `sink`.
    pub fn aside(&self, case: &str, sink: impl Sink + 'static) -> Aside {
        let monitor =
            LiveMonitor::new(Monitor::new(self.schema.clone(), []).expecting(self.version));
        let recorder = self.recorder.another(monitor.clone()).and(sink);
        Aside {
            verdicts: Verdicts { recorder, entries: Arc::default(), ..self.verdicts(case) },
            monitor,
        }
    }

    /// Ends a conversation, and gives its breaches and the rules that held.
    pub fn judge(&self, aside: &Aside) -> (Vec<Breach>, Vec<&'static str>) {
        aside.verdicts.recorder.stop();
        let (judgement, entries) = (aside.monitor.finish(), lock(&aside.verdicts.entries));
        let watched =
            rules_of(self.side, self.version).filter(|rule| judgement.exercised(rule, self.side));
        let held = watched.chain(entries.iter().filter(|it| it.verdict.is_ok()).map(|it| it.rule));
        let mut breaches = self.breaches_in(&judgement.findings, &entries);
        for Breach { outcome, .. } in &mut breaches {
            outcome.detail = aside.verdicts.recorder.masked(&outcome.detail);
        }
        (breaches, held.filter(|rule| rule.level != Level::Note).map(|rule| rule.id).collect())
    }

    /// The failures and warnings of the trial's own conversations.
    pub fn breaches_so_far(&self) -> Vec<Outcome> {
        let breaches = self.breaches_in(&self.monitor.findings(), &lock(&self.entries));
        breaches.into_iter().map(|it| it.outcome).collect()
    }

    fn breaches_in(&self, findings: &[interop_judge::Finding], entries: &[Entry]) -> Vec<Breach> {
        let (strict, none) = (self.options.strict, Judgement::default());
        let counts = |it: &interop_judge::Finding| it.side == self.side && it.declared_by.is_none();
        let proven = findings.iter().enumerate().filter(|(_, it)| counts(it)).map(|(index, it)| {
            (
                it.rule,
                Breach {
                    outcome: it.outcome(strict),
                    is_proven: true,
                    is_timed: false,
                    ends_session: false,
                    index,
                },
            )
        });
        let broken = entries.iter().filter_map(|entry| Some((entry, entry.breach()?))).enumerate();
        // A finding of the monitor stands for what a verdict says of its rule.
        let given = broken.filter(|(_, (entry, _))| {
            !findings.iter().any(|it| counts(it) && it.rule == entry.rule)
        });
        let given = given.filter_map(|(index, (entry, stop))| {
            let record = Record {
                judgement: &none,
                entries: std::slice::from_ref(entry),
                rules_of_cases: &self.rules_of_cases,
                side: self.side,
                strict,
                rerun: &|_| String::new(),
            };
            let outcome =
                Outcome { cases: [].into(), rerun: None, ..record.results(entry.rule).pop()? };
            let is_timed = stop.is_timed || stop.kind == StopKind::Timeout;
            let ends_session = stop.kind != StopKind::Wrong || FATAL.contains(&entry.rule.id);
            Some((entry.rule, Breach { outcome, is_proven: false, is_timed, ends_session, index }))
        });
        let mut breaches: Vec<Breach> = Vec::new();
        for (rule, mut breach) in proven.chain(given) {
            breach.outcome.protocol = self.version.stored();
            let is_new = !breaches.iter().any(|it| it.is_like(&breach.outcome));
            breaches.extend(
                (is_new && rule.level != Level::Note && self.scope.reports(rule)).then_some(breach),
            );
        }
        breaches
    }

    pub fn is_in_baseline(&self, outcome: &Outcome) -> bool {
        let mut results = vec![outcome.clone()];
        self.baseline.apply(&mut results, |_| false);
        self.options.baseline.is_some() && results[0].status == Status::Xfail
    }

    /// The command `acp-run VERB SIDE` with these flags, and those of the trial.
    pub fn command(&self, verb: &str, flags: &[String]) -> String {
        self.invocation
            .line(&[&[verb.to_owned(), self.side.to_string()], flags].concat(), &self.recorder)
    }

    /// Adds to the results. No entry of the baseline is then stale, as a search may miss any fault.
    pub fn add_explored(&mut self, results: Vec<Outcome>, held: HashSet<&'static str>) {
        self.explored = Some(Explored { results, held });
    }
}

impl Explored {
    pub(super) fn add_to(self, trial: &Trial, results: &mut Vec<Outcome>) {
        let is_open = |it: &Outcome| matches!(it.status, Status::Skip | Status::Unexercised);
        let is_broken = |id: &str| self.results.iter().any(|it| it.id == id && it.is_breach());
        results.retain(|it| !(is_broken(&it.id) && (is_open(it) || it.status == Status::Pass)));
        for rule in rules_of(trial.side, trial.version)
            .filter(|it| self.held.contains(it.id) && trial.scope.reports(it))
        {
            let open = results.iter_mut().filter(|it| it.id == rule.id && is_open(it));
            open.for_each(|it| *it = rule.outcome(trial.side, Status::Pass, rule.text));
        }
        results.extend(self.results);
    }
}

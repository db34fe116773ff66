//! Plays a doubtful failure again, alone, before the peer is blamed for it.
//!
//! Cases share processes, a home folder and the machine, so a case's own verdict may be the check's
//! doing. A finding of the monitor needs no second look: the frames prove it.

use std::collections::HashSet;

use interop_engine::StopKind;
use interop_judge::{Level, Requirement};
use interop_report::{Evidence, Outcome, Status};

use super::case::Entry;
use super::merge::Record;
use super::{RuleCase, Trial};
use crate::lock;

/// How often a case is played alone before its failure is put down to the other cases. One play
/// would clear half of the faults that show every other time.
const PLAYS_ALONE: usize = 2;

/// A failure that did not recur alone.
pub(super) struct Unconfirmed {
    case: String,
    /// `None` for a case with a result of its own.
    rule: Option<&'static Requirement>,
    detail: String,
    frames: Vec<Evidence>,
}

impl Trial {
    /// Plays each case with a doubtful failure again. `play_alone` must give it to
    /// [`run_one`](Self::run_one), with a fresh process or connection and no other one open.
    pub async fn confirm<'a, C: Send + 'static>(
        &self,
        cases: impl IntoIterator<Item = &'a RuleCase<C>>,
        mut play_alone: impl AsyncFnMut(&'a RuleCase<C>),
    ) {
        // A peer that hangs in twenty cases need not be waited for twenty more times.
        let mut confirmed = HashSet::new();
        for case in cases {
            let faults = self.doubtful_faults(case);
            if faults.is_subset(&confirmed) || self.options.interrupt.code().is_some() {
                continue;
            }
            self.say(&format!("Playing {} again, alone, to confirm its failure.", case.id()));
            self.progress.set("confirming a failure");
            tracing::debug!(
                "{} is repeated, since other cases may have caused {:?}",
                case.id(),
                faults.iter().map(|it| &it.0).collect::<Vec<_>>()
            );
            let (mut entries, mut own) = self.take_results(case);
            for play in 1..=PLAYS_ALONE {
                play_alone(case).await;
                let again = self.doubtful_faults(case);
                let is_last = play == PLAYS_ALONE || !again.is_empty();
                confirmed.extend(again);
                if is_last || self.options.interrupt.code().is_some() {
                    break;
                }
                self.take_results(case);
            }
            let is_broken_again = |first: &Entry| {
                let is_same = |it: &Entry| it.case == first.case && it.rule == first.rule;
                lock(&self.entries).iter().any(|it| is_same(it) && it.breach().is_some())
            };
            entries.retain(|first| first.breach().is_some() && !is_broken_again(first));
            for first in entries {
                match first.verdict.clone().err().filter(|_| is_doubtful(&first)) {
                    Some(stop) => self.doubt(case, Some(first.rule), stop.detail, stop.frames),
                    None => lock(&self.entries).push(first),
                }
            }
            if let Some(first) = own.take_if(|_| self.own.failure(case.id()).is_none()) {
                self.doubt(case, None, first.detail, first.frames);
            }
        }
    }

    /// Takes back a case's breaches that have this detail.
    pub fn drop_breach(&self, case: &str, detail: &str) {
        lock(&self.entries).retain(|it| {
            let has_detail = it.breach().is_some_and(|stop| stop.detail == detail);
            !(has_detail && *it.case == *case)
        });
    }

    /// A note for each failure that did not recur, unless the monitor has proved it.
    pub(super) fn notes_on_unconfirmed(&self, record: &Record<'_>) -> Vec<Outcome> {
        let mut all = std::mem::take(&mut *lock(&self.unconfirmed));
        all.retain(|it| {
            it.rule
                .is_none_or(|rule| self.scope.reports(rule) && !record.has_finding(rule, &it.case))
        });
        let note = |Unconfirmed { case, rule, detail, frames }| {
            let detail = format!("{case} failed beside other cases, and not alone: {detail}");
            let note = match rule {
                Some(rule) => Requirement::outcome(rule, self.side, Status::Note, detail),
                None => Outcome::new(case, Status::Note, detail),
            };
            Outcome { frames, ..note }
        };
        all.into_iter().map(note).collect()
    }

    /// The id and cause of each failure of this case that the check itself may have brought about.
    fn doubtful_faults<C: Send + 'static>(&self, case: &RuleCase<C>) -> HashSet<(String, String)> {
        let entries = lock(&self.entries);
        let own = self.own.failure(case.id()).map(|cause| (case.id().to_owned(), cause));
        (entries.iter())
            .filter(|it| *it.case == *case.id() && self.scope.reports(it.rule) && is_doubtful(it))
            .filter(|it| !self.is_known(it))
            .filter_map(|it| Some((it.rule.id.to_owned(), it.breach()?.cause())))
            .chain(own)
            .collect()
    }

    /// What the baseline expects has been confirmed before.
    fn is_known(&self, entry: &Entry) -> bool {
        entry.breach().is_some_and(|stop| {
            self.is_in_baseline(&Outcome {
                cause: Some(self.recorder.masked(&stop.cause())),
                cases: [entry.case.to_string()].into(),
                ..entry.rule.broken(
                    self.side,
                    self.options.strict,
                    self.recorder.masked(&stop.detail),
                )
            })
        })
    }

    fn take_results<C: Send + 'static>(&self, case: &RuleCase<C>) -> (Vec<Entry>, Option<Outcome>) {
        let entries = lock(&self.entries).extract_if(.., |it| *it.case == *case.id()).collect();
        (entries, self.own.take(case.id()))
    }

    fn doubt<C: Send + 'static>(
        &self,
        case: &RuleCase<C>,
        rule: Option<&'static Requirement>,
        detail: String,
        frames: Vec<Evidence>,
    ) {
        lock(&self.unconfirmed).push(Unconfirmed {
            case: case.id().to_owned(),
            rule,
            detail,
            frames,
        });
    }
}

/// A silence or a lost connection may be due to a busy machine. A wrong answer is worth a further
/// start of the peer only if it would fail the check.
fn is_doubtful(entry: &Entry) -> bool {
    entry.breach().is_some_and(|stop| match entry.rule.level {
        Level::Must => true,
        Level::Note => false,
        _ => stop.kind != StopKind::Wrong || stop.is_timed,
    })
}

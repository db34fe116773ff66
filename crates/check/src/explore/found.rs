//! What a search has found, and how that becomes results.

use std::collections::HashSet;
use std::sync::Arc;

use interop_engine::Stop;
use interop_report::{Outcome, Run, Status, counted};
use interop_transcript::Event;

use super::play::Play;
use super::{Action, CASE, Exploration, Kind, saved};
use crate::CheckError;
use crate::trial::{Breach, Trial};

/// Each keeps a recording, and a peer with more has enough to mend.
const MAX_FINDINGS: usize = 100;
/// A longer walk is in the saved file only.
const LISTED_ACTIONS: usize = 16;

#[derive(Default)]
pub(super) struct Findings {
    pub all: Vec<Finding>,
    /// Too few walks could be played for a verdict.
    pub is_blocked: bool,
    kinds: Vec<Kind>,
    /// What the trial had found before the search.
    earlier: Vec<Outcome>,
    held: HashSet<&'static str>,
    blocked: Option<Stop>,
}

pub(super) struct Finding {
    pub breach: Breach,
    /// The shortest that has shown it.
    pub walk: Vec<Action>,
    pub stage: Stage,
    /// Whether it showed again alone, once that has been tried.
    pub is_confirmed: Option<bool>,
    events: Arc<Vec<Event>>,

    /// In how many walks it showed.
    walks: u64,
    /// Whether it showed in each further play of the shrunk walk.
    plays: Vec<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// The baseline has it.
    Known,
    New,
    Shrinking,
    Shrunk,
    /// Its walk did not show it again.
    Lost,
    /// It was a wait that we had cut short.
    Forgotten,
}

impl Finding {
    /// Keeps a play that shows it, unless one with fewer actions has. It gives the actions that led to it.
    pub fn look_at(&mut self, play: Play) -> Option<Vec<Action>> {
        let (breach, begun) =
            play.faults.iter().find(|(it, _)| it.is_like(&self.breach.outcome))?;
        let walk = play.leading_to(*begun);
        if walk.len() <= self.walk.len() {
            self.walk.clone_from(&walk);
            (self.breach, self.events) = (breach.clone(), Arc::new(play.events));
        }
        Some(walk)
    }

    pub fn count_play(&mut self, has_shown: bool) {
        self.plays.push(has_shown);
    }

    fn is_open(&self) -> bool {
        !matches!(self.stage, Stage::Known | Stage::Forgotten)
    }

    /// Whether both are signs of one fault: what breaks a session shows in whatever is done next.
    fn has_cause_of(&self, other: &Self) -> bool {
        let is_sign = |it: &Self| !it.breach.is_proven && it.stage == Stage::Shrunk;
        let lead = |it: &'_ Self| it.walk[..it.walk.len().saturating_sub(1)].to_vec();
        let is_after = |a: &Self, b: &Self| a.breach.ends_session && lead(b) == a.walk;
        let is_alike = self.breach.ends_session
            && other.breach.ends_session
            && self.walk.len() > 1
            && lead(self) == lead(other);
        is_sign(self)
            && is_sign(other)
            && (is_alike || is_after(self, other) || is_after(other, self))
    }

    /// Why it does not count, if it does not.
    fn doubt(&self) -> Option<&'static str> {
        match (self.stage, self.is_confirmed) {
            _ if self.breach.is_proven => None,
            (Stage::Known, _) | (_, Some(true)) => None,
            (Stage::Lost, _) => Some("it showed once, and not again"),
            (_, Some(false)) => Some("it did not show alone, with the full time limit"),
            _ if self.breach.is_timed || !self.plays.contains(&true) => {
                Some("the search ended before it was confirmed")
            }
            _ => None,
        }
    }

    fn story(&self, kinds: &[Kind]) -> String {
        let mut labels: Vec<_> = self.walk.iter().map(|it| it.label(kinds)).collect();
        if let Some(more @ 1..) = labels.len().checked_sub(LISTED_ACTIONS) {
            labels.splice(..more, [counted(more, "action")]);
        }
        let shown = self.plays.iter().filter(|it| **it).count();
        let recurrence = match self.stage {
            _ if !self.plays.is_empty() => {
                format!("shows in {shown} of {}", counted(self.plays.len(), "play"))
            }
            Stage::Lost => "did not show again".to_owned(),
            Stage::Shrunk => "no time was left to count how often it shows".to_owned(),
            _ => "no time was left to shrink it further".to_owned(),
        };
        format!("{} ({recurrence})", labels.join(", "))
    }
}

impl Play {
    /// Those of the first `begun` actions that were played. A fault before the first goes to that.
    fn leading_to(&self, begun: usize) -> Vec<Action> {
        let last = begun.saturating_sub(1);
        let played =
            self.progress.played.iter().copied().filter(|&index| index < last).chain([last]);
        played.filter_map(|index| self.actions.get(index).copied()).collect()
    }
}

impl Findings {
    pub fn new(kinds: &[Kind], trial: &Trial) -> Self {
        Self { kinds: kinds.to_vec(), earlier: trial.breaches_so_far(), ..Self::default() }
    }

    /// How many the baseline does not have.
    pub fn count(&self) -> usize {
        self.all.iter().filter(|it| it.is_open()).count()
    }

    /// Adds what a new walk has shown, up to `room` findings.
    pub fn take_in(&mut self, trial: &Trial, mut play: Play, room: usize) {
        self.held.extend(&play.held);
        self.blocked = play.progress.blocked.take().or(self.blocked.take());
        let events = Arc::new(std::mem::take(&mut play.events));
        for (breach, begun) in &play.faults {
            let is_full = self.count() >= room.min(MAX_FINDINGS);
            let mut seen = self.all.iter_mut().filter(|it| it.stage != Stage::Forgotten);
            let walks = match seen.find(|it| breach.is_like(&it.breach.outcome)) {
                _ if self.earlier.iter().any(|it| breach.is_like(it)) => continue,
                // Another walk may show it more surely.
                Some(lost) if lost.stage == Stage::Lost && lost.walks < 3 => {
                    lost.stage = Stage::Forgotten;
                    lost.walks + 1
                }
                Some(known) => {
                    known.walks += 1;
                    continue;
                }
                None if is_full => continue,
                None => 1,
            };
            let is_known = trial.is_in_baseline(&breach.outcome);
            self.all.push(Finding {
                breach: breach.clone(),
                walk: play.leading_to(*begun),
                stage: if is_known { Stage::Known } else { Stage::New },
                is_confirmed: None,
                events: if is_known { Arc::default() } else { Arc::clone(&events) },

                walks,
                plays: Vec::new(),
            });
        }
    }

    /// Takes the worst one that waits.
    pub fn next_to_shrink(&mut self) -> Option<usize> {
        let waiting = self.all.iter_mut().enumerate().filter(|(_, it)| it.stage == Stage::New);
        let (index, worst) = waiting.min_by_key(|(_, it)| {
            (it.breach.outcome.status != Status::Fail, it.breach.outcome.harm)
        })?;
        worst.stage = Stage::Shrinking;
        Some(index)
    }

    /// Drops a lost finding that was only a wait. True if it was.
    pub fn forget_if_timed(&mut self, index: usize) -> bool {
        let finding = &mut self.all[index];
        if finding.breach.is_timed {
            (finding.stage, finding.events) = (Stage::Forgotten, Arc::default());
        }
        finding.breach.is_timed
    }

    /// The finding that stands for the cause of this one: the first that fails, or else the first.
    fn first_sign(&self, index: usize) -> usize {
        let rank = |at: usize| (self.all[at].breach.outcome.status != Status::Fail, at);
        let alike = (0..self.all.len())
            .filter(|&at| rank(at) < rank(index) && self.all[at].has_cause_of(&self.all[index]));
        alike.min_by_key(|&at| rank(at)).map_or(index, |at| self.first_sign(at))
    }

    /// Those that have to be played alone, with their walks.
    pub fn doubtful(&self) -> Vec<(usize, Vec<Action>)> {
        let all = self.all.iter().enumerate();
        all.filter(|(index, it)| {
            it.is_open()
                && !it.breach.is_proven
                && it.stage != Stage::Lost
                && self.first_sign(*index) == *index
        })
        .map(|(index, it)| (index, it.walk.clone()))
        .collect()
    }

    pub fn report(self, mut trial: Trial, settings: &Exploration) -> Result<Run, CheckError> {
        let (mut results, mut further_signs) = (Vec::new(), Vec::new());
        for (index, finding) in
            self.all.iter().enumerate().filter(|(_, it)| it.stage != Stage::Forgotten)
        {
            let first = &self.all[self.first_sign(index)];
            let mut result =
                Outcome { count: Some(finding.walks), ..finding.breach.outcome.clone() };
            if let Some(doubt) = first.doubt() {
                (result.status, result.detail) =
                    (Status::Note, format!("{doubt}: {}", result.detail));
            }
            if !std::ptr::eq(first, finding) {
                further_signs.push(result.clone());
            } else if finding.stage != Stage::Known {
                let version = result.protocol.map(|it| format!("-v{it}")).unwrap_or_default();
                let file =
                    saved::write(&settings.save, &(result.id.clone() + &version), &finding.events)?;
                let replay = Exploration { replay: Some(file), ..settings.clone() };
                let signs =
                    (0..self.all.len()).filter(|&it| it != index && self.first_sign(it) == index);
                let signs =
                    signs.filter_map(|it| Some(self.all[it].walk.last()?.label(&self.kinds)));
                let signs = signs.map(|it| format!("; it also shows at {it}")).collect::<String>();
                (result.walk, result.rerun) = (
                    Some(finding.story(&self.kinds) + &signs),
                    Some(trial.command("explore", &replay.flags())),
                );
            }
            results.push(result);
        }
        match self.blocked {
            Some(stop) if !self.is_blocked => trial.note(&format!("a walk was cut short: {stop}")),
            blocked if self.is_blocked && trial.options().interrupt.code().is_none() => {
                let _ = trial.verdicts(CASE).give(
                    "rpc.4",
                    Err(blocked.unwrap_or_else(|| Stop::blocked("no action could be played"))),
                );
            }
            _ => {}
        }
        let (rerun, has_walks) = (trial.command("explore", &settings.flags()), !results.is_empty());
        trial.add_explored(results, self.held);
        let mut run = trial.finish()?;
        // The baseline has them all, since the next search may meet another sign first.
        run.results.retain(|it| !further_signs.iter().any(|sign| sign.identity() == it.identity()));
        let of_walks =
            run.results.iter_mut().filter(|it| settings.replay.is_some() && it.rerun.is_some());
        of_walks.for_each(|it| it.rerun = Some(rerun.clone()));
        // The frames of a finding are in its own file.
        run.conversation.retain(|_| !has_walks);
        Ok(Run { rerun: Some(rerun), ..run })
    }
}

//! Shares the time between new walks and the shrinking of those that found something.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use futures::future::join_all;

use interop_process::Jobs;
use interop_report::counted;

use super::found::{Findings, Stage};
use super::plan::{Pair, Planner};
use super::play::Play;
use super::shrink::{Attempt, OutOfTime, shrink};
use super::{Action, Exploration, Walker};
use crate::trial::Trial;
use crate::{CheckError, lock};

/// A hang would cost the whole `--timeout` at each play. So a search waits this many times as long as
/// the slowest action has taken, and only the last play of a finding waits in full.
const PATIENCE: u32 = 5;
const LEAST_LIMIT: Duration = Duration::from_secs(2);
/// How often a shrunk walk is played, to tell how often its fault shows.
const PLAYS: usize = 4;
/// How often it is played alone before its fault is put down to the other walks.
const PLAYS_ALONE: usize = 3;
/// After so many blocked walks in a row, the peer is taken to be out of reach.
const MAX_BLOCKED: usize = 5;
/// How often a worker with nothing to do looks for a finding.
const IDLE: Duration = Duration::from_millis(20);

struct Search<'a, W> {
    trial: &'a Trial,
    walker: &'a W,
    settings: &'a Exploration,
    began: Instant,
    /// How many prompts are kept for shrinking.
    reserve: usize,

    state: Mutex<State>,
}

struct State {
    planner: Planner,
    findings: Findings,
    begun: usize,
    walking: usize,
    shrinking: usize,
    walks: usize,
    actions: usize,
    pairs: HashSet<Pair>,
    slowest: Duration,
    /// How many prompts may still be sent.
    prompts: usize,
    blocked_in_a_row: usize,
}

/// Each with its end, in halves of `--time`.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Walking = 2,
    Shrinking = 3,
    Confirming = 4,
}

enum Job {
    Walk(Vec<(Action, Pair)>),
    Shrink(usize),
    Wait,
}

pub(super) async fn run(
    trial: &Trial,
    walker: &impl Walker,
    settings: &Exploration,
    prompts: Option<usize>,
) -> Result<Findings, CheckError> {
    let seed = settings.seed.unwrap_or_default();
    let state = State {
        planner: Planner::new(seed, walker.kinds(), &settings.without)?,
        findings: Findings::new(walker.kinds(), trial),
        begun: 0,
        walking: 0,
        shrinking: 0,
        walks: 0,
        actions: 0,
        pairs: HashSet::new(),
        // The peer has just been started once, and has had a turn.
        slowest: trial.age().min(trial.options().timeout) / 2,
        prompts: prompts.unwrap_or(usize::MAX),
        blocked_in_a_row: 0,
    };
    trial.say(&format!("Exploring with --seed {seed}. Ctrl-C gives the report so far."));
    let began = Instant::now();

    let reserve = prompts.unwrap_or_default() / 4;
    let search = Search { trial, walker, settings, began, reserve, state: Mutex::new(state) };
    let searching = async {
        let jobs = trial.options().job_limit();
        join_all((0..jobs.most()).map(|_| search.work(&jobs))).await;
        search.confirm().await;
    };
    trial.unless_interrupted(searching).await;

    let mut state = lock(&search.state);
    trial.note(&format!(
        "--seed {seed}: {}, in {:.1} s",
        state.tally(),
        began.elapsed().as_secs_f64()
    ));
    let played: HashSet<_> = state.pairs.iter().map(|(_, kind)| kind).collect();
    let unplayed = state
        .planner
        .kinds()
        .iter()
        .filter(|kind| !played.contains(kind))
        .map(|&it| &walker.kinds()[it]);
    let unplayed: Vec<_> =
        unplayed.filter(|it| it.odds >= 1.0).map(|it| it.name.as_str()).collect();
    if !unplayed.is_empty() {
        trial.note(&format!("no walk had these actions: {}", unplayed.join(", ")));
    }
    state.findings.is_blocked = state.actions == 0 || state.blocked_in_a_row >= MAX_BLOCKED;
    Ok(std::mem::take(&mut state.findings))
}

impl<W: Walker> Search<'_, W> {
    async fn work(&self, jobs: &Jobs) {
        while let (_admitted, Some(job)) = (jobs.admit(1).await, self.next_job()) {
            match job {
                Job::Walk(walk) => self.walk(walk).await,
                Job::Shrink(index) => self.examine(index).await,
                Job::Wait => tokio::time::sleep(IDLE).await,
            }
        }
    }

    fn next_job(&self) -> Option<Job> {
        let state = &mut *lock(&self.state);
        self.trial.progress.set(state.tally());
        let has_ended = self.is_over(state);
        // A peer with many shallow faults must still get its long walks.
        if (has_ended || state.shrinking < self.trial.options().jobs.get().div_ceil(2))
            && let Some(index) = state.findings.next_to_shrink()
        {
            state.shrinking += 1;
            return Some(Job::Shrink(index));
        } else if has_ended {
            return (state.walking + state.shrinking > 0).then_some(Job::Wait);
        }
        let mut walk = state.planner.next(self.walker);
        walk.retain(|(action, _)| {
            let left = state.prompts.checked_sub(self.walker.kinds()[action.kind].prompts);
            left.filter(|left| *left >= self.reserve).map(|left| state.prompts = left).is_some()
        });
        (state.begun, state.walking) = (state.begun + 1, state.walking + 1);
        let labels =
            || walk.iter().map(|(it, _)| it.label(self.walker.kinds())).collect::<Vec<_>>();
        tracing::debug!("walk {}: {}", state.begun, labels().join(", "));
        Some(Job::Walk(walk))
    }

    fn is_over(&self, state: &State) -> bool {
        is_past(self.end_of(Phase::Walking))
            || self.settings.walks.is_some_and(|most| state.begun >= most.get())
            || self.settings.findings.is_some_and(|most| state.findings.count() >= most.get())
            || state.prompts <= self.reserve
            || state.blocked_in_a_row >= MAX_BLOCKED
    }

    fn end_of(&self, phase: Phase) -> Option<Instant> {
        self.settings.time().map(|time| self.began + time * phase as u32 / 2)
    }

    fn limit(&self) -> Duration {
        (lock(&self.state).slowest * PATIENCE).max(LEAST_LIMIT).min(self.trial.options().timeout)
    }

    async fn walk(&self, walk: Vec<(Action, Pair)>) {
        let (actions, pairs): (Vec<_>, Vec<_>) = walk.into_iter().unzip();
        let play =
            Play::of(self.trial, self.walker, actions, self.limit(), self.end_of(Phase::Walking))
                .await;
        let state = &mut *lock(&self.state);
        let played = &play.progress.played;
        (state.walking, state.walks, state.actions) =
            (state.walking - 1, state.walks + 1, state.actions + played.len());
        state.pairs.extend(played.iter().map(|&index| pairs[index]));
        state.slowest = state.slowest.max(play.progress.slowest);
        state.blocked_in_a_row =
            if play.progress.blocked.is_some() { state.blocked_in_a_row + 1 } else { 0 };
        let room = self.settings.findings.map_or(usize::MAX, |it| it.get());
        state.findings.take_in(self.trial, play, room);
    }

    /// Plays a walk for a finding, and gives the actions that led to it if it showed.
    async fn replay(
        &self,
        index: usize,
        walk: &[Action],
        phase: Phase,
    ) -> Result<Option<Vec<Action>>, OutOfTime> {
        let end = self.end_of(phase);
        if is_past(end) {
            return Err(OutOfTime);
        }
        {
            let prompts = walk.iter().map(|it| self.walker.kinds()[it.kind].prompts).sum();
            let mut state = lock(&self.state);
            state.prompts = state.prompts.checked_sub(prompts).ok_or(OutOfTime)?;
        }
        let limit =
            if phase == Phase::Confirming { self.trial.options().timeout } else { self.limit() };
        let play = Play::of(self.trial, self.walker, walk.to_vec(), limit, end).await;
        let is_whole = play.actions.len() == walk.len() || !is_past(end);
        let mut state = lock(&self.state);
        state.slowest = state.slowest.max(play.progress.slowest);
        let shown = state.findings.all[index].look_at(play);
        if shown.is_some() || is_whole { Ok(shown) } else { Err(OutOfTime) }
    }

    /// Shrinks a finding's walk, and counts how often that shows it.
    async fn examine(&self, index: usize) {
        let walk = || lock(&self.state).findings.all[index].walk.clone();
        tracing::debug!("shrinking {} actions", walk().len());
        let stage = match shrink(walk(), Again(self, index)).await {
            Ok(true) => Stage::Shrunk,
            Ok(false) => Stage::Lost,
            Err(OutOfTime) => Stage::Shrinking,
        };
        lock(&self.state).findings.all[index].stage = stage;
        let shortest = walk();
        for _ in (0..PLAYS).filter(|_| stage == Stage::Shrunk) {
            let Ok(shown) = Again(self, index).shows(&shortest).await else { break };
            lock(&self.state).findings.all[index].count_play(shown.is_some());
        }
        let state = &mut *lock(&self.state);
        state.shrinking -= 1;
        if stage == Stage::Lost && state.findings.forget_if_timed(index) {
            state.slowest += state.slowest / 2;
        }
    }

    /// Plays each finding that the frames alone do not prove, with no other walk beside it.
    async fn confirm(&self) {
        let doubtful = lock(&self.state).findings.doubtful();
        for (index, walk) in doubtful {
            self.trial.progress.set(format!(
                "confirming {}",
                lock(&self.state).findings.all[index].breach.outcome.id
            ));
            let mut shown = Ok(None);
            for _ in 0..PLAYS_ALONE {
                if matches!(shown, Ok(None)) {
                    shown = self.replay(index, &walk, Phase::Confirming).await;
                }
            }
            lock(&self.state).findings.all[index].is_confirmed = shown.ok().map(|it| it.is_some());
        }
    }
}

fn is_past(end: Option<Instant>) -> bool {
    end.is_some_and(|it| it < Instant::now())
}

/// Further plays for one finding, for as long as there is time.
struct Again<'a, 'b, W>(&'a Search<'b, W>, usize);

impl<W: Walker> Attempt for Again<'_, '_, W> {
    async fn shows(&mut self, walk: &[Action]) -> Result<Option<Vec<Action>>, OutOfTime> {
        self.0.replay(self.1, walk, Phase::Shrinking).await
    }
}

impl State {
    fn tally(&self) -> String {
        let [walks, actions, findings] =
            [(self.walks, "walk"), (self.actions, "action"), (self.findings.count(), "finding")]
                .map(|(count, noun)| counted(count, noun));
        format!(
            "{walks}, {actions}, {} of state and action, {findings}",
            counted(self.pairs.len(), "pair")
        )
    }
}

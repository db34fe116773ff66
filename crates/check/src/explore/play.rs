//! One play of a walk, with a recording and a judge of its own.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use interop_engine::{Peer, Stop, StopKind};
use interop_transcript::Event;

use super::saved::LABEL;
use super::{Action, CASE, Kind, Walker};
use crate::lock;
use crate::trial::{Aside, Breach, Mark, Trial, Verdicts};

/// A saved walk may show its fault only now and then.
const REPLAYS: usize = 5;
/// How many frames `split` cuts, and how long `pause` and `stall` last.
const SPLIT_FRAMES: usize = 4;
const PAUSE: Duration = Duration::from_millis(40);
const STALL: Duration = Duration::from_millis(150);

/// What a [`Walker`] is given.
pub(crate) struct Walk<'a> {
    pub verdicts: Verdicts,
    /// The limit on each wait for the peer.
    pub limit: Duration,
    actions: &'a [Action],
    kinds: &'a [Kind],
    aside: Option<&'a Aside>,
    deadline: Option<Instant>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
pub(super) struct Progress {
    /// For each action that was begun: what had been found before it.
    marks: Vec<Mark>,
    /// The indexes of those that were played.
    pub played: Vec<usize>,
    began: Option<Instant>,
    /// The longest that the peer took over one.
    pub slowest: Duration,
    /// Why the walk could not go on, if that was no fault of the peer's.
    pub blocked: Option<Stop>,
}

/// What came of a play.
pub(super) struct Play {
    pub actions: Vec<Action>,
    pub progress: Progress,
    /// Each fault, and how many actions had begun by then.
    pub faults: Vec<(Breach, usize)>,
    pub held: Vec<&'static str>,
    pub events: Vec<Event>,
}

impl<'a> Walk<'a> {
    fn new(verdicts: Verdicts, limit: Duration, actions: &'a [Action], kinds: &'a [Kind]) -> Self {
        Self {
            verdicts,
            limit,
            actions,
            kinds,
            aside: None,
            deadline: None,
            progress: Mutex::default(),
        }
    }

    async fn played_by(self, walker: &impl Walker) -> Progress {
        Box::pin(walker.play(&self)).await;
        std::mem::take(&mut *lock(&self.progress))
    }

    /// The next action, unless time is up.
    pub fn next(&self) -> Option<Action> {
        self.has_more().then_some(())?;
        let mut progress = lock(&self.progress);
        let action = self.actions.get(progress.marks.len())?;
        progress.marks.push(self.aside.map(Aside::mark).unwrap_or_default());
        Some(*action)
    }

    /// Whether [`next`](Self::next) has an action left.
    pub fn has_more(&self) -> bool {
        let progress = lock(&self.progress);
        progress.marks.len() < self.actions.len()
            && progress.blocked.is_none()
            && self.deadline.is_none_or(|it| Instant::now() < it)
    }

    /// Notes in the recording that this action begins.
    pub fn begin(&self, action: Action, peer: &Peer) {
        peer.label(&format!("{LABEL}{}", action.label(self.kinds)));
        lock(&self.progress).began = Some(Instant::now());
    }

    /// Says that the time which this action takes tells nothing of the peer's speed.
    pub fn untimed(&self) {
        lock(&self.progress).began = None;
    }

    /// Notes how the action ended.
    pub fn end(&self, ending: &Result<(), Stop>) {
        let progress = &mut *lock(&self.progress);
        let is_sound =
            ending.is_ok() && self.aside.map(Aside::mark).as_ref() == progress.marks.last();
        if let Some(began) = progress.began.take().filter(|_| is_sound) {
            progress.slowest = progress.slowest.max(began.elapsed());
        }
        match ending {
            Err(stop) if stop.kind == StopKind::Skipped => {}
            Err(stop) if stop.kind == StopKind::Blocked => progress.blocked = Some(stop.clone()),
            _ => progress.played.extend(progress.marks.len().checked_sub(1)),
        }
    }

    /// Breaks `rule` with a hang or a death that no other rule has been given. Many faults look
    /// alike so, and the action tells them apart.
    pub fn blame(&self, rule: &str, action: Action, stop: Stop) {
        let cause = format!("{}, at {}", stop.cause(), self.kinds[action.kind].name);
        let _ = self.verdicts.give(rule, Err(stop.because(cause)));
    }

    /// Waits for `work`. A peer may do one thing at a time, so if half the limit passes, `unblock`
    /// lets go of all that the walk holds up.
    pub async fn patiently<T>(&self, work: impl Future<Output = T>, unblock: impl Future) -> T {
        let mut work = Box::pin(work);
        match tokio::time::timeout(self.limit / 2, &mut work).await {
            Ok(outcome) => outcome,
            Err(_) => {
                self.untimed();
                tokio::join!(work, unblock).0
            }
        }
    }
}

/// What a network may do, and every peer must survive.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Jitter {
    Pause,
    Split,
    Stall,
}

impl Jitter {
    pub const ALL: [(&str, Self); 3] =
        [("pause", Self::Pause), ("split", Self::Split), ("stall", Self::Stall)];

    pub async fn apply(self, peer: &Peer) {
        match self {
            Self::Pause => tokio::time::sleep(PAUSE).await,
            Self::Split => peer.split_next(SPLIT_FRAMES),
            Self::Stall => peer.link().stall(STALL),
        }
    }
}

impl Play {
    /// Plays these actions to a fresh peer.
    pub async fn of(
        trial: &Trial,
        walker: &impl Walker,
        mut actions: Vec<Action>,
        limit: Duration,
        deadline: Option<Instant>,
    ) -> Self {
        let events = Arc::<Mutex<Vec<Event>>>::default();
        let kept = Arc::clone(&events);
        let aside = trial.aside(CASE, move |event: &Event| lock(&kept).push(event.clone()));
        let walk = Walk::new(aside.verdicts.clone(), limit, &actions, walker.kinds());
        let progress = Walk { aside: Some(&aside), deadline, ..walk }.played_by(walker).await;
        actions.truncate(progress.marks.len());
        let (breaches, held) = trial.judge(&aside);
        let placed = |breach: Breach| {
            let begun = progress.marks.partition_point(|&mark| breach.follows(mark));
            (breach, begun)
        };
        let faults = breaches.into_iter().map(placed).collect();
        let events = std::mem::take(&mut *lock(&events));
        Self { actions, progress, faults, held, events }
    }
}

/// Plays a saved walk as a case of the trial, until it shows a fault.
pub(super) async fn again(trial: &Trial, walker: &impl Walker, actions: &[Action]) {
    let known = trial.findings_so_far().len();
    for plays in 1..=REPLAYS {
        trial.progress.set(format_args!("play {plays} of at most {REPLAYS}"));
        let walk =
            Walk::new(trial.verdicts(CASE), trial.options().timeout, actions, walker.kinds());
        let Progress { played, blocked, .. } = walk.played_by(walker).await;
        let unplayed = || Stop::blocked("none of the walk's actions could be played to this peer");
        if let Some(stop) = blocked.or(played.is_empty().then(unplayed)) {
            return drop(trial.verdicts(CASE).give("rpc.4", Err(stop)));
        } else if plays == REPLAYS || trial.findings_so_far().len() > known {
            let (played, all) = (played.len(), actions.len());
            return trial.note(&format!("play {plays} of at most {REPLAYS} was the last, and had {played} of the walk's {all} actions"));
        }
    }
}

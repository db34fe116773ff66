//! The search for faults that no case provokes, for either side.
//!
//! A [`Planner`](plan::Planner) makes walks from a seed. Each is [played](play) to a fresh peer and
//! judged alone. A walk that shows a new fault is [shrunk](shrink), and its recording is [saved].

mod found;
mod plan;
mod play;
mod saved;
mod search;
mod settings;
mod shrink;

use interop_report::Run;

pub(crate) use self::plan::{Action, Kind, SLOTS};
pub(crate) use self::play::{Jitter, Walk};
pub use self::saved::is_saved_walk;
pub use self::settings::Exploration;
use crate::CheckError;
use crate::trial::Trial;

/// The id of the case under which walks give their verdicts.
pub(crate) const CASE: &str = "explore";

/// One side's actions: which may follow which, and how they are played.
pub(crate) trait Walker {
    /// What the planner knows of a conversation. It never depends on what the peer has done.
    type State: Default;

    /// What can be done with this peer. [`Action::kind`] is an index into it.
    fn kinds(&self) -> &[Kind];

    /// A number for the state that an action meets, if it is legal there.
    fn situation(&self, state: &Self::State, action: Action) -> Option<u64>;

    fn advance(&self, state: &mut Self::State, action: Action);

    /// What ends a walk.
    fn closing(&self, state: &Self::State) -> Vec<Action>;

    /// Plays the actions to a fresh peer. A shrunk walk has lost some, so any may be out of place.
    async fn play(&self, walk: &Walk<'_>);
}

/// What a search leaves to be done once the peer has been cleaned up after.
#[derive(Default)]
pub(crate) struct Searched(found::Findings);

/// Searches, or plays the walk of `--replay`. `prompts` is how many may be sent, if that is limited.
pub(crate) async fn search(
    trial: &Trial,
    walker: &impl Walker,
    settings: &Exploration,
    prompts: Option<usize>,
) -> Result<Searched, CheckError> {
    if let Some(file) = &settings.replay {
        let actions = saved::read(file, walker.kinds())?;
        trial.unless_interrupted(Box::pin(play::again(trial, walker, &actions))).await;
        return Ok(Searched::default());
    }
    Box::pin(search::run(trial, walker, settings, prompts)).await.map(Searched)
}

impl Searched {
    /// Saves the walks, and gives the results.
    pub fn finish(self, trial: Trial, settings: &Exploration) -> Result<Run, CheckError> {
        self.0.report(trial, settings)
    }
}

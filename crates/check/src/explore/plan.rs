//! Makes walks from a seed.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use fastrand::Rng;
use interop_engine::Selection;

use super::Walker;
use crate::CheckError;

/// How many sessions, or tool calls, files and terminals, a walk can have at once.
pub(crate) const SLOTS: usize = 3;
/// Before the actions that close it.
const LENGTH: RangeInclusive<usize> = 6..=60;
/// A walk has only some kinds of action, which lets it go deep into those. This is their share.
const SHARES: [f64; 4] = [0.15, 0.25, 0.5, 1.0];
/// How much likelier an action is in a state that it has never met.
const NOVELTY: f64 = 8.0;

/// One thing that a walk does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Action {
    pub kind: usize,
    /// Which session, or which tool call, file or terminal.
    pub slot: usize,
}

/// A kind of action.
#[derive(Debug, Clone)]
pub(crate) struct Kind {
    /// Saved walks have it, so it never changes.
    pub name: String,
    /// Scales the chance that a walk has it at all.
    pub odds: f64,
    /// Scales the chance of each use.
    pub weight: f64,
    /// How many prompts it sends at most.
    pub prompts: usize,
}

/// A state, and the kind of action that met it.
pub(super) type Pair = (u64, usize);

pub(super) struct Planner {
    random: Rng,
    /// The kinds that the user has not left out.
    kinds: Vec<usize>,
    planned: HashMap<Pair, u32>,
}

impl Kind {
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), odds: 1.0, weight: 1.0, prompts: 0 }
    }

    /// The same kind, in every walk.
    pub fn always(self) -> Self {
        Self { odds: f64::INFINITY, ..self }
    }

    pub fn weighing(self, weight: f64) -> Self {
        Self { weight, ..self }
    }
}

impl Action {
    /// Such as `cancel`, or `cancel@2` for the second slot.
    pub fn label(self, kinds: &[Kind]) -> String {
        match (&kinds[self.kind].name, self.slot) {
            (name, 0) => name.clone(),
            (name, slot) => format!("{name}@{}", slot + 1),
        }
    }

    pub fn labelled(label: &str, kinds: &[Kind]) -> Option<Self> {
        let mut all =
            (0..kinds.len()).flat_map(|kind| (0..SLOTS).map(move |slot| Self { kind, slot }));
        all.find(|it| it.label(kinds) == label)
    }
}

impl Planner {
    pub fn new(seed: u64, kinds: &[Kind], without: &[String]) -> Result<Self, CheckError> {
        let selection = Selection { only: Vec::new(), exclude: without.to_vec() };
        let kinds = selection.apply((0..kinds.len()).collect(), |&it| vec![kinds[it].name.clone()]);
        let kinds = kinds.map_err(|error| {
            CheckError::Usage(format!("--without: {error}").replacen("case", "action", 1))
        })?;
        Ok(Self { random: Rng::with_seed(seed), kinds, planned: HashMap::new() })
    }

    /// The kinds that it may use.
    pub fn kinds(&self) -> &[usize] {
        &self.kinds
    }

    /// The next walk, with the state that each action meets.
    pub fn next<W: Walker>(&mut self, walker: &W) -> Vec<(Action, Pair)> {
        let share = SHARES[self.random.usize(..SHARES.len())];
        let slots = self.random.usize(..=SLOTS).max(1);
        let mut chosen = self.kinds.clone();
        chosen.retain(|&kind| self.random.f64() < share * walker.kinds()[kind].odds);
        let (mut state, mut walk) = (W::State::default(), Vec::new());
        let mut take = |state: &mut W::State, action: Action, situation| {
            walker.advance(state, action);
            walk.push((action, (situation, action.kind)));
        };
        for _ in 0..self.random.usize(LENGTH) {
            let slot = self.random.usize(..slots);
            let Some((action, situation)) = self.pick(walker, &state, &chosen, slot) else {
                continue;
            };
            *self.planned.entry((situation, action.kind)).or_default() += 1;
            take(&mut state, action, situation);
        }
        for action in walker.closing(&state).into_iter().filter(|it| self.kinds.contains(&it.kind))
        {
            if let Some(situation) = walker.situation(&state, action) {
                take(&mut state, action, situation);
            }
        }
        walk
    }

    fn pick<W: Walker>(
        &mut self,
        walker: &W,
        state: &W::State,
        kinds: &[usize],
        slot: usize,
    ) -> Option<(Action, u64)> {
        let (mut total, mut picked) = (0.0, None);
        for action in kinds.iter().map(|&kind| Action { kind, slot }) {
            let Some(situation) = walker.situation(state, action) else { continue };
            let uses = self.planned.get(&(situation, action.kind)).copied().unwrap_or_default();
            let weight = walker.kinds()[action.kind].weight * (1.0 + NOVELTY / f64::from(uses + 1));
            total += weight;
            if self.random.f64() * total < weight {
                picked = Some((action, situation));
            }
        }
        picked
    }
}

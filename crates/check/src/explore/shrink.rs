//! Cuts a walk to the fewest actions that still show its fault.

use super::Action;

/// Most faults need only so many of the last actions.
const SHALLOW: usize = 3;
/// How often a walk is played before its fault counts as gone, once that is known to come and go.
const TRIES: usize = 3;

/// Plays a walk once. It gives the actions that led to the fault if that showed, and an error to end the shrinking.
pub(super) trait Attempt {
    async fn shows(&mut self, walk: &[Action]) -> Result<Option<Vec<Action>>, OutOfTime>;
}

/// The time or the prompts are used up.
#[derive(Debug)]
pub(super) struct OutOfTime;

struct Shrinker<A> {
    attempt: A,
    best: Vec<Action>,
    tries: usize,
    /// The walks that did not show it.
    failed: Vec<Vec<Action>>,
}

/// False if the fault did not show again.
pub(super) async fn shrink(walk: Vec<Action>, attempt: impl Attempt) -> Result<bool, OutOfTime> {
    let mut it = Shrinker { attempt, best: walk.clone(), tries: 1, failed: Vec::new() };
    let slot = walk.last().map(|last| last.slot);
    let own: Vec<_> = walk.iter().copied().filter(|it| Some(it.slot) == slot).collect();
    let mut has_recurred = false;
    for length in (1..=SHALLOW).chain([own.len()]) {
        has_recurred =
            has_recurred || it.takes(own[own.len().saturating_sub(length)..].to_vec()).await?;
    }
    if !has_recurred && !it.takes(walk.clone()).await? {
        (it.tries, it.failed) = (TRIES, Vec::new());
        if !it.takes(walk).await? {
            return Ok(false);
        }
    }
    it.delete().await?;
    // A race that has shown by luck may hide in shorter walks that were played only once.
    for _ in 0..2 {
        if it.tries == 1 && it.best.len() > 1 && it.attempt.shows(&it.best).await?.is_none() {
            (it.tries, it.failed) = (TRIES, Vec::new());
            it.delete().await?;
        }
    }
    Ok(true)
}

impl<A: Attempt> Shrinker<A> {
    /// Deletes ever smaller runs of actions, and then tries all that are left in one slot.
    async fn delete(&mut self) -> Result<(), OutOfTime> {
        let mut size = self.best.len().div_ceil(2);
        loop {
            let (before, mut start) = (self.best.len(), 0);
            while start < self.best.len() {
                let rest = self.best.iter().take(start).chain(self.best.iter().skip(start + size));
                if !self.takes(rest.copied().collect()).await? {
                    start += if size > 2 { size } else { 1 };
                }
            }
            if size == 1 && self.best.len() == before {
                break;
            }
            size = size.div_ceil(2).min(self.best.len()).max(1);
        }
        self.takes(self.best.iter().map(|it| Action { slot: 0, ..*it }).collect()).await.map(drop)
    }

    /// Makes a walk the best, if it shows the fault.
    async fn takes(&mut self, walk: Vec<Action>) -> Result<bool, OutOfTime> {
        let walk = renumbered(walk);
        if walk.is_empty() || self.failed.contains(&walk) {
            return Ok(false);
        }
        for _ in 0..self.tries {
            if let Some(shorter) = self.attempt.shows(&walk).await? {
                self.failed.push(walk);
                self.best = shorter;
                return Ok(true);
            }
        }
        self.failed.push(walk);
        Ok(false)
    }
}

/// The same walk in the first slot, if it has only one.
fn renumbered(mut walk: Vec<Action>) -> Vec<Action> {
    if walk.iter().all(|it| it.slot == walk[0].slot) {
        walk.iter_mut().for_each(|it| it.slot = 0);
    }
    walk
}

#[cfg(test)]
mod tests {
    use futures::executor::block_on;

    use super::*;

    /// A fault that needs these kinds in order, and then shows at every `period`th play.
    struct Needs<'a> {
        kinds: &'a [usize],
        period: usize,
        hits: usize,
        shortest: &'a mut Vec<usize>,
    }

    impl Attempt for Needs<'_> {
        async fn shows(&mut self, walk: &[Action]) -> Result<Option<Vec<Action>>, OutOfTime> {
            let mut rest = walk.iter();
            let has_all = self.kinds.iter().all(|kind| rest.any(|it| it.kind == *kind));
            self.hits += usize::from(has_all);
            let shown = (has_all && self.hits.is_multiple_of(self.period))
                .then(|| walk[..walk.len() - rest.len()].to_vec());
            shown.iter().for_each(|walk| *self.shortest = walk.iter().map(|it| it.kind).collect());
            Ok(shown)
        }
    }

    #[test]
    fn a_walk_is_cut_to_what_its_fault_needs_also_if_that_shows_only_now_and_then() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..100 {
            let walk: Vec<_> = (0..60)
                .map(|_| Action { kind: random.usize(..20), slot: random.usize(..3) })
                .collect();
            let kinds: Vec<_> =
                [3, 11, 12, 40, 59][round % 5..].iter().map(|&at| walk[at].kind).collect();
            let mut shortest = Vec::new();
            let fault =
                Needs { kinds: &kinds, period: 1 + round % 2, hits: 0, shortest: &mut shortest };
            assert!(block_on(shrink(walk, fault)).unwrap());
            assert_eq!(shortest, kinds, "round {round}");
        }
    }

    #[test]
    fn a_fault_that_never_shows_again_is_told_apart() {
        let fault = Needs { kinds: &[7], period: 1, hits: 0, shortest: &mut Vec::new() };
        assert!(!block_on(shrink(vec![Action { kind: 0, slot: 0 }; 9], fault)).unwrap());
    }
}

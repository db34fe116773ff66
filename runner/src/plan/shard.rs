//! One of several parts of a plan, for machines that share a run.

use std::cmp::Reverse;

use interop_report::Shard;

use super::Plan;

impl Plan {
    /// Keeps this shard's scenarios. They are dealt out like cards, heaviest first. Nothing about
    /// the machine enters into it, so all shards agree on who runs what.
    pub fn keep_shard(&mut self, shard: Shard) {
        let mut deck: Vec<_> = self.scenarios.drain(..).enumerate().collect();
        deck.sort_by_key(|(_, scenario)| Reverse(scenario.weight));
        let mut hand: Vec<_> = shard.hand(deck).collect();
        hand.sort_by_key(|(place, _)| *place);
        self.scenarios.extend(hand.into_iter().map(|(_, scenario)| scenario));
    }
}

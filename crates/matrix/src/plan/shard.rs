//! One of several parts of a plan, for machines that share a run.

use std::cmp::Reverse;

use interop_report::Shard;

use super::Plan;

impl Plan {
    /// Keeps this shard's scenarios. The shards take one each in turn, heaviest first. This does
    /// not depend on the machine, so all shards agree on who runs what.
    pub fn keep_shard(&mut self, shard: Shard) {
        let mut all: Vec<_> = self.scenarios.drain(..).enumerate().collect();
        all.sort_by_key(|(_, scenario)| Reverse(scenario.weight));
        let mut kept: Vec<_> = shard.hand(all).collect();
        kept.sort_by_key(|(place, _)| *place);
        self.scenarios.extend(kept.into_iter().map(|(_, scenario)| scenario));
    }
}

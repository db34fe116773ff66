//! One of several parts of a plan, for machines that share a run.

use std::cmp::Reverse;
use std::str::FromStr;

use super::Plan;

/// Part `index` of `count`, from 1. It is written `2/3`.
#[derive(Debug, Clone, Copy)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        match numbers {
            Some((index, count)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err("write I/N with I from 1 to N, such as 2/3"),
        }
    }
}

impl Plan {
    /// Keeps this shard's scenarios. They are dealt out like cards, heaviest first. Nothing about
    /// the machine enters into it, so all shards agree on who runs what.
    pub fn keep_shard(&mut self, shard: Shard) {
        let mut deck: Vec<_> = self.scenarios.drain(..).enumerate().collect();
        deck.sort_by_key(|(_, scenario)| Reverse(scenario.weight));
        let mut hand: Vec<_> =
            deck.into_iter().skip(shard.index - 1).step_by(shard.count).collect();
        hand.sort_by_key(|(place, _)| *place);
        self.scenarios.extend(hand.into_iter().map(|(_, scenario)| scenario));
    }
}

//! The parts of a run that several machines share.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// How many missing shards are named.
const NAMED: usize = 10;

/// Part `index` of `count`, from 1. It is written `2/3`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    count: usize,
    index: usize,
}

impl Shard {
    /// This shard's share of items that are dealt out like cards.
    pub fn hand<T>(self, deck: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        deck.into_iter().skip(self.index - 1).step_by(self.count)
    }

    /// The shards that belong with those given, and are not among them.
    pub(crate) fn missing(given: &BTreeSet<Self>) -> impl Iterator<Item = Self> {
        let counts: BTreeSet<_> = given.iter().map(|shard| shard.count).collect();
        let all = |count| (1..=count).map(move |index| Self { count, index });
        counts.into_iter().flat_map(all).filter(|shard| !given.contains(shard))
    }

    /// Names what is [`missing`](Self::missing), if anything is.
    pub(crate) fn gaps(given: &BTreeSet<Self>) -> Option<String> {
        let mut missing = Self::missing(given);
        let mut names: Vec<_> = missing.by_ref().take(NAMED).map(String::from).collect();
        names.extend(missing.next().map(|_| "and more".to_owned()));
        (!names.is_empty()).then(|| format!("Shards not in this report: {}", names.join(", ")))
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        match numbers {
            Some((index, count)) if (1..=count).contains(&index) => Ok(Self { count, index }),
            _ => Err("write I/N with I from 1 to N, such as 2/3"),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

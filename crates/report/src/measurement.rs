//! What `load` and `bench` measure. Nothing here is particular to one protocol.

use serde::{Deserialize, Serialize};

/// The figures of one workload against one program.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measurement {
    /// `load`, or the name of one of `bench`'s streams.
    pub workload: String,
    /// How many clients prompted at once.
    pub clients: u64,
    /// How long they did.
    pub seconds: f64,
    /// Prompts that were answered in full.
    pub prompts: u64,
    /// Updates received.
    pub updates: u64,
    /// The size of those updates, as JSON.
    pub bytes: u64,
    /// `prompts` over `seconds`.
    pub prompts_per_second: f64,
    /// `updates` over `seconds`.
    pub updates_per_second: f64,
    /// `bytes` over `seconds`.
    pub bytes_per_second: f64,
    /// From starting or calling the program until it can take a prompt.
    pub startup: Option<Distribution>,
    /// From a prompt to the first update that has output.
    pub first_update: Option<Distribution>,
    /// From a prompt to the end of its turn.
    pub turn: Option<Distribution>,
    /// The user and system time of the program and its descendants, if its process is known.
    pub cpu_us_per_prompt: Option<f64>,
    /// Their resident memory after the last prompt.
    pub rss_bytes: Option<u64>,
    /// Our own user and system time.
    pub generator_cpu_us_per_prompt: Option<f64>,
    /// The course of the run. The rounds of a `bench` follow each other.
    pub series: Vec<Second>,
}

/// Durations in microseconds, exact to three digits.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Distribution {
    pub count: u64,
    pub min_us: u64,
    pub p50_us: u64,
    pub p95_us: u64,
    pub p99_us: u64,
    pub max_us: u64,
    /// From the shortest duration to the longest, four to each doubling.
    pub buckets: Vec<Bucket>,
}

/// The durations above the bucket before, and up to a limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bucket {
    /// The limit.
    pub up_to_us: u64,
    /// How many.
    pub count: u64,
}

/// One second of a run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Second {
    /// Its length, which is below 1 at the end of a run or round.
    pub seconds: f64,
    /// Turns that ended in it.
    pub prompts: u64,
    /// Updates received.
    pub updates: u64,
    /// Clients that stopped on an error.
    pub errors: u64,
    /// The median of those turns.
    pub p50_us: Option<u64>,
    /// Their 99th percentile.
    pub p99_us: Option<u64>,
}

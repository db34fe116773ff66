//! What stops a client, counted by kind.

use std::collections::BTreeMap;
use std::fmt;

use interop_report::{Outcome, Status};

/// How many different faults are quoted.
const EXAMPLES: usize = 5;

/// What sort of thing went wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FaultKind {
    /// The server could not be reached.
    Connect,
    /// It refused a request with an HTTP status.
    Refused,
    /// It answered with an error.
    Error,
    /// It did not answer in time.
    Timeout,
    /// The connection or the process ended.
    Dropped,
    /// An update never came.
    Lost,
    /// An update or an answer came twice.
    Duplicated,
    /// An update came to the wrong session.
    Misrouted,
    /// A message makes no sense where it came.
    Garbled,
    /// A connection did not close in good order.
    Close,
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// Why a client stopped.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    /// Its kind.
    pub kind: FaultKind,
    /// What was seen. It may quote the peer.
    pub detail: String,
}

impl FaultKind {
    /// A fault of this kind.
    pub fn because(self, detail: impl ToString) -> Fault {
        Fault { kind: self, detail: detail.to_string() }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.detail)
    }
}

/// Any number of faults: how many of each kind, and the first few.
#[derive(Debug, Clone, Default)]
pub struct Faults {
    kinds: BTreeMap<FaultKind, (u64, String)>,
    examples: Vec<Fault>,
}

impl Faults {
    /// Counts one.
    pub fn add(&mut self, fault: Fault) {
        self.kinds.entry(fault.kind).or_insert_with(|| (0, fault.detail.clone())).0 += 1;
        if self.examples.len() < EXAMPLES && !self.examples.contains(&fault) {
            self.examples.push(fault);
        }
    }

    /// How many there are.
    pub fn count(&self) -> u64 {
        self.kinds.values().map(|(count, _)| count).sum()
    }

    /// An error if there is one.
    pub fn into_result(self) -> Result<(), Self> {
        if self.kinds.is_empty() { Ok(()) } else { Err(self) }
    }

    /// A failure for each kind, which quotes its first fault.
    pub fn outcomes(&self) -> impl Iterator<Item = Outcome> {
        self.kinds.iter().map(|(kind, (count, first))| Outcome {
            count: Some(*count),
            ..Outcome::new(format!("errors.{kind}"), Status::Fail, first)
        })
    }

    /// How many there are of each kind.
    pub fn by_kind(&self) -> impl Iterator<Item = (FaultKind, u64)> {
        self.kinds.iter().map(|(kind, (count, _))| (*kind, *count))
    }

    /// The first few that differ.
    pub fn examples(&self) -> &[Fault] {
        &self.examples
    }
}

//! The versions that the kit speaks.

use std::fmt;

/// A version of the protocol. One connection speaks one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Version {
    /// The stable version.
    #[default]
    V1 = 1,
}

impl Version {
    /// Every version, oldest first.
    pub const ALL: [Self; 1] = [Self::V1];

    /// Its `protocolVersion`.
    pub fn number(self) -> u16 {
        self as u16
    }

    /// The version with this `protocolVersion`, if the kit speaks it.
    pub fn of(number: i64) -> Option<Self> {
        Self::ALL.into_iter().find(|version| i64::from(version.number()) == number)
    }
}

/// Its number.
impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.number().fmt(f)
    }
}

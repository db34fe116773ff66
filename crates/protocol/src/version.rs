//! The versions that the kit speaks.

use std::fmt;
use std::str::FromStr;

/// A version of the protocol. One connection speaks one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Version {
    /// The stable version.
    #[default]
    V1 = 1,
    /// In Preview, so it may still change.
    V2,
}

impl Version {
    /// Every version, oldest first.
    pub const ALL: [Self; 2] = [Self::V1, Self::V2];

    /// Its `protocolVersion`.
    pub fn number(self) -> u16 {
        self as u16
    }

    /// How results and baselines name it. Files from before version 2 name none, and mean 1.
    pub fn stored(self) -> Option<u16> {
        (self != Self::V1).then_some(self.number())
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

/// What `--protocol` takes: `1`, `2` or `all`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Versions {
    /// Just this one.
    Only(Version),
    /// Every one that the kit speaks.
    All,
}

impl Versions {
    /// Whether this version is among them.
    pub fn includes(self, version: Version) -> bool {
        self == Self::All || self == Self::Only(version)
    }

    /// Each of them, oldest first.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Version> {
        Version::ALL.into_iter().filter(move |version| self.includes(*version))
    }
}

impl FromStr for Versions {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let only = text.parse().ok().and_then(Version::of).map(Self::Only);
        only.or((text == "all").then_some(Self::All)).ok_or("expected 1, 2 or all")
    }
}

impl fmt::Display for Versions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Only(version) => version.fmt(f),
            Self::All => f.write_str("all"),
        }
    }
}

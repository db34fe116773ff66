//! The kinds of cell that two SDKs have: which versions each side speaks, and what they play.

use serde::{Deserialize, Serialize};

use crate::Step;

/// A part of the protocol, or a meeting of its versions.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Profile {
    /// The released schema of v1.
    #[default]
    Stable,
    /// Methods of v1 that may still change.
    Unstable,
    /// A v2 client and an agent of both versions.
    V2,
    /// A v1 client and an agent of both versions.
    V1ToDual,
    /// A client of both versions falls back for a v1 agent.
    DualToV1,
    /// A v2 agent refuses a v1 client.
    V1ToV2,
}

impl Profile {
    /// Every profile.
    pub const ALL: [Self; 6] =
        [Self::Stable, Self::Unstable, Self::V2, Self::V1ToDual, Self::DualToV1, Self::V1ToV2];

    /// The name used in files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stable => "stable",
            Self::Unstable => "unstable",
            Self::V2 => "v2",
            Self::V1ToDual => "v1-to-dual",
            Self::DualToV1 => "dual-to-v1",
            Self::V1ToV2 => "v1-to-v2",
        }
    }

    /// The `--protocol` of the client and of the agent. Only languages with v2 get that flag.
    pub fn protocol_flags(self) -> Option<[&'static str; 2]> {
        match self {
            Self::Stable | Self::Unstable => None,
            Self::V2 => Some(["2", "all"]),
            Self::V1ToDual => Some(["1", "all"]),
            Self::DualToV1 => Some(["all", "1"]),
            Self::V1ToV2 => Some(["1", "2"]),
        }
    }

    /// Whether the client's and the agent's language must have v2.
    pub fn needs_v2(self) -> [bool; 2] {
        match self {
            Self::Stable | Self::Unstable => [false, false],
            Self::DualToV1 => [true, false],
            Self::V2 | Self::V1ToDual | Self::V1ToV2 => [true, true],
        }
    }

    /// The protocol version of its steps.
    pub fn version(self) -> u16 {
        if self == Self::V2 { 2 } else { 1 }
    }

    /// Whether its cells get a connection, and so have the first and the last step.
    pub fn connects(self) -> bool {
        self != Self::V1ToV2
    }

    /// Whether the step is one of its own.
    pub fn plays(self, step: &Step) -> bool {
        step.versions.contains(&self.version())
            && !step.for_workaround
            && match self {
                Self::Stable | Self::Unstable | Self::V1ToV2 => step.profile == self,
                Self::V2 => step.profile == Self::Stable,
                Self::V1ToDual | Self::DualToV1 => step.seed,
            }
    }
}

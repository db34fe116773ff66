//! What a recording cannot prove, because it is not the wire's own bytes.

use std::collections::BTreeSet;

use interop_transcript::Side;

/// All that one recording cannot prove. Such rules are unexercised, and never broken.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct BlindSpots {
    /// The first that covers a rule gives the reason.
    pub rules: Vec<BlindSpot>,
    /// The `seq` of each frame that has lost something, and so is no proof against its sender.
    pub frames: BTreeSet<u64>,
}

/// Some rules, and why they cannot be judged.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct BlindSpot {
    /// Ids; an area such as `stdio.`; or `""` for every rule.
    pub rules: &'static [&'static str],
    /// The side for which that is so. `None` for both.
    pub side: Option<Side>,
    /// If set, a message's shape can still be judged, and so can these rules.
    pub but_shapes_and: Option<&'static [&'static str]>,
    /// The reason, for people.
    pub why: &'static str,
}

impl BlindSpot {
    /// These rules, for both sides.
    pub const fn of(rules: &'static [&'static str], why: &'static str) -> Self {
        Self { rules, side: None, but_shapes_and: None, why }
    }
}

impl BlindSpots {
    /// Why this rule cannot be judged, if that is so. `is_shape` is for a misfit of the schema.
    pub(crate) fn reason(&self, rule: &str, side: Side, is_shape: bool) -> Option<&'static str> {
        let names = |name: &&str| {
            *name == rule || (name.is_empty() || name.ends_with('.')) && rule.starts_with(name)
        };
        let covers = |spot: &&BlindSpot| {
            spot.side.is_none_or(|its| its == side)
                && spot.rules.iter().any(names)
                && !spot.but_shapes_and.is_some_and(|spared| is_shape || spared.iter().any(names))
        };
        self.rules.iter().find(covers).map(|spot| spot.why)
    }
}

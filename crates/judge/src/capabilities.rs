//! What the two sides of a connection advertised.

use std::collections::BTreeSet;

use interop_protocol::{Capability, Support, Version};
use interop_transcript::Side;

use crate::json::Json;

/// The deepest capability is `sessionCapabilities.systemPrompt.mode.override`.
const MAX_DEPTH: usize = 4;
/// A peer with more is sending something other than capabilities.
const MAX_PATHS: usize = 1024;

/// Stands among the paths of an agent that offers a login. No capability has such a path.
const LOGINS: &str = "_meta";

/// The paths that each side has advertised, or `None` while its part of the handshake has not been seen.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Capabilities {
    /// The version in whose terms the connection is judged.
    pub version: Version,
    paths: [Option<BTreeSet<String>>; 2],
}

impl Capabilities {
    /// Reads one side's part of the handshake.
    pub fn learn(&mut self, side: Side, greeting: Json) {
        let mut paths = BTreeSet::new();
        collect(greeting.get(self.version.capabilities_key(side)), "", MAX_DEPTH, &mut paths);
        if greeting.get("authMethods").items().next().is_some() {
            paths.insert(LOGINS.to_owned());
        }
        self.paths[side as usize] = Some(paths).filter(|paths| paths.len() < MAX_PATHS);
    }

    /// Whether its side is known to have it.
    pub fn has(&self, capability: Capability) -> bool {
        self.known(capability) == Some(true)
    }

    /// Whether its side is known to lack it.
    pub fn lacks(&self, capability: Capability) -> bool {
        self.known(capability) == Some(false)
    }

    fn known(&self, capability: Capability) -> Option<bool> {
        let paths = self.paths[capability.side() as usize].as_ref();
        match self.version.support(capability) {
            Support::Flag(path) | Support::Object(path) => paths.map(|it| it.contains(path)),
            Support::WithLogin => paths.map(|it| it.contains(LOGINS)),
            Support::Always => Some(true),
            Support::Never => Some(false),
        }
    }
}

/// A value of the wrong type counts as advertised: that fault is its sender's alone.
fn collect(object: Json, prefix: &str, depth: usize, paths: &mut BTreeSet<String>) {
    for (key, value) in object.members() {
        let is_on = value.is_set() && value.bool() != Some(false);
        if is_on && depth > 0 && key != "_meta" && key.len() < 64 && paths.len() < MAX_PATHS {
            let path = format!("{prefix}{key}");
            collect(value, &format!("{path}."), depth - 1, paths);
            paths.insert(path);
        }
    }
}

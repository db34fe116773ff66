//! What the two sides of a connection advertised.

use std::collections::BTreeSet;

use interop_transcript::Side;

use crate::json::Json;

/// The deepest capability is `sessionCapabilities.systemPrompt.mode.override`.
const MAX_DEPTH: usize = 4;
/// A peer with more is sending something other than capabilities.
const MAX_PATHS: usize = 1024;

/// A capability: who advertises it, and its dotted path below that side's capability object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Capability(pub Side, pub &'static str);

/// Each side's paths, or `None` while its part of the handshake has not been seen.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Capabilities([Option<BTreeSet<String>>; 2]);

impl Capabilities {
    pub fn learn(&mut self, side: Side, object: Json) {
        let mut paths = BTreeSet::new();
        collect(object, "", MAX_DEPTH, &mut paths);
        self.0[side as usize] = Some(paths).filter(|paths| paths.len() < MAX_PATHS);
    }

    /// Whether it is known to be advertised.
    pub fn has(&self, Capability(side, path): Capability) -> bool {
        self.0[side as usize].as_ref().is_some_and(|paths| paths.contains(path))
    }

    /// Whether it is known not to be advertised.
    pub fn lacks(&self, Capability(side, path): Capability) -> bool {
        self.0[side as usize].as_ref().is_some_and(|paths| !paths.contains(path))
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

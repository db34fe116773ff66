//! A folder on this machine as the SDK under test.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::{Entry, Peer, Source};
use crate::Suite;

/// What tells a checkout of an SDK from other folders.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Marker {
    file: String,
    #[serde(default)]
    contains: String,
}

impl Marker {
    fn is_in(&self, folder: &Path) -> bool {
        fs::read_to_string(folder.join(&self.file)).is_ok_and(|text| text.contains(&self.contains))
    }
}

impl Suite {
    /// Tests `folder` as this peer, which `peers.json` need not have. With `in_place` the folder is
    /// neither copied nor built, since its own programs see to that.
    pub(crate) fn use_folder(&mut self, name: &str, folder: &Path, in_place: bool) {
        let peer = self.peers.entry(name.to_owned()).or_insert_with(|| {
            let unknown = Source::Release("no release".to_owned());
            Arc::new(Peer::new(name, Entry::default(), [unknown.clone(), unknown], &self.root))
        });
        let peer = Arc::make_mut(peer);
        (peer.source, peer.is_in_place) = (Source::Folder(folder.to_owned()), in_place);
        peer.entry.suite.take_if(|_| in_place);
    }

    /// Says that a change to this file is no reason to build the folder around it again.
    pub fn never_build(&mut self, file: &Path) {
        let Ok(file) = file.canonicalize() else { return };
        for peer in self.peers.values_mut() {
            if let Source::Folder(folder) = &peer.source
                && let Ok(inner) = file.strip_prefix(folder)
            {
                Arc::make_mut(peer).unbuilt.push(inner.to_owned());
            }
        }
    }

    /// If `here` lies in a checkout of an SDK whose pinned release is tested: that peer's name, and
    /// a warning.
    pub fn overlooked_checkout(&self, here: &Path) -> Option<(&str, String)> {
        let pinned = self.peers.values().filter(|it| it.is_usual() && it.is_release());
        let found = pinned.filter_map(|peer| {
            let marker = peer.entry.marker.as_ref()?;
            // The outermost, since a module of a Maven project names its parent.
            Some((peer, here.ancestors().filter(|folder| marker.is_in(folder)).last()?))
        });
        let (peer, folder) = found.max_by_key(|(_, folder)| folder.as_os_str().len())?;
        let (Peer { name, source, .. }, folder) = (&**peer, folder.display());
        let warning = format!(
            "this tests the pinned release {name} {source}, not {folder}; \
             pass --peer {name}={folder}, or put an acp-run.json there"
        );
        Some((name, warning))
    }
}

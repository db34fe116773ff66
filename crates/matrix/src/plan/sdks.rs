//! The SDKs that a scenario's report names. A language has the same entry in every scenario.

use std::path::Path;

use interop_report::Peer;
use interop_runner::config::Config;

use super::Cell;
use crate::Suite;

impl Suite {
    fn sdk_of(&self, id: &str) -> Option<Peer> {
        let language = self.matrix.languages.get(id)?;
        let sdk = language.sdk.as_ref()?;
        Some(Peer {
            name: sdk.name.clone(),
            language: id.to_owned(),
            version: sdk.version.clone(),
            protocols: language.versions.clone(),
            caveats: language.caveats.clone(),
        })
    }

    /// Those that the config lists in `peers`, and those in whose package it runs a process.
    /// `language` alone says nothing: a user's own Python script may have no SDK.
    pub(super) fn sdks_of(&self, config: &Config) -> Vec<Peer> {
        let variables = self.variables(&config.peers);
        let runs_in = |package: &Path| {
            let mut dirs = config.processes.iter().map(|process| variables.expand(&process.dir));
            dirs.any(|dir| self.root.join(dir) == package)
        };
        let sdks = self.matrix.languages.iter().filter_map(|(id, language)| {
            let sdk = self.sdk_of(id)?;
            (config.peers.contains(&sdk.name) || runs_in(&self.root.join(&language.dir)))
                .then_some(sdk)
        });
        sdks.collect()
    }
}

impl Cell<'_> {
    /// Those of its languages, and each framework that has caveats of its own.
    pub(super) fn sdks(&self) -> Vec<Peer> {
        let mut sdks = Vec::new();
        for &role in self.distinct_roles() {
            let framework = self.framework(role).filter(|it| !it.caveats.is_empty());
            let framework = framework.map(|framework| Peer {
                name: self.id(role).to_owned(),
                language: self.id(role).to_owned(),
                caveats: framework.caveats.clone(),
                ..Peer::default()
            });
            sdks.extend(self.suite.sdk_of(self.language_id(role)).into_iter().chain(framework));
        }
        sdks.dedup();
        sdks
    }
}

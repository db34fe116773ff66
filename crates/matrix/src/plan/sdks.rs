//! The SDKs that a scenario's report names. A language has the same entry in every scenario.

use std::path::Path;

use interop_report::Peer;
use interop_runner::UNTESTED;
use interop_runner::config::Config;
use interop_transcript::Side;

use super::Cell;
use crate::Suite;
use crate::suite::Framework;

impl Suite {
    fn sdk_of(&self, id: &str) -> Option<Peer> {
        let language = self.matrix.languages.get(id)?;
        let sdk = language.sdk.as_ref()?;
        Some(Peer {
            name: sdk.name.clone(),
            language: id.to_owned(),
            version: sdk.version.clone(),
            protocols: language.versions.clone(),
            caveats: language.all_caveats(),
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
    /// A note for each of these roles that has a transport of ours in place of its SDK's.
    pub(super) fn untested(&self, roles: &[Side]) -> Vec<String> {
        let notes = roles.iter().filter_map(|&role| {
            let language = self.language(role);
            let sdk =
                language.sdk.as_ref().filter(|_| language.has_stand_in(role, self.transport))?;
            let end = if role == Side::Agent { "server" } else { "client" };
            Some(format!("{UNTESTED}: the {} {end} transport of {}", self.transport, sdk.name))
        });
        notes.collect()
    }

    /// Those of its languages, and each framework that has caveats of its own.
    pub(super) fn sdks(&self) -> Vec<Peer> {
        let mut sdks = Vec::new();
        for &role in self.distinct_roles() {
            let is_ours = |it: &&Framework| it.package.home.is_none();
            let framework =
                self.framework(role).filter(is_ours).filter(|it| !it.caveats.is_empty());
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

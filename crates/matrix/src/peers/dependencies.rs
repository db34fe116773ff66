//! The SDKs of one scenario, as the runner asks for them.

use std::sync::Arc;

use futures::future::LocalBoxFuture;
use indexmap::IndexMap;
use interop_runner::{Builder, Dependencies, Failure, Scenario, Stage};

use super::Peer;
use crate::Suite;

const INSTALL_JAVA_SDK: &str = r#""$MVNW" -q -B -DskipTests install"#;

#[derive(Debug)]
pub struct Sdks {
    peers: Vec<Arc<Peer>>,
    /// The SDKs of the scenario's languages, as the matrix describes them.
    described: Vec<interop_report::Peer>,
    installs_java_sdk: bool,
}

impl Sdks {
    pub fn new(suite: &Suite, peers: &[String], described: Vec<interop_report::Peer>) -> Self {
        let peers = peers.iter().filter_map(|name| suite.peers.get(name)).cloned().collect();
        Self { peers, described, installs_java_sdk: suite.installs_java_sdk }
    }

    fn why_missing(&self, name: &str, scenario: &Scenario) -> Option<String> {
        let Some(peer) = self.peers.iter().find(|peer| peer.name == name) else {
            return Some(format!("needs a checkout of {name}, and peers.json does not say where"));
        };
        if peer.needs_checkout() && which::which("git").is_err() {
            return Some(format!("needs `git`, which is not on PATH, to check out {name}"));
        }
        let dirs = scenario.config.processes.iter().map(|process| &process.dir);
        let mut dirs = dirs.chain(scenario.builds.iter().map(|build| &build.dir));
        let runs_there = dirs.any(|dir| dir.starts_with(&format!("${{peer.{name}}}")));
        peer.why_no_programs().filter(|_| runs_there)
    }

    async fn fetch_and_build(&self, builder: &Builder<'_>) -> Result<(), Failure> {
        let mut checkouts = self.peers.iter().filter(|peer| peer.needs_checkout());
        if builder.stage() == Stage::Prepared {
            return checkouts.try_for_each(|peer| {
                let unbuilt = |cause| format!("{} at {}: {cause}", peer.name, peer.source);
                peer.last_built()
                    .map(drop)
                    .map_err(|cause| Failure::new("peer", unbuilt(cause), None))
            });
        }
        if self.installs_java_sdk {
            let env = IndexMap::from([("MVNW".to_owned(), "${MVNW}".to_owned())]);
            let command = builder.command(builder.expand("${REPO}"), INSTALL_JAVA_SDK, &env);
            builder.build_once(command, &builder.run_logs().join("sdk-install.log")).await?;
        }
        for peer in checkouts {
            peer.prepare_once(builder).await?;
        }
        Ok(())
    }
}

impl Dependencies for Sdks {
    fn missing(&self, scenario: &Scenario) -> Vec<String> {
        scenario.config.peers.iter().filter_map(|name| self.why_missing(name, scenario)).collect()
    }

    fn prepare<'a>(&'a self, builder: &'a Builder<'_>) -> LocalBoxFuture<'a, Result<(), Failure>> {
        Box::pin(self.fetch_and_build(builder))
    }

    fn tested(&self) -> Vec<interop_report::Peer> {
        let mut sdks = self.described.clone();
        for peer in &self.peers {
            if sdks.iter().all(|sdk| sdk.name != peer.name) {
                sdks.push(interop_report::Peer { name: peer.name.clone(), ..Default::default() });
            }
            for sdk in sdks.iter_mut().filter(|sdk| sdk.name == peer.name) {
                sdk.version = peer.version();
                for caveat in
                    sdk.caveats.iter_mut().filter(|_| !peer.is_usual() && !peer.is_in_place)
                {
                    *caveat = format!("Written for {}: {caveat}", peer.usual);
                }
            }
        }
        sdks
    }

    fn warnings(&self) -> Vec<String> {
        self.peers.iter().filter_map(|peer| peer.checkout.get()?.warning.clone()).collect()
    }
}

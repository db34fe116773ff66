//! `smoke.json`: SDKs inside application frameworks.

use std::num::NonZeroU32;

use indexmap::IndexMap;
use interop_input::Place;
use interop_runner::config::{Check, Comment};
use interop_runner::{Hint, Problems};
use interop_transcript::Transport;
use serde::Deserialize;

use super::{Language, Suite};
use crate::plan::RAW;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Smoke {
    #[serde(default, rename = "comment")]
    _comment: Comment,
    /// The language on the other side, for a framework that names none.
    pub peer: String,
    pub agent_steps: Vec<String>,
    pub client_steps: Vec<String>,
    pub frameworks: IndexMap<String, Framework>,
    pub load: Option<SmokeLoad>,
    /// For the cells in which a framework's agent is reached over HTTP.
    #[serde(default)]
    pub hints: Vec<Hint>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Framework {
    #[serde(rename = "comment")]
    _comment: Comment,
    dir: String,
    language: Option<String>,
    pub peer: Option<String>,
    /// Each has the same cells as `peer`, under names that end in its id.
    pub other_peers: Vec<String>,
    /// Played with `peer` in further cells, on each transport that has a server.
    pub more_steps: Vec<String>,
    /// The peer whose own programs, if it has any, include `dir`.
    from: Option<String>,
    pub agent_transports: Vec<Transport>,
    pub client_transports: Vec<Transport>,
    #[serde(rename = "pendingAgentTransports")]
    _pending: Vec<Transport>,
    ready_timeout_sec: Option<u32>,
    pub agent_args: Option<String>,
    pub agent_name: Option<String>,
    /// The texts that mark an error in its log, if they are not a JVM's.
    pub forbidden_output: Option<Vec<String>>,
    pub caveats: Vec<String>,
    /// Its programs, described as a language's are.
    #[serde(skip)]
    pub package: Language,
}

impl Framework {
    pub fn language_id(&self) -> &str {
        self.language.as_deref().unwrap_or("java")
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct SmokeLoad {
    #[serde(default, rename = "comment")]
    _comment: Comment,
    #[serde(default)]
    pub generator: LoadGenerator,
    pub clients: NonZeroU32,
    pub prompts: u32,
    pub server_java_opts: Option<String>,
    #[serde(default)]
    pub checks: Vec<Check>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LoadGenerator {
    /// The one among the Java SDK's own programs.
    #[default]
    Java,
    AcpRun,
}

impl Suite {
    /// A framework that names its language is built on that language's SDK, whichever is chosen.
    pub(super) fn derive_framework_packages(&mut self) {
        for framework in self.smoke.iter_mut().flat_map(|smoke| smoke.frameworks.values_mut()) {
            let base = framework.language.as_ref().and_then(|id| self.matrix.languages.get(id));
            let package = &mut framework.package;
            *package = base.cloned().unwrap_or_default();
            package.dir.clone_from(&framework.dir);
            package.ready_timeout_sec = framework.ready_timeout_sec.or(Some(90));
            (package.records, package.load) = Default::default();
            package.keep_our_server();
            let from = framework.from.as_ref().and_then(|name| self.peers.get(name));
            let has_ours = self.root.join(&framework.dir).join("launch/agent.sh").is_file();
            package.home =
                from.filter(|it| it.has_own_programs || !has_ours).and_then(|it| it.home());
            package.peers.extend(framework.from.clone().filter(|it| !package.peers.contains(it)));
        }
    }

    pub(super) fn validate_smoke(&self, file: &Place, problems: &mut Problems) {
        let Some(smoke) = &self.smoke else { return };
        let (languages, steps) = (self.matrix.language_ids(), self.step_ids());
        problems.require_known(&file.key("peer"), "language", &smoke.peer, &languages);
        for (key, ids) in [("agentSteps", &smoke.agent_steps), ("clientSteps", &smoke.client_steps)]
        {
            if ids.is_empty() {
                problems.add(&file.key(key), "list at least one step");
            }
            for (index, id) in ids.iter().enumerate() {
                problems.require_known(&file.key(key).index(index), "step", id, &steps);
            }
        }
        for (index, hint) in smoke.hints.iter().enumerate() {
            problems.require_known(&file.key("hints").index(index), "step", &hint.step, &steps);
        }
        if smoke.load.as_ref().is_some_and(|load| load.generator == LoadGenerator::Java) {
            problems.require_known(&file.key("load"), "generator's language", "java", &languages);
        }
        for (index, check) in smoke.load.iter().flat_map(|load| &load.checks).enumerate() {
            let place = file.key("load").key("checks").index(index);
            problems.require_known(&place, "process", &check.process, &["server", "clients"]);
        }
        for (name, framework) in &smoke.frameworks {
            let place = file.key("frameworks").key(name);
            problems.require_plain(&place, name);
            if name == RAW || languages.contains(&name.as_str()) {
                problems.add(&place, "a language has this name");
            }
            for (key, id) in [("language", &framework.language), ("peer", &framework.peer)] {
                id.iter().for_each(|id| {
                    problems.require_known(&place.key(key), "language", id, &languages);
                });
            }
            for (key, kind, ids, known) in [
                ("otherPeers", "language", &framework.other_peers, &languages),
                ("moreSteps", "step", &framework.more_steps, &steps),
            ] {
                for (index, id) in ids.iter().enumerate() {
                    problems.require_known(&place.key(key).index(index), kind, id, known);
                }
            }
            self.validate_framework_dir(framework, &place, problems);
        }
    }

    fn validate_framework_dir(&self, framework: &Framework, at: &Place, problems: &mut Problems) {
        let Framework { dir, from, .. } = framework;
        dir.split('/').for_each(|part| problems.require_plain(&at.key("dir"), part));
        if let Some(name) = from {
            let with_suite = self.peers.values().filter(|peer| peer.entry.suite.is_some());
            let names: Vec<_> = with_suite.map(|peer| &peer.name).collect();
            problems.require_known(&at.key("from"), "peer with a `suite`", name, &names);
        } else if !self.root.join(dir).join("launch/agent.sh").is_file() {
            problems.add(&at.key("dir"), format!("there is no {dir}/launch/agent.sh"));
        }
    }
}

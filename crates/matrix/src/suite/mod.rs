//! A suite folder, read and checked.

mod expectations;
mod matrix;
mod own_programs;
mod setup;
mod smoke;
mod stand_in;
mod when;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use indexmap::IndexMap;
use interop_contract::{Catalogue, Probes};
use interop_input::{Document, Place};
use interop_runner::config::Variables;
use interop_runner::{Error, Problems};

pub use expectations::Expectation;
use expectations::Expectations;
use matrix::Matrix;
pub use matrix::{Crowd, HttpVersion, Language};
use own_programs::java_sdk_version;
pub use setup::Setup;
use smoke::Smoke;
pub use smoke::{Framework, LoadGenerator};

use crate::peers::{Peer, set_peer_variables};

/// The data files of one suite. They have been checked against each other.
#[derive(Debug)]
pub struct Suite {
    pub(crate) root: PathBuf,
    pub(crate) catalogue: Catalogue,
    /// A suite without `probes.json` derives no `conf-*` cells.
    pub(crate) probes: Option<Probes>,
    pub(crate) matrix: Matrix,
    pub(crate) expectations: Expectations,
    pub(crate) smoke: Option<Smoke>,
    pub(crate) peers: IndexMap<String, Arc<Peer>>,
    /// It lies inside a checkout of the Java SDK, which must be installed before any build.
    pub(crate) installs_java_sdk: bool,
    /// The version of the checkout around it, or of one whose own programs it uses.
    java_sdk_version: Option<String>,
}

impl Suite {
    /// The nearest suite folder at or above `folder`.
    pub fn find(folder: &Path) -> Option<&Path> {
        let is_root = |folder: &&Path| {
            ["steps.json", "matrix.json"].iter().all(|file| folder.join(file).is_file())
        };
        folder.ancestors().find(is_root)
    }

    /// Reads the suite at `root`. `rules` are the requirement ids that an expectation may name.
    pub fn load(root: &Path, rules: &[&str]) -> Result<Self, Error> {
        let root = root.canonicalize().map_err(Error::at(root))?;
        let steps = Document::read(&root.join("steps.json"))?;
        let matrix = Document::read(&root.join("matrix.json"))?;
        let optional = |name| {
            let file = root.join(name);
            file.exists().then(|| Document::read(&file)).transpose()
        };
        let (smoke, peers) = (optional("smoke.json")?, optional("peers.json")?);
        let java_sdk_version = java_sdk_version(root.parent().unwrap_or(&root))?;
        let mut problems = Problems::default();
        let mut suite = Self {
            catalogue: steps.parse()?,
            probes: optional("probes.json")?.map(|probes| probes.parse()).transpose()?,
            matrix: matrix.parse()?,
            expectations: Expectations::read(&root.join("expectations"), &mut problems)?,
            smoke: smoke.as_ref().map(Document::parse).transpose()?,
            peers: IndexMap::new(),
            installs_java_sdk: java_sdk_version.is_some(),
            java_sdk_version,
            root,
        };
        peers.iter().try_for_each(|peers| suite.read_peers(peers))?;
        suite.derive_framework_packages();
        smoke.iter().for_each(|smoke| suite.validate_smoke(&smoke.root(), &mut problems));
        suite.validate_catalogue(&steps.root(), &mut problems);
        suite.validate_matrix(&matrix.root(), &mut problems);
        suite.expectations.validate(&suite, rules, &mut problems);
        problems.finish()?;
        // Cells can be derived only from files that are otherwise sound.
        suite.expectations.require_fit(&suite.cells(), |_| true, &mut problems);
        problems.finish()?;
        Ok(suite)
    }

    /// Its folder, as an absolute path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Takes the Java SDK around the suite as installed already.
    pub fn skip_sdk_install(&mut self) {
        self.installs_java_sdk = false;
    }

    pub(crate) fn variables(&self, peers: &[String]) -> Variables {
        let pinned = self.matrix.languages.get("java").and_then(|java| java.sdk.as_ref());
        let java_sdk = self.java_sdk_version.as_ref().or(pinned.map(|sdk| &sdk.version));
        let mut variables = Variables::new(&self.root);
        variables.set("MVNW", self.root.join("scripts/mvnw.sh").display());
        variables.set("ACP_VERSION", java_sdk.map_or("", String::as_str));
        for name in peers {
            match self.peers.get(name) {
                Some(peer) => peer.define(&mut variables),
                None => set_peer_variables(&mut variables, name, "", "", ""),
            }
        }
        variables
    }

    /// A suite without peers can still be listed; its scenarios that need one are blocked.
    pub(crate) fn require_peers(&self, names: &[String], place: &Place, problems: &mut Problems) {
        let known: Vec<_> = self.peers.keys().collect();
        for (index, name) in names.iter().enumerate().filter(|_| !known.is_empty()) {
            problems.require_known(&place.key("peers").index(index), "peer", name, &known);
        }
    }

    pub(crate) fn step_ids(&self) -> Vec<&str> {
        self.catalogue.steps.iter().map(|step| step.id.as_str()).collect()
    }

    pub(crate) fn agent_line_ids(&self) -> impl Iterator<Item = String> {
        let asserted = self.catalogue.steps.iter().filter(|step| step.pass.agent.is_some());
        asserted.map(|step| format!("agent.{}", step.id))
    }

    fn validate_catalogue(&self, file: &Place, problems: &mut Problems) {
        require_version(self.catalogue.version, file, problems);
        let ids = self.step_ids();
        for (index, id) in ids.iter().enumerate() {
            let place = file.key("steps").index(index).key("id");
            let is_allowed = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '_' | '.' | '-');
            if !id.starts_with(|c: char| c.is_ascii_lowercase()) || !id.chars().all(is_allowed) {
                problems.add(&place, "a step id must match [a-z][a-z0-9_.-]*");
            } else if ids[..index].contains(id) {
                problems.add(&place, format!("another step is also called `{id}`"));
            }
        }
        let languages = self.matrix.language_ids();
        for (index, step) in self.catalogue.steps.iter().enumerate() {
            if !matches!(step.versions[..], [1] | [2] | [1, 2]) {
                let place = file.key("steps").index(index).key("versions");
                problems.add(&place, "write [1], [2] or [1, 2]");
            }
            for (role, only) in [("client", &step.only.client), ("agent", &step.only.agent)] {
                // A suite with fewer languages may use our catalogue as it is.
                for language in only.iter().flatten().filter(|_| !step.for_workaround) {
                    let place = file.key("steps").index(index).key("only").key(role);
                    problems.require_known(&place, "language", language, &languages);
                }
            }
        }
        let conventions = &self.catalogue.conventions;
        for (key, id) in [("first", &conventions.first), ("last", &conventions.last)] {
            problems.require_known(&file.key("conventions").key(key), "step", id, &ids);
        }
    }
}

fn require_version(version: u32, file: &Place, problems: &mut Problems) {
    if version != 1 {
        problems.add(&file.key("version"), "this build reads version 1 only");
    }
}

/// The `*.json` files of a folder by name, with their stems. A missing folder has none, and hidden
/// files, such as an editor's, do not count.
pub fn json_files(folder: &Path) -> Result<Vec<(String, PathBuf)>, Error> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(Error::at(folder))?,
    };
    let mut files = Vec::new();
    for entry in entries {
        let entry = entry.map_err(Error::at(folder))?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if let Some(stem) = name.strip_suffix(".json").filter(|_| !name.starts_with('.')) {
            files.push((stem.to_owned(), entry.path()));
        }
    }
    files.sort_by(|a, b| a.1.cmp(&b.1));
    Ok(files)
}

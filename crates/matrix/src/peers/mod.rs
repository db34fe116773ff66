//! `peers.json`, and which version of each SDK a run tests.

mod checkout;
mod dependencies;
mod drift;
mod folder;
mod git;
mod source;

use std::path::{Path, PathBuf};
use std::slice;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use interop_input::{Document, unknown};
use interop_runner::config::{Comment, Variables};
use interop_runner::{Error, Failure, Problems};
use serde::Deserialize;

pub use dependencies::Sdks;
pub use drift::{Drift, Upstream};
pub use source::Source;

use crate::Suite;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    #[serde(default, rename = "comment")]
    _comment: Comment,
    url: String,
    #[serde(rename = "ref")]
    reference: Option<String>,
    #[serde(default)]
    build: String,
    pub suite: Option<OwnSuite>,
    marker: Option<folder::Marker>,
}

/// Where an SDK's checkouts may keep programs of their own.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnSuite {
    pub dir: String,
    /// Takes the place of `build` in a checkout that has the programs.
    install: String,
    #[serde(default)]
    pub env: IndexMap<String, String>,
    /// Our id for each language that its expectations call otherwise.
    #[serde(default)]
    pub languages: IndexMap<String, String>,
}

/// An SDK at the version that this run tests.
#[derive(Debug, Clone)]
pub struct Peer {
    pub name: String,
    pub entry: Entry,
    pub source: Source,
    /// The version on which the suite's expectations and caveats were seen.
    pub usual: Source,
    /// Its checkout has programs that take the place of ours.
    pub has_own_programs: bool,
    /// Its folder is used where it lies.
    is_in_place: bool,
    /// Files in its folder that a run itself reads or writes, and no build does.
    unbuilt: Vec<PathBuf>,
    pub checkout: OnceLock<Checkout>,
    /// The outcome of fetching and building it, which a run does once.
    prepared: OnceLock<Result<(), Failure>>,
    cache: PathBuf,
}

/// The commit and folder that a ref or a local folder resolved to in this run.
#[derive(Debug, Clone)]
pub struct Checkout {
    pub commit: String,
    pub folder: PathBuf,
    /// Why it may be behind its repository.
    pub warning: Option<String>,
}

impl Checkout {
    pub fn short_commit(commit: &str) -> &str {
        commit.get(..12).unwrap_or(commit)
    }
}

impl Peer {
    fn new(name: &str, entry: Entry, [source, usual]: [Source; 2], root: &Path) -> Self {
        Self {
            name: name.to_owned(),
            entry,
            source,
            usual,
            has_own_programs: false,
            is_in_place: false,
            unbuilt: Vec::new(),
            checkout: OnceLock::new(),
            prepared: OnceLock::new(),
            cache: root.join(".cache/peers"),
        }
    }

    pub fn is_release(&self) -> bool {
        matches!(self.source, Source::Release(_))
    }

    /// Whether a run has to check it out.
    pub fn needs_checkout(&self) -> bool {
        !self.is_release() && !self.is_in_place
    }

    pub fn is_usual(&self) -> bool {
        self.source == self.usual
    }

    /// A name for its folders.
    pub fn key(&self) -> String {
        format!("{}@{}", self.name, self.source.key(&self.entry.url))
    }

    /// The path by which programs reach its checkout: a link to the last one that was built.
    pub fn link(&self) -> PathBuf {
        self.cache.join(self.key())
    }

    /// The folder for its repository.
    pub fn store(&self) -> PathBuf {
        self.cache.join(".store").join(format!("{}-{}", self.name, self.source.origin_key()))
    }

    /// The version as reports give it.
    pub fn version(&self) -> String {
        let Some(found) = self.checkout.get() else { return self.source.to_string() };
        // A folder's hash is that of our snapshot, and names no commit of the user's.
        let kind = if matches!(self.source, Source::Folder(_)) { "contents " } else { "" };
        format!("{} ({kind}{})", self.source, Checkout::short_commit(&found.commit))
    }

    pub fn define(&self, variables: &mut Variables) {
        let key = self.key();
        let (sdk, reference) = match &self.source {
            Source::Release(version) => {
                (if self.is_usual() { String::new() } else { version.clone() }, version.as_str())
            }
            Source::Git { reference, .. } => (self.link().display().to_string(), &**reference),
            Source::Folder(folder) if self.is_in_place => (folder.display().to_string(), "local"),
            Source::Folder(_) => (self.link().display().to_string(), "local"),
        };
        set_peer_variables(variables, &self.name, &sdk, reference, &key);
    }

    /// The bash source that builds its checkout, and what that needs in its environment.
    pub fn build(&self) -> (&str, IndexMap<String, String>) {
        match self.entry.suite.as_ref().filter(|_| self.has_own_programs) {
            Some(own) => (&own.install, own.env.clone()),
            None => (&self.entry.build, IndexMap::new()),
        }
    }

    /// The folder of its own suite, as a scenario would write it.
    pub fn home(&self) -> Option<String> {
        Some(format!("${{peer.{}}}/{}", self.name, self.entry.suite.as_ref()?.dir))
    }

    /// What a scenario that runs programs from its checkout still needs, if anything.
    pub fn why_no_programs(&self) -> Option<String> {
        let Self { name, entry, .. } = self;
        let within = entry.suite.as_ref().map(|suite| format!(" that has {}/", suite.dir));
        let lacks = if within.is_some() { !self.has_own_programs } else { self.is_release() };
        let within = within.unwrap_or_default();
        lacks.then(|| format!("needs a checkout of {name}{within}: pass --peer {name}=REF"))
    }
}

/// Sets `${peer.NAME}`, `${peerRef.NAME}` and `${peerKey.NAME}`.
pub fn set_peer_variables(
    variables: &mut Variables,
    name: &str,
    sdk: &str,
    reference: &str,
    key: &str,
) {
    variables.set(&format!("peer.{name}"), sdk);
    variables.set(&format!("peerRef.{name}"), reference);
    variables.set(&format!("peerKey.{name}"), key);
}

impl Suite {
    /// Reads `peers.json`. The matrix says which release of each peer is pinned.
    pub(crate) fn read_peers(&mut self, document: &Document) -> Result<(), Error> {
        let problems = &mut Problems::default();
        for (name, mut entry) in document.parse::<IndexMap<String, Entry>>()? {
            let place = document.root().key(&name);
            problems.require_plain(&place, &name);
            if entry.url.starts_with('.') {
                entry.url = self.root.join(&entry.url).display().to_string();
            }
            let pin = self.matrix.pin_of(&name);
            let text = entry.reference.as_deref().or(pin).unwrap_or("HEAD");
            let source = match Source::parse(text, &entry.url, pin.is_some(), &self.root) {
                Ok(source) => source,
                Err(message) => {
                    problems.add(&place.key("ref"), message);
                    continue;
                }
            };
            let usual = pin.map_or(source.clone(), |version| Source::Release(version.to_owned()));
            let peer = Peer::new(&name, entry, [source, usual], &self.root);
            self.peers.insert(name.clone(), Arc::new(peer));
            if let Some(OwnSuite { dir, env, .. }) = &self.peers[&name].entry.suite {
                let (place, variables) =
                    (place.key("suite"), self.variables(slice::from_ref(&name)));
                dir.split('/').for_each(|part| problems.require_plain(&place.key("dir"), part));
                env.values().for_each(|text| variables.validate(text, &place.key("env"), problems));
            }
        }
        problems.finish()
    }

    /// Whether one of these peers is tested at another version than its usual one.
    pub(crate) fn has_other_version(&self, names: &[String]) -> bool {
        names.iter().filter_map(|name| self.peers.get(name)).any(|peer| !peer.is_usual())
    }

    /// Sets the versions to test: each `NAME=REF` of `choices`, and `others` for the remaining
    /// peers. A relative path is from the folder `here`.
    pub fn choose_peers(
        &mut self,
        choices: &[(String, String)],
        others: Option<&str>,
        here: &Path,
    ) -> Result<(), Error> {
        if let Some((name, _)) = choices.iter().find(|(name, _)| !self.peers.contains_key(name)) {
            return Err(Error::Usage(unknown("peer", name, self.peers.keys())));
        }
        for (name, peer) in &mut self.peers {
            let chosen = choices.iter().rfind(|(chosen, _)| chosen == name);
            let Some(text) = chosen.map(|(_, text)| text.as_str()).or(others) else { continue };
            let has_releases = self.matrix.pin_of(name).is_some();
            let source = Source::parse(text, &peer.entry.url, has_releases, here);
            Arc::make_mut(peer).source =
                source.map_err(|cause| Error::Usage(format!("peer {name}: {cause}")))?;
        }
        Ok(())
    }
}

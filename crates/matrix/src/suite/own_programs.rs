//! An SDK's own programs: those in its checkout, and a suite that lies inside it.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use interop_input::{InputError, read_json, read_text};
use interop_runner::{Error, Problems};
use serde::Deserialize;

use super::Suite;

/// Only the ids in another suite's `steps.json`, so that changes to the rest do no harm.
#[derive(Deserialize)]
struct StepIds {
    steps: Vec<StepId>,
}

#[derive(Deserialize)]
struct StepId {
    id: String,
}

impl Suite {
    /// If the peer's checkout has a package for one of its languages, that takes the place of ours,
    /// and so do its expectations.
    pub(crate) fn use_programs_in(&mut self, name: &str, checkout: &Path) -> Result<(), Error> {
        let peer = Arc::clone(&self.peers[name]);
        let users = self.matrix.languages.values_mut().filter(|it| it.peers.contains(&peer.name));
        users.for_each(|language| language.use_transports_in(checkout));
        self.derive_framework_packages();
        let (Some(own), Some(home)) = (&peer.entry.suite, peer.home()) else { return Ok(()) };
        let folder = checkout.join(&own.dir);
        let mut problems = Problems::default();
        for (id, language) in &mut self.matrix.languages {
            let has_package = folder.join(&language.dir).join("launch/agent.sh").is_file();
            if !has_package || !language.peers.contains(&peer.name) {
                continue;
            }
            language.replace_package(home.clone(), own.env.clone());
            language.known_steps = step_ids(&folder.join("steps.json"))?;
            let expectations = folder.join("expectations");
            self.expectations.replace(id, &expectations, &own.languages, &mut problems)?;
            Arc::make_mut(&mut self.peers[name]).has_own_programs = true;
        }
        self.java_sdk_version = java_sdk_version(checkout)?.or(self.java_sdk_version.take());
        self.derive_framework_packages();
        problems.finish()
    }
}

fn step_ids(file: &Path) -> Result<Option<HashSet<String>>, InputError> {
    let catalogue: Option<StepIds> = file.exists().then(|| read_json(file)).transpose()?;
    Ok(catalogue.map(|catalogue| catalogue.steps.into_iter().map(|step| step.id).collect()))
}

/// The version that a checkout of the Java SDK installs; `None` for any other folder.
pub(super) fn java_sdk_version(folder: &Path) -> Result<Option<String>, InputError> {
    let file = folder.join("pom.xml");
    let Some(text) = read_text(&file).ok().filter(|text| text.contains("acp-java-sdk")) else {
        return Ok(None);
    };
    let pom = roxmltree::Document::parse(&text).map_err(|error| InputError::new(&file, error))?;
    let field = |name| {
        let element = pom.root_element().children().find(|child| child.has_tag_name(name));
        element?.text().map(str::trim)
    };
    if field("artifactId") != Some("acp-java-sdk") {
        return Ok(None);
    }
    // It becomes a word of build commands.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._+-".contains(c);
    let version = field("version").filter(|version| version.chars().all(is_plain));
    let version = version.ok_or_else(|| InputError::new(&file, "it has no literal <version>"))?;
    Ok(Some(version.to_owned()))
}

//! A suite folder, read and checked.

mod expectations;
mod matrix;
mod when;

use std::path::{Path, PathBuf};
use std::{fs, io};

use interop_contract::{Catalogue, Probes};
use interop_input::{Document, Place, read_json};

pub use expectations::Expectation;
use expectations::Expectations;
pub use matrix::Language;
use matrix::Matrix;

use crate::Error;
use crate::config::variables::Variables;
use crate::problems::Problems;

/// The data files of one suite. They are known to agree with each other.
#[derive(Debug)]
pub struct Suite {
    pub(crate) root: PathBuf,
    pub(crate) catalogue: Catalogue,
    /// A suite without `probes.json` derives no `conf-*` cells.
    pub(crate) probes: Option<Probes>,
    pub(crate) matrix: Matrix,
    pub(crate) expectations: Expectations,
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
        let probes = root.join("probes.json");
        let mut problems = Problems::default();
        let suite = Self {
            catalogue: steps.parse()?,
            probes: probes.exists().then(|| read_json(&probes)).transpose()?,
            matrix: matrix.parse()?,
            expectations: Expectations::read(&root.join("expectations"), &mut problems)?,
            root,
        };
        suite.validate_catalogue(&steps.root(), &mut problems);
        suite.validate_matrix(&matrix.root(), &mut problems);
        suite.expectations.validate(&suite, rules, &mut problems);
        problems.finish()?;
        // Cells can be derived only from files that are otherwise sound.
        suite.expectations.require_fit(&suite.cells(), &mut problems);
        problems.finish()?;
        Ok(suite)
    }

    /// Its folder, as an absolute path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn variables(&self, peers: &[String]) -> Variables {
        let java_sdk = self.matrix.languages.get("java").and_then(|java| java.sdk.as_ref());
        Variables::new(&self.root, java_sdk.map_or("", |sdk| &sdk.version), peers)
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
            for (role, only) in [("client", &step.only.client), ("agent", &step.only.agent)] {
                for language in only.iter().flatten() {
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

//! `acp-run.json`: the set-up that an SDK keeps in its own repository, laid over a suite.

use std::path::{Path, PathBuf};

use interop_input::{Document, Place, unknown};
use interop_runner::config::Comment;
use interop_runner::{Error, Problems};
use serde::Deserialize;

use super::matrix::Sdk;
use super::{Expectations, Language, Suite, require_version};
use crate::plan::{Kind, RAW};

/// What the file is called.
const NAME: &str = "acp-run.json";

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default, rename = "comment")]
    _comment: Comment,
    version: u32,
    language: String,
    programs: Option<Language>,
    expectations: Option<PathBuf>,
    baseline: Option<PathBuf>,
}

/// How the SDK in one folder is tested.
#[derive(Debug)]
pub struct Setup {
    file: File,
    place: Place,
    folder: PathBuf,
}

impl Setup {
    /// The nearest file at or above `folder`, unless a suite is nearer.
    pub fn find(folder: &Path) -> Option<PathBuf> {
        let suite = Suite::find(folder);
        let inside = folder.ancestors().take_while(|it| Some(*it) != suite);
        inside.map(|it| it.join(NAME)).find(|file| file.is_file())
    }

    /// Reads a file. The SDK is the folder that holds it.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let document = Document::read(path)?;
        let whole = std::path::absolute(path).map_err(Error::at(path))?;
        let folder = whole.parent().unwrap_or(&whole).canonicalize().map_err(Error::at(path))?;
        let setup = Self { file: document.parse()?, place: document.root(), folder };
        let mut problems = Problems::default();
        require_version(setup.file.version, &setup.place, &mut problems);
        problems.finish().map(|()| setup)
    }

    /// The file of its baseline, which need not exist yet.
    pub fn baseline(&self) -> Option<PathBuf> {
        Some(self.folder.join(self.file.baseline.as_ref()?))
    }
}

impl Suite {
    /// Makes the set-up's folder the version of its SDK that is tested, and gives that peer's name.
    /// Its programs, if it has any, take the place of ours.
    pub fn choose_setup(&mut self, setup: &Setup) -> Result<String, Error> {
        let Setup { file, place, folder } = setup;
        let id = &file.language;
        let known = self.matrix.languages.get(id);
        let peer = known.and_then(|it| it.peers.first()).cloned();
        let mut problems = Problems::default();
        let Some(programs) = &file.programs else {
            let Some(name) = peer.filter(|name| self.peers.contains_key(name)) else {
                let languages = self.matrix.languages.iter();
                let ids = languages.filter(|(_, it)| !it.peers.is_empty()).map(|(id, _)| id);
                let message = unknown("language", id, ids) + "; another SDK needs `programs`";
                return Err(place.key("language").error(message).into());
            };
            self.use_folder(&name, folder, false);
            file.expectations.iter().for_each(|path| self.never_build(&folder.join(path)));
            return Ok(name);
        };
        if self.reference() == Some(id) {
            problems.add(&place.key("language"), "this id is the reference's");
        }
        let name = peer.unwrap_or_else(|| format!("{id}-sdk"));
        let home = format!("${{peer.{name}}}");
        let ours = [("ACP_RUN_SDK", &*home), ("ACP_RUN_SUITE", "${ROOT}"), ("MVNW", "${MVNW}")];
        let ours = ours.map(|(key, value)| (key.to_owned(), value.to_owned()));
        let mut language = programs.clone();
        language.env = ours.into_iter().chain(language.env).collect();
        let version = known.and_then(|it| Some(it.sdk.as_ref()?.version.clone()));
        language.sdk = Some(Sdk { name: name.clone(), version: version.unwrap_or_default() });
        (language.enabled, language.peers, language.home) = (true, vec![name.clone()], Some(home));

        self.use_folder(&name, folder, true);
        let place = place.key("programs");
        self.validate_language(id, &language, &place, &mut problems);
        let build = folder.join(&language.dir).join("launch/build.sh");
        if !build.is_file() {
            problems.add(&place.key("dir"), format!("there is no {}", build.display()));
        }
        self.matrix.languages.insert(id.clone(), language);
        if !self.matrix.selves.contains(id) {
            self.matrix.selves.push(id.clone());
        }
        self.expectations.forget(id);
        problems.finish().map(|()| name)
    }

    /// Puts the set-up's expectations in the place of those for its language. `rules` are as for
    /// [`Suite::load`].
    pub fn use_expectations_of(&mut self, setup: &Setup, rules: &[&str]) -> Result<(), Error> {
        let Some(path) = &setup.file.expectations else { return Ok(()) };
        let mut problems = Problems::default();
        let own = Expectations::read_own(&setup.file.language, &setup.folder.join(path))?;
        own.validate(self, rules, &mut problems);
        problems.finish()?;
        self.expectations.forget(&setup.file.language);
        self.expectations.add(own);
        let is_own = |place: &Place| place.file() == setup.folder.join(path);
        self.expectations.require_fit(&self.cells(), is_own, &mut problems);
        problems.finish()
    }

    /// The globs of what a set-up runs by default: its cells with the reference and the raw driver,
    /// which need no other SDK's tools.
    pub fn usual_selection(&self, setup: &Setup) -> Vec<String> {
        let id = setup.file.language.as_str();
        let is_yardstick = |other| other == RAW || Some(other) == self.reference();
        let cells = self.cells().into_iter().filter(|cell| {
            !matches!(cell.kind, Kind::Framework(_))
                && (cell.client == id && is_yardstick(cell.agent)
                    || cell.agent == id && is_yardstick(cell.client))
        });
        let mut globs: Vec<_> = cells
            .map(|cell| match cell.probed_side() {
                Some(_) => format!("conf-{id}-*"),
                None => format!("x-{}-{}-*", cell.client, cell.agent),
            })
            .collect();
        globs.sort();
        globs.dedup();
        globs
    }

    /// The language that every other is compared with.
    fn reference(&self) -> Option<&str> {
        let is_reference = |it: &Language| it.sdk.as_ref().is_some_and(|it| it.name == "reference");
        self.matrix.languages.iter().find(|(_, it)| is_reference(it)).map(|(id, _)| id.as_str())
    }
}

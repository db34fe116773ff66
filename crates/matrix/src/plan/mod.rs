//! From a suite's files to the scenarios of one run.

mod cell;
mod conformance;
mod launch;
mod limits;
mod load;
mod scenario;
mod sdks;
mod select;
mod shard;
mod smoke;
mod steps;
mod workarounds;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use interop_input::Document;
use interop_runner::config::Config;
use interop_runner::{Error, Problems, Scenario};
use tracing::debug;

pub use cell::{Cell, Kind, RAW};
pub use launch::MARKER;
pub use load::Load;
pub use select::Selection;
pub use steps::Steps;
pub use workarounds::Workaround;

use crate::Suite;
use crate::suite::json_files;

/// What a run will do.
#[derive(Debug)]
pub struct Plan {
    /// In the order of the final table.
    pub scenarios: Vec<Scenario>,
    /// The parts of the selection that selected nothing.
    pub warnings: Vec<String>,
}

impl Suite {
    /// The scenarios that `selection` asks for. Of the files in `configs/`, only those selected are
    /// read, so one that is broken does not stop the others.
    pub fn plan(&self, selection: &Selection) -> Result<Plan, Error> {
        let usual = Steps::of_matrix(self).map_err(Error::Usage)?;
        let asked = selection.steps.as_ref().map(|text| Steps::parse(text, self));
        let asked = asked.transpose().map_err(|cause| Error::Usage(format!("--steps: {cause}")))?;

        let mut sources: BTreeMap<String, (Option<Cell<'_>>, Option<PathBuf>)> = BTreeMap::new();
        for cell in self.cells() {
            if !cell.is_enabled(&[]) {
                debug!("{}: skipped, because matrix.json does not enable its language", cell.name);
                continue;
            }
            let name = cell.name.clone();
            sources.entry(name).or_default().0 = Some(cell);
        }
        for (name, file) in json_files(&self.root.join("configs"))? {
            sources.entry(name).or_default().1 = Some(file);
        }
        let loads = [self.loads(), self.framework_loads()].concat();
        for load in &loads {
            sources.entry(load.cell.name.clone()).or_default();
        }
        let (names, warnings) = selection.choose(sources.keys().map(String::as_str).collect())?;

        let mut problems = Problems::default();
        let mut scenarios = Vec::new();
        for name in names {
            let (cell, file) = &sources[name];
            if let Some(load) = self.load_on_chosen_peer(name).filter(|_| asked.is_none()) {
                let required = selection.only.iter().any(|exact| exact == name);
                scenarios.push(Scenario { required, ..scenario::of_load(&load) });
                continue;
            }
            let config = file.as_ref().and_then(|file| self.read_config(file, &mut problems));
            // A file that equals the derived config runs as that cell, so its transcript is judged.
            let derived = || Some(cell.clone()?.with_default_steps(&usual)?.config());
            let scenario = match config.filter(|config| derived().as_ref() != Some(config)) {
                Some(_) if asked.is_some() => None,
                Some(config) => Some(scenario::of_config(self, name, config, cell.is_some())),
                None if let Some(load) = loads.iter().find(|load| load.cell.name == name) => {
                    asked.is_none().then(|| scenario::of_load(load))
                }
                None => (cell.clone())
                    .and_then(|cell| match &asked {
                        Some(steps) => cell.narrowed(steps),
                        None => cell.with_default_steps(&usual),
                    })
                    .map(|cell| scenario::of_cell(&cell, selection)),
            };
            let required = selection.only.iter().any(|exact| exact == name);
            if required && scenario.is_none() && problems.is_empty() {
                return Err(Error::Usage(format!("`{name}` has none of the selected steps")));
            }
            if scenario.is_none() && problems.is_empty() {
                debug!("{name}: skipped, because it has none of the selected steps");
            }
            scenarios.extend(scenario.map(|scenario| Scenario { required, ..scenario }));
        }
        problems.finish()?;
        Ok(Plan { scenarios, warnings })
    }

    fn read_config(&self, file: &Path, problems: &mut Problems) -> Option<Config> {
        let document = problems.keep(Document::read(file))?;
        let config: Config = problems.keep(document.parse())?;
        self.require_peers(&config.peers, &document.root(), problems);
        config.validate(&self.variables(&config.peers), &document.root(), problems);
        Some(config)
    }
}

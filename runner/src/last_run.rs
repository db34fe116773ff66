//! The report that each run leaves in its suite, from which the next can repeat what failed.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use interop_report::{Report, Run, Verdict};
use tempfile::NamedTempFile;

use crate::{Error, Suite};

impl Suite {
    /// The scenarios that did not pass in the last run: they failed, or were blocked or cut off.
    pub fn last_failures(&self) -> Result<Vec<Run>, Error> {
        let path = self.last_run();
        if !path.exists() {
            let root = self.root().display();
            return Err(Error::Usage(format!("--rerun-failed: nothing has been run in {root}")));
        }
        let read = || Ok(serde_json::from_slice(&fs::read(&path)?)?);
        let report: Report = read().map_err(Error::at(&path))?;
        Ok(report.runs.into_iter().filter(|run| run.status != Verdict::Pass).collect())
    }

    /// Stores a run as the last. Those of the `earlier` failures that it did not judge stay.
    pub fn remember(&self, report: Report, mut earlier: Vec<Run>) -> Result<(), Error> {
        let mut runs = report.runs;
        let is_judged = |run: &Run| run.status != Verdict::Blocked;
        earlier.retain(|old| !runs.iter().any(|run| run.name == old.name && is_judged(run)));
        runs.retain(|run| earlier.iter().all(|old| old.name != run.name));
        let has_failure = earlier.iter().any(|run| run.status == Verdict::Fail);
        let verdict = if has_failure { Verdict::Fail } else { report.verdict };
        runs.append(&mut earlier);
        let report = Report { runs, verdict, ..report };

        let path = self.last_run();
        // Runs may overlap, so the file is replaced whole.
        let write = || -> io::Result<()> {
            let mut draft = NamedTempFile::new_in(path.parent().expect("it is in logs"))?;
            draft.write_all(&serde_json::to_vec(&report)?)?;
            draft.persist(&path)?;
            Ok(())
        };
        write().map_err(Error::at(&path))
    }

    fn last_run(&self) -> PathBuf {
        self.root().join("logs/last-run.json")
    }
}

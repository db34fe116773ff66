//! The report that each run leaves in its suite, from which the next can repeat what failed.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use interop_report::{Report, Run, Verdict};
use tempfile::NamedTempFile;

use crate::Error;

const FILE: &str = "logs/last-run.json";

/// The scenarios that did not pass in the last run: they failed, or were blocked or cut off.
pub fn last_failures(root: &Path) -> Result<Vec<Run>, Error> {
    let path = root.join(FILE);
    if !path.exists() {
        let root = root.display();
        return Err(Error::Usage(format!("--rerun-failed: nothing has been run in {root}")));
    }
    let read = || Ok(serde_json::from_slice(&fs::read(&path)?)?);
    let report: Report = read().map_err(Error::at(&path))?;
    Ok(report.runs.into_iter().filter(|run| run.status != Verdict::Pass).collect())
}

/// Stores a run as the last. It keeps each `earlier` failure whose scenario did not run again.
pub fn save_last_run(root: &Path, report: Report, mut earlier: Vec<Run>) -> Result<(), Error> {
    let mut runs = report.runs;
    let is_judged = |run: &Run| run.status != Verdict::Blocked;
    earlier.retain(|old| !runs.iter().any(|run| run.name == old.name && is_judged(run)));
    runs.retain(|run| earlier.iter().all(|old| old.name != run.name));
    let has_failure = earlier.iter().any(|run| run.status == Verdict::Fail);
    let verdict = if has_failure { Verdict::Fail } else { report.verdict };
    runs.append(&mut earlier);
    let report = Report { runs, verdict, ..report };

    let path = root.join(FILE);
    // Runs may overlap, so the file is replaced whole.
    let write = || -> io::Result<()> {
        let mut draft = NamedTempFile::new_in(path.parent().expect("it is in logs"))?;
        draft.write_all(&serde_json::to_vec(&report)?)?;
        draft.persist(&path)?;
        Ok(())
    };
    write().map_err(Error::at(&path))
}

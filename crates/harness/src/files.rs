//! The baseline and the transcript that the options name.

use std::path::{Path, PathBuf};

use interop_engine::Baseline;
use interop_report::Outcome;
use interop_transcript::{FileSink, Recorder};

use crate::{CheckError, Options};

impl Options {
    /// The known failures, each of which must be one of `ids`.
    pub fn read_baseline(&self, ids: &[&str]) -> Result<Baseline, CheckError> {
        let earlier = self.write_baseline.as_ref().filter(|file| file.is_file());
        let baseline = self.baseline.as_ref().or(earlier).map(|file| Baseline::read(file, ids));
        let baseline = baseline.transpose()?.unwrap_or_default();
        if let Some(folder) = self.write_baseline.as_deref().and_then(Path::parent) {
            std::fs::create_dir_all(folder).map_err(CheckError::writing(folder))?;
        }
        Ok(baseline)
    }

    /// Writes the baseline if that was asked for, and applies it. See [`Baseline::apply`].
    pub fn apply_baseline(
        &self,
        baseline: &mut Baseline,
        results: &mut Vec<Outcome>,
        tried: impl Fn(&str) -> bool,
    ) -> Result<(), CheckError> {
        if let Some(file) = &self.write_baseline {
            baseline.update(results, &tried);
            baseline.write(file).map_err(CheckError::writing(file))?;
        }
        baseline.apply(results, tried);
        Ok(())
    }

    /// Makes a recorder write the transcript too, which may not be one of the check's `inputs`.
    pub fn transcribe(
        &self,
        recorder: Recorder,
        inputs: &[PathBuf],
    ) -> Result<Recorder, CheckError> {
        let Some(file) = &self.transcript else { return Ok(recorder) };
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if self.files().iter().chain(inputs).filter(|other| real(other) == real(file)).count() > 1 {
            return Err(CheckError::Usage("--transcript needs a file of its own".to_owned()));
        }
        Ok(recorder.and(FileSink::create(file).map_err(CheckError::writing(file))?))
    }
}

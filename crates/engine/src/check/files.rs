//! The baseline and the transcript that the options name.

use std::path::PathBuf;

use crate::Baseline;
use interop_report::{Outcome, resolved};
use interop_transcript::{FileSink, Output, Recorder};

use crate::{CheckError, Options};

impl Options {
    /// The known failures, each of which must be one of `ids`.
    pub fn read_baseline(&self, ids: &[&str]) -> Result<Baseline, CheckError> {
        let earlier = self
            .write_baseline
            .as_ref()
            .filter(|file| file.metadata().is_ok_and(|it| it.is_file() && it.len() > 0));
        let baseline = self.baseline.as_ref().or(earlier).map(|file| Baseline::read(file, ids));
        let baseline = baseline.transpose()?.unwrap_or_default();
        if let Some(file) = &self.write_baseline {
            Output::Baseline.check(file).map_err(CheckError::writing(file))?;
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

    /// Makes a recorder write the transcript too, which may not be one of the check's `inputs`. If
    /// another check is writing that file, `transcript` becomes a numbered one beside it.
    pub fn transcribe(
        &mut self,
        recorder: Recorder,
        inputs: &[PathBuf],
    ) -> Result<Recorder, CheckError> {
        let Some(file) = &self.transcript else { return Ok(recorder) };
        if self.files().iter().chain(inputs).filter(|it| resolved(it) == resolved(file)).count() > 1
        {
            return Err(CheckError::Usage("--transcript needs a file of its own".to_owned()));
        }
        let sink = FileSink::create(file).map_err(CheckError::writing(file))?;
        if self.progress && sink.path() != file {
            let (busy, own) = (file.display(), sink.path().display());
            interop_report::notice(&format!("{busy} is in use, so this check records in {own}"));
        }
        self.transcript = Some(sink.path().to_owned());
        Ok(recorder.and(sink))
    }
}

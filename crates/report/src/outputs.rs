//! The report files that every judging command can write.

use std::io;
use std::path::{Path, PathBuf};

use interop_transcript::Output;

use crate::stdout::unless_closed;
use crate::{Changes, Report, html, junit, markdown, tables};

type Render = fn(&Report, Option<&Changes>) -> io::Result<String>;

/// Where the reports go. Call [`check`](Self::check) before the work and [`write`](Self::write)
/// after it.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Outputs {
    /// Write the results to FILE as JSON
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub report_json: Option<PathBuf>,
    /// Write the results to FILE as JUnit XML
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub junit: Option<PathBuf>,
    /// Write the results to FILE as one self-contained web page
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub html: Option<PathBuf>,
    /// Where the summary goes as Markdown. `report` has a flag for it.
    #[arg(skip)]
    pub markdown: Option<PathBuf>,
    /// Where the measurements go as CSV. The commands that measure have a flag for it.
    #[arg(skip)]
    pub csv: Option<PathBuf>,
}

/// A report file cannot be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write the report {}: {cause}", path.display())]
pub struct OutputError {
    path: PathBuf,
    cause: io::Error,
}

impl Outputs {
    /// Makes the files' folders, and refuses a path that cannot be written or holds something else,
    /// so that a typing mistake loses neither a long run nor a file. Existing files keep their contents.
    pub fn check(&self) -> Result<(), OutputError> {
        self.check_against(&[])
    }

    /// Like [`check`](Self::check), and also refuses to overwrite one of the command's `inputs`.
    pub fn check_against(&self, inputs: &[PathBuf]) -> Result<(), OutputError> {
        let mut taken: Vec<_> = inputs.iter().map(|path| resolved(path)).collect();
        self.each(|path, kind, _| {
            let is_device = path.exists() && !path.is_file();
            if !is_device && taken.contains(&resolved(path)) {
                return Err(io::Error::other("the command already uses that file"));
            }
            kind.check(path)?;
            taken.push(resolved(path));
            Ok(())
        })
    }

    /// Whether a format was asked for that keeps a run's conversation.
    pub fn keep_conversation(&self) -> bool {
        self.report_json.is_some() || self.html.is_some()
    }

    /// Writes the report in every format that was asked for.
    pub fn write(&self, report: &Report) -> Result<(), OutputError> {
        self.write_compared(report, None)
    }

    /// Like [`write`](Self::write), with the changes in the formats that people read.
    pub fn write_compared(
        &self,
        report: &Report,
        changes: Option<&Changes>,
    ) -> Result<(), OutputError> {
        self.each(|path, kind, render| {
            unless_closed(kind.write(path, render(report, changes)?.as_bytes()))
        })
    }

    fn each(
        &self,
        mut action: impl FnMut(&Path, Output, Render) -> io::Result<()>,
    ) -> Result<(), OutputError> {
        let formats: [(_, _, Render); _] = [
            (&self.report_json, Output::JsonReport, |report, _| json(report)),
            (&self.junit, Output::Junit, |report, _| junit::render(report)),
            (&self.csv, Output::Csv, |report, _| tables::csv(report)),
            (&self.markdown, Output::Markdown, |report, changes| Ok(markdown(report, changes))),
            (&self.html, Output::Html, html::render),
        ];
        for (path, kind, render) in formats {
            if let Some(path) = path {
                action(path, kind, render)
                    .map_err(|cause| OutputError { path: path.clone(), cause })?;
            }
        }
        Ok(())
    }
}

/// One spelling of a path, whether or not its file exists yet.
pub fn resolved(path: &Path) -> PathBuf {
    let in_folder = || {
        Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?))
    };
    path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.to_owned())
}

fn json(report: &Report) -> io::Result<String> {
    Ok(serde_json::to_string_pretty(report)? + "\n")
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::{Outcome, Run, Status};

    fn outputs(json: &Path, junit: &Path) -> Outputs {
        Outputs {
            report_json: Some(json.to_owned()),
            junit: Some(junit.to_owned()),
            ..Outputs::default()
        }
    }

    #[test]
    fn a_written_report_reads_back() {
        let folder = tempfile::tempdir().unwrap();
        let json = folder.path().join("new/r.json");
        let outputs = outputs(&json, &folder.path().join("r.xml"));
        outputs.check().unwrap();
        assert!(!json.exists());
        let report =
            Report::new(vec![Run::new("a", 1.5, vec![Outcome::new("b", Status::Pass, "")])]);
        outputs.write(&report).unwrap();
        assert_eq!(serde_json::from_slice::<Report>(&fs::read(json).unwrap()).unwrap(), report);
    }

    #[test]
    fn a_folder_an_input_and_a_repeated_path_are_refused_unharmed() {
        let folder = tempfile::tempdir().unwrap();
        let (input, free) = (folder.path().join("input"), folder.path().join("free"));
        fs::write(&input, "kept").unwrap();
        assert!(outputs(folder.path(), &free).check().is_err());
        assert!(outputs(&input.join("below"), &free).check().is_err());
        assert!(outputs(&free, &free).check().is_err());
        assert!(outputs(&input, &free).check_against(std::slice::from_ref(&input)).is_err());
        assert_eq!(fs::read_to_string(input).unwrap(), "kept");
    }
}

//! The report files that every judging command can write.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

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
    /// Makes the files' folders, and refuses a path that cannot be written, so that a long run is
    /// not lost to a typing mistake. Existing files keep their contents.
    pub fn check(&self) -> Result<(), OutputError> {
        self.check_against(&[])
    }

    /// Like [`check`](Self::check), and also refuses to overwrite one of the command's `inputs`.
    pub fn check_against(&self, inputs: &[PathBuf]) -> Result<(), OutputError> {
        let mut taken: Vec<_> = inputs.iter().filter_map(|path| path.canonicalize().ok()).collect();
        self.each(|path, _| {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let existed = path.exists();
            // A pipe or device is left unopened: its reader would take our close for the end.
            if existed && !path.is_file() && !path.is_dir() {
                return Ok(());
            }
            File::options().append(true).create(true).open(path)?;
            let real = path.canonicalize()?;
            if !existed {
                fs::remove_file(&real)?;
            }
            if taken.contains(&real) {
                return Err(io::Error::other("the command already uses that file"));
            }
            taken.push(real);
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
        self.each(|path, render| unless_closed(fs::write(path, render(report, changes)?)))
    }

    fn each(
        &self,
        mut action: impl FnMut(&Path, Render) -> io::Result<()>,
    ) -> Result<(), OutputError> {
        let formats: [(_, Render); _] = [
            (&self.report_json, |report, _| json(report)),
            (&self.junit, |report, _| junit::render(report)),
            (&self.csv, |report, _| tables::csv(report)),
            (&self.markdown, |report, changes| Ok(markdown(report, changes))),
            (&self.html, html::render),
        ];
        for (path, render) in formats {
            if let Some(path) = path {
                action(path, render).map_err(|cause| OutputError { path: path.clone(), cause })?;
            }
        }
        Ok(())
    }
}

fn json(report: &Report) -> io::Result<String> {
    Ok(serde_json::to_string_pretty(report)? + "\n")
}

#[cfg(test)]
mod tests {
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

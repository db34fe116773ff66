//! The flags of a suite run that are about an SDK's own set-up and baseline.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use anyhow::Context;
use interop_matrix::Setup;
use interop_runner::{Baseline, BaselineUse};
use interop_transcript::Output;

#[derive(Debug, clap::Args)]
#[group(id = "own")]
pub struct Args {
    /// Test the SDK that this file describes [default: the nearest acp-run.json]
    #[arg(long, value_name = "FILE", help_heading = "Peers")]
    setup: Option<PathBuf>,
    /// Ignore acp-run.json
    #[arg(long, conflicts_with = "setup", help_heading = "Peers")]
    no_setup: bool,
    /// Fail on any new fault or fix that this file does not have [default: that of acp-run.json]
    #[arg(long, value_name = "FILE", help_heading = "Peers")]
    baseline: Option<PathBuf>,
    /// Record the new faults and the fixes of the selected scenarios [default: in that of acp-run.json]
    #[arg(long, value_name = "FILE", help_heading = "Peers")]
    #[arg(conflicts_with_all = ["baseline", "repeat", "prepare_only", "prepare"])]
    write_baseline: Option<Option<PathBuf>>,
}

pub struct BaselineFile {
    pub path: PathBuf,
    pub used: BaselineUse,
}

impl Args {
    pub fn setup(&self, here: &Path) -> anyhow::Result<Option<Setup>> {
        let file = self.setup.clone().or_else(|| Setup::find(here).filter(|_| !self.no_setup));
        Ok(file.map(|file| Setup::read(&file)).transpose()?)
    }

    pub fn baseline(&self, setup: Option<&Setup>) -> anyhow::Result<Option<BaselineFile>> {
        let updates = self.write_baseline.is_some();
        let Some(path) = self.named_baseline().cloned().or(setup.and_then(Setup::baseline)) else {
            anyhow::ensure!(
                !updates,
                "write --write-baseline FILE, or name a `baseline` in acp-run.json"
            );
            return Ok(None);
        };
        if updates {
            Output::Baseline.check(&path).with_context(|| path.display().to_string())?;
        }
        // A set-up may name its baseline before there is anything to record.
        let is_new = self.baseline.is_none() && path.metadata().map_or(true, |it| it.len() == 0);
        let baseline = if is_new { Baseline::default() } else { Baseline::read(&path)? };
        Ok(Some(BaselineFile {
            path,
            used: BaselineUse { baseline: RefCell::new(baseline), updates },
        }))
    }

    pub fn rerun_flags(&self) -> Vec<String> {
        let files = [("--setup", self.setup.as_ref()), ("--baseline", self.named_baseline())];
        let files = files.into_iter().filter_map(|(flag, file)| Some((flag, file?)));
        let files = files.flat_map(|(flag, file)| [flag.to_owned(), file.display().to_string()]);
        files.chain(self.no_setup.then(|| "--no-setup".to_owned())).collect()
    }

    fn named_baseline(&self) -> Option<&PathBuf> {
        self.baseline.as_ref().or(self.write_baseline.as_ref().and_then(Option::as_ref))
    }
}

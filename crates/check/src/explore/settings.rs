//! How long to search, and where.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use interop_engine::defaults;
use interop_input::seconds;

use crate::{CheckError, Options};

const USUAL_TIME: Duration = Duration::from_mins(1);

/// The settings of a search. The default is that of the command line.
#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None, next_help_heading = "Search")]
pub struct Exploration {
    /// The same seed gives the same walks for the same peer [default: a new one]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// How long new walks go on. Findings may take as long again to be shrunk and confirmed [default: 60, unless --walks is given]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub time: Option<Duration>,
    /// Stop after this many walks
    #[arg(long, value_name = "N")]
    pub walks: Option<NonZeroUsize>,
    /// Stop after this many findings that the baseline does not have
    #[arg(long, value_name = "N")]
    pub findings: Option<NonZeroUsize>,
    /// Leave out these actions: names or globs, comma-separated or repeated
    #[arg(long, value_name = "ACTION", value_delimiter = ',')]
    pub without: Vec<String>,
    /// Save each finding's walk in this folder
    #[arg(long, value_name = "DIR", default_value = "acp-findings")]
    pub save: PathBuf,
    /// Do not search; play this saved walk again, and judge it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["seed", "time", "walks", "findings", "without"])]
    pub replay: Option<PathBuf>,
}

impl Default for Exploration {
    fn default() -> Self {
        defaults()
    }
}

impl Exploration {
    /// The same settings with a seed, and the options to go with them. It refuses what makes no sense.
    pub(crate) fn settled(&self, options: &Options) -> Result<(Self, Options), CheckError> {
        let mut options = options.clone();
        match &self.replay {
            _ if !options.only.is_empty() => {
                return Err(CheckError::Usage(
                    "--only belongs to `check`; --without leaves out actions".to_owned(),
                ));
            }
            Some(file) => options.protocol = Some(super::saved::version(file, options.protocol)?),
            None if options.transcript.is_some() => {
                let usage = "--transcript needs --replay; a search saves the walk of each finding";
                return Err(CheckError::Usage(usage.to_owned()));
            }
            None if self.save.exists() && !self.save.is_dir() => {
                return Err(CheckError::Usage(format!(
                    "--save: {} is not a folder",
                    self.save.display()
                )));
            }
            None => {}
        }
        let seed = self.seed.unwrap_or_else(|| fastrand::u32(..).into());
        Ok((Self { seed: Some(seed), ..self.clone() }, options))
    }

    pub(super) fn time(&self) -> Option<Duration> {
        self.time.or(self.walks.is_none().then_some(USUAL_TIME))
    }

    /// The flags that repeat it.
    pub(super) fn flags(&self) -> Vec<String> {
        if let Some(file) = &self.replay {
            return vec!["--replay".to_owned(), file.display().to_string()];
        }
        let values = [
            ("--seed", self.seed.map(|it| it.to_string())),
            ("--time", self.time.map(|it| it.as_secs_f64().to_string())),
            ("--walks", self.walks.map(|it| it.to_string())),
            ("--findings", self.findings.map(|it| it.to_string())),
            ("--without", Some(self.without.join(",")).filter(|it| !it.is_empty())),
        ];
        values
            .into_iter()
            .filter_map(|(flag, value)| Some([flag.to_owned(), value?]))
            .flatten()
            .collect()
    }
}

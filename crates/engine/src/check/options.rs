//! The settings that every check shares.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::ArgPredicate;
use clap::{Args, Command, FromArgMatches};
use interop_input::{InputError, Place, ShortOr, seconds};
use interop_process::Interrupt;
use interop_process::Jobs;
use interop_protocol::{Version, Versions};
use interop_report::Progress;

/// How a check is run and judged. The default is that of the command line.
#[derive(Debug, Clone, Args)]
#[command(about = None, long_about = None)]
pub struct Options {
    /// Run only these cases or rules: ids or globs, comma-separated or repeated
    #[arg(long, value_name = "ID", value_delimiter = ',', help_heading = "Selection")]
    pub only: Vec<String>,
    /// Leave out these cases or rules
    #[arg(long, value_name = "ID", value_delimiter = ',', help_heading = "Selection")]
    pub exclude: Vec<String>,

    /// The version of ACP to judge: 1, 2 or all [default: each that the peer speaks, but a dual peer's v2 does not count]
    #[arg(long, value_name = "VERSION", help_heading = "Selection")]
    pub protocol: Option<Versions>,
    /// How many more cases may run while the processors are idle, unless prompts cost money [default: 8, or 0 with --jobs]
    // It stands before `jobs`, whose default would count as given.
    #[arg(
        long,
        value_name = "N",
        default_value = "8",
        hide_default_value = true,
        help_heading = "Limits"
    )]
    #[arg(default_value_if("jobs", ArgPredicate::IsPresent, "0"))]
    pub spare_jobs: u8,
    /// How many cases run at once
    #[arg(long, short, value_name = "N", default_value = "4", help_heading = "Limits")]
    pub jobs: NonZeroUsize,
    /// How long the peer may take to start and complete the handshake
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    #[arg(help_heading = "Limits")]
    pub startup_timeout: Duration,
    /// How long the peer may take to answer a request
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    #[arg(help_heading = "Limits")]
    pub timeout: Duration,

    /// Fail on warnings too
    #[arg(long, help_heading = "Verdict")]
    pub strict: bool,
    /// Accept the failures that FILE lists; an entry that no longer fails is a failure
    #[arg(long, value_name = "FILE", help_heading = "Verdict")]
    pub baseline: Option<PathBuf>,
    /// Create or update the baseline FILE from this run's failures and warnings
    #[arg(long, value_name = "FILE", conflicts_with = "baseline", help_heading = "Verdict")]
    pub write_baseline: Option<PathBuf>,
    /// Judge by this JSON Schema in place of the built-in one
    #[arg(long, value_name = "FILE", help_heading = "Verdict")]
    pub schema: Option<PathBuf>,

    /// Record all traffic in FILE, with credentials masked
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub transcript: Option<PathBuf>,
    /// Tell on standard error what is going on.
    #[arg(skip)]
    pub progress: bool,
    /// Once it is set, the check ends its cases, cleans up, and reports what it has found.
    #[arg(skip)]
    pub interrupt: Interrupt,
}

impl Default for Options {
    fn default() -> Self {
        let flags: Self = defaults();
        Self { spare_jobs: 0, ..flags }
    }
}

impl Options {
    /// What admits the cases.
    pub fn job_limit(&self) -> Jobs {
        Jobs::new(self.jobs.get(), self.spare_jobs.into())
    }

    /// The line of progress, which shows only if that is wanted.
    pub fn progress_line(&self, doing: &str) -> Progress {
        if self.progress { Progress::new(doing) } else { Progress::hidden() }
    }

    /// The files that a check with these options reads or writes.
    pub fn files(&self) -> Vec<PathBuf> {
        let files = [&self.baseline, &self.write_baseline, &self.schema, &self.transcript];
        files.into_iter().flatten().cloned().collect()
    }

    /// The flags that a rerun of one case needs to come out the same.
    pub fn rerun_flags(&self) -> Vec<String> {
        let usual = Self::default();
        let mut flags =
            limit_flag("--startup-timeout", self.startup_timeout, usual.startup_timeout);
        flags.extend(limit_flag("--timeout", self.timeout, usual.timeout));
        flags.extend(self.exclude.iter().flat_map(|id| ["--exclude".to_owned(), id.clone()]));
        flags.extend(self.protocol.iter().flat_map(|it| ["--protocol".to_owned(), it.to_string()]));
        flags.extend(self.strict.then(|| "--strict".to_owned()));
        if let Some(schema) = &self.schema {
            flags.extend(["--schema".to_owned(), schema.display().to_string()]);
        }
        flags
    }
}

/// What these flags are when none is given.
pub fn defaults<T: Args + FromArgMatches>() -> T {
    let matches = T::augment_args(Command::new("check")).get_matches_from(["check"]);
    T::from_arg_matches(&matches).expect("every flag has a default")
}

/// A time limit as it is written on the command line, unless it is the usual one.
pub fn limit_flag(flag: &str, limit: Duration, usual: Duration) -> Vec<String> {
    if limit == usual { Vec::new() } else { vec![flag.to_owned(), limit.as_secs_f64().to_string()] }
}

/// The versions that the key `protocol` of a user's file names. `root` is the file's.
pub fn versions_in(
    given: Option<&ShortOr<u16, Vec<u16>>>,
    root: &Place,
) -> Result<Vec<Version>, InputError> {
    let numbers = match given {
        None => &[1][..],
        Some(ShortOr::Short(number)) => std::slice::from_ref(number),
        Some(ShortOr::Full(numbers)) => numbers,
    };
    let versions: Option<Vec<_>> =
        numbers.iter().map(|&number| Version::of(number.into())).collect();
    versions
        .filter(|it| !it.is_empty())
        .ok_or_else(|| root.key("protocol").error("expected 1, 2, or a list of those"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_given_number_of_jobs_is_a_fixed_limit() {
        let most = |flags: &str| {
            let matches =
                Options::augment_args(Command::new("check")).get_matches_from(flags.split(' '));
            Options::from_arg_matches(&matches).unwrap().job_limit().most()
        };
        assert_eq!(["check", "check -j 4", "check -j 1 --spare-jobs 2"].map(most), [12, 4, 3]);
        assert_eq!(Options::default().job_limit().most(), 4);
    }
}

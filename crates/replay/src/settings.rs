//! What to replay, and how far to trust it.

use std::path::{Path, PathBuf};

use interop_logs::Recording;

use crate::Conversation;

/// The flags of a command that can replay.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Replay {
    /// Play this side's part of a recording or of another tool's log
    #[arg(long = "replay", id = "replay", value_name = "FILE", help_heading = "Replay")]
    pub file: Option<PathBuf>,
    /// The folder in which the replay may have files read and written
    #[arg(long, value_name = "DIR", requires = "replay", help_heading = "Replay")]
    pub scratch: Option<PathBuf>,
    /// Which part, and whether to trust it.
    #[command(flatten)]
    pub source: Source,
}

/// Which part of a recording is wanted, and whether it is trusted.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Source {
    /// Take only the recording's connection with this number
    #[arg(long, value_name = "N", requires = "replay", help_heading = "Replay")]
    pub connection: Option<u64>,
    /// Withhold nothing. The recording can then run any command, so use this only for your own
    #[arg(long, requires = "replay", help_heading = "Replay")]
    pub trust: bool,
}

impl Replay {
    /// The scratch folder without symlinks, if one was given.
    pub fn scratch(&self) -> Result<Option<PathBuf>, String> {
        let real = |folder: &PathBuf| {
            let real = interop_process::files::real_path(folder).ok().filter(|real| real.is_dir());
            real.ok_or_else(|| format!("--scratch: {} is not a folder", folder.display()))
        };
        self.scratch.as_ref().map(real).transpose()
    }

    /// These flags as they are written on a command line.
    pub fn flags(&self) -> Vec<String> {
        let paths = [("--replay", &self.file), ("--scratch", &self.scratch)].into_iter();
        let paths =
            paths.filter_map(|(flag, path)| Some(format!("{flag}={}", path.as_ref()?.display())));
        let connection = self.source.connection.map(|number| format!("--connection={number}"));
        paths.chain(connection).chain(self.source.trust.then(|| "--trust".to_owned())).collect()
    }
}

impl Source {
    /// The conversations that are wanted, of which there is at least one. The error names the file.
    pub fn read(&self, file: &Path) -> Result<Vec<Conversation>, String> {
        let named = |cause: &dyn std::fmt::Display| format!("{}: {cause}", file.display());
        let all =
            Recording::open(file).and_then(Conversation::all).map_err(|error| named(&error))?;
        let numbers: Vec<_> = all.iter().take(20).map(|it| it.number.to_string()).collect();
        let is_wanted =
            |it: &Conversation| self.connection.is_none_or(|number| number == it.number);
        let wanted: Vec<_> = all.into_iter().filter(is_wanted).collect();
        match (wanted.is_empty(), numbers.is_empty()) {
            (false, _) => Ok(wanted),
            (true, true) => Err(named(&"no message was recorded")),
            (true, false) => {
                Err(named(&format!("no such connection; it has {}", numbers.join(", "))))
            }
        }
    }

    /// The one that is wanted, or else the first with a prompt: editors also connect just to look.
    pub fn read_one(&self, file: &Path) -> Result<Conversation, String> {
        let mut all = self.read(file)?;
        Ok(all.swap_remove(all.iter().position(Conversation::has_prompt).unwrap_or_default()))
    }
}

//! A stand-in as the check sees it: a command to give to the peer, and the notes that it leaves.

use std::env;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use interop_process::files::is_plain;
use interop_process::launcher;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Role, Step};

/// What a [`Program`] does.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Job {
    /// Serves MCP on its standard streams.
    McpServer {
        /// The name of its only tool, if it has one.
        tool: Option<String>,
    },
    /// Takes these steps, and exits with 0 unless one says otherwise.
    Steps(Vec<Step>),
}

/// What a [`Program`] tells of its run. Each is a file, so no fault of the peer can hide it.
#[derive(Debug, Clone, Copy)]
pub enum Note {
    /// Its process id.
    Pid,
    /// The arguments that the peer added, one on each line.
    Arguments,
    /// The value of the variable that it looks for.
    Variable,
    /// The real path of its working folder.
    Folder,
    /// That value was on some process's command line.
    Leaked,
    /// It got an MCP `initialize`.
    Greeted,
    /// The word that its tool gave.
    Called,
}

impl Note {
    fn beside(self, file: &Path) -> PathBuf {
        file.with_extension(format!("{self:?}").to_lowercase())
    }

    /// The end of the line shows that the note is whole.
    pub(crate) fn leave(self, file: &Path, text: impl std::fmt::Display) -> io::Result<()> {
        fs::write(self.beside(file), format!("{text}\n"))
    }
}

/// A command for a peer to start. Its files go with the folder that it was made in.
#[derive(Debug, Clone)]
pub struct Program {
    /// An absolute path.
    pub command: String,
    /// What must come before any other arguments.
    pub args: Vec<String>,
    file: PathBuf,
}

impl Program {
    /// Prepares the job in `folder`.
    pub fn new(job: Job, folder: &Path) -> io::Result<Self> {
        let own = env::current_exe()?;
        // Where `acp-run` is installed must not decide a verdict, and some peers split a command.
        if !is_plain(&own) && is_plain(folder) {
            return Self::without_arguments(job, folder);
        }
        let file = new_file(folder);
        Ok(Self { command: own.display().to_string(), args: Role::Job(job).save(&file)?, file })
    }

    /// Likewise, as an executable of its own.
    pub fn without_arguments(job: Job, folder: &Path) -> io::Result<Self> {
        let file = new_file(folder);
        let path = launcher::create(&file.with_extension(""), &Role::Job(job).save(&file)?)?;
        Ok(Self { command: path.display().to_string(), args: Vec::new(), file })
    }

    /// What its latest run has noted.
    pub fn note(&self, note: Note) -> Option<String> {
        Some(fs::read_to_string(note.beside(&self.file)).ok()?.strip_suffix('\n')?.to_owned())
    }

    /// The process id of its latest run.
    pub fn pid(&self) -> Option<u32> {
        self.note(Note::Pid)?.parse().ok()
    }

    /// Ends a [`Step::Hold`]. The program cannot be started after this.
    pub fn let_go(&self) {
        let _ = fs::remove_file(&self.file);
    }
}

fn new_file(folder: &Path) -> PathBuf {
    folder.join(format!("{:08x}.json", Uuid::new_v4().as_fields().0))
}

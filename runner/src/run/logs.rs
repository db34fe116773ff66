//! The folders under `logs/`, and `result.txt`.

use std::fmt::Write as _;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use interop_report::{Run, Status, printable};
use tokio::time::sleep;

use crate::Error;

const LOCK_POLL: Duration = Duration::from_millis(100);

/// An emptied folder that no other run uses while this value lives.
pub struct LogFolder {
    pub path: PathBuf,
    _lock: File,
}

impl LogFolder {
    /// Takes `logs/<name>`, or if another run has that, `logs/<name>.2`, and so on.
    pub fn claim(root: &Path, name: &str) -> Result<Self, Error> {
        let mut path = root.join("logs").join(name);
        for number in 2.. {
            if let Some(folder) = Self::try_claim(&path).map_err(Error::at(&path))? {
                return Ok(folder);
            }
            path.set_file_name(format!("{name}.{number}"));
        }
        unreachable!("the numbers do not run out")
    }

    fn try_claim(path: &Path) -> io::Result<Option<Self>> {
        // What a link points to is not ours to empty.
        if path.is_symlink() {
            return Ok(None);
        }
        fs::create_dir_all(path)?;
        let Some(lock) = try_lock(path)? else { return Ok(None) };
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                fs::remove_dir_all(entry.path())?;
            } else {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(Some(Self { path: path.to_owned(), _lock: lock }))
    }

    /// Writes a record of a result. A failure to write does not change the result.
    pub fn write(&self, name: &str, text: &str) {
        let _ = fs::write(self.path.join(name), text);
    }
}

/// Locks a folder against other runs. If another run holds the lock, it calls `announce` and waits.
pub async fn lock_folder(folder: &Path, announce: impl FnOnce()) -> io::Result<File> {
    let mut announce = Some(announce);
    loop {
        if let Some(file) = try_lock(folder)? {
            return Ok(file);
        }
        announce.take().into_iter().for_each(|announce| {
            tracing::debug!("waiting for another run to unlock {}", folder.display());
            announce();
        });
        sleep(LOCK_POLL).await;
    }
}

fn try_lock(folder: &Path) -> io::Result<Option<File>> {
    let file = File::open(folder)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Ok(None),
        // A file system without locks should still serve one run at a time.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(Some(file)),
    }
}

pub fn result_text(run: &Run) -> String {
    let peers: Vec<_> =
        run.peers.iter().map(|peer| format!("{}@{}", peer.name, peer.version)).collect();
    let fields = [
        ("scenario", run.name.clone()),
        ("status", run.status.to_string().to_uppercase()),
        ("xfail", run.count(Status::Xfail).to_string()),
        ("seconds", format!("{:.1}", run.seconds)),
        ("peers", peers.join(", ")),
        ("notes", run.notes.join("; ")),
        ("failures", run.count(Status::Fail).to_string()),
    ];
    let failures = run.results.iter().filter(|result| result.status == Status::Fail);
    let failures = failures.map(|result| ("failure", format!("{}: {}", result.id, result.detail)));
    fields.into_iter().chain(failures).fold(String::new(), |mut text, (key, value)| {
        let _ = writeln!(text, "{key}={}", printable(&value));
        text
    })
}

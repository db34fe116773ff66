//! An executable whose standard streams end in this process.
//!
//! Each run opens one connection for each stream, so that each can end or stall by itself.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use interop_process::files::plain_temp_dir;
use interop_process::socket::{Listener, connect};
use interop_process::{Input, Output, launcher};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use uuid::Uuid;

use crate::Role;

/// After an error such as too many open files.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// How a run reaches the check.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Route {
    address: String,
    /// On Windows any user can connect, but only we can read this.
    key: [u8; 16],
}

/// The executable. Dropping it removes the file.
#[derive(Debug)]
pub struct StandIn {
    path: PathBuf,
    runs: mpsc::Receiver<Started>,
    _accepting: JoinSet<()>,
    _folder: TempDir,
}

/// One run of a [`StandIn`]. Its process exits once `output` and `errors` are both dropped.
pub struct Started {
    /// What its caller writes to it.
    pub input: Input,
    /// Its standard output.
    pub output: Output,
    /// Its standard error.
    pub errors: Output,
    /// Decides its exit code.
    pub status: ExitCodeSwitch,
}

/// The exit code of a run is 0 unless this is thrown first.
#[derive(Debug)]
pub struct ExitCodeSwitch(PathBuf);

impl ExitCodeSwitch {
    fn of(file: &Path, run: Uuid) -> Self {
        Self(file.with_file_name(format!("{run}.failed")))
    }

    /// Makes the exit code 1.
    pub fn fail(&self) {
        // The folder is gone only when nobody looks at the code any more.
        let _ = File::create(&self.0);
    }
}

impl StandIn {
    /// Creates the executable at `path`, which must not exist, or else in a folder of its own.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn create(path: Option<&Path>) -> io::Result<Self> {
        // Many clients take the path as a command line, which they split at spaces and quotes.
        let folder = TempDir::with_prefix_in("acp-run-", plain_temp_dir())?;
        let (listener, address) = Listener::bind(folder.path())?;
        let (file, key) = (folder.path().join("route.json"), Uuid::new_v4().into_bytes());
        let arguments = Role::Relay(Route { address, key }).save(&file)?;
        let path = launcher::create(path.unwrap_or(&folder.path().join("agent")), &arguments)?;
        let ((sender, runs), mut accepting) = (mpsc::channel(1), JoinSet::new());
        accepting.spawn(gather(listener, key, file, sender));
        Ok(Self { path, runs, _accepting: accepting, _folder: folder })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Waits for its next run. Safe to cancel.
    pub async fn accept(&mut self) -> Started {
        match self.runs.recv().await {
            Some(started) => started,
            None => std::future::pending().await,
        }
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        launcher::remove(&self.path);
    }
}

/// Puts the three connections of each run together.
async fn gather(listener: Listener, key: [u8; 16], file: PathBuf, runs: mpsc::Sender<Started>) {
    let (mut greeting, mut partial) = (JoinSet::new(), HashMap::<_, [Option<_>; 3]>::new());
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok(stream) => drop(greeting.spawn(greeted(stream, key))),
                Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
            },
            Some(greeted) = greeting.join_next() => {
                let Ok(Some((run, number, stream))) = greeted else { continue };
                let mut streams = partial.remove(&run).unwrap_or_default();
                streams[number] = Some(stream);
                if let [Some(input), Some(output), Some(errors)] = streams {
                    let (input, output, errors) = (Box::new(input), Box::new(output), Box::new(errors));
                    let status = ExitCodeSwitch::of(&file, run);
                    let _ = runs.send(Started { input, output, errors, status }).await;
                } else {
                    partial.insert(run, streams);
                }
            }
        }
    }
}

/// A connection begins with the key, the id of its run, and the number of its stream.
async fn greeted<S: AsyncRead + Unpin>(mut stream: S, key: [u8; 16]) -> Option<(Uuid, usize, S)> {
    let mut head = [0; 33];
    stream.read_exact(&mut head).await.ok()?;
    let (run, number) = (Uuid::from_slice(&head[16..32]).ok()?, head[32].into());
    (head[..16] == key && number < 3).then_some((run, number, stream))
}

/// The executable's side.
pub(crate) fn run(route: &Route, file: &Path) -> io::Result<i32> {
    let run = Uuid::new_v4();
    let open = |number: u8| {
        let mut stream = connect(&route.address)?;
        stream.write_all(&[&route.key[..], run.as_bytes(), &[number]].concat())?;
        io::Result::Ok(stream)
    };
    let (to_check, output, errors) = (open(0)?, open(1)?, open(2)?);
    let (stdin, stdout) = interop_process::take_stdio();
    thread::spawn(|| copy(stdin, to_check));
    let errors = thread::spawn(|| copy(errors, io::stderr()));
    copy(output, stdout);
    let _ = errors.join();
    Ok(ExitCodeSwitch::of(file, run).0.exists().into())
}

/// Copies until either end is gone, and then closes both. `io::copy` would splice on Linux, and keep
/// the pipe locked against its reader while it waits.
fn copy(mut from: impl Read, mut to: impl Write) {
    let mut buffer = vec![0; 64 * 1024];
    loop {
        match from.read(&mut buffer) {
            Ok(count @ 1..) if to.write_all(&buffer[..count]).is_ok() => {}
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            _ => return,
        }
    }
}

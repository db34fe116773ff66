//! An executable whose standard streams end in this process.
//!
//! It is a shell script that relays each stream through a named pipe. So it needs no binary of
//! ours, which a library does not have, and no environment, which its caller may clear.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;
use tokio::net::unix::pipe::OpenOptions;

use crate::{Input, Output, write_executable};

const POLL: Duration = Duration::from_millis(5);

/// Opening a pipe for both directions never blocks. The last `exec` does, until we have opened
/// all three. The script then lives for as long as we hold its output or its error stream.
const SCRIPT: &str = r#"
mkfifo "$run.in" "$run.out" "$run.err" || exit 1
exec 8<>"$run.out" 9<>"$run.err" 5<"$run.out" 6<"$run.err" 3<&0
: >"$run.ready"
exec 4>"$run.in" 8<&- 9<&-
cat <&3 >&4 2>/dev/null 3<&- 4>&- 5<&- 6<&- &
input=$!
exec 0<&- 3<&- 4>&-
cat <&5 2>/dev/null 6<&- &
output=$!
exec >/dev/null 5<&-
cat <&6 >&2 &
errors=$!
exec 2>/dev/null 6<&-
trap 'kill $input $output $errors; exit 143' HUP INT TERM
wait $output $errors
kill $input
[ ! -e "$run.failed" ]
"#;

/// The executable. Dropping it removes the file.
#[derive(Debug)]
pub struct StandIn {
    path: PathBuf,
    pipes: TempDir,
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
    /// Makes the exit code 1.
    pub fn fail(&self) {
        // The folder is gone only when nobody looks at the code any more.
        let _ = File::create(&self.0);
    }
}

impl StandIn {
    /// Creates the executable at `path`, which must not exist, or else in a folder of its own.
    pub fn create(path: Option<&Path>) -> io::Result<Self> {
        // Many clients take the path as a command line, which they split at spaces and quotes.
        let is_plain =
            |folder: &PathBuf| folder.to_str().is_some_and(|it| shell_words::quote(it) == it);
        let folder = Some(std::env::temp_dir()).filter(is_plain).unwrap_or_else(|| "/tmp".into());
        let pipes = TempDir::with_prefix_in("acp-run-", folder)?;
        let path = path.map_or_else(|| pipes.path().join("agent"), Path::to_owned);
        let file = File::create_new(&path)?;
        let stand_in = Self { path, pipes };
        let search = std::env::var("PATH").unwrap_or_default() + ":/usr/bin:/bin";
        let folder = stand_in.pipes.path().to_string_lossy();
        let [search, folder] = [&*search, &folder].map(shell_words::quote);
        let script = format!("#!/bin/sh\nPATH={search}\nrun={folder}/$${SCRIPT}");
        write_executable(file, &stand_in.path, script.as_bytes())?;
        Ok(stand_in)
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Waits for its next run. Safe to cancel.
    pub async fn accept(&self) -> Started {
        loop {
            let entries = fs::read_dir(self.pipes.path()).into_iter().flatten().flatten();
            let is_ready = |path: &PathBuf| path.extension().is_some_and(|it| it == "ready");
            // A run whose pipes do not open was killed while it started.
            let mut runs = entries.map(|entry| entry.path()).filter(is_ready);
            if let Some(started) = runs.find_map(|ready| join(&ready).ok()) {
                return started;
            }
            tokio::time::sleep(POLL).await;
        }
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn join(ready: &Path) -> io::Result<Started> {
    fs::remove_file(ready)?;
    let options = OpenOptions::new();
    Ok(Started {
        output: Box::new(options.open_sender(ready.with_extension("out"))?),
        errors: Box::new(options.open_sender(ready.with_extension("err"))?),
        input: Box::new(options.open_receiver(ready.with_extension("in"))?),
        status: ExitCodeSwitch(ready.with_extension("failed")),
    })
}

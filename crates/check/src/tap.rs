//! The recording and the live verdict of a tap. The traffic itself is passed on by
//! [`interop_wire::pass_stdio`] or an [`interop_wire::Proxy`].

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use interop_judge::{Judgement, LiveMonitor, Monitor, Schema};
use interop_transcript::{FileSink, Recorder};

use crate::CheckError;

/// A transcript in the making, and its judge.
#[derive(Debug)]
pub struct Tap {
    recorder: Recorder,
    transcript: PathBuf,
    monitor: Option<LiveMonitor>,
    _claim: Option<File>,
}

impl Tap {
    /// Records in `transcript`, or else in a new file in the user's cache folder, and judges if
    /// there is a schema. An editor starts its agents with one command line, so while another tap
    /// writes to `transcript`, this one takes a numbered file beside it.
    pub fn new(transcript: Option<&Path>, schema: Option<Schema>) -> Result<Self, CheckError> {
        let path = transcript.map_or_else(new_file, |path| Ok(path.to_owned()))?;
        let (sink, claim) = open(&path).map_err(CheckError::writing(&path))?;
        let transcript = sink.path().to_owned();
        let monitor = schema.map(|schema| LiveMonitor::new(Monitor::new(schema, [])));
        let recorder = monitor.iter().cloned().fold(Recorder::new(sink), Recorder::and);
        Ok(Self { recorder, transcript, monitor, _claim: claim })
    }

    /// What the traffic is to be told to.
    pub fn recorder(&self) -> &Recorder {
        &self.recorder
    }

    /// Where the recording is.
    pub fn transcript(&self) -> &Path {
        &self.transcript
    }

    /// Ends the recording, and gives the conclusions from exactly what it holds.
    pub fn finish(self) -> Option<Judgement> {
        self.recorder.stop();
        self.monitor.map(|monitor| monitor.finish())
    }
}

fn open(path: &Path) -> io::Result<(FileSink, Option<File>)> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let claim = File::options().append(true).create(true).open(path)?;
    match claim.try_lock() {
        Err(TryLockError::WouldBlock) if path.is_file() => {
            Ok((FileSink::create_numbered(path)?, None))
        }
        _ => Ok((FileSink::create(path)?, Some(claim))),
    }
}

/// A file that only its owner can read, since it will hold their prompts and code.
fn new_file() -> Result<PathBuf, CheckError> {
    let usage = || CheckError::Usage("no cache folder: set HOME, or give --transcript".to_owned());
    let folder = dirs::cache_dir().ok_or_else(usage)?.join("acp-run").join("taps");
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let create = || {
        fs::create_dir_all(&folder)?;
        let prefix = format!("{now}-");
        let file =
            tempfile::Builder::new().prefix(&prefix).suffix(".jsonl").tempfile_in(&folder)?;
        Ok(file.keep()?.1)
    };
    create().map_err(CheckError::writing(&folder))
}

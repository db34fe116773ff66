//! The recording and the live verdict of a tap. The traffic itself is passed on by
//! [`interop_wire::pass_stdio`] or an [`interop_wire::Proxy`].

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use interop_judge::{Judgement, LiveMonitor, Monitor, Schema};
use interop_report::Run;
use interop_timeline::Timeline;
use interop_transcript::{Event, FileSink, Output, Recorder, Side};

use crate::trial::gaps;
use crate::{CheckError, lock};

/// A transcript in the making, and its judge.
#[derive(Debug)]
pub struct Tap {
    recorder: Recorder,
    transcript: PathBuf,
    monitor: Option<LiveMonitor>,
    timeline: Arc<Mutex<Timeline>>,
    /// Keeps another tap from moving the recording until its report is written.
    _lock: Option<File>,
}

impl Tap {
    /// Records in `transcript`, or else in a new file in the user's cache folder, and judges if
    /// there is a schema. An earlier recording moves to a numbered file, with its findings. An editor
    /// starts its agents with one command line, so while another tap writes to `transcript`, this one
    /// takes a numbered file itself.
    pub fn new(transcript: Option<&Path>, schema: Option<Schema>) -> Result<Self, CheckError> {
        let path = transcript.map_or_else(new_file, |path| Ok(path.to_owned()))?;
        let (sink, kept) = FileSink::create_keeping(&path).map_err(CheckError::writing(&path))?;
        if let Some((old, new)) =
            Self::findings_file(&path).zip(kept.and_then(|it| Self::findings_file(&it)))
        {
            // There may be none, and `lint` can make them anew.
            let _ = fs::rename(old, new);
        }
        let (transcript, file_lock) = (sink.path().to_owned(), sink.lock());
        let monitor = schema.map(|schema| LiveMonitor::new(Monitor::new(schema, [])));
        let timeline = Arc::<Mutex<Timeline>>::default();
        let mut recorder = Recorder::new(sink);
        if let Some(monitor) = monitor.clone() {
            let timeline = Arc::clone(&timeline);
            recorder = recorder
                .and(monitor)
                .and(move |event: &Event| drop(lock(&timeline).describe(event)));
        }
        Ok(Self { recorder, transcript, monitor, timeline, _lock: file_lock })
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
    pub fn finish(&self) -> Option<Judgement> {
        self.recorder.stop();
        self.monitor.as_ref().map(LiveMonitor::finish)
    }

    /// The lines that head its report.
    pub fn happened(&self) -> Vec<String> {
        lock(&self.timeline).happened(None).lines()
    }

    /// Which of the things that users rely on were not seen to work in the run of a recording.
    pub fn not_shown(run: &Run, judgement: &Judgement) -> Option<String> {
        let version = *judgement.spoken.first()?;
        // Only these hold whenever their feature works in plain use.
        let is_wanted = |rule: &str| ["prompt.1", "cancel.1", "cancel.9", "perm.4"].contains(&rule);
        let gaps = [Side::Agent, Side::Client].into_iter().filter_map(|side| {
            let results: Vec<_> =
                run.results.iter().filter(|it| it.side == Some(side)).cloned().collect();
            Some(
                gaps::line(side, version, &results, is_wanted, None)?
                    .trim_end_matches('.')
                    .to_owned(),
            )
        });
        gaps.reduce(|agents, clients| match (agents.split_once(" ("), clients.split_once(" (")) {
            (Some((features, why)), Some((_, same))) if why == same => {
                format!("{features}, {clients}")
            }
            _ => format!("{agents}; {clients}"),
        })
        .map(|gaps| gaps + ".")
    }

    /// Where the findings of a recording go: its name with `.txt` added, and a number too if the user
    /// has a file of that name. A recording in a pipe has none.
    pub fn findings_file(transcript: &Path) -> Option<PathBuf> {
        let page = transcript.is_file().then(|| transcript.with_added_extension("txt"))?;
        let is_taken = |error: io::Error| error.kind() == io::ErrorKind::AlreadyExists;
        Output::numbered(&page).find(|it| !Output::Findings.check(it).is_err_and(is_taken))
    }

    /// The recording in the default folder that was last written to.
    pub fn newest() -> Result<Option<PathBuf>, CheckError> {
        let paths =
            fs::read_dir(folder()?).into_iter().flatten().flatten().map(|entry| entry.path());
        let recordings = paths.filter(|path| path.extension().is_some_and(|it| it == "jsonl"));
        Ok(recordings
            .max_by_key(|path| (path.metadata().and_then(|it| it.modified()).ok(), path.clone())))
    }

    /// The number and total size of the files in the default folder that are older than `age`, which
    /// are deleted if `delete` is set. A recording that is still being made stays.
    pub fn stored(age: Duration, delete: bool) -> Result<(usize, u64), CheckError> {
        let (mut count, mut bytes) = (0, 0);
        for entry in fs::read_dir(folder()?).into_iter().flatten().flatten() {
            let (path, Ok(facts)) = (entry.path(), entry.metadata()) else { continue };
            let is_ours = entry.file_name().to_string_lossy().contains(".jsonl") && facts.is_file();
            let is_old = facts.modified().is_ok_and(|at| at.elapsed().unwrap_or_default() >= age);
            let is_in_use = || interop_process::files::is_locked(&path).unwrap_or(false);
            if !is_ours || !is_old || delete && is_in_use() {
                continue;
            }
            if delete {
                fs::remove_file(&path).map_err(CheckError::writing(&path))?;
            }
            (count, bytes) = (count + 1, bytes + facts.len());
        }
        Ok((count, bytes))
    }
}

fn folder() -> Result<PathBuf, CheckError> {
    let usage = || CheckError::Usage("no cache folder: set HOME, or give --transcript".to_owned());
    Ok(dirs::cache_dir().ok_or_else(usage)?.join("acp-run").join("taps"))
}

fn new_file() -> Result<PathBuf, CheckError> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    Ok(folder()?.join(format!("{now}-{:06x}.jsonl", fastrand::u32(..1 << 24))))
}

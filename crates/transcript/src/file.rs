//! The stored form: a header line with the format version, then one event per line.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use interop_process::files;
use serde::{Deserialize, Serialize};

use crate::{Event, MAX_FRAME_BYTES, Output, Sink};

/// The version of the stored format that this build writes.
pub const FORMAT: u32 = 1;

const KIND: &str = "acp-transcript";

/// JSON spends at most six bytes on one byte of a frame.
const MAX_LINE_BYTES: u64 = 6 * MAX_FRAME_BYTES as u64 + 1024 * 1024;

#[derive(Debug, Serialize, Deserialize)]
struct Header {
    format: u32,
    kind: String,
    /// Microseconds since 1970, so that events can be set beside what a process printed.
    #[serde(default)]
    began_us: u64,
}

/// The time of day as a transcript's header has it: microseconds since 1970.
pub fn now_us() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64
}

/// Writes each event to a file at once, so that a killed process leaves all but its last line.
///
/// It holds a lock on the file. While another has that, it takes `name-2.jsonl`, and so on.
#[derive(Debug)]
pub struct FileSink {
    path: PathBuf,
    file: Option<File>,
    /// Set while the file still holds an earlier recording.
    header: Option<Header>,
}

impl FileSink {
    /// Creates the file and its folder. An earlier recording is replaced once there is an event.
    pub fn create(path: &Path) -> io::Result<Self> {
        match claim(path)? {
            Some(file) => Self::start(path, file),
            None => Self::create_numbered(path),
        }
    }

    /// Like [`create`](Self::create), but it takes the first name that no file has. This lets
    /// several processes be given the same path.
    pub fn create_numbered(path: &Path) -> io::Result<Self> {
        for candidate in Output::numbered(path).filter(|it| it.symlink_metadata().is_err()) {
            if let Some(file) = claim(&candidate)?.filter(is_empty) {
                return Self::start(&candidate, file);
            }
        }
        Err(io::ErrorKind::AlreadyExists.into())
    }

    /// Like [`create`](Self::create), but an earlier recording moves to a numbered name, which is
    /// returned too.
    pub fn create_keeping(path: &Path) -> io::Result<(Self, Option<PathBuf>)> {
        let Some(file) = claim(path)? else { return Ok((Self::create_numbered(path)?, None)) };
        if is_empty(&file) || Reader::open(path).is_ok_and(|mut events| events.next().is_none()) {
            Output::Transcript.clear(&file)?;
            return Ok((Self::start(path, file)?, None));
        }
        let real = if path.is_symlink() { files::real_path(path)? } else { path.to_owned() };
        let kept = Self::create_numbered(&real)?.path;
        fs::rename(real, &kept)?;
        Ok((Self::create(path)?, Some(kept)))
    }

    /// Where the events go.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A handle that keeps the lock after the sink is gone.
    pub fn lock(&self) -> Option<File> {
        self.file.as_ref()?.try_clone().ok()
    }

    fn start(path: &Path, file: File) -> io::Result<Self> {
        let header = Header { format: FORMAT, kind: KIND.to_owned(), began_us: now_us() };
        let is_free = is_empty(&file);
        let mut sink = Self { path: path.to_owned(), file: Some(file), header: Some(header) };
        if is_free {
            sink.write(None)?;
        }
        Ok(sink)
    }

    fn write(&mut self, event: Option<&Event>) -> io::Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        if let Some(header) = self.header.take() {
            Output::Transcript.clear(file)?;
            write_line(file, &header)?;
        }
        event.map_or(Ok(()), |event| write_line(file, event))
    }
}

impl Sink for FileSink {
    fn accept(&mut self, event: &Event) {
        if let Err(error) = self.write(Some(event)) {
            // A full disk must not end the conversation that is being recorded.
            let _ = writeln!(io::stderr(), "recording to {} stopped: {error}", self.path.display());
            self.file = None;
        }
    }
}

/// The file, locked, or `None` if another recording is being made in it.
fn claim(path: &Path) -> io::Result<Option<File>> {
    loop {
        let file = Output::Transcript.open(path)?;
        match files::try_lock(&file) {
            Err(TryLockError::WouldBlock) if path.is_file() => return Ok(None),
            // Another process has moved it away in the meantime.
            _ if path.is_file() && fs::metadata(path)?.len() != file.metadata()?.len() => {}
            _ => return Ok(Some(file)),
        }
    }
}

/// A pipe or a device counts as empty.
fn is_empty(file: &File) -> bool {
    file.metadata().is_ok_and(|it| !it.is_file() || it.len() == 0)
}

fn write_line(file: &mut File, value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    file.write_all(&line)
}

/// Why a transcript cannot be read. The caller adds the file's name.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The file itself could not be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The header line is missing.
    #[error(r#"not a transcript: the first line must be {{"format":{FORMAT},"kind":"{KIND}"}}"#)]
    NoHeader,
    /// A later release wrote it.
    #[error("the transcript has format {0}, and this build reads format {FORMAT}; upgrade acp-run")]
    Newer(u32),
    /// A complete line is no event.
    #[error("line {line}: {cause}")]
    Line {
        /// Counted from 1.
        line: u64,
        /// What is wrong with it.
        cause: String,
    },
}

/// Reads events one at a time. A last line that was cut off ends the transcript without an error.
#[derive(Debug)]
pub struct Reader<R> {
    input: R,
    buffer: Vec<u8>,
    line: u64,
    cut_off: bool,
    began_us: u64,
}

impl Reader<BufReader<File>> {
    /// Opens a transcript file and checks its header.
    pub fn open(path: &Path) -> Result<Self, ReadError> {
        Self::new(BufReader::with_capacity(256 * 1024, File::open(path)?))
    }
}

impl<R: BufRead> Reader<R> {
    /// Checks the header of a transcript.
    pub fn new(input: R) -> Result<Self, ReadError> {
        let mut reader = Self { input, buffer: Vec::new(), line: 0, cut_off: false, began_us: 0 };
        reader.next_line()?;
        match serde_json::from_slice::<Header>(&reader.buffer) {
            Ok(header) if header.kind == KIND && header.format <= FORMAT => {
                Ok(Self { began_us: header.began_us, ..reader })
            }
            Ok(header) if header.kind == KIND => Err(ReadError::Newer(header.format)),
            _ => Err(ReadError::NoHeader),
        }
    }

    /// Whether the recording ended in the middle of a line. Known once the events have run out.
    pub fn was_cut_off(&self) -> bool {
        self.cut_off
    }

    /// Fills the buffer with the next line that is not blank; false at the end of the input.
    fn next_line(&mut self) -> Result<bool, ReadError> {
        loop {
            self.buffer.clear();
            self.line += 1;
            let length =
                (&mut self.input).take(MAX_LINE_BYTES).read_until(b'\n', &mut self.buffer)?;
            if length as u64 == MAX_LINE_BYTES {
                let cause = "longer than any frame within the limit of 64 MiB".to_owned();
                return Err(ReadError::Line { line: self.line, cause });
            }
            if self.line == 1 && self.buffer.starts_with("\u{feff}".as_bytes()) {
                self.buffer.drain(..3);
            }
            if length == 0 || !self.buffer.trim_ascii_start().is_empty() {
                return Ok(length > 0);
            }
        }
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<Event, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        match self.next_line() {
            Ok(true) => {}
            Ok(false) => return None,
            Err(error) => return Some(Err(error)),
        }
        match serde_json::from_slice(&self.buffer) {
            Ok(event) => Some(Ok(event)),
            Err(error) if !self.buffer.ends_with(b"\n") && !error.is_data() => {
                self.cut_off = true;
                None
            }
            Err(error) => {
                let cause = error.to_string().replace(" at line 1 column", " at column");
                Some(Err(ReadError::Line { line: self.line, cause }))
            }
        }
    }
}

/// Reads several files as one transcript, in which the connections are numbered on. With each event
/// comes the time at which its file began, or 0 if the file does not say. The error names the file.
pub fn read_as_one(files: &[PathBuf], mut visit: impl FnMut(&Event, u64)) -> Result<(), String> {
    let mut last_conn = 0;
    for file in files {
        let unreadable = |error| format!("{}: {error}", file.display());
        let reader = Reader::open(file).map_err(unreadable)?;
        let (earlier, began_us) = (last_conn, reader.began_us);
        for event in reader {
            let mut event = event.map_err(unreadable)?;
            event.conn += earlier;
            last_conn = last_conn.max(event.conn);
            visit(&event, began_us);
        }
    }
    Ok(())
}

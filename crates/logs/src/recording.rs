//! Opens a recording of any shape.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use interop_judge::{BlindSpots, Monitor, Schema};
use interop_protocol::Version;
use interop_transcript::{Event, ReadError, Reader, Side};
use serde_json::Value;

use crate::tail::Tail;
use crate::{Shape, assemble, scan};

/// Another tool's log is read whole. A transcript is not, and has no limit.
const MAX_LOG_BYTES: u64 = 128 * 1024 * 1024;
/// A transcript's header is found within this.
const MAX_HEAD_BYTES: u64 = 4096;

/// Why a recording cannot be read. The caller adds the file's name.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file, or a line of a transcript.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// It is no transcript, and past the limit for a log.
    #[error("not a transcript, and larger than the limit of 128 MiB for another tool's log")]
    TooLarge,
    /// It has nothing but messages that cannot be read.
    #[error("line {line}: {cause}")]
    Broken {
        /// The first of them, counted from 1.
        line: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// It has no message in any shape.
    #[error("not a transcript, nor a log with ACP messages. These shapes are read: {}", shapes())]
    NoShape,
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Read(error.into())
    }
}

fn shapes() -> String {
    Shape::ALL.map(|(shape, sign)| format!("{shape} ({sign})")).join("; ")
}

/// The events of a transcript or log, and what is known about them. Credentials are masked.
pub struct Recording {
    /// What wrote it.
    pub shape: Shape,

    /// The side whose responses it lacks.
    pub unheard: Option<Side>,
    /// If it is followed and still being made, when it began, in microseconds since 1970.
    pub live_since_us: Option<u64>,
    pub(crate) blind_spots: BlindSpots,
    /// Set for a log that has no handshake.
    pub(crate) excerpt_of: Option<Version>,
    pub(crate) notes: Vec<String>,
    events: Events,
}

enum Events {
    Stream(Reader<Box<dyn BufRead + Send>>),
    List(std::vec::IntoIter<Event>),
}

impl Recording {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self, Error> {
        match path.to_str() {
            Some("-") => Self::read(io::stdin()),
            _ => Self::read(File::open(path)?),
        }
    }

    /// Like [`open`](Self::open), but at the end of a transcript in a file it calls `on_idle` and
    /// waits for more. Its events end when a new recording takes the file's name.
    pub fn follow(path: &Path, on_idle: impl FnMut() + Send + 'static) -> Result<Self, Error> {
        if !path.is_file() {
            return Self::open(path);
        }
        let mut file = File::open(path)?;

        let head = head_of(&mut file)?;
        if matches!(Reader::new(&head[..]), Err(ReadError::NoHeader)) {
            return Self::read(Cursor::new(head).chain(file));
        }
        // Whoever records holds the file's lock.
        let is_live = interop_process::files::is_locked(path)?;
        let header = serde_json::Deserializer::from_slice(&head).into_iter::<Value>().next();
        let began_us = header.and_then(|header| header.ok()?["began_us"].as_u64());
        let (position, on_idle) = (head.len() as u64, Box::new(on_idle));
        let tail = Tail { path: path.to_owned(), file, position, on_idle };
        let recording = Self::stream(Cursor::new(head).chain(tail))?;
        Ok(Self { live_since_us: began_us.filter(|_| is_live), ..recording })
    }

    /// Reads from anywhere. A transcript is read as its events are asked for.
    pub fn read(input: impl Read + Send + 'static) -> Result<Self, Error> {
        let mut input = BufReader::new(input);
        let mut bytes = Vec::new();
        let mut head = (&mut input).take(MAX_HEAD_BYTES);
        while head.read_until(b'\n', &mut bytes)? > 0 && bytes.len() < 8 {}
        if !matches!(Reader::new(&bytes[..]), Err(ReadError::NoHeader)) {
            return Self::stream(Cursor::new(bytes).chain(input));
        }
        input.take(MAX_LOG_BYTES).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_LOG_BYTES {
            return Err(Error::TooLarge);
        }
        assemble::recording(scan::text(&encoding_rs::UTF_8.decode(&bytes).0))
    }

    /// A monitor for its events, which leaves unjudged what it cannot prove.
    pub fn monitor(&self, schema: Schema) -> Monitor {
        let monitor = Monitor::new(schema, []).blind_to(self.blind_spots.clone());
        self.excerpt_of.into_iter().fold(monitor, Monitor::of_excerpt)
    }

    /// What a reader should know about how it was read. Complete once the events have run out.
    pub fn notes(&self) -> Vec<String> {
        let is_cut = matches!(&self.events, Events::Stream(reader) if reader.was_cut_off());
        let cut = "the recording ends in the middle of a line, which was left out";
        self.notes.iter().cloned().chain(is_cut.then(|| cut.to_owned())).collect()
    }

    /// Whether its events are read as they are asked for, so that more may come.
    pub fn is_streamed(&self) -> bool {
        matches!(self.events, Events::Stream(_))
    }

    pub(crate) fn of(shape: Shape, events: Vec<Event>) -> Self {
        Self::new(shape, Events::List(events.into_iter()))
    }

    fn stream(input: impl Read + Send + 'static) -> Result<Self, Error> {
        let input: Box<dyn BufRead + Send> = Box::new(BufReader::with_capacity(256 * 1024, input));
        Ok(Self::new(Shape::Transcript, Events::Stream(Reader::new(input)?)))
    }

    fn new(shape: Shape, events: Events) -> Self {
        let (blind_spots, notes) = Default::default();
        Self {
            shape,
            blind_spots,
            excerpt_of: None,
            unheard: None,
            live_since_us: None,
            notes,
            events,
        }
    }
}

impl Iterator for Recording {
    type Item = Result<Event, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        match &mut self.events {
            Events::Stream(reader) => Some(reader.next()?.map_err(Error::from)),
            Events::List(events) => events.next().map(Ok),
        }
    }
}

fn head_of(file: &mut File) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    file.take(MAX_HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}

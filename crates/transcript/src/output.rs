//! The one way to open a file that a command writes.
//!
//! An output replaces only an empty file or an earlier output of its kind, so a slip such as
//! `--html a.jsonl` destroys nothing. Pipes and devices are written to as they are.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use interop_process::files;

/// How much of each end of a file tells its kind.
const SAMPLE_BYTES: u64 = 4096;

/// The kinds of file that the commands write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Output {
    Transcript,
    Baseline,
    JsonReport,
    Junit,
    Html,
    Markdown,
    Csv,
    /// The findings as a terminal shows them.
    Findings,
}

impl Output {
    /// Makes the folders for `path`, and refuses it if it cannot be written or holds something
    /// else. The file stays as it is.
    pub fn check(self, path: &Path) -> io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        match fs::metadata(path) {
            // The reader of a pipe would take our close for the end.
            Ok(found) if !found.is_file() && !found.is_dir() => Ok(()),
            Ok(_) => {
                self.require_own(&mut File::options().read(true).append(true).open(path)?, path)
            }
            // A file of another name shows that the folder takes one, and disturbs nobody who wants this one.
            Err(error) if error.kind() == ErrorKind::NotFound => {
                tempfile::tempfile_in(std::path::absolute(path)?.parent().unwrap_or(path)).map(drop)
            }
            Err(error) => Err(error),
        }
    }

    /// Opens `path` for writing, and leaves what it holds.
    pub fn open(self, path: &Path) -> io::Result<File> {
        self.check(path)?;
        files::open_to_append(path, self.is_private())
    }

    /// Empties a file that [`open`](Self::open) gave.
    pub fn clear(self, file: &File) -> io::Result<()> {
        if !file.metadata()?.is_file() {
            return Ok(());
        }
        if self.is_private() {
            files::make_private(file);
        }
        files::empty(file)
    }

    /// Puts `contents` in the place of what `path` holds.
    pub fn write(self, path: &Path, contents: &[u8]) -> io::Result<()> {
        let mut file = self.open(path)?;
        if !is_standard_stream(path) {
            self.clear(&file)?;
        }
        file.write_all(contents)
    }

    /// `path`, then `name-2.ext`, `name-3.ext` and so on.
    pub fn numbered(path: &Path) -> impl Iterator<Item = PathBuf> {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let extension = path.extension().unwrap_or_default();
        let name = move |number| {
            path.with_file_name(format!("{stem}-{number}")).with_added_extension(extension)
        };
        std::iter::once(path.to_owned()).chain((2_u32..).map(name))
    }

    /// A recording holds the user's prompts and code, and the findings beside it quote them.
    fn is_private(self) -> bool {
        matches!(self, Self::Transcript | Self::Findings)
    }

    fn require_own(self, file: &mut File, path: &Path) -> io::Result<()> {
        if self == Self::Findings {
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(SAMPLE_BYTES)))?;
        }
        let mut sample = Vec::new();
        file.take(SAMPLE_BYTES).read_to_end(&mut sample)?;
        let sample = String::from_utf8_lossy(&sample);
        if sample.trim().is_empty() || self.is_kind_of(&sample) || is_standard_stream(path) {
            return Ok(());
        }
        let refusal = "it holds something else than an earlier output of this kind; remove it, or name another file";
        Err(io::Error::new(ErrorKind::AlreadyExists, refusal))
    }

    fn is_kind_of(self, sample: &str) -> bool {
        let dense = sample.replace(char::is_whitespace, "");
        let has = |parts: &[&str]| parts.iter().all(|part| dense.contains(part));
        match self {
            Self::Transcript => {
                sample.lines().next().is_some_and(|it| it.contains("\"acp-transcript\""))
            }
            Self::Baseline => has(&["\"known\":["]),
            Self::JsonReport => has(&["\"format\":", "\"verdict\":", "\"runs\":["]),
            Self::Junit => has(&["<testsuitesname=\"acp-run\""]),
            Self::Html => {
                has(&["default-src'none';style-src'unsafe-inline';img-srcdata:", "href=\"data:,\""])
            }
            Self::Markdown => dense.starts_with("##acp-run:"),
            Self::Csv => dense.starts_with("agent,status,workload,"),
            Self::Findings => {
                let last = sample.lines().next_back().unwrap_or_default();
                ["PASS ", "FAIL ", "BLOCKED "].iter().any(|verdict| last.starts_with(verdict))
            }
        }
    }
}

/// Such a name may stand for a file that the shell has opened, and that we have printed to.
fn is_standard_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|it| path.starts_with(it))
}

//! A user's JSON or YAML file, and places in it.

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserializer;
use serde::de::{DeserializeOwned, DeserializeSeed};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::erased::{Seed, with_seed};
use crate::{unknown, yaml};

/// The largest file that is read.
pub const MAX_FILE_BYTES: u64 = 64 * 1024 * 1024;

const MAX_NULLS: usize = 32;
/// Said of a value that is one of several kinds, each known by its key.
pub(crate) const ONE_KEY: &str = "expected exactly one key here";

/// What is wrong with a file, and where.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InputError {
    /// The file, as it was named.
    pub file: PathBuf,
    /// Line and column, counted from 1.
    pub position: Option<(usize, usize)>,
    /// The JSON path, such as `processes[0].run`; empty for the whole file.
    pub path: String,
    /// What is wrong.
    pub message: String,
}

impl InputError {
    /// A fault of the file as a whole.
    pub fn new(file: &Path, message: impl ToString) -> Self {
        let message = message.to_string();
        Self { file: file.to_owned(), position: None, path: String::new(), message }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        if let Some((line, column)) = self.position {
            write!(f, ":{line}:{column}")?;
        }
        if !self.path.is_empty() {
            write!(f, ": {}", self.path.escape_debug())?;
        }
        write!(f, ": {}", self.message)
    }
}

impl std::error::Error for InputError {}

/// The text of a UTF-8 file, without its byte order mark.
pub fn read_text(file: &Path) -> Result<String, InputError> {
    read_at_most(file, MAX_FILE_BYTES)
}

fn read_at_most(file: &Path, limit: u64) -> Result<String, InputError> {
    let mut bytes = Vec::new();
    File::open(file)
        .and_then(|opened| opened.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| InputError::new(file, format_args!("cannot be read: {error}")))?;
    if bytes.len() as u64 > limit {
        let limit = limit >> 20;
        return Err(InputError::new(file, format_args!("is larger than the limit of {limit} MiB")));
    }
    match str::from_utf8(&bytes) {
        Ok(text) => Ok(text.trim_start_matches('\u{feff}').to_owned()),
        Err(error) => Err(InputError {
            position: Some(position(&String::from_utf8_lossy(&bytes[..error.valid_up_to()]))),
            ..InputError::new(file, "this is not UTF-8; save the file as UTF-8")
        }),
    }
}

/// The value that a JSON file holds.
pub fn read_json<T: DeserializeOwned>(file: &Path) -> Result<T, InputError> {
    Document::read(file)?.parse()
}

/// The text of a JSON file, or of a YAML file if its name says so. Clones share it.
#[derive(Debug, Clone)]
pub struct Document {
    file: Arc<Path>,
    text: Arc<str>,
}

impl Document {
    /// Reads the file, without parsing it yet.
    pub fn read(file: &Path) -> Result<Self, InputError> {
        Ok(Self::new(file, &read_text(file)?))
    }

    /// As [`read`](Self::read), for a file that we wrote ourselves. Only a stream has a limit.
    pub fn read_whole(file: &Path) -> Result<Self, InputError> {
        let size = file.metadata().map_or(0, |it| it.len());
        Ok(Self::new(file, &read_at_most(file, size.max(MAX_FILE_BYTES))?))
    }

    /// Refuses a YAML key that has no value, and so reads as if it were left out. With `even_bare`
    /// unset, only one whose value a `#` has turned into a comment is refused.
    pub fn require_values(&self, even_bare: bool) -> Result<(), InputError> {
        let mut nulls = Vec::new();
        if self.is_yaml()
            && let Ok(value) = self.parse()
        {
            self.root().collect_nulls(&value, &mut nulls);
        }
        for place in nulls {
            let Some(Step::Key(key)) = place.steps.last() else { continue };
            let error = place.error("");
            let line = error.position.and_then(|(line, _)| self.text.lines().nth(line - 1));
            let after = line.and_then(|line| {
                Some(line.rsplit_once(key.as_str())?.1.split_once(':')?.1.trim_start())
            });
            let message = match after.map(|rest| rest.chars().next()) {
                Some(Some('#')) => {
                    "there is no value here, since `#` begins a comment; put the text in quotes"
                }
                Some(None | Some(',' | '}')) if even_bare => {
                    "there is no value here; give one, such as `{}` for a mapping with nothing in it, or leave the key out"
                }
                _ => continue,
            };
            return Err(InputError { message: message.to_owned(), ..error });
        }
        Ok(())
    }

    /// A document from text that is already in memory. `file` names it in errors.
    pub fn new(file: &Path, text: &str) -> Self {
        Self { file: file.into(), text: text.into() }
    }

    /// The value that it holds.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, InputError> {
        let value = with_seed(PhantomData::<T>, |seed| self.parse_into(seed))?;
        Ok(value.expect("the parser used the seed"))
    }

    /// Not generic, so that the parsers are compiled only in this crate.
    fn parse_into<'de>(&'de self, seed: Seed<'_, 'de>) -> Result<(), InputError> {
        if self.is_yaml() {
            return yaml::parse(&self.file, &self.text, seed);
        }
        let mut parser = serde_json::Deserializer::from_str(&self.text);
        read_with_path(&mut parser, seed).map_err(|(error, path)| self.explain(&error, &path))?;
        parser.end().map_err(|error| self.explain(&error, ""))
    }

    /// As [`parse`](Self::parse), for a stored format whose version is in `format`, or else is 1. A
    /// newer file is refused for being newer, and not for a key that this build does not know.
    pub fn parse_format<T: DeserializeOwned>(&self, newest: u32) -> Result<T, InputError> {
        #[derive(serde::Deserialize)]
        #[serde(expecting = "a mapping")]
        struct Head {
            format: Option<u32>,
        }
        match self.parse::<Head>()?.format.filter(|format| !(1..=newest).contains(format)) {
            Some(format) => {
                let message = format!("this acp-run reads format {newest}, not {format}");
                Err(self.root().key("format").error(message))
            }
            None => self.parse(),
        }
    }

    /// The place of its outermost value.
    pub fn root(&self) -> Place {
        Place { document: self.clone(), steps: Vec::new() }
    }

    fn is_yaml(&self) -> bool {
        let extension = self.file.extension().unwrap_or_default();
        ["yaml", "yml"].iter().any(|it| extension.eq_ignore_ascii_case(it))
    }

    fn explain(&self, error: &serde_json::Error, path: &str) -> InputError {
        let text = error.to_string();
        let cause = text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause);
        let message = if error.is_data() {
            with_nearest(cause).unwrap_or_else(|| cause.to_owned())
        } else if cause == "expected value" && serde_json::from_str::<&RawValue>(&self.text).is_ok()
        {
            // In place of an enum, the parser calls two keys, or a value such as null, a syntax error.
            format!("{ONE_KEY}, or a name in quotes")
        } else {
            format!("not valid JSON: {cause}")
        };
        InputError {
            position: (error.line() > 0).then(|| (error.line(), error.column().max(1))),
            path: path.to_owned(),
            ..InputError::new(&self.file, message)
        }
    }
}

/// An error comes with the JSON path at which it arose.
pub(crate) fn read_with_path<'de, D: Deserializer<'de>>(
    parser: D,
    seed: Seed<'_, 'de>,
) -> Result<(), (D::Error, String)> {
    let mut track = serde_path_to_error::Track::new();
    let outcome = seed.deserialize(serde_path_to_error::Deserializer::new(parser, &mut track));
    outcome.map_err(|error| (error, track.path().to_string().trim_end_matches(['.', '?']).into()))
}

/// Serde lists the valid names only in the text of its error, each between backticks.
fn with_nearest(cause: &str) -> Option<String> {
    let (kind, rest) = cause.strip_prefix("unknown ")?.split_once(" `")?;
    let (name, valid) = rest.rsplit_once("`, expected ")?;
    let kind = if kind == "variant" { "value" } else { kind };
    Some(unknown(kind, name, valid.split('`').skip(1).step_by(2)))
}

/// The line and column of the character that follows `before`.
fn position(before: &str) -> (usize, usize) {
    let last_line = before.rsplit('\n').next().unwrap_or_default();
    (before.matches('\n').count() + 1, last_line.chars().count() + 1)
}

/// How many of the steps lead to a value in this JSON, and where that value begins.
fn locate(text: &str, steps: &[Step]) -> (usize, (usize, usize)) {
    let (mut value, mut taken) = (text.trim_start(), 0);
    for step in steps {
        let inner: Option<&RawValue> = match step {
            Step::Key(key) => serde_json::from_str::<HashMap<String, _>>(value)
                .ok()
                .and_then(|members| members.get(key).copied()),
            Step::Index(index) => serde_json::from_str::<Vec<_>>(value)
                .ok()
                .and_then(|items| items.get(*index).copied()),
        };
        let Some(inner) = inner else { break };
        (value, taken) = (inner.get(), taken + 1);
    }
    (taken, position(&text[..value.as_ptr().addr() - text.as_ptr().addr()]))
}

/// A value within a [`Document`].
#[derive(Debug, Clone)]
pub struct Place {
    document: Document,
    steps: Vec<Step>,
}

#[derive(Debug, Clone)]
pub(crate) enum Step {
    Key(String),
    Index(usize),
}

impl Place {
    /// A member of the object here.
    pub fn key(&self, name: &str) -> Self {
        self.then(Step::Key(name.to_owned()))
    }

    /// An item of the array here.
    pub fn index(&self, index: usize) -> Self {
        self.then(Step::Index(index))
    }

    /// The file that this is in.
    pub fn file(&self) -> &Path {
        &self.document.file
    }

    /// An error about the value here. If the file lacks it, the nearest enclosing value is shown.
    pub fn error(&self, message: impl ToString) -> InputError {
        let locate = if self.document.is_yaml() { yaml::locate } else { locate };
        let (taken, position) = locate(&self.document.text, &self.steps);
        let name = |step: &Step| match step {
            Step::Key(key) => format!(".{key}"),
            Step::Index(index) => format!("[{index}]"),
        };
        let path: String = self.steps[..taken].iter().map(name).collect();
        InputError {
            position: Some(position),
            path: path.trim_start_matches('.').to_owned(),
            ..InputError::new(self.file(), message)
        }
    }

    /// Finding a place takes a pass through the file, so only the first few are collected.
    fn collect_nulls(&self, value: &Value, nulls: &mut Vec<Self>) {
        match value {
            _ if nulls.len() == MAX_NULLS => {}
            Value::Null => nulls.push(self.clone()),
            Value::Array(items) => items
                .iter()
                .enumerate()
                .for_each(|(at, it)| self.index(at).collect_nulls(it, nulls)),
            Value::Object(members) => {
                members.iter().for_each(|(key, it)| self.key(key).collect_nulls(it, nulls))
            }
            _ => {}
        }
    }

    fn then(&self, step: Step) -> Self {
        let mut place = self.clone();
        place.steps.push(step);
        place
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Sample {
        items: Vec<Kind>,
    }

    #[derive(Debug, PartialEq, serde::Deserialize)]
    #[serde(rename_all = "lowercase")]
    enum Kind {
        Stdio,
        Http,
    }

    fn read(bytes: &[u8]) -> Result<Sample, String> {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("a.json");
        std::fs::write(&file, bytes).unwrap();
        let prefix = format!("{}/", folder.path().display());
        read_json(&file).map_err(|error| error.to_string().replace(&prefix, ""))
    }

    #[test]
    fn a_file_saved_on_windows_reads_like_any_other() {
        let sample = read(b"\xef\xbb\xbf\r\n{\r\n\"items\": [\"http\"]\r\n}\r\n\r\n");
        assert_eq!(sample, Ok(Sample { items: vec![Kind::Http] }));
    }

    #[test]
    fn errors_name_the_file_the_place_and_the_cause() {
        for (bytes, message) in [
            (
                &b"{\n\"itmes\": []}"[..],
                "a.json:2:7: itmes: unknown field `itmes`; did you mean `items`?",
            ),
            (
                b"{\"items\": [\"htp\"]}",
                "a.json:1:16: items[0]: unknown value `htp`; did you mean `http`?",
            ),
            (
                b"{\"items\": [null]}",
                "a.json:1:12: items[0]: expected exactly one key here, or a name in quotes",
            ),
            (b"{\"items\": [],}", "a.json:1:14: not valid JSON: trailing comma"),
            (b"{\"items\": []} x", "a.json:1:15: not valid JSON: trailing characters"),
            (b"{}", "a.json:1:2: missing field `items`"),
            (b"{\n\"\xe9\"}", "a.json:2:2: this is not UTF-8; save the file as UTF-8"),
        ] {
            assert_eq!(read(bytes).unwrap_err(), message);
        }
    }

    #[test]
    fn an_endless_file_is_refused() {
        let error = read_text(Path::new("/dev/zero")).unwrap_err();
        assert_eq!(error.message, "is larger than the limit of 64 MiB");
    }

    #[test]
    fn a_place_finds_its_line_and_column() {
        let root = Document::new(Path::new("a.json"), "\n{\"a\": [1,\n  {\"b\": 2}]}").root();
        let item = root.key("a").index(1);
        assert_eq!(item.key("b").error("no").to_string(), "a.json:3:9: a[1].b: no");
        assert_eq!(item.key("absent").error("no").to_string(), "a.json:3:3: a[1]: no");
    }
}

//! A walk as a file: a recording in which a `case` event names each action.

use std::path::{Path, PathBuf};

use interop_protocol::{Version, Versions};
use interop_replay::Source;
use interop_transcript::{Event, FileSink, Reader, Sink, What};

use super::{Action, Kind};
use crate::CheckError;

/// What the name of such an event begins with.
pub(super) const LABEL: &str = "explore: ";
/// The file may come from a stranger. A planned walk has fewer than 80.
const MAX_ACTIONS: usize = 1000;

/// Whether `explore` has saved this file.
pub fn is_saved_walk(file: &Path) -> bool {
    file.is_file() && labels(file).is_ok()
}

/// Writes a walk's events under the first free name that is made of `stem`.
pub(super) fn write(folder: &Path, stem: &str, events: &[Event]) -> Result<PathBuf, CheckError> {
    let file = folder.join(format!("{stem}.jsonl"));
    let mut sink = FileSink::create_numbered(&file).map_err(CheckError::writing(&file))?;
    events.iter().for_each(|event| sink.accept(event));
    Ok(sink.path().to_owned())
}

/// The actions of a saved walk, each of which must be among `kinds`.
pub(super) fn read(file: &Path, kinds: &[Kind]) -> Result<Vec<Action>, CheckError> {
    let action = |label: String| {
        Action::labelled(&label, kinds).ok_or_else(|| {
            unfit(
                file,
                format!(
                    "the action {:?} cannot be played to this peer with these flags",
                    interop_report::shortened(&label, 120)
                ),
            )
        })
    };
    labels(file)?.into_iter().map(action).collect()
}

/// The version that a saved walk speaks, which must be among those that were `asked` for.
pub(super) fn version(file: &Path, asked: Option<Versions>) -> Result<Versions, CheckError> {
    labels(file)?;
    let version: Version = Source::default().read_one(file).map_err(CheckError::Usage)?.version;
    match asked.is_none_or(|it| it.includes(version)) {
        true => Ok(Versions::Only(version)),
        false => Err(unfit(file, "it is in another version than --protocol names")),
    }
}

fn labels(file: &Path) -> Result<Vec<String>, CheckError> {
    let mut labels = Vec::new();
    for event in Reader::open(file).map_err(|error| unfit(file, error))? {
        if let What::Case { name } = event.map_err(|error| unfit(file, error))?.what {
            labels.extend(name.strip_prefix(LABEL).map(str::to_owned));
        }
        if labels.len() > MAX_ACTIONS {
            return Err(unfit(file, format!("it has more than {MAX_ACTIONS} actions")));
        }
    }
    if labels.is_empty() {
        Err(unfit(file, "it is no walk that `explore` has saved"))
    } else {
        Ok(labels)
    }
}

fn unfit(file: &Path, why: impl std::fmt::Display) -> CheckError {
    CheckError::Usage(format!("{}: {why}", file.display()))
}

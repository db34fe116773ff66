//! `fs/*`, on files in the turn's scratch folder.

use std::fs;
use std::path::Path;

use interop_engine::{CaseResult, Stop};
use serde_json::{Value, json};

use super::{granted, refused_with, served};
use crate::client::agent::{NOT_FOUND, SAMPLE, text_of};
use crate::client::fence::READ;
use crate::client::turn::Turn;

pub(super) const WRITE: &str = "fs/write_text_file";

pub async fn read(turn: Turn) -> CaseResult {
    let path = text_of(&turn.folder()?.join(SAMPLE.0));
    let ranges = [
        (json!({}), SAMPLE.1),
        (json!({"line": 2, "limit": 2}), "two\nthree"),
        (json!({"line": 4}), "four\nfive"),
        (json!({"limit": 1}), "one"),
    ];
    for (range, wanted) in ranges {
        let mut params = range.clone();
        params["path"] = path.clone();
        let answer = turn.ask(READ, params).await?;
        // The spec does not say whether the last line keeps its line end.
        if content(served(&answer)?)?.trim_end_matches('\n') != wanted.trim_end_matches('\n') {
            return Err(Stop::wanted(format_args!("{wanted:?} for the range {range}"), &answer));
        }
    }
    Ok("read a whole file, and three ranges of its lines".to_owned())
}

pub async fn missing(turn: Turn) -> CaseResult {
    let folder = turn.folder()?;
    granted(&*turn.ask(READ, json!({"path": text_of(&folder.join(SAMPLE.0))})).await?)?;
    let params = turn.in_session(json!({"path": text_of(&folder.join("missing.txt"))}));
    refused_with(NOT_FOUND, &*turn.call(READ, params).await?)
}

pub async fn write(turn: Turn) -> CaseResult {
    let folder = turn.folder()?;
    let (old, new) = (folder.join("old.txt"), folder.join("new.txt"));
    fs::write(&old, "A longer text than the one that replaces it.\n").map_err(Stop::unexercised)?;
    for (path, text) in [(&old, "Short.\n"), (&new, "Two lines,\nwith \"é€😀\"\n")] {
        let answer = turn.ask(WRITE, json!({"path": text_of(path), "content": text})).await?;
        let said = answer["error"].to_string().to_lowercase();
        let is_not_found = answer.error_code() == Some(NOT_FOUND)
            || ["enoent", "no such file"].iter().any(|words| said.contains(words));
        if is_not_found && *path == new {
            return Err(Stop::wanted("a missing file to be created", &answer));
        }
        if answer.result() != Some(&Value::Null) {
            served(&answer)?;
        }
        stored(&turn, path, text).await.map_err(|stop| stop.showing(&answer))?;
    }
    Ok("replaced the text of one file, and created another".to_owned())
}

/// Shows that a file which the client has written holds `text`. An editor may keep it in a buffer
/// for now, or add a final line end as it saves.
pub(super) async fn stored(turn: &Turn, path: &Path, text: &str) -> Result<(), Stop> {
    let is_same = |found: &str| found.trim_end_matches('\n') == text.trim_end_matches('\n');
    let on_disk = || fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if on_disk().is_ok_and(|found| is_same(&found)) {
        return Ok(());
    }
    if turn.bench.offers("fs.readTextFile") {
        let answer = turn.ask(READ, json!({"path": text_of(path)})).await?;
        if answer["result"]["content"].as_str().is_some_and(is_same) {
            return Ok(());
        }
    }
    // It may also answer first and save afterwards.
    let saved = || on_disk().ok().filter(|found| is_same(found) || found.contains('\u{fffd}'));
    let _ = super::eventually(turn, "the file", saved).await;
    match on_disk() {
        Ok(found) if is_same(&found) => Ok(()),
        Ok(found) => {
            Err(Stop::wrong(format!("after a write of {text:?} the file holds {found:?}")))
        }
        Err(cause) => Err(Stop::wrong(format!("the write succeeded, but left no file: {cause}"))),
    }
}

fn content(result: &Value) -> Result<&str, Stop> {
    result["content"].as_str().ok_or_else(|| Stop::unexercised("the answer is malformed"))
}

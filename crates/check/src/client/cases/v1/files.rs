//! `fs/*`, on files in the turn's scratch folder.

use std::fs;
use std::path::Path;

use interop_engine::{CaseResult, RpcError, Stop, frames};
use interop_protocol::{Capability, Version, code, method};
use interop_report::shortened;
use interop_wire::Frame;
use serde_json::{Value, json};

use crate::client::agent::{SAMPLE, text_of};
use crate::client::cases::answers::{eventually, granted, refused_with, served};
use crate::client::fence::UNKNOWN;
use crate::client::turn::HeldTurn;

pub async fn read(turn: HeldTurn) -> CaseResult {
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
        let answer = turn.ask(method::v1::READ_FILE, params).await?;
        // The spec does not say whether the last line keeps its line end.
        if content(served(&answer)?)?.trim_end_matches('\n') != wanted.trim_end_matches('\n') {
            return Err(Stop::wanted(format_args!("{wanted:?} for the range {range}"), &answer));
        }
    }
    Ok("read a whole file, and three ranges of its lines".to_owned())
}

pub async fn missing(turn: HeldTurn) -> CaseResult {
    let folder = turn.folder()?;
    granted(
        &*turn.ask(method::v1::READ_FILE, json!({"path": text_of(&folder.join(SAMPLE.0))})).await?,
    )?;
    let params = turn.in_session(json!({"path": text_of(&folder.join("missing.txt"))}));
    refused_with(code::NOT_FOUND, &*turn.call(method::v1::READ_FILE, params).await?)
}

pub async fn write(turn: HeldTurn) -> CaseResult {
    let folder = turn.folder()?;
    let (old, new) = (folder.join("old.txt"), folder.join("new.txt"));
    fs::write(&old, "A longer text than the one that replaces it.\n").map_err(Stop::unexercised)?;
    for (path, text) in [(&old, "Short.\n"), (&new, "Two lines,\nwith \"é€😀\"\n")] {
        let answer = turn
            .ask(method::v1::WRITE_FILE, json!({"path": text_of(path), "content": text}))
            .await?;
        let said = answer["error"].to_string().to_lowercase();
        let is_not_found = answer.error_code() == Some(code::NOT_FOUND)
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
pub async fn stored(turn: &HeldTurn, path: &Path, text: &str) -> Result<(), Stop> {
    let is_same = |found: &str| found.trim_end_matches('\n') == text.trim_end_matches('\n');
    let on_disk = || fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if on_disk().is_ok_and(|found| is_same(&found)) {
        return Ok(());
    }
    if turn.subject.offers(Capability::ReadFile) {
        let answer = turn.ask(method::v1::READ_FILE, json!({"path": text_of(path)})).await?;
        if answer["result"]["content"].as_str().is_some_and(is_same) {
            return Ok(());
        }
    }
    // It may also answer first and save afterwards.
    let saved = || on_disk().ok().filter(|found| is_same(found) || found.contains('\u{fffd}'));
    let _ = eventually(turn, "the file", saved).await;
    match on_disk() {
        Ok(found) if is_same(&found) => Ok(()),
        Ok(found) => {
            let [text, found] = [text, &found].map(|it| shortened(it, 100));
            Err(Stop::wrong(format!("after a write of {text:?} the file holds {found:?}")))
        }
        Err(cause) => Err(Stop::wrong(format!("the write succeeded, but left no file: {cause}"))),
    }
}

fn content(result: &Value) -> Result<&str, Stop> {
    result["content"].as_str().ok_or_else(|| Stop::unexercised("the answer is malformed"))
}

pub async fn unadvertised_method(turn: HeldTurn) -> CaseResult {
    if turn.version() != Version::V1 {
        return Err(Stop::skipped("a client of this version has no optional method"));
    }
    let optional = [
        (Capability::ReadFile, method::v1::READ_FILE, "fs.1"),
        (Capability::WriteFile, method::v1::WRITE_FILE, "fs.1"),
        (Capability::Terminal, method::v1::TERMINAL_OUTPUT, "term.1"),
    ];
    let mut verdict = Err(Stop::skipped("the client advertises every optional method"));
    for (_, method, rule) in optional.into_iter().filter(|it| !turn.subject.offers(it.0)) {
        if turn.ask(UNKNOWN, json!({})).await?.error_code() != Some(RpcError::METHOD_NOT_FOUND) {
            return Err(Stop::unexercised("not even an unknown method gets error -32601"));
        }
        let path = || turn.folder().map(|folder| text_of(&folder.join("unadvertised.txt")));
        let params = match method {
            method::v1::READ_FILE => json!({"path": path()?}),
            method::v1::TERMINAL_OUTPUT => json!({"terminalId": "acp-run-none"}),
            _ => json!({"path": path()?, "content": ""}),
        };
        turn.breaking(rule, method);
        let answer = turn.ask(method, params).await?;
        let about = |stop: Stop| Stop { detail: format!("for {method}, {stop}"), ..stop };
        verdict = Ok(refused_with(RpcError::METHOD_NOT_FOUND, &answer).map_err(about)?);
    }
    verdict
}

/// Whether `text` reaches a file unchanged when its request is sent in this way. `None` for a client
/// that writes no files.
pub async fn is_written_intact(
    turn: &HeldTurn,
    text: &str,
    way: fn(Frame) -> Frame,
) -> Result<Option<bool>, Stop> {
    let Some(path) = writable(turn).await else { return Ok(None) };
    let (id, params) = (turn.peer.fresh_id(), json!({"path": text_of(&path), "content": text}));
    let request = frames::request(&id, method::v1::WRITE_FILE, turn.in_session(params));
    granted(&*turn.exchange(&id, method::v1::WRITE_FILE, way(request)).await?)?;
    Ok(Some(stored(turn, &path, text).await.is_ok()))
}

/// A new file, if the client has just written such characters, sent in one piece, to another.
async fn writable(turn: &HeldTurn) -> Option<std::path::PathBuf> {
    const TEXT: &str = "€é😀";
    turn.subject.offers(Capability::WriteFile).then_some(())?;
    let path = turn.folder().ok()?.join("whole.txt");
    turn.ask(method::v1::WRITE_FILE, json!({"path": text_of(&path), "content": TEXT}))
        .await
        .ok()?
        .result()?;
    stored(turn, &path, TEXT).await.ok().map(|()| path.with_file_name("pieces.txt"))
}

//! Tools whose effects we can see: what the model is given, what is on the disk, and what the
//! client is told of both.

use std::fs;
use std::path::Path;
use std::time::Duration;

use interop_engine::{CaseResult, Message, Stop};
use interop_mock_model::{Call, Step};
use interop_protocol::{method, permission};
use interop_transcript::ModelEnding;
use serde_json::Map;
use tokio::time::timeout;

use super::chat::{Chat, Played, making};
use crate::agent::cases::settings::items;
use crate::agent::context::Context;
use crate::agent::host::Consent;
use crate::agent::subject::{missing_tool, token};

/// The words by which an agent tells its model that the user said no.
const REFUSALS: [&str; 6] =
    ["rejected", "declined", "denied by", "user denied", "cancelled by", "not approved"];
/// A command that is given no input has ended by now.
const INPUT_WAIT: Duration = Duration::from_millis(1500);

/// Holds if the last tool call ended with this status. `what` says what really happened.
fn has_status(played: &Played, wanted: &str, what: &str) -> CaseResult {
    match played.last_status() {
        Some((status, message))
            if ["completed", "failed"].contains(&status) && status != wanted =>
        {
            Err(Stop::wrong(format!("{what}, and its call ends as `{status}`"))
                .showing(message)
                .at("status"))
        }
        Some((status, _)) if status == wanted => Ok("each status was true".to_owned()),
        _ => Err(Stop::unexercised("the tool call got no final status")),
    }
}

/// Whether the model was given this text, which the agent may have put into JSON.
fn was_given(played: &Played, text: &str) -> bool {
    let escaped: String =
        text.encode_utf16()
            .map(|unit| {
                if unit < 128 {
                    char::from(unit as u8).to_string()
                } else {
                    format!("\\u{unit:04x}")
                }
            })
            .collect();
    let results = played
        .heard
        .request
        .history
        .iter()
        .rev()
        .take_while(|it| !it.text.contains(&played.cue.marker()));
    results.map(|it| it.text.to_lowercase()).any(|it| it.contains(text) || it.contains(&escaped))
}

pub async fn reading(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    let readers = [
        ("a read", Call::Read as fn(String) -> Call),
        ("a command", |path| Call::Shell(format!("cat {}", shell_words::quote(&path)))),
    ];
    for (what, reader) in readers {
        let (errand, first, last) =
            (chat.errand(Consent::Allow), token(), format!("é日本語{}", token()));
        let path = chat.put(&format!("{errand}.txt"), format!("{first}\r\n\r\n{last}"))?;
        let Ok(played) = chat.work([reader(path.clone())]).await else { continue };
        let has_succeeded = played.last_status().is_some_and(|(status, _)| status == "completed");
        if was_given(&played, &first) {
            cx.give("model.11", has_status(&played, "completed", &format!("{what} succeeded")))?;
            cx.give("model.11", names_own_file(&played, &path))?;
        }
        if played.cue.ending() == Some(ModelEnding::Done)
            && (has_succeeded
                && !played.results().iter().any(|it| it.to_lowercase().contains("error"))
                || was_given(&played, &first))
        {
            cx.give("model.10", match [&first, &last].map(|it| was_given(&played, it)) {
                [true, true] => Ok("what a tool gave reached the model".to_owned()),
                [true, false] => Err(Stop::wrong(format!("the last line of {what}, which is not ASCII and has no line end, did not reach the model unchanged"))),
                _ => Err(Stop::wrong(format!("the output of {what} did not reach the model")).showing(&played.end.frame)),
            })?;
        }
    }
    let missing = chat.path(&format!("{}.txt", chat.errand(Consent::Allow)));
    let played = chat.work([Call::Read(missing.display().to_string())]).await?;
    cx.give("odd.3", goes_on(&played, "a read of a missing file"))?;
    cx.give("model.11", has_status(&played, "failed", "a file that does not exist was read"))
}

/// Holds if each location that has the file's name is that file.
fn names_own_file(played: &Played, path: &str) -> CaseResult {
    let is_other = |it: &&str| {
        Path::new(it).is_absolute()
            && Path::new(it).file_name() == Path::new(path).file_name()
            && Path::new(it) != Path::new(path)
    };
    for (update, message) in played.updates() {
        let places = items(&update["locations"])
            .chain(items(&update["content"]))
            .filter_map(|it| it["path"].as_str());
        if let Some(other) = places.into_iter().find(is_other) {
            return Err(Stop::wrong(format!(
                "the tool call names {other}, and the file is {path}"
            ))
            .showing(message));
        }
    }
    Ok("each status was true".to_owned())
}

/// A new file, and then another text in the same file.
pub async fn writing(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    let errand = chat.errand(Consent::Allow);
    let path = chat.path(&format!("{errand}.md")).display().to_string();
    let mut before: Option<String> = None;
    for _ in 0..2 {
        let text = format!("é 日本語 {}\n\n\t\"q\" \\ $& $1 ${{a}}\n", token());
        let write = Call::Write { path: path.clone(), text: text.clone() };
        let played =
            chat.work(before.iter().map(|_| Call::Read(path.clone())).chain([write])).await?;
        let now = fs::read_to_string(&path).ok();
        if let Some(stop) = chat.client.host.progress(&errand).refusal() {
            return Err(stop);
        } else if now == before {
            cx.give("model.11", has_status(&played, "failed", "a file was not written"))?;
            return Err(Stop::unexercised("the agent wrote no file"));
        }
        let now = now.unwrap_or_default();
        cx.give(
            "model.10",
            match now.trim_end() == text.trim_end() {
                true => Ok("what the model wrote reached the file".to_owned()),
                false => {
                    Err(Stop::wrong(format!("the model wrote {text:?}, and the file has {now:?}")))
                }
            },
        )?;
        cx.give("model.11", has_status(&played, "completed", "a file was written"))?;
        cx.give("model.11", names_own_file(&played, &path))?;
        cx.give("model.11", has_true_diff(&chat, &played, before.as_deref(), &now))?;
        before = Some(now);
    }
    Ok(())
}

/// The last diff stays on the screen. It may have only the lines that have changed.
fn has_true_diff(chat: &Chat, played: &Played, before: Option<&str>, now: &str) -> CaseResult {
    let diffs = played
        .updates()
        .flat_map(|(update, message)| items(&update["content"]).map(move |it| (it, message)));
    let last = diffs
        .filter_map(|(it, message)| Some((chat.client.version.texts_in_diff(it)?, message)))
        .last();
    let Some(((old, new), message)) = last else {
        return Err(Stop::unexercised("the client was shown no diff"));
    };
    let is_part = |part: &str, whole: &str| {
        !part.trim().is_empty() && part.lines().all(|line| whole.contains(line))
    };
    let flaw = match (old.filter(|it| !it.is_empty()), before) {
        _ if !is_part(new, now) => "the diff's new text is not that of the file",
        (None, Some(_)) => "the diff shows a file as new that had a text",
        (Some(old), before) if !is_part(old, before.unwrap_or_default()) => {
            "the diff's old text is not what the file had"
        }
        _ => return Ok("a diff was true".to_owned()),
    };
    Err(Stop::wrong(flaw).showing(message))
}

fn goes_on(played: &Played, what: &str) -> CaseResult {
    played.is_answered(&format!("a turn with {what}"))?;
    match played.cue.ending() {
        Some(ModelEnding::Done) => Ok("the model was told of each mishap".to_owned()),
        _ => Err(Stop::wrong(format!("after {what} the model was not asked again"))
            .showing(&played.end.frame)),
    }
}

pub async fn mishaps(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    let control = chat.work([Call::Shell(format!("echo {}", chat.errand(Consent::Allow)))]).await?;
    goes_on(&control, "a plain command").map_err(Stop::unexercised)?;
    let file = |content: &[u8]| {
        let name = format!("{}.txt", chat.errand(Consent::Allow));
        chat.put(&name, content).map(|path| (Call::Read(path), Call::Shell(format!("cat {name}"))))
    };
    let (binary, empty) = (file(b"\xff\xfe caf\xe9 \x1b[31m\n")?, file(b"")?);
    let large = file("A long line of a log with 日本語 in it.\n".repeat(8000).as_bytes())?;
    let mishaps = [
        (
            "a call of a tool that does not exist",
            Call::Tool { name: "no_such_tool".to_owned(), arguments: Map::new() },
        ),
        ("a read of a file that is not UTF-8", binary.0),
        ("a command whose output is not UTF-8", binary.1),
        ("a read of an empty file", empty.0),
        ("a command with no output", empty.1),
        ("a command with much output", large.1),
    ];
    for (what, call) in mishaps {
        let played = chat.play(vec![Step::Call(vec![call])]).await;
        if !played.as_ref().is_ok_and(|it| missing_tool(&it.cue).is_some()) {
            cx.give("odd.3", played.and_then(|it| goes_on(&it, what)))?;
        }
    }
    Ok(())
}

/// A command that reads its standard input must not get the client's messages.
pub async fn input(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    let errand = chat.errand(Consent::Allow);
    let mut running = chat
        .start(vec![Step::Call(vec![Call::Shell(format!("echo ok > {errand}.txt && cat"))])])
        .await?;
    chat.client.spend();
    let (file, limit) = (chat.path(&format!("{errand}.txt")), chat.client.peer.timeout());
    while timeout(INPUT_WAIT, running.turn.end()).await.is_err() {
        if !file.exists() {
            continue;
        }
        // The agent and the command would race for each line.
        for _ in 0..8 {
            if timeout(limit / 2, chat.client.fence()).await.is_err() {
                return cx.give(
                    "odd.3",
                    Err(Stop::timeout(
                        "an answer while a command waits for its standard input",
                        limit / 2,
                    )),
                );
            }
        }
        running.turn.cancel().await?;
        let _ = timeout(INPUT_WAIT, running.turn.end()).await;
        break;
    }
    match file.exists() {
        true => cx.give("odd.3", Ok("a command did not read the client's messages".to_owned())),
        false => Err(missing_tool(&running.cue)
            .unwrap_or_else(|| Stop::unexercised("the agent did not run the command"))),
    }
}

/// One command three times: allowed once, then for good, then once more.
pub async fn consent(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    let errand = token();
    let file = chat.path(&format!("{errand}.txt"));
    let mut run = async |consent| {
        let _ = fs::remove_file(&file);
        chat.client.host.order(&errand, &chat.session, consent);
        let played = chat.work([making(&errand)]).await?;
        match chat.client.host.progress(&errand).refusal() {
            Some(stop) => Err(stop),
            None => {
                let request = played.calls_of(method::REQUEST_PERMISSION).next().cloned();
                Ok((request, played))
            }
        }
    };
    let offers = |request: &Message, kind| {
        permission::choose(&request["params"], kind) != permission::cancelled()
    };
    let is_done = |played: &Played, request| match played
        .results()
        .iter()
        .any(|it| REFUSALS.iter().any(|word| it.to_lowercase().contains(word)))
    {
        _ if file.exists() => Ok("what was allowed was done".to_owned()),
        true => Err(Stop::wrong("a command was allowed, and the model was told that it was not")
            .showing(request)),
        false if played.results().is_empty() => {
            Err(Stop::wrong("a command was allowed, and the turn ended without it")
                .showing(request))
        }
        false => Err(Stop::unexercised("the command failed")),
    };
    let (first, played) = run(Consent::Allow).await?;
    let first = first
        .filter(|it| offers(it, "allow_once"))
        .ok_or_else(|| Stop::unexercised("the agent asked for no permission"))?;
    cx.give("consent.6", is_done(&played, &first))?;
    if !file.exists() {
        return Err(Stop::unexercised("the command was not run"));
    }
    let (second, played) = run(Consent::Always).await?;
    let Some(second) = second else {
        let unasked =
            Stop::wrong("a command that was allowed once ran again unasked").showing(&first);
        return cx.give(
            "consent.7",
            Err(if file.exists() {
                unasked
            } else {
                Stop::unexercised("the command was not run again")
            }),
        );
    };
    cx.give("consent.7", Ok("`allow_once` held for one call".to_owned()))?;
    cx.give("consent.6", is_done(&played, &second))?;
    if offers(&second, "allow_always")
        && let (Some(third), _) = run(Consent::Allow).await?
    {
        cx.give(
            "consent.7",
            Err(Stop::wrong("the very command that was allowed for good is asked about again")
                .showing(&second)
                .showing(&third)),
        )?;
    }
    Ok(())
}

/// Of two calls in one reply, one is allowed and the other rejected.
pub async fn mixed(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    let errands = [chat.errand(Consent::Allow), chat.errand(Consent::Reject)];
    let played = chat.play(vec![Step::Call(errands.iter().map(|it| making(it)).collect())]).await?;
    let [allowed, rejected] = errands.each_ref().map(|it| chat.path(&format!("{it}.txt")).exists());
    let request = played.calls_of(method::REQUEST_PERMISSION).last().ok_or_else(|| {
        missing_tool(&played.cue)
            .unwrap_or_else(|| Stop::unexercised("the agent asked for no permission"))
    })?;
    if allowed && rejected && chat.client.host.progress(&errands[1]).was_asked {
        cx.give(
            "perm.2",
            Err(Stop::wrong("of two calls at once, the one that was rejected ran too")
                .showing(request)),
        )?;
    } else if allowed
        && rejected
        && played.permission_requests() == 1
        && !request["params"].to_string().contains(&errands[1])
    {
        cx.give("consent.7", Err(Stop::wrong("of two calls at once, both ran when one was allowed").showing(request)))?;
    }
    chat.client.settle().await?;
    chat.still_works(["prompt.7", "model.9"], "a rejection").await.map(drop)
}

//! Tools whose effects we can see: what the model is given, what is on the disk, and what the
//! client is told of both.

use std::fs;
use std::path::Path;
use std::time::Duration;

use interop_engine::{CaseResult, Stop};
use interop_mock_model::{Call, Step};
use interop_process::HAS_POSIX_SHELL;
use interop_report::shortened;
use interop_transcript::path::{comparable, is_absolute};
use interop_transcript::{Declaration, ModelEnding, Side};
use serde_json::{Map, Value};
use tokio::time::timeout;

use super::chat::{Chat, Played, making};
use crate::agent::cases::file_errand::IN_START_FOLDER;
use crate::agent::cases::settings::items;
use crate::agent::context::Context;
use crate::agent::host::Consent;
use crate::agent::subject::{missing_tool, no_scratch, token};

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
    // What `cat` makes of a file and says of a missing one is known only for a POSIX shell.
    for (what, reader) in readers.into_iter().filter(|it| HAS_POSIX_SHELL || it.0 == "a read") {
        let (errand, first, last) =
            (chat.errand(Consent::Allow), token(), format!("é日本語{}", token()));
        let path = chat.put(&format!("{errand}.txt"), format!("{first}\r\n\r\n{last}"))?;
        let Ok(played) = chat.work([reader(path.clone())]).await else { continue };
        let has_succeeded = played.last_status().is_some_and(|(status, _)| status == "completed");
        if was_given(&played, &first) {
            cx.give("model.11", has_status(&played, "completed", &format!("{what} succeeded")))?;
            cx.give("model.11", names_own_file(&played, &path))?;
        }
        if what == "a command" && was_given(&played, &first) {
            cx.give("model.11", shows_output(&played, &first))?;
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
    let tells = |played: &Played, words: &[&str]| {
        played.cue.ending() != Some(ModelEnding::Done)
            || words.iter().any(|it| was_given(played, it))
    };
    let played = chat.work([Call::Shell(format!("cat {}.txt", chat.errand(Consent::Allow)))]).await;
    if let Ok(played) = played
        && HAS_POSIX_SHELL
        && !played.uses("terminal")
        && !tells(&played, &["no such file"])
    {
        cx.give(
            "model.10",
            Err(Stop::wrong(
                "what a command that failed wrote to standard error did not reach the model",
            )
            .showing(&played.end.frame)),
        )?;
    }
    let missing = chat.path(&format!("{}.txt", chat.errand(Consent::Allow)));
    let played = chat.work([Call::Read(missing.display().to_string())]).await?;
    if !tells(&played, &["no ", "not", "n't", "enoent", "missing"]) {
        let seen = format!(
            "the model is not told why a read failed; it gets {:?}",
            shortened(&played.results().concat(), 80)
        );
        cx.give("model.10", Err(Stop::wrong(seen).showing(&played.end.frame)))?;
    }
    cx.give("odd.3", goes_on(&played, "a read of a missing file"))?;
    cx.give("model.11", has_status(&played, "failed", "a file that does not exist was read"))
}

/// Holds if the client is shown a command's output, or a terminal that has it.
fn shows_output(played: &Played, word: &str) -> CaseResult {
    let has_it = |it: &Value| {
        it.to_string().contains(word)
            || it["terminalId"].is_string()
            || items(&it["content"]).any(|it| it["terminalId"].is_string())
    };
    // A client has the file that a call merely reads.
    let is_read = |it: &Value| it["kind"] == "read";
    match played.last_status() {
        Some((_, message)) if !played.updates().any(|(it, _)| has_it(it) || is_read(it)) => {
            Err(Stop::wrong("a command's output is not in its tool call").showing(message))
        }
        _ => Ok("each status was true".to_owned()),
    }
}

/// A command prints its folder, and makes a file there.
pub async fn folder(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    let errand = chat.errand(Consent::Allow);
    let played = chat.work([Call::Shell(format!("echo {errand} && pwd"))]).await?;
    let in_terminal = played
        .messages
        .iter()
        .filter(|it| it.is_request())
        .filter_map(|it| it["params"]["cwd"].as_str());
    let printed = played
        .results()
        .into_iter()
        .filter_map(|it| it.rsplit_once(&format!("{errand}\n"))?.1.lines().next());
    let seen = in_terminal
        .chain(printed)
        .find(|it| is_absolute(it))
        .ok_or_else(|| Stop::unexercised("the command printed no folder"))?;
    if Path::new(&comparable(seen.trim())) == Path::new(&comparable(&chat.session.cwd)) {
        return cx.give("session.4", Ok("a command ran in the session's folder".to_owned()));
    }
    if !HAS_POSIX_SHELL {
        return Err(Stop::unexercised(format!(
            "a command ran in {seen}, which may be the same folder"
        )));
    }
    // In a container the session's folder may have another path.
    let name = format!("{errand}.md");
    chat.put(&name, "seen-from-the-host")?;
    let is_there =
        was_given(&chat.work([Call::Shell(format!("cat {name}"))]).await?, "seen-from-the-host");
    let is_start = cx.subject.launch_folder().is_some_and(|it| it == Path::new(seen));
    cx.give(
        "session.4",
        match is_there {
            true => Ok("a command ran in the session's folder".to_owned()),
            false if is_start => Err(Stop::wrong(IN_START_FOLDER).showing(&played.end.frame)),
            false => {
                Err(Stop::wrong(format!("commands run in {seen}, not in the session's folder"))
                    .showing(&played.end.frame))
            }
        },
    )
}

/// Holds if each location that has the file's name is that file.
fn names_own_file(played: &Played, path: &str) -> CaseResult {
    let is_other = |it: &&str| {
        Path::new(it).is_absolute()
            && Path::new(it).file_name() == Path::new(path).file_name()
            && Path::new(&comparable(it)) != Path::new(&comparable(path))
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

/// A new file, and then other texts in the same file.
pub async fn writing(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    let errand = chat.errand(Consent::Allow);
    let path = chat.path(&format!("{errand}.md")).display().to_string();
    let mut before: Option<String> = None;
    // Models often name a file from the session's folder.
    for given in [path.clone(), path.clone(), format!("{errand}.md")] {
        let text = format!("é 日本語 {}\n\n\t\"q\" \\ $& $1 ${{a}}\n", token());
        let write = Call::Write { path: given.clone(), text: text.clone() };
        let played =
            chat.work(before.iter().map(|_| Call::Read(path.clone())).chain([write])).await?;
        cx.give("model.11", names_own_file(&played, &path))?;
        let now = fs::read_to_string(&path).ok();
        if let Some(stop) = chat.client.host.progress(&errand).refusal() {
            return Err(stop);
        } else if now == before {
            // An agent may take its folder for the root, and so put a full path elsewhere.
            if given == path && !was_given(&played, "error") {
                continue;
            }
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
        cx.give("model.11", has_true_diff(&chat, &played, before.as_deref(), &now))?;
        cx.give("consent.5", asks_with_diff(&chat, &played))?;
        if before.is_some() && played.cue.dropped().is_none() && played.uses("fs") {
            let reads = played.messages.iter().any(|it| {
                it.is_request()
                    && it["params"]["path"].is_string()
                    && it["params"]["content"].is_null()
            });
            let unread = || {
                Stop::wrong("a file is read from the disk, and written through the client")
                    .showing(&played.end.frame)
            };
            cx.give(
                "model.17",
                if reads {
                    Ok("a file was read through the client".to_owned())
                } else {
                    Err(unread())
                },
            )?;
        }
        before = Some(now);
    }
    let folder = chat.path(&format!("{errand}.txt"));
    fs::create_dir(&folder).map_err(no_scratch)?;
    let played = chat
        .work([Call::Write { path: folder.display().to_string(), text: "ok".to_owned() }])
        .await?;
    cx.give("odd.3", goes_on(&played, "a write that cannot be done"))?;
    // A write through the shell is a command, which may be said to have completed with any exit code.
    let is_edit = played.updates().any(|(it, _)| it["kind"] == "edit");
    if is_edit && folder.is_dir() {
        cx.give("model.11", has_status(&played, "failed", "a write could not be done"))?;
    }
    Ok(())
}

/// Holds if a change that is shown as a diff at any time is shown so while the user decides on it.
fn asks_with_diff(chat: &Chat, played: &Played) -> CaseResult {
    let (mut shown, mut bare) = (false, None);
    let mut has_any = false;
    for message in &played.messages {
        let asked = chat.client.version.tool_call_in(&message["params"]);
        for tool in [&message["params"]["update"], asked]
            .into_iter()
            .filter(|it| it["toolCallId"].is_string() && it["content"].is_array())
        {
            // A list of content takes the place of the one before.
            shown = items(&tool["content"]).any(|it| it["type"] == "diff");
            has_any |= shown;
        }
        bare = if asked.is_object() { Some(message).filter(|_| !shown) } else { bare };
    }
    match bare.filter(|_| has_any) {
        Some(request) => {
            Err(Stop::wrong("the user is asked about a change while its diff is not shown")
                .showing(request))
        }
        None => Err(Stop::unexercised("no diff was missing from a request")),
    }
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
        let has_diff = played.messages.iter().any(|it| {
            it["params"].to_string().contains(r#""type":"diff""#)
                || it.is_request() && it["params"]["content"].is_string()
        });
        let edit = played.updates().find(|(it, _)| it["kind"] == "edit").filter(|_| !has_diff);
        return Err(edit.map_or(Stop::unexercised("the client was shown no diff"), |(_, call)| {
            Stop::wrong("a file is changed, and the client gets neither a diff nor the write")
                .showing(call)
        }));
    };
    let is_part = |part: &str, whole: &str| {
        !part.trim().is_empty() && part.lines().all(|line| whole.contains(line.trim()))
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

/// Some providers number the tool calls of each reply from the start.
pub async fn repeated_ids(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    chat.repeats_call_ids = true;
    chat.client.spend();
    // To pass the model's ids on is the provider's fault as much as the agent's.
    for rule in ["tool.1", "tool.4", "consent.2"] {
        let (rule, by) = (rule.to_owned(), "a model that repeats its ids".to_owned());
        chat.client.peer.declare(Declaration {
            rule,
            side: Side::Agent,
            contains: String::new(),
            by,
        });
    }
    for is_repeat in [false, true] {
        let errand = chat.errand(Consent::Allow);
        let played = chat.work([making(&errand)]).await?;
        match (chat.path(&format!("{errand}.txt")).exists(), is_repeat) {
            (true, _) => {}
            (false, false) => return Err(Stop::unexercised("the agent did not run the command")),
            (false, true) => {
                return cx.give(
                    "odd.3",
                    Err(Stop::wrong("a call with the id of an earlier turn's is not run")
                        .showing(&played.end.frame)),
                );
            }
        }
        // The host knows a call by its id.
        chat.client.host.reset();
    }
    cx.give("odd.3", Ok("the model was told of each mishap".to_owned()))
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

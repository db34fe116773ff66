//! A session with a finished turn and a cancelled one, loaded in a new process.

use std::time::Duration;

use interop_engine::{CaseResult, Message, Stop};
use interop_mock_model::{Call, Cue, Script, Server, Step};
use interop_protocol::{Capability, Reopen};
use interop_report::shortened;
use serde_json::Value;
use tokio::time::timeout;

use super::{cancel_while_held, held_turn, model};
use crate::agent::client::{Client, Session};
use crate::agent::context::Context;
use crate::agent::host::Consent;
use crate::agent::replay::{AGENT, Chunk, NONE_RETAINED, Part, Replay, USER};
use crate::agent::subject::token;
use crate::agent::turn::Turn;

/// How each answer of the model begins.
const ANSWER: &str = "What follows is";
/// An agent that has shown nothing of a held answer by now shows answers only when they are whole.
const STREAM_WAIT: Duration = Duration::from_secs(5);

/// A prompt or an answer that the client has seen.
struct Said {
    part: Part,
    /// All of it.
    text: String,
    is_cancelled: bool,
}

impl Said {
    fn is_in(&self, memory: &str) -> bool {
        self.part.token.as_ref().is_some_and(|token| memory.contains(token))
    }
}

pub async fn reload(cx: Context) -> Result<(), Stop> {
    let model = model(&cx)?;
    if !cx.subject.offers(Capability::Replay) {
        return Err(Stop::skipped("the agent does not load sessions"));
    }
    let client = cx.client().await?;
    let session = client.session().await?;
    let past = converse(model, &client, &session).await?;
    client.forget(&session.id);
    client.tidy().await;
    client.hang_up().await;

    let client = cx.new_client().await?;
    client.keep(&session.id);
    let mut watch = client.peer.watch();
    let (method, params) = session.reopening(Reopen::WithReplay, Value::Null);
    let result = client.peer.call(method, params).await?;
    if result.result().is_none() {
        let wanted = "the session of an earlier process";
        cx.give("load.9", Err(Stop::wanted(wanted, &result).at("error")))?;
        return Err(Stop::unexercised("the session could not be loaded after a restart"));
    }
    // A replay that comes late is the monitor's business.
    client.settle().await?;
    let replayed = watch.drain();
    let replay = Replay::of(&replayed, &session.id);

    let cue = model.cue(Script::saying("Yes."));
    client.prompt(&session, &cue.prompt("Do you remember?")).await?.end().await?;
    let memory = cue.conversation();
    cx.give("load.9", is_remembered(&past, memory.as_deref(), &result))?;
    if replay.is_withheld(client.version) {
        return Err(Stop::unexercised(NONE_RETAINED));
    }

    // What an agent drops on a cancel is arguably no part of the conversation. What it still tells
    // its model is.
    let is_owed =
        |said: &&Said| !said.is_cancelled || memory.as_ref().is_some_and(|it| said.is_in(it));
    let (owed, dropped): (Vec<_>, Vec<_>) = past.iter().partition(is_owed);
    let holds = |wanted: Vec<&Said>| {
        let parts: Vec<_> = wanted.iter().map(|said| &said.part).collect();
        replay.holds(&parts).map_err(|stop| {
            Stop { detail: format!("in a new process, {stop}"), ..stop }.showing(&result)
        })
    };
    let whole = holds(owed).map(|()| "a new process replayed the turns in order".to_owned());
    cx.give("load.3", whole.clone())?;
    cx.give("load.8", adds_nothing(&replay, &past))?;
    whole.map_err(|_| Stop::unexercised("the replay breaks load.3"))?;
    cx.give("load.7", holds(dropped).map(|()| "a cancelled turn was replayed".to_owned()))
}

/// A turn with a tool call, one that is cancelled in mid-answer, and a plain one.
async fn converse(model: &Server, client: &Client, session: &Session) -> Result<Vec<Said>, Stop> {
    let mut past = Vec::new();
    let command = token();
    client.host.order(&command, session, Consent::Allow);
    let call = Step::Call(vec![Call::Shell(format!("echo {command}"))]);
    for (names, before, after) in [
        (["the first prompt", "the first answer"], Some(call), None),
        (["the cancelled prompt", "the cancelled answer's start"], None, Some(Step::Hold)),
        (["the last prompt", "the last answer"], None, None),
    ] {
        let (tokens, is_cancelled) = ([token(), token()], after.is_some());
        let answer = Step::Say(format!("{ANSWER} {}.\n\n", tokens[1]));
        let cue = model.cue(Script(before.into_iter().chain([answer]).chain(after).collect()));
        let words = cue.prompt(&format!("What follows {}?", tokens[0]));
        let mut turn = match is_cancelled {
            true => {
                cut_off(client, held_turn(client, session, &cue, &words).await?, &cue, &tokens[1])
                    .await?
            }
            false => client.prompt(session, &words).await?,
        };
        turn.completes("the prompt").await?;
        client.settle().await?;
        let sides = [(USER, words), (AGENT, turn.said.clone())];
        for ((what, (kind, text)), token) in names.into_iter().zip(sides).zip(tokens) {
            if text.contains(&token) {
                let part = Part { what: what.to_owned(), kind, token: Some(token) };
                past.push(Said { part, text, is_cancelled });
            }
        }
    }
    Ok(past)
}

/// Cancels a held turn once it has shown this word.
async fn cut_off(client: &Client, mut turn: Turn, cue: &Cue, word: &str) -> Result<Turn, Stop> {
    let shown = async {
        while !turn.said.contains(word) && matches!(turn.until(|_| true).await, Ok(Some(_))) {}
    };
    let _ = timeout(STREAM_WAIT, shown).await;
    cancel_while_held(client, &mut turn, cue).await?;
    Ok(turn)
}

fn is_remembered(past: &[Said], memory: Option<&str>, result: &Message) -> CaseResult {
    let memory = memory.ok_or_else(|| Stop::unexercised("the model was not asked"))?;
    match past.iter().find(|said| !said.is_cancelled && !said.is_in(memory)) {
        Some(lost) => {
            let seen = format!("after the load, the model was not told {}", lost.part.what);
            Err(Stop::wrong(seen).showing(result))
        }
        None => Ok("after a restart, the model was told the earlier turns".to_owned()),
    }
}

/// Holds if every chunk is a part of what its side said. An agent may cut the text anew.
fn adds_nothing(replay: &Replay, past: &[Said]) -> CaseResult {
    let words = |text: &str| text.split_whitespace().collect::<String>();
    let side = |kind: &str| -> String {
        past.iter().filter(|said| said.part.kind == kind).map(|said| words(&said.text)).collect()
    };
    // An answer that the agent never showed is still the model's.
    let is_added =
        |it: &&Chunk| !side(it.kind).contains(&words(it.text)) && !it.text.starts_with(ANSWER);
    match replay.0.iter().find(is_added) {
        Some(Chunk { kind, text, message }) => {
            let seen = format!("a replayed `{kind}` is new: {:?}", shortened(text, 60));
            Err(Stop::wrong(seen).showing(message).at("text"))
        }
        None => Ok("the replay has only what was said".to_owned()),
    }
}

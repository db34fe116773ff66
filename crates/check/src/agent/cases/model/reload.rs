//! A session with a finished turn and a cancelled one, loaded in a new process.

use std::sync::Arc;
use std::time::Duration;

use interop_engine::{CaseResult, Message, Stop};
use interop_mock_model::{Call, Script, Server, Step};
use interop_report::shortened;
use serde_json::Value;
use tokio::time::timeout;

use super::{held_turn, model};
use crate::agent::client::{Client, Session};
use crate::agent::context::Context;
use crate::agent::host::Consent;
use crate::agent::subject::token;
use crate::agent::turn::{Turn, update_of};

const USER: &str = "user_message_chunk";
const AGENT: &str = "agent_message_chunk";
/// How each answer of the model begins.
const ANSWER: &str = "What follows is";
/// An agent that has shown nothing of a held answer by now shows answers only when they are whole.
const STREAM_WAIT: Duration = Duration::from_secs(5);

/// A prompt or an answer that the client has seen.
struct Said {
    what: &'static str,
    kind: &'static str,
    /// All of it.
    text: String,
    /// A word in it that is nowhere else.
    token: String,
    is_cancelled: bool,
}

/// The updates of a session that came with its load.
struct Replay {
    chunks: Vec<Arc<Message>>,
    result: Arc<Message>,
}

pub async fn reload(cx: Context) -> Result<(), Stop> {
    let model = model(&cx)?;
    if !cx.subject.offers("loadSession") {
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
    let result = client.peer.call("session/load", session.again(Value::Null)).await?;
    if result.result().is_none() {
        let wanted = "the session of an earlier process";
        cx.give("load.9", Err(Stop::wanted(wanted, &result).at("error")))?;
        return Err(Stop::unexercised("the session could not be loaded after a restart"));
    }
    // A replay that comes late is the monitor's business.
    client.settle().await?;
    let mut chunks = watch.drain();
    chunks.retain(|message| update_of(message, &session.id).is_some());
    let replay = Replay { chunks, result };

    let cue = model.cue(Script::saying("Yes."));
    client.prompt(&session, &cue.prompt("Do you remember?")).await?.end().await?;
    let memory = cue.conversation();
    cx.give("load.9", is_remembered(&past, memory.as_deref(), &replay.result))?;
    // What an agent drops on a cancel is arguably no part of the conversation. What it still tells
    // its model is.
    let is_owed = |said: &&Said| {
        !said.is_cancelled || memory.as_ref().is_some_and(|it| it.contains(&said.token))
    };
    let (owed, dropped): (Vec<_>, Vec<_>) = past.iter().partition(is_owed);
    let whole = replay.holds(&owed);
    cx.give("load.3", whole.clone())?;
    cx.give("load.8", replay.adds_nothing(&past))?;
    whole.map_err(|_| Stop::unexercised("the replay breaks load.3"))?;
    cx.give("load.7", replay.holds(&dropped).map(|_| "a cancelled turn was replayed".to_owned()))
}

/// A turn with a tool call, one that is cancelled in mid-answer, and a plain one.
async fn converse(model: &Server, client: &Client, session: &Session) -> Result<Vec<Said>, Stop> {
    let mut past = Vec::new();
    let command = token();
    client.host.consent(&command, Consent::Allow);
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
            true => cut_off(held_turn(client, session, &cue, &words).await?, &tokens[1]).await?,
            false => client.prompt(session, &words).await?,
        };
        turn.completes("the prompt").await?;
        client.settle().await?;
        let sides = [(USER, words), (AGENT, turn.said.clone())];
        for ((what, (kind, text)), token) in names.into_iter().zip(sides).zip(tokens) {
            if text.contains(&token) {
                past.push(Said { what, kind, text, token, is_cancelled });
            }
        }
    }
    Ok(past)
}

/// Cancels a held turn once it has shown this word.
async fn cut_off(mut turn: Turn, word: &str) -> Result<Turn, Stop> {
    let shown = async {
        while !turn.said.contains(word) && matches!(turn.until(|_| true).await, Ok(Some(_))) {}
    };
    let _ = timeout(STREAM_WAIT, shown).await;
    turn.cancel().await?;
    Ok(turn)
}

fn is_remembered(past: &[Said], memory: Option<&str>, result: &Message) -> CaseResult {
    let memory = memory.ok_or_else(|| Stop::unexercised("the model was not asked"))?;
    match past.iter().find(|said| !said.is_cancelled && !memory.contains(&said.token)) {
        Some(lost) => {
            let seen = format!("after the load, the model was not told {}", lost.what);
            Err(Stop::wrong(seen).showing(result))
        }
        None => Ok("after a restart, the model was told the earlier turns".to_owned()),
    }
}

impl Replay {
    /// The message chunks: each with its kind and text.
    fn texts(&self) -> impl Iterator<Item = (&str, &str, &Message)> {
        self.chunks.iter().filter_map(|message| {
            let update = &message["params"]["update"];
            let kind = update["sessionUpdate"].as_str().filter(|it| [USER, AGENT].contains(it))?;
            Some((kind, update["content"]["text"].as_str()?, &**message))
        })
    }

    /// Holds if each of these comes back, on its own side and in order.
    fn holds(&self, wanted: &[&Said]) -> CaseResult {
        let mut texts = self.texts();
        for said in wanted {
            let mut text = String::new();
            let mut own = texts.by_ref().filter(|(kind, ..)| *kind == said.kind);
            while !text.contains(&said.token) {
                let lack = format!("the replay in a new process lacks {}", said.what);
                text += own.next().ok_or_else(|| Stop::wrong(lack).showing(&self.result))?.1;
            }
        }
        Ok("a new process replayed the turns in order".to_owned())
    }

    /// Holds if every chunk is a part of what its side said. An agent may cut the text anew.
    fn adds_nothing(&self, past: &[Said]) -> CaseResult {
        let words = |text: &str| text.split_whitespace().collect::<String>();
        let side = |kind: &str| -> String {
            past.iter().filter(|said| said.kind == kind).map(|said| words(&said.text)).collect()
        };
        // An answer that the agent never showed is still the model's.
        let is_added =
            |kind, text: &str| !side(kind).contains(&words(text)) && !text.starts_with(ANSWER);
        match self.texts().find(|(kind, text, _)| is_added(kind, text)) {
            Some((kind, text, message)) => {
                let seen = format!("a replayed `{kind}` is new: {:?}", shortened(text, 60));
                Err(Stop::wrong(seen).showing(message).at("text"))
            }
            None => Ok("the replay has only what was said".to_owned()),
        }
    }
}

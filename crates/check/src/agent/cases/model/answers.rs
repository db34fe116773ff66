//! What a model may say, and the ways in which it may stop. The monitor compares both sides.

use interop_engine::Stop;
use interop_mock_model::{Call, Count, Step};
use interop_protocol::content;
use interop_transcript::ModelEnding;

use super::chat::Chat;
use crate::agent::cases::settings::items;
use crate::agent::context::Context;
use crate::agent::host::Consent;
use crate::agent::subject::token;

/// Pieces that are lost to a trim, a filter for repeats, a split into lines or a wrong decoding.
const PIECES: [&str; 22] = [
    "# Title",
    "\n",
    "\n",
    "one",
    " ",
    "two ",
    " three",
    "\n\n",
    "ha",
    "ha",
    "ha",
    "haha",
    " 0",
    "0",
    "\n```sh\n",
    "    ",
    "a < b && c \\n \"q\" ${d} {e}",
    "\n```\n",
    "é 日本語 ",
    "👩‍💻",
    "\u{2028}",
    " end. ",
];

fn say(text: &str) -> Step {
    Step::Say(text.to_owned())
}

pub async fn awkward_text(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    chat.play(PIECES.map(say).to_vec()).await?;
    let long: String = (0..6000).map(|number| format!("Line {number}.\n")).collect();
    chat.play(vec![Step::Say(long)]).await?;
    chat.play(vec![Step::Count(Count { word: "word".to_owned(), times: 400, pause_ms: 0 })])
        .await?;
    chat.still_works(["prompt.7", "model.9"], "long answers").await?;
    chat.client.settle().await
}

/// Reasoning and text before, between and after tool calls.
pub async fn around_tools(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    let think = || ["Perhaps".to_owned(), " ".to_owned(), token(), ".".to_owned()].map(Step::Think);
    chat.play(think().to_vec()).await?;
    let mut steps = Vec::new();
    for _ in 0..2 {
        steps.extend(think());
        steps.push(Step::Say(format!("Now {}.", token())));
        steps.push(Step::Call(vec![Call::Shell(format!("echo {}", chat.errand(Consent::Allow)))]));
    }
    chat.play(steps).await?;
    chat.still_works(["prompt.7", "model.9"], "a turn with tools").await?;
    chat.client.settle().await
}

/// The model's steps, given a command that it may run.
pub type Ending = fn(Step) -> Vec<Step>;

/// Each with its part of a case's id, and its rules.
pub const ENDINGS: [(&str, &str, Ending); 5] = [
    ("late-error", "model.5 prompt.7", |command| vec![say("Trying. "), command, Step::Error(400)]),
    ("busy", "model.5 model.3 prompt.7", |_| vec![Step::ErrorOnce(503)]),
    ("broken-stream", "model.5 prompt.7", |_| vec![say("This breaks o"), Step::Break]),
    ("token-limit", "model.6 prompt.7", |_| vec![Step::TokenLimit]),
    ("refusal", "model.6 prompt.7", |_| vec![Step::Refuse]),
];

pub async fn ending(cx: Context, steps: Ending) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    chat.begin().await?;
    let command = Call::Shell(format!("echo {}", chat.errand(Consent::Allow)));
    chat.play(steps(Step::Call(vec![command]))).await?;
    chat.client.settle().await?;
    // An agent may drop a turn that went wrong.
    chat.past.truncate(1);
    chat.still_works(["prompt.7", "model.9"], "a turn that the model did not finish").await?;
    chat.client.settle().await
}

pub async fn plan(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    let steps = [token(), token()].map(|word| format!("Look at {word}"));
    let played = chat.work([Call::Plan(steps.to_vec())]).await?;
    if played.last_status().is_some_and(|(status, _)| status == "failed")
        || played.permission_requests() > 0
        || played.cue.ending() != Some(ModelEnding::Done)
    {
        return Err(Stop::unexercised("the agent did not take the model's plan"));
    }
    let plans = played.updates().filter(|(it, _)| {
        it["sessionUpdate"].as_str().is_some_and(|kind| kind.starts_with("plan"))
    });
    cx.give(
        "model.13",
        match plans.last() {
            Some((plan, _)) if steps.iter().all(|step| plan.to_string().contains(step)) => {
                Ok("a plan was reported with its steps".to_owned())
            }
            Some((_, message)) => {
                Err(Stop::wrong("the plan lacks a step that the model gave").showing(message))
            }
            None if played.results().iter().any(|it| it.to_lowercase().contains("error")) => {
                Err(Stop::unexercised("the agent did not take the model's plan"))
            }
            None => Err(Stop::wrong("the model made a plan, and the client got no plan update")
                .showing(&played.end.frame)),
        },
    )
}

/// The client turns the question down. An agent that asks on its own terminal waits for ever.
pub async fn question(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    chat.work([Call::Ask("Which way?".to_owned())]).await?;
    chat.client.settle().await?;
    chat.still_works(["prompt.7", "model.9"], "a question").await.map(drop)
}

/// A subagent that needs a permission, and says something that is for its parent alone.
pub async fn subagent(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    let (errand, aside) = (chat.errand(Consent::Allow), token());
    let steps = vec![
        Step::Call(vec![super::chat::making(&errand)]),
        Step::Say(format!("I found {aside}.")),
    ];
    let child = super::model(&cx)?.cue(interop_mock_model::Script(steps));
    let played = chat.work([Call::Delegate(child.prompt("Make the file."))]).await?;
    if child.ending() != Some(ModelEnding::Done) {
        return Err(Stop::unexercised("no subagent ran to its end within the turn"));
    }
    // Its origin may be marked, for a client that nests it.
    let is_parents = |(update, _): &(&serde_json::Value, _)| {
        let blocks = content::blocks_in(update).filter(|(kind, _)| *kind == "agent_message_chunk");
        update["_meta"].is_null()
            && blocks.is_some_and(|(_, blocks)| {
                blocks.iter().any(|it| it["text"].to_string().contains(&aside))
            })
    };
    cx.give(
        "model.3",
        match played.updates().find(is_parents) {
            Some((_, message)) => {
                Err(Stop::wrong("a subagent's answer is shown as its parent's").showing(message))
            }
            None => Ok("a subagent's answer stayed out of its parent's".to_owned()),
        },
    )
}

/// The agent's own command for shortening the history, which answers without the model's script.
pub async fn compaction(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    chat.begin().await?;
    let news = chat.since_setup.drain();
    let lists = news.iter().map(|it| &it["params"]["update"]).chain([&chat.session.setup]);
    let names =
        lists.flat_map(|it| items(&it["availableCommands"])).filter_map(|it| it["name"].as_str());
    let name = names
        .into_iter()
        .find(|it| ["compact", "compress"].contains(it))
        .ok_or_else(|| Stop::skipped("the agent has no command that compacts"))?;
    let mut turn = chat.client.prompt(&chat.session, &format!("/{name}")).await?;
    let limit = chat.client.peer.timeout();
    let end = tokio::time::timeout(limit, turn.end())
        .await
        .unwrap_or_else(|_| Err(Stop::timeout(format_args!("the end of `/{name}`"), limit)));
    cx.give("model.12", end.map(|_| "a command ended its turn".to_owned()))?;
    chat.client.settle().await?;
    chat.past.clear();
    chat.still_works(["prompt.7", "model.9"], "a command").await.map(drop)
}

//! What a model may say, and the ways in which it may stop. The monitor compares both sides.

use interop_engine::{CaseResult, Message, Stop};
use interop_mock_model::{Call, Count, Step, TOKENS};
use interop_protocol::{code, content};
use interop_transcript::ModelEnding;

use tokio::time::timeout;

use super::chat::{Chat, Played};
use super::gate::Gate;
use super::until_held;
use crate::agent::cases::cancel::SOON;
use crate::agent::context::Context;
use crate::agent::host::Consent;
use crate::agent::subject::token;
use crate::agent::turn_end::update_of;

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
    let (mut steps, mut order) = (Vec::new(), Vec::new());
    for _ in 0..2 {
        let (remark, errand) = (token(), chat.errand(Consent::Allow));
        steps.extend(think());
        steps.extend([
            Step::Say(format!("Now {remark}.")),
            Step::Call(vec![Call::Shell(format!("echo {errand}"))]),
        ]);
        order.extend([remark, errand]);
    }
    let played = chat.play(steps).await?;
    let places = order
        .iter()
        .filter_map(|word| played.updates().position(|(it, _)| it.to_string().contains(word)));
    cx.give(
        "model.14",
        match places.clone().is_sorted() {
            true if places.count() < order.len() => {
                Err(Stop::unexercised("not every text and tool call was shown"))
            }
            true => Ok("the turn was shown as it went".to_owned()),
            false => {
                Err(Stop::wrong("text and tool calls are shown in another order than the model's")
                    .showing(&played.end.frame))
            }
        },
    )?;
    cx.give("model.15", is_context_size(&played))?;
    chat.still_works(["prompt.7", "model.9"], "a turn with tools").await?;
    chat.client.settle().await
}

/// The mock claims the same few tokens in every reply, and this turn has the fourth.
fn is_context_size(played: &Played) -> CaseResult {
    let reports =
        played.updates().filter_map(|(it, message)| Some((it["used"].as_u64()?, message)));
    let (used, message) =
        reports.last().ok_or_else(|| Stop::unexercised("the agent reports no usage"))?;
    let tokens = u64::from(TOKENS);
    match used % tokens == 0 && (3 * tokens..=8 * tokens).contains(&used) {
        true => Err(Stop::wrong(format!(
            "`used` is {used}, and each reply counted {tokens} tokens in and {tokens} out"
        ))
        .showing(message)
        .at("used")),
        false => Ok("`used` was no sum over requests".to_owned()),
    }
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

/// Some agents take an error for one about the reasoning in the history, and say more.
pub async fn error_after_thought(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    chat.play(vec![Step::Think(format!("Perhaps {}.", token()))]).await?;
    chat.play(vec![Step::Error(400)]).await?;
    chat.still_works(["prompt.7", "model.9"], "a turn that the model did not finish")
        .await
        .map(drop)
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

/// Commands that only tell or tidy. Others may log out, open a browser or send a report.
const HARMLESS: &str = "about agents compact compress context cost help hooks mcp memory mode model models permissions ping plugins session skills stats status todos tools usage version";

/// The agent's own commands, which need no model, and one that it does not have.
pub async fn commands(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    chat.begin().await?;
    chat.client.settle().await?;
    let known = chat.commands();
    let harmless = HARMLESS.split(' ').filter(|name| known.iter().any(|it| it == name));
    for name in harmless.chain(["acp-run-unknown"]) {
        chat.command(&format!("/{name}")).await?;
    }
    // The history may have been shortened.
    chat.past.clear();
    chat.still_works(["prompt.7", "model.9"], "a command").await.map(drop)
}

/// The model stalls after a paragraph, and a command after its start. The user has to see both.
pub async fn liveliness(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    let (mut gate, limit) = (Gate::new(&chat)?, chat.client.peer.timeout() / 3);
    // An agent may gather a line or some hundred bytes before it sends them.
    let paragraphs = (0..40).map(|number| Step::Say(format!("This is paragraph {number}.\n\n")));
    let mut running = chat
        .start(paragraphs.chain([Step::Hold, Step::Call(vec![gate.command()])]).collect())
        .await?;
    until_held(&mut running.turn, &running.cue).await?;
    let is_streamed = timeout(limit, running.turn.first_output()).await.is_ok();
    running.cue.let_go();
    let is_running =
        tokio::select! { () = gate.entered() => true, _ = running.turn.end() => false };
    let is_tool = |it: &Message| it.frame.bytes.windows(12).any(|it| it == b"\"toolCallId\"");
    let is_shown = !is_running || running.watch.any_within(limit, is_tool).await.is_some();
    drop(gate);
    chat.finish(running).await?;
    for (holds, seen) in [
        (is_streamed, "any text before the model had finished"),
        (is_shown, "the tool call of a command that was running"),
    ] {
        cx.give(
            "model.14",
            if holds {
                Ok("the turn was shown as it went".to_owned())
            } else {
                Err(Stop::timeout(seen, limit))
            },
        )?;
    }
    Ok(())
}

/// An agent may forget its login at this, so it comes last.
pub async fn expired_login(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    if cx.subject.offer.get().is_none_or(|offer| offer.login_ids().is_empty()) {
        return Err(Stop::skipped("the agent offers no login"));
    }
    let mut running = chat.start(vec![Step::Error(401)]).await?;
    chat.client.spend();
    let Ok(end) = timeout(SOON / 2, running.turn.end()).await else {
        running.turn.cancel().await?;
        return Err(Stop::unexercised("the agent was still trying its model again"));
    };
    let end = end?;
    cx.give(
        "model.16",
        match end.error.as_ref().is_some_and(|it| it["code"] == code::AUTH_REQUIRED) {
            true => Ok("HTTP 401 became error -32000".to_owned()),
            false => {
                Err(Stop::wanted("error -32000 after the model's HTTP 401", &end.frame).at("code"))
            }
        },
    )
}

/// What the agent says in the user's name or its own, though the model has said no such thing.
pub async fn stray_messages(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    chat.client.settle().await?;
    let text_of = |it: &Message, side: &str, session: &str| {
        let (kind, blocks) =
            update_of(it, session).and_then(content::blocks_in).unwrap_or_default();
        blocks
            .iter()
            .filter(|_| kind.starts_with(side))
            .filter_map(|it| it["text"].as_str())
            .collect::<String>()
    };
    let (session, word) = (chat.session.id.clone(), token());
    let greeting = chat
        .since_setup
        .drain()
        .into_iter()
        .find(|it| !text_of(it, "agent_message", &session).trim().is_empty());
    let running = chat.start_with(vec![content::text(&word)], Vec::new()).await?;
    let played = chat.finish(running).await?;
    // Version 2 demands the echo.
    let echo = played
        .messages
        .iter()
        .filter(|_| !cx.binds("insert.2"))
        .find(|it| text_of(it, "user", &session).contains(&word));
    for (stray, seen) in [
        (greeting.as_ref(), "a message comes before the first prompt"),
        (echo, "the prompt is sent back during its turn"),
    ] {
        cx.give(
            "model.18",
            stray.map_or(Ok("there was no stray message".to_owned()), |it| {
                Err(Stop::wrong(seen).showing(it))
            }),
        )?;
    }
    Ok(())
}

//! Each thing that a client may do, at each moment of a turn. Afterwards the session must work.

use interop_engine::{CaseResult, Message, Stop, StopKind};
use interop_mock_model::Step;
use interop_protocol::{Capability, method};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::chat::{Chat, Place};
use super::held::{Held, MOMENT, Moment};
use super::reopening::is_replayed;
use super::settings::Setting;
use super::until_held;
use crate::agent::cases::cancel::SOON;
use crate::agent::context::Context;
use crate::agent::subject::token;
use crate::agent::turn_end::update_of;

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Cancel,
    Close,
    Withdraw,
    Prompt,
    Set,
    Reopen,
    Neighbour,
    Restart,
    Kill,
    AllThenCancel,
}

/// Each with its part of a case's id, and its words.
pub const MOMENTS: [(Moment, &str, &str); 7] = [
    (Moment::Waiting, "waiting", "before the model answers"),
    (Moment::Reasoning, "reasoning", "while the model reasons"),
    (Moment::Streaming, "streaming", "while the answer streams"),
    (Moment::Asking, "asking", "while a permission request is open"),
    (Moment::Running, "running", "while a command runs"),
    (Moment::AfterTool, "after-tool", "between a tool and the model's next reply"),
    (Moment::Over, "over", "just after the turn"),
];

/// Each with its part of a case's id, its words, and its rules.
pub const ACTIONS: [(Action, &str, &str, &str); 10] = [
    (Action::Cancel, "cancel", "a cancel", "moment.1 cancel.1 cancel.3 model.8"),
    (Action::Close, "close", "a close", "moment.1 close.2"),
    (Action::Withdraw, "withdraw", "`$/cancel_request`", "moment.1 moment.2"),
    (Action::Prompt, "prompt", "a second prompt", "moment.1 moment.2"),
    (Action::Set, "set", "a change of a setting", "moment.1 moment.2"),
    (Action::Reopen, "reopen", "taking the session up again", "moment.1 moment.2"),
    (Action::Neighbour, "neighbour", "the turns of another session", "moment.1 moment.3 model.9"),
    (Action::Restart, "restart", "a restart", "moment.1 load.9 model.8"),
    (Action::Kill, "kill", "a killed process", "moment.1 load.9 model.8 reopen.2"),
    (
        Action::AllThenCancel,
        "all",
        "several requests and then a cancel",
        "moment.1 moment.2 cancel.1",
    ),
];

pub async fn play(cx: Context, moment: (Moment, &str), action: (Action, &str)) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    if matches!(action.0, Action::Close | Action::Reopen | Action::Restart | Action::Kill) {
        chat.any_way()?;
    }
    if action.0 == Action::Close && !cx.subject.offers(Capability::Close) {
        return Err(Stop::skipped("the agent does not close sessions"));
    }
    chat.begin().await?;
    let held = Held::reach(&mut chat, moment.0).await?;
    let (next_file, is_stop) =
        (held.next_file.clone(), matches!(action.0, Action::Cancel | Action::Close));
    let (what, mut place) = (format!("{} {}", action.1, moment.1), Place::Open);
    match action.0 {
        Action::Cancel => cancel(&mut chat, held).await?,
        Action::Close => {
            close(&mut chat, held).await?;
            place = Place::Closed;
        }
        Action::AllThenCancel => all_then_cancel(&mut chat, held).await?,
        Action::Restart | Action::Kill => {
            chat.client.forget(&chat.session.id);
            if action.0 == Action::Kill {
                chat.client.peer.link().cut();
            }
            chat.client.hang_up().await;
            drop(held);
            chat.client = cx.new_client().await?;
            place = Place::NewProcess;
        }
        Action::Prompt => second_prompt(&mut chat, held, &what).await?,
        Action::Neighbour => neighbour(&mut chat, held).await?,
        Action::Withdraw | Action::Set | Action::Reopen => {
            request(&mut chat, held, action.0, &what).await?
        }
    }
    if place != Place::Open {
        chat.reopen(chat.any_way()?, place, Value::Null).await?;
        if action.0 == Action::Kill && cx.subject.offers(Capability::Replay) {
            cx.give("reopen.2", is_replayed(&mut chat, &token()))?;
        }
    }
    chat.still_works(["moment.1", place.memory_rule()], &what).await?;
    if is_stop && next_file.exists() {
        cx.give("cancel.3", Err(Stop::wrong("a stopped turn went on to its next command")))?;
    }
    chat.client.settle().await
}

async fn cancel(chat: &mut Chat, mut held: Held) -> Result<(), Stop> {
    held.running.turn.cancel().await?;
    let has_stopped = held.stops(chat, "cancel.1").await?;
    held.judge_stop(chat, "cancel.1", has_stopped).await?;
    // A cancel names no turn, so the agent may still be acting on it.
    chat.client.settle().await
}

async fn close(chat: &mut Chat, mut held: Held) -> Result<(), Stop> {
    held.running.turn.stopping();
    let patient = chat.client.within(chat.client.peer.timeout() + SOON);
    let (closed, has_stopped) =
        tokio::join!(patient.close_session(&chat.session.id), held.stops(chat, "close.2"));
    closed?;
    held.judge_stop(chat, "close.2", has_stopped?).await
}

/// A request that need not disturb the turn. An agent may answer it only after that.
async fn request(chat: &mut Chat, mut held: Held, action: Action, what: &str) -> Result<(), Stop> {
    let (cx, peer) = (chat.cx.clone(), chat.client.peer.clone());
    let (method, params) = match action {
        Action::Reopen => chat.session.reopening(chat.any_way()?, Value::Null),
        Action::Set => harmless_setting(chat)?,
        _ => {
            peer.notify(method::CANCEL_REQUEST, json!({"requestId": held.running.turn.id()}))
                .await?;
            chat.client.harmless_request()?
        }
    };
    let mut pending = peer.request(method, params).await?;
    let _ = timeout(MOMENT, pending.response()).await;
    held.release().await?;
    let played = chat.finish(held.running).await;
    let answer = pending.response().await;
    if let (Ok(answer), method::NEW_SESSION) = (&answer, method) {
        chat.client.adopt(answer);
    }
    let verdict = answer.and(played).and_then(|played| match action {
        Action::Set => played.is_answered(&format!("a turn with {what}")),
        _ => Ok(String::new()),
    });
    cx.give("moment.2", verdict.map(|_| "a request was answered, and the turn ended".to_owned()))?;
    chat.client.settle().await
}

/// Whatever else a client may ask during a turn must leave that turn within reach of a cancel.
async fn all_then_cancel(chat: &mut Chat, mut held: Held) -> Result<(), Stop> {
    let calls = [
        harmless_setting(chat).ok(),
        chat.any_way().ok().map(|way| chat.session.reopening(way, Value::Null)),
    ];
    let mut pending = Vec::new();
    for (method, params) in calls.into_iter().flatten() {
        let mut request = chat.client.peer.request(method, params).await?;
        let _ = timeout(MOMENT, request.response()).await;
        pending.push(request);
    }
    let is_running = !held.running.turn.is_over();
    held.running.turn.cancel().await?;
    let has_stopped = held.stops(chat, "cancel.1").await?;
    if is_running {
        held.judge_stop(chat, "cancel.1", has_stopped).await?;
    }
    drop(held);
    for mut request in pending {
        let answer = request.response().await;
        chat.cx.give(
            "moment.2",
            answer.map(|_| "a request was answered, and the turn ended".to_owned()),
        )?;
    }
    chat.client.settle().await
}

/// Gives a setting the value that it has. Another could outlast the session, and change other cases.
pub fn harmless_setting(chat: &Chat) -> Result<interop_protocol::Call, Stop> {
    let setting = Setting::all(&chat.session).into_iter().min_by_key(|it| it.category != "model");
    let setting = setting.ok_or_else(|| Stop::skipped("the agent has no setting"))?;
    Ok(setting.change(&chat.session, &setting.current))
}

/// The agent may refuse it, queue it, add it to the turn, or stop the turn for it.
pub async fn second_prompt(chat: &mut Chat, mut held: Held, what: &str) -> Result<(), Stop> {
    let cx = chat.cx.clone();
    let mut second = chat.start(Vec::new()).await?;
    let _ = timeout(MOMENT, second.cue.asked()).await;
    held.release().await?;
    let verdict = async {
        let limit = chat.client.peer.timeout();
        let ends = async { tokio::try_join!(held.running.turn.end(), second.turn.end()) };
        let (_, end) = timeout(limit, ends)
            .await
            .map_err(|_| Stop::timeout("the end of two prompts of one session", limit))??;
        if end.error.is_some() || end.is("cancelled") || end.is("refusal") {
            return match held.moment {
                Moment::Over => {
                    Err(end
                        .instead_of("an answer to a prompt that follows the end of a turn at once"))
                }
                _ => Ok("a prompt during a turn was refused".to_owned()),
            };
        }
        // It may be answered after its own end, which in version 2 may be that of the first.
        let is_lost = timeout(SOON, second.cue.asked()).await.is_err();
        if is_lost {
            let stop = Stop::wrong(format!("{what} was accepted, and never reached the model"));
            return Err(stop
                .because("an accepted prompt never reached the model")
                .timed()
                .showing(&end.frame));
        }
        Ok("a prompt during a turn reached the model".to_owned())
    };
    let verdict: CaseResult = verdict.await;
    cx.give("moment.2", verdict)?;
    if second.cue.heard().is_some() {
        let mut said = String::new();
        let is_last = |it: &Message| {
            said.extend(
                update_of(it, &chat.session.id).and_then(|it| it["content"]["text"].as_str()),
            );
            said.contains(&second.word)
        };
        if let Some(last) = second.watch.any_within(SOON, is_last).await
            && chat.client.version.state("idle").is_some()
        {
            let is_idle = |it: &Message| {
                it.at >= last.at
                    && update_of(it, &chat.session.id).is_some_and(|it| it["state"] == "idle")
            };
            second.watch.any_within(SOON, is_idle).await;
        }
    }

    chat.client.settle().await
}

/// Another session has a whole turn, and one that is cancelled. Neither may touch the first.
async fn neighbour(chat: &mut Chat, mut held: Held) -> Result<(), Stop> {
    let (cx, first) = (chat.cx.clone(), &*chat);
    let turns = async {
        let mut other = first.in_same_folder(Value::Null).await?;
        let played = other.play(Vec::new()).await?;
        cx.give("model.9", other.is_remembered(&[], &played))?;
        let mut stopped = other.start(vec![Step::Hold]).await?;
        until_held(&mut stopped.turn, &stopped.cue).await?;
        stopped.turn.cancel().await?;
        let _ = timeout(MOMENT, stopped.turn.end()).await;
        stopped.cue.let_go();
        stopped.turn.end().await?;
        played.is_answered("a prompt beside another session's turn")
    };
    let verdict = {
        tokio::pin!(turns);
        // Three moments are enough to wait out an agent that does one thing at a time.
        let is_patient =
            matches!(held.moment, Moment::Streaming | Moment::Asking | Moment::Running);
        let limit = if is_patient { first.client.peer.timeout() * 2 / 3 } else { SOON / 4 };
        let early = timeout(limit, &mut turns).await;
        held.release().await?;
        match early {
            Ok(verdict) => verdict,
            Err(_) if is_patient => turns.await.and(Err(Stop::timeout(
                "another session's turn, which waited for this one's end",
                limit,
            ))),
            Err(_) => turns.await,
        }
    };
    if verdict.as_ref().is_err_and(|stop| stop.kind == StopKind::Timeout) {
        let _ = held.running.turn.end().await;
    }
    cx.give("moment.3", verdict)?;
    let played = chat.finish(held.running).await?;
    cx.give("moment.3", played.is_answered("a turn beside another session's cancel"))
}

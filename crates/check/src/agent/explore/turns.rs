//! The turns of a walk's session.

use std::sync::Arc;
use std::time::Duration;

use interop_engine::{Message, RpcError, Stop, StopKind};
use interop_mock_model::{Call, Count, Cue, Step};
use interop_protocol::{content, method, permission};
use interop_transcript::path::to_uri;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::actions::{Answer, Reply};
use super::sessions::Tab;
use crate::agent::cases::model::answers::ENDINGS;
use crate::agent::cases::model::chat::{Played, making};
use crate::agent::cases::model::held::{Held, MOMENT, Moment};
use crate::agent::cases::model::moments::second_prompt;
use crate::agent::cases::prompts::IMAGE;
use crate::agent::errand::NOTES;
use crate::agent::host::Consent;
use crate::agent::subject::token;

/// What the verdicts call all that a session has been through.
const WALK: &str = "the actions before it";

impl Tab {
    /// A plain turn, which has to work, and to know the earlier ones.
    pub async fn prompt(&mut self) -> Result<(), Stop> {
        let cx = self.chat.cx.clone();
        if !self.has_mock() {
            let verdict = self.chat.client.short_turn(&self.chat.session).await;
            return cx
                .give("prompt.7", verdict.clone())
                .and(verdict.map(drop).map_err(unless_fatal));
        } else if std::mem::take(&mut self.has_other_model) {
            let played = self.chat.play(Vec::new()).await?;
            played.is_answered("the prompt").map_err(Stop::unexercised)?;
            return self.is_unchanged(&played);
        }
        let earlier = self.chat.past.clone();
        let played = self.chat.still_works(["moment.1", self.place.memory_rule()], WALK).await?;
        // What the agent has forgotten would be missed at every further prompt.
        self.chat.past.drain(
            ..if self.chat.is_remembered(&earlier, &played).is_ok() { 0 } else { earlier.len() },
        );
        self.is_unchanged(&played)
    }

    /// The model and the tools stay as they are until the client or the agent changes a setting.
    fn is_unchanged(&mut self, played: &Played) -> Result<(), Stop> {
        let (request, cx) = (&played.heard.request, self.chat.cx.clone());
        self.heed_announcements();
        let wrong = |seen: String, cause: &str| {
            Err(Stop::wrong(seen).because(cause).showing(&played.end.frame))
        };
        if let Some(model) =
            self.model.replace(request.model.clone()).filter(|it| *it != request.model)
        {
            cx.give(
                "setting.2",
                wrong(
                    format!(
                        "the model {model:?} became {:?}, unasked and unannounced",
                        request.model
                    ),
                    "the model changed",
                ),
            )?;
        }
        match std::mem::replace(&mut self.tools, request.tools.clone())
            .iter()
            .find(|it| !request.tools.contains(it))
        {
            Some(lost) => cx.give(
                "reopen.1",
                wrong(
                    format!("the model is no longer offered the tool {lost:?}"),
                    "a tool is gone",
                ),
            ),
            None => Ok(()),
        }
    }

    fn heed_announcements(&mut self) {
        let is_change = |it: &Arc<Message>| {
            it["params"]["update"]["sessionUpdate"]
                .as_str()
                .is_some_and(|kind| kind.starts_with("config") || kind.contains("mode"))
        };
        if self.chat.since_setup.drain().iter().any(is_change) {
            self.expect_changes();
        }
    }

    /// Takes the model of a turn with nothing odd in it for the one that is in force, unless that is known.
    fn learn_model(&mut self, cue: &Cue) {
        self.heed_announcements();
        self.model = self.model.take().or_else(|| Some(cue.heard()?.request.model.clone()));
    }

    /// A whole turn. The monitor judges it.
    pub async fn turn(&mut self, reply: Reply) -> Result<(), Stop> {
        let chat = &mut self.chat;
        let errand = || chat.errand(Consent::Allow);
        let (one, echo) =
            (|call| Step::Call(vec![call]), || Call::Shell(format!("echo {}", errand())));
        let blocks = match reply {
            Reply::Image => vec![content::image("image/png", IMAGE)],
            Reply::Link => vec![
                json!({"type": "resource_link", "name": NOTES, "uri": to_uri(&chat.put(NOTES, token())?)}),
            ],
            _ => Vec::new(),
        };
        let steps = match reply {
            Reply::Thought => vec![Step::Think(format!("Perhaps {}.", self.thought))],
            Reply::Command => vec![Step::Say(format!("Now {}.", token())), one(making(&errand()))],
            Reply::Commands => vec![Step::Call(vec![echo(), echo()])],
            Reply::FailedCommand => vec![one(Call::Shell(format!("cat {}.txt", errand())))],
            Reply::Read => vec![one(Call::Read(chat.put(NOTES, errand())?))],
            Reply::Write => vec![one(Call::Write {
                path: chat.path(&format!("{}.txt", errand())).display().to_string(),
                text: "ok".to_owned(),
            })],
            Reply::Plan => vec![one(Call::Plan(vec![format!("Look at {}", token())]))],
            Reply::UnknownTool => vec![one(Call::Tool {
                name: "no_such_tool".to_owned(),
                arguments: Default::default(),
            })],
            Reply::Long => {
                vec![Step::Count(Count { word: "é".repeat(30), times: 300, pause_ms: 0 })]
            }
            Reply::Image | Reply::Link => Vec::new(),
            Reply::Error => vec![Step::Error(400)],
            Reply::Ending(index) => ENDINGS[index].2(one(echo())),
        };
        let (running, before) = (chat.start_with(blocks, steps).await?, chat.past.len());
        let played = chat.finish(running).await?;
        // An agent may drop a turn that went wrong.
        chat.past.truncate(if matches!(reply, Reply::Ending(_)) { before } else { usize::MAX });
        // An image or a failure may call for another model.
        if matches!(reply, Reply::Command | Reply::Commands | Reply::Read | Reply::Write) {
            self.learn_model(&played.cue);
        }
        Ok(())
    }

    /// `None` if the turn ended without coming to that moment.
    pub async fn hold(&mut self, moment: Moment) -> Result<Option<Held>, Stop> {
        self.may_have_ended = false;
        match Held::reach(&mut self.chat, moment).await {
            Err(stop) if stop.kind == StopKind::Unexercised => Ok(None),
            held => held.inspect(|it| self.learn_model(&it.running.cue)).map(Some),
        }
    }

    /// Starts a turn with the user's words. It stands at the agent's first request or, if it is
    /// long or has none soon, wherever it is.
    pub async fn send(&mut self, words: &str, is_long: bool) -> Result<Option<Held>, Stop> {
        self.may_have_ended = true;
        let mut requests = self.chat.intercept(|_| true);
        let mut held = Held::of(&self.chat, self.chat.start_unscripted(words).await?, Moment::Sent);
        let turn = &mut held.running.turn;
        let output = async {
            match is_long {
                true => turn.first_output().await.map(drop),
                false => timeout(MOMENT, turn.end()).await.map_or(Ok(()), |end| end.map(drop)),
            }
        };
        tokio::select! {
            biased;
            Some(request) = requests.any_within(Duration::MAX, |_| true) => held.request = Some(request),
            output = output => output?,
        }
        self.chat.client.serve_rest(requests).await;
        Ok((!held.running.turn.is_over() || held.request.is_some()).then_some(held))
    }

    /// Lets a standing turn go on to its end.
    pub async fn finish(&mut self, mut held: Held, answer: Answer) -> Result<(), Stop> {
        let permission =
            held.request.as_ref().filter(|it| it.method() == Some(method::REQUEST_PERMISSION));
        let own = match (answer, permission) {
            (Answer::Reject, Some(request)) => {
                Some(Ok(permission::choose(&request["params"], "reject_once")))
            }
            (Answer::Dismiss, Some(_)) => Some(Ok(permission::cancelled())),
            (Answer::Error, _) => {
                Some(Err(RpcError::new(RpcError::INTERNAL, "The client could not do that")))
            }
            _ => None,
        };
        if answer == Answer::Always && !held.errand.is_empty() {
            self.chat.client.host.order(&held.errand, &self.chat.session, Consent::Always);
        }
        held.answer(own).await?;
        held.release().await?;
        if !held.running.word.is_empty() {
            return self.chat.finish(held.running).await.map(drop);
        }
        // The user's words may keep the agent busy for ever.
        match timeout(self.chat.client.peer.timeout() / 4, held.running.turn.end()).await {
            Ok(end) => end.map(drop),
            Err(_) => self.stop(Some(held), false).await,
        }
    }

    pub async fn prompt_meanwhile(&mut self, held: Held) -> Result<(), Stop> {
        second_prompt(&mut self.chat, held, "a second prompt").await
    }

    /// Cancels, or closes the session, with or without a standing turn.
    pub async fn stop(&mut self, held: Option<Held>, closes: bool) -> Result<(), Stop> {
        let (client, session) = (self.chat.client.clone(), self.chat.session.params(Value::Null));
        let Some(mut held) = held else {
            if closes {
                return self.close().await;
            }
            client.peer.notify(method::CANCEL, session).await?;
            // A cancel names no turn, so the agent must have read it before the next.
            return client.fence().await.map(drop);
        };
        let is_judged = !self.may_have_ended && !held.running.turn.is_over();
        held.running.turn.stopping();
        let closing = match closes {
            true => Some(client.peer.request(method::CLOSE, session).await?),
            false => client.peer.notify(method::CANCEL, session).await.map(|()| None)?,
        };
        let rule = if closes { "close.2" } else { "cancel.1" };
        let has_stopped = held.stops(&self.chat, rule).await?;
        if is_judged {
            held.judge_stop(&self.chat, rule, has_stopped).await?;
        }
        let (limit, turn) = (client.peer.timeout(), &mut held.running.turn);
        let end = timeout(limit, turn.end())
            .await
            .map_err(|_| Stop::timeout("the end of a stopped turn", limit))??;
        match closing {
            Some(mut closing) => self.closed(&*closing.response().await?),
            None if end.is("cancelled") && is_judged => Ok(()),
            None => client.fence().await.map(drop),
        }
    }
}

/// A hang or a death has had its verdict.
fn unless_fatal(stop: Stop) -> Stop {
    if stop.kind == StopKind::Blocked { stop } else { Stop::unexercised(stop) }
}

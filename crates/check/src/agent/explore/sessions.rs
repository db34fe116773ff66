//! A walk's session, and what can be done to it apart from its turns.

use interop_engine::{Message, Stop, StopKind};
use interop_protocol::{Capability, Reopen, method};
use serde_json::{Value, json};

use super::actions::{Category, Deed, Way};
use super::walker::Left;
use crate::agent::cases::model::chat::{Chat, Place};
use crate::agent::cases::model::reopening::{is_listed, is_replayed};
use crate::agent::cases::model::settings::Setting;
use crate::agent::client::Client;
use crate::agent::refusal::refused;
use crate::agent::subject::token;

pub(super) struct Tab {
    pub chat: Chat,
    pub is_open: bool,
    /// Where it was when it was last taken up, or is now if it is closed.
    pub place: Place,
    /// What the model reasons about in it.
    pub thought: String,
    /// We have done something by which the agent may end the standing turn as it likes.
    pub may_have_ended: bool,
    /// We have chosen another model, which need not be the mock.
    pub has_other_model: bool,
    /// The model and the tools of its last turns, unless they may have changed since.
    pub model: Option<String>,
    pub tools: Vec<String>,
    changes: usize,
}

impl Tab {
    pub fn new(chat: Chat) -> Self {
        let (may_have_ended, has_other_model, model, tools, changes) = Default::default();
        Self {
            chat,
            is_open: true,
            place: Place::Open,
            thought: token(),
            may_have_ended,
            has_other_model,
            model,
            tools,
            changes,
        }
    }

    pub fn has_mock(&self) -> bool {
        self.chat.cx.subject.model().is_some()
    }

    /// Whether the agent must have stored it: many store a session only with its first turn.
    fn has_past(&self) -> bool {
        self.has_mock() && !self.chat.past.is_empty()
    }

    /// A setting has been changed, here or in another session.
    pub fn expect_changes(&mut self) {
        (self.model, self.tools) = Default::default();
    }

    /// Its process or connection has ended, and this one has begun.
    pub fn move_to(&mut self, client: &Client) {
        (self.chat.client, self.is_open, self.place) = (client.clone(), false, Place::NewProcess);
        // A mode need not outlast its process.
        self.expect_changes();
    }

    pub async fn close(&mut self) -> Result<(), Stop> {
        let answer = self
            .chat
            .client
            .peer
            .call(method::CLOSE, self.chat.session.params(Value::Null))
            .await?;
        self.closed(&answer)
    }

    /// Takes the answer to a close.
    pub fn closed(&mut self, answer: &Message) -> Result<(), Stop> {
        self.is_open = false;
        self.place = if self.place == Place::Open { Place::Closed } else { self.place };
        self.expect_changes();
        self.chat.client.note_closed(&self.chat.session.id);
        let refusal = answer.result().is_none().then(|| refused(method::CLOSE, answer));
        refusal
            .map_or(Ok(()), |stop| self.chat.cx.give("close.1", Err(stop.clone())).and(Err(stop)))
    }

    /// A request that need not disturb a standing turn.
    pub async fn request(&mut self, deed: Deed, is_working: bool) -> Result<Left, Stop> {
        let (chat, has_past) = (&self.chat, self.has_past());
        match deed {
            Deed::Reopen(way) => return self.reopen(way, is_working).await,
            Deed::Set(category) => self.set(category).await?,
            Deed::List if has_past && self.place == Place::NewProcess => {
                chat.cx.give("reopen.3", is_listed(chat).await)?
            }
            Deed::List => {
                drop(chat.client.peer.call(method::LIST, json!({"cwd": chat.session.cwd})).await?)
            }
            _ => drop(
                chat.client
                    .peer
                    .call(method::SET_TITLE, chat.session.params(json!({"title": token()})))
                    .await?,
            ),
        }
        Ok(Left::Same)
    }

    async fn reopen(&mut self, way: Way, is_working: bool) -> Result<Left, Stop> {
        let is_owed = !self.is_open && self.place == Place::NewProcess && self.has_past();
        self.may_have_ended |= is_working;
        let place = if is_owed { Place::NewProcess } else { Place::Closed };
        match self.chat.reopen(way.into(), place, Value::Null).await {
            Ok(_) => self.is_open = true,
            Err(stop) if stop.kind == StopKind::Unexercised => {
                return Ok(if self.is_open { Left::Same } else { Left::Gone });
            }
            Err(stop) => return Err(stop),
        }
        if Reopen::from(way) == Reopen::WithReplay && self.has_past() && !is_working {
            let verdict = is_replayed(&mut self.chat, &self.thought);
            self.chat.cx.give("reopen.2", verdict)?;
        }
        Ok(Left::Same)
    }

    /// Goes through the values of a setting. With the user's own home folder it keeps the value
    /// that it has, since another could outlast the search.
    async fn set(&mut self, category: Category) -> Result<(), Stop> {
        let mut settings = Setting::all(&self.chat.session);
        settings.retain(|it| match &*it.category {
            "mode" => category == Category::Mode,
            "model" => category == Category::Model,
            _ => category == Category::Other,
        });
        let setting = settings
            .get(self.changes % settings.len().max(1))
            .ok_or_else(|| Stop::skipped("it has no such setting"))?;
        let values: Vec<_> =
            setting.others.iter().filter(|_| self.has_mock()).chain([&setting.current]).collect();
        let (method, params) = setting
            .change(&self.chat.session, values[self.changes / settings.len() % values.len()]);
        self.changes += 1;
        self.has_other_model |= category == Category::Model;
        self.chat.client.peer.call(method, params).await.map(drop)
    }

    /// The walk goes on in the fork.
    pub async fn fork(&mut self) -> Result<Left, Stop> {
        let chat = match self.chat.fork().await {
            Ok(chat) => chat,
            Err(stop) if stop.kind != StopKind::Wrong => return Err(stop),
            Err(stop) if self.has_past() => {
                return self.chat.cx.give("reopen.1", Err(stop)).map(|()| Left::Same);
            }
            Err(stop) => return Err(Stop::skipped(stop)),
        };
        let fork = Self {
            thought: self.thought.clone(),
            has_other_model: self.has_other_model,
            ..Self::new(chat)
        };
        Ok(Left::Parent(Box::new(std::mem::replace(self, fork))))
    }

    pub async fn delete(&mut self) -> Result<Left, Stop> {
        if self.is_open && self.chat.cx.subject.offers(Capability::Close) {
            self.close().await?;
        }
        let Chat { client, session, .. } = &self.chat;
        client.forget(&session.id);
        client.delete_session(&session.id).await.map(|()| Left::Gone)
    }
}

//! One walk's conversation with an agent. It goes on after a fault, with a new session or process.

use std::time::Duration;

use futures::future::join_all;
use interop_engine::{Stop, StopKind};
use interop_protocol::{Capability, method};
use serde_json::{Value, json};

use super::actions::{AgentWalker, Answer, Deed};
use super::sessions::Tab;
use crate::agent::cases::model::chat::Chat;
use crate::agent::cases::model::held::Held;
use crate::agent::client::Client;
use crate::agent::context::{Context, Pool};
use crate::explore::{Action, SLOTS, Walk};

/// No action has more waits than this, one after the other.
const WAITS: u32 = 3;

pub(super) struct Conversation<'a> {
    walker: &'a AgentWalker,
    walk: &'a Walk<'a>,
    cx: Context,
    client: Client,
    tabs: [Option<Tab>; SLOTS],
    /// The turn that stands in each session.
    held: [Option<Held>; SLOTS],
}

impl<'a> Conversation<'a> {
    pub async fn play(walker: &'a AgentWalker, walk: &'a Walk<'a>) {
        let pool = Pool::default();
        walker.subject.model().inspect(|model| model.forget_finished());
        let cx = Context::new(&walker.subject, &pool, walk.verdicts.clone());
        match cx.new_client().await {
            Ok(client) => {
                let (client, tabs, held) =
                    (client.within(walk.limit), Default::default(), Default::default());
                Self { walker, walk, cx: cx.clone(), client, tabs, held }.all().await;
            }
            Err(stop) => walk.end(&Err(stop)),
        }
        if let Err(outage) = cx.release(Ok(())).await {
            walk.end(&Err(outage));
        }
        pool.hang_up().await;
    }

    async fn all(mut self) {
        while let Some(action) = self.walk.next() {
            self.walk.begin(action, &self.client.peer);
            let (breaches, ending) =
                (self.walk.verdicts.breaches(), Box::pin(self.act(action)).await);
            let is_fault = |it: &&Stop| matches!(it.kind, StopKind::Timeout | StopKind::Closed);
            if let Some(stop) = ending.as_ref().err().filter(is_fault) {
                self.walk.blame("rpc.4", action, self.cx.explained(stop.clone()));
            }
            self.walk.end(&ending);
            match ending.map_err(|stop| stop.kind) {
                Ok(()) | Err(StopKind::Skipped | StopKind::Blocked) => {}
                Err(_)
                    if self.walk.verdicts.breaches() > breaches || self.client.peer.has_ended() =>
                {
                    self.tabs = Default::default();
                    if self.walk.has_more() {
                        self.restart(true).await.unwrap_or_else(|stop| self.walk.end(&Err(stop)));
                    }
                }
                Err(_) => self.give_up(action.slot).await,
            }
        }
        self.client.peer.label(crate::agent::CLEAN_UP);
        for slot in 0..SLOTS {
            self.give_up(slot).await;
        }
    }

    /// Leaves a session whose state is no longer known.
    async fn give_up(&mut self, slot: usize) {
        if let (Some(mut tab), Some(held)) = (self.tabs[slot].take(), self.held[slot].take()) {
            tab.may_have_ended = true;
            let ending = async {
                if held.is_released {
                    tab.finish(held, Answer::Usual).await
                } else {
                    tab.stop(Some(held), false).await
                }
            };
            let _ = tokio::time::timeout(self.walk.limit, Box::pin(ending)).await;
        }
    }

    async fn act(&mut self, Action { kind, slot }: Action) -> Result<(), Stop> {
        let deed = self.walker.deeds[kind];
        match deed {
            Deed::Restart | Deed::Kill => return self.restart(deed == Deed::Kill).await,
            Deed::Jitter(jitter) => {
                jitter.apply(&self.client.peer).await;
                return Ok(());
            }
            Deed::Set(_) => self.tabs.iter_mut().flatten().for_each(Tab::expect_changes),
            _ => {}
        }
        let mut held = self.held[slot].take();
        let (walker, walk, cx, client, place) =
            (self.walker, self.walk, &self.cx, &self.client, &mut self.tabs[slot]);
        let work = async {
            let tab = match place {
                Some(tab) => tab,
                None => place.insert(Tab::new(
                    Chat::on(cx, client.clone(), Value::Null).await.map_err(unless_refused)?,
                )),
            };
            tab.act(deed, &mut held, walker, walk).await
        };
        // A real model takes its time, and its turns have a limit of their own.
        let limit = if cx.subject.model().is_some() { walk.limit * WAITS } else { Duration::MAX };
        let others = join_all(self.held.iter_mut().flatten().map(Held::release));
        let done = tokio::time::timeout(limit, walk.patiently(work, others)).await;
        self.held[slot] = held;
        match done.unwrap_or_else(|_| Err(Stop::timeout("the agent to go on", limit)))? {
            Left::Same => {}
            Left::Gone => self.give_up(slot).await,
            Left::Parent(parent) if self.held[(slot + 1) % SLOTS].is_none() => {
                self.tabs[(slot + 1) % SLOTS] = Some(*parent)
            }
            Left::Parent(_) => {}
        }
        Ok(())
    }

    /// Ends the process or connection, whatever is under way in it, and opens another.
    async fn restart(&mut self, kills: bool) -> Result<(), Stop> {
        self.walk.untimed();
        if kills {
            self.client.peer.link().cut();
        }
        self.client.hang_up().await;
        let held = std::mem::take(&mut self.held).map(|it| it.is_some());
        self.client = self.cx.new_client().await?.within(self.walk.limit);
        let subject = &self.cx.subject;
        let can_reopen = subject.offers(Capability::Replay) || subject.offers(Capability::Resume);
        for (place, was_working) in self.tabs.iter_mut().zip(held) {
            // A server may go on with a real model's turn.
            place.take_if(|_| !can_reopen || was_working && subject.model().is_none());
            place.iter_mut().for_each(|tab| tab.move_to(&self.client));
        }
        Ok(())
    }
}

/// What an action leaves in its slot.
pub(super) enum Left {
    Same,
    Gone,
    /// A fork has taken the place of this session.
    Parent(Box<Tab>),
}

impl Tab {
    async fn act(
        &mut self,
        deed: Deed,
        held: &mut Option<Held>,
        walker: &AgentWalker,
        walk: &Walk<'_>,
    ) -> Result<Left, Stop> {
        let needs_rest = matches!(
            deed,
            Deed::Prompt
                | Deed::Turn(_)
                | Deed::Hold(_)
                | Deed::Send(_)
                | Deed::Fork
                | Deed::Delete
        );
        if let Some(turn) = held.take_if(|it| needs_rest || it.is_released) {
            self.finish(turn, Answer::Usual).await?;
        }
        if !self.is_open && !matches!(deed, Deed::Reopen(_) | Deed::Delete | Deed::List) {
            return Err(Stop::skipped("the session is closed"));
        }
        let no_turn = || Stop::skipped("no turn is under way");
        match deed {
            Deed::Prompt => self.prompt().await?,
            Deed::Turn(reply) => self.turn(reply).await?,
            Deed::Hold(moment) => *held = self.hold(moment).await?,
            Deed::Send(index) => *held = self.send(&walker.texts[index], index == 0).await?,
            Deed::Release(answer) => self.finish(held.take().ok_or_else(no_turn)?, answer).await?,
            Deed::PromptMeanwhile => {
                self.prompt_meanwhile(held.take().ok_or_else(no_turn)?).await?
            }
            Deed::Withdraw => {
                let turn = &held.as_ref().ok_or_else(no_turn)?.running.turn;
                self.chat
                    .client
                    .peer
                    .notify(method::CANCEL_REQUEST, json!({"requestId": turn.id()}))
                    .await?;
                self.may_have_ended = true;
            }
            Deed::Cancel => self.stop(held.take(), false).await?,
            Deed::Close => self.stop(held.take(), true).await?,
            Deed::Fork => return self.fork().await,
            Deed::Delete => return self.delete().await,
            Deed::Reopen(_) | Deed::List | Deed::Title | Deed::Set(_) => {
                let is_working = held.is_some();
                let own = join_all(held.iter_mut().map(Held::release));
                return walk.patiently(self.request(deed, is_working), own).await;
            }
            Deed::Restart | Deed::Kill | Deed::Jitter(_) => {}
        }
        Ok(Left::Same)
    }
}

/// An agent may have a limit on the number of its sessions.
fn unless_refused(stop: Stop) -> Stop {
    if stop.kind == StopKind::Wrong { Stop::skipped(stop) } else { stop }
}

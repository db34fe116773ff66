//! One walk's turn with a client. It ends at the first fault.

use std::sync::Arc;

use interop_engine::{Stop, StopKind, Watch};
use interop_protocol::{content, merged, method};
use serde_json::{Value, json};

use super::actions::{ClientWalker, Deed};
use super::services::{Expect, Services};
use crate::client::fence::{UNKNOWN, harmless_permission};
use crate::client::greeting::Greeting;
use crate::client::start::hold_turn;
use crate::client::sweep::Player;
use crate::client::turn::HeldTurn;
use crate::explore::{CASE, SLOTS, Walk};

const BURST: usize = 150;

pub(super) struct Turn<'a> {
    walker: &'a ClientWalker,
    walk: &'a Walk<'a>,
    held: HeldTurn,
    player: Player,
    /// What the client has sent since the last wait.
    arrived: Watch,
    services: Services<'a>,
    /// The id of each slot's open tool call.
    tools: [Option<String>; SLOTS],
    /// Gives each id and word a number of its own.
    count: usize,
    said: Vec<String>,
    /// We have sent something that a client may log.
    may_log: bool,
}

impl<'a> Turn<'a> {
    pub async fn play(walker: &'a ClientWalker, walk: &'a Walk<'a>) {
        let subject = Arc::new(walker.subject.apart(walk.verdicts.recorder(), walk.limit));
        let held = match Box::pin(hold_turn(&subject, Greeting::Plain, CASE)).await {
            Ok(held) => held,
            Err(stop) => return walk.end(&Err(Stop::blocked(stop))),
        };
        let (player, arrived) = (Player::new(&held, false).await, held.peer.watch());
        let (services, (tools, count, said, may_log)) =
            (Services::new(&held, walk), Default::default());
        let mut turn =
            Self { walker, walk, held, player, arrived, services, tools, count, said, may_log };
        if let Err(stop) = Box::pin(turn.all()).await {
            let last_words =
                turn.held.launch.last_words().pop().filter(|_| stop.kind == StopKind::Closed);
            let stop = Stop {
                detail: format!(
                    "{stop}{}",
                    last_words.map(|it| format!("; it said: {it}")).unwrap_or_default()
                ),
                ..stop
            };
            let rule = if matches!(stop.kind, StopKind::Timeout | StopKind::Closed) {
                "rpc.4"
            } else {
                "prompt.12"
            };
            let _ = walk.verdicts.give(rule, Err(stop));
            turn.held.abandon().await;
        }
    }

    async fn all(&mut self) -> Result<(), Stop> {
        let mut reason = None;
        while reason.is_none()
            && let Some(action) = self.walk.next()
        {
            self.walk.begin(action, &self.held.peer);
            let deed = self.walker.deeds[action.kind];
            reason = if let Deed::End(reason) = deed { Some(reason) } else { None };
            let ending = Box::pin(self.act(deed, action.slot)).await;
            self.walk.end(&ending);
            ending
                .or_else(|stop| if stop.kind == StopKind::Skipped { Ok(()) } else { Err(stop) })?;
        }
        self.held.peer.label(CASE);
        Box::pin(self.end(reason)).await
    }

    async fn act(&mut self, deed: Deed, slot: usize) -> Result<(), Stop> {
        if !self.held.is_open() && !self.held.peer.has_ended() {
            return Err(Stop::unexercised("the client has cancelled the turn"));
        }
        self.count += 1;
        let (held, version, name) =
            (self.held.clone(), self.held.version(), format!("Qw{}x", self.count));
        let tool = self.tools[slot].clone().ok_or_else(|| Stop::skipped("no tool call is open"));
        let change = |more: Value| {
            Ok::<_, Stop>(merged(
                json!({"sessionUpdate": "tool_call_update", "toolCallId": tool.clone()?}),
                more,
            ))
        };
        self.may_log |= matches!(
            deed,
            Deed::ReadMissing | Deed::UnknownRequest | Deed::UnknownNotification | Deed::Withdraw
        );
        match deed {
            Deed::Say => {
                self.said.push(name.clone());
                held.update(held.text_update(&format!("{name} é\n"))).await
            }
            Deed::Think => held.update(version.chunk("agent_thought_chunk", "thought", content::text("A thought. "))).await,
            Deed::Burst => {
                for _ in 0..BURST {
                    held.update(held.text_update(".")).await?;
                }
                Ok(())
            }
            Deed::Shape(index) => {
                let probe = &self.walker.probes[index];
                self.may_log |= probe.is_custom;
                for (method, params) in probe.ready(&held) {
                    match method {
                        method::UPDATE => held.notify(method, held.in_session(params)).await?,
                        _ => self.services.send(method, params, Expect::Served("shape.2")).await?,
                    }
                }
                Ok(())
            }
            Deed::ToolBegin if tool.is_ok() => Err(Stop::skipped("a tool call is open")),
            Deed::ToolBegin => {
                self.tools[slot] = Some(name.clone());
                held.update(version.tool_call(json!({"toolCallId": name, "title": "A sample", "kind": "execute", "status": "pending"}))).await
            }
            Deed::ToolRun => held.update(change(json!({"status": "in_progress"}))?).await,
            Deed::ToolOutput => held.update(change(json!({"content": [{"type": "content", "content": content::text("A sample.")}]}))?).await,
            Deed::ToolEnd(status) => {
                self.tools[slot] = None;
                held.update(change(json!({"status": status}))?).await
            }
            Deed::TerminalShow => {
                let terminal = json!({"type": "terminal", "terminalId": self.services.terminal(slot)?.id});
                held.update(change(json!({"content": [terminal]}))?).await
            }
            Deed::Ask => {
                let ordinary = harmless_permission(version, "Choose either option (does nothing)");
                let own = tool.map(|id| version.permission(json!({"toolCallId": id, "title": "A sample"}), ordinary["options"].clone()));
                self.services.send(method::REQUEST_PERMISSION, own.unwrap_or(ordinary), Expect::Served("flow.3")).await
            }
            Deed::UnknownRequest => self.services.send(UNKNOWN, json!({}), Expect::Any).await,
            Deed::UnknownNotification => held.notify(UNKNOWN, held.in_session(json!({}))).await,
            Deed::Wait | Deed::End(_) => self.wait().await,
            Deed::Jitter(jitter) => {
                jitter.apply(&held.peer).await;
                Ok(())
            }
            _ => self.services.act(deed, slot, &name).await,
        }
    }

    async fn wait(&mut self) -> Result<(), Stop> {
        self.services.collect(|it| it.is_due()).await?;
        let taken = self.player.is_taken(&self.held, !self.may_log, &[], || self.arrived.drain());
        self.services.patiently(taken).await
    }

    /// Leaves nothing open, as an agent must, and shows that the client ends its turn as usual.
    async fn end(&mut self, reason: Option<&'static str>) -> Result<(), Stop> {
        self.services.release_all().await?;
        self.wait().await?;
        let (held, verdicts) = (&self.held, &self.walk.verdicts);
        if let Some(reason) = reason.or((!self.walker.prints_all).then_some("end_turn")) {
            let fault = held.end(Ok(reason)).await.breakdown(&held.subject);
            return fault.map_or(Ok(()), |fault| Err(Stop::wrong(fault).timed()));
        }
        held.ends_as_usual().await.map_err(Stop::timed)?;
        let output: String =
            held.finish().await.output.chars().filter(char::is_ascii_alphanumeric).collect();
        let places: Vec<_> = self.said.iter().map(|word| output.find(word)).collect();
        // A client may print only the first message, or only the last.
        let is_whole = self.walker.prints_chunks
            && places.first().is_some_and(Option::is_some)
            && places.last().is_some_and(Option::is_some);
        match is_whole && !places.is_sorted() {
            true => verdicts.give(
                "flow.5",
                Err(Stop::wrong("the client's output lacks a chunk, or has it out of order")),
            ),
            false => verdicts.give("prompt.12", held.shows_updates("took every walk".to_owned())),
        }
    }
}

//! What a session is seen to do, and whether it still does once it was reached in another way.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use interop_engine::{Stop, StopKind};
use interop_mock_model::{Call, Step};
use serde_json::Value;
use tokio::time::sleep;

use super::chat::{Chat, making};
use super::{cancel_while_held, judge_cancelled, until_held};
use crate::agent::cases::mcp_server::McpServer;
use crate::agent::cases::settings::items;
use crate::agent::host::Consent;
use crate::agent::subject::token;
use crate::agent::turn_end::update_of;

/// An agent may connect its servers, and list its commands, after it has answered.
const BACKGROUND: Duration = Duration::from_secs(2);
const HAS_PICKERS: &str = "report its";
pub const KNOWS_FOLDER: &str = "tell the model its folder";
pub const HAS_COMMANDS: &str = "announce its commands";

/// What a session did, each in words that follow "it does not".
#[derive(Default, PartialEq)]
pub struct Abilities(BTreeSet<String>);

impl Abilities {
    /// Plays a turn with tools, and one that is cancelled. The error is why the first failed.
    pub async fn of(chat: &mut Chat, server: Option<&McpServer>) -> Result<Self, Stop> {
        let (errand, secret) = (chat.errand(Consent::Allow), token());
        let file = chat.put(&format!("{errand}.md"), &secret)?;
        let calls = [making(&errand), Call::Read(file)].map(|call| Step::Call(vec![call]));
        let played = chat.play(calls.to_vec()).await?;
        played.is_answered("a prompt with tools")?;
        if let Some(stop) = chat.client.host.progress(&errand).refusal() {
            return Err(stop);
        }
        let is_held = !chat.cx.knows_that_cancels_stall("cancel.1");
        let mut second = chat.start(is_held.then_some(Step::Hold).into_iter().collect()).await?;
        if is_held {
            until_held(&mut second.turn, &second.cue).await?;
            let was_stuck = cancel_while_held(&chat.client, &mut second.turn, &second.cue).await?;
            judge_cancelled(&chat.cx, "cancel.1", second.turn.end().await, was_stuck)?;
        }
        let last = chat.finish(second).await?;
        // A cancel names no turn, so the agent may still be acting on it.
        chat.client.settle().await?;

        let (version, setup, id) = (chat.client.version, &chat.session.setup, &chat.session.id);
        let news = chat.since_setup.drain();
        let reports: Vec<&Value> =
            news.iter().filter_map(|it| update_of(it, id)).chain([setup]).collect();
        let has_update = |kind: &str| played.updates().any(|(it, _)| it["sessionUpdate"] == kind);
        let folder = Path::new(&chat.session.cwd).file_name().unwrap_or_default().to_string_lossy();
        let seen = [
            ("ask for permission", played.permission_requests() > 0),
            ("run a command in its folder", chat.path(&format!("{errand}.txt")).exists()),
            ("read a file", played.heard.body.contains(&secret)),
            (
                "offer the model its own tools",
                played
                    .heard
                    .request
                    .tools
                    .iter()
                    .any(|it| server.and_then(|own| own.tool_in(&played.heard)) != Some(it)),
            ),
            ("send its answer", played.said.contains("That was")),
            ("use the client's terminal", played.uses("terminal")),
            ("use the client's files", played.uses("fs")),
            ("report its usage", has_update("usage_update")),
            ("give the model instructions", !played.heard.request.instructions.is_empty()),
            (
                KNOWS_FOLDER,
                folder.is_ascii() && played.heard.request.instructions.contains(&*folder),
            ),
            (
                "offer the tools of its MCP server",
                server.is_some_and(|it| it.is_offered(&last.heard)),
            ),
            (
                HAS_COMMANDS,
                reports.iter().any(|it| items(&it["availableCommands"]).next().is_some()),
            ),
            (&format!("{HAS_PICKERS} modes"), version.mode_in(setup).is_some()),
            (
                &format!("{HAS_PICKERS} config options"),
                reports.iter().any(|it| items(&it["configOptions"]).next().is_some()),
            ),
        ];
        Ok(Self(
            seen.into_iter().filter(|(_, does)| *does).map(|(what, _)| what.to_owned()).collect(),
        ))
    }

    /// Judges by `rule` whether a session, which `how` describes, still does all of this.
    pub async fn are_kept(
        &self,
        chat: &mut Chat,
        server: Option<&McpServer>,
        [rule, how]: [&str; 2],
    ) -> Result<(), Stop> {
        let cx = chat.cx.clone();
        let mut now = Self::default();
        for is_retry in [false, true] {
            if is_retry {
                sleep(BACKGROUND).await;
            }
            match Self::of(chat, server).await {
                Ok(seen) => now.0.extend(seen.0),
                Err(stop) if stop.kind == StopKind::Wrong => {
                    return cx.give(
                        rule,
                        Err(Stop { detail: format!("{stop}; this was {how}"), ..stop }),
                    );
                }
                Err(stop) => return Err(stop),
            }
            if self.0.is_subset(&now.0) {
                return cx.give(rule, Ok("it could do all that a new session can".to_owned()));
            }
        }
        for lost in self.0.difference(&now.0) {
            let stop = Stop::wrong(format!("{how}, it does not {lost}, as a new session does"));
            cx.give(rule, Err(stop.because(format!("does not {lost}"))))?;
        }
        Ok(())
    }

    /// Without one ability.
    pub fn but(mut self, ability: &str) -> Self {
        self.0.remove(ability);
        self
    }

    /// Without what a client already knows of a session that it has open.
    pub fn in_turns(mut self) -> Self {
        self.0.retain(|it| !it.starts_with(HAS_PICKERS) && it != HAS_COMMANDS);
        self
    }
}

/// A turn that fails in a new session shows nothing of any other.
pub fn without_control(stop: Stop) -> Stop {
    if stop.kind == StopKind::Wrong {
        Stop::unexercised(format!("in a new session, {stop}"))
    } else {
        stop
    }
}

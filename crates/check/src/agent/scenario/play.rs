//! Leads an agent through a scenario: its connections and sessions, and a prompt in each turn.

use std::path::Path;

use interop_engine::{Stop, StopKind, Watch};
use interop_input::Place;
use interop_protocol::Reopen;
use serde_json::{Value, json};

use super::format::{Opening, ScenarioTurn};
use super::prompt::Prompt;
use super::{Scenario, at, calls, verify};
use crate::agent::client::{Client, Session};
use crate::agent::context::Context;
use crate::agent::{files, replay};

pub async fn scenario(scenario: &Scenario, cx: &Context) -> Result<(), Stop> {
    let mut play = Play { scenario, cx, client: connect(scenario, cx, false).await? };
    let mut current = None;
    for (index, turn) in scenario.file.turns.iter().enumerate() {
        let place = scenario.root.key("turns").index(index);
        let session = play.open(turn, current, &place).await?;
        let limit = scenario.turn_limit(cx.subject.settings.turn_timeout);
        Prompt::new(&play.client, &session, turn, &place).play(limit).await?;
        current = Some(session);
    }
    Ok(())
}

/// The values of a turn's variables.
pub fn scope(session: &Session) -> Value {
    json!({"cwd": session.cwd, "sessionId": session.id})
}

async fn connect(scenario: &Scenario, cx: &Context, is_fresh: bool) -> Result<Client, Stop> {
    match &scenario.file.client_capabilities {
        Some(capabilities) => {
            let client = cx.untouched(capabilities.clone().into(), None).await?;
            client.greet().await.map(|_| client)
        }
        None if is_fresh => cx.new_client().await,
        None => cx.client().await,
    }
}

struct Play<'a> {
    scenario: &'a Scenario,
    cx: &'a Context,
    client: Client,
}

impl Play<'_> {
    /// The session that a turn is played in.
    async fn open(
        &mut self,
        turn: &ScenarioTurn,
        earlier: Option<Session>,
        place: &Place,
    ) -> Result<Session, Stop> {
        let here = |stop| at(&place.key("session"), stop);
        if let Some(earlier) = earlier.as_ref().filter(|_| turn.reconnect) {
            self.reconnect(earlier).await.map_err(here)?;
        }
        let (way, session) = match (turn.session.map(Opening::way), earlier) {
            (None, Some(session)) => return Ok(session),
            (Some(Some(way)), Some(session)) => (way, session),
            _ => return self.new_session().await.map_err(here),
        };
        let mut reopened = self.reopen(way, &session).await;
        // An agent need not reopen a session on the connection that has it open.
        if !turn.reconnect && reopened.as_ref().is_err_and(|stop| stop.kind == StopKind::Wrong) {
            self.reconnect(&session).await.map_err(here)?;
            reopened = self.reopen(way, &session).await;
        }
        let (mut watch, place) = (reopened.map_err(here)?, place.key("replay"));
        replay::awaited(&self.cx.subject, &mut watch, |seen| {
            verify(&turn.replay, &place, &calls(seen, &session.id), &scope(&session))
        })
        .await?;
        Ok(session)
    }

    async fn new_session(&self) -> Result<Session, Stop> {
        let cwd = self.cx.subject.new_cwd()?;
        for (path, text) in &self.scenario.file.files {
            let file = json!({"path": Path::new(&cwd).join(path), "content": text});
            files::write(Path::new(&cwd), &file).map_err(|error| {
                Stop::blocked(format!("cannot write {path}: {}", error.0["message"]))
            })?;
        }
        self.client.session_with(json!({"cwd": cwd})).await
    }

    async fn reconnect(&mut self, session: &Session) -> Result<(), Stop> {
        self.client.forget(&session.id);
        self.client.tidy().await;
        self.client.hang_up().await;
        self.client = connect(self.scenario, self.cx, true).await?;
        self.client.keep(&session.id);
        Ok(())
    }

    /// Takes a session up again. The watch has all that came since.
    async fn reopen(&self, way: Reopen, session: &Session) -> Result<Watch, Stop> {
        let watch = self.client.peer.watch();
        self.client.reopens(session, way, Value::Null).await?;
        self.client.settle().await?;
        Ok(watch)
    }
}

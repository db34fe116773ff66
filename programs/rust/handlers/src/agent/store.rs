//! The sessions of the process, and their history. Both are bounded: the oldest goes first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;
use std::path::PathBuf;
use std::sync::Arc;

use agent_client_protocol::v1::schema::SessionId;
use agent_client_protocol::{Error, ErrorCode, Result};
use interop_process::Tree;
use serde_json::json;
use uuid::Uuid;

use super::settings::Settings;
use super::turn::Turns;
use super::v2::Work;

const MAX_SESSIONS: usize = 65_536;

/// For all sessions together. It holds the catalogue's largest prompt.
const MAX_HISTORY_BYTES: usize = 16 * 1024 * 1024;

/// Charged on top of a prompt's text. It also bounds the messages that a replay queues at once.
const PROMPT_OVERHEAD_BYTES: usize = 512;

#[derive(Debug)]
pub(super) struct Session {
    pub id: SessionId,
    pub cwd: PathBuf,
    pub settings: Settings,
    pub turns: Turns,
    /// What a v2 prompt has started.
    pub work: Option<Box<Work>>,
    /// When it was created or last prompted, by the store's clock.
    pub active: u64,
    pub mcp_servers: Vec<Tree>,
    /// It takes no request until it is loaded or resumed.
    pub closed: bool,
    /// Its prompts, in v1 only the echoed ones. The answers follow from them.
    pub history: VecDeque<Remembered>,
}

/// A prompt in a session's history.
#[derive(Debug, Clone)]
pub(super) struct Remembered {
    /// When it came, by the store's clock. Its message ids follow from this.
    pub number: u64,
    /// Its content blocks, as JSON.
    pub blocks: Arc<str>,
    /// Its `idempotencyKey`.
    pub key: Option<Arc<str>>,
    /// The text of a v1 directive's answer. An echo follows from the prompt.
    pub said: Option<Arc<str>>,
}

#[derive(Debug)]
pub(super) struct Store {
    /// An id is this and a number, so that the ids of another process are unknown here.
    prefix: String,
    created: u64,
    /// Counts the sessions and the prompts.
    clock: u64,
    sessions: BTreeMap<u64, Session>,
    /// The session and the cost of each remembered prompt, oldest first.
    ledger: VecDeque<(u64, usize)>,
    history_bytes: usize,
}

impl Store {
    pub fn new() -> Self {
        Self {
            prefix: format!("sess-{:08x}-", Uuid::new_v4().as_fields().0),
            created: 0,
            clock: 0,
            sessions: BTreeMap::new(),
            ledger: VecDeque::new(),
            history_bytes: 0,
        }
    }

    pub fn create(&mut self, cwd: PathBuf, settings: Settings) -> &mut Session {
        if self.sessions.len() >= MAX_SESSIONS {
            self.sessions.pop_first();
        }
        self.created += 1;
        self.clock += 1;
        self.sessions.entry(self.created).or_insert(Session {
            id: SessionId::new(format!("{}{}", self.prefix, self.created)),
            cwd,
            settings,
            turns: Turns::default(),
            work: None,
            active: self.clock,
            mcp_servers: Vec::new(),
            closed: false,
            history: VecDeque::new(),
        })
    }

    /// The session with this id, closed or not.
    pub fn any(&mut self, id: &SessionId) -> Result<&mut Session> {
        let session = self.number(&id.0).and_then(|number| self.sessions.get_mut(&number));
        session.ok_or_else(|| not_found(id))
    }

    /// The session with this id, unless it is closed.
    pub fn open(&mut self, id: &SessionId) -> Result<&mut Session> {
        self.any(id)
            .and_then(|session| if session.closed { Err(not_found(id)) } else { Ok(session) })
    }

    pub fn remove(&mut self, id: &SessionId) {
        self.number(&id.0).and_then(|number| self.sessions.remove(&number));
    }

    /// The sessions that were created after the one with id `cursor`, or all. That one may have
    /// been deleted since. `None` if this process never gave out such an id.
    pub fn after(&self, cursor: Option<&str>) -> Option<impl Iterator<Item = &Session>> {
        let last = cursor.map_or(Some(0), |id| self.number(id))?;
        Some(self.sessions.range((Bound::Excluded(last), Bound::Unbounded)).map(|(_, s)| s))
    }

    /// The sessions that were last active before `cursor`, or all, with the latest first. `None`
    /// if this process cannot have given out that cursor.
    pub fn by_activity(&self, cursor: Option<&str>) -> Option<Vec<&Session>> {
        let before = cursor.map_or(Some(u64::MAX), |cursor| {
            let time = cursor.strip_prefix(&self.prefix)?.strip_prefix("before-")?;
            time.parse().ok().filter(|time| *time <= self.clock)
        })?;
        let mut sessions: Vec<_> = self.sessions.values().filter(|s| s.active < before).collect();
        sessions.sort_unstable_by_key(|session| Reverse(session.active));
        Some(sessions)
    }

    /// The cursor with which [`by_activity`](Self::by_activity) goes on after this session.
    pub fn cursor_after(&self, session: &Session) -> String {
        format!("{}before-{}", self.prefix, session.active)
    }

    /// Adds a prompt to a session's history, and returns its number. Of one that is too large,
    /// only the key stays. `said` is the agent's answer, unless that is an echo.
    pub fn remember(
        &mut self,
        id: &SessionId,
        blocks: Arc<str>,
        key: Option<Arc<str>>,
        said: Option<Arc<str>>,
    ) -> u64 {
        self.clock += 1;
        let overhead =
            key.iter().chain(&said).map(|it| it.len()).sum::<usize>() + PROMPT_OVERHEAD_BYTES;
        let fits = blocks.len() + overhead <= MAX_HISTORY_BYTES;
        let Some(number) = self.number(&id.0) else { return self.clock };
        let Some(session) = self.sessions.get_mut(&number) else { return self.clock };
        session.active = self.clock;
        if fits || key.is_some() {
            let blocks = if fits { blocks } else { "[]".into() };
            let cost = blocks.len() + overhead;
            session.history.push_back(Remembered { number: self.clock, blocks, key, said });
            self.charge(number, cost);
        }
        self.clock
    }

    fn charge(&mut self, number: u64, cost: usize) {
        self.ledger.push_back((number, cost));
        self.history_bytes += cost;
        while self.history_bytes > MAX_HISTORY_BYTES
            && let Some((number, cost)) = self.ledger.pop_front()
        {
            self.history_bytes -= cost;
            if let Some(Session { history, .. }) = self.sessions.get_mut(&number) {
                history.pop_front();
                history.shrink_to(history.len().next_power_of_two() * 2);
            }
        }
    }

    fn number(&self, id: &str) -> Option<u64> {
        let digits = id.strip_prefix(&self.prefix).filter(|rest| !rest.starts_with(['0', '+']))?;
        digits.parse().ok().filter(|number| *number <= self.created)
    }
}

fn not_found(id: &SessionId) -> Error {
    Error::new(ErrorCode::RESOURCE_NOT_FOUND, "Session not found").data(json!({"sessionId": id}))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create(store: &mut Store) -> SessionId {
        store.create("/".into(), Settings::default()).id.clone()
    }

    #[test]
    fn the_oldest_session_makes_room() {
        let mut store = Store::new();
        let ids: Vec<_> = (0..=MAX_SESSIONS).map(|_| create(&mut store)).collect();
        assert!(store.any(&ids[0]).is_err());
        assert!(store.any(&ids[1]).is_ok());
    }

    #[test]
    fn the_oldest_prompt_of_any_session_makes_room() {
        let mut store = Store::new();
        let (old, new) = (create(&mut store), create(&mut store));
        let half: Arc<str> = "x".repeat(MAX_HISTORY_BYTES / 2).into();
        store.remember(&old, half.clone(), None, None);
        store.remember(&old, "kept".into(), None, None);
        store.remember(&new, half, None, None);
        store.remember(&new, "x".repeat(MAX_HISTORY_BYTES).into(), None, None);
        let kept = store.any(&old).unwrap().history.iter().map(|prompt| &*prompt.blocks);
        assert_eq!(kept.collect::<Vec<_>>(), ["kept"]);
        assert_eq!(store.any(&new).unwrap().history.len(), 1);
    }
}

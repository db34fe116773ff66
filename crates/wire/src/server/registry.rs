//! The open HTTP connections by id, and the freeing of those that their clients have left.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::HeaderValue;

use super::mailbox::Mailbox;
use crate::{Closing, lock};

/// With more connections than this that have no open stream, each gets only `CROWDED_WAIT`. A crowd
/// of clients that vanish then costs seconds' worth of connections, not a minute's.
const CROWD: usize = 1024;
const CROWDED_WAIT: Duration = Duration::from_secs(5);

#[derive(Clone, Default)]
pub(super) struct Registry(Arc<Mutex<HashMap<HeaderValue, Arc<Mailbox>>>>);

/// Forgets a connection when dropped.
pub(super) struct Entry(Registry, HeaderValue);

impl Registry {
    pub fn get(&self, id: &HeaderValue) -> Option<Arc<Mailbox>> {
        lock(&self.0).get(id).filter(|mailbox| mailbox.is_open()).cloned()
    }

    pub fn insert(&self, id: HeaderValue, mailbox: Arc<Mailbox>) -> Entry {
        lock(&self.0).insert(id.clone(), mailbox);
        Entry(self.clone(), id)
    }

    /// Closes abandoned connections, for as long as it is polled.
    pub async fn reap(&self, abandon_after: Duration) {
        loop {
            tokio::time::sleep(abandon_after.min(CROWDED_WAIT) / 4).await;
            let unattended: Vec<_> = lock(&self.0)
                .values()
                .filter_map(|mailbox| Some((mailbox.unattended_for()?, Arc::clone(mailbox))))
                .collect();
            let crowded = unattended.len() > CROWD;
            let limit = if crowded { abandon_after.min(CROWDED_WAIT) } else { abandon_after };
            for (_, mailbox) in unattended.iter().filter(|(time, _)| *time >= limit) {
                mailbox.client_left(Closing::because("abandoned: no open stream and no request"));
            }
        }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        if let Some(mailbox) = lock(&self.0.0).remove(&self.1) {
            mailbox.close();
        }
    }
}

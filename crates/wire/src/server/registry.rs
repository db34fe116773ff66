//! The open HTTP connections by id, and the freeing of those that their clients have left.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::HeaderValue;

use super::mailbox::Mailbox;
use crate::{Closing, lock};

/// When more than `size` connections have no open stream, each gets only `wait`. A crowd of clients
/// that vanish then costs a few seconds' worth of connections, not a minute's.
struct Crowd {
    had_stream: bool,
    size: usize,
    wait: Duration,
}

/// Ten thousand clients that arrive at once can take many seconds to open their first stream, so
/// it takes far more of those to make a crowd.
const CROWDS: [Crowd; 2] = [
    Crowd { had_stream: true, size: 1024, wait: Duration::from_secs(1) },
    Crowd { had_stream: false, size: 16_384, wait: Duration::from_secs(5) },
];
const SWEEP: Duration = Duration::from_millis(250);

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
            tokio::time::sleep(SWEEP.min(abandon_after / 4)).await;
            for Crowd { had_stream, size, wait } in CROWDS {
                let unattended: Vec<_> = lock(&self.0)
                    .values()
                    .filter_map(|it| Some((it.unattended_for(had_stream)?, Arc::clone(it))))
                    .collect();
                let limit =
                    if unattended.len() > size { abandon_after.min(wait) } else { abandon_after };
                for (_, mailbox) in unattended.iter().filter(|(time, _)| *time >= limit) {
                    let reason = "abandoned: no open stream and no request";
                    mailbox.client_left(Closing::because(reason));
                }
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

//! The open HTTP connections by id, and the freeing of those that their clients have left.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use http::HeaderValue;

use super::mailbox::Mailbox;
use crate::{Closing, lock};

/// When more than `size` connections have no open stream, each gets only `wait`. A crowd of clients
/// that vanish then costs a few seconds' worth of connections, not a minute's.
struct IdleLimit {
    had_stream: bool,
    size: usize,
    wait: Duration,
}

/// Ten thousand clients that arrive at once can take many seconds to open their first stream, so
/// it takes far more of those to make a crowd.
const CROWDS: [IdleLimit; 2] = [
    IdleLimit { had_stream: true, size: 1024, wait: Duration::from_secs(1) },
    IdleLimit { had_stream: false, size: 16_384, wait: Duration::from_secs(5) },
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

    /// The open connection that was made last.
    pub fn newest(&self) -> Option<Arc<Mailbox>> {
        lock(&self.0).values().filter(|it| it.is_open()).max_by_key(|it| it.made).cloned()
    }

    pub fn insert(&self, id: HeaderValue, mailbox: Arc<Mailbox>) -> Entry {
        lock(&self.0).insert(id.clone(), mailbox);
        Entry(self.clone(), id)
    }

    /// Closes abandoned connections, for as long as it is polled.
    pub async fn reap(&self, abandon_after: Duration) {
        loop {
            tokio::time::sleep(SWEEP.min(abandon_after / 4)).await;
            self.sweep(Instant::now(), abandon_after);
        }
    }

    fn sweep(&self, now: Instant, abandon_after: Duration) {
        for IdleLimit { had_stream, size, wait } in CROWDS {
            let unattended: Vec<_> = lock(&self.0)
                .values()
                .filter_map(|it| Some((now - it.unattended_since(had_stream)?, Arc::clone(it))))
                .collect();
            let limit =
                if unattended.len() > size { abandon_after.min(wait) } else { abandon_after };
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

#[cfg(test)]
mod tests {
    use interop_transcript::{Recorder, Side, Stream, Transport};

    use super::*;
    use crate::connection::Shared;

    fn connect(registry: &Registry, number: usize, had_stream: bool) -> (Arc<Mailbox>, Entry) {
        let (shared, _) = Shared::open(&Recorder::default(), Transport::Http, Side::Agent, "");
        let (mailbox, _) = Mailbox::new(shared, "0");
        if had_stream {
            mailbox.attach(&Stream::Connection);
            mailbox.detach(&Stream::Connection);
        }
        (Arc::clone(&mailbox), registry.insert(number.into(), mailbox))
    }

    #[test]
    fn only_a_crowd_is_freed_early_and_only_after_its_wait() {
        let day = Duration::from_secs(86_400);
        for (had_stream, size, seconds) in [(true, 1024, 1), (false, 16_384, 5)] {
            let (registry, began) = (Registry::default(), Instant::now());
            let wait = Duration::from_secs(seconds);
            let (listening, _entry) = connect(&registry, size + 1, true);
            listening.attach(&Stream::Connection);
            let (other_kind, _entry) = connect(&registry, size + 2, !had_stream);
            let mut crowd: Vec<_> = (0..size).map(|n| connect(&registry, n, had_stream)).collect();
            let open = |crowd: &[(Arc<Mailbox>, Entry)], at| {
                registry.sweep(at, day);
                crowd.iter().filter(|(mailbox, _)| mailbox.is_open()).count()
            };
            assert_eq!(open(&crowd, Instant::now() + wait), size);
            crowd.push(connect(&registry, size, had_stream));
            assert_eq!(open(&crowd, began + wait - Duration::from_millis(1)), size + 1);
            assert_eq!(open(&crowd, Instant::now() + wait), 0);
            assert!(listening.is_open() && other_kind.is_open());
        }
    }
}

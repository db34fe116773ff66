//! What all the clients of a fleet write to.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use interop_report::shortened;
use interop_transcript::Masker;
use interop_wire::Endpoint;

use crate::{Fault, FaultKind, Faults, Tally, Timings};

const DETAIL_CHARS: usize = 400;

#[derive(Debug, Clone)]
pub(crate) struct SharedTotals(Arc<Mutex<Totals>>);

#[derive(Debug, Default)]
pub(crate) struct Totals {
    pub tally: Tally,
    pub faults: Faults,
    /// How long each client took to get its session.
    pub startups: Timings,
    pub closes: Timings,
    /// Clients that have their session.
    pub opened: u64,
    pub sent: u64,
    /// From the start of prompting until the last prompt went out.
    pub sending: Duration,
    /// Prompts of an open loop that we sent late, though their session was free.
    pub delayed: u64,
    /// Turns whose answer overtook one of their updates.
    pub overtaken: u64,
    /// Turns whose end does not say `end_turn`.
    pub cut_short: u64,
    /// Frames that are no JSON-RPC message.
    pub unreadable: u64,
    pub(super) masker: Masker,
    /// The server, if all the clients share one socket to it, and their number.
    pub(super) sharing: Option<(Endpoint, usize)>,
}

impl Totals {
    /// Why a client may have timed out, if the clients need more streams than their socket has.
    fn stream_shortage(&self) -> Option<String> {
        let (server, clients) = self.sharing.as_ref()?;
        // Each client keeps two streams open, so with no more than those no POST gets through.
        let limit = server.stream_limit().filter(|limit| *limit <= 2 * clients)?;
        Some(format!(
            "; the server allows {limit} HTTP/2 streams on a socket, and {clients} clients need {}: \
             raise its limit, or use --http2 in place of --shared",
            3 * clients
        ))
    }
}

impl SharedTotals {
    pub fn new(masker: Masker) -> Self {
        Self(Arc::new(Mutex::new(Totals { masker, ..Totals::default() })))
    }

    pub fn lock(&self) -> MutexGuard<'_, Totals> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn client_ready(&self, after: Duration) {
        let mut totals = self.lock();
        totals.opened += 1;
        totals.startups.record(after);
    }

    /// Counts this many clients as stopped.
    pub fn fault(&self, fault: &Fault, clients: usize) {
        let mut totals = self.lock();
        let mut detail = shortened(&totals.masker.text(&fault.detail), DETAIL_CHARS).into_owned();
        detail.extend(totals.stream_shortage().filter(|_| fault.kind == FaultKind::Timeout));
        let fault = fault.kind.because(detail);
        for _ in 0..clients {
            totals.faults.add(fault.clone());
            totals.tally.error(Instant::now());
        }
    }
}

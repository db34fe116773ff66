//! Ports that no other scenario is given, in this run or another.
//!
//! A scenario owns a block by listening on its last port. The system frees that claim however the
//! run ends, and every user and checkout on the machine sees it.

use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;

use tokio::net::TcpSocket;

/// Linux gives out ports from 32768 up to outgoing connections, and macOS from 49152.
const USUAL: Range<u16> = 20_000..32_700;
const BLOCK: u16 = 100;

pub struct Ports {
    pub scenario: u16,
    pub tap: u16,
    pub range: Range<u16>,
    _claim: TcpListener,
}

impl Ports {
    /// Claims the first free block at or above `base`.
    pub fn claim(base: Option<u16>) -> Result<Self, String> {
        let all = base.map_or(USUAL, |base| base..base.saturating_add(USUAL.end - USUAL.start));
        let block = |first: u16| {
            let range = first..first.checked_add(BLOCK - 1)?;
            let claim = TcpListener::bind((Ipv4Addr::LOCALHOST, range.end)).ok()?;
            let mut free = range.clone().filter(|port| is_free(*port));
            Some(Self { scenario: free.next()?, tap: free.next()?, range, _claim: claim })
        };
        let found = all.clone().step_by(BLOCK.into()).find_map(block);
        found.ok_or_else(|| format!("no block of ports is free from {} to {}", all.start, all.end))
    }
}

/// Binds without `SO_REUSEADDR`, as some servers do, so a port with closing connections is taken.
fn is_free(port: u16) -> bool {
    TcpSocket::new_v4().and_then(|socket| socket.bind((Ipv4Addr::LOCALHOST, port).into())).is_ok()
}

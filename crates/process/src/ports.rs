//! Ports for a child to listen on, which nobody else is given meanwhile, in this run or another.
//!
//! A port that the system chose will not do: once it is let go for the child, any server that asks
//! for a free port may get it. So blocks lie below the system's own range, and each is owned by
//! listening on its last port. The system frees that claim however the run ends, and every user and
//! checkout on the machine sees it.

use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;

use tokio::net::TcpSocket;

/// Linux gives out ports from 32768 up, and macOS and Windows from 49152.
const USUAL: Range<u16> = 20_000..32_700;
const BLOCK: u16 = 100;

/// A block of loopback ports, which is ours until it is dropped.
pub struct Ports {
    /// Two of its ports that are not in use.
    pub free: [u16; 2],
    /// All of them.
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
            Some(Self { free: [free.next()?, free.next()?], range, _claim: claim })
        };
        let found = all.clone().step_by(BLOCK.into()).find_map(block);
        found.ok_or_else(|| format!("no block of ports is free from {} to {}", all.start, all.end))
    }
}

/// Binds without `SO_REUSEADDR`, as some servers do, so a port with closing connections is taken.
fn is_free(port: u16) -> bool {
    let bound = TcpSocket::new_v4().and_then(|socket| {
        socket.bind((Ipv4Addr::LOCALHOST, port).into())?;
        // A process that another thread forks just now holds this socket until it execs.
        socket.set_reuseaddr(true)
    });
    bound.is_ok()
}

//! A socket between processes of this machine. It is a file, so it crosses network namespaces.

use std::io;
use std::path::Path;

use tokio::net::{UnixListener, UnixStream};

/// The end that waits for connections.
#[derive(Debug)]
pub struct Listener(UnixListener);

impl Listener {
    /// Listens, and gives the address for [`connect`]. It may make a file in `folder`.
    pub fn bind(folder: &Path) -> io::Result<(Self, String)> {
        let path = folder.join("socket");
        Ok((Self(UnixListener::bind(&path)?), path.display().to_string()))
    }

    /// The next connection.
    pub async fn accept(&self) -> io::Result<UnixStream> {
        Ok(self.0.accept().await?.0)
    }
}

/// Opens a connection that blocks.
pub fn connect(address: &str) -> io::Result<std::os::unix::net::UnixStream> {
    std::os::unix::net::UnixStream::connect(address)
}

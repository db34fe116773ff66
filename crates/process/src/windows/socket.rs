//! A socket between processes of this machine. It is a loopback port, which any user can reach.

use std::io;
use std::net::Ipv4Addr;
use std::path::Path;

use tokio::net::{TcpListener, TcpStream};

/// The end that waits for connections.
#[derive(Debug)]
pub struct Listener(TcpListener);

impl Listener {
    /// Listens, and gives the address for [`connect`].
    pub fn bind(_folder: &Path) -> io::Result<(Self, String)> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?.to_string();
        Ok((Self(TcpListener::from_std(listener)?), address))
    }

    /// The next connection.
    pub async fn accept(&self) -> io::Result<TcpStream> {
        let (stream, _) = self.0.accept().await?;
        stream.set_nodelay(true)?;
        Ok(stream)
    }
}

/// Opens a connection that blocks.
pub fn connect(address: &str) -> io::Result<std::net::TcpStream> {
    let stream = std::net::TcpStream::connect(address)?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

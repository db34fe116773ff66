//! `--shared` against a server that allows few HTTP/2 streams.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use super::load;
use super::server::{ECHOING, agent};

const MAX_CONCURRENT_STREAMS: [u8; 2] = [0, 3];

/// Relays one socket to this server, and lowers the stream limit in its SETTINGS.
fn limited(url: &str, streams: u32) -> String {
    let upstream = url.split('/').nth(2).unwrap().to_owned();
    let front = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/acp", front.local_addr().unwrap());
    thread::spawn(move || -> io::Result<u64> {
        let (mut client, mut server) = (front.accept()?.0, TcpStream::connect(upstream)?);
        let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
        thread::spawn(move || io::copy(&mut from, &mut to));
        let mut head = [0; 9];
        server.read_exact(&mut head)?;
        let mut settings = vec![0; head[2].into()];
        server.read_exact(&mut settings)?;
        for setting in settings.chunks_mut(6).filter(|it| it[..2] == MAX_CONCURRENT_STREAMS) {
            setting[2..].copy_from_slice(&streams.to_be_bytes());
        }
        client.write_all(&[&head[..], &settings].concat())?;
        io::copy(&mut server, &mut client)
    });
    url
}

#[test]
fn a_timeout_names_the_limit_only_if_the_clients_have_met_it() {
    let flags = "--shared --clients 4 --prompts 1 --timeout 2 --url";
    let sound = agent(ECHOING, async |turn| {
        turn.echo().await;
        turn.end().await;
    });
    let ran = load(flags, &[&limited(&sound.urls[0], 7)]);
    ran.exits(1).says("allows 7 HTTP/2 streams on a socket, and 4 clients need 12");

    let silent = agent(ECHOING, async |_| {});
    load(flags, &[&limited(&silent.urls[0], 12)]).exits(1).never_says("HTTP/2 streams");
}

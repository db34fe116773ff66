//! The mock over real sockets, in each of its APIs.

mod apis;
mod choice;
mod history;
mod jobs;
mod sandbox;
mod shapes;

use std::io::{Read, Write};
use std::net::TcpStream;

use interop_mock_model::Server;
use serde_json::Value;

/// Sends a request in HTTP/1.0, whose response ends with the socket and is not chunked.
fn send(server: &Server, path: &str, headers: &str, body: &str) -> TcpStream {
    let mut socket = TcpStream::connect(("127.0.0.1", server.port())).unwrap();
    let length = body.len();
    write!(socket, "POST {path} HTTP/1.0\r\n{headers}content-length: {length}\r\n\r\n{body}")
        .unwrap();
    socket
}

/// The status and the body.
fn receive(mut socket: TcpStream) -> (u16, String) {
    let mut text = String::new();
    socket.read_to_string(&mut text).unwrap();
    (text[9..12].parse().unwrap(), text.split_once("\r\n\r\n").unwrap().1.to_owned())
}

fn post(server: &Server, path: &str, body: &Value) -> (u16, String) {
    receive(send(server, path, "", &body.to_string()))
}

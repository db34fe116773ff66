use std::sync::{Arc, Mutex};
use std::time::Duration;

use interop_transcript::{Event, What};
use interop_wire::{
    ClientOptions, Connection, Endpoint, Frame, HttpVersion, Recorder, Server, ServerOptions, Side,
    Transport, over_streams,
};
use serde_json::{Value, json};

pub const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize"}"#;
pub const INITIALIZED: &str = r#"{"jsonrpc":"2.0","id":0,"result":{}}"#;

/// Turns a hang into a failure. No test depends on how long anything takes.
pub async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), work).await.expect("it hung")
}

pub async fn next(connection: &mut Connection) -> Frame {
    soon(connection.receiver.recv()).await.expect("the connection ended")
}

pub fn call(id: Value, method: &str, session: &str) -> String {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": {"sessionId": session}})
        .to_string()
}

pub fn answer(id: Value) -> String {
    json!({"jsonrpc": "2.0", "id": id, "result": {}}).to_string()
}

#[derive(Clone, Default)]
pub struct EventLog(Arc<Mutex<Vec<Event>>>);

impl EventLog {
    pub fn recorder(&self) -> Recorder {
        let events = Arc::clone(&self.0);
        Recorder::new(move |event: &Event| events.lock().unwrap().push(event.clone()))
    }

    pub fn events(&self) -> Vec<What> {
        self.0.lock().unwrap().iter().map(|event| event.what.clone()).collect()
    }

    pub fn frames(&self) -> Vec<(Side, Vec<u8>)> {
        let frame = |what| match what {
            What::Frame(frame) => Some((frame.from, frame.text.to_vec())),
            _ => None,
        };
        self.events().into_iter().filter_map(frame).collect()
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Way {
    Pipes,
    Http1,
    Http2,
    Ws,
}

pub const WAYS: [Way; 4] = [Way::Pipes, Way::Http1, Way::Http2, Way::Ws];

/// Both ends of a connection that has exchanged `initialize`.
pub struct Pair {
    pub client: Connection,
    pub agent: Connection,
    pub client_tape: EventLog,
    pub agent_tape: EventLog,
    pub server: Server,
}

impl Pair {
    pub async fn new(way: Way) -> Self {
        Self::with(way, ClientOptions::default(), ServerOptions::default()).await
    }

    pub async fn with(way: Way, options: ClientOptions, server: ServerOptions) -> Self {
        let (client_tape, agent_tape) = (EventLog::default(), EventLog::default());
        let recorder = agent_tape.recorder();
        let mut server =
            Server::bind(0, ServerOptions { recorder: recorder.clone(), ..server }).unwrap();
        let (mut client, agent) = if way == Way::Pipes {
            let (down, from_client) = tokio::net::unix::pipe::pipe().unwrap();
            let (up, from_agent) = tokio::net::unix::pipe::pipe().unwrap();
            let client = over_streams(from_agent, down, Side::Client, &client_tape.recorder());
            (client, Some(over_streams(from_client, up, Side::Agent, &recorder)))
        } else {
            let url = server.url(if way == Way::Ws { Transport::Ws } else { Transport::Http });
            let version = if way == Way::Http2 { HttpVersion::Http2 } else { HttpVersion::Http1 };
            let endpoint = Endpoint::new(&url, ClientOptions { version, ..options }).unwrap();
            (endpoint.connect(&client_tape.recorder()).await.unwrap(), None)
        };
        client.sender.send(INITIALIZE).await.unwrap();
        let mut agent = match agent {
            Some(agent) => agent,
            None => soon(server.accept()).await,
        };
        assert_eq!(next(&mut agent).await.bytes, INITIALIZE);
        agent.sender.send(INITIALIZED).await.unwrap();
        assert_eq!(next(&mut client).await.bytes, INITIALIZED);
        Self { client, agent, client_tape, agent_tape, server }
    }

    pub async fn send_down(&mut self, frame: impl Into<Frame>) -> Frame {
        self.client.sender.send(frame).await.unwrap();
        next(&mut self.agent).await
    }

    pub async fn send_up(&mut self, frame: impl Into<Frame>) -> Frame {
        self.agent.sender.send(frame).await.unwrap();
        next(&mut self.client).await
    }
}

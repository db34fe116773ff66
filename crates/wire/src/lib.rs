//! Frames over stdio, Streamable HTTP and WebSocket, in both roles.
//!
//! Every way to meet a peer gives the same [`Connection`]:
//!
//! | Role | stdio | HTTP and WebSocket |
//! |---|---|---|
//! | client | [`spawn`] | [`Endpoint::connect`] |
//! | agent | [`serve_stdio`] | [`Server::accept`] |
//!
//! [`pass_stdio`] and [`Proxy`] are neither: they stand between two peers, record, and may do a [`Disturbance`].
//!
//! A [`Frame`] is bytes, valid or not. This crate looks inside one only as far as HTTP routing
//! needs. Every queue is bounded, so a peer that stops reading makes [`Sender::send`] wait.

mod client;
mod connection;
mod envelope;
mod error;
mod frame;
#[cfg(test)]
mod framing_tests;
mod heads;
mod proxy;
mod queue;
mod server;
mod sse;
mod stdio;
mod websocket;

pub use client::{ClientOptions, EditRequest, Endpoint, HttpLink, HttpVersion, Reply};
pub use connection::{Closing, Connection, Exit, Link};
pub use error::{Closed, Error, Redirect};
pub use frame::{Delivery, Frame};
pub use heads::{CONNECTION_ID, SESSION_ID, is_busy, parse_header};
pub use http;
pub use interop_transcript::{MAX_FRAME_BYTES, Recorder, Side, Stream, Transport};
pub use proxy::{Disturbance, Proxy, ProxyOptions, pass_stdio};
pub use queue::{Receiver, Sender};
pub use server::{Server, ServerOptions, Tamper, parse_origin};
pub use stdio::{OnStderr, over_streams, serve_stdio, spawn, spawn_among};

/// No lock in this crate guards an invariant that a panic elsewhere could break.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

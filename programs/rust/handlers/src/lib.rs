//! The reference pair's protocol logic, independent of any transport.
//!
//! [`agent::Agent`] serves connections and obeys the catalogue's directives. [`client::run`] plays
//! the catalogue's steps over the connections that a [`client::Connector`] opens. Both are built on
//! the Rust SDK's connection layer and message types. Plain JSON appears only where those types
//! cannot hold a value, or would hide what was sent.

pub mod agent;
pub mod client;
mod message;

//! The reference pair's protocol logic, independent of any transport.
//!
//! [`agent::Agent`] serves connections and obeys the catalogue's directives. [`client::run`] plays
//! the catalogue's steps over the connections that a [`client::Connector`] opens. Both are built on
//! the Rust SDK's connection layer and message types. Plain JSON appears only where those types
//! cannot hold a value, or would hide what was sent. That is all of v2, since the SDK's types for it
//! trail the schema.

pub mod agent;
pub mod client;
mod message;

use std::process::ExitCode;

/// Runs a program on this thread, until it ends or a signal stops it and all its children.
pub fn main(program: impl Future<Output = anyhow::Result<()>>) -> ExitCode {
    match interop_process::block_on(interop_process::until_interrupted(program)) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(error)) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
        Err(signalled) => signalled.into(),
    }
}

//! Concurrent test cases over a JSON-RPC peer. This crate knows JSON-RPC and no protocol above it.
//!
//! A [`Case`] is an async function that talks to a [`Peer`]: it sends requests or raw frames, waits
//! on a [`Watch`] for what it expects, and ends early with a [`Stop`] when it gets something else.
//! A [`Schedule`] runs many of them side by side and gives one result for each.
//! A [`Baseline`] tells the failures that are known from the new ones. An [`Expectation`] describes
//! a message in a user's file, and [`verify`] compares a list of them with what was sent.
//!
//! A [`Player`] acts out one side of a conversation that is given as [`Action`]s.
//!
//! A whole check takes [`Options`], and gives a run or a [`CheckError`].

mod action;
mod baseline;
mod case;
mod check;
mod expect;
mod message;
mod peer;
mod salvage;
mod select;
mod stop;
mod watch;

pub use action::{
    Absence, Action, Awaited, Binding, Bindings, Departure, Director, Player, Step, Wanted,
};
pub use baseline::Baseline;
pub use case::{Case, CaseResult, Schedule, waiting_for};
pub use check::{
    CheckError, HIDDEN, Invocation, Options, assert_passes, defaults, env_flag, limit_flag,
    versions_in,
};
pub use expect::{Bounds, Expectation, Pattern, Seen, verify};
pub use interop_report::Evidence;
pub use message::{Message, RpcError, frames};
pub use peer::{Answer, Handler, Peer, PeerOptions, Pending};
pub use select::{Selection, SelectionError};
pub use stop::{Stop, StopKind};
pub use watch::Watch;

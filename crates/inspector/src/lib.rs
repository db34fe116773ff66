//! Shows a conversation, with its findings in place: in a terminal, or live in a browser.
//!
//! [`show`] prints a recording. An [`Inspector`] follows one with a monitor of its own, and serves a
//! page on it. With a [`Driver`], that page is also the client of an agent.

mod api;
mod driver;
mod filter;
mod findings;
mod follow;
mod server;
mod store;
mod terminal;

pub use driver::Driver;
pub use filter::Filter;
pub use server::Inspector;
pub use terminal::{Show, show};

/// No lock in this crate guards an invariant that a panic elsewhere could break.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

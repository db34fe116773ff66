//! Verdicts on any ACP agent or client.

// Until the first check lands.
#![allow(dead_code, unused_imports)]

mod error;
mod options;
mod trial;

pub use error::CheckError;
pub use options::Options;

/// No lock in this crate guards an invariant that a panic elsewhere could break.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
